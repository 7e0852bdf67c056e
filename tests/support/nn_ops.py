"""Checks one nn op, compiled to TFLite, against a numpy function."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.support.cases import assert_close
from tests.support.cli import Smelt
from tests.support.litert import LiteModel

Array = npt.NDArray[Any]
ELEMENTS = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
MLIR_NAMES = {dtype: name for name, dtype in ELEMENTS.items()}


@dataclass
class Constant:
    """An operand that is part of the model. Any other is an input."""

    array: Array


class Element(str):
    """An attribute that names an element type."""


def ints(values: Any, dtype: str = "int32") -> Constant:
    return Constant(np.array(values, dtype))


def data(*shape: int, dtype: str = "float32", seed: int = 0) -> Array:
    """Seeded values; integers cover their type's whole range."""
    random = np.random.default_rng([seed, *shape])
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    if np.dtype(dtype).kind == "f":
        return np.asarray(random.normal(size=shape) * 2, dtype)
    limits = np.iinfo(dtype)
    return np.asarray(random.integers(limits.min, limits.max, shape, dtype=limits.dtype, endpoint=True))


def tensor_type(arrays: Sequence[Array]) -> str:
    """The type that all the arrays have."""
    sizes = zip(*(array.shape for array in arrays), strict=True)
    dims = "".join(f"{size[0] if len(set(size)) == 1 else '?'}x" for size in sizes)
    return f"tensor<{dims}{MLIR_NAMES[arrays[0].dtype.name]}>"


def literal(array: Array) -> str:
    if array.size == 0:
        return "dense<>"
    if array.dtype == bool:
        return f"dense<{json.dumps(array.tolist())}>"
    return f'dense<"0x{array.tobytes().hex()}">'


def attribute(value: Any) -> str:
    if isinstance(value, Element):
        return MLIR_NAMES[value]
    return f"{value:.9e} : f32" if isinstance(value, float) else json.dumps(value)


def module_text(
    op: str, attributes: dict[str, Any], samples: list[list[Any]], results: list[list[Array]]
) -> str:
    arguments, lines, types = [], [], []
    for index, operands in enumerate(zip(*samples, strict=True)):
        first = operands[0]
        types.append(tensor_type([first.array] if isinstance(first, Constant) else operands))
        if isinstance(first, Constant):
            value = f"{literal(first.array)} : {types[-1]}"
            lines.append(f'%x{index} = "nn.constant"() {{value = {value}}} : () -> {types[-1]}')
        else:
            arguments.append(f'%x{index}: {types[-1]} {{smelt.name = "x{index}"}}')
    operand_names = ", ".join(f"%x{index}" for index in range(len(types)))
    result_names = ", ".join(f"%y{index}" for index in range(len(results[0])))
    result_types = ", ".join(tensor_type(arrays) for arrays in zip(*results, strict=True))
    entries = ", ".join(f"{name} = {attribute(value)}" for name, value in attributes.items())
    signature = f"({', '.join(types)}) -> ({result_types})"
    lines.append(f'{result_names} = "nn.{op}"({operand_names}) {{{entries}}} : {signature}')
    lines.append(f"return {result_names} : {result_types}")
    return "\n".join([f"func.func @main({', '.join(arguments)}) -> ({result_types}) {{", *lines, "}\n"])


class OpChecker:
    """Each sample is a list of operands. Dimensions in which samples differ are left unknown."""

    def __init__(self, smelt: Smelt, folder: Path) -> None:
        self.smelt = smelt
        self.source = folder / "model.mlir"
        self.artifact = folder / "model.tflite"

    def _write(
        self, op: str, reference: Callable[..., Any], samples: list[list[Any]], attributes: dict[str, Any]
    ) -> list[list[Array]]:
        results = []
        for sample in samples:
            with np.errstate(all="ignore"):
                result = reference(*(x.array if isinstance(x, Constant) else x for x in sample))
            results.append([np.asarray(y) for y in (result if isinstance(result, list) else [result])])
        self.source.write_text(module_text(op, attributes, samples, results))
        return results

    def _check(
        self, op: str, reference: Callable[..., Any], samples: list[list[Any]], attributes: dict[str, Any]
    ) -> list[str]:
        results = self._write(op, reference, samples, attributes)
        self.smelt("compile", self.source, "-o", self.artifact, "--pipeline", "nn-to-tfl-pipeline")
        for xnnpack in (False, True):
            model = LiteModel(self.artifact, xnnpack)
            for index in [*range(len(samples)), 0]:
                inputs = {f"x{i}": x for i, x in enumerate(samples[index]) if not isinstance(x, Constant)}
                outputs = model.run(inputs)
                for i, expected in enumerate(results[index]):
                    label = f"sample {index} of {len(samples)}, {xnnpack=}, {model.ops}"
                    assert_close(np.asarray(outputs[f"result{i}"]), expected, label)
        return model.ops

    def __call__(
        self, op: str, reference: Callable[..., Any], *samples: list[Any], **attributes: Any
    ) -> list[str]:
        """Checks all samples on one artifact, then the first on a static one, whose operators it returns."""
        if len(samples) > 1:
            self._check(op, reference, list(samples), attributes)
        return self._check(op, reference, [samples[0]], attributes)

    def refusal(self, op: str, reference: Callable[..., Any], *samples: list[Any], **attributes: Any) -> str:
        self._write(op, reference, list(samples), attributes)
        return self.smelt("compile", self.source, "-o", self.artifact, status=1).stderr
