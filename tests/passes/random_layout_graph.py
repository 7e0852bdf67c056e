"""A random function that is rich in what the layout pass moves transposes through."""

from collections.abc import Callable, Sequence

import numpy as np

from tests.passes.random_graph import Array, RandomGraph, Value


def softmax(x: Array, axis: int) -> Array:
    result: Array = np.exp(x) / np.exp(x).sum(axis, keepdims=True)
    return result


class RandomLayoutGraph(RandomGraph):
    def input_sizes(self) -> list[int]:
        return self.random.choice([[4, 2, 6], [4, 4, 4], [6, 1, 3], [1, 3, 2], [4, 3]])

    def moves(self) -> Sequence[Callable[[Value], Value | None]]:
        plain = [self.unary, self.binary, self.with_constant, self.cut, self.pad, self.join, self.reduce]
        special = [self.along_axis, self.against_mean, self.regroup, self.groups, self.flatten, self.blocks]
        return [*plain, *special, self.view] + [self.transpose, self.channels_first_layer] * 3

    def permute(self, x: Value, order: list[int]) -> Value:
        return self.op("transpose", lambda a: a.transpose(order), [x], f"permutation = {order}")

    def reshape(self, x: Value, shape: list[int]) -> Value:
        return self.op("reshape", np.reshape, [x, self.constant(shape)])

    def channels_first_layer(self, x: Value) -> Value | None:
        y = self.layer(self.permute(x, [0, 2, 3, 1])) if len(x.shape) == 4 else None
        return self.permute(y, [0, 3, 1, 2]) if y else None

    def along_axis(self, x: Value) -> Value | None:
        if not x.shape:
            return None
        axis = self.random.randrange(len(x.shape))
        repeats = [1 + (i == axis) for i in range(len(x.shape))]
        choices: list[Callable[[], Value]] = [
            lambda: self.op("softmax", lambda a: softmax(a, axis), [x], f"axis = {axis}"),
            lambda: self.op("cumsum", lambda a: a.cumsum(axis), [x], f"axis = {axis}"),
            lambda: self.op("reverse", lambda a: np.flip(a, axis), [x], f"axes = [{axis}]"),
            lambda: self.op("tile", np.tile, [x, self.constant(repeats)]),
        ]
        return self.random.choice(choices)()

    def against_mean(self, x: Value) -> Value:
        """The mean lacks the leading axes, so it is an operand of lower rank that is no constant."""
        axes = list(range(min(self.random.randint(1, 2), len(x.shape))))
        mean = self.op("reduce_mean", lambda a: a.mean(tuple(axes)), [x], f"axes = {axes}")
        return self.op("sub", np.subtract, self.random.sample([x, mean], 2))

    def splittable(self, x: Value) -> bool:
        return len(x.shape) == 4 and -1 not in x.shape[1:] and x.shape[1] % 2 == 0

    def regroup(self, x: Value) -> Value | None:
        """A channel shuffle, or half of one."""
        if not self.splittable(x):
            return None
        batch, channels, *rest = x.shape
        parts = self.reshape(x, [batch, 2, channels // 2, *rest])
        order = self.random.choice([[0, 2, 1, 3, 4], [0, 2, 1, 3, 4], [0, 1, 3, 2, 4], None])
        return self.reshape(self.permute(parts, order), x.shape) if order else parts

    def groups(self, x: Value) -> Value | None:
        if not self.splittable(x):
            return None
        flat = self.reshape(x, [x.shape[0], 2, int(np.prod(x.shape[1:])) // 2])
        mean = self.op(
            "reduce_mean", lambda a: a.mean(2, keepdims=True), [flat], "axes = [2], keep_dims = true"
        )
        centred = self.op("sub", np.subtract, [flat, mean])
        factor = self.constant(self.draw(self.random.choice([[], [2, 1], flat.shape[2:]])))
        return self.reshape(self.op("mul", np.multiply, [centred, factor]), x.shape)

    def flatten(self, x: Value) -> Value | None:
        if len(x.shape) < 3 or -1 in x.shape[1:]:
            return None
        return self.layer(self.reshape(x, [x.shape[0], int(np.prod(x.shape[1:]))]))

    def blocks(self, x: Value) -> Value | None:
        """A pixel shuffle or unshuffle."""
        if len(x.shape) != 4 or -1 in x.shape[1:]:
            return None
        n, c, h, w = x.shape
        if c % 4 == 0 and self.random.random() < 0.5:
            parts = self.permute(self.reshape(x, [n, c // 4, 2, 2, h, w]), [0, 1, 4, 2, 5, 3])
            return self.reshape(parts, [n, c // 4, 2 * h, 2 * w])
        if h % 2 or w % 2:
            return None
        parts = self.permute(self.reshape(x, [n, c, h // 2, 2, w // 2, 2]), [0, 1, 3, 5, 2, 4])
        return self.reshape(parts, [n, 4 * c, h // 2, w // 2])
