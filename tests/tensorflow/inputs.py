"""The inputs column of the sweep's tables, and values for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

DATA_SETS = 2
# An unknown dimension's size in each data set. The parity changes, and with it SAME's padding.
UNKNOWN_SIZES = {"n": (1, 3), "t": (11, 14), "d": (5, 6), "h": (9, 12), "w": (8, 7)}
TYPES = {
    "bool": "bool",
    "c64": "complex64",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
DEFAULT_RANGES = {"f": (-3, 3), "c": (-3, 3), "i": (-11, 11), "u": (0, 15), "b": (0, 1)}
INPUT = re.compile(r"(?:(\w+) +)?(\w+)\[([\w,]*)\](?::(\S+?)\.\.([^\s:]+))?(?::(\w+))?\s*")


def _with_specials(values: Array) -> Array:
    values.flat[:8:2] = [np.nan, np.inf, -np.inf, -0.0]
    return values


def _with_zeros(values: Array) -> Array:
    values.flat[1::3] = 0
    return values


def _with_padding(values: Array) -> Array:
    values[:, -2:] = 0
    return values


FILTERS: dict[str, Callable[[Array], Array]] = {
    "": lambda values: values,
    "halves": lambda values: np.round(values * 2) / 2,
    "nonzero": lambda values: np.where(np.abs(values) < 0.3, 2, values),
    "padded": _with_padding,
    "sorted": np.sort,
    "specials": _with_specials,
    "whole": np.round,
    "zeros": _with_zeros,
}


@dataclass
class Input:
    name: str
    dtype: str
    dimensions: list[str]
    bounds: tuple[float, float]
    filter: str

    @property
    def shape(self) -> list[int | None]:
        return [None if size in UNKNOWN_SIZES else int(size) for size in self.dimensions]

    def draw(self, random: np.random.Generator, data_set: int) -> Array:
        shape = [UNKNOWN_SIZES[size][data_set] if size.isalpha() else int(size) for size in self.dimensions]
        low, high = self.bounds
        kind = np.dtype(self.dtype).kind
        values: Array
        if kind in "fc":
            values = random.uniform(low, high, shape)
        else:
            values = random.integers(int(low), int(high), shape, endpoint=True)
        if kind == "c":
            values = values + 1j * random.uniform(low, high, shape)
        return np.asarray(FILTERS[self.filter](values)).astype(self.dtype)


def parse_inputs(text: str) -> list[Input]:
    if INPUT.sub("", text):
        raise ValueError(f"cannot read the inputs {text!r}")
    inputs = []
    dtype = "float32"
    for type_name, name, dimensions, low, high, filter_name in INPUT.findall(text):
        dtype = TYPES[type_name] if type_name else dtype
        bounds = (float(low), float(high)) if low else DEFAULT_RANGES[np.dtype(dtype).kind]
        inputs.append(Input(name, dtype, re.findall(r"\w+", dimensions), bounds, filter_name))
    return inputs
