"""`smelt graph` and `smelt trace --node`."""

import json
import re

import pytest

from tests.support.paths import MODELS
from tests.support.quantized_models import float_model, weights

CONVNET = MODELS / "convnet" / "model"
AWKWARD = 'a "b" \\n </script> &lt; é\n'
V = "tensor<4xf32>"
QUANTIZED = "tensor<4x!quant.uniform<i8:f32, 0.5:-3>>"
BY_AXIS = "tensor<2x1x!quant.uniform<i8:f32:0, {0.25, 2.0}>>"

FATES = f"""
func.func @main(%x: {V} {{smelt.name = "x"}}) -> ({V}, {V}) {{
  %two = "nn.constant"() {{value = dense<2.0> : {V}}} : () -> {V} loc("two")
  %four = "nn.add"(%two, %two) : ({V}, {V}) -> {V} loc("four")
  %unused = "nn.exp"(%x) : ({V}) -> {V} loc("unused")
  %same = "nn.cast"(%x) {{type = f32}} : ({V}) -> {V} loc("same")
  %a = "nn.tanh"(%same) : ({V}) -> {V} loc("first")
  %b = "nn.tanh"(%same) : ({V}) -> {V} loc("second")
  %sum = "nn.add"(%a, %four) : ({V}, {V}) -> {V} loc("sum")
  %relu = "nn.relu"(%sum) : ({V}) -> {V} loc("relu")
  %sine = "nn.sin"(%b) : ({V}) -> {V} loc("sine")
  return %relu, %sine : {V}, {V}
}}
"""

ODDITIES = f"""
func.func @main(%x: {QUANTIZED}, %y: tensor<*xf32>) -> ({V}, {BY_AXIS}) {{
  %w = "my.weights"() {{value = dense<[[1], [2]]> : tensor<2x1xi8>}} : () -> {BY_AXIS}
  %p, %q = "my.split"(%x) {{bytes = "\\FF\\00", limit = 0x7F800000 : f32}} : ({QUANTIZED}) -> ({V}, {V})
  %r = "my.scope"(%p) ({{
  ^bb0(%inner: {V}):
    %s = "my.mix"(%inner, %q) : ({V}, {V}) -> {V} loc("NAME")
    "my.yield"(%s) : ({V}) -> ()
  }}) {{callee = @helper}} : ({V}) -> {V}
  return %r, %w : {V}, {BY_AXIS}
}}
func.func private @helper(%z: {V}) -> {V} {{
  return %z : {V}
}}
""".replace("NAME", "".join(f"\\{byte:02X}" for byte in AWKWARD.encode()))


def compile_text(smelt, folder, text, output, *flags, **options):
    (folder / "model.mlir").write_text(text)
    return smelt.compile(folder / "model.mlir", folder / output, *flags, **options)["job"]


def graph_of(smelt, job, *flags):
    return json.loads(smelt("graph", job, *flags).stdout)


@pytest.fixture
def oddities(shared_smelt, tmp_path):
    return compile_text(shared_smelt, tmp_path, ODDITIES, "out.mlir", "--pipeline", "symbol-dce")


@pytest.mark.parametrize("target", ["tflite", "c", "stablehlo", "tosa"])
def test_the_graph_after_every_pass_has_the_ops_of_its_ir(shared_smelt, tmp_path, target):
    job = shared_smelt.compile(CONVNET, tmp_path / "model.out", "--target", target)["job"]
    passes = [row for row in shared_smelt.json("trace", job)["passes"] if row["changed"]]
    for row in passes if target == "tflite" else passes[-3:]:
        graph = graph_of(shared_smelt, job, "--after", row["index"])
        assert (graph["pass"], graph["index"]) == (row["name"], row["index"])
        ops = []
        for nodes in [graph["nodes"], graph["globals"], *(other["nodes"] for other in graph["functions"])]:
            seen = set()
            for node in nodes:
                assert seen.issuperset(node["inputs"])
                assert node["id"] not in seen
                seen.add(node["id"])
            ops += [node["op"] for node in nodes if node["op"] not in ("input", "output")]
        text = shared_smelt("ir", job, "--after", row["index"]).stdout
        assert sorted(ops) == sorted(re.findall(r'^ *(?:%[^=]* = )?"([^"]+)"\(', text, re.MULTILINE))


def test_the_default_is_the_last_graph_as_json(shared_smelt, tmp_path):
    job = shared_smelt.compile(CONVNET, tmp_path / "model.tflite")["job"]
    graph = graph_of(shared_smelt, job)
    assert graph == graph_of(shared_smelt, job, "--after", "last", "--format", "json", "--json")
    image, output = graph["nodes"][0], graph["nodes"][-1]
    assert (image["op"], image["source"], output["op"], output["source"]) == (
        "input",
        "image",
        "output",
        "output_0",
    )
    [conv] = [node for node in graph["nodes"] if node["op"] == "tfl.conv_2d"]
    assert conv["source"] == "sequential/conv2d/convolution"
    assert conv["inputs"][0] == image["id"]
    assert conv["types"] == ["tensor<?x6x5x8xf32>"]
    assert conv["results"] == [{"dtype": "float32", "shape": [-1, 6, 5, 8]}]
    assert conv["attributes"].items() >= {"stride_h": 2, "fused_activation_function": "RELU6"}.items()


