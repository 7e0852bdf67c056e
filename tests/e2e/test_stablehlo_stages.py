"""From TensorFlow to C by way of StableHLO, and the tf dialect as TensorFlow prints it."""

import numpy as np
import pytest

from tests.support.c_model import CModel, build
from tests.support.cases import Case, assert_same_outputs, read_data
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.litert import LiteModel
from tests.support.paths import MODELS

DENSE = Case(MODELS / "dense")
TO_HLO = """tf-saved-model-optimize-global-tensors, tf-saved-model-freeze-global-tensors, inline,
    func(tf-device-decompose-resource-ops, canonicalize), xla-legalize-tf"""


def test_stage_by_stage_gives_the_bytes_of_one_call(shared_smelt, tmp_path):
    staged, joined = tmp_path / "model.c", tmp_path / "joined" / "model.c"
    joined.parent.mkdir()
    shared_smelt.compile(DENSE.model, tmp_path / "tf.mlir", "--pipeline", "")
    shared_smelt.compile(tmp_path / "tf.mlir", tmp_path / "hlo.mlir", "--pipeline", TO_HLO)
    assert '"stablehlo.dot_general"' in (tmp_path / "hlo.mlir").read_text()
    report = shared_smelt.compile(tmp_path / "hlo.mlir", staged)
    build("c++", "-x", "c++", "-c", staged, "-o", tmp_path / "model.o")
    shared_smelt.compile(DENSE.model, joined, "--pipeline", f"{TO_HLO}, stablehlo-to-emitc")
    assert staged.read_bytes() == joined.read_bytes()
    inputs, expected = (
        {name: x[:1] for name, x in side.items()} for side in read_data(DENSE.folder / "data_0.npz")
    )
    assert_same_outputs(CModel(staged, report).run(inputs), expected)


@pytest.mark.parametrize("pipeline", ["xla-legalize-tf", "func(xla-legalize-tf)"])
def test_legalizing_works_alone(shared_smelt, tmp_path, pipeline):
    report = shared_smelt.compile(DENSE.model, tmp_path / "hlo.mlir", "--pipeline", pipeline)
    text = (tmp_path / "hlo.mlir").read_text()
    assert "func.func @main(%arg0: tensor<1x128xf32>" in text
    assert '"tf.' not in text
    assert "first dimension of 'x' becomes 1" in report["diagnostics"][0]["message"]


def test_dumps_parse_and_recompile(shared_smelt, tmp_path, mlir_opt):
    artifact = tmp_path / "model.stablehlo"
    job = shared_smelt.compile(DENSE.model, artifact)["job"]
    assert "dense_resource" not in artifact.read_text()
    assert_dumps_parse(shared_smelt, job, mlir_opt)
    assert_full_dumps_recompile(shared_smelt, job, artifact)


PRINTED = """
module attributes {tf.versions = {producer = 2129 : i32}, tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() <{initializers = [@init]}> : () -> ()
  func.func @init() attributes {tf_saved_model.exported_names = ["__init"]} {
    %h = "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> HELD
    %c = "tf.Const"() <{value = dense<[2.0, -3.0]> : VECTOR}> : () -> VECTOR
    "tf.AssignVariableOp"(%h, %c) : (HELD, VECTOR) -> ()
    return
  }
  func.func @powers(%x: VECTOR {tf_saved_model.index_path = ["x"]},
                    %n: tensor<i32> {tf_saved_model.index_path = ["n"]})
      -> (tensor<*xi32> {tf_saved_model.index_path = ["y"]})
      attributes {tf_saved_model.exported_names = ["grow"]} {
    %h = "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> HELD
    %plain = "tf.Cast"(%h) <{Truncate = false}> : (HELD) -> HANDLE
    %w = "tf.StatefulPartitionedCall"(%plain) <{f = @read}> : (HANDLE) -> VECTOR
    %one = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %loop:2 = "tf.WhileRegion"(%one, %x) <{is_stateless = true}> ({
    ^bb0(%i: tensor<i32>, %v: VECTOR):
      %more = "tf.LessEqual"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "tf.Yield"(%more) : (tensor<i1>) -> ()
    }, {
    ^bb0(%i: tensor<i32>, %v: VECTOR):
      %first = "tf.Equal"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %next = "tf.IfRegion"(%first) <{is_stateless = true}> ({
        %sum = "tf.AddV2"(%v, %w) : (VECTOR, VECTOR) -> VECTOR
        "tf.Yield"(%sum) : (VECTOR) -> ()
      }, {
        %product = "tf.Mul"(%v, %w) : (VECTOR, VECTOR) -> VECTOR
        "tf.Yield"(%product) : (VECTOR) -> ()
      }) : (tensor<i1>) -> VECTOR
      %j = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      "tf.Yield"(%j, %next) : (tensor<i32>, VECTOR) -> ()
    }) : (tensor<i32>, VECTOR) -> (tensor<i32>, VECTOR)
    %y = "tf.Cast"(%loop#1) <{Truncate = false}> : (VECTOR) -> tensor<*xi32>
    return %y : tensor<*xi32>
  }
  func.func private @read(%h: HELD) -> VECTOR attributes {tf._input_shapes = [#tf_type.shape<>]} {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island wraps "tf.ReadVariableOp"(%h) : (HELD) -> VECTOR
      %control_0 = tf_executor.island(%control) wraps "tf.NoOp"() : () -> ()
      %outputs_1, %control_2 = tf_executor.island(%control_0) {
        %same = "tf.Identity"(%outputs) : (VECTOR) -> VECTOR
        tf_executor.yield %same : VECTOR
      }
      tf_executor.fetch %outputs_1, %control_2 : VECTOR, !tf_executor.control
    }
    return %0 : VECTOR
  }
}
"""


def test_text_as_tensorflow_prints_it(shared_smelt, tmp_path):
    text = PRINTED.replace("HELD", "tensor<!tf_type.resource<VECTOR>>").replace("VECTOR", "tensor<2xf32>")
    (tmp_path / "tf.mlir").write_text(text.replace("HANDLE", "tensor<!tf_type.resource>"))
    shared_smelt.compile(tmp_path / "tf.mlir", tmp_path / "model.tflite")
    inputs = {"x": np.array([0.4, 1], "f4"), "n": np.array(3, "i4")}
    outputs = LiteModel(tmp_path / "model.tflite").run(inputs, "grow")
    assert_same_outputs(outputs, {"y": np.array([9, -18], "i4")})
