"""--quantize to TFLite: the modes, the flags that go with them, and LiteRT's rules."""

import re

import numpy as np
import pytest

from tests.support.cases import Case, read_data
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.litert import LiteModel
from tests.support.paths import MODELS
from tests.support.quantization import float_operators, operators, reference_interpreter, relative_error
from tests.support.quantized_models import convnet, float_model, weights

EDGES = ["QUANTIZE", "DEQUANTIZE"]
LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
LAYER_ERROR = re.compile(r"layer error (\S+), in total (\S+), of (\S+)")


def scales(tensor):
    return tensor["quantization_parameters"]["scales"]


def messages(report):
    return "\n".join(diagnostic["message"] for diagnostic in report["diagnostics"])


def layer_errors(report):
    matches = [(row["location"], LAYER_ERROR.fullmatch(row["message"])) for row in report["diagnostics"]]
    return {layer: (float(match[1]), float(match[2])) for layer, match in matches if match}


@pytest.mark.parametrize(
    ("mode", "most_size", "errors"),
    [("fp16", 0.6, (1e-6, 1e-3)), ("dynamic", 0.4, (1e-4, 0.02)), ("int8", 0.45, (1e-3, 0.03))],
)
def test_each_mode_is_smaller_and_near(shared_smelt, tmp_path, mode, most_size, errors):
    model = convnet(tmp_path)
    plain = shared_smelt.compile(model.path, tmp_path / "float.tflite")
    report = model.quantize(shared_smelt, mode=mode)
    assert (report["inputs"], report["outputs"]) == (plain["inputs"], plain["outputs"])
    assert report["artifact"]["bytes"] < most_size * plain["artifact"]["bytes"]
    assert errors[0] < model.error(report["path"]) < errors[1]
    assert LiteModel(report["path"]).run({"x": np.ones((3, 3, 12, 12), np.float32)})["y"].shape == (3, 10)


@pytest.mark.parametrize("name", ["convnet", "frozen", "tf1"])
@pytest.mark.parametrize("by_way_of", [None, "tflite", "stablehlo", "tosa"])
def test_from_every_format(shared_smelt, tmp_path, name, by_way_of):
    case = Case(MODELS / name)
    inputs, expected = read_data(case.folder / "data_0.npz")
    source = case.model
    flags = case.flags + [f"--input-shape={key}={','.join(map(str, x.shape))}" for key, x in inputs.items()]
    if by_way_of:
        source = tmp_path / "source"
        shared_smelt.compile(case.model, source, "--target", by_way_of, *flags)
        flags = []
    ports = shared_smelt.compile(source, tmp_path / "m.tflite", *flags)
    inputs = {port["name"]: x for port, x in zip(ports["inputs"], inputs.values(), strict=True)}
    np.savez(tmp_path / "samples.npz", **{key: x[None] for key, x in inputs.items()})
    expected = LiteModel(tmp_path / "m.tflite").run(inputs)
    shared_smelt.compile(
        source, tmp_path / "m.tflite", *flags, "--quantize=int8", "--calibration", tmp_path / "samples.npz"
    )
    assert 0 < relative_error(LiteModel(tmp_path / "m.tflite").run(inputs), expected) < 0.05


def test_int8_follows_the_rules_for_layers(shared_smelt, tmp_path):
    path = convnet(tmp_path).quantize(shared_smelt, "--integer-only")["path"]
    assert float_operators(path) == EDGES
    layers = [(name, inputs) for name, inputs, _ in operators(path) if name in LAYERS]
    assert len(layers) == 4
    for name, (x, filters, bias) in layers:
        stored = reference_interpreter(path).get_tensor(filters["index"])
        channels = np.moveaxis(stored, 3 if name == "DEPTHWISE_CONV_2D" else 0, 0).reshape(
            bias["shape"][0], -1
        )
        assert (np.abs(channels.astype(int)).max(axis=1) == 127).all()
        assert not filters["quantization_parameters"]["zero_points"].any()
        assert bias["dtype"] == np.int32
        np.testing.assert_allclose(scales(bias), scales(x) * scales(filters), rtol=1e-6)
    assert not {"RELU", "RELU6"} & set(LiteModel(path).ops)


