"""Custom calls reach every target with their computations, and come back from it."""

import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import Builder, flexbuffers

from tests.support.c_model import CC, STRICT, CModel, build
from tests.support.litert import LiteModel
from tests.support.xla import interpret, run_in_xla
from tests.support.xla_text import ops_by_function

# %kept is in the workspace while the computations run, and @outer has values of its own while @inner does.
NESTED = r"""
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<f32>) {
  %kept = "nn.square"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  "nn.custom_call"() {target = "note", has_side_effect = true, config = "a\"??/\00\FF",
      attributes = {flag = true, names = ["p", "q"], scale = 0.5 : f32, sizes = [2, -3], text = "*/"}}
      : () -> ()
  %y = "nn.custom_call"(%kept) {target = "my.apply", computations = [@outer]}
      : (tensor<4xf32>) -> tensor<4xf32>
  %z = "nn.add"(%y, %kept) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %r = "nn.custom_call"(%x) {target = "my.reduce", computations = [@combine], config = "left"}
      : (tensor<4xf32>) -> tensor<f32>
  return %z, %r : tensor<4xf32>, tensor<f32>
}
func.func private @outer(%x: tensor<4xf32>) -> tensor<4xf32> {
  %n = "nn.neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %y = "nn.custom_call"(%n) {target = "my.apply", computations = [@inner]} : (tensor<4xf32>) -> tensor<4xf32>
  %z = "nn.mul"(%y, %n) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}
func.func private @inner(%x: tensor<4xf32>) -> tensor<4xf32> {
  %sums = "nn.cumsum"(%x) {axis = 0} : (tensor<4xf32>) -> tensor<4xf32>
  %y = "nn.reverse"(%sums) {axes = [0]} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @combine(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %two = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %five = "nn.constant"() {value = dense<5.0> : tensor<f32>} : () -> tensor<f32>
  %ten = "nn.mul"(%two, %five) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %shifted = "nn.mul"(%a, %ten) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %sum = "nn.add"(%shifted, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}
"""

PROGRAM = r"""
#include <stdio.h>
#include "model.h"

static int refusal;

int smelt_custom_note(void *workspace, const SmeltCall *call, const void *const *inputs, void *const *outputs)
{
    (void)workspace, (void)inputs, (void)outputs;
    if (refusal)
        return refusal;
    for (size_t i = 0; i < call->config_size; i++)
        printf("%02x", (unsigned char)call->config[i]);
    for (int i = 0; i < call->attribute_count; i++) {
        const SmeltAttribute *a = &call->attributes[i];
        printf(" %s=%s", a->name, a->text ? a->text : "");
        for (size_t k = 0; !a->text && k < a->count; k++)
            a->integers ? printf("%d,", (int)a->integers[k]) : printf("%.2f,", a->reals[k]);
    }
    return printf("\n") < 0;
}

int smelt_custom_my_apply(void *workspace, const SmeltCall *call, const void *const *inputs,
                          void *const *outputs)
{
    return call->computations[0].run(workspace, inputs, outputs);
}

int smelt_custom_my_reduce(void *workspace, const SmeltCall *call, const void *const *inputs,
                           void *const *outputs)
{
    const float *x = (const float *)inputs[0];
    float *total = (float *)outputs[0];
    *total = x[0];
    for (int64_t i = 1; i < call->inputs[0].shape[0]; i++) {
        float before = *total;
        const void *arguments[] = {&before, &x[i]};
        call->computations[0].run(workspace, arguments, outputs);
    }
    return 0;
}

int main(void)
{
    static char workspace[MODEL_WORKSPACE_BYTES] __attribute__((aligned(MODEL_ALIGNMENT)));
    float x[] = {1, 2, 3, 4}, z[4], r;
    model_init(workspace);
    int status = model_run(workspace, x, z, &r);
    printf("%g %g %g %g %g\n", z[0], z[1], z[2], z[3], r);
    refusal = 42;
    printf("%d %d\n", status, model_run(workspace, x, z, &r));
    return 0;
}
"""