def test_json_has_quantization_regions_and_any_name(shared_smelt, oddities):
    graph = graph_of(shared_smelt, oddities)
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert nodes["%x"]["results"] == [
        {"dtype": "int8", "shape": [4], "quantization": {"axis": None, "scales": [0.5], "zero_points": [-3]}}
    ]
    assert nodes["%y"]["results"] == [{"dtype": "float32", "shape": None}]
    assert nodes["%w"]["results"][0]["quantization"] == {
        "axis": 0,
        "scales": [0.25, 2],
        "zero_points": [0, 0],
    }
    assert nodes["%w"]["attributes"] == {"value": [[1], [2]]}
    assert nodes["%p"]["attributes"] == {"bytes": "\xff\0", "limit": "inf"}
    mix = nodes["%s"]
    assert (mix["inputs"], mix["input_results"]) == (["%inner", "%p"], [0, 1])
    assert (mix["source"], mix["parent"], mix["region"]) == (AWKWARD, "%r", 0)
    assert [function["name"] for function in graph["functions"]] == ["helper"]


def test_dot_keeps_names_as_text(shared_smelt, oddities):
    dot = shared_smelt("graph", oddities, "--format", "dot").stdout
    assert shared_smelt.json("graph", oddities, "--format", "dot") == {"dot": dot}
    assert r'label="my.mix\na \"b\" \\n </script> &amp;lt; é \nf32[4]"' in dot
    assert "i8[4] scale 0.5 zero point -3" in dot
    assert "i8[2,1] 2 scales on axis 0" in dot
    structure = re.sub(r'"(?:[^"\\]|\\.)*"', "", dot)
    assert '"' not in structure
    assert structure.count("{") == structure.count("}") == 4
    declared = set(re.findall(r"^ *(n\d+) \[", structure, re.MULTILINE))
    edges = re.findall(r"(n\d+) -> (n\d+)", structure)
    assert (len(declared), len(edges)) == (12, 9)
    assert all(declared.issuperset(edge) for edge in edges)


def test_model_explorer_gets_a_graph_collection(shared_smelt, oddities):
    collection = graph_of(shared_smelt, oddities, "--format", "model-explorer")
    assert collection["label"]
    assert [graph["id"] for graph in collection["graphs"]] == ["main", "helper"]
    nodes = {node["id"]: node for node in collection["graphs"][0]["nodes"]}
    assert nodes["%s"]["incomingEdges"][1] == {
        "sourceNodeId": "%p",
        "sourceNodeOutputId": "1",
        "targetNodeInputId": "1",
    }
    assert nodes["%s"]["attrs"] == [{"key": "source", "value": AWKWARD}]
    assert nodes["%s"]["namespace"] == "my.scope %r region 0"
    assert nodes["%r"]["subgraphIds"] == ["helper"]
    assert [edge["sourceNodeId"] for edge in nodes["%r"]["incomingEdges"]] == ["%p", "%r#end0"]
    shape, quantization = nodes["%x"]["outputsMetadata"][0]["attrs"]
    assert shape == {"key": "tensor_shape", "value": "i8[4]"}
    assert json.loads(quantization["value"])["scales"] == [0.5]


@pytest.mark.parametrize(
    ("node", "fate", "into", "result"),
    [
        ("x", "kept", None, "input"),
        ("two", "folded", "four", "tfl.pseudo_const"),
        ("four", "folded", None, "tfl.pseudo_const"),
        ("unused", "removed", None, None),
        ("same", "removed", "x", None),
        ("second", "merged", "first", "tfl.tanh"),
        ("first", "kept", None, "tfl.tanh"),
        ("relu", "fused", "sum", "tfl.add"),
    ],
)
def test_each_fate_of_a_node(shared_smelt, tmp_path, node, fate, into, result):
    job = compile_text(shared_smelt, tmp_path, FATES, "out.tflite")
    story = shared_smelt.json("trace", job, "--node", node)
    assert (story["fate"], story["into"], story["result"] and story["result"]["op"]) == (fate, into, result)
    if fate not in ("kept", "folded"):
        location = f'loc("{node}")'
        assert location in shared_smelt("ir", job, "--after", story["index"] - 1).stdout
        assert location not in shared_smelt("ir", job, "--after", story["index"]).stdout


