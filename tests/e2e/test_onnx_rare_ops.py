"""The less common ONNX ops give onnxruntime's values, with sizes known and unknown."""

from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from tests.support.onnx_models import Example, Input, check, floats, image, node, save

X = image(2, 4, 7, 5)


def integers(dtype, low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def by_reference(example):
    """For what onnxruntime lacks, or does against the definition."""
    return example.giving(*ReferenceEvaluator(example.model).run(None, example.runs[0]))


def microsoft(op, *operands, **attributes):
    return node(op, *operands, domain="com.microsoft", **attributes)


def classical(op, *operands, **attributes):
    return node(op, *operands, domain="ai.onnx.ml", **attributes)


def attention():
    q, k, v = image(2, 6, 3, 8), image(2, 2, 5, 8), image(2, 2, 5, 7)
    past = image(2, 2, 4, 8), image(2, 2, 4, 7)
    yield node("Attention", q, k, v, np.tri(3, 5, 1, dtype=bool), scale=0.3, opset=23)
    yield node(
        "Attention",
        image(2, 3, 24),
        image(2, 3, 8),
        image(2, 3, 6),
        q_num_heads=6,
        kv_num_heads=2,
        is_causal=1,
        opset=23,
    )
    for mode in range(4):
        yield by_reference(
            node(
                "Attention",
                q,
                k,
                v,
                image(2, 1, 3, 9),
                *past,
                softcap=2.0,
                qk_matmul_output_mode=mode,
                outputs=4,
                opset=23,
            )
        )
    yield by_reference(node("Attention", q, k, v, None, *past, is_causal=1, outputs=3, opset=23))
    yield by_reference(
        node("Attention", q, k, v, image(2, 1, 3, 4), None, None, Input(np.array([2, 4])), opset=24)
    )
    positions = Input(integers(np.int64, 0, 9, 2, 3))
    for interleaved in 0, 1:
        yield node(
            "RotaryEmbedding",
            q,
            floats(9, 4),
            floats(9, 4) ** 2,
            positions,
            interleaved=interleaved,
            opset=23,
        )
        yield node(
            "RotaryEmbedding",
            image(2, 3, 24),
            image(2, 3, 2),
            Input(floats(2, 3, 2) ** 2),
            num_heads=3,
            rotary_embedding_dim=4,
            interleaved=interleaved,
            opset=23,
        )
    yield node("TensorScatter", X, image(2, 4, 3, 5), Input(np.array([1, 4])), opset=24)
    yield node(
        "TensorScatter", X, image(2, 2, 7, 5), Input(np.array([3, 5])), axis=1, mode="circular", opset=24
    )


def losses():
    classes = Input(integers(np.int64, 0, 4, 2, 7, 5))
    for reduction in "none", "sum", "mean":
        yield node(
            "NegativeLogLikelihoodLoss", X, classes, floats(4) ** 2, ignore_index=1, reduction=reduction
        )
    yield node(
        "SoftmaxCrossEntropyLoss", image(3, 5), Input(np.array([4, -100, 0])), ignore_index=-100, outputs=2
    )


def sampling():
    for mode, outside, aligned in product(
        ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]
    ):
        yield node("GridSample", X, image(2, 3, 6, 2), mode=mode, padding_mode=outside, align_corners=aligned)
    yield node("GridSample", image(2, 3, 4, 1, 5), image(2, 3, 2, 6, 3), padding_mode="reflection")
    yield node("GridSample", X, image(2, 3, 6, 2), mode="bilinear", opset=16)
    yield node("AffineGrid", image(2, 2, 3), [2, 3, 4, 5])
    yield node("AffineGrid", image(2, 3, 4), [2, 1, 4, 5, 3], align_corners=1)
    yield by_reference(
        node(
            "DeformConv",
            X,
            floats(6, 2, 3, 2),
            image(2, 24, 4, 4),
            floats(6),
            image(2, 12, 4, 4),
            group=2,
            offset_group=2,
            strides=[2, 1],
            dilations=[1, 2],
            pads=[1, 0, 1, 1],
        )
    )
    regions = np.array([[0.5, 1, 8, 13], [-4, 2, 3.2, 5], [6, 9, 15, 21], [3, 3, 3.4, 3.1]], np.float32)
    batches = np.array([1, 0, 0, 1])
    bins = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    for mode, ratio, opset in product(["avg", "max"], [0, 2], [10, 16]):
        yield node(
            "RoiAlign",
            X,
            Input(regions),
            Input(batches),
            mode=mode,
            sampling_ratio=ratio,
            opset=opset,
            **bins,
        )
    yield node(
        "MaxRoiPool",
        X,
        Input(np.c_[batches, regions].astype(np.float32)),
        pooled_shape=[2, 3],
        spatial_scale=0.5,
    )


