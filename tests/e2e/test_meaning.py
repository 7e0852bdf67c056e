"""Small graphs on which a plausible shortcut gives a wrong value. The right ones are worked out by hand."""

import numpy as np
import pytest

from tests.support.onnx_models import Input, check, floats, node, parse, save

DIVIDENDS, DIVISORS = np.array([-7, 7, -8, 5]), np.array([2, -2, -3, 3])
ROW = np.float32([[[[-2, 3]], [[1, -4]]]])  # two channels of two cells


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("op", "attributes", "expected"),
    [("Div", {}, [-3, -3, 2, 1]), ("Mod", {}, [1, -1, -2, 2]), ("Mod", {"fmod": 1}, [-1, 1, -2, 2])],
)
def test_division_rounds_alike_folded_or_not(shared_smelt, tmp_path, op, attributes, expected, dtype, folded):
    x = DIVIDENDS.astype(dtype)
    example = node(op, x if folded else Input(x), DIVISORS.astype(dtype), **attributes)
    check(shared_smelt, tmp_path, example.giving(np.array(expected, dtype)))


def test_int64_keeps_its_high_bits(shared_smelt, tmp_path):
    text = """g (int64[n] x) => (int64[n] y, int64[1] largest) <int64 three = {3}> {
        y = Div(x, three)
        largest = ArgMax(x)
    }"""
    example = parse(text, [[7, 3 * 2**40 + 4, 3 * 2**40 + 5, -3 * 2**33 - 2]])
    check(
        shared_smelt, tmp_path, example.giving(np.array([2, 2**40 + 1, 2**40 + 1, -(2**33)]), np.array([2]))
    )


def test_a_lower_rank_operand_keeps_its_axis_and_side_across_layouts(shared_smelt, tmp_path):
    text = """g (float[1, 2, 1, 2] x, float[2] row) => (float[1, 2, 1, 2] y)
        <float[2, 2, 1, 1] swap = {0, 1, 1, 0}> {
        a = Conv(x, swap)
        b = Sub(row, a)
        y = Conv(b, swap)
    }"""
    check(
        shared_smelt, tmp_path, parse(text, [ROW, [10.0, 20.0]]).giving(np.float32([[[[12, 17]], [[9, 24]]]]))
    )


def test_a_scale_is_folded_only_where_nothing_else_sees_it(shared_smelt, tmp_path):
    text = """g (float[1, 2, 1, 2] x) => (float[] scaled, float[] activated, float[] along_width)
        <float[2, 2, 1, 1] shared = {0, 1, 1, 0},
         float[2, 1, 1] channels = {-2, 3}, float[2] cells = {-2, 3}> {
        a = Conv(x, shared)
        scaled = Mul(a, channels)
        negated = Neg(x)
        b = Conv(negated, shared)
        positive = Relu(b)
        activated = Mul(positive, channels)
        magnitude = Abs(x)
        c = Conv(magnitude, shared)
        along_width = Mul(c, cells)
    }"""
    expected = np.float32([[-2, 8, -6, 9], [0, -8, 6, 0], [-2, 12, -4, 9]]).reshape(3, *ROW.shape)
    check(shared_smelt, tmp_path, parse(text, [ROW]).giving(*expected))


def test_a_stateless_lstm_repeats_its_answer(shared_smelt, tmp_path):
    example = node("LSTM", Input(floats(3, 2, 4)), floats(1, 20, 4), floats(1, 20, 5), hidden_size=5)
    example.runs *= 2
    check(shared_smelt, tmp_path, example)


def test_a_count_of_elements_has_64_bits(shared_smelt, tmp_path):
    model = save(parse("g (float[65536, 65536, 3] x) => (int64 y) { y = Size(x) }"), tmp_path)
    assert f"dense<{3 * 2**32}>" in shared_smelt("compile", model, "-o", "-").stdout


@pytest.mark.parametrize(
    ("shape", "message"), [("4294967298", "at most 2147483647"), ("4294967296, 4294967296, 2", "limit")]
)
def test_a_size_past_a_limit_is_refused_and_never_wraps(shared_smelt, tmp_path, shape, message):
    model = save(parse(f"g (float[{shape}] x) => (float[] y) {{ y = Neg(x) }}"), tmp_path)
    assert message in shared_smelt("compile", model, "-o", tmp_path / "out.tflite", status=1).stderr
