"""Whole models to TOSA and back: dumps, pipelines, control flow and integer layers."""

import re

import numpy as np
import pytest

from tests.e2e import test_tflite_quantized as quantized
from tests.support.cases import Case, assert_close, assert_same_outputs, read_data
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.litert import LiteModel
from tests.support.paths import MODELS
from tests.support.tosa import interpret, is_run_natively, pipe, run_natively, validate

ROWS, ROW, FLAG, INDEX = "tensor<4x2xf32>", "tensor<2xf32>", "tensor<i1>", "tensor<i32>"

# Sums the first rows of x, of which those at odd places are negated and the second is doubled as well.
LOOP = f"""
func.func @sums(%x: {ROWS}, %count: {INDEX}) -> {ROW} {{
  %zero = "nn.constant"() {{value = dense<0> : {INDEX}}} : () -> {INDEX}
  %one = "nn.constant"() {{value = dense<1> : {INDEX}}} : () -> {INDEX}
  %start = "nn.constant"() {{value = dense<0.0> : {ROW}}} : () -> {ROW}
  %rounds, %total = "nn.while"(%zero, %start) ({{
  ^bb0(%k: {INDEX}, %unused: {ROW}):
    %go = "nn.less"(%k, %count) : ({INDEX}, {INDEX}) -> {FLAG}
    "nn.yield"(%go) : ({FLAG}) -> ()
  }}, {{
  ^bb0(%i: {INDEX}, %sum: {ROW}):
    %row = "nn.gather"(%x, %i) {{axis = 0}} : ({ROWS}, {INDEX}) -> {ROW}
    %bit = "nn.and"(%i, %one) : ({INDEX}, {INDEX}) -> {INDEX}
    %odd = "nn.equal"(%bit, %one) : ({INDEX}, {INDEX}) -> {FLAG}
    %term = "nn.if"(%odd) ({{
      %second = "nn.equal"(%i, %one) : ({INDEX}, {INDEX}) -> {FLAG}
      %size = "nn.if"(%second) ({{
        %twice = "nn.add"(%row, %row) : ({ROW}, {ROW}) -> {ROW}
        "nn.yield"(%twice) : ({ROW}) -> ()
      }}, {{
        "nn.yield"(%row) : ({ROW}) -> ()
      }}) : ({FLAG}) -> {ROW}
      %opposite = "nn.neg"(%size) : ({ROW}) -> {ROW}
      "nn.yield"(%opposite) : ({ROW}) -> ()
    }}, {{
      "nn.yield"(%row) : ({ROW}) -> ()
    }}) : ({FLAG}) -> {ROW}
    %more = "nn.add"(%sum, %term) : ({ROW}, {ROW}) -> {ROW}
    %next = "nn.add"(%i, %one) : ({INDEX}, {INDEX}) -> {INDEX}
    "nn.yield"(%next, %more) : ({INDEX}, {ROW}) -> ()
  }}) : ({INDEX}, {ROW}) -> ({INDEX}, {ROW})
  return %total : {ROW}
}}"""
CONVNET = Case(MODELS / "convnet")


@pytest.fixture
def artifact(tmp_path):
    return tmp_path / "tosa.mlir"


@pytest.fixture
def to_tosa(shared_smelt, tmp_path, artifact):
    def compile_model(model, *flags):
        if isinstance(model, str):
            (tmp_path / "source.mlir").write_text(model)
            model = tmp_path / "source.mlir"
        return shared_smelt.compile(model, artifact, "--target", "tosa", *flags)

    return compile_model


def test_a_convnet_runs_natively(to_tosa, artifact, mlir_opt):
    inputs, expected = read_data(CONVNET.folder / "data_0.npz")
    shape = ",".join(map(str, inputs["image"].shape))
    report = to_tosa(CONVNET.model, "--input-shape", f"image={shape}", "--check-each")
    validate(mlir_opt, artifact, strict=True)
    wanted = [expected[port["name"]] for port in report["outputs"]]
    for got, value in zip(run_natively(mlir_opt, artifact, [inputs["image"]], wanted), wanted, strict=True):
        assert_close(got, value)


