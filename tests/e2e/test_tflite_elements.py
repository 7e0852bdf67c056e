"""Every op that has a TFLite kernel, on every element type: the right values, or a refusal by name."""

import numpy as np
import pytest

from tests.support.nn_ops import ELEMENTS, Constant, Element, OpChecker, data, ints

ALL = list(ELEMENTS.values())
FLOATS = [name for name in ALL if name.startswith("float")]
INTEGERS = [name for name in ALL if "int" in name]
NUMBERS = INTEGERS + FLOATS
BITS = ["bool", *INTEGERS]

# The types that an op is refused for, by whether its result depends on more than its operands' bits.
VALUES = {"uint64"}
BITS_ONLY = set()


@pytest.fixture
def check(shared_smelt, tmp_path):
    return OpChecker(shared_smelt, tmp_path)


def one(dtype):
    return [data(2, 3, 4, dtype=dtype)]


def positive(dtype):
    return [np.abs(data(2, 3, 4, dtype=dtype))]


def two(dtype):
    x, y = data(5, 1, 4, dtype=dtype), data(3, 4, dtype=dtype)
    x[0, 0] = y[0]
    return [x, y]


def division(dtype):
    """Divisors of every size."""
    x, y = data(40, 1, dtype=dtype), data(64, dtype=dtype)
    if y.dtype.kind != "f":
        y >>= (np.arange(64) % (8 * y.itemsize)).astype(dtype)
        y[y == 0] = 1
        x[:4, 0] = [np.iinfo(dtype).max, np.iinfo(dtype).min + 1, 0, 7]
    return [x, y]


def shifts(dtype):
    return [data(6, 1, dtype=dtype), np.arange(-2, 67).astype(dtype)]


def powers(dtype):
    exponents = [0, 1, 2, 3] if dtype in FLOATS else [0, 1, 2, 3, 7, 41, np.iinfo(dtype).max]
    return [np.array([[0], [1], [2], [3], [-1], [-2]]).astype(dtype), np.array(exponents, dtype)]


def image(dtype):
    return [data(2, 4, 6, 8, dtype=dtype)]


def given(make, *more):
    return lambda dtype: [*make(dtype), *more]


def clamped(count):
    return np.clip(count, 0, 8 * count.itemsize - 1)


def divide(x, y):
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def floor_divide(x, y):
    return np.floor(x.astype("f4") / y).astype(x.dtype) if x.dtype.kind == "f" else x // y


def mean(x):
    if x.dtype.kind == "f":
        return x.mean(1)
    total = x.astype("i8").sum(1)
    return divide(total, np.int64(x.shape[1])).astype(x.dtype)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def updated(x, update, _):
    result = x.copy()
    result[1:, 1:, :2] = update
    return result


def scattered(x, indices, updates):
    result = x.copy()
    result[indices[:, 0]] = updates
    return result


def top_two(x, _):
    order = np.argsort(-x.astype(object), kind="stable")[..., :2]
    return [np.take_along_axis(x, order, -1), order.astype("i4")]


def depth_to_space(x):
    return x.reshape(2, 4, 6, 2, 2, 2).swapaxes(2, 3).reshape(2, 8, 12, 2)


def space_to_depth(x):
    return x.reshape(2, 2, 2, 3, 2, 8).swapaxes(2, 3).reshape(2, 2, 3, 32)


def space_to_batch(x, _):
    return x.reshape(2, 2, 2, 3, 2, 8).transpose(2, 4, 0, 1, 3, 5).reshape(8, 2, 3, 8)


PADS = ints([[0, 0], [1, 2], [2, 0]])
ALONG = {"axis": 1}
OVER = {"axes": [1]}

