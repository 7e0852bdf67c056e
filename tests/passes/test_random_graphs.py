"""Random graphs give the same values after every pass, and numpy's in LiteRT.

SMELT_RANDOM_MODULES asks for a longer run.
"""

import os

import numpy as np
import pytest

from tests.passes.random_graph import RandomGraph
from tests.passes.random_layout_graph import RandomLayoutGraph
from tests.support.litert import LiteModel

MODULES = int(os.environ.get("SMELT_RANDOM_MODULES", "10"))
GRAPHS_IN_A_MODULE = 30


@pytest.mark.parametrize("module", range(MODULES))
@pytest.mark.parametrize("kind", [RandomGraph, RandomLayoutGraph])
def test_optimised_graphs_keep_their_values(kind, module, shared_smelt, tmp_path):
    first = module * GRAPHS_IN_A_MODULE
    graphs = {f"seed_{seed}": kind(seed) for seed in range(first, first + GRAPHS_IN_A_MODULE)}
    source, artifact = tmp_path / "graphs.mlir", tmp_path / "graphs.tflite"
    source.write_text("".join(graph.text(name) for name, graph in graphs.items()))
    shared_smelt.compile(source, artifact, "--all-signatures")
    for name, graph in list(graphs.items())[::5]:
        np.savez(tmp_path / "in.npz", arg0=graph.input.arrays[0])
        checks = ["--check-each", "--inputs", tmp_path / "in.npz"]
        shared_smelt.compile(source, tmp_path / "checked.mlir", "--signature", name, *checks)
    model = LiteModel(artifact, xnnpack=False)
    for name, graph in graphs.items():
        for size, x in enumerate(graph.input.arrays):
            results = model.run({"arg0": x}, name)
            for index, output in enumerate(graph.outputs):
                result, expected = results[f"result{index}"], output.arrays[size]
                np.testing.assert_allclose(
                    result, expected, 1e-4, 1e-4, err_msg=graph.text(name), strict=True
                )
