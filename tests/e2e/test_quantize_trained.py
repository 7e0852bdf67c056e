"""Models that bring their own parameters: TensorFlow's fake-quant ops, and ONNX's QDQ."""

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.quantization import float_operators, operators
from tests.support.quantized_models import float_model, weights

EDGES = ["QUANTIZE", "DEQUANTIZE"]
X = np.random.default_rng(1).uniform(-1, 3, (1, 5, 5, 3)).astype(np.float32)
FILTERS = weights(4, 3).T
FACTORS = np.array([2, -0.5, 0, 1], np.float32)


def constant(name, array):
    array = np.asarray(array, np.float32)
    dims = " ".join(f"dim {{ size: {size} }}" for size in array.shape)
    values = " ".join(f"float_val: {number!r}" for number in array.ravel().tolist())
    return node(
        name,
        "Const",
        [],
        dtype="type: DT_FLOAT",
        value=f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {dims} }} {values} }}",
    )


def node(name, op, inputs, **attributes):
    fields = [f'input: "{x}"' for x in inputs] + [
        f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()
    ]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def fake_quant(name, x, low, high, narrow=False):
    op = "FakeQuantWithMinMaxVars" + "PerChannel" * np.ndim(low)
    ends = constant(f"{name}/min", low) + constant(f"{name}/max", high)
    return ends + node(name, op, [x, f"{name}/min", f"{name}/max"], narrow_range=f"b: {str(narrow).lower()}")


def rounded(x, low, high, narrow=False):
    scale = (high - low) / (255 - narrow)
    zero = np.floor(narrow - low / scale + 0.5)
    return (np.clip(np.floor(x / scale + 0.5) + zero, narrow, 255) - zero) * scale


def trained_graph(folder, weight_range, with_norm):
    """As the Model Optimization Toolkit writes a convolution, a batch normalisation and a ReLU."""
    shape = "shape { " + " ".join(f"dim {{ size: {size} }}" for size in X.shape) + " }"
    text = node("x", "Placeholder", [], dtype="type: DT_FLOAT", shape=shape) + fake_quant("xq", "x", -1, 3)
    text += constant("w", FILTERS[None, None]) + fake_quant("wq", "w", *weight_range, narrow=True)
    text += node("conv", "Conv2D", ["xq", "wq"], strides="list { i: [1, 1, 1, 1] }", padding='s: "SAME"')
    text += constant("factors", FACTORS) + constant("shift", weights(4)) + constant("ones", np.ones(4))
    y = rounded(X, -1, 3) @ rounded(FILTERS, *weight_range, narrow=True)
    if with_norm:
        text += node(
            "biased",
            "FusedBatchNormV3",
            ["conv", "factors", "shift", "shift", "ones"],
            is_training="b: false",
            epsilon="f: 0",
        )
        y = (y - weights(4)) * FACTORS
    else:
        text += node("biased", "BiasAdd", ["conv", "shift"])
    text += node("relu", "Relu", ["biased"]) + node(
        "pool",
        "MaxPool",
        ["reluq"],
        ksize="list { i: [1, 5, 1, 1] }",
        strides="list { i: [1, 1, 1, 1] }",
        padding='s: "VALID"',
    )
    (folder / "graph.pbtxt").write_text(text + fake_quant("reluq", "relu", 0, 4))
    return folder / "graph.pbtxt", rounded(y + weights(4), 0, 4).max(axis=1, keepdims=True)


EACH, ALL = np.abs(FILTERS).max(axis=0), np.abs(FILTERS).max()


@pytest.mark.parametrize("flags", [[], ["--quantize", "int8", "--integer-only"]], ids=["plain", "int8"])
@pytest.mark.parametrize(
    ("weight_range", "with_norm"),
    [((-EACH, EACH), False), ((-EACH, EACH), True), ((-ALL, ALL), True), ((-2, 3), False)],
    ids=["per channel", "per channel and normalised", "one scale and normalised", "asymmetric"],
)
def test_fake_quant_becomes_integer_ops(shared_smelt, tmp_path, weight_range, with_norm, flags):
    graph, expected = trained_graph(tmp_path, weight_range, with_norm)
    artifact = tmp_path / "m.tflite"
    shared_smelt.compile(graph, artifact, "--input-arrays", "x", "--output-arrays", "pool", *flags)
    assert float_operators(artifact) == EDGES
    [(inputs, outputs)] = [
        (inputs, outputs) for name, inputs, outputs in operators(artifact) if name == "CONV_2D"
    ]
    lowest = np.iinfo(inputs[0]["dtype"]).min
    assert inputs[0]["quantization"] == (np.float32(4 / 255), lowest + 64)
    assert outputs[0]["quantization"] == (np.float32(4 / 255), lowest)
    np.testing.assert_allclose(LiteModel(artifact).run({"x": X})["pool"], expected, atol=1.01 * 4 / 255)


@pytest.mark.parametrize("zero", [np.int8(3), np.uint8(131)])
def test_calibration_fills_in_around_the_models_own_parameters(shared_smelt, tmp_path, zero):
    text = """g (float[1,8] x) => (float[1,8] y) {
        q = QuantizeLinear (x, scale, zero)
        real = DequantizeLinear (q, scale, zero)
        w = DequantizeLinear (stored, step)
        first = MatMul (real, w)
        y = MatMul (first, plain)
    }"""
    stored = np.linspace(-128, 127, 64).astype(np.int8).reshape(8, 8)
    model = float_model(tmp_path, text, scale=0.05, zero=zero, stored=stored, step=0.01, plain=weights(8, 8))
    path = model.quantize(shared_smelt, "--integer-only")["path"]
    first = next(inputs for name, inputs, _ in operators(path) if name == "FULLY_CONNECTED")
    assert [x["quantization"] for x in first[:2]] == [(np.float32(0.05), 3), (np.float32(0.01), 0)]
    assert model.error(path) < 0.03