# op, its types, those refused, its operands, the reference, attributes
TABLE = [
    ("abs", NUMBERS, VALUES, one, np.abs, {}),
    ("neg", NUMBERS, BITS_ONLY, one, np.negative, {}),
    ("sign", NUMBERS, VALUES, one, np.sign, {}),
    ("square", NUMBERS, BITS_ONLY, one, np.square, {}),
    ("relu", NUMBERS, VALUES, one, lambda x: np.maximum(x, 0), {}),
    ("not", BITS, BITS_ONLY, one, np.invert, {}),
    *[
        (op, FLOATS, VALUES, one, getattr(np, op), {})
        for op in ["ceil", "floor", "round", "exp", "sin", "cos", "tanh"]
    ],
    *[(op, FLOATS, VALUES, positive, getattr(np, op), {}) for op in ("sqrt", "log")],
    ("rsqrt", FLOATS, VALUES, positive, lambda x: x**-0.5, {}),
    ("sigmoid", FLOATS, VALUES, one, lambda x: 1 / (1 + np.exp(-x)), {}),
    ("elu", FLOATS, VALUES, one, lambda x: np.where(x > 0, x, np.expm1(x)), {}),
    ("hard_swish", FLOATS, VALUES, one, lambda x: x * np.clip(x + 3, 0, 6) / 6, {}),
    ("leaky_relu", FLOATS, VALUES, one, lambda x: np.where(x > 0, x, x * 1.5), {"alpha": 1.5}),
    ("softplus", FLOATS, VALUES, one, lambda x: np.log1p(np.exp(x)), {}),
    ("add", NUMBERS, BITS_ONLY, two, np.add, {}),
    ("sub", NUMBERS, BITS_ONLY, two, np.subtract, {}),
    ("mul", NUMBERS, BITS_ONLY, two, np.multiply, {}),
    ("squared_difference", NUMBERS, BITS_ONLY, two, lambda x, y: np.square(x - y), {}),
    ("div", NUMBERS, VALUES, division, divide, {}),
    ("rem", NUMBERS, VALUES, division, np.fmod, {}),
    ("floor_div", NUMBERS, VALUES, division, floor_divide, {}),
    ("floor_mod", NUMBERS, VALUES, division, np.mod, {}),
    ("pow", NUMBERS, VALUES, powers, np.power, {}),
    ("max", NUMBERS, VALUES, two, np.maximum, {}),
    ("min", NUMBERS, VALUES, two, np.minimum, {}),
    ("atan2", FLOATS, VALUES, two, np.arctan2, {}),
    ("prelu", FLOATS, VALUES, two, lambda x, y: np.where(x > 0, x, x * y), {}),
    *[(op, ALL, BITS_ONLY, two, getattr(np, op), {}) for op in ("equal", "not_equal")],
    *[
        (op, ALL, VALUES, two, getattr(np, op), {})
        for op in ["less", "less_equal", "greater", "greater_equal"]
    ],
    *[(op, BITS, BITS_ONLY, two, getattr(np, f"bitwise_{op}"), {}) for op in ("and", "or", "xor")],
    ("shift_left", INTEGERS, VALUES, shifts, lambda x, y: x << clamped(y), {}),
    ("shift_right", INTEGERS, VALUES, shifts, lambda x, y: x >> clamped(y), {}),
    ("select", ALL, BITS_ONLY, lambda t: [data(3, 1, dtype="bool"), *two(t)], np.where, {}),
    ("reshape", ALL, BITS_ONLY, given(one, ints([4, -1], "int64")), np.reshape, {}),
    ("transpose", ALL, BITS_ONLY, one, np.transpose, {"permutation": [2, 1, 0]}),
    ("broadcast", ALL, BITS_ONLY, given(one, ints([2, 2, 3, 4])), np.broadcast_to, {}),
    ("broadcast", ALL, BITS_ONLY, lambda t: [data(dtype=t), ints([2, 3])], np.broadcast_to, {}),
    ("tile", ALL, BITS_ONLY, given(one, ints([2, 1, 3], "int64")), np.tile, {}),
    ("concat", ALL, BITS_ONLY, lambda t: one(t) * 2, lambda *x: np.concatenate(x, 1), ALONG),
    ("stack", ALL, BITS_ONLY, lambda t: one(t) * 2, lambda *x: np.stack(x, 1), ALONG),
    ("split", ALL, BITS_ONLY, one, lambda x: np.split(x, 3, 1), ALONG),
    ("split", ALL, BITS_ONLY, one, lambda x: np.split(x, [1], 1), {"axis": 1, "sizes": [1, -1]}),
    ("slice", ALL, BITS_ONLY, given(one, ints([1]), ints([3])), lambda x, *_: x[:, 1:], OVER),
    (
        "slice",
        ALL,
        BITS_ONLY,
        given(one, ints([9]), ints([-9])),
        lambda x, *_: x[:, ::-2],
        OVER | {"steps": [-2]},
    ),
    (
        "update_slice",
        ALL,
        BITS_ONLY,
        lambda t: [*one(t), data(1, 2, 2, dtype=t), ints([5, 1, -1])],
        updated,
        {},
    ),
    ("reverse", ALL, BITS_ONLY, one, lambda x: x[::-1, :, ::-1], {"axes": [0, 2]}),
    (
        "pad",
        ALL,
        BITS_ONLY,
        lambda t: [*one(t), PADS, Constant(np.zeros((), t))],
        lambda x, p, _: np.pad(x, p),
        {},
    ),
    (
        "pad",
        ALL,
        BITS_ONLY,
        lambda t: [*one(t), PADS, np.ones((), t)],
        lambda x, p, v: np.pad(x, p, constant_values=v),
        {},
    ),
    (
        "pad",
        ALL,
        BITS_ONLY,
        lambda t: [*one(t), PADS, data(dtype=t)],
        lambda x, p, _: np.pad(x, p, "reflect"),
        {"mode": "reflect"},
    ),
    ("depth_to_space", ALL, BITS_ONLY, image, depth_to_space, {"block_size": 2}),
    ("space_to_depth", ALL, BITS_ONLY, image, space_to_depth, {"block_size": 2}),
    ("space_to_batch", ALL, BITS_ONLY, given(image, ints([[0, 0]] * 2)), space_to_batch, {"block": [2, 2]}),
    ("gather", ALL, BITS_ONLY, given(one, np.array([[2, 0]])), lambda x, i: x[:, i], ALONG),
    ("gather_nd", ALL, BITS_ONLY, given(one, np.array([[1, 2], [0, 1]])), lambda x, i: x[*i.T], {}),
    ("scatter_nd", ALL, VALUES, lambda t: [*one(t), np.array([[1]]), data(1, 3, 4, dtype=t)], scattered, {}),
    (
        "one_hot",
        ALL,
        BITS_ONLY,
        lambda t: [np.array([0, -1, 2, 3, 2**32]), ints(3), data(dtype=t), data(dtype=t, seed=1)],
        lambda i, _, on, off: np.where(i[:, None] == np.arange(3), on, off),
        ALONG,
    ),
    ("non_zero", ALL, BITS_ONLY, lambda t: [data(3, 4, dtype="bool").astype(t)], np.argwhere, {}),
    ("top_k", NUMBERS, VALUES, given(one, ints(2, "int64")), top_two, {}),
    ("reduce_sum", NUMBERS, BITS_ONLY, one, lambda x: x.sum(1, x.dtype), OVER),
    ("reduce_prod", NUMBERS, BITS_ONLY, one, lambda x: x.prod(1, x.dtype), OVER),
    ("reduce_mean", NUMBERS, VALUES, one, mean, OVER),
    ("reduce_max", ALL, VALUES, one, lambda x: x.max(1), OVER),
    ("reduce_min", ALL, VALUES, one, lambda x: x.min(1), OVER),
    ("arg_max", NUMBERS, VALUES, one, lambda x: x.argmax(1), ALONG),
    ("arg_min", NUMBERS, VALUES, one, lambda x: x.argmin(1).astype("i4"), ALONG | {"type": Element("int32")}),
    ("cumsum", NUMBERS, BITS_ONLY, one, lambda x: x.cumsum(1, x.dtype), ALONG),
    ("softmax", FLOATS, VALUES, one, softmax, {"axis": 2}),
    ("log_softmax", FLOATS, VALUES, one, lambda x: np.log(softmax(x)), {"axis": 2}),
    ("matmul", NUMBERS, BITS_ONLY, lambda t: [*one(t), data(4, 5, dtype=t)], np.matmul, {}),
    (
        "dense",
        NUMBERS,
        BITS_ONLY,
        lambda t: [*one(t), Constant(data(5, 4, dtype=t)), Constant(data(5, dtype=t))],
        lambda x, w, b: x @ w.T + b,
        {},
    ),
    ("max_pool", NUMBERS, VALUES, image, lambda x: np.maximum(x[:, 1:], x[:, :-1]), {"window": [2, 1]}),
    ("average_pool", FLOATS, VALUES, image, lambda x: (x[:, 1:] + x[:, :-1]) / 2, {"window": [2, 1]}),
]

