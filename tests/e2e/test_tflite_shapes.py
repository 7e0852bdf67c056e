"""Ops beyond the ranks and options of TFLite's kernels, with known and unknown dimensions."""

import numpy as np
import pytest

from tests.support.nn_ops import Constant, OpChecker, data, ints

LOWEST, HIGHEST = -(2**63), 2**63 - 1
ZERO = Constant(np.float32(0))


@pytest.fixture
def check(shared_smelt, tmp_path):
    return OpChecker(shared_smelt, tmp_path)


def samples(shapes, *more):
    return [[data(*shape), *more] for shape in shapes]


BROADCASTS = {
    "scalar": [[(2, 3, 2, 3, 2, 3, 2), ()], [(3, 3, 2, 1, 2, 3, 2), ()]],
    "runs": [[(2, 3, 1, 1, 2, 3, 2), (4, 2, 2, 3, 1)], [(5, 3, 1, 1, 2, 3, 2), (4, 3, 2, 3, 1)]],
    "alternating": [[(2, 1, 2, 1, 2, 1, 2), (3, 1, 3, 1, 3, 1)], [(3, 1, 2, 1, 2, 1, 2), (3, 1, 2, 1, 3, 1)]],
    "unknown_ones": [[(2, 1, 3, 2, 2), (1, 3, 3, 2, 2)], [(1, 4, 2, 1, 3), (3, 1, 2, 3, 1)]],
    "low_rank": [[(2, 1), (3,)], [(1, 4), (1,)]],
    "only_ones": [[(1, 1, 1, 1, 1, 1, 1), (1,)]],
}


@pytest.mark.parametrize("shapes", BROADCASTS.values(), ids=BROADCASTS)
@pytest.mark.parametrize(
    ("op", "reference"),
    [
        ("sub", np.subtract),
        ("div", np.divide),
        ("max", np.maximum),
        ("less", np.less),
        ("floor_mod", np.mod),
        ("atan2", np.arctan2),
        ("prelu", lambda x, y: np.where(x > 0, x, x * y)),
        ("squared_difference", lambda x, y: (x - y) ** 2),
    ],
)
def test_broadcast(check, op, reference, shapes):
    check(op, reference, *[[data(*left), data(*right, seed=1)] for left, right in shapes])


@pytest.mark.parametrize("shapes", BROADCASTS.values(), ids=BROADCASTS)
def test_select(check, shapes):
    check("select", np.where, *[[data(*a, dtype="bool"), data(*b), data()] for a, b in shapes])


@pytest.mark.parametrize("slope", [(), (4,), (3, 1), (1, 3, 4)])
def test_prelu(check, slope):
    operands = samples([(2, 3, 4), (5, 3, 4)], Constant(data(*slope)))
    assert check("prelu", lambda x, y: np.where(x > 0, x, x * y), *operands)[-1] in ("PRELU", "LEAKY_RELU")


@pytest.mark.parametrize(
    ("lowest", "highest", "ops"),
    [
        (0.0, 6.0, ["RELU6"]),
        (-1.0, 1.0, ["RELU_N1_TO_1"]),
        (0.0, 1.0, ["RELU_0_TO_1"]),
        (1.0, 2.0, ["MAXIMUM", "MINIMUM"]),
    ],
)
def test_clamp(check, lowest, highest, ops):
    assert (
        check("clamp", lambda x: np.clip(x, lowest, highest), [data(9, 9) * 2], min=lowest, max=highest)
        == ops
    )


@pytest.mark.parametrize("order", [[0, 1, 4, 5, 2, 3, 6], [6, 5, 4, 3, 2, 1, 0], [3, 0, 5, 2, 7, 1, 8, 4, 6]])
def test_transpose(check, order):
    shapes = [(2, 3, 4, 2, 3, 2, 2, 3, 2)[: len(order)], (3, 3, 2, 2, 3, 1, 2, 3, 2)[: len(order)]]
    check("transpose", lambda x: x.transpose(order), *samples(shapes), permutation=order)


