"""nn ops at their edges: XLA must agree with the interpreter, and so must the text once it is read back."""

import re

import numpy as np
import pytest

from tests.support.cases import assert_close
from tests.support.nn_ops import Constant, Element, data, ints, module_text

xla = pytest.importorskip("tests.support.xla", reason="JAX is not installed")

ODD = np.array(
    [[0.0, -0.0, np.nan, 1, np.inf, 1, -np.inf, -np.nan], [2, 2, -0.0, 0.0, 3e9, -2.5, 300, -3e9]], "f4"
)
IMAGE, BYTES = data(2, 7, 6, 4), data(9, 1, dtype="int8")
DIVISORS = np.array([-128, -7, -1, 1, 3, 127], "i1")
POINTS = np.array([[[1], [0], [1]], [[6], [2], [2]]], "i4")
FILTER, BIAS = Constant(data(6, 3, 2, 2)), Constant(data(6))

# The op, its operands, its attributes, and each result's shape and type.
CASES = [
    *[("cast", [ODD], {"type": Element(t)}, [((2, 8), t)]) for t in ("int8", "uint32", "int64", "bool")],
    *[(op, [BYTES, DIVISORS], {}, [((9, 6), "i1")]) for op in ("div", "rem", "floor_div", "floor_mod")],
    *[(op, [data(9, 1), data(6)], {}, [((9, 6), "f4")]) for op in ("floor_div", "floor_mod")],
    *[
        (op, [BYTES.astype(t), DIVISORS.astype(t)], {}, [((9, 6), t)])
        for op in ("shift_left", "shift_right")
        for t in ("i1", "u2")
    ],
    *[(op, [BYTES.astype("u1")], {}, [((9, 1), "u1")]) for op in ("abs", "sign", "neg")],
    ("pow", [np.array([[-1], [1], [3]], "i4"), np.array([-3, -2, 0, 5], "i4")], {}, [((3, 4), "i4")]),
    ("pow", [np.array([[-1], [0], [1]], "i4"), np.array([0, 64, 65], "i4")], {}, [((3, 3), "i4")]),
    ("less", [data(4, 1, dtype="bool"), data(5, dtype="bool")], {}, [((4, 5), "?")]),
    *[(op, [ODD], {"axis": 1}, [((2,), "i8")]) for op in ("arg_max", "arg_min")],
    ("top_k", [ODD, ints(7)], {}, [((2, 7), "f4"), ((2, 7), "i4")]),
    *[
        (op, [data(3, 4, dtype=t)], {"axes": [0]}, [((4,), t)])
        for op in ("reduce_max", "reduce_min")
        for t in ("bool", "uint64", "int16")
    ],
    ("reduce_sum", [np.ones(5000, "f2")], {"axes": [0]}, [((), "f2")]),
    ("reduce_max", [data(0, 3)], {"axes": [0]}, [((3,), "f4")]),
    *[
        ("cumsum", [IMAGE], {"axis": 1, "exclusive": True, "reverse": r}, [(IMAGE.shape, "f4")])
        for r in (False, True)
    ],
    (
        "one_hot",
        [np.array([-1, 2, 3], "i4"), ints(3), np.float32(5), np.float32(1)],
        {"axis": 0},
        [((3, 3), "f4")],
    ),
    *[
        ("pad", [data(4, 5), ints([[2, -1], [-1, 3]]), np.float32(7)], {"mode": m}, [((5, 7), "f4")])
        for m in ("constant", "reflect", "wrap")
    ],
    (
        "slice",
        [IMAGE, ints([5, 1]), ints([-99, 9])],
        {"axes": [1, 2], "steps": [-2, 3]},
        [((2, 3, 2, 4), "f4")],
    ),
    ("tile", [data(2, 3), ints([3, 2])], {}, [((6, 6), "f4")]),
    ("gather", [IMAGE, POINTS % 6], {"axis": 2, "batch_dims": 1}, [((2, 7, 3, 1, 4), "f4")]),
    ("gather_nd", [IMAGE, POINTS], {"batch_dims": 1}, [((2, 3, 6, 4), "f4")]),
    *[
        ("scatter_nd", [data(7, 2), POINTS, data(2, 3, 2)], {"reduction": r}, [((7, 2), "f4")])
        for r in ("replace", "mul")
    ],
    (
        "matmul",
        [data(2, 1, 4, 3), data(5, 6, 4)],
        {"transpose_a": True, "transpose_b": True},
        [((2, 5, 3, 6), "f4")],
    ),
    (
        "conv",
        [IMAGE, FILTER, BIAS],
        {"groups": 2, "strides": [2, 1], "padding": "same_lower"},
        [((2, 4, 6, 6), "f4")],
    ),
    (
        "conv_transpose",
        [IMAGE, FILTER, BIAS, ints([10, 13])],
        {"groups": 2, "strides": [2, 2], "pads": [4, 1, 0, 0]},
        [((2, 10, 13, 6), "f4")],
    ),
    *[
        (
            op,
            [IMAGE],
            {
                "window": [3, 2],
                "strides": [2, 2],
                "dilations": [1, 2],
                "pads": [1, 0, 1, 1],
                "ceil_mode": True,
            },
            [((2, 4, 4, 4), "f4")],
        )
        for op in ("max_pool", "average_pool")
    ],
    ("quantize", [data(9, 3) * 9, ints(0.1, "f4"), ints(3, "i1")], {}, [((9, 3), "i1")]),
]


def write_module(path, op, operands, attributes, results):
    text = module_text(op, attributes, [operands], [[np.zeros(*result) for result in results]])
    path.write_text(re.sub(r" \{smelt.name = \S+\}", "", text))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_op(shared_smelt, tmp_path, case):
    source, written = tmp_path / "source.mlir", tmp_path / "written.mlir"
    write_module(source, *case)
    inputs = [x for x in case[1] if not isinstance(x, Constant)]
    expected = xla.interpret(shared_smelt, source, inputs)
    shared_smelt.compile(source, written, "--target", "stablehlo")
    for label, got in (
        ("XLA", xla.run_in_xla(written, inputs)),
        ("read", xla.interpret(shared_smelt, written, inputs)),
    ):
        for result, wanted in zip(got, expected, strict=True):
            assert_close(result, wanted, label)