def test_shared_scales_and_fixed_ranges(shared_smelt, tmp_path):
    text = """g (float[1,2,4,4] a, float[1,2,4,4] b) => (float[] y, float[] t, float[] l) {
        large = Mul (a, ten)
        s = Sigmoid (b)
        joined = Concat <axis = 1> (large, s, b)
        y = AveragePool <kernel_shape = [2,2], strides = [2,2]> (joined)
        t = Tanh (a)
        l = LogSoftmax (b)
    }"""
    model = float_model(tmp_path, text, ten=10.0)
    path = model.quantize(shared_smelt, "--integer-only")["path"]
    steps = {
        name: [x["quantization"] for x in inputs + outputs if x["dtype"] == np.int8]
        for name, inputs, outputs in operators(path)
    }
    assert len({*steps["CONCATENATION"], *steps["AVERAGE_POOL_2D"], steps["MUL"][-1]}) == 1
    assert [steps[name][-1] for name in ("LOGISTIC", "TANH", "LOG_SOFTMAX")] == [
        (1 / 256, -128),
        (1 / 128, 0),
        (1 / 16, 127),
    ]
    assert model.error(path) < 0.04


@pytest.mark.parametrize(
    ("bias", "flags", "stays_float"),
    [
        (-12.0, [], True),
        (-12.0, ["--integer-only"], False),
        (-12.0, ["--io-type=int8"], False),
        (0.0, [], False),
    ],
)
def test_a_last_sigmoid_of_faint_scores(shared_smelt, tmp_path, bias, flags, stays_float):
    text = "g (float[1,8] x) => (float[1,8] y) { a = MatMul (x, w) logits = Add (a, b) y = Sigmoid (logits) }"
    model = float_model(tmp_path, text, w=weights(8, 8), b=np.full(8, bias, np.float32))
    report = model.quantize(shared_smelt, *flags)
    assert ("LOGISTIC" in float_operators(report["path"])) == stays_float
    assert ("tfl.logistic stays float" in messages(report)) == stays_float
    if stays_float:
        assert model.error(report["path"]) < 0.05


@pytest.mark.parametrize("io_type", ["int8", "uint8"])
def test_io_type(shared_smelt, tmp_path, io_type):
    model = convnet(tmp_path)
    report = model.quantize(shared_smelt, "--io-type", io_type, "--integer-only")
    assert [port["dtype"] for port in report["inputs"] + report["outputs"]] == [io_type] * 2
    assert float_operators(report["path"]) == []
    run = reference_interpreter(report["path"]).get_signature_runner()
    scale, zero = run.get_input_details()["x"]["quantization"]
    assert run.get_output_details()["y"]["quantization"] == (1 / 256, np.iinfo(io_type).min)
    steps = np.round(model.samples[0]["x"] / scale) + zero
    got = run(x=steps.clip(np.iinfo(io_type).min, np.iinfo(io_type).max).astype(io_type))["y"]
    np.testing.assert_allclose(
        (got.astype(int) - np.iinfo(io_type).min) / 256, model.expected()["y"][0], atol=0.01
    )


def test_io_type_around_ops_that_stay_float(shared_smelt, tmp_path):
    model = float_model(
        tmp_path,
        "g (float[8] x, float[2] unused) => (float[8] y, float[8] same) { y = Sin (x) same = Identity (x) }",
    )
    report = model.quantize(shared_smelt, "--io-type", "int8")
    assert {port["dtype"] for port in report["inputs"] + report["outputs"]} == {"int8"}
    x = np.arange(8, dtype=np.int8)
    np.testing.assert_array_equal(LiteModel(report["path"]).run({"x": x, "unused": x[:2]})["same"], x)


def test_an_op_without_a_kernel(shared_smelt, tmp_path):
    model = float_model(
        tmp_path,
        "g (float[1,8] x) => (float[1,8] y) { a = MatMul (x, w) wave = Sin (a) y = Add (wave, x) }",
        w=weights(8, 8),
    )
    report = model.quantize(shared_smelt)
    assert [row["location"] for row in report["diagnostics"] if "tfl.sin stays float" in row["message"]] == [
        "wave"
    ]
    assert set(float_operators(report["path"])) == {"SIN", *EDGES}
    assert model.error(report["path"]) < 0.02
    flags = ["--quantize", "int8", "--calibration", model.calibration, "--integer-only"]
    refusal = shared_smelt("compile", model.path, "-o", tmp_path / "no.tflite", *flags, status=1).stderr
    assert "tfl.sin at 'wave'" in refusal
    assert not (tmp_path / "no.tflite").exists()
    model.quantize(shared_smelt, "--integer-only", "--keep-float", "wave")


