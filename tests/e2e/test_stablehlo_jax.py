"""JAX functions: read from JAX's text, run as nn and in LiteRT, written again, and run by XLA."""

import numpy as np
import pytest

from tests.support.cases import assert_close
from tests.support.litert import LiteModel
from tests.support.nn_ops import data

xla = pytest.importorskip("tests.support.xla", reason="JAX is not installed")
jax = xla.jax
jnp, lax = jax.numpy, jax.lax

X, IMAGE = data(5, 7), data(2, 7, 6, 4)
ODD = np.array([[0.0, -0.0, np.nan, 1, np.inf, 1, -np.inf], [2, 2, -0.0, 0.0, 2.5, -2.5, 0.49999997]], "f4")
INTS, INDICES = data(5, 7, dtype="int32"), np.array([[3, -1, 9], [0, 4, 3]], "i4")
SMALL, THREE = INTS % 5 - 2, np.int32(3)
FILTER = data(3, 2, 4, 6)


def conv(x, filters=FILTER, strides=(1, 1), padding="SAME", layouts=("NHWC", "HWIO", "NHWC"), **more):
    return lax.conv_general_dilated(x, filters, strides, padding, dimension_numbers=layouts, **more)


def windows(x, start, combine, sizes, strides, padding="VALID", *dilations):
    return lax.reduce_window(x, np.array(start, x.dtype), combine, sizes, strides, padding, *dilations)


def patches(x, starts):
    numbers = lax.GatherDimensionNumbers((0, 2, 3), (2,), (2, 1))
    return lax.gather(x, starts, numbers, (2, 3, 1, 2), mode="promise_in_bounds")


def add_patches(x, starts):
    numbers = lax.ScatterDimensionNumbers((0, 2), (), (1, 0))
    return lax.scatter_add(x, starts, data(2, 3, 3), numbers, mode="drop")


