"""int8 models as integer code in C and TOSA, beside LiteRT's reference kernels."""

import numpy as np
import pytest

from tests.support.c_model import CModel
from tests.support.quantization import reference_interpreter
from tests.support.quantized_models import convnet, float_model, weights
from tests.support.tosa import interpret, run_natively, validate

INTEGERS = ["--io-type", "int8", "--integer-only"]
# Each result depends on the inputs through one op, so that no difference grows.
OPS = {
    "product": "Mul (x, z)",
    "scaled": "Div (x, slopes)",
    "difference": "Sub (x, slopes)",
    "matrices": "MatMul (x, z)",
    "mean": "ReduceMean (x, axes)",
    "total": "ReduceSum <keepdims = 0> (x, axes)",
    "shares": "Softmax (x)",
    "gate": "Sigmoid (x)",
    "bent": "Tanh (x)",
    "swish": "HardSwish (x)",
    "leaky": "LeakyRelu <alpha = 0.1> (x)",
    "sloped": "PRelu (x, slopes)",
    "clipped": "Clip (x, low, high)",
    "greater": "Max (x, z)",
    "joined": "Concat <axis = 1> (x, z)",
    "larger": 'Resize <mode = "nearest"> (x, , twice)',
    "spread": "ConvTranspose <strides = [2,2], pads = [1,1,0,0]> (x, filters)",
    "grouped": "Conv <group = 2> (x, halves)",
    "padded": "Pad (x, pads)",
    "mirrored": 'Pad <mode = "reflect"> (x, pads)',
}


def many_ops(folder):
    results = ", ".join(f"float[] {name}" for name in OPS)
    body = "\n".join(f"{name} = {op}" for name, op in OPS.items())
    constants = {
        "slopes": weights(4, 1, 1),
        "axes": [2, 3],
        "low": -0.5,
        "halves": weights(6, 2, 3, 3),
        "pads": [0, 0, 1, 2, 0, 0, 2, 1],
        "high": 1.5,
        "twice": [1.0, 1, 2, 2],
        "filters": weights(4, 3, 3, 3),
    }
    return float_model(
        folder, f"g (float[1,4,6,6] x, float[1,4,6,6] z) => ({results}) {{ {body} }}", **constants
    )


def reference_run(smelt, model, *flags):
    """Integer inputs near the first sample, and what LiteRT makes of them."""
    run = reference_interpreter(model.quantize(smelt, *flags)["path"]).get_signature_runner()
    steps = {name: port["quantization"] for name, port in run.get_input_details().items()}
    inputs = {
        name: (np.round(x / steps[name][0]) + steps[name][1]).clip(-128, 127).astype(np.int8)
        for name, x in model.samples[0].items()
    }
    return inputs, run(**inputs)


def assert_within(got, expected, steps):
    differences = {name: np.abs(got[name].astype(int) - value).max() for name, value in expected.items()}
    assert {name: most for name, most in differences.items() if most > steps} == {}


@pytest.mark.parametrize("make", [convnet, many_ops])
def test_c(shared_smelt, tmp_path, make):
    model = make(tmp_path)
    inputs, expected = reference_run(shared_smelt, model, *INTEGERS)
    report = model.quantize(shared_smelt, *INTEGERS, output="model.c")
    assert "xf32>" not in shared_smelt("ir", report["job"], "--after", "last").stdout
    assert_within(CModel(report["path"], report, ["-O0"]).run(inputs), expected, 1)


@pytest.mark.parametrize("make", [convnet, many_ops])
def test_tosa(shared_smelt, tmp_path, mlir_opt, make):
    model = make(tmp_path)
    inputs, expected = reference_run(shared_smelt, model, *INTEGERS)
    report = model.quantize(shared_smelt, *INTEGERS, "--target", "tosa", output="model.mlir")
    assert "xf32>" not in report["path"].read_text()
    validate(mlir_opt, report["path"])
    names = [port["name"] for port in report["outputs"]]
    if make is convnet:
        got = run_natively(
            mlir_opt, report["path"], list(inputs.values()), [expected[name] for name in names]
        )
    else:
        got = interpret(shared_smelt, report["path"], inputs)
    # TOSA rounds once where LiteRT rounds twice, and through several layers that adds up.
    assert_within(dict(zip(names, got, strict=True)), expected, 3 if make is convnet else 1)


@pytest.mark.parametrize("target", ["c", "tosa"])
def test_float_edges_are_no_float_ops_but_others_are(shared_smelt, tmp_path, target):
    convnet(tmp_path).quantize(shared_smelt, "--integer-only", "--target", target, output="model.c")
    model = float_model(tmp_path, "g (float[8] x, float[8] z) => (float[8] y) { y = Div (x, z) }")
    flags = ["--quantize=int8", "--calibration", model.calibration, "--integer-only", "--target", target]
    assert (
        "nn.div at 'y'"
        in shared_smelt("compile", model.path, "-o", tmp_path / "m.c", *flags, status=1).stderr
    )


def test_c_layers_round_exactly_as_the_reference_kernels(shared_smelt, tmp_path):
    """A step in the logits would be several after a softmax."""
    text = """g (float[200,8,2,2] x) => (float[] y) {
        features = Conv (x, filters)
        mean = ReduceMean <keepdims = 0> (features, axes)
        y = MatMul (mean, w)
    }"""
    model = float_model(tmp_path, text, filters=weights(4, 8, 1, 1), axes=[2, 3], w=weights(4, 50))
    inputs, expected = reference_run(shared_smelt, model, *INTEGERS)
    report = model.quantize(shared_smelt, *INTEGERS, output="model.c")
    assert_within(CModel(report["path"], report, ["-O0"]).run(inputs), expected, 0)
