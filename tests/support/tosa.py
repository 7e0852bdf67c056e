"""TOSA text in MLIR: its validator, and native code by way of linalg and LLVM."""

import ctypes
import os
import subprocess
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.cases import assert_close
from tests.support.cli import Smelt
from tests.support.nn_ops import Array, Constant, OpChecker

TARGET = "--tosa-attach-target=level=none profiles=pro_int,pro_fp extensions=controlflow,int16"
ON_FUNCTIONS = [
    *(f"tosa-to-{dialect}" for dialect in ("scf", "linalg-named", "linalg", "tensor")),
    "tosa-to-arith{include-apply-rescale}",
    "canonicalize",
    "llvm-request-c-wrappers",
]
BUFFER_OPTIONS = [
    "bufferize-function-boundaries",
    "function-boundary-type-conversion=identity-layout-map",
    "allow-return-allocs-from-loops",
]
ON_MODULE = [
    f"func.func({','.join(ON_FUNCTIONS)})",
    "convert-tensor-to-linalg",
    f"one-shot-bufferize{{{' '.join(BUFFER_OPTIONS)}}}",
    "buffer-results-to-out-params{modify-public-functions}",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    *(f"convert-{step}" for step in ("scf-to-cf", "math-to-llvm", "math-to-libm", "to-llvm")),
    "reconcile-unrealized-casts",
]
NATIVE_ONE_IN = 1 if os.environ.get("SMELT_ALL_CASES") else 8


def is_run_natively(source: str) -> bool:
    """Building native code is slow, so only a fixed sample gets it."""
    return zlib.adler32(source.encode()) % NATIVE_ONE_IN == 0


def pipe(text: bytes, *command: object) -> bytes:
    done = subprocess.run([str(word) for word in command], input=text, capture_output=True)
    assert done.returncode == 0, done.stderr[:2000].decode(errors="replace")
    return done.stdout


def validate(mlir_opt: Path, artifact: Path, strict: bool = False) -> None:
    """The strict check also holds the text to TOSA 1.0's profiles, which lack int64."""
    check = "--tosa-validate" + ("=strict-op-spec-alignment" if strict else "")
    pipe(artifact.read_bytes(), mlir_opt, TARGET, check, "-o", os.devnull)


def descriptor(array: Array) -> Array:
    """A memref: two pointers, an offset, the sizes, and the strides in elements."""
    strides = [stride // array.itemsize for stride in array.strides]
    return np.array([array.ctypes.data] * 2 + [0, *array.shape, *strides], np.int64)


def run_natively(
    mlir_opt: Path, artifact: Path, inputs: Sequence[Array], like: Sequence[Array]
) -> list[Array]:
    """Gives results of the types and shapes of `like`."""
    tools = mlir_opt.resolve().parent
    text = artifact.read_bytes()
    code, library = (artifact.with_name(f"{zlib.crc32(text)}.{kind}") for kind in ("o", "so"))
    text = pipe(text, mlir_opt, f"--pass-pipeline=builtin.module({','.join(ON_MODULE)})")
    text = pipe(text, tools / "mlir-translate", "--mlir-to-llvmir")
    pipe(text, tools / "llc", "-O0", "--relocation-model=pic", "--filetype=obj", "-o", code)
    runtime = max((tools.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    pipe(b"", "cc", "-shared", code, runtime, f"-Wl,-Bsymbolic,-rpath,{runtime.parent}", "-lm", "-o", library)
    results = [np.zeros(array.shape, array.dtype) for array in like]
    arrays = [*(np.array(array, order="C") for array in inputs), *results]
    descriptors = [descriptor(array) for array in arrays]
    ctypes.CDLL(str(library))["_mlir_ciface_main"](*(ctypes.c_void_p(d.ctypes.data) for d in descriptors))
    return results


def interpret(smelt: Smelt, model: Path, inputs: dict[str, Array]) -> list[Array]:
    given, taken = model.with_name("inputs.npz"), model.with_name("outputs.npz")
    arrays: dict[str, Any] = inputs
    np.savez(given, **arrays)
    smelt("run", model, "--inputs", given, "-o", taken)
    with np.load(taken) as outputs:
        return [outputs[name] for name in outputs]


class TosaChecker(OpChecker):
    """Validates and interprets the TOSA of the first sample. Some artifacts run as native code too."""

    def __init__(self, smelt: Smelt, folder: Path, mlir_opt: Path) -> None:
        super().__init__(smelt, folder)
        self.artifact = folder / "tosa.mlir"
        self.mlir_opt = mlir_opt

    def _compile(self, status: int) -> str:
        flags = ["--target", "tosa", "--pipeline", "nn-to-tosa-pipeline"]
        return self.smelt("compile", self.source, "-o", self.artifact, *flags, status=status).stderr

    def __call__(
        self, op: str, reference: Callable[..., Any], *samples: list[Any], **attributes: Any
    ) -> list[str]:
        [expected] = self._write(op, reference, [samples[0]], attributes)
        inputs = {f"x{i}": x for i, x in enumerate(samples[0]) if not isinstance(x, Constant)}
        if any(array.size == 0 for array in [*inputs.values(), *expected]):
            assert "no empty tensors" in self._compile(status=1)
            return []
        self._compile(status=0)
        text = self.artifact.read_text()
        validate(self.mlir_opt, self.artifact, strict="i64>" not in text and "ui" not in text)
        runs = {"interpreted": interpret(self.smelt, self.artifact, inputs)}
        if is_run_natively(self.source.read_text()):
            runs["native"] = run_natively(self.mlir_opt, self.artifact, list(inputs.values()), expected)
        for label, results in runs.items():
            for got, wanted in zip(results, expected, strict=True):
                assert_close(got, wanted, label)
        return [line.split('"')[1] for line in text.splitlines() if '"tosa.' in line and ".const" not in line]

    def refusal(self, op: str, reference: Callable[..., Any], *samples: list[Any], **attributes: Any) -> str:
        self._write(op, reference, [samples[0]], attributes)
        return self._compile(status=1)