@pytest.mark.parametrize("shapes", [[(2, 1, 3, 1), (4, 1, 3, 1)], [(2, 1, 3, 1), (4, 1, 5, 1)]])
def test_views(check, shapes):
    check("squeeze", lambda x: x.squeeze((1, 3)), *samples(shapes), axes=[1, 3])
    check("expand_dims", lambda x: np.expand_dims(x, (0, 3)), *samples(shapes), axes=[0, 3])
    check("reshape", np.reshape, *[[data(*shape), np.array([shape[2], -1])] for shape in shapes])
    check("shape", lambda x: np.int32(x.shape), *samples(shapes))


def test_scalars(check):
    check("reshape", np.reshape, [data(1, 1), ints([])])
    check("stack", lambda *x: np.stack(x), [data(), data(seed=1)], axis=0)
    check("tile", lambda x, _: x, [data(), ints([])])
    check("reduce_sum", lambda x: x, [data()], axes=[])
    check("gather", lambda x, i: x[i], [data(4), np.array(2)], axis=0)


def test_empty_tensors(check):
    check("concat", lambda *x: np.concatenate(x, 1), [data(2, 0), data(2, 3), data(2, 1)], axis=1)
    check("slice", lambda x, *_: x[:, 2:1], [data(2, 3), ints([2]), ints([1])], axes=[1])
    check("reshape", np.reshape, [data(0, 4), ints([2, 0, 2])])
    check("reduce_sum", lambda x: x.sum(1), [data(2, 0)], axes=[1])
    check("split", lambda x: np.split(x, [0], 1), [data(2, 3)], axis=1, sizes=[0, 3])


BOUNDS = [
    (1, 3, 1),
    (2, HIGHEST, 1),
    (0, -1, 1),
    (-9, 9, 2),
    (HIGHEST, LOWEST, -1),
    (-2, 0, -2),
    (0, 4, 1),
    (1, 2, 5),
]


@pytest.mark.parametrize(("start", "end", "step"), BOUNDS)
@pytest.mark.parametrize("tail", [(2,), (2, 1, 3, 2, 2)], ids=["rank3", "rank7"])
@pytest.mark.parametrize("operand", [Constant, np.asarray], ids=["constant", "computed"])
def test_slice(check, start, end, step, tail, operand):
    bounds = [operand(np.array([start, 1])), operand(np.array([end, HIGHEST]))]
    operands = samples([(2, 5, *tail), (3, 3, *tail), (1, 9, *tail)], *bounds)
    check("slice", lambda x, *_: x[:, start:end:step, 1:], *operands, axes=[1, 2], steps=[step, 1])


def test_slice_of_unknown_batch(check):
    operands = samples([(2, 5), (3, 5)], ints([1]), ints([4]))
    assert check("slice", lambda x, *_: x[:, 1:4], *operands, axes=[1]) == ["SLICE"]


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric", "edge", "wrap"])
@pytest.mark.parametrize(
    "sizes", [[[1, 2], [0, 0], [2, 1]], [[-1, 1], [0, 0], [1, -1]]], ids=["grows", "crops"]
)
@pytest.mark.parametrize("tail", [(), (2, 1, 2)], ids=["rank3", "rank6"])
@pytest.mark.parametrize("operand", [Constant, np.asarray], ids=["constant", "computed"])
def test_pad(check, mode, sizes, tail, operand):
    def reference(x, pads, fill):
        cropped = x[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in pads)]
        return np.pad(
            cropped, np.maximum(pads, 0), mode, **({"constant_values": fill} if mode == "constant" else {})
        )

    pads = operand(np.array(sizes + [[0, 0]] * len(tail)))
    check("pad", reference, *samples([(3, 2, 4, *tail), (4, 3, 5, *tail)], pads, Constant(data())), mode=mode)


def test_wrap_wider_than_the_tensor(check):
    check(
        "pad", lambda x, p, _: np.pad(x, p, "wrap"), [data(3, 1), ints([[7, 8], [2, 2]]), ZERO], mode="wrap"
    )