CASES = [
    pytest.param(op, dtype in refused, operands(dtype), reference, attributes, id=f"{op}-{dtype}")
    for op, dtypes, refused, operands, reference, attributes in TABLE
    for dtype in dtypes
]


@pytest.mark.parametrize(("op", "is_refused", "operands", "reference", "attributes"), CASES)
def test_op(check, op, is_refused, operands, reference, attributes):
    if is_refused:
        assert "cannot be converted to TFLite: nn." in check.refusal(op, reference, operands, **attributes)
    else:
        check(op, reference, operands, **attributes)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("source", ALL)
def test_cast(check, source, target):
    x = data(3, 8, dtype=source)
    if source in FLOATS:
        x = np.abs(x) if target.startswith("u") else x
    elif target == "float16":
        x = x.astype("int8").astype(source) % 100 if source != "bool" else x
    x = x.astype(source)
    x[0, 0] = 0
    if "uint64" in (source, target) and {source, target} & set(FLOATS):
        assert "uint64" in check.refusal("cast", lambda x: x.astype(target), [x], type=Element(target))
    else:
        check("cast", lambda x: x.astype(target), [x], type=Element(target))


SPECIAL = {
    **{op: getattr(np, op) for op in ("sign", "abs", "sqrt", "tanh", "floor", "round", "square")},
    "is_nan": np.isnan,
    "is_finite": np.isfinite,
}


@pytest.mark.parametrize("op", SPECIAL)
def test_special_floats(check, op):
    check(op, SPECIAL[op], [np.array([np.nan, np.inf, -np.inf, 0, -3, 2.5], "f4")])


def test_floor_div_rounds_the_float_quotient(check):
    check("floor_div", lambda x, y: np.float32([10]), [np.float32([1]), np.float32([0.1])])


def test_i64_pow_by_a_constant(check):
    check("pow", np.power, [np.array([-3, 7, 1000]), ints(5, "int64")])
