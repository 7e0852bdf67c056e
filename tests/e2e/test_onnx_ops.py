"""ONNX ops give onnxruntime's values, for each attribute and opset, with known and unknown sizes."""

from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.support.onnx_models import Input, check, floats, image, node, parse, save

INT64_MAX, INT64_MIN = 2**63 - 1, -(2**63)
X = image(2, 3, 7, 5)
SIGNED = Input(np.array([-7, 7, -8, 5, 0, 9]))
DIVISORS = np.array([2, -2, -3, 3, 4, 9])


def windows():
    for op, options in [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
    ]:
        for geometry in [
            {"pads": [1, 0, 2, 1]},
            {"strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
            {"strides": [3, 2], "ceil_mode": 1},
            {"dilations": [2, 1], "pads": [1, 0, 1, 1]},
            {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
            {"strides": [2, 2], "auto_pad": "SAME_LOWER"},
        ]:
            yield node(op, X, kernel_shape=[3, 2], **options, **geometry)
        yield node(op, image(2, 3, 9), kernel_shape=[3], strides=[2], pads=[1, 1], **options)
        yield node(op, image(1, 2, 4, 5, 6), kernel_shape=[2, 3, 2], pads=[1, 0, 1, 0, 1, 1], **options)
    x = image(2, 4, 7, 5)
    yield node(
        "Conv", x, floats(6, 2, 3, 2), floats(6), group=2, strides=[2, 1], dilations=[1, 2], pads=[2, 0, 1, 1]
    )
    yield node("Conv", x, floats(8, 1, 2, 2), group=4, strides=[2, 2], auto_pad="SAME_LOWER")
    yield node("Conv", image(2, 3, 9), floats(4, 3, 3), dilations=[2], auto_pad="VALID")
    yield node("Conv", image(1, 2, 4, 5, 6), floats(3, 2, 2, 3, 1), floats(3), pads=[1, 0, 0, 0, 1, 0])
    for geometry in [
        {"strides": [2, 3], "pads": [1, 0, 0, 1], "output_padding": [1, 2]},
        {"strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 1], "auto_pad": "SAME_LOWER"},
        {"strides": [2, 1], "dilations": [2, 3], "pads": [1, 2, 1, 2]},
    ]:
        yield node("ConvTranspose", x, floats(4, 3, 3, 2), floats(6), group=2, **geometry)
    yield node("ConvTranspose", image(2, 3, 5), floats(3, 2, 4), strides=[2], pads=[1, 1])


def resizes():
    coordinates = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric"]
    for mode, name in product(["nearest", "linear", "cubic"], coordinates):
        options = {"mode": mode, "coordinate_transformation_mode": name}
        yield node("Resize", X, None, [1.0, 1.0, 2.0, 3.0], **options)
        yield node("Resize", X, None, None, [2, 3, 4, 11], **options)
        if name != "align_corners":
            yield node("Resize", X, None, [1.0, 1.0, 0.65, 1.7], **options)
    for rounding in ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]:
        yield node(
            "Resize",
            X,
            None,
            [1.0, 1.0, 2.0, 0.5],
            nearest_mode=rounding,
            coordinate_transformation_mode="asymmetric",
        )
    yield node(
        "Resize",
        X,
        None,
        None,
        [2, 3, 1, 8],
        mode="linear",
        coordinate_transformation_mode="pytorch_half_pixel",
    )
    yield node("Resize", X, None, None, [3, 3], axes=[2, 3], mode="linear", antialias=1)
    yield node("Resize", X, None, None, [9, 9], axes=[2, 3], keep_aspect_ratio_policy="not_larger")
    yield node("Resize", X, None, [1.0, 1.0, 2.0, 2.0], mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5)
    yield node(
        "Resize",
        X,
        [0.0, 0, 0.2, -0.3, 1, 1, 1.3, 0.8],
        None,
        [2, 3, 4, 6],
        mode="linear",
        extrapolation_value=9.0,
        coordinate_transformation_mode="tf_crop_and_resize",
    )
    nothing = np.zeros(0, np.float32)
    yield node(
        "Resize",
        X,
        nothing,
        nothing,
        [2, 3, 9, 8],
        opset=11,
        nearest_mode="floor",
        coordinate_transformation_mode="tf_half_pixel_for_nn",
    )
    yield node("Resize", X, [1.0, 1.0, 0.6, 0.7], opset=10)
    yield node("Resize", X, [1.0, 1.0, 1.5, 2.0], opset=10, mode="linear")
    yield node("Upsample", X, scales=[1.0, 1.0, 2.0, 3.0], opset=7)


def movement():
    yield node("Reshape", X, [0, -1, 0])
    yield node("Reshape", X, Input(np.array([0, 21, -1])))
    yield node("Flatten", X, axis=-1)
    yield node("Flatten", X, axis=4)
    yield node("Unsqueeze", X, [-1, 1])
    yield node("Squeeze", image(2, 1, 3, 1), axes=[-1], opset=11)
    yield node("Transpose", X)
    yield node("Expand", image(3, 1, 4), [2, 1, 5, 1])
    yield node("Expand", image(3, 1, 4), Input(np.array([1, 5, 1])))
    yield node("Tile", X, [1, 2, 1, 3])
    yield node("Slice", X, [-1, 1], [INT64_MIN, INT64_MAX], [3, -2], [-2, 3])
    yield node("Slice", X, Input(np.array([5])), Input(np.array([INT64_MIN])), [2], [-1])
    yield node("Slice", X, starts=[1, -3], ends=[1000, -1], axes=[3, 2], opset=9)
    yield node("Split", X, axis=2, num_outputs=3, outputs=3)
    yield node("Split", X, Input(np.array([5, 2])), axis=-2, outputs=2)
    yield node("Split", X, split=[1, 4], axis=3, outputs=2, opset=11)
    for mode in ["constant", "reflect", "edge", "wrap"]:
        yield node("Pad", X, [2, 0, 1, 3], 1.5, [-1, 2], mode=mode)
    yield node("Pad", X, pads=[0, 0, -1, 2, 0, 1, 1, -2], value=2.0, opset=10)
    for mode in ["DCR", "CRD"]:
        yield node("DepthToSpace", image(2, 12, 3, 5), blocksize=2, mode=mode)
    yield node("SpaceToDepth", image(2, 3, 4, 6), blocksize=2)
    yield node("Trilu", X, -1, upper=0)
    yield node("ReverseSequence", image(5, 3, 2), Input(np.array([5, 1, 3])))
    yield node("Shape", X, start=1, end=-1)
    yield node("Size", X)


def indexing():
    yield node("Gather", X, Input(np.array([[-1, 0], [3, -7]])), axis=2)
    yield node("Gather", X, -2, axis=-1)
    places = Input(np.array([[-1, 0], [2, -4]]))
    yield node("GatherElements", image(3, 4), places, axis=1)
    yield node("GatherND", image(3, 4, 2), places)
    yield node("GatherND", image(2, 3, 4), Input(np.array([[-1], [1]])), batch_dims=1)
    for reduction in ["none", "add", "mul", "max", "min"]:
        yield node("ScatterElements", image(3, 4), places, floats(2, 2), axis=1, reduction=reduction)
    yield node("ScatterND", image(3, 4, 2), places, floats(2, 2))
    yield node("OneHot", Input(np.array([[0, -1], [7, 2]])), 4, [0.5, 2.0], axis=1)
    yield node("TopK", X, [3], axis=2, largest=0, outputs=2)
    yield node("TopK", X, k=2, outputs=2, opset=9)
    yield node("ArgMax", Input(np.round(X.value)), axis=-2, select_last_index=1)
    yield node("CumSum", X, -2, exclusive=1, reverse=1)


def arithmetic():
    yield node("Div", SIGNED, DIVISORS)
    yield node("Mod", SIGNED, DIVISORS)
    yield node("Mod", SIGNED, DIVISORS, fmod=1)
    yield node("Pow", SIGNED, 3)
    yield node("Pow", X, 3)
    yield node("Clip", X, None, 0.5)
    yield node("Clip", X, 1.0, -1.0)
    yield node("Clip", X, min=-0.25, opset=10)
    yield node("Elu", X, alpha=0.3)
    yield node("Celu", X, alpha=2.0)
    yield node("Selu", X)
    yield node("PRelu", X, floats(3, 1, 1))
    yield node("Shrink", X, bias=0.25, lambd=0.75)
    yield node("Mean", X, floats(5), floats(7, 1))
    for kind in ["L1", "L2", "LogSumExp", "SumSquare", "Mean", "Prod"]:
        yield node(f"Reduce{kind}", X, [-1, 1], keepdims=0)
    yield node("ReduceMax", X, axes=[2], opset=11)
    yield node("ReduceSum", X, noop_with_empty_axes=1)
    for opset in [11, 13]:
        yield node("Softmax", X, opset=opset)
        yield node("LogSoftmax", X, axis=2, opset=opset)
    yield node("Gemm", image(4, 3), floats(5, 4), floats(3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0)
    yield node("MatMul", X, floats(5))
    yield node("MatMul", image(7), floats(2, 7, 3))
    yield node("Einsum", X, floats(5, 3), equation="...chw, wc -> ...h")
    scale, offset = floats(3), floats(3)[::-1]
    yield node("BatchNormalization", X, scale, offset, offset * 2, scale**2, epsilon=0.1)
    yield node("InstanceNormalization", X, scale, offset)
    yield node("GroupNormalization", image(2, 6, 5), floats(6), floats(6) + 1, num_groups=3)
    yield node("LayerNormalization", X, floats(7, 5), floats(7, 5) - 1, axis=2, outputs=3)
    yield node("LpNormalization", X, axis=1, p=1)
    yield node("LRN", X, size=3, alpha=0.5)
    yield node("QuantizeLinear", X, [0.01, 0.1, 0.03], np.array([3, -5, 0], np.int8))
    yield node(
        "DequantizeLinear", Input(np.arange(10, dtype=np.uint8).reshape(2, 5)), floats(2, 3), block_size=2
    )


def retired():
    yield node("Affine", X, alpha=2.0, beta=-1.0, opset=8)
    yield node("ImageScaler", X, scale=0.5, bias=[1.0, -2.0, 3.0], opset=8)
    yield node("Crop", X, border=[1, 2, 0, 3], opset=8)
    yield node("Crop", X, border=[1, 2, 0, 0], scale=[4, 2], opset=8)
    yield node("DynamicSlice", X, [1], [-1], [2], opset=9)


def describe(example):
    first = example.model.graph.node[0]
    values = [f"{a.name}={helper.get_attribute_value(a)}" for a in first.attribute]
    return "-".join([first.op_type, *values]).replace(" ", "")


EXAMPLES = [*windows(), *resizes(), *movement(), *indexing(), *arithmetic(), *retired()]


@pytest.mark.parametrize("example", EXAMPLES, ids=describe)
def test_known_sizes(shared_smelt, tmp_path, example):
    check(shared_smelt, tmp_path, example)


@pytest.mark.parametrize("example", EXAMPLES, ids=describe)
def test_unknown_sizes(shared_smelt, tmp_path, example):
    rank = example.runs[0]["x0"].ndim
    check(shared_smelt, tmp_path, example.with_unknown_sizes(0, *range(2, rank)))


@pytest.mark.parametrize(
    "example",
    [
        node("Add", X, floats(3, 7), broadcast=1, axis=1, opset=6).giving(X.value + floats(3, 7)[:, :, None]),
        node("PRelu", X, floats(3), opset=6).giving(
            np.where(X.value > 0, 1, floats(3)[:, None, None]) * X.value
        ),
        node("Reshape", X, shape=[0, -1], opset=4).giving(X.value.reshape(2, -1)),
        node("Cast", X, to="INT32", opset=1).giving(X.value.astype(np.int32)),
        node("Concat", X, X, opset=1).giving(np.concatenate([X.value] * 2, 1)),
        node("Tile", X, 2.0, 3.0, opset=1).giving(np.tile(X.value, [1, 1, 1, 2])),
        node("Upsample", X, height_scale=2.0, width_scale=1.0, opset=1).giving(X.value.repeat(2, 2)),
        node(
            "ConvTranspose", image(1, 1, 2), np.ones((1, 1, 1), np.float32), strides=[2], output_shape=[6]
        ).giving(np.array([[[floats(1, 1, 2)[0, 0, 0], 0, floats(1, 1, 2)[0, 0, 1], 0, 0, 0]]], np.float32)),
    ],
    ids=describe,
)
def test_forms_that_onnxruntime_lacks(shared_smelt, tmp_path, example):
    check(shared_smelt, tmp_path, example)


def test_four_bit_integers_saturate_at_their_own_range(shared_smelt, tmp_path):
    example = parse(
        """g (float[5] x) => (float[5] y) <float scale = {0.5}> {
            q = QuantizeLinear(x, scale, zero)
            real = DequantizeLinear(q, scale, zero)
            added = DequantizeLinear(weights, scale)
            y = Add(real, added)
        }""",
        [[-9.0, -1.2, 0.3, 2.2, 9.0]],
        opset=21,
    )
    example.model.graph.initializer.extend(
        [
            helper.make_tensor("zero", TensorProto.INT4, [], [-2]),
            helper.make_tensor("weights", TensorProto.INT4, [5], [-8, 7, -1, 0, 3]),
        ]
    )
    check(shared_smelt, tmp_path, example)


def test_one_artifact_serves_every_size(shared_smelt, tmp_path):
    text = """g (float[b, n, 6] x) => (float[b, 2, n, 3] y)
        <int64[2] heads = {2, 3}, int64[1] zero = {0}, int64[1] two = {2}> {
        sizes = Shape(x)
        leading = Slice(sizes, zero, two)
        shape = Concat<axis = 0>(leading, heads)
        split = Reshape(x, shape)
        y = Transpose<perm = [0, 2, 1, 3]>(split)
    }"""
    check(shared_smelt, tmp_path, parse(text, [floats(1, 4, 6)], [floats(3, 7, 6)]))


@pytest.mark.parametrize(
    ("example", "reason"),
    [
        (node("Dropout", X, 0.5, True), "training mode"),
        (node("RandomNormalLike", X), "random"),
        (node("Cast", X, to=TensorProto.FLOAT8E5M2), "FLOAT8E5M2"),
        (node("Pad", X, [0] * 8, mode="mirror"), "its mode is 'mirror'"),
        (node("ReduceSum", X, Input(np.array([1]))), "constant"),
        (node("Squeeze", X).with_unknown_sizes(0), "--input-shape"),
        (node("Conv", X, floats(2, 3, 1, 1), strides=[0, 1]), "its strides"),
        (
            node("Resize", X, None, [1.0, 1, 0.6, 0.6], coordinate_transformation_mode="align_corners"),
            "export it with sizes",
        ),
    ],
)
def test_refusals_name_the_op_and_the_reason(shared_smelt, tmp_path, example, reason):
    error = shared_smelt("compile", save(example, tmp_path), "-o", tmp_path / "out.tflite", status=1).stderr
    assert f"onnx.{example.model.graph.node[0].op_type} (1: 'y0')" in error
    assert reason in error
