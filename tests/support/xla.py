"""Runs a module in XLA, and in smelt's interpreter to compare it with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpy.typing as npt
from jax.extend import backend

from tests.support.cli import Smelt

Array = npt.NDArray[Any]


def run_in_xla(module: Path, inputs: Sequence[Array]) -> list[Array]:
    client = backend.get_backend("cpu")
    executable = client.compile_and_load(module.read_text(), client.local_devices()[:1])
    with jax.enable_x64():
        return [np.asarray(y) for y in executable.execute([jax.device_put(x) for x in inputs])]


def interpret(smelt: Smelt, module: Path, inputs: Sequence[Array]) -> list[Array]:
    """For a module whose inputs and outputs have no names of their own."""
    given, results = module.with_suffix(".in.npz"), module.with_suffix(".out.npz")
    arrays: dict[str, Any] = {f"arg{index}": x for index, x in enumerate(inputs)}
    np.savez(given, **arrays)
    smelt("run", module, "--inputs", given, "-o", results)
    with np.load(results) as outputs:
        return [outputs[f"result{index}"] for index in range(len(outputs))]
