"""What the reader makes of a graph's nodes, seen in the module that it imports."""

import re
import subprocess

import pytest

from tests.support.graphs import FLOAT, float_op, node, placeholder
from tests.support.paths import MODELS

X = placeholder("x", 2, 3)
NEGATED = X + float_op("y", "Neg", "x")


@pytest.fixture
def read(shared_smelt, tmp_path):
    def run(graph, *flags, status=0):
        (tmp_path / "graph").write_text(graph)
        done = shared_smelt("compile", tmp_path / "graph", "--pipeline", "", "-o", "-", *flags, status=status)
        return done.stderr + done.stdout

    return run


def ops(module):
    return re.findall(r'"tf\.(\w+)"', module)


def ports(module):
    return re.findall(r'smelt\.name = "([^"]*)"', module)


def constant(name, dtype, shape, values):
    dimensions = " ".join(f"dim {{ size: {size} }}" for size in shape)
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dimensions} }} {values} }}"
    return node(name, "Const", dtype=f"type: {dtype}", value=tensor)


def function(name, *nodes, result="a", must_run=None):
    arguments = 'input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT }'
    body = "".join(text.replace("node", "node_def", 1) for text in nodes)
    body += f'ret {{ key: "b" value: "{result}" }}'
    if must_run:
        body += f'control_ret {{ key: "c" value: "{must_run}" }}'
    return f'library {{ function {{ signature {{ name: "{name}" {arguments} }} {body} }} }}\n'


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("DT_FLOAT", "", r"dense<0\.0"),
        ("DT_FLOAT", "float_val: [1.5, -2]", r"dense<\[1\.5\S*, -2\.0\S*, -2\.0\S*\]>"),
        ("DT_INT8", "int_val: -3", r"dense<-3> : tensor<3xi8>"),
        ("DT_INT64", "int64_val: [-1, 0x10, 4294967296]", r"dense<\[-1, 16, 4294967296\]>"),
        ("DT_BOOL", "bool_val: [true, false]", r"dense<\[true, false, false\]>"),
        ("DT_HALF", "half_val: [15360, 49152]", r"dense<\[1\.0\S*, -2\.0\S*, -2\.0\S*\]> : tensor<3xf16>"),
        ("DT_UINT8", r'tensor_content: "\001\xff" "A"', r"dense<\[1, 255, 65\]>"),
    ],
)
def test_constants_in_every_form(read, dtype, values, expected):
    assert re.search(expected, read(constant("c", dtype, [3], values), "--output-arrays", "c"))


@pytest.mark.parametrize("values", ["float_val: [1, 2, 3, 4]", 'tensor_content: "short"'])
def test_a_constant_of_the_wrong_size(read, values):
    message = read(constant("c", "DT_FLOAT", [3], values), "--output-arrays", "c", status=1)
    assert "c: error: corrupt constant" in message


def test_strings_survive_a_dump(read, mlir_opt):
    module = read(constant("c", "DT_STRING", [2], r'string_val: ["a\">\n", "é"]'), "--output-arrays", "c")
    assert r'#tf_type.strings<"a\22>\0A", "\C3\A9">' in module
    assert read(module) == module
    subprocess.run([mlir_opt, "--allow-unregistered-dialect"], input=module, text=True, check=True)


def test_what_only_an_assertion_needs_is_left_out(read):
    check = placeholder("limit") + float_op("ok", "Frobnicate", "x", "limit") + node("check", "Assert", "ok")
    module = read(X + check + float_op("y", "Neg", "x", "^check"))
    assert (ops(module), ports(module)) == (["Neg"], ["x", "y"])


def test_leftovers_are_not_outputs(read):
    leftovers = (
        constant("unused", "DT_FLOAT", [], "")
        + float_op("unused/read", "Identity", "unused")
        + constant("save/Const", "DT_STRING", [], 'string_val: "model"')
        + node("save/control_dependency", "Identity", "save/Const", T="type: DT_STRING")
        + node("init", "NoOp", "^y")
        + placeholder("labels", 2)
    )
    assert ports(read(NEGATED + leftovers)) == ["x", "y"]


