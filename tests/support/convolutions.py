"""Networks of convolutions, for the tests of layouts."""

import random
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.cli import Smelt
from tests.support.nn_module import Module, Value
from tests.support.nn_ops import Array, Constant, data


def layer(
    m: Module,
    x: Any,
    inputs: int,
    outputs: int,
    window: tuple[int, ...] = (3, 3),
    groups: int = 1,
    dtype: str = "float32",
    known: bool = True,
    **attributes: Any,
) -> Value:
    weights = data(outputs, *window, inputs // groups, dtype=dtype)
    if weights.dtype.kind == "f":
        weights /= np.sqrt(weights[0].size * 4).astype(dtype)
    bias = Constant(data(outputs, dtype=dtype))
    return m.op("conv", x, Constant(weights) if known else weights, bias, groups=groups, **attributes)


def run(smelt: Smelt, model: Path, inputs: dict[str, Any], folder: Path, *flags: object) -> dict[str, Array]:
    np.savez(folder / "in.npz", **inputs)
    smelt("run", model, "--inputs", folder / "in.npz", "-o", folder / "out.npz", *flags)
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)


def random_network(seed: int) -> Module:
    """Convolutions, of which some fit no block, among all that carries a layout and some that does not."""
    m, draw = Module(), random.Random(seed)
    values = [(m.value(data(2, 5, 6, 8)), 8)]
    for _ in range(24):
        x, c = draw.choice(values[-4:])
        other, d = draw.choice(values)
        alike = draw.choice([value for value, channels in values if channels == c])
        outputs = draw.choice([4, 6, 8, 16])
        side = draw.choice([(), (1,), (c,), (6, 1), (5, 1, c), (2, 5, 6, 1), (1, 1, 1, 1)])
        kind = draw.randrange(11)
        if kind < 3:
            values.append((layer(m, x, c, outputs, padding="same"), outputs))
        elif kind == 3 and c + d < 40:
            values.append((m.op("concat", x, other, axis=3), c + d))
        elif kind == 4:
            values.append((m.op("sub", alike, m.op("tanh", x)), c))
        elif kind == 5:
            values.append((m.op("max", x, data(*side) if draw.random() < 0.5 else Constant(data(*side))), c))
        elif kind == 6:
            pool = draw.choice(["max_pool", "average_pool"])
            values.append((m.op(pool, x, window=[2, 3], pads=[1, 0, 1, 1]), c))
        elif kind == 7:
            mean = m.op("reduce_mean", x, axes=draw.choice([[1, 2], [1], [2], [3]]), keep_dims=True)
            values.append((m.op("mul", m.op("sigmoid", mean), x), c))
        elif kind == 8:
            values.append(
                (m.op("select", m.op("less", x, alike, gives="bool"), x, alike, gives="float32"), c)
            )
        elif kind == 9:
            values.append((m.op("softmax", x, axis=3), c))
        else:
            values.append((layer(m, x, c, c, groups=c, padding="same"), c))
    for x, _ in values[1::3]:
        m.output("neg", x)
    x, _ = values[-1]
    m.output("reduce_max", x, axes=[1, 2], shape="?x?x")
    m.output("max_pool", m.op("concat", x, x, axis=2), window=[2, 5], strides=[2, 3], ceil_mode=True)
    return m
