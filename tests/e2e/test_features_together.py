"""Flags that each edit the pipeline, given together on one small model."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.support.c_model import CModel
from tests.support.dumps import assert_full_dumps_recompile
from tests.support.litert import LiteModel
from tests.support.onnx_models import floats, parse, run_in_onnxruntime, save
from tests.support.quantization import float_operators, relative_error, save_samples

GRAPH = """net (float[1, 8, 6, 5] x, float[1, 16, 6, 5] skip) => (float[1, 16, 3, 2] y) {
    first = Conv <pads = [1, 1, 1, 1]> (x, w1, b)
    sum = Add (first, skip)
    active = %s (sum)
    second = Conv <pads = [1, 1, 1, 1]> (active, w2, b)
    y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (second)
}"""
WEIGHTS = {"w1": floats(16, 8, 3, 3) / 8, "w2": floats(16, 16, 3, 3) / 12, "b": floats(16)}
INPUTS = {"x": floats(1, 8, 6, 5), "skip": floats(1, 16, 6, 5)}
FLAGS = {
    "rules": ["--rewrite", "tanh(x) -> relu(x)"],
    "layout": ["--layout", "conv2d=NCHW4c,OIHW4o4i"],
    "nhwc": ["--io-layout", "nhwc"],
    "order": ["--input-order", "skip,x"],
    "check": ["--check-each"],
    "custom": ["--allow-custom-ops"],
    "fp16": ["--quantize", "fp16"],
    "dynamic": ["--quantize", "dynamic"],
    "int8": ["--quantize", "int8"],
    "keep": ["--keep-float", "second"],
}


def network(activation):
    example = parse(GRAPH % activation, list(INPUTS.values()))
    example.model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in WEIGHTS.items())
    for node in example.model.graph.node:
        node.name = node.output[0]
    return example


def compile_with(smelt, folder, output, features):
    """Returns the job's report, and the inputs and outputs in the artifact's layout."""
    [[y]] = run_in_onnxruntime(network("Relu" if "rules" in features else "Tanh"))
    axes = (0, 2, 3, 1) if "nhwc" in features else (0, 1, 2, 3)
    inputs = {name: np.ascontiguousarray(x.transpose(axes)) for name, x in INPUTS.items()}
    flags = [flag for feature in features for flag in FLAGS[feature]]
    if "int8" in features:
        flags += ["--calibration", save_samples(folder / "samples.npz", [inputs])]
    report = smelt.compile(save(network("Tanh"), folder), output, *flags)
    assert [port["name"] for port in report["inputs"]] == (
        ["skip", "x"] if "order" in features else ["x", "skip"]
    )
    return report, inputs, {"y": y.transpose(axes)}


@pytest.mark.parametrize(
    ("suffix", "features"),
    [
        (".tflite", "rules layout nhwc order check custom"),
        (".tflite", "rules layout nhwc order check int8 keep"),
        (".tflite", "layout order check dynamic"),
        (".tflite", "layout nhwc check fp16"),
        (".c", "rules layout nhwc order check"),
        (".c", "rules layout nhwc order check int8 keep"),
    ],
)
def test_the_artifact_computes_the_model(shared_smelt, tmp_path, suffix, features):
    output = tmp_path / f"model{suffix}"
    report, inputs, expected = compile_with(shared_smelt, tmp_path, output, features.split())
    model = LiteModel(output) if suffix == ".tflite" else CModel(output, report)
    tolerance = 0.05 if "int8" in features or "dynamic" in features else 1e-3
    assert relative_error(model.run(inputs), expected) < tolerance


def test_a_convolution_that_is_kept_float_is_blocked(shared_smelt, tmp_path):
    report, _, _ = compile_with(shared_smelt, tmp_path, tmp_path / "model.c", ["int8", "keep", "layout"])
    assert (
        shared_smelt("ir", report["job"], "--after", "alter-op-layout").stdout.count("nn.conv_blocked") == 1
    )
    assert [note for note in report["diagnostics"] if note["severity"] != "remark"] == []


def test_rules_leave_the_way_to_the_target_whole(shared_smelt, tmp_path):
    output, flags = tmp_path / "model.tflite", [*FLAGS["rules"], *FLAGS["dynamic"]]
    pipeline = "onnx-to-nn, nn-to-tfl-pipeline"
    shared_smelt.compile(save(network("Tanh"), tmp_path), output, "--pipeline", pipeline, *flags)
    [[y]] = run_in_onnxruntime(network("Relu"))
    assert relative_error(LiteModel(output).run(INPUTS), {"y": y}) < 0.05


def test_every_full_dump_gives_the_artifact(shared_smelt, tmp_path):
    output = tmp_path / "model.tflite"
    report, _, _ = compile_with(
        shared_smelt, tmp_path, output, ["rules", "layout", "nhwc", "order", "int8", "keep"]
    )
    assert_full_dumps_recompile(shared_smelt, report["job"], output, changed_only=True)


@pytest.mark.parametrize("mode", ["fp16", "dynamic", "int8"])
def test_a_layout_that_is_undone_leaves_the_weights_small(shared_smelt, tmp_path, mode):
    plain, blocked = tmp_path / "plain.tflite", tmp_path / "blocked.tflite"
    compile_with(shared_smelt, tmp_path, plain, [mode])
    compile_with(shared_smelt, tmp_path, blocked, [mode, "layout"])
    assert blocked.stat().st_size <= 1.05 * plain.stat().st_size


@pytest.mark.parametrize("pipeline", ["", "cse", "onnx-to-nn", "nn-to-tfl-pipeline"])
def test_quantization_finds_its_way_to_nn(shared_smelt, tmp_path, pipeline):
    example, output = network("Tanh"), tmp_path / "model.tflite"
    flags = ["--quantize", "int8", "--calibration", save_samples(tmp_path / "samples.npz", [INPUTS])]
    shared_smelt.compile(save(example, tmp_path), output, "--pipeline", pipeline, *flags)
    assert set(float_operators(output)) == {"QUANTIZE", "DEQUANTIZE"}
    assert relative_error(LiteModel(output).run(INPUTS), {"y": run_in_onnxruntime(example)[0][0]}) < 0.05


@pytest.mark.parametrize(
    ("pipeline", "feature", "mark"),
    [
        ("", "layout", "nn.conv_blocked"),
        ("onnx-to-nn, nn-optimize, nn-to-tfl-pipeline", "dynamic", "!quant.uniform"),
    ],
)
def test_a_pipeline_for_the_target_mlir_takes_the_flags(shared_smelt, tmp_path, pipeline, feature, mark):
    model = save(network("Tanh"), tmp_path)
    assert mark in shared_smelt("compile", model, "-o", "-", "--pipeline", pipeline, *FLAGS[feature]).stdout


@pytest.mark.parametrize("feature", ["dynamic", "layout"])
def test_a_flag_that_has_no_place_says_so(shared_smelt, tmp_path, feature):
    model, output, flags = save(network("Tanh"), tmp_path), tmp_path / "model.tflite", FLAGS[feature]
    part = "onnx-to-nn, tfl-prepare, nn-to-tfl"
    refused = shared_smelt("compile", model, "-o", output, "--pipeline", part, *flags, status=2)
    assert f"{flags[0]} has no place before 'nn-to-tfl'" in refused.stderr

    job = shared_smelt.compile(model, output)["job"]
    (tmp_path / "late.mlir").write_text(shared_smelt("ir", job, "--after", "nn-to-tfl", "--full").stdout)
    late = shared_smelt("compile", tmp_path / "late.mlir", "-o", output, *flags)
    assert f"warning: {flags[0]} is ignored" in late.stderr


@pytest.mark.parametrize(
    "change", ["--io-layout nhwc", "--quantize int8 --io-type uint8 --calibration in.npz"]
)
def test_checks_go_on_when_the_given_inputs_no_longer_fit(shared_smelt, tmp_path, change):
    np.savez(tmp_path / "in.npz", **INPUTS)
    np.savez(tmp_path / "bad.npz", x=INPUTS["skip"], skip=INPUTS["skip"])
    command = [
        "compile",
        save(network("Tanh"), tmp_path),
        "-o",
        "model.tflite",
        "--check-each",
        *change.split(),
    ]
    checked = shared_smelt(*command, "--inputs", "in.npz", cwd=tmp_path)
    assert "made-up inputs serve from here on" in checked.stderr
    assert "is not checked" not in checked.stderr
    assert (
        "the input 'x' must be"
        in shared_smelt(*command, "--inputs", "bad.npz", cwd=tmp_path, status=1).stderr
    )