@pytest.mark.parametrize(
    ("node", "operator"),
    [("depthwise", "DEPTHWISE_CONV_2D"), ("sum", "ADD"), ("pool", "MAX_POOL_2D"), ("y", "SOFTMAX")],
)
def test_keep_float(shared_smelt, tmp_path, node, operator):
    model = convnet(tmp_path)
    path = model.quantize(shared_smelt, "--keep-float", node)["path"]
    assert [name for name in float_operators(path) if name not in EDGES] == [operator]
    assert model.error(path) < 0.03


@pytest.mark.parametrize("mode", ["fp16", "dynamic"])
def test_keep_float_weights(shared_smelt, tmp_path, mode):
    model = convnet(tmp_path)
    sizes = [
        model.quantize(shared_smelt, *flags, mode=mode)["artifact"]["bytes"]
        for flags in ([], ["--keep-float=wide"])
    ]
    assert sizes[0] < 128 * 16 * 9 * 4 < sizes[1]


def test_layer_errors_find_the_layer_to_keep(shared_smelt, tmp_path):
    """One huge weight, on an input that is always 0, takes all the steps of the second layer's channels."""
    first, second = weights(16, 16), weights(16, 16)
    first[:, 0], second[0, :] = 0, 50
    text = """g (float[1,16] x) => (float[1,4] y) {
        a = MatMul (x, u)
        bad = MatMul (a, v)
        r = Relu (bad)
        y = MatMul (r, w)
    }"""
    model = float_model(tmp_path, text, u=first, v=second, w=weights(16, 4))
    report = model.quantize(shared_smelt, "--layer-errors")
    errors = layer_errors(report)
    assert next(iter(errors)) == "bad"
    assert sorted(errors) == ["a", "bad", "y"]
    assert list(errors.values()) == sorted(errors.values(), reverse=True)
    assert errors["y"][0] < 0.03 < 0.1 < errors["y"][1]
    model.example.runs[4:] = []
    assert model.error(report["path"]) == pytest.approx(errors["y"][1], rel=0.05)
    assert model.error(model.quantize(shared_smelt, "--keep-float", "bad")["path"]) < 0.04
    assert 'layer = "bad"' in shared_smelt("ir", report["job"], "--after", "measure-quantization").stdout


def test_each_step_is_a_pass(shared_smelt, tmp_path, mlir_opt):
    report = convnet(tmp_path).quantize(shared_smelt, "--io-type", "uint8", "--keep-float", "sum")
    steps = ["calibrate", "annotate-quantization", "propagate-quantization", "quantize"]
    changed = [row["name"] for row in shared_smelt.json("trace", report["job"])["passes"] if row["changed"]]
    assert [name for name in changed if name in steps] == steps
    for after in ("annotate-quantization", "propagate-quantization", "last"):
        assert "!quant.uniform<i8:f32" in shared_smelt("ir", report["job"], "--after", after).stdout
    assert_dumps_parse(shared_smelt, report["job"], mlir_opt, changed_only=True)
    assert_full_dumps_recompile(shared_smelt, report["job"], report["path"], changed_only=True)


def test_the_printed_pipeline_gives_the_same_bytes(shared_smelt, tmp_path):
    model = convnet(tmp_path)
    flags = ["--quantize", "int8", "--calibration-method", "mse", "--keep-float", "sum", "--keep-float", "y"]
    printed = shared_smelt(
        "compile",
        model.path,
        "-o",
        tmp_path / "a.tflite",
        "--calibration",
        model.calibration,
        "--print-pipeline",
        *flags,
    ).stdout
    again = shared_smelt.compile(
        model.path, tmp_path / "b.tflite", "--calibration", model.calibration, "--pipeline", printed
    )
    assert again["artifact"] == model.quantize(shared_smelt, *flags[2:], "--check-each")["artifact"]


