"""--rewrite and --rules, judged by what the rewritten model computes."""

import re

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.nn_module import Module
from tests.support.nn_ops import Constant
from tests.support.paths import MODELS

ADD = MODELS / "add" / "add.pbtxt"
X = np.array([[-2.0, -0.5, 1.0], [3.0, 0.25, 7.0]], np.float32)
Y = X[::-1] * 3 + 1
C = np.array([1.0, 3.0, 5.0], np.float32)


def constant(value, dtype=np.float32):
    return Constant(np.array(value, dtype))


def build(expression):
    """A module of the inputs X and Y, from `lambda op, x, y: ...`."""
    module = Module()
    x, y = module.value(X), module.value(Y)
    module.outputs.append(expression(module.op, x, y))
    return module


def twice_constant(op, x, _):
    c = op("neg", constant(C))
    return op("sub", x, op("add", c, c))


# The rules, the model, and what it must then give.
REWRITES = {
    "plain": ("add(x, y) -> mul(x, y)", lambda op, x, y: op("add", x, y), X * Y),
    "before folding": ("add(x, y) -> mul(x, y)", twice_constant, X - C * C),
    "no loop": ("add(x, y) -> add(add(x, y), y)", lambda op, x, y: op("add", x, y), X + Y + Y),
    "no ping-pong": (
        "add(x, y) -> sub(x, y); sub(x, y) -> add(x, y)",
        lambda op, x, y: op("add", op("sub", x, y), x),
        Y,
    ),
    "first rule wins": ("neg(x) -> abs(x)\nneg(x) -> x", lambda op, x, y: op("neg", x), abs(X)),
    "nested and commuted": (
        "add(neg(x), y) -> mul(x, y)",
        lambda op, x, y: op("add", y, op("neg", x)),
        X * Y,
    ),
    "order kept": ("sub(neg(x), y) -> x", lambda op, x, y: op("sub", y, op("neg", x)), Y + X),
    "same operand": ("add(x, x) -> x", lambda op, x, y: op("add", op("add", x, x), y), X + Y),
    "equal constants": (
        "add(c, c) -> c",
        lambda op, x, y: op("mul", x, op("add", constant(C), constant(C))),
        X * C,
    ),
    "going back": (
        "mul(add(a, b), a) -> b",
        lambda op, x, y: op("mul", y, op("add", x, y)),
        X,
    ),
    "by value": (
        "mul(x, 0.1) -> add(x, 7)",
        lambda op, x, y: op("mul", op("mul", constant([0.1] * 3), x, shape="2x3x"), constant(2)),
        (X + 7) * 2,
    ),
    "by list": (
        "add(x, [1, 3, 5]) -> mul(x, [2, 0, -1])",
        lambda op, x, y: op("add", x, constant(C)),
        X * [2, 0, -1],
    ),
    "other list": ("add(x, [1, 3, 4]) -> x", lambda op, x, y: op("add", x, constant(C)), X + C),
    "lone number": ("sub(x, y) -> 4", lambda op, x, y: op("sub", x, y), np.full_like(X, 4)),
    "attribute as operand": (
        "leaky_relu(x, alpha=a) -> add(x, a) if a == 0.2",
        lambda op, x, y: op("leaky_relu", op("leaky_relu", x, alpha=0.2), alpha=0.5),
        np.maximum(X + np.float32(0.2), (X + np.float32(0.2)) / 2),
    ),
    "constant as attribute": (
        "max(x, c) -> clamp(x, min=c, max=inf) if constant(c)",
        lambda op, x, y: op("max", constant(0.5), x, shape="2x3x"),
        np.maximum(X, 0.5),
    ),
    "default attribute": (
        "cumsum(x, reverse=false) -> cumsum(x, reverse=true)",
        lambda op, x, y: op("cumsum", x, axis=1),
        np.cumsum(X[:, ::-1], 1)[:, ::-1],
    ),
    "other attributes": (
        "cumsum(x, **rest) -> cumprod(x, **rest)",
        lambda op, x, y: op("cumsum", x, axis=1),
        np.cumprod(X, 1),
    ),
    "axes from the end": (
        "cumsum(x, axis=-1) -> sub(x, reduce_max(x, axes=[-1], keep_dims=true))",
        lambda op, x, y: op("cumsum", op("cumsum", x, axis=1), axis=0),
        np.cumsum(X - X.max(-1, keepdims=True), 0),
    ),
    "new axes from the end": (
        "sub(x, y) -> squeeze(expand_dims(reduce_max(stack(x, y, axis=-1), axes=[2]), axes=[-2]), axes=[1])",
        lambda op, x, y: op("sub", x, y),
        np.maximum(X, Y),
    ),
    "any operands": (
        "concat(first, rest...) -> concat(rest..., first)",
        lambda op, x, y: op("concat", x, y, op("neg", x), axis=0),
        np.concatenate([Y, -X, X]),
    ),
    "named op": (
        "r @ add(_, _) -> relu(r)",
        lambda op, x, y: op("neg", op("add", x, y)),
        -np.maximum(X + Y, 0),
    ),
    "sizes": (
        "neg(x) -> reshape(transpose(x, permutation=[1, 0]), [2, -1])",
        lambda op, x, y: op("neg", x),
        X.T.reshape(2, 3),
    ),
    "select": ("abs(x) -> select(less(x, 0), -1, 1)", lambda op, x, y: op("abs", x), np.sign(X)),
    "picked result": ("neg(x) -> top_k(x, 3)[0]", lambda op, x, y: op("neg", x), np.sort(X)[:, ::-1]),
    "constant guard": (
        "add(x, c) -> mul(x, c) if constant(c) and rank(c) == 1 and type(x) == float32 and dim(x, -1) > 2",
        lambda op, x, y: op("add", op("add", constant(C), x, shape="2x3x"), y),
        X * C + Y,
    ),
    "failing guards": (
        "neg(x) -> x if rank(x) != 2; neg(x) -> x if type(x) == i32; neg(x) -> x if not one_use(x)",
        lambda op, x, y: op("neg", x),
        -X,
    ),
}


