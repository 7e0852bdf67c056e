"""--quantize int8 of ops that LiteRT has no one integer kernel for, or that rounding would ruin."""

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.quantization import relative_error, save_samples
from tests.support.quantized_models import float_model, weights

POOLS = [
    ("8,9", "kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1]"),
    ("8,8", "kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1], ceil_mode = 1"),
    ("8,11", "kernel_shape = [3,4], strides = [3,2], ceil_mode = 1"),
    ("9,6", "kernel_shape = [7,5], strides = [2,1], pads = [3,4,2,0]"),
    ("2,3", "kernel_shape = [5,5], pads = [2,1,3,2]"),
    ("9,9", 'kernel_shape = [2,2], strides = [4,4], auto_pad = "SAME_UPPER"'),
    ("7,6", 'kernel_shape = [2,4], auto_pad = "SAME_LOWER"'),
    ("12", "kernel_shape = [5], strides = [3], pads = [2,2]"),
    ("4,6,5", "kernel_shape = [2,2,2], strides = [2,2,2]"),
    ("4,6,6", "kernel_shape = [3,3,3], strides = [2,2,2], pads = [1,1,1,1,1,1]"),
]


@pytest.mark.parametrize(("sizes", "attributes"), POOLS)
def test_average_pools_are_integer(shared_smelt, tmp_path, sizes, attributes):
    model = float_model(
        tmp_path, f"g (float[N,2,{sizes}] x) => (float[] y) {{ y = AveragePool <{attributes}> (x) }}"
    )
    artifact = LiteModel(model.quantize(shared_smelt, "--integer-only", "--check-each")["path"])
    got = np.stack([artifact.run(sample)["y"] for sample in model.samples])
    step = np.ptp([sample["x"] for sample in model.samples]) / 255
    np.testing.assert_allclose(got, model.expected()["y"], rtol=0, atol=1.5 * step)


@pytest.mark.parametrize("output", ["model.tflite", "model.c", "model.tosa"])
@pytest.mark.parametrize("operands", ["r, c", "c, r"])
@pytest.mark.parametrize("op", ["Greater", "GreaterOrEqual", "Less", "LessOrEqual"])
def test_comparisons_with_a_number_are_integer(shared_smelt, tmp_path, op, operands, output):
    """The steps are 1/16, so the samples are exact, and some equal the number."""
    text = f"g (float[256] x) => (bool[] y) {{ r = Abs (x) y = {op} ({operands}) }}"
    samples = [{"x": np.arange(256, dtype=np.float32) / 16}]
    for number in (-1.0, 0.0, 2.5, 2.51, 255 / 16, np.inf) if output == "model.tflite" else (2.5,):
        model = float_model(tmp_path, text, samples, c=np.float32([[number]]))
        path = model.quantize(shared_smelt, "--integer-only", output=output)["path"]
        if output == "model.tflite":
            np.testing.assert_array_equal(
                LiteModel(path).run(samples[0])["y"], model.expected()["y"][0], strict=True
            )


def test_a_first_state_of_zeros_with_an_unknown_batch(shared_smelt, tmp_path):
    text = """g (float[N,8] x) => (float[] y) {
        s = Shape (x)
        state = ConstantOfShape (s)
        gate = Sigmoid (x)
        joined = Concat <axis = 1> (x, state)
        new = MatMul (joined, w)
        old = Mul (gate, state)
        y = Add (new, old)
    }"""
    model = float_model(tmp_path, text, w=weights(16, 8))
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.03


QUOTIENTS = {
    "an L2 norm": ("n = ReduceL2 (h, last) d = Max (n, tiny) y = Div (h, d)", []),
    "a root mean square": (
        "q = Mul (h, h) m = ReduceMean (q, last) e = Add (m, tiny) d = Sqrt (e) y = Div (h, d)",
        [],
    ),
    "a total": ("a = Abs (h) s = ReduceSum (a, last) d = Add (s, tiny) y = Div (h, d)", []),
    "a floor": ("d = Max (h, tiny) r = Relu (h) q = Div (r, d) y = Add (q, h)", []),
    "a logarithm": ("s = Sigmoid (x) r = Pad (s, rows) e = Add (r, tiny) y = Log (e)", ["--keep-float", "y"]),
}