LAYER = "g (float[1,40] x) => (float[1,40] y) { a = Gemm <transB = 1> (x, w, b) r = Relu (a) y = Add (r, c) }"
W, B = weights(40, 40), weights(40)
ROWS = (np.arange(40) % 2).astype(np.float32)[:, None]
DEGENERATE = {
    "zero channels": (W * ROWS, B, B),
    "zero weights": (0 * W, B, B),
    "tiny channels": (W * (ROWS + np.float32(1e-30)), B, B),
    "subnormal weights": (W * np.float32(1e-40), B, B),
    "tiny throughout": (W * np.float32(1e-9), B * np.float32(1e-9), B * np.float32(1e-9)),
    "huge bias": (W * np.float32(1e-6), B * np.float32(1e5), B),
    "beyond float16": (W * np.float32(1e6), B, B),
    "dead layer": (W, B - 100, B),
    "constant operand": (W, B, np.full(40, 3, np.float32)),
    "tiny operand": (W, B, B * np.float32(1e-20)),
}


@pytest.mark.parametrize("mode", ["fp16", "dynamic", "int8"])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_tensors(shared_smelt, tmp_path, name, mode):
    model = float_model(tmp_path, LAYER, **dict(zip("wbc", DEGENERATE[name], strict=True)))
    path = model.quantize(shared_smelt, *["--integer-only"] * (mode == "int8"), mode=mode)["path"]
    assert model.error(path) < 0.03
    for _, inputs, outputs in operators(path):
        assert all((scales(x) >= np.finfo(np.float32).tiny).all() for x in inputs + outputs)


def test_an_input_that_is_always_zero(shared_smelt, tmp_path):
    model = float_model(tmp_path, LAYER, [{"x": np.zeros((1, 40), np.float32)}], w=W, b=B, c=B)
    report = model.quantize(shared_smelt, "--integer-only")
    assert "the input 'x' is 0 in every sample" in messages(report)
    assert model.error(report["path"]) < 0.02


@pytest.mark.parametrize("masked", [-1e4, -3e38, -np.inf])
@pytest.mark.parametrize("masking", ["Add (s, mask)", "Where (allowed, s, masked)"])
def test_a_mask_does_not_take_all_the_steps(shared_smelt, tmp_path, masking, masked):
    text = f"""g (float[4,4] x) => (float[4,4] y) {{
        s = MatMul (x, x)
        m = {masking}
        p = Softmax (m)
        lost = IsNaN (p)
        safe = Where (lost, zero, p)
        y = MatMul (safe, x)
    }}"""
    allowed = np.tri(4, dtype=bool)
    model = float_model(
        tmp_path,
        text,
        allowed=allowed,
        masked=masked,
        zero=0.0,
        mask=np.where(allowed, 0, np.float32(masked)),
    )
    report = model.quantize(shared_smelt, "--integer-only", "--layer-errors")
    assert model.error(report["path"]) < 0.04
    assert max(own for own, _ in layer_errors(report).values()) < 0.04


def test_floats_that_become_indices_are_not_rounded(shared_smelt, tmp_path):
    text = """g (float[1,6] x) => (float[1,6,8] y) {
        up = Add (x, one)
        ids = Cast <to = 7> (up)
        y = Gather (table, ids)
    }"""
    samples = [
        {"x": np.random.default_rng(seed).integers(999, size=(1, 6)).astype(np.float32)} for seed in range(9)
    ]
    model = float_model(tmp_path, text, samples, one=1.0, table=weights(1000, 8))
    for mode in ("int8", "dynamic"):
        report = model.quantize(shared_smelt, mode=mode)
        assert report["artifact"]["bytes"] < 11000
        assert model.error(report["path"]) < 0.02


@pytest.mark.parametrize("mode", ["fp16", "dynamic", "int8"])
def test_constants_that_rounding_would_ruin(shared_smelt, tmp_path, mode):
    text = """g (float[1] x) => (float[] y, float[] found, float[] ratios) {
        place = Cast <to = 7> (x)
        id = Gather (ids, place)
        next = Add (id, one)
        row = Cast <to = 7> (next)
        y = Gather (table, row)
        same = Equal (x, ids)
        found = Cast <to = 1> (same)
        ratios = Div (x, divisors)
    }"""
    model = float_model(
        tmp_path,
        text,
        [{"x": np.float32([place])} for place in (1, 2049, 4001)],
        ids=np.arange(5000, dtype=np.float32)[::-1],
        one=1.0,
        table=weights(5001, 2),
        divisors=np.geomspace(1e-9, 1, 100, dtype=np.float32),
    )
    assert model.error(model.quantize(shared_smelt, mode=mode)["path"]) < 0.03


