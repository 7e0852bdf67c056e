"""Builds generated C with the system's compiler and runs it."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
CC = os.environ.get("CC", "cc")
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def build(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]


def aligned(size: int, fill: int = 0xFF) -> Array:
    memory = np.full(size + 64, fill, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class RunFailed(Exception):
    pass


class CModel:
    """`report` is what `smelt compile --json` printed. The workspace starts dirty, with a guard behind it."""

    GUARD = 256

    def __init__(
        self,
        source: Path,
        report: dict[str, Any],
        flags: Sequence[str] = ("-O2",),
        weights: Path | None = None,
    ) -> None:
        self.prefix, self.signatures = source.stem, report["signatures"]
        # The loader would give a library that it has seen under the same name again.
        shared = source.with_name(f"{self.prefix}{len(list(source.parent.glob('*.so')))}.so")
        build(CC, "-std=c99", *STRICT, *flags, "-shared", "-fPIC", source, "-o", shared, "-lm")
        self.library = ctypes.CDLL(str(shared))
        self._function("workspace_size").restype = ctypes.c_size_t
        self.workspace_bytes: int = self._function("workspace_size")()
        self.workspace = aligned(self.workspace_bytes + self.GUARD)
        if weights:
            self.weights = aligned(weights.stat().st_size)
            self.weights[:] = np.fromfile(weights, np.uint8)
            self._function("set_weights")(address(self.workspace), address(self.weights))
        self.reset()

    def _function(self, name: str) -> Any:
        return getattr(self.library, f"{self.prefix}_{name}")

    def reset(self) -> None:
        self._function("init")(address(self.workspace))

    def run(self, inputs: dict[str, Array], key: str | None = None) -> dict[str, Array]:
        index = [signature["key"] for signature in self.signatures].index(key) if key else 0
        signature = self.signatures[index]
        given = [np.array(inputs[port["name"]], order="C") for port in signature["inputs"]]
        assert [list(x.shape) for x in given] == [port["shape"] for port in signature["inputs"]]
        outputs = {port["name"]: np.full(port["shape"], 77, port["dtype"]) for port in signature["outputs"]}
        arrays = [self.workspace, *given, *outputs.values()]
        status = self._function(f"run_{key}" if index else "run")(*map(address, arrays))
        assert (self.workspace[-self.GUARD :] == 0xFF).all(), "the run wrote past its workspace"
        for port, array in zip(signature["inputs"], given, strict=True):
            assert array.tobytes() == inputs[port["name"]].tobytes(), "the run changed an input"
        if status:
            raise RunFailed(status)
        return outputs
