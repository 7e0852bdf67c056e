"""Convolutions, pools and resizing with every attribute, against their definitions in numpy."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from tests.support.nn_ops import Constant, OpChecker, data, ints

# The spatial sizes of each sample; a window takes as many as it has axes.
SIZES = [(7, 8, 6), (10, 7, 9), (9, 9, 8)]


@pytest.fixture
def check(shared_smelt, tmp_path):
    return OpChecker(shared_smelt, tmp_path)


@dataclass
class Window:
    sizes: list
    attributes: dict

    def cells(self, axis, size):
        """For each window along the axis, the places of its cells, which may lie outside the image."""
        stride = self.attributes.get("strides", [1] * 3)[axis]
        offsets = np.arange(self.sizes[axis]) * self.attributes.get("dilations", [1] * 3)[axis]
        padding = self.attributes.get("padding", "explicit")
        if padding == "explicit":
            before, after = self.attributes.get("pads", [0] * 6)[2 * axis : 2 * axis + 2]
            room = size + before + after - offsets[-1] - 1
            count = room // stride + 1
            if self.attributes.get("ceil_mode") and room % stride and count * stride < size + before:
                count += 1
        else:
            count = -(-size // stride)
            total = max((count - 1) * stride + offsets[-1] + 1 - size, 0)
            before = total // 2 if padding == "same" else total - total // 2
        return np.arange(count)[:, None] * stride - before + offsets

    def counts(self, sizes):
        return [len(self.cells(axis, size)) for axis, size in enumerate(sizes)]

    def taps(self, sizes):
        """For each cell of the window: it, the windows in which it is real, and its places in the image."""
        cells = [self.cells(axis, size) for axis, size in enumerate(sizes)]
        for tap in itertools.product(*map(range, self.sizes)):
            places = [along[:, i] for along, i in zip(cells, tap, strict=True)]
            real = [np.flatnonzero((p >= 0) & (p < size)) for p, size in zip(places, sizes, strict=True)]
            sources = [p[r] for p, r in zip(places, real, strict=True)]
            yield tap, (slice(None), *np.ix_(*real)), (slice(None), *np.ix_(*sources))

    def samples(self, channels):
        return [data(2 + i % 2, *sizes[: len(self.sizes)], channels) for i, sizes in enumerate(SIZES)]


WINDOWS = {
    "valid": ([3, 2, 2], {}),
    "pointwise_strided": ([1, 1, 1], {"strides": [2, 3, 2]}),
    "same": ([3, 2, 3], {"padding": "same"}),
    "same_strided": ([3, 4, 2], {"padding": "same", "strides": [2, 3, 2]}),
    "same_lower": ([2, 4, 3], {"padding": "same_lower"}),
    "same_lower_strided": ([4, 3, 2], {"padding": "same_lower", "strides": [3, 2, 2]}),
    "symmetric": ([3, 3, 3], {"pads": [1] * 6}),
    "symmetric_strided": ([3, 3, 3], {"pads": [1] * 6, "strides": [2, 2, 2]}),
    "uneven": ([3, 4, 2], {"pads": [2, 0, 1, 3, 0, 1], "strides": [1, 2, 3]}),
    "stride_above_window": ([2, 2, 1], {"padding": "same", "strides": [4, 3, 2]}),
    "dilated": ([3, 2, 2], {"dilations": [2, 3, 1]}),
    "dilated_same": ([3, 2, 2], {"dilations": [2, 3, 2], "padding": "same"}),
    "dilated_strided": (
        [3, 2, 2],
        {"dilations": [2, 3, 2], "strides": [3, 2, 2], "pads": [1, 2, 0, 1, 1, 1]},
    ),
    "dilated_strided_same": ([3, 3, 2], {"dilations": [2, 2, 3], "strides": [2, 3, 2], "padding": "same"}),
}
POOL_WINDOWS = WINDOWS | {
    "ceil": ([3, 2, 2], {"ceil_mode": True, "strides": [2, 3, 2]}),
    "ceil_padded": ([2, 3, 3], {"ceil_mode": True, "strides": [2, 2, 3], "pads": [1, 1, 1, 0, 0, 2]}),
    "ceil_dilated": ([2, 2, 2], {"ceil_mode": True, "strides": [3, 2, 2], "dilations": [2, 2, 1]}),
}


def make_window(table, name, rank):
    sizes, attributes = table[name]
    lengths = {"strides": rank, "dilations": rank, "pads": 2 * rank}
    return Window(sizes[:rank], {k: v[: lengths[k]] if k in lengths else v for k, v in attributes.items()})


def mix_channels(x, weights, groups):
    """x[..., I] by weights[O, I / groups]."""
    grouped = x.reshape(*x.shape[:-1], groups, weights.shape[1])
    mixed = np.einsum("...gi,goi->...go", grouped, weights.reshape(groups, -1, weights.shape[1]))
    return mixed.reshape(*x.shape[:-1], len(weights))


@pytest.mark.parametrize("name", WINDOWS)
@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv(check, rank, groups, name):
    window = make_window(WINDOWS, name, rank)

    def reference(x, weights, bias):
        result = np.tile(bias, (len(x), *window.counts(x.shape[1:-1]), 1))
        for tap, windows, sources in window.taps(x.shape[1:-1]):
            result[windows] += mix_channels(x[sources], weights[:, *tap], groups)
        return result

    constants = [Constant(data(8, *window.sizes, 4 // groups)), Constant(data(8))]
    check(
        "conv", reference, *[[x, *constants] for x in window.samples(4)], groups=groups, **window.attributes
    )


@pytest.mark.parametrize(("rank", "groups"), [(1, 1), (2, 1), (2, 2), (2, 4), (3, 1), (3, 2)])
def test_conv_with_computed_weights(check, rank, groups):
    def reference(x, weights, bias):
        return mix_channels(x, weights.reshape(8, -1), groups) + bias

    operands = [
        [data(n, *[3] * rank, 4), data(8, *[1] * rank, 4 // groups, seed=n), data(8, seed=n)] for n in (1, 2)
    ]
    check("conv", reference, *operands, groups=groups)


@pytest.mark.parametrize("name", WINDOWS)
@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv_transpose(check, rank, groups, name):
    window = make_window(WINDOWS, name, rank)

    def reference(x, weights, bias, sizes):
        result = np.tile(bias, (len(x), *sizes, 1))
        for tap, windows, sources in window.taps(sizes):
            result[sources] += mix_channels(x[windows], weights[:, *tap], groups)
        return result

    def operands(batch, sizes, kind):
        constants = [Constant(data(6, *window.sizes, 4 // groups)), Constant(data(6))]
        return [data(batch, *window.counts(sizes[:rank]), 4), *constants, kind(np.array(sizes[:rank]))]

    attributes = window.attributes | {"groups": groups}
    check("conv_transpose", reference, *[operands(2, sizes, np.asarray) for sizes in SIZES], **attributes)
    for sizes in SIZES[:2]:
        check("conv_transpose", reference, *[operands(n, sizes, Constant) for n in (1, 3)], **attributes)


@pytest.mark.parametrize("name", POOL_WINDOWS)
@pytest.mark.parametrize("op", ["max_pool", "average_pool"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pool(check, rank, op, name):
    window = make_window(POOL_WINDOWS, name, rank)

    def reference(x):
        shape = (len(x), *window.counts(x.shape[1:-1]), x.shape[-1])
        greatest, total, count = np.full(shape, -np.inf, "f4"), np.zeros(shape, "f4"), np.zeros(shape, "f4")
        for _, windows, sources in window.taps(x.shape[1:-1]):
            greatest[windows] = np.maximum(greatest[windows], x[sources])
            total[windows] += x[sources]
            count[windows] += 1
        return greatest if op == "max_pool" else total / count

    check(op, reference, *[[x - 3] for x in window.samples(3)], window=window.sizes, **window.attributes)


def resize_axis(x, axis, size, mode, coordinates, rounding):
    places, length = np.arange(size), x.shape[axis]
    source = {
        "half_pixel": (places + 0.5) * length / size - 0.5,
        "asymmetric": places * length / size,
        "align_corners": places * (length - 1) / max(size - 1, 1),
    }[coordinates].clip(0, length - 1)
    if mode == "nearest":
        return x.take(np.floor(source + (rounding == "half_up") / 2).astype(int), axis)
    low = np.floor(source).astype(int)
    share = np.float32(source - low).reshape(-1, *[1] * (x.ndim - axis - 1))
    return x.take(low, axis) * (1 - share) + x.take(np.minimum(low + 1, length - 1), axis) * share


@pytest.mark.parametrize("axes", [[1, 2], [1], [2]])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize(
    ("mode", "rounding"), [("linear", "floor"), ("nearest", "floor"), ("nearest", "half_up")]
)
def test_resize(check, mode, rounding, coordinates, axes):
    def reference(x, sizes):
        for axis, size in zip(axes, sizes, strict=True):
            x = resize_axis(x, axis, size, mode, coordinates, rounding)
        return x

    attributes = {"axes": axes, "mode": mode, "coordinates": coordinates, "rounding": rounding}
    images = [data(2, 4, 7, 3), data(1, 3, 5, 3)]
    for sizes in ([8, 4], [1, 16]):
        ops = check("resize", reference, *[[x, ints(sizes[: len(axes)])] for x in images], **attributes)
    check("resize", reference, *[[x, np.array([16, 2][: len(axes)])] for x in images], **attributes)
    if mode == "linear" or (rounding == "floor") == (coordinates == "asymmetric"):
        assert ops == ["RESIZE_BILINEAR" if mode == "linear" else "RESIZE_NEAREST_NEIGHBOR"]


@pytest.mark.parametrize(
    ("block", "rest"), [([2], (3,)), ([2, 3], (2,)), ([2], (2, 3)), ([2, 3], ()), ([2, 3, 2], (2,))]
)
def test_space_to_batch_and_back(check, block, rest):
    pads = [[1, 1], [0, 2], [2, 0]][: len(block)]

    def forward(x, _):
        padded = np.pad(x, [[0, 0], *pads, *[[0, 0]] * len(rest)])
        offsets = itertools.product(*map(range, block))
        return np.concatenate([padded[:, *map(slice, offset, [None] * 3, block)] for offset in offsets])

    images = [data(n, *[4 + 6 * (n - 2)] * len(block), *rest) for n in (2, 3)]
    check("space_to_batch", forward, *[[x, ints(pads)] for x in images], block=block)
    batches = [forward(x, None) for x in images]
    original = {batch.shape: x for batch, x in zip(batches, images, strict=True)}
    check("batch_to_space", lambda y, _: original[y.shape], *[[y, ints(pads)] for y in batches], block=block)
