"""nn ops as TOSA, on the cases of the TFLite target: the right values, or a refusal by name."""

import numpy as np
import pytest

from tests.e2e import test_tflite_elements as elements
from tests.e2e import test_tflite_images as images
from tests.e2e import test_tflite_shapes as shapes
from tests.support.nn_ops import Constant, Element, data, ints
from tests.support.tosa import TosaChecker

pytestmark = pytest.mark.sampled

NOT_AT_PORTS = {"uint32", "uint64", "float64"}
SIZED_BY_DATA = {"non_zero", "range"}


@pytest.fixture
def check(shared_smelt, tmp_path, mlir_opt):
    return TosaChecker(shared_smelt, tmp_path, mlir_opt)


CASES = [
    pytest.param(op, dtype, operands(dtype), reference, attributes, id=f"{op}-{dtype}")
    for op, dtypes, _, operands, reference, attributes in elements.TABLE
    for dtype in dtypes
    if dtype not in NOT_AT_PORTS or op == "add"
]


@pytest.mark.parametrize(("op", "dtype", "operands", "reference", "attributes"), CASES)
def test_op(check, op, dtype, operands, reference, attributes):
    if dtype in NOT_AT_PORTS or op in SIZED_BY_DATA:
        assert "cannot be converted to TOSA: nn." in check.refusal(op, reference, operands, **attributes)
    else:
        check(op, reference, operands, **attributes)


PORT_TYPES = [dtype for dtype in elements.ALL if dtype not in NOT_AT_PORTS]


@pytest.mark.parametrize("target", PORT_TYPES)
@pytest.mark.parametrize("source", PORT_TYPES)
def test_cast(check, source, target):
    elements.test_cast(check, source, target)


def test_large_floats_become_int64_exactly(check):
    x = np.float32([3e18, -5e12, 2**31, -(2**31) - 256, 65536.5, -0.9])
    check("cast", lambda x: x.astype("int64"), [x], type=Element("int64"))


def test_multiples_divide_without_a_remainder(check):
    """The product with a reciprocal falls just short of many of these quotients."""
    y = np.arange(1, 200, dtype="f4")
    x = np.arange(-20, 20, dtype="f4")[:, None] * y
    check("floor_div", lambda x, y: x // y, [x, y])
    check("floor_mod", np.mod, [x, y])


def test_atan2_on_the_axes(check):
    edges = np.float32([0, -0.0, 1, -2, np.inf, -np.inf, np.nan])
    check("atan2", np.arctan2, [edges[:, None], edges])


@pytest.mark.parametrize(("length", "k"), [(1, 1), (8, 8), (13, 5), (300, 300)])
def test_top_k_keeps_equals_in_order(check, length, k):
    def reference(x, _):
        order = np.argsort(-x, stable=True)[:, :k]
        return [np.take_along_axis(x, order, 1), order.astype("int32")]

    x = np.round(data(3, length))
    x[x < -2] = -np.inf
    check("top_k", reference, [x, ints(k)])


def test_a_concat_of_many_parts(check):
    parts = [data(2, 1, seed=seed) for seed in range(300)]
    check("concat", lambda *parts: np.concatenate(parts, 1), parts, axis=1)


def test_a_pad_with_a_computed_fill(check):
    operands = [data(2, 3), ints([[1, 0], [0, 2]]), np.array(7, "f4")]
    check("pad", lambda x, pads, fill: np.pad(x, pads, constant_values=fill), operands)


@pytest.mark.parametrize("mode", ["reflect", "symmetric", "edge", "wrap"])
def test_pad_modes(check, mode):
    operands = [data(3, 4, 2), ints([[2, 1], [0, 3], [0, 0]]), Constant(np.array(0, "f4"))]
    check("pad", lambda x, pads, _: np.pad(x, pads, mode), operands, mode=mode)


def test_a_padded_depthwise_conv_is_one_op(check):
    def reference(x, weights, bias):
        padded = np.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)]).repeat(2, axis=3)
        return padded[:, :-1] * weights[:, 0, 0, 0] + padded[:, 1:] * weights[:, 1, 0, 0] + bias

    operands = [data(1, 5, 4, 3), Constant(data(6, 2, 1, 1)), Constant(data(6))]
    assert check("conv", reference, operands, groups=3, pads=[1, 1, 0, 0]) == ["tosa.depthwise_conv2d"]


@pytest.mark.parametrize("sizes", [[8, 21], [3, 16], [1, 2]])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize("rounding", ["", "floor", "half_up"])
def test_resize(check, rounding, coordinates, sizes):
    mode = "nearest" if rounding else "linear"

    def reference(x, _):
        for axis, size in enumerate(sizes, 1):
            x = images.resize_axis(x, axis, size, mode, coordinates, rounding)
        return x

    attributes = {"mode": mode, "coordinates": coordinates, "rounding": rounding or "floor"}
    ops = check("resize", reference, [data(2, 4, 7, 3), ints(sizes)], axes=[1, 2], **attributes)
    repeats = (rounding, coordinates) in {("floor", "asymmetric"), ("half_up", "half_pixel")}
    assert (ops == ["tosa.resize"]) == (sizes == [8, 21] and repeats if rounding else 1 not in sizes)


test_special_floats = elements.test_special_floats
test_floor_div_rounds_the_float_quotient = elements.test_floor_div_rounds_the_float_quotient
test_broadcast = shapes.test_broadcast
test_select = shapes.test_select
test_transpose = shapes.test_transpose
test_views = shapes.test_views
test_scalars = shapes.test_scalars
test_slice = shapes.test_slice
test_batched_gathers = shapes.test_batched_gathers
test_scatter = shapes.test_scatter
test_scatter_max_keeps_infinities = shapes.test_scatter_max_keeps_infinities
test_along_an_axis = shapes.test_along_an_axis
test_lrn = shapes.test_lrn
test_matmul = shapes.test_matmul
test_conv = images.test_conv
test_conv_with_computed_weights = images.test_conv_with_computed_weights
test_conv_transpose = images.test_conv_transpose
test_pool = images.test_pool