def windows():
    for geometry in [
        {"pads": [1, 0, 2, 1], "dilations": [2, 1]},
        {"strides": [3, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
        {"strides": [2, 2], "auto_pad": "SAME_LOWER"},
    ]:
        yield node("LpPool", X, kernel_shape=[3, 2], p=3, opset=22, **geometry)
        yield node("MaxPool", Input(X.value.round()), kernel_shape=[3, 2], outputs=2, **geometry)
    yield node("MaxPool", image(2, 2, 4, 5, 3), kernel_shape=[2, 3, 2], storage_order=1, outputs=2)
    yield node("GlobalLpPool", X)
    places = Input(np.arange(24).reshape(2, 2, 3, 2) * 4 + 1)
    yield node("MaxUnpool", image(2, 2, 3, 2), places, kernel_shape=[2, 2], strides=[2, 2])
    yield node(
        "Col2Im", image(2, 12, 16), [7, 5], [3, 2], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 1]
    )
    yield node("CenterCropPad", X, [8, 4], axes=[-1, 2])


def selection():
    corners = np.abs(floats(2, 60, 4))
    boxes, scores = Input(corners), Input(floats(2, 3, 60).round(1))
    for centred in 0, 1:
        yield node("NonMaxSuppression", boxes, scores, [2**63 - 1], [0.2], [-0.5], center_point_box=centred)
    yield node("NonMaxSuppression", boxes, scores, [3], Input([0.4]))
    yield node("NonMaxSuppression", boxes, scores, [3], [0.4], [99.0])
    yield node("NonMaxSuppression", boxes, scores)
    yield node("NonMaxSuppression", Input(corners[:, :1]), image(2, 1, 1), [3])
    yield node("Compress", X, np.array([False, False]), axis=1)
    repeats = integers(np.int64, -1, 1, 3, 9, 1)
    for is_sorted in 0, 1:
        yield node("Unique", Input(X.value.round()), sorted=is_sorted, outputs=4)
        yield node("Unique", Input(repeats), axis=1, sorted=is_sorted, outputs=4)
    yield node("Compress", X, Input(np.array([True, False, True])), axis=-2)
    yield node("Compress", X, Input(floats(9) > 0))


def signals():
    for inverse, length in product([0, 1], [None, 4, 9]):
        yield node("DFT", image(2, 6, 3, 2), length, 1, inverse=inverse)
    yield node("DFT", image(2, 7, 3, 1), onesided=1, opset=17)
    for length in None, 7:
        yield by_reference(node("DFT", image(2, 4, 2), length, -2, inverse=1, onesided=1))
    yield node("STFT", image(2, 41, 1), 5, floats(12))
    yield node("STFT", image(2, 41, 2), 7, None, 9, onesided=0)
    for op, periodic in product(["HannWindow", "HammingWindow", "BlackmanWindow"], [0, 1]):
        yield node(op, Input(np.array(9)), periodic=periodic)
    yield node("MelWeightMatrix", 40, 400, 16000, 20.0, 7600.0)
    yield node("MelWeightMatrix", 8, 64, 8000, Input(100.0), Input(3900.0))


def algebra():
    yield node("Det", image(2, 3, 6, 6))
    yield node("Det", Input(np.array([[[0, 2], [3, 0]], [[0, 1], [0, 5]]], np.float32)))
    yield node("EyeLike", image(4, 6), k=-1, dtype=TensorProto.INT64)
    for opset in 11, 13:
        yield node("Hardmax", Input(X.value.round()), axis=2, opset=opset)


def quantized():
    def tensor(*shape, scale=0.0371):
        return Input(integers(np.uint8, 0, 256, *shape)), scale, np.uint8(121)

    def weights(*shape, count):
        scales = np.linspace(0.0113, 0.0291, count, dtype=np.float32)
        return integers(np.int8, -60, 60, *shape), scales, np.zeros(count, np.int8)

    x, y = tensor(2, 4, 7, 5), (0.1713, np.uint8(99))
    bias = integers(np.int32, -900, 900, 6)
    yield node("QLinearConv", *x, *weights(6, 2, 3, 2, count=6), *y, bias, group=2, pads=[1, 0, 1, 1])
    yield node("QLinearMatMul", *x, *weights(5, 6, count=6), *y)
    yield microsoft("QGemm", *tensor(3, 5), *weights(6, 5, count=6), bias, *y, transB=1, alpha=0.5)
    for op in "QLinearAdd", "QLinearMul":
        yield microsoft(op, *x, *tensor(2, 1, 7, 1, scale=0.0213), *y)
    yield microsoft("QLinearSigmoid", *x, 1 / 256, np.uint8(0))
    yield microsoft("QLinearLeakyRelu", *x, *y, alpha=0.3)
    softmax = microsoft("QLinearSoftmax", *tensor(2, 3, 5), 1 / 256, np.uint8(0), axis=1)
    softmax.model.graph.node[0].attribute.append(helper.make_attribute("opset", 13))
    yield softmax
    yield microsoft("QLinearConcat", *y, *x, *tensor(2, 4, 1, 5, scale=0.0213), axis=2)
    yield microsoft("QLinearAveragePool", *x, *y, kernel_shape=[3, 2], pads=[1, 0, 1, 1])
    yield microsoft("QLinearGlobalAveragePool", *x, 0.0113, np.uint8(99), channels_last=1)
    yield node("DynamicQuantizeLinear", X, outputs=3)
    yield node("DynamicQuantizeLinear", Input(np.zeros((2, 3), np.float32)), outputs=3)
    # These sums pass 2**24, where float32 skips integers.
    large = Input(integers(np.uint8, 200, 256, 2, 900))
    yield node("MatMulInteger", large, integers(np.uint8, 200, 256, 900, 3), np.uint8(1), np.uint8([0, 3, 7]))
    large = Input(integers(np.uint8, 200, 256, 2, 140, 4, 3))
    yield node(
        "ConvInteger",
        large,
        integers(np.uint8, 200, 256, 4, 70, 3, 3),
        np.uint8(2),
        group=2,
        pads=[1, 0, 0, 1],
    )
    matrix, scales, zeros = weights(5, 6, count=6)
    yield microsoft("DynamicQuantizeMatMul", X, matrix, scales, zeros, floats(6))
    yield microsoft("MatMulIntegerToFloat", x[0], matrix, x[1], scales, x[2], zeros)
    for shape in [(2,), (2, 12)]:
        scales = np.linspace(0.0113, 0.0291, np.prod(shape), dtype=np.float32).reshape(shape)
        yield microsoft(
            "DynamicQuantizeLSTM",
            image(4, 2, 5),
            integers(np.int8, -60, 60, 2, 5, 12),
            integers(np.int8, -60, 60, 2, 3, 12),
            floats(2, 24),
            *[None] * 4,
            *[scales, np.zeros(shape, np.int8), scales / 2, np.zeros(shape, np.int8)],
            hidden_size=3,
            direction="bidirectional",
            outputs=3,
        )


def fused():
    yield microsoft("Gelu", X)
    yield microsoft("QuickGelu", X)
    for op in "FastGelu", "BiasGelu":
        yield microsoft(op, X, floats(5))
    x, skip = image(2, 3, 5), Input(floats(2, 3, 5) ** 2)
    yield microsoft(
        "SkipLayerNormalization", x, skip, floats(5), floats(5) ** 2, floats(5) ** 3, epsilon=0.01
    )
    yield microsoft("SkipSimplifiedLayerNormalization", x, skip, floats(5), floats(5) ** 2, epsilon=0.01)
    yield microsoft(
        "FusedConv",
        X,
        floats(3, 4, 2, 2),
        floats(3),
        image(2, 3, 6, 4),
        activation="Clip",
        activation_params=[-1.0, 2.0],
    )
    yield microsoft(
        "FusedGemm", image(2, 5), floats(5, 3), floats(3), activation="LeakyRelu", activation_alpha=0.2
    )
    yield microsoft("FusedMatMul", x, floats(4, 2, 3), transA=1, transB=1, transBatchB=1, alpha=0.5)


def features():
    rows, tokens = image(3, 4), Input(integers(np.int64, 0, 3, 2, 9))
    linear = {"coefficients": floats(12).tolist(), "intercepts": floats(3).tolist()}
    yield classical("ArrayFeatureExtractor", rows, [3, 0])
    yield classical("Binarizer", rows, threshold=0.2)
    yield classical("Scaler", rows, offset=floats(4).tolist(), scale=[1.0, 2.0, 3.0, 4.0])
    for norm in "MAX", "L1", "L2":
        yield classical("Normalizer", rows, norm=norm)
    yield classical(
        "Imputer",
        Input([[1.0, np.nan], [np.nan, 0.0]]),
        imputed_value_floats=[5.0, 6.0],
        replaced_value_float=np.nan,
    )
    yield classical("OneHotEncoder", tokens, cats_int64s=[2, 0])
    yield classical("LinearRegressor", rows, targets=3, **linear)
    yield classical(
        "LinearClassifier", rows, classlabels_ints=[7, 3, 5], post_transform="SOFTMAX", outputs=2, **linear
    )
    grams = {
        "pool_int64s": [2, 0, 0, 1, 2, 2, 1, 0, 1],
        "ngram_counts": [0, 2, 6],
        "ngram_indexes": [4, 0, 1, 3, 2],
    }
    for mode in "TF", "IDF", "TFIDF":
        yield node(
            "TfIdfVectorizer",
            tokens,
            mode=mode,
            min_gram_length=1,
            max_gram_length=3,
            max_skip_count=1,
            weights=[0.5, 1.5, 2.0, 3.0, 4.0],
            **grams,
        )


GROUPS = attention, losses, sampling, windows, selection, signals, algebra, quantized, fused, features
EXAMPLES = [example for group in GROUPS for example in group()]
ONE_OF_EACH = list({example.model.graph.name: example for example in EXAMPLES}.values())


def op_name(example):
    return example.model.graph.name


def with_unknown_axes(example, first, end):
    model = deepcopy(example.model)
    for value in model.graph.input:
        for axis, dim in list(enumerate(value.type.tensor_type.shape.dim))[first:end]:
            dim.dim_param = f"{value.name}_{axis}"
    return Example(model, example.runs, example.expected)


def verify(smelt, folder, example):
    """Where the artifact has an integer kernel, that rounds in fixed point and so not quite as floats do."""
    check(smelt, folder, example, steps=int(op_name(example).startswith(("QLinear", "QGemm"))))


@pytest.mark.parametrize("example", EXAMPLES, ids=op_name)
def test_known_sizes(shared_smelt, tmp_path, example):
    verify(shared_smelt, tmp_path, example)


@pytest.mark.parametrize("example", EXAMPLES, ids=op_name)
def test_unknown_batch(shared_smelt, tmp_path, example):
    """One artifact also runs a batch twice as large, unless a constant has the batch's size."""
    example = with_unknown_axes(example, 0, 1)
    if not example.expected and op_name(example) not in (
        "AffineGrid",
        "Compress",
        "FusedMatMul",
        "MaxUnpool",
    ):
        doubled = {
            name: np.concatenate([x, x[::-1]]) if x.size > 1 else x for name, x in example.runs[0].items()
        }
        example.runs = [*example.runs, doubled]
    verify(shared_smelt, tmp_path, example)


@pytest.mark.parametrize("example", ONE_OF_EACH, ids=op_name)
def test_unknown_inner_size(shared_smelt, tmp_path, example):
    axis = 1 if op_name(example) in ("DFT", "DynamicQuantizeLSTM", "STFT", "TfIdfVectorizer") else 2
    verify(shared_smelt, tmp_path, with_unknown_axes(example, axis, axis + 1))


def test_one_artifact_finds_many_boxes_and_then_none(shared_smelt, tmp_path):
    boxes, scores = np.abs(floats(1, 2000, 4)), floats(1, 3, 2000)
    example = node("NonMaxSuppression", Input(boxes), Input(scores), [50], [0.3], [0.0])
    example.runs += [{"x0": boxes, "x1": scores - 99}, {"x0": boxes, "x1": -scores}]
    check(shared_smelt, tmp_path, example)


def test_an_empty_constant_is_an_output(shared_smelt, tmp_path):
    check(shared_smelt, tmp_path, node("Shape", X, start=2, end=1))


def test_quantized_products_saturate(shared_smelt, tmp_path):
    unit = 1.0, np.int8(0)
    example = node("QLinearMatMul", Input(np.int8([[100], [-100]])), *unit, np.int8([[3]]), *unit, *unit)
    check(shared_smelt, tmp_path, example.giving(np.int8([[127], [-128]])))


@pytest.mark.parametrize(
    ("example", "reason"),
    [
        (node("GridSample", X, image(2, 3, 6, 2), mode="area"), "mode is 'area'"),
        (node("DFT", image(2, 6, 1), 10**6), "length is not between"),
        (node("Attention", *[image(2, 3, 8)] * 3, opset=23), "needs q_num_heads"),
        (
            node("MaxUnpool", image(1, 1, 2), Input([[[0, 3]]]), [1, 1, 5], kernel_shape=[2], strides=[2]),
            "disagree",
        ),
    ],
    ids=lambda value: op_name(value) if isinstance(value, Example) else "",
)
def test_refusal_names_the_op_and_the_reason(shared_smelt, tmp_path, example, reason):
    message = shared_smelt("compile", save(example, tmp_path), "-o", tmp_path / "x.tflite", status=1).stderr
    assert op_name(example) in message
    assert reason in message


def spoil(example, random):
    """Changes one attribute's number, or one operand's shape."""
    model = deepcopy(example.model)
    numbers = [a for a in model.graph.node[0].attribute if a.type in (a.INT, a.INTS)]
    number = int(random.choice([-3, 0, 1, 2, 7, 2**31, 2**62]))
    if numbers and random.random() < 0.5:
        attribute = numbers[random.integers(len(numbers))]
        if attribute.ints:
            attribute.ints[random.integers(len(attribute.ints))] = number
        else:
            attribute.i = number
    else:
        operands = model.graph.node[0].input
        shape = random.integers(0, 4, random.integers(0, 7)).tolist()
        model.graph.input.append(helper.make_tensor_value_info("odd", random.choice([1, 7]).item(), shape))
        operands[random.integers(len(operands))] = "odd"
    return Example(model, [])


def check_spoilt(smelt, folder, example, times):
    random = np.random.default_rng(0)
    for _ in range(times):
        process = smelt.start("compile", save(spoil(example, random), folder), "-o", folder / "x.tflite")
        error = process.communicate()[1]
        assert process.returncode in (0, 1), error


@pytest.mark.parametrize("example", ONE_OF_EACH, ids=op_name)
def test_a_spoilt_node_converts_or_is_an_error(shared_smelt, tmp_path, example):
    check_spoilt(shared_smelt, tmp_path, example, 4)