def test_batched_gathers(check):
    def gather(x, indices):
        return np.stack([matrix[:, i] for matrix, i in zip(x, indices, strict=True)])

    def gather_nd(x, indices):
        return np.stack([matrix[i[..., 0], i[..., 1]] for matrix, i in zip(x, indices, strict=True)])

    operands = [[data(n, n + 1, 3, 2), data(n, 4, 2, dtype="int64") % 3] for n in (2, 3)]
    check("gather", gather, *operands, axis=2, batch_dims=1)
    check("gather_nd", gather_nd, *operands, batch_dims=1)


@pytest.mark.parametrize("reduction", ["replace", "add", "mul", "max", "min"])
@pytest.mark.parametrize("indices", [[[1], [0], [1]], [[[0, 2], [1, 1]], [[0, 2], [0, 0]]], [1, 2, 1]])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_scatter(check, reduction, indices, dtype):
    combine = {
        "replace": lambda _, y: y,
        "add": np.add,
        "mul": np.multiply,
        "max": np.maximum,
        "min": np.minimum,
    }

    def reference(x, indices, updates):
        result = x.copy()
        for place in np.ndindex(indices.shape[:-1]):
            result[*indices[place]] = combine[reduction](result[*indices[place]], updates[place])
        return result

    indices = np.array(indices)
    operands = [
        [
            data(*shape, dtype=dtype),
            indices,
            data(*indices.shape[:-1], *shape[indices.shape[-1] :], dtype=dtype),
        ]
        for shape in [(3, 4, 2), (4, 3, 3)]
    ]
    check("scatter_nd", reference, *operands, reduction=reduction)


def test_scatter_max_keeps_infinities(check):
    operands = [np.full(2, -np.inf, "f4"), np.array([[1]]), np.float32([-5])]
    check("scatter_nd", lambda *_: np.float32([-np.inf, -5]), operands, reduction="max")


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_range(check, dtype):
    def reference(*bounds):
        return np.arange(*bounds).astype(dtype)

    for bounds in [(1, 8, 2), (9, 0, -4)]:
        start, limit, step = (np.array(x, dtype) for x in bounds)
        check("range", reference, [start, limit, step])
        check("range", reference, [start, limit, Constant(step)])


HIGH_RANK = [
    *[
        (op, getattr(np, op), {})
        for op in ["abs", "ceil", "floor", "round", "exp", "sin", "cos", "tanh", "square", "sign"]
    ],
    ("neg", np.negative, {}),
    ("relu", lambda x: np.maximum(x, 0), {}),
    ("sigmoid", lambda x: 1 / (1 + np.exp(-x)), {}),
    ("elu", lambda x: np.where(x > 0, x, np.expm1(x)), {}),
    ("leaky_relu", lambda x: np.maximum(x, x / 2), {"alpha": 0.5}),
    ("hard_swish", lambda x: x * np.clip(x + 3, 0, 6) / 6, {}),
    ("gelu", lambda x: x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3))) / 2, {"approximate": True}),
    ("reduce_sum", lambda x: x.sum((0, 2, 4)), {"axes": [0, 2, 4]}),
    ("reduce_max", lambda x: x.max(2), {"axes": [2]}),
    ("reduce_min", lambda x: x.min(6), {"axes": [6]}),
    ("split", lambda x: np.split(x, 2, 3), {"axis": 3}),
    ("expand_dims", lambda x: x[:, None], {"axes": [1]}),
    ("squeeze", lambda x: x[:, 0], {"axes": [1]}),
    ("reverse", lambda x: x[:, :, ::-1], {"axes": [2]}),
    ("add", np.add, {}),
    ("max", np.maximum, {}),
    ("concat", lambda *x: np.concatenate(x, 2), {"axis": 2}),
    ("stack", lambda *x: np.stack(x, 2), {"axis": 2}),
]


