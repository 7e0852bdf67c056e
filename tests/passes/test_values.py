"""The files' CHECK lines show that a rewrite happened; this shows, in LiteRT, that it kept the values."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.litert import LiteModel

FOLDER = Path(__file__).parent
PASSES = [
    "canonicalize",
    "constant-fold",
    "decompose-einsum",
    "fold-batch-norm",
    "fold-bias-and-scale",
    "fuse-padding",
    "recognize-composites",
]
DTYPES = {"f32": np.float32, "i32": np.int32, "i16": np.int16, "i1": np.bool_}
OP = r'"(nn\.\w+)"\(%'
UNOPTIMISED = "tfl-prepare, constant-fold, tfl-prepare, constant-fold, nn-to-tfl"
UNKNOWN_SIZES = [(5, 6, 7), (4, 9, 8)]


def rewritten_functions():
    """Those whose CHECK lines list other ops than they have."""
    for path in sorted(path for name in PASSES for path in (FOLDER / name).glob("*.mlir")):
        text = path.read_text()
        pipeline = re.search(r"--all-signatures --pipeline '(.*)'", text)
        for part in text.split("// CHECK-LABEL")[1:] if pipeline else []:
            checks, name, arguments, body = re.match(
                r"(.*)\nfunc.func @(\w+)\((.*?)\)(.*)", part, re.S
            ).groups()
            if re.findall(OP, checks) != re.findall(OP, body):
                types = re.findall(r"tensor<(.*?)>", arguments)
                yield pytest.param(path, pipeline[1], name, types, id=f"{path.parent.name}-{name}")


def draw(random, tensor_type, unknown_sizes):
    *sizes, element = tensor_type.split("x")
    shape = [unknown_sizes[axis] if size == "?" else int(size) for axis, size in enumerate(sizes)]
    values = random.uniform(-4, 4, shape)
    return np.asarray(values > 0 if element == "i1" else values, DTYPES[element])


@pytest.mark.parametrize(("path", "pipeline", "function", "types"), list(rewritten_functions()))
def test_values_are_kept(path, pipeline, function, types, shared_smelt, tmp_path):
    models = []
    for index, passes in enumerate([UNOPTIMISED, pipeline, "nn-optimize"]):
        artifact = tmp_path / f"{index}.tflite"
        shared_smelt.compile(path, artifact, "--signature", function, "--pipeline", passes)
        models.append(LiteModel(artifact, xnnpack=False))
    random = np.random.default_rng(0)
    for sizes in UNKNOWN_SIZES:
        inputs = {f"arg{index}": draw(random, type_, sizes) for index, type_ in enumerate(types)}
        expected, *results = (model.run(inputs) for model in models)
        for result in results:
            for name, value in expected.items():
                np.testing.assert_allclose(result[name], value, rtol=1e-4, atol=1e-4, strict=True)