@pytest.mark.parametrize(("rules", "expression", "expected"), REWRITES.values(), ids=REWRITES)
def test_a_rewritten_model_gives_the_right_values(shared_smelt, tmp_path, rules, expression, expected):
    module = build(expression)
    np.savez(tmp_path / "in.npz", **module.inputs)
    flags = ["--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--rewrite", rules, "--check-each"]
    shared_smelt("run", module.write(tmp_path / "m.mlir"), *flags)
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["result0"], expected, rtol=1e-6)


@pytest.mark.parametrize("pipeline", [[], ["--pipeline", "cse"], ["--pipeline", "tf-to-nn-pipeline, cse"]])
def test_rules_reach_the_artifact_and_are_counted(shared_smelt, tmp_path, pipeline):
    rules = ["--rewrite", "add(x, y) -> mul(x, y)", "--rewrite", "relu(x)  ->  x"]
    report = shared_smelt.compile(ADD, tmp_path / "m.tflite", *rules, *pipeline)
    assert [(note["severity"], note["message"]) for note in report["diagnostics"]][-2:] == [
        ("warning", "the rule 'relu(x) -> x' matched nothing"),
        ("remark", "the rule 'add(x, y) -> mul(x, y)' matched 1 time"),
    ]
    a = np.arange(4, dtype=np.int32)
    assert LiteModel(tmp_path / "m.tflite", False).run({"input0": a, "input1": a + 1})["Add"].tolist() == [
        0,
        2,
        6,
        12,
    ]


def test_a_dump_from_before_the_rules_carries_them(shared_smelt, tmp_path):
    report = shared_smelt.compile(ADD, tmp_path / "a.tflite", "--rewrite", "add(x, y) -> mul(x, y)")
    (tmp_path / "dump.mlir").write_text(
        shared_smelt("ir", report["job"], "--after", "import", "--full").stdout
    )
    assert (
        shared_smelt.compile(tmp_path / "dump.mlir", tmp_path / "b.tflite")["artifact"] == report["artifact"]
    )


def test_a_replacement_may_be_a_custom_call(shared_smelt, tmp_path):
    model = build(lambda op, x, y: op("add", op("leaky_relu", x, alpha=0.5), y)).write(tmp_path / "m.mlir")
    rule = 'add(leaky_relu(x, **rest), y) -> custom_call("acme.fused", x, y, config="a;#b", **rest)'
    text = shared_smelt("compile", model, "-o", "-", "--rewrite", rule).stdout
    assert '{attributes = {alpha = 0.5 : f32}, config = "a;#b", target = "acme.fused"}' in text
    assert "nn.add" not in text


@pytest.mark.parametrize(
    ("replacement", "reason"),
    [
        ("less(x, y)", "it gives tensor<4xi1> in place of tensor<4xi32>"),
        ("sqrt(x)", "'nn.sqrt'"),
        ("mul(x, 0.5)", "0.5 is no number of type i32"),
        ("mul(x, 4294967296)", "4294967296 is no number of type i32"),
        ("mul(x, [1, 2, 3])", "cannot broadcast"),
        ("softmax(x)", "needs the attribute 'axis'"),
        ("cumsum(x, axis=y)", "'y' is not a constant"),
    ],
)
def test_an_ill_typed_result_names_the_rule_and_node(shared_smelt, replacement, reason):
    rule = f"add(x, y) -> {replacement}"
    error = shared_smelt("compile", ADD, "-o", "-", "--rewrite", rule, status=1).stderr.splitlines()[0]
    assert error.startswith(f"Add: error: the rule '{rule}' gives an ill-typed result at the node 'Add': ")
    assert reason in error