@pytest.mark.parametrize(("op", "reference", "attributes"), HIGH_RANK, ids=[row[0] for row in HIGH_RANK])
def test_rank_7(check, op, reference, attributes):
    count = 2 if op in ("add", "max", "concat", "stack") else 1
    shapes = [(2, 1, 3, 2, 2, 3, 2), (3, 1, 2, 2, 2, 3, 2)]
    check(op, reference, *[[data(*shape, seed=i) for i in range(count)] for shape in shapes], **attributes)


@pytest.mark.parametrize("axis", [0, 2, 6])
def test_along_an_axis(check, axis):
    def softmax(x):
        return np.exp(x) / np.exp(x).sum(axis, keepdims=True)

    def suffix_sums(x):
        return np.flip(np.flip(x, axis).cumsum(axis), axis) - x

    operands = samples([(2, 1, 3, 2, 2, 3, 4), (3, 2, 2, 2, 2, 3, 4)])
    check("softmax", softmax, *operands, axis=axis)
    check("log_softmax", lambda x: np.log(softmax(x)), *operands, axis=axis)
    check("cumsum", suffix_sums, *operands, axis=axis, exclusive=True, reverse=True)
    check("reduce_mean", lambda x: x.mean(axis, keepdims=True), *operands, axes=[axis], keep_dims=True)
    check("arg_max", lambda x: (x > 0).argmax(axis), *[[np.float32(x > 0)] for (x,) in operands], axis=axis)


@pytest.mark.parametrize(
    ("axis", "epsilon", "is_builtin"), [(1, 1e-12, True), (0, 1e-12, False), (1, 1e-3, False)]
)
def test_l2_normalize(check, axis, epsilon, is_builtin):
    def reference(x):
        return x / np.sqrt(np.maximum((x * x).sum(axis, keepdims=True), epsilon))

    x = data(3, 4) * np.float32([[1], [1e-3], [1e-7]])
    assert (
        check("l2_normalize", reference, [x], axis=axis, epsilon=epsilon) == ["L2_NORMALIZATION"]
    ) == is_builtin


@pytest.mark.parametrize(("before", "after"), [(2, 2), (1, 2), (9, 9)])
def test_lrn(check, before, after):
    def reference(x):
        sums = [(x[..., max(i - before, 0) : i + after + 1] ** 2).sum(-1) for i in range(x.shape[-1])]
        return x / (2 + 0.3 * np.stack(sums, -1)) ** 0.75

    operands = samples([(2, 3, 2, 6), (1, 2, 2, 6)])
    check("lrn", reference, *operands, before=before, after=after, bias=2.0, alpha=0.3, beta=0.75)


@pytest.mark.parametrize("transposed", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize(
    "batches", [((), ()), ((2, 1), (3,)), ((), (2,)), ((2, 1, 3, 2), (2, 1, 2)), ((2, 1, 3, 2), ())]
)
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_matmul(check, transposed, batches, dtype):
    def turn(x, flag):
        return np.ascontiguousarray(x.swapaxes(-1, -2)) if flag else x

    def operands(rows):
        left, right = data(*batches[0], rows, 4, dtype=dtype), data(*batches[1], 4, 5, dtype=dtype)
        return [turn(left, transposed[0]), turn(right, transposed[1])]

    def reference(left, right):
        return turn(left, transposed[0]) @ turn(right, transposed[1])

    check("matmul", reference, operands(3), operands(2), transpose_a=transposed[0], transpose_b=transposed[1])


@pytest.mark.parametrize(
    "batches", [[()], [(2,), (3,)], [(2, 3), (1, 4)], [(2, 1, 2, 3, 1, 2), (1, 1, 2, 3, 1, 2)]]
)
@pytest.mark.parametrize("operand", [Constant, np.asarray], ids=["constant", "computed"])
def test_dense(check, batches, operand):
    operands = samples([(*batch, 4) for batch in batches], operand(data(5, 4)), operand(data(5)))
    assert check("dense", lambda x, w, b: x @ w.T + b, *operands).count("FULLY_CONNECTED") == 1