def test_one_output_of_a_node_can_be_fed_and_another_computed(read):
    graph = X + node("rows", "Unpack", "x", T=FLOAT, num="i: 2") + float_op("y", "Sub", "rows", "rows:1")
    module = read(graph, "--input-arrays", "x,rows:1", "--output-arrays", "y,rows:0")
    assert ports(module) == ["x", "rows:1", "y", "rows:0"]
    assert re.search(r'"tf\.Sub"\(%\w+(#0)?, %arg1\)', module)


def test_a_shape_from_the_user_overrules_the_placeholder(read):
    assert "%arg0: tensor<7xf32>" in read(NEGATED, "--input-shape", "x=7")


@pytest.mark.parametrize(("producer", "expected"), [(21, "tensor<*xf32>"), (22, "tensor<f32>")])
def test_an_empty_shape_once_meant_unknown(read, producer, expected):
    graph = placeholder("x") + float_op("y", "Neg", "x") + f"versions {{ producer: {producer} }}"
    assert f"%arg0: {expected}" in read(graph)


def test_a_default_holds_unless_the_placeholder_is_named(read):
    rate = constant("half", "DT_FLOAT", [], "float_val: 0.5")
    rate += node("rate", "PlaceholderWithDefault", "half", dtype=FLOAT, shape="shape {}")
    graph = X + rate + float_op("y", "Mul", "x", "rate")
    assert ports(read(graph)) == ["x", "y"]
    assert ports(read(graph, "--input-shape", "rate=")) == ["x", "rate", "y"]
    assert ops(read(graph, "--input-arrays", "x,rate")) == ["Mul"]
    assert "'rate' takes its default" in read(rate + float_op("y", "Neg", "rate"))


NESTED = "".join(function(f"f{n}", node("call", f"f{n + 1}", "a"), result="call:b:0") for n in range(300))
REFUSED = {
    "cycle": (
        float_op("a", "Neg", "c") + float_op("b", "Neg", "a") + float_op("c", "Neg", "b"),
        "cycle: 'a' -> 'b' -> 'c' -> 'a'",
    ),
    "variable": (node("w", "VariableV2", dtype=FLOAT) + float_op("y", "Mul", "x", "w"), "not frozen"),
    "recursion": (
        node("y", "again", "x") + function("again", node("call", "again", "a"), result="call:b:0"),
        "'again' is recursive",
    ),
    "deep_calls": (node("y", "f0", "x") + NESTED + function("f300"), "nested more than 200 deep"),
    "missing_function": (
        node("y", "PartitionedCall", "x", f='func { name: "gone" }', Tout=f"list {{ {FLOAT} }}"),
        "'gone', which its library lacks",
    ),
    "unknown_effect": (
        node("y", "f", "x") + function("f", node("note", "Journal", "a"), must_run="note"),
        "'Journal' is not supported",
    ),
    "misspelt_field": ('node { name: "y" op: "Neg" inptu: "x" }', "did you mean 'input'"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_cause_is_named(read, name):
    nodes, cause = REFUSED[name]
    assert cause in read(X + nodes, status=1)


LOOP = (
    float_op("enter", "Enter", "x")
    + float_op("merge", "Merge", "enter", "next")
    + float_op("switch", "Switch", "merge", "merge")
    + float_op("next", "NextIteration", "switch:1")
    + float_op("y", "Exit", "switch")
)


def test_a_loop_that_only_an_assertion_needs_is_left_out(read):
    assert ops(read(X + LOOP + node("check", "Assert", "y") + float_op("z", "Neg", "x", "^check"))) == ["Neg"]


def test_a_placeholder_that_is_not_among_the_inputs(read):
    graph = X + placeholder("z", 3) + float_op("y", "Mul", "x", "z")
    assert "'z', which is not an input" in read(graph, "--input-arrays", "x", status=1)


def test_a_saved_model_file_alone_asks_for_its_folder(shared_smelt, tmp_path):
    (tmp_path / "copy.pb").write_bytes((MODELS / "dense" / "model" / "saved_model.pb").read_bytes())
    assert "folder" in shared_smelt("compile", tmp_path / "copy.pb", "-o", "-", status=1).stderr
