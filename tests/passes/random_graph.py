"""Builds a random nn function, rich in what the optimiser rewrites, together with its values in numpy.

Every value is computed at two batch sizes, and a dimension that differs between them is unknown.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

Array = npt.NDArray[Any]
MOST_ELEMENTS = 2000
UNARY: dict[str, Callable[[Array], Array]] = {
    "neg": np.negative,
    "tanh": np.tanh,
    "abs": np.abs,
    "relu": lambda x: np.maximum(x, 0),
}
BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


@dataclass
class Value:
    name: str
    arrays: list[Array]

    @property
    def shape(self) -> list[int]:
        first, second = (array.shape for array in self.arrays)
        return [a if a == b else -1 for a, b in zip(first, second, strict=True)]

    @property
    def type(self) -> str:
        element = "f32" if self.arrays[0].dtype.kind == "f" else "i32"
        return f"tensor<{''.join(f'{size}x' for size in self.shape).replace('-1', '?')}{element}>"


def convolve(x: Array, weights: Array, bias: Array) -> Array:
    windows = sliding_window_view(sliding_window_view(x, weights.shape[1], 1), weights.shape[2], 2)
    result: Array = np.einsum("nhwikl,okli->nhwo", windows, weights) + bias
    return result


class RandomGraph:
    def __init__(self, seed: int, steps: int = 14) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.lines: list[str] = []
        sizes = self.input_sizes()
        batches = self.random.choice([(2, 3), (1, 3), (2, 2), (1, 1)])
        self.input = Value("%x", [self.draw([batch, *sizes]) for batch in batches])
        self.values = [self.input]
        moves = self.moves()
        for _ in range(steps):
            x = self.values[-1] if self.random.random() < 0.9 else self.random.choice(self.values)
            y = self.random.choice(moves)(x)
            if y and all(a.ndim <= 5 and 0 < a.size < MOST_ELEMENTS and abs(a).max() < 50 for a in y.arrays):
                self.values.append(y)
        self.outputs = [self.values[-1], self.op("tanh", np.tanh, [self.random.choice(self.values)])]

    def input_sizes(self) -> list[int]:
        return [self.random.randint(1, 3) for _ in range(self.random.randint(1, 3))]

    def moves(self) -> Sequence[Callable[[Value], Value | None]]:
        moves = [self.unary, self.binary, self.view, self.transpose, self.reduce, self.cut, self.pad]
        moves += [self.layer, self.with_constant, self.join] + [self.view, self.layer, self.with_constant] * 2
        return moves

    def text(self, name: str) -> str:
        types = ", ".join(value.type for value in self.outputs)
        names = ", ".join(value.name for value in self.outputs)
        head = f"func.func @{name}(%x: {self.input.type}) -> ({types}) {{"
        return "\n".join([head, *self.lines, f"  return {names} : {types}", "}\n"])

    def draw(self, shape: Sequence[int]) -> Array:
        return np.asarray(self.numbers.uniform(-2, 2, shape), np.float32)

    def op(
        self, name: str, compute: Callable[..., Any], operands: list[Value], attributes: str = ""
    ) -> Value:
        arrays = [np.asarray(compute(*(operand.arrays[k] for operand in operands))) for k in range(2)]
        result = Value(f"%v{len(self.lines)}", arrays)
        names, types = (", ".join(getattr(value, part) for value in operands) for part in ("name", "type"))
        self.lines.append(
            f'  {result.name} = "nn.{name}"({names}) {{{attributes}}} : ({types}) -> {result.type}'
        )
        return result

    def constant(self, numbers: Any) -> Value:
        array = np.asarray(numbers)
        value = (
            f'value = dense<"0x{array.astype("f4" if array.dtype.kind == "f" else "i4").tobytes().hex()}">'
        )
        return self.op("constant", lambda: array, [], f"{value} : {Value('', [array, array]).type}")

    def some_axes(self, axes: Sequence[int]) -> list[int]:
        return sorted(self.random.sample(axes, self.random.randint(min(1, len(axes)), min(2, len(axes)))))

    def unary(self, x: Value) -> Value:
        return self.op(*self.random.choice(list(UNARY.items())), [x])

    def binary(self, x: Value) -> Value:
        alike = [y for y in self.values if [a.shape for a in y.arrays] == [a.shape for a in x.arrays]]
        return self.op(*self.random.choice(list(BINARY.items())), [x, self.random.choice(alike)])

    def with_constant(self, x: Value) -> Value:
        shape = [self.random.choice([1, 1, max(size, 1), 2 if size == 1 else 1]) for size in [1, *x.shape]]
        shape = self.random.choice([[], [max(size, 1) for size in x.shape[-1:]], shape[1:], shape[2:], shape])
        numbers = self.draw(shape)
        if self.random.random() < 0.2:
            return self.op("div", np.divide, [x, self.constant(numbers + np.float32(3))])
        if self.random.random() < 0.2:
            numbers = np.full(shape, self.random.choice([0, 1]), np.float32)
        name = self.random.choice(["add", "mul", *BINARY])
        return self.op(name, BINARY[name], self.random.sample([x, self.constant(numbers)], 2))

    def view(self, x: Value) -> Value | None:
        shape, kind = x.shape, self.random.randrange(4)
        if kind == 0:
            axes = self.some_axes(range(len(shape) + 1))
            return self.op("expand_dims", lambda a: np.expand_dims(a, axes), [x], f"axes = {axes}")
        if kind == 1:
            axes = self.some_axes([axis for axis, size in enumerate(shape) if size == 1])
            return self.op("squeeze", lambda a: np.squeeze(a, tuple(axes)), [x], f"axes = {axes}")
        if kind == 2:
            like = self.random.choice(self.values)
            if [a.size for a in like.arrays] == [a.size for a in x.arrays] and like.shape:
                return self.op("reshape", np.reshape, [x, self.op("shape", np.shape, [like])])
        if len(shape) < 2 or shape.count(-1) > 1:
            return None
        at = self.random.randrange(len(shape) - 1)
        shape[at : at + 2] = self.random.choice(
            [[max(shape[at] * shape[at + 1], -1)], [shape[at + 1], shape[at]]]
        )
        return self.op("reshape", np.reshape, [x, self.constant(shape)])

    def transpose(self, x: Value) -> Value:
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        return self.op("transpose", lambda a: a.transpose(order), [x], f"permutation = {order}")

    def reduce(self, x: Value) -> Value:
        axes, keep = self.some_axes(range(1, len(x.shape))), self.random.random() < 0.5
        attributes = f"axes = {axes}, keep_dims = {str(keep).lower()}"
        return self.op("reduce_mean", lambda a: a.mean(tuple(axes), keepdims=keep), [x], attributes)

    def cut(self, x: Value) -> Value | None:
        if not x.shape:
            return None
        axis = self.random.randrange(len(x.shape))
        start, end = self.random.choice([0, 0, 1, -2]), self.random.choice([2, -1, 2**31 - 1])
        index = (slice(None),) * axis + (slice(start, end),)
        if x.shape[axis] == -1 and (start, end) != (0, 2**31 - 1):
            return None
        bounds = [self.constant([start]), self.constant([end])]
        return self.op("slice", lambda a, *_: a[index], [x, *bounds], f"axes = [{axis}]")

    def pad(self, x: Value) -> Value | None:
        if len(x.shape) < 3:
            return None
        pads = [
            [0, 0],
            *([self.random.randint(0, 2), self.random.randint(0, 1)] for _ in x.shape[2:]),
            [0, 0],
        ]
        fill = self.constant(np.float32(self.random.choice([0, 0, 1])))
        return self.op("pad", lambda a, p, c: np.pad(a, p, constant_values=c), [x, self.constant(pads), fill])

    def join(self, x: Value) -> Value | None:
        if not x.shape:
            return None
        axis = self.random.randrange(len(x.shape))
        return self.op("concat", lambda *xs: np.concatenate(xs, axis), [x, self.unary(x)], f"axis = {axis}")

    def layer(self, x: Value) -> Value | None:
        shape, width = x.shape, self.random.randint(1, 3)
        if len(shape) < 2 or shape[-1] == -1:
            return None
        if len(shape) != 4 or -1 in shape[1:]:
            return self.op("matmul", np.matmul, [x, self.constant(self.draw([shape[-1], width]) / 2)])
        window = [self.random.randint(1, min(size, 3)) for size in shape[1:3]]
        weights = self.constant(self.draw([width, *window, shape[-1]]) / 4)
        return self.op("conv", convolve, [x, weights, self.constant(self.draw([width]))])