COMPOSITE = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.composite "my.double" %x
      {composite_attributes = {k = 2 : i32}, decomposition = @double, version = 3 : i32}
      : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @double(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.add %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""

NOTE = "61223f3f2f00ff flag=1, names.0=p names.1=q scale=0.50, sizes=2,-3, text=*/"
X = np.array([1, 2, 3, 4], np.float32)


def saved(folder, text):
    path = folder / "given.mlir"
    path.write_text(text)
    return path


def run_program(smelt, model, folder, *flags, language=("-std=c99",)):
    smelt.compile(model, folder / "model.c", *flags)
    (folder / "main.c").write_text(PROGRAM)
    build(CC, *language, *STRICT, folder / "main.c", folder / "model.c", "-o", folder / "main", "-lm")
    return subprocess.run([folder / "main"], capture_output=True, text=True, check=True).stdout.splitlines()


def expected_values():
    z = np.cumsum(-(X**2))[::-1] * -(X**2) + X**2
    return " ".join(f"{value:g}" for value in [*z, 1234])


@pytest.mark.parametrize("language", [("-std=c99",), ("-x", "c++")], ids=["c", "c++"])
def test_c_program_calls_the_computations(shared_smelt, tmp_path, language):
    assert run_program(shared_smelt, saved(tmp_path, NESTED), tmp_path, language=language) == [
        NOTE,
        expected_values(),
        "0 42",
    ]


@pytest.mark.parametrize("target", ["stablehlo", "tflite"])
def test_calls_come_back_from_an_artifact(shared_smelt, tmp_path, target):
    source, artifact = saved(tmp_path, NESTED), tmp_path / "artifact"
    shared_smelt.compile(source, artifact, "--target", target)
    note, values, _ = run_program(shared_smelt, artifact, tmp_path, "--allow-custom-ops")
    assert values == expected_values()
    if target == "tflite":  # options that name no subgraph are read as a config
        assert flexbuffers.Loads(bytes.fromhex(note))["sizes"] == [2, -3]
    else:
        assert note == NOTE


def test_jaxlib_parses_the_calls(shared_smelt, tmp_path):
    text = shared_smelt("compile", saved(tmp_path, NESTED), "--target", "stablehlo", "-o", "-").stdout
    assert ops_by_function(text)["combine"] == ["constant", "multiply", "add"]
    assert text.count("stablehlo.custom_call") == 4
    assert text.count("called_computations") == 3


def test_what_only_stablehlo_says_is_kept(shared_smelt, tmp_path):
    extras = [
        "api_version = 2 : i32",
        "operand_layouts = [dense<0> : tensor<1xindex>]",
        "result_layouts = [dense<0> : tensor<1xindex>]",
    ]
    source = f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %y = stablehlo.custom_call @f(%x) {{{", ".join(extras)}}} : (tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }}"""
    text = shared_smelt("compile", saved(tmp_path, source), "--target", "stablehlo", "-o", "-").stdout
    assert ops_by_function(text) == {"main": ["custom_call"]}
    assert all(extra in text for extra in extras), text


def test_a_computation_named_main_gives_way(shared_smelt, tmp_path):
    source = NESTED.replace("@main", "@entry").replace("@combine", "@main")
    text = shared_smelt("compile", saved(tmp_path, source), "--target", "stablehlo", "-o", "-").stdout
    [name] = [name for name, ops in ops_by_function(text).items() if ops == ["constant", "multiply", "add"]]
    assert name != "main"
    assert f"called_computations = [@{name}]" in text


def test_tflite_has_subgraphs_that_run(shared_smelt, tmp_path):
    path = tmp_path / "model.tflite"
    report = shared_smelt.compile(saved(tmp_path, NESTED), path)
    assert any("'my.reduce' is a custom operator" in note["message"] for note in report["diagnostics"])
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    options = {
        model.operatorCodes[op.opcodeIndex].customCode: flexbuffers.Loads(bytes(op.customOptions))
        for op in model.subgraphs[0].operators
        if op.customOptions is not None
    }
    assert options[b"note"] == {
        "backend_config": b'a"??/\0\xff',
        "flag": True,
        "names": ["p", "q"],
        "scale": 0.5,
        "sizes": [2, -3],
        "text": "*/",
    }
    assert options[b"my.reduce"]["backend_config"] == "left"
    assert len(model.subgraphs) == 4

    [index] = options[b"my.reduce"]["called_computations"]
    model.subgraphs, model.signatureDefs = [model.subgraphs[index]], []
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(model_content=bytes(builder.Output()))
    interpreter.allocate_tensors()
    for port, value in zip(interpreter.get_input_details(), [3, 4], strict=True):
        interpreter.set_tensor(port["index"], np.float32(value))
    interpreter.invoke()
    assert interpreter.get_tensor(interpreter.get_output_details()[0]["index"]) == 34

    assert "--allow-custom-ops" in shared_smelt("compile", path, "-o", "-", status=1).stderr


def test_a_lone_config_is_the_options_of_tflite(shared_smelt, tmp_path):
    source = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = "nn.custom_call"(%x) {target = "f", config = "\\01\\00raw"} : (tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32>
    }"""
    shared_smelt.compile(saved(tmp_path, source), tmp_path / "first.tflite")
    shared_smelt.compile(tmp_path / "first.tflite", tmp_path / "second.tflite", "--allow-custom-ops")
    [graph] = schema.ModelT.InitFromPackedBuf((tmp_path / "second.tflite").read_bytes()).subgraphs
    assert [bytes(op.customOptions) for op in graph.operators] == [b"\1\0raw"]


