"""Slices and sequences whose sizes are known only at run time, against onnxruntime."""

import pytest

from tests.support.onnx_models import check, floats, image, node, parse

ROWS = [floats(4, 3)], [floats(2, 3)], [floats(1, 3)]


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(0, 0, 1), (-3, 0, 2), (3, 2, 1), (-1, -2, 1), (3, -1, -1), (1, 2, -1), (-3, 3, 1), (3, 0, -1)],
)
def test_a_slice_of_an_unknown_size_may_be_empty(shared_smelt, tmp_path, start, end, step):
    example = node("Slice", image(2, 5, 3), [start], [end], [1], [step]).with_unknown_sizes(1)
    check(shared_smelt, tmp_path, example)


def test_a_slice_that_ends_at_0_adds_nothing(shared_smelt, tmp_path):
    text = """g (float[n, 3] x) => (float[?, 3] y) <int64[1] zero = {0}> {
        none = Slice(x, zero, zero)
        y = Concat<axis = 0>(none, x)
    }"""
    check(shared_smelt, tmp_path, parse(text, *ROWS))


@pytest.mark.parametrize("axes", ["", ", axes"])
def test_slice_bounds_of_unknown_length(shared_smelt, tmp_path, axes):
    text = f"""g (float[4, 5, 3] x, int64[n] starts, int64[n] ends) => (float[?, ?, ?] y)
    <int64[2] axes = {{2, 0}}> {{
        y = Slice(x, starts, ends{axes})
    }}"""
    runs = [[[1, -3], [2**40, -1]], *([] if axes else [[[1], [3]], [[0, 1, 1], [2, 4, 2]]])]
    check(shared_smelt, tmp_path, parse(text, *([floats(4, 5, 3), *bounds] for bounds in runs)))


def joined(item, state, axis):
    """A loop over x's rows that appends `item` and carries h, which starts as x."""
    text = f"""g (float[n, 3] x) => (float[?, ?] y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] far = {{99}}> {{
        size = Shape<end = 1>(x)
        rounds = Squeeze(size)
        empty = SequenceEmpty()
        all, last = Loop(rounds, "", empty, x) <body = b
        (int64 i, bool go, seq(float) s, float[?, ?] h) => (bool on, seq(float) t, float[?, ?] next) {{
            on = Identity(go)
            end = Add(i, one)
            item = {item}
            next = {state}
            t = SequenceInsert(s, item)
        }}>
        y = ConcatFromSequence<axis = {axis}>(all)
    }}"""
    return parse(text, *ROWS)


@pytest.mark.parametrize(
    ("item", "state", "axis"),
    [
        ("Slice(x, zero, end, zero)", "Neg(h)", 0),
        ("Slice(h, zero, end, one)", "Neg(h)", -1),
        ("Neg(h)", "Slice(h, one, far, zero)", 0),
        ("Neg(h)", "Slice(h, zero, one, one)", 1),
        ("Neg(h)", "Concat<axis = 1>(h, x)", 1),
        ("Neg(h)", "Add(h, x)", 1),
    ],
)
def test_a_loop_appends_tensors_of_several_sizes(shared_smelt, tmp_path, item, state, axis):
    check(shared_smelt, tmp_path, joined(item, state, axis))


def test_a_split_into_an_unknown_number_of_ones(shared_smelt, tmp_path):
    text = """g (float[n, 3] x) => (float[1, 3] y) <int64 last = {-1}> {
        size = Shape<end = 1>(x)
        ones = ConstantOfShape<value = int64[1] {1}>(size)
        rows = SplitToSequence(x, ones)
        y = SequenceAt(rows, last)
    }"""
    check(shared_smelt, tmp_path, parse(text, *ROWS))