def test_a_rule_that_breaks_a_later_op_is_named(shared_smelt, tmp_path):
    def reshaped(op, x, _):
        sizes = op("add", constant([1, 1], np.int32), constant([2, 1], np.int32), shape="2x")
        return op("reshape", x, sizes, shape="3x2x")

    model = build(reshaped).write(tmp_path / "m.mlir")
    error = shared_smelt("compile", model, "-o", "-", "--rewrite", "add(x, y) -> mul(x, y)", status=1).stderr
    assert "the rule 'add(x, y) -> mul(x, y)' gives an ill-typed result: further on, 'nn.reshape'" in error


CLEAN = "add(x, y) -> mul(x, y) if type(x) == i32\nrelu(x) -> x\n"
SAVED_FORMS = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": ("\n \t\n" + CLEAN.replace("\n", " \n\n")).encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "comments": ('# "café\n' + CLEAN.replace("\n", " // a; b\n")).encode(),
    "joined": CLEAN.replace(" if", " \\ # why\r\n   if").encode(),
    "letter case": b"Add(x, y) -> NN.MUL(x, y) IF Type(x) == I32\nReLU(x) -> x",
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_rule_file_reads_the_same_however_it_was_saved(shared_smelt, tmp_path, content):
    (tmp_path / "mes règles.txt").write_bytes(content)
    expected = shared_smelt("compile", ADD, "-o", "-", "--rewrite", CLEAN)
    got = shared_smelt("compile", ADD, "-o", "-", "--rules", tmp_path / "mes règles.txt")
    assert "nn.mul" in got.stdout
    assert (got.stdout, got.stderr.lower().replace("nn.", "")) == (expected.stdout, expected.stderr.lower())


BAD_LINES = {
    "add(x, y) mul(x, y)": "expected '->'",
    "add(x, y) -> mul(x, y": "expected ',' or ')'",
    "add(x, y) ->": "expected an op, a name or a number",
    "add(x, y) -> mul(x, z)": "the pattern does not capture 'z'",
    "add(x, y) -> mull(x, y)": "did you mean 'mul'",
    "add(x, y) -> multiply(x, y)": "did you mean 'mul'",
    "add(x) -> x": "'add' takes 2 operands, not 1",
    "x -> x": "a rule starts with an op",
    "while(x) -> x": "has regions",
    "softmax(x, axes=1) -> x": "has no attribute 'axes'; it has 'axis'",
    "softmax(x, axis=0.5) -> x": "takes a whole number",
    'pad(x, p, f, mode="mirror") -> x': "takes one of constant|reflect",
    "neg(x) -> add(x, [[1], [2, 3]])": "must have 1 items",
    "neg(x) -> x if size(x) == 1": "unknown guard 'size'",
    "neg(x) -> x if type(x) == 1": "an element type is compared with another",
    "neg(x) -> x if constant(x) or one_use(x)": "expected 'and' or the end",
    "neg(x) -> x \0": "expected 'if' or the end",
    'neg(x) -> custom_call("f, x)': "this string does not end",
    "neg(" * 5000: "more than 200 ops",
    "add(x, " * 11 + "x" + ")" * 11 + " -> x": "more than 10 commutative ops",
}


@pytest.mark.parametrize(("line", "message"), BAD_LINES.items(), ids=range(len(BAD_LINES)))
def test_a_bad_line_is_named(shared_smelt, tmp_path, line, message):
    rules = tmp_path / "my.rules"
    rules.write_bytes(f"\ufeff# first\r\n\r\n{line}\r\nrelu(x) -> x\r\n".encode())
    error = shared_smelt("compile", ADD, "-o", "-", "--rules", rules, status=1).stderr
    assert re.match(rf"{re.escape(str(rules))}:3:\d+: error: .*{re.escape(message)}", error), error


def test_an_edited_rule_file_is_no_cache_hit(shared_smelt, tmp_path):
    for name in ("mul", "sub"):
        (tmp_path / "r").write_text(f"add(x, y) -> {name}(x, y)")
        assert f"nn.{name}" in shared_smelt("compile", ADD, "-o", "-", "--rules", tmp_path / "r").stdout


def test_a_bad_or_empty_rewrite_is_refused(shared_smelt):
    assert "^" in shared_smelt("compile", ADD, "-o", "-", "--rewrite", "add(x, y) => x", status=1).stderr
    assert "holds no rule" in shared_smelt("compile", ADD, "-o", "-", "--rewrite", " ", status=2).stderr