@pytest.mark.parametrize(
    ("node", "fate", "by", "result"),
    [
        ("zero_padding2d/Pad", "fused", "fuse-padding", "conv2d/convolution"),
        ("batch_normalization/batchnorm/mul_1", "fused", "fold-bias-and-scale", "conv2d/convolution"),
        ("batch_normalization/batchnorm/Rsqrt", "folded", "constant-fold", "conv2d/convolution"),
        ("dense_1/kernel", "folded", "tf-saved-model-freeze-global-tensors", "dense_1/MatMul"),
        ("re_lu/Relu6", "fused", "tfl-fuse-activations", "conv2d/convolution"),
        ("dense_1/Softmax:0", "kept", None, "dense_1/Softmax"),
    ],
)
def test_the_nodes_of_a_keras_model(shared_smelt, tmp_path, node, fate, by, result):
    job = shared_smelt.compile(CONVNET, tmp_path / "model.tflite")["job"]
    story = shared_smelt.json("trace", job, "--node", f"sequential/{node}")
    assert (story["fate"], story["pass"], story["result"]["source"]) == (fate, by, f"sequential/{result}")
    assert story["events"][0]["event"] == "imported"


def test_a_user_that_is_dropped_does_not_hide_the_others(shared_smelt, tmp_path):
    text = FATES.replace("  %sine =", f'  %idle = "nn.cos"(%b) : ({V}) -> {V}\n  %sine =')
    job = compile_text(shared_smelt, tmp_path, text, "out.mlir", "--pipeline", "cse")
    assert shared_smelt.json("trace", job, "--node", "second")["into"] == "first"


def test_a_trace_for_people(shared_smelt, tmp_path):
    job = shared_smelt.compile(CONVNET, tmp_path / "model.tflite")["job"]
    text = shared_smelt("trace", job, "--node", "sequential/re_lu/Relu6").stdout
    assert re.search(r"tf-to-nn +lowered +nn.clamp -> f32\[\?,6,5,8\]", text)
    assert re.search(r"was fused by tfl-fuse-activations, and ends in %\d+ = tfl.conv_2d\n", text)
    assert shared_smelt.json("trace", job, "--node", "StatefulPartitionedCall_1")["fate"] == "inlined"


def test_mistakes_name_the_way_out(shared_smelt, tmp_path):
    job = compile_text(shared_smelt, tmp_path, FATES, "out.tflite")
    for arguments, advice in [
        (("trace", job, "--node", "secnod"), "did you mean 'second'"),
        (("trace", job, "--node", "SIN"), "these contain it: 'sine'"),
        (("trace", job, "--node", "nothing like it"), "--after import"),
        (("trace", job, "--node", ""), "no node is named"),
        (("graph", job, "--format", "svg"), "json, dot and model-explorer"),
        (("graph", job, "--after", "nothing"), "it ran 0 import"),
    ]:
        assert advice in shared_smelt(*arguments, status=2).stderr


def test_a_job_without_snapshots_says_so(shared_smelt, tmp_path):
    job = compile_text(shared_smelt, tmp_path, FATES + "// bare", "out.tflite", "--no-snapshots")
    for arguments in [("graph", job), ("trace", job, "--node", "relu")]:
        assert "without --no-snapshots" in shared_smelt(*arguments, status=2).stderr


def test_a_failed_job_has_its_graphs_up_to_the_failure(shared_smelt, tmp_path):
    job = compile_text(shared_smelt, tmp_path, FATES.replace("nn.sin", "my.sin"), "out.tflite", status=1)
    assert "my.sin" in [node["op"] for node in graph_of(shared_smelt, job)["nodes"]]
    assert shared_smelt.json("trace", job, "--node", "second")["fate"] == "merged"


def test_a_graph_too_large_for_one_message(shared_smelt, tmp_path):
    count = 9000
    lines = [f'%{i + 1} = "nn.sin"(%{i}) : ({V}) -> {V} loc("sine {i}")' for i in range(count)]
    text = f"func.func @main(%0: {V}) -> {V} {{\n" + "\n".join(lines) + f"\nreturn %{count} : {V}\n}}"
    job = compile_text(shared_smelt, tmp_path, text, "out.mlir", "--pipeline", "symbol-dce")
    output = shared_smelt("graph", job).stdout
    assert len(output) > 1 << 20
    assert len(json.loads(output)["nodes"]) == count + 2


@pytest.mark.parametrize("is_quantized", [False, True])
def test_a_node_at_an_output_ends_in_the_op_that_does_its_work(shared_smelt, tmp_path, is_quantized):
    text = """g (float[1,4,5,5] x) => (float[] relu, float[] tanh) {
        conv = Conv (x, w)
        relu = Relu (conv)
        tanh = Tanh (x)
    }"""
    model = float_model(tmp_path, text, w=weights(4, 4, 3, 3))
    output = tmp_path / "float.tflite"
    report = model.quantize(shared_smelt) if is_quantized else shared_smelt.compile(model.path, output)
    for node, fate, op in [
        ("conv", "kept", "tfl.conv_2d"),
        ("relu", "fused", "tfl.conv_2d"),
        ("tanh", "kept", "tfl.tanh"),
    ]:
        story = shared_smelt.json("trace", report["job"], "--node", node)
        assert (story["fate"], story["result"]["op"]) == (fate, op)