AWKWARD = {
    "a constant that adds an axis": ("a = Add (x, deep) t = Tanh (a) y = ReduceMean (t, last)", 0.05),
    "padding of minus infinity": (
        "y = MaxPool <kernel_shape = [3,3], dilations = [2,2], pads = [1,1,1,1]> (x)",
        0.01,
    ),
    "sizes as floats": ('s = Shape (x) n = Mul (s, more) y = Resize <mode = "nearest"> (x, , , n)', 0.02),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_operands(shared_smelt, tmp_path, name):
    body, most = AWKWARD[name]
    model = float_model(
        tmp_path,
        f"g (float[N,2,9,9] x) => (float[] y) {{ {body} }}",
        deep=[[[[[0.4]]]]],
        last=[4],
        more=[1, 1, 2, 3],
    )
    assert model.error(model.quantize(shared_smelt)["path"]) < most


@pytest.mark.parametrize("factors", [[1.0, 1, 2, 3], [1.0, 1, 1, 2]])
def test_a_channels_first_resize_with_no_layer_near(shared_smelt, tmp_path, factors):
    text = 'g (float[N,2,5,4] x) => (float[] y) { y = Resize <mode = "linear"> (x, , factors) }'
    model = float_model(tmp_path, text, factors=factors)
    assert model.error(model.quantize(shared_smelt, "--integer-only")["path"]) < 0.03


def test_layers_in_a_loop(shared_smelt, tmp_path):
    text = """g (float[1,40] x) => (float[1,40] y) {
        y = Loop (rounds, go, x) <body = f (int64 i, bool on, float[1,40] h) => (bool more, float[1,40] n) {
            more = Identity (on)
            a = MatMul (h, w)
            n = Tanh (a)
        }>
    }"""
    model = float_model(tmp_path, text, rounds=3, go=True, w=W)
    report = model.quantize(shared_smelt)
    assert re.search(
        r"tfl.fully_connected.*-> tensor<1x40x!quant",
        shared_smelt("ir", report["job"], "--after", "last").stdout,
    )
    assert model.error(report["path"]) < 0.05


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--quantize", "int4"], 2, "must be dynamic, fp16 or int8, not 'int4'"),
        (["--io-type", "int8"], 2, "--io-type needs --quantize int8"),
        (["--quantize", "fp16", "--integer-only"], 2, "--integer-only needs --quantize int8"),
        (["--quantize", "int8", "--calibration-method", "kl"], 2, "minmax, percentile or mse"),
        (["--keep-float", "wide"], 2, "--keep-float needs --quantize"),
        (["--quantize", "dynamic", "--layer-errors"], 2, "--layer-errors needs --calibration"),
        (["--quantize", "fp16", "--target", "tosa"], 2, "--quantize fp16 is for the target tflite"),
        (["--quantize", "dynamic", "--keep-float", "wyde"], 1, "no node 'wyde'; did you mean 'wide'"),
    ],
)
def test_wrong_flags(shared_smelt, tmp_path, flags, status, message):
    assert (
        message
        in shared_smelt(
            "compile", convnet(tmp_path).path, "-o", tmp_path / "m.tflite", *flags, status=status
        ).stderr
    )


@pytest.mark.parametrize("is_kept", [False, True])
def test_keep_float_frees_a_log_softmax_of_its_fixed_range(shared_smelt, tmp_path, is_kept):
    text = "g (float[1,2] x) => (float[] y) { y = LogSoftmax (x) }"
    model = float_model(tmp_path, text, [{"x": np.float32([[0, 40]])}])
    path = model.quantize(shared_smelt, *(["--keep-float", "y"] if is_kept else []))["path"]
    assert LiteModel(path).run(model.samples[0])["y"].min() == pytest.approx(-40 if is_kept else -15.9375)