def test_a_composite_is_kept_for_stablehlo_and_inlined_elsewhere(shared_smelt, tmp_path):
    source, kept = saved(tmp_path, COMPOSITE), tmp_path / "kept.mlir"
    shared_smelt.compile(source, kept, "--target", "stablehlo", "--check-each")
    text = kept.read_text()
    assert ops_by_function(text)["main"] == ["composite"]
    assert all(part in text for part in ['"my.double"', "k = 2 : i32", "version = 3 : i32"])
    shared_smelt.compile(source, tmp_path / "model.tflite")
    shared_smelt.compile(source, tmp_path / "late.tflite", "--pipeline", "stablehlo-to-nn")
    report = shared_smelt.compile(source, tmp_path / "model.c")
    results = [
        *run_in_xla(kept, [X]),
        *interpret(shared_smelt, source, [X]),
        *LiteModel(tmp_path / "model.tflite").run({"arg0": X}).values(),
        *LiteModel(tmp_path / "late.tflite").run({"arg0": X}).values(),
        *CModel(tmp_path / "model.c", report).run({"arg0": X}).values(),
    ]
    np.testing.assert_array_equal(results, [2 * X] * 5)
    tosa = shared_smelt("compile", source, "--target", "tosa", "-o", "-").stdout
    assert "tosa.add" in tosa
    assert tosa.count("func.func") == 1