def test_loops_and_branches_run_natively_and_in_the_short_form(shared_smelt, to_tosa, artifact, mlir_opt):
    to_tosa(LOOP)
    validate(mlir_opt, artifact, strict=True)
    x = np.float32([[1, 2], [10, 20], [100, 200], [1000, 3000]])
    inputs, expected = {"arg0": x, "arg1": np.array(4, "int32")}, np.float32([-919, -2838])
    assert_close(run_natively(mlir_opt, artifact, list(inputs.values()), [expected])[0], expected)
    artifact.write_bytes(pipe(artifact.read_bytes(), mlir_opt))
    assert "= tosa.while_loop (" in artifact.read_text()
    assert_close(interpret(shared_smelt, artifact, inputs)[0], expected)


def quantized_text(name, storage):
    build, span, _ = quantized.CASES[name]
    graph = quantized.Graph(storage)
    return graph.finish(build(graph), span), graph.inputs


@pytest.mark.parametrize(
    "model", [CONVNET.model, LOOP, quantized_text("conv", "uint8")[0]], ids=["convnet", "loop", "uint8"]
)
def test_dumps_are_valid_and_recompile(shared_smelt, to_tosa, artifact, mlir_opt, model):
    job = to_tosa(model)["job"]
    assert_dumps_parse(shared_smelt, job, mlir_opt)
    assert_full_dumps_recompile(shared_smelt, job, artifact, "--target", "tosa")


def test_stages_through_text_give_the_bytes_of_one_call(shared_smelt, tmp_path):
    stages, model = ["", "tf-to-tosa-pipeline", "tosa-to-emitc"], CONVNET.model
    for index, stage in enumerate(stages):
        shared_smelt.compile(model, tmp_path / f"{index}.mlir", "--pipeline", stage)
        model = tmp_path / f"{index}.mlir"
    assert '"tosa.conv2d"' in (tmp_path / "1.mlir").read_text()
    for folder in ("staged", "joined"):
        (tmp_path / folder).mkdir()
    shared_smelt.compile(model, tmp_path / "staged/model.c", "--pipeline", "")
    shared_smelt.compile(CONVNET.model, tmp_path / "joined/model.c", "--pipeline", ", ".join(stages[1:]))
    assert (tmp_path / "staged/model.c").read_bytes() == (tmp_path / "joined/model.c").read_bytes()


def test_tosa_text_reaches_tflite(shared_smelt, to_tosa, artifact, tmp_path):
    inputs, expected = read_data(CONVNET.folder / "data_0.npz")
    to_tosa(CONVNET.model, "--input-shape", "image=" + ",".join(map(str, inputs["image"].shape)))
    shared_smelt.compile(artifact, tmp_path / "model.tflite")
    assert_same_outputs(LiteModel(tmp_path / "model.tflite", False).run(inputs), expected)


IN_FLOAT = {
    *("conv_scales_by_input", "huge_bias", "div"),
    *("log_softmax", "l2_normalize", "average_pool"),
}


@pytest.mark.sampled
@pytest.mark.parametrize("storage", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("name", quantized.CASES)
def test_quantized_group(shared_smelt, to_tosa, artifact, tmp_path, mlir_opt, name, storage):
    text, inputs = quantized_text(name, storage)
    to_tosa(text)
    validate(mlir_opt, artifact, strict=storage != "uint8")
    [expected] = interpret(shared_smelt, tmp_path / "source.mlir", inputs)
    [got] = interpret(shared_smelt, artifact, inputs)
    assert got.dtype == expected.dtype
    np.testing.assert_allclose(got, expected.astype(int), rtol=0, atol=1)
    has_floats = bool(re.search(r"[x<]f32>", artifact.read_text()))
    assert storage == "int16" or has_floats == (name in IN_FLOAT)
    if is_run_natively(text):
        [native] = run_natively(mlir_opt, artifact, list(inputs.values()), [expected])
        np.testing.assert_allclose(native, got.astype(int), rtol=0, atol=has_floats)
