"""ONNX's branches, loops, sequences and recurrent ops give onnxruntime's values."""

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.onnx_models import (
    Example,
    Input,
    check,
    floats,
    image,
    node,
    parse,
    run_in_onnxruntime,
    save,
)

SHORT, LONG = floats(2, 3), floats(5, 3)

GRAPHS = {
    "nested_if_captures": parse(
        """g (float[n, 3] x, bool a, bool[1] b) => (float[m, 3] y) {
            e = Exp(x)
            y = If(a) <else_branch = f () => (float[m, 3] r) { r = Concat<axis = 0>(x, e) },
                then_branch = t () => (float[m, 3] r) {
                    r = If(b) <then_branch = tt () => (float[m, 3] s) { s = Neg(e) },
                               else_branch = tf () => (float[m, 3] s) { s = Identity(x) }> }>
        }""",
        [SHORT, True, [True]],
        [LONG, False, [True]],
        [SHORT, True, [False]],
    ),
    "counted_loop_with_scan_output": parse(
        """g (float[n, 3] x, int64 count) => (float[n, 3] y, float[k, n, 3] all) {
            y, all = Loop(count, , x)
                <body = b (int64 i, bool c, float[n, 3] s) => (bool d, float[n, 3] t, float[n, 3] u) {
                d = Identity(c)
                f = Cast<to = 1>(i)
                t = Add(s, f)
                u = Sin(t) }>
        }""",
        [SHORT, 3],
        [LONG, 1],
        [LONG, 4],
    ),
    "while_loop_with_scan_output": parse(
        """g (float[n, 3] x, int64 last) => (float[n, 3] y, float[k, n, 3] all) <bool yes = {1}> {
            y, all = Loop("", yes, x)
                <body = b (int64 i, bool c, float[n, 3] s) => (bool d, float[n, 3] t, float[n, 3] u) {
                d = Less(i, last)
                t = Add(s, x)
                u = Cos(t) }>
        }""",
        [SHORT, 2],
        [LONG, 0],
    ),
    "stack_that_grows_from_nothing": parse(
        """g (float[2, 3] x, int64 last) => (float[k, 2, 3] all) <bool yes = {1}> {
            y, all = Loop("", yes, x)
                <body = b (int64 i, bool c, float[2, 3] s) => (bool d, float[2, 3] t, float[2, 3] u) {
                d = Less(i, last)
                t = Add(s, x)
                u = Identity(s) }>
        }""",
        [SHORT, 2],
        [SHORT, 0],
    ),
    "growing_state": parse(
        """g (float[2, 3] x, int64 count, bool go) => (float[m, 3] y) {
            y = Loop(count, go, x) <body = b (int64 i, bool c, float[m, 3] s) => (bool d, float[k, 3] t) {
                d = Identity(c)
                e = Tanh(s)
                t = Concat<axis = 0>(e, x) }>
        }""",
        [SHORT, 3, True],
        [SHORT, 0, True],
        [SHORT, 3, False],
        [SHORT, 2, True],
    ),
    "condition_on_a_growing_size": parse(
        """g (float[2, 3] x) => (float[m, 3] y) <int64 count = {9}, int64 most = {20}, bool yes = {1}> {
            y = Loop(count, yes, x) <body = b (int64 i, bool c, float[m, 3] s) => (bool d, float[k, 3] t) {
                t = Concat<axis = 0>(s, x)
                size = Size(t)
                d = Less(size, most) }>
        }""",
        [SHORT],
    ),
    "appending_at_run_time": parse(
        """g (float[n, 3] x) => (float[3, m] stacked, float[k] joined) {
            rows = SplitToSequence<keepdims = 0>(x)
            count = SequenceLength(rows)
            empty = SequenceEmpty()
            all = Loop(count, , empty)
                <body = b (int64 i, bool c, seq(float[3]) s) => (bool d, seq(float[3]) t) {
                d = Identity(c)
                row = SequenceAt(rows, i)
                e = Exp(row)
                t = SequenceInsert(s, e) }>
            stacked = ConcatFromSequence<axis = 1, new_axis = 1>(all)
            joined = ConcatFromSequence<axis = 0>(all)
        }""",
        [SHORT],
        [LONG],
    ),
    "unrolled_over_unequal_parts": parse(
        """g (float[5, 3] x) => (float[m, 3] y) <int64 two = {2}, int64 zero = {0}> {
            parts = SplitToSequence(x, two)
            count = SequenceLength(parts)
            empty = SequenceEmpty()
            all = Loop(count, , empty)
                <body = b (int64 i, bool c, seq(float[k, 3]) s) => (bool d, seq(float[k, 3]) t) {
                d = Identity(c)
                part = SequenceAt(parts, i)
                t = SequenceInsert(s, part, zero) }>
            fewer = SequenceErase(all)
            mapped = SequenceMap(fewer) <body = m (float[k, 3] a) => (float[k, 3] b) { b = Neg(a) }>
            y = ConcatFromSequence<axis = 0>(mapped)
        }""",
        [LONG],
    ),
    "scan_axes_and_directions": parse(
        """g (float[3] start, float[3, n] x, float[n, 3] z) => (float[3] y, float[3, n] all) {
            y, all = Scan(start, x, z) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
                scan_input_directions = [1, 0],
                scan_output_axes = [1], scan_output_directions = [1],
                body = b (float[3] s, float[3] a, float[3] c) => (float[3] t, float[3] u) {
                    m = Mul(s, a)
                    t = Add(m, c)
                    u = Neg(t) }>
        }""",
        [floats(3), floats(3, 2), SHORT],
        [floats(3), floats(3, 5), LONG],
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs(shared_smelt, tmp_path, name):
    check(shared_smelt, tmp_path, GRAPHS[name])


def recurrent(op, direction="forward", lengths=None, **attributes):
    gates, states = {"RNN": (1, 1), "GRU": (3, 1), "LSTM": (4, 2)}[op]
    count, hidden = 2 if direction == "bidirectional" else 1, 4
    operands = [image(5, 3, 2), floats(count, gates * hidden, 2), floats(count, gates * hidden, hidden) / 2]
    operands += [floats(count, 2 * gates * hidden), lengths, floats(count, 3, hidden)]
    if op == "LSTM":
        operands += [-floats(count, 3, hidden), floats(count, 3 * hidden)]
    return node(op, *operands, outputs=1 + states, hidden_size=hidden, direction=direction, **attributes)


@pytest.mark.parametrize("op", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("lengths", [None, Input(np.array([5, 1, 3], np.int32))], ids=["full", "ragged"])
def test_recurrent_ops(shared_smelt, tmp_path, op, direction, lengths):
    check(shared_smelt, tmp_path, recurrent(op, direction, lengths).with_unknown_sizes(0))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"clip": 0.5}),
        ("LSTM", {"clip": 0.5}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "LeakyRelu", "Softsign"],
                "activation_alpha": [0.3, 0.2],
                "activation_beta": [0.4],
            },
        ),
        ("RNN", {"activations": ["ScaledTanh"], "activation_alpha": [2.0], "activation_beta": [0.5]}),
    ],
)
def test_recurrent_attributes(shared_smelt, tmp_path, op, attributes):
    check(shared_smelt, tmp_path, recurrent(op, **attributes))