@pytest.mark.parametrize("name", QUOTIENTS)
def test_a_divisor_is_not_rounded_to_zero(shared_smelt, tmp_path, name):
    body, flags = QUOTIENTS[name]
    text = f"g (float[N,6,8] x) => (float[] y) {{ t = Tanh (x) h = Pad (t, rows) {body} }}"
    model = float_model(tmp_path, text, rows=[0, 1, 0, 0, 0, 0], last=[2], tiny=1e-12)
    assert model.error(model.quantize(shared_smelt, *flags)["path"]) < 0.08


def test_the_overlap_of_small_boxes_is_not_rounded(shared_smelt, tmp_path):
    random = np.random.default_rng(0)
    corners, sides = random.uniform(0, 1, (1, 200, 2)), random.uniform(0.02, 0.1, (1, 200, 2))
    sides[0, 0] = 0.9
    sample = {
        "boxes": np.float32(np.concatenate([corners, corners + sides], 2)),
        "scores": np.float32(random.permutation(200).reshape(1, 1, 200) / 200),
    }
    text = """g (float[1,200,4] boxes, float[1,1,200] scores) => (int64[] y) {
        y = NonMaxSuppression (boxes, scores, most, overlap)
    }"""
    model = float_model(tmp_path, text, [sample], most=[200], overlap=[0.3])
    got = LiteModel(model.quantize(shared_smelt)["path"]).run(sample)["y"]
    np.testing.assert_array_equal(got, model.expected()["y"][0])


def test_the_inverse_root_of_large_numbers_is_integer(shared_smelt, tmp_path):
    text = "g (float[64] x) => (float[] y) { r = Sqrt (x) y = Div (x, r) }"
    model = float_model(tmp_path, text, [{"x": np.linspace(1e5, 4e5, 64, dtype=np.float32)}])
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.01


@pytest.mark.parametrize("output", ["model.tflite", "model.c", "model.tosa"])
def test_layers_in_float16_are_integer(shared_smelt, tmp_path, output):
    text = """g (float[1,8] x) => (float[] y) {
        h = Cast <to = 10> (x)
        m = MatMul (h, w)
        a = Add (m, b)
        r = Relu (a)
        f = Cast <to = 1> (r)
        s = Sigmoid (f)
        k = Cast <to = 10> (s)
        n = MatMul (k, w)
        y = Cast <to = 1> (n)
    }"""
    model = float_model(tmp_path, text, w=np.float16(weights(8, 8)), b=np.float16(weights(8)))
    path = model.quantize(shared_smelt, "--integer-only", output=output)["path"]
    if output == "model.tflite":
        assert model.error(path) < 0.02


@pytest.mark.parametrize(
    ("op", "lowest", "highest", "flags"),
    [
        ("expm1", -3, 0, ["--integer-only"]),
        ("expm1", -1, 2, ["--integer-only"]),
        ("expm1", -1e-3, 1e-3, []),
        ("log1p", -0.5, 1, ["--integer-only"]),
        ("log1p", 0, 20, ["--integer-only"]),
        ("log1p", -1e-3, 1e-3, []),
        ("log1p", -0.9999, 3, []),
    ],
)
def test_expm1_and_log1p_are_integer_where_the_1_leaves_steps(
    shared_smelt, tmp_path, op, lowest, highest, flags
):
    source, artifact, kind = tmp_path / "model.mlir", tmp_path / "model.tflite", "tensor<500xf32>"
    source.write_text(f"""func.func @main(%x: {kind} {{smelt.name = "x"}}) -> ({kind} {{smelt.name = "y"}}) {{
        %y = "nn.{op}"(%x) : ({kind}) -> {kind}
        return %y : {kind}
    }}""")
    sample = {"x": np.linspace(lowest, highest, 500, dtype=np.float32)}
    samples = save_samples(tmp_path / "samples.npz", [sample])
    shared_smelt.compile(source, artifact, "--quantize", "int8", "--calibration", samples, *flags)
    assert relative_error(LiteModel(artifact).run(sample), {"y": getattr(np, op)(sample["x"])}) < 0.015
