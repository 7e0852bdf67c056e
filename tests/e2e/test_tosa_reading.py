"""TOSA text that smelt does not write itself: MLIR's native code is the reference."""

import random
import re

import numpy as np
import pytest

from tests.support.cases import assert_close
from tests.support.nn_ops import Constant, data, ints, literal, tensor_type
from tests.support.tosa import interpret, pipe, run_natively


def zero(dtype, value=0):
    return ints([value], dtype)


def module(op, operands, result, attributes):
    """An operand is an input, a constant, or a list for a shape."""
    arguments, lines, types = [], [], []
    for index, x in enumerate(operands):
        if isinstance(x, list):
            types.append(f"!tosa.shape<{len(x)}>")
            values = f"dense<{x}> : tensor<{len(x)}xindex>"
            lines.append(f"%arg{index} = tosa.const_shape {{values = {values}}} : () -> {types[-1]}")
        elif isinstance(x, Constant):
            types.append(tensor_type([x.array]))
            values = f"{literal(x.array)} : {types[-1]}"
            lines.append(f'%arg{index} = "tosa.const"() <{{values = {values}}}> : () -> {types[-1]}')
        else:
            types.append(tensor_type([x]))
            arguments.append(f"%arg{index}: {types[-1]}")
    names, kind = ", ".join(f"%arg{index}" for index in range(len(types))), tensor_type([result])
    lines.append(f"%y = tosa.{op} {names} {{{attributes}}} : ({', '.join(types)}) -> {kind}")
    return "\n".join(
        [f"func.func @main({', '.join(arguments)}) -> {kind} {{", *lines, f"return %y : {kind} }}"]
    )


def like(*shape, dtype="float32"):
    return np.zeros(shape, dtype)


BYTES, WORDS = data(1, 4, 6, 2, dtype="int8"), data(4, 8, dtype="int32")
COUNTS = np.arange(32, dtype="int32").reshape(4, 8)
RESCALE = (
    "scale32 = true, input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = "
)
SCALES = [ints([1518500250, 1 << 30]), ints([33, 31], "int8"), zero("int8", -7), zero("int8", 20)]
POOL = "kernel = array<i64: 2, 3>, stride = array<i64: 2, 2>, pad = array<i64: 1, 1, 0, 1>, acc_type = i32"
GRID = [[6, 2, 3, 2], [-2, 0], [0, -1]]
CASES = {
    "clz": ([WORDS >> COUNTS], WORDS, ""),
    "logical_right_shift": ([WORDS, COUNTS], WORDS, ""),
    "arithmetic_right_shift": ([WORDS, COUNTS], WORDS, "round = true"),
    "mul": ([WORDS, WORDS >> 12, zero("int8", 21)], WORDS, ""),
    "negate": ([BYTES, zero("int8", 9), zero("int8", 100)], BYTES, ""),
    "table": (
        [data(50, dtype="int16"), Constant(data(513, dtype="int16") >> 2)],
        like(50, dtype="int32"),
        "",
    ),
    "rescale": ([BYTES, *SCALES], BYTES, RESCALE + "DOUBLE_ROUND"),
    "avg_pool2d": ([BYTES, zero("int8", 3), zero("int8", -9)], like(1, 3, 3, 2, dtype="int8"), POOL),
    "resize": ([data(1, 4, 6, 2), *GRID], like(1, 11, 8, 2), "mode = BILINEAR"),
    # For integers MLIR truncates a negative position, which TOSA rounds down, so this grid has none.
    "resize of bytes": (
        [BYTES, GRID[0], [2, 0], [4, -1]],
        like(1, 11, 8, 2, dtype="int32"),
        "mode = BILINEAR",
    ),
    "resize by nearest": ([BYTES, *GRID], like(1, 11, 8, 2, dtype="int8"), "mode = NEAREST_NEIGHBOR"),
    "scatter": ([data(2, 4, 3), np.int32([[3, 0], [1, 2]]), data(2, 2, 3)], like(2, 4, 3), ""),
    "transpose_conv2d": (
        [data(1, 3, 2, 2), Constant(data(4, 3, 2, 2)), Constant(data(4)), zero("float32"), zero("float32")],
        like(1, 7, 6, 4),
        "stride = array<i64: 2, 3>, out_pad = array<i64: -1, 1, 1, 0>, acc_type = f32",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op(shared_smelt, tmp_path, mlir_opt, name):
    operands, result, attributes = CASES[name]
    inputs = {f"arg{i}": x for i, x in enumerate(operands) if isinstance(x, np.ndarray)}
    source, reference = tmp_path / "model.mlir", tmp_path / "reference.mlir"
    source.write_text(module(name.split()[0], operands, result, attributes))
    reference.write_bytes(pipe(source.read_bytes(), mlir_opt, "--tosa-optional-decompositions"))
    [expected] = run_natively(mlir_opt, reference, list(inputs.values()), [result])
    assert_close(interpret(shared_smelt, source, inputs)[0], expected)


def test_a_wrong_result_type_is_an_error(shared_smelt, tmp_path):
    (tmp_path / "model.mlir").write_text(module("abs", [data(3)], like(4), ""))
    done = shared_smelt("compile", tmp_path / "model.mlir", "-o", tmp_path / "model.tflite", status=1)
    assert "'tosa.abs' gives tensor<3xf32>, not tensor<4xf32>" in done.stderr


@pytest.mark.parametrize("seed", range(2))
def test_mistyped_text_is_compiled_or_refused(shared_smelt, tmp_path, seed):
    chance = random.Random(seed)
    ops = re.findall(r"tosa\.\w+", shared_smelt("ops").stdout)
    slips = {
        r"-?\b\d+": ["0", "1", "-1", "7", "?", "99999999999"],
        r"[if]\d+": ["i1", "ui8", "i64", "f16"],
        r"tosa\.\w+": ops,
    }
    statuses = set()
    for _ in range(100):
        name = chance.choice(list(CASES))
        text, pattern = module(name.split()[0], *CASES[name]), chance.choice(list(slips))
        word = chance.choice(re.findall(pattern, text))
        (tmp_path / "model.mlir").write_text(
            re.sub(rf"(?<![\d%]){word}(?!\d)", chance.choice(slips[pattern]), text)
        )
        done = shared_smelt("compile", tmp_path / "model.mlir", "--target", "tosa", "-o", "-", status=None)
        assert done.returncode in (0, 1), done.stderr + (tmp_path / "model.mlir").read_text()
        statuses.add(done.returncode)
    assert statuses == {0, 1}