def test_batch_first_layout_with_unknown_batch_and_length(shared_smelt, tmp_path):
    options = {"outputs": 3, "hidden_size": 4, "direction": "bidirectional"}
    operands = [image(5, 3, 2), floats(2, 16, 2), floats(2, 16, 4)]
    inputs = [floats(5, 3, 2), floats(2, 6, 2)]
    time_first = node("LSTM", *operands, **options).with_unknown_sizes(0, 1).model
    outputs = run_in_onnxruntime(Example(time_first, [{"x0": x.swapaxes(0, 1)} for x in inputs]))
    expected = [[y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)] for y, h, c in outputs]
    batch_first = node("LSTM", *operands, layout=1, **options).with_unknown_sizes(0, 1).model
    check(shared_smelt, tmp_path, Example(batch_first, [{"x0": x} for x in inputs], expected))


SQUEEZE_IF_ONE = """g (float[3, n] x) => (float[] y) <int64[1] one = {1}> {
    size = Shape<start = 1>(x)
    is_one = Equal(size, one)
    y = If(is_one) <then_branch = t () => (float[] r) { r = Squeeze(x, one) },
                    else_branch = e () => (float[] r) { r = Identity(x) }>
}"""


def test_a_squeeze_of_an_unknown_size_warns_and_fails_loudly_on_other_sizes(shared_smelt, tmp_path):
    report = shared_smelt.compile(save(parse(SQUEEZE_IF_ONE), tmp_path), tmp_path / "out.tflite")
    assert [note["severity"] for note in report["diagnostics"]] == ["warning"]
    artifact = LiteModel(tmp_path / "out.tflite")
    np.testing.assert_array_equal(artifact.run({"x": floats(3, 1)})["y"], floats(3, 1)[:, 0])
    with pytest.raises(RuntimeError):
        artifact.run({"x": floats(3, 2)})


def test_a_branch_that_the_sizes_rule_out_is_not_converted(shared_smelt, tmp_path):
    model = save(parse(SQUEEZE_IF_ONE), tmp_path)
    report = shared_smelt.compile(model, tmp_path / "out.tflite", "--input-shape", "x=3,2")
    assert (report["outputs"][0]["shape"], report["diagnostics"]) == ([3, 2], [])


def test_unsupported_ops_in_subgraphs_are_listed_with_the_rest(shared_smelt, tmp_path):
    example = parse(
        """g (float[3] x, bool c) => (float[3] y) {
            a = local.First(x)
            y = If(c) <then_branch = t () => (float[3] r) { r = local.Second(a) },
                       else_branch = e () => (float[3] s) { s = local.Third(x) }>
        }"""
    )
    error = shared_smelt("compile", save(example, tmp_path), "-o", tmp_path / "out.tflite", status=1).stderr
    for line in ["onnx.local.First (1: 'a')", "onnx.local.Second (1: 'r')", "onnx.local.Third (1: 's')"]:
        assert line in error