def test_a_decomposition_takes_the_sizes_of_its_call(shared_smelt, tmp_path):
    source = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = "nn.custom_call"(%x) {target = "twice", decomposition = @double} : (tensor<?xf32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }
    func.func private @double(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = "nn.add"(%x, %x) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    kept = tmp_path / "kept.mlir"
    shared_smelt.compile(saved(tmp_path, source), kept, "--target", "stablehlo", "--input-shape", "arg0=4")
    assert sorted(ops_by_function(kept.read_text()).values()) == [["add"], ["composite"]]
    np.testing.assert_array_equal(run_in_xla(kept, [X]), [2 * X])


def test_what_cannot_run_a_call_names_it(shared_smelt, tmp_path):
    source = saved(tmp_path, NESTED)
    assert "nn.custom_call" in shared_smelt("compile", source, "--target", "tosa", "-o", "-", status=1).stderr
    np.savez(tmp_path / "in.npz", arg0=X)
    done = shared_smelt("run", source, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", status=1)
    assert "'note' is outside the model" in done.stderr


@pytest.mark.parametrize("target", ["c", "tflite", "stablehlo"])
def test_every_dump_gives_the_artifact_again(shared_smelt, tmp_path, target):
    name = "model.c" if target == "c" else "model"
    report = shared_smelt.compile(saved(tmp_path, NESTED), tmp_path / name, "--target", target)
    for row in shared_smelt.json("trace", report["job"])["passes"]:
        if row["changed"]:
            dump = shared_smelt("ir", report["job"], "--after", row["index"], "--full").stdout
            again = shared_smelt.compile(saved(tmp_path, dump), tmp_path / name, "--target", target)
            assert again["artifact"] == report["artifact"], row["name"]


ONNX = """
<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
graph (float[N, 4] x, float step) => (float[N] y, float[N, 4] z) <float[N] total, float two = {2}> {
  total = my.Reduce <mode = "left", body = combine (float a, float b) => (float c) {
    four = Mul(two, two)
    scaled = Mul(a, four)
    moved = Add(scaled, step)
    c = Add(moved, b)
  }> (x)
  y = Relu(total)
  unstated = my.Shuffle(x)
  z = Neg(unstated)
}
"""


def test_unknown_onnx_ops_become_calls(shared_smelt, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.parser.parse_model(ONNX), path)
    assert "--allow-custom-ops" in shared_smelt("compile", path, "-o", "-", status=1).stderr
    done = shared_smelt("compile", path, "--allow-custom-ops", "-o", "-")
    assert (
        '(%arg0, %arg1) {attributes = {body = 0, mode = "left"}, computations = [@subgraph], '
        'target = "my.Reduce"} : (tensor<?x4xf32>, tensor<f32>) -> tensor<?xf32>'
    ) in done.stdout
    assert "does not say what 'my.Shuffle' gives" in done.stderr
    assert "'my.Reduce' gives" not in done.stderr

    computation = done.stdout[done.stdout.index("func.func private @subgraph") :].rstrip().removesuffix("}")
    alone = saved(tmp_path, computation.replace("private @subgraph", "@main"))
    assert interpret(shared_smelt, alone, [np.float32(value) for value in (2, 30, 500)]) == [538]

    report = shared_smelt.compile(path, tmp_path / "model.c", "--allow-custom-ops", "--input-shape", "x=3,4")
    assert [port["shape"] for port in report["outputs"]] == [[3], [3, 4]]


def test_an_unknown_onnx_op_may_leave_out_inputs(shared_smelt, tmp_path):
    text = """<ir_version: 10, opset_import: ["" : 17, "my" : 1]>
        g (float[4] x, float[2] mask) => (float[4] y) { y = my.Attend (x, "", "", mask, "") }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    done = shared_smelt("compile", tmp_path / "model.onnx", "--allow-custom-ops", "-o", "-")
    assert (
        '(%arg0, %arg1) {attributes = {smelt_omitted_inputs = [1, 2]}, target = "my.Attend"}' in done.stdout
    )


GRAPH_DEF = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: 4 } } } } }
node { name: "y" op: "MyMap" input: "x" attr { key: "N" value { i: 3 } }
       attr { key: "fs" value { list { func { name: "negate" } func { name: "negate" } } } } }
library { function {
  signature { name: "negate" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
  arg_attr { key: 0 value { attr { key: "_output_shapes" value { list { shape { dim { size: 2 } } } } } } }
  node_def { name: "n" op: "Neg" input: "a" }
  ret { key: "b" value: "n:y:0" }
} }
"""


def test_unknown_graph_def_ops_become_calls(shared_smelt, tmp_path):
    path = tmp_path / "model.pbtxt"
    path.write_text(GRAPH_DEF)
    done = shared_smelt("compile", path, "--allow-custom-ops", "-o", "-")
    assert "{attributes = {N = 3, fs = [0, 1]}, computations = [@negate, @negate]" in done.stdout
    assert "func.func private @negate(%arg0: tensor<2xf32>)" in done.stdout
    assert "does not say what 'MyMap' gives" in done.stderr