FUNCTIONS = {
    "maths": (
        lambda x: [
            f(x / 9) for f in (jnp.tan, jnp.arcsin, jnp.sinh, jnp.cbrt, jnp.expm1, lax.erf, lax.erf_inv)
        ],
        X,
    ),
    "rounding": (lambda x: [lax.round(x), jnp.round(x), jnp.isfinite(x), x > 0], ODD),
    "precision": (
        lambda x: [lax.reduce_precision(x * s, 5, 3).view("i4") >> 1 << 2 for s in (1, 1e5, 1e-4)],
        X,
    ),
    "division": (lambda a, b: [lax.div(a, b), lax.rem(a, b), a // 7, a % -3, b**3], INTS, SMALL),
    "shifts": (
        lambda a, b: [
            f(a, b * 17) for f in (lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
        ],
        INTS,
        SMALL,
    ),
    "bits": (
        lambda a: [lax.clz(a >> 9), lax.population_count(a), ~a, (a > 0) + (a < -9), jnp.clip(a, -9, 9)],
        INTS,
    ),
    "reductions": (
        lambda x: [x.sum(0), x.prod(1), x.max((0, 1)), (x > 2).any(0), (x < 3).all(1), x.var(1)],
        X,
    ),
    "other_reductions": (
        lambda a: [lax.reduce(a, np.int32(0), lax.bitwise_xor, (1,)), a.max(0, initial=5)],
        INTS,
    ),
    "extremes": (lambda x: [x.argmax(1), x.argmin(1), x.argmax(0), (x > 1).argmax(1)], ODD),
    "scans": (
        lambda x: [
            jnp.cumsum(x, 1),
            lax.cumprod(x, 0, reverse=True),
            lax.cummax(x, 1),
            lax.cumlogsumexp(x, 1),
        ],
        X,
    ),
    "sorts": (
        lambda x: [jnp.sort(x), jnp.argsort(x, descending=True), jnp.argsort(x, 0), *lax.top_k(x, 5)],
        ODD,
    ),
    "two_keys": (lambda a, x: lax.sort((a, x), dimension=1, num_keys=2), SMALL, X),
    "products": (
        lambda x, i: [x @ x.T, x[0] @ x[1], jnp.outer(x[0], x[1]), jnp.einsum("bhwc,bkwd->dbhck", i, i)],
        X,
        IMAGE,
    ),
    "convolutions": (
        lambda i: [conv(i, strides=(2, 1)), conv(i, padding=((-1, 2), (0, -1)), rhs_dilation=(2, 1))],
        IMAGE,
    ),
    "groups": (
        lambda i: [conv(i, FILTER[:, :, :2], feature_group_count=2), conv(i, batch_group_count=2)],
        IMAGE,
    ),
    "spread": (
        lambda i: [
            conv(i, strides=s, padding=((2, 3), (p, 1)), lhs_dilation=(2, 3))
            for s, p in (((1, 1), 0), ((2, 1), 4))
        ],
        IMAGE,
    ),
    "layouts": (
        lambda i: [
            conv(i, data(3, 7, 2, 2), layouts=("NCHW", "OIWH", "HNCW")),
            jnp.convolve(i.ravel(), X[0]),
        ],
        IMAGE,
    ),
    "pools": (
        lambda i: [
            windows(i, -np.inf, lax.max, (1, 3, 2, 1), (1, 2, 1, 1), "SAME"),
            windows(i, 0, lax.add, (1, 1, 3, 2), (1, 1, 2, 2), "SAME"),
        ],
        IMAGE,
    ),
    "other_windows": (
        lambda x: windows(x, np.inf, lax.min, (2, 5), (1, 2), ((1, 0), (2, 3)), (2, 1), (3, 2)),
        X,
    ),
    "movement": (
        lambda x: [
            x[::-2, 1:6:3],
            jnp.tile(x, (2, 1)),
            jnp.roll(x, 2, 1),
            jnp.tril(x),
            jnp.pad(x, 2, "reflect"),
        ],
        X,
    ),
    "pads": (
        lambda x: [
            lax.pad(x, x[0, 0], ((1, -2, 2), (-3, 2, 1))),
            lax.pad(x, x[1, 1], ((-6, 3, 0), (0, 0, 0))),
        ],
        X,
    ),
    "moving_slices": (
        lambda x, i: [
            lax.dynamic_slice(x, (i, i - 1), (3, 1)),
            lax.dynamic_update_slice(x, x[:2, :3], (i * 2, i)),
        ],
        X,
        THREE,
    ),
    "gathers": (
        lambda x, i: [x[i], x[:, i], x[i, i], jnp.take(x, i, 1), jnp.take_along_axis(x[:2], i, 1)],
        X,
        INDICES,
    ),
    "patches": (patches, IMAGE, INDICES.reshape(3, 2)),
    "batched": (
        lambda x, i: jax.vmap(
            lambda a, k: [a[k, k], lax.dynamic_slice(a, (k[0], k[1], 0), (2, 2, 3)), a.at[k].add(1)]
        )(x, i),
        IMAGE,
        INDICES,
    ),
    "scatters": (
        lambda x, i: [
            x.at[i].add(1),
            x.at[:, i].max(1),
            x.at[i[0], i[1]].set(x[0, :3]),
            x.at[1:3, ::2].mul(2),
        ],
        X,
        INDICES,
    ),
    "scatter_patches": (add_patches, X, np.array([[1, 2], [5, 0], [2, 3]], "i4")),
    "switch": (
        lambda x, i: [lax.switch(k, [jnp.sin, jnp.cos, jnp.abs], x) for k in (i, i - 2, i - 3)],
        X,
        THREE,
    ),
    "loops": (
        lambda x, n: [
            lax.fori_loop(0, n, lambda i, y: y * x + i, x),
            *lax.scan(lambda c, r: (c + r, c * r), x[0], x),
        ],
        X,
        THREE,
    ),
    "gradient": (jax.grad(lambda i: jnp.tanh(conv(i, strides=(2, 2))).sum()), IMAGE),
}


def text_of(function, inputs, **options):
    module = jax.jit(function, keep_unused=True).lower(*inputs).compiler_ir()
    return module.operation.get_asm(**options)


def assert_all_close(got, expected, label):
    for index, (result, wanted) in enumerate(zip(got, expected, strict=True)):
        assert_close(np.asarray(result), np.asarray(wanted), f"{label}, result {index}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(shared_smelt, tmp_path, name):
    function, *inputs = FUNCTIONS[name]
    expected = jax.tree.leaves(jax.jit(function)(*inputs))
    source, generic, written = (tmp_path / f"{stem}.mlir" for stem in ("source", "generic", "written"))
    source.write_text(text_of(function, inputs, enable_debug_info=True))
    generic.write_text(text_of(function, inputs, print_generic_op_form=True))
    assert_all_close(xla.interpret(shared_smelt, generic, inputs), expected, "generic form")

    shared_smelt.compile(source, tmp_path / "model.tflite")
    outputs = LiteModel(tmp_path / "model.tflite").run(
        {f"arg{i}": np.asarray(x) for i, x in enumerate(inputs)}
    )
    assert_all_close([outputs[f"result{i}"] for i in range(len(outputs))], expected, "LiteRT")

    shared_smelt.compile(source, written, "--target", "stablehlo")
    assert_all_close(xla.run_in_xla(written, inputs), expected, "XLA")
    assert_all_close(xla.interpret(shared_smelt, written, inputs), expected, "read back")


@pytest.mark.parametrize(
    ("function", "ops"),
    [
        (lambda i: jax.nn.relu(conv(i) + FILTER[0, 0, 0]), ["CONV_2D"]),
        (lambda i: jax.nn.softmax(i @ FILTER[0, 0] + FILTER[0, 0, 0]), ["FULLY_CONNECTED", "SOFTMAX"]),
        (jax.nn.log_softmax, ["LOG_SOFTMAX"]),
        (lambda i: windows(i, 0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1)) / 4, ["AVERAGE_POOL_2D"]),
        (lambda i: jax.nn.sigmoid(i) * i.max((1, 2), keepdims=True), ["LOGISTIC", "REDUCE_MAX", "MUL"]),
    ],
)
def test_layers_become_few_operators(shared_smelt, tmp_path, function, ops):
    (tmp_path / "model.mlir").write_text(text_of(function, [IMAGE]))
    shared_smelt.compile(tmp_path / "model.mlir", tmp_path / "model.tflite")
    assert LiteModel(tmp_path / "model.tflite").ops == ops


def test_a_refusal_names_the_op_and_its_source(shared_smelt, tmp_path):
    def spectrum(x):
        return abs(jnp.fft.rfft(x))

    (tmp_path / "model.mlir").write_text(text_of(spectrum, [X], enable_debug_info=True))
    error = shared_smelt("compile", tmp_path / "model.mlir", "-o", tmp_path / "m.tflite", status=1).stderr
    assert "stablehlo.fft (1: '" in error
