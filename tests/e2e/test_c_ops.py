"""Generated C gives what the interpreter gives, for each op and element type, with no undefined behaviour."""

import numpy as np
import pytest

from tests.passes.random_graph import RandomGraph
from tests.passes.random_layout_graph import RandomLayoutGraph
from tests.support.c_model import CModel, RunFailed
from tests.support.cases import assert_close
from tests.support.nn_module import Module, interpret
from tests.support.nn_ops import Constant, Element, data, ints

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
SANITIZED = ["-O1", "-fsanitize=undefined,float-cast-overflow"]
BUILDS = {"sanitized": SANITIZED, "native": ["-O3", "-march=native"], "plain": ["-O2", "-DSMELT_PLAIN_C"]}
# The forms for wide registers on any processor: the compiler splits the vectors that it lacks.
AS_AVX2 = ["-O1", "-D__AVX__", "-D__AVX2__", "-Wno-psabi"]
AS_AVX512 = [*AS_AVX2, "-D__AVX512F__"]


@pytest.fixture
def check(shared_smelt, tmp_path, capfd):
    def check(module, builds=(SANITIZED,), steps=0):
        source, artifact = module.write(tmp_path / "model.mlir"), tmp_path / "model.c"
        expected = interpret(shared_smelt, source, module.inputs, tmp_path)
        report = shared_smelt.compile(source, artifact, "--pipeline", "nn-to-cgen-pipeline")
        for flags in builds:
            outputs = CModel(artifact, report, flags).run(module.inputs)
            for (name, got), label in zip(outputs.items(), module.labels, strict=True):
                if steps:
                    assert np.abs(got.astype(int) - expected[name]).max() <= steps, label
                else:
                    assert_close(got, expected[name], label)
        assert "runtime error" not in capfd.readouterr().err
        return artifact.read_text()

    return check


def extremes(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in FLOATS:
        return np.array([-np.inf, -300.5, -2.5, -1, -0.25, 0, 0.5, 1, 1.5, 3, 200, np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    numbers = [limits.min, limits.min + 1, -7, -1, 0, 1, 2, 5, 31, 64, limits.max - 1, limits.max]
    return np.array([number for number in numbers if number >= limits.min], dtype)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_arithmetic_on_extreme_values(dtype, check):
    m, x = Module(), extremes(dtype)
    column, row, divisor = m.value(x[:, None]), m.value(x), m.value(x[x != 0])
    unary, binary = "abs neg sign square relu", "add sub mul max min squared_difference"
    if dtype in FLOATS:
        unary += " ceil floor round sqrt rsqrt log log1p sin cos asin atan tanh asinh acosh atanh erf erfc"
        unary += " sigmoid elu softplus"
        binary += " atan2 prelu"
        for op in ("is_nan", "is_inf", "is_finite"):
            m.output(op, row, gives="bool")
        for op in ("exp", "expm1", "sinh", "cosh", "tan", "gelu", "hard_swish", "lgamma"):
            m.output(op, data(9, dtype=dtype))
        m.output("clamp", row, min=-1.0, max=2.0)
        m.output("pow", np.abs(data(5, 1, dtype=dtype)), data(4, dtype=dtype))
    else:
        unary += " not population_count"
        binary += " and or xor shift_left shift_right"
        m.output("pow", x[x != 0][:, None], row)
    for op in unary.split():
        m.output(op, row)
    for op in binary.split():
        m.output(op, column, row)
    for op in ("div", "rem", "floor_div", "floor_mod"):
        m.output(op, column, divisor)
    for op in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        m.output(op, column, row, gives="bool")
        m.output(op, row, row, gives="bool")
    m.output("max", row, Constant(x[:1]))
    m.output("less", row, Constant(x[-1:]), gives="bool")
    check(m)


def test_every_cast(check):
    m = Module()
    for source in ["bool", *INTEGERS, *FLOATS]:
        x = m.value(extremes(source))
        for target in ["bool", *INTEGERS, *FLOATS]:
            m.output("cast", x, gives=target, type=Element(target))
    check(m)


def test_halves_round_once_and_exactly(check):
    m = Module()
    halves = np.arange(0, 0x7C00, 7, dtype=np.uint16).view(np.float16)
    between = (halves.astype("float64") + np.nextafter(halves, np.float16(np.inf))) / 2
    near = np.concatenate([between, between * (1 + 1e-12), between * (-1 + 1e-12)])
    narrow = m.op("cast", near, gives="float16", type=Element("float16"))
    m.output("bitcast", narrow, gives="uint16", type=Element("uint16"))
    wide = m.op("cast", halves, gives="float32", type=Element("float32"))
    m.output("bitcast", wide, gives="uint32", type=Element("uint32"))
    check(m)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", *FLOATS])
def test_movement_and_indexing(dtype, check):
    m, fill = Module(), data(dtype=dtype, seed=3)
    x = m.value(data(3, 4, 5, dtype=dtype))
    m.output("transpose", x, permutation=[2, 0, 1])
    m.output("reverse", x, axes=[0, 2])
    m.output("tile", x, ints([2, 1, 3]))
    m.output("broadcast", data(1, 4, 1, dtype=dtype), ints([2, 4, 3]))
    m.output("slice", x, ints([-1, 1]), ints([-9, 9]), axes=[1, 2], steps=[-2, 3])
    m.output("slice", x, np.array([-3], "int32"), np.array([4], "int32"), axes=[2], shape="3x4x2x")
    m.output("slice", x, ints([2]), ints([2]), axes=[1])
    m.output("concat", x, data(3, 0, 5, dtype=dtype), data(3, 2, 5, dtype=dtype), x, axis=1)
    m.output("stack", x, x, axis=2, shape="?x?x?x?x")
    m.output("select", data(4, 1, dtype="bool"), x, fill, gives=dtype, shape="?x?x?x")
    for mode in ("constant", "reflect", "symmetric", "edge", "wrap"):
        m.output("pad", x, ints([[0, 0], [-1, 2], [3, -1]]), fill, mode=mode)
    for starts in ([1, 1, 0], [-4, 9, 2]):
        m.output("update_slice", x, data(2, 2, 5, dtype=dtype), np.array(starts, "int32"))
    m.output("gather", x, np.array([[3, 0], [1, 1], [2, 3]], "int32"), axis=1, batch_dims=1)
    m.output("gather", x, np.array([4, 0]), axis=2)
    m.output("gather_nd", x, np.array([[2, 3], [0, 1]]), shape="?x?x")
    m.output("gather_nd", x, np.array([[[3]], [[0]], [[1]]]), batch_dims=1)
    for reduction in ["replace"] if dtype == "bool" else ["replace", "add", "mul", "max", "min"]:
        indices = np.array([[2, 3], [0, 1], [2, 3]], "int32")
        m.output("scatter_nd", x, indices, data(3, 5, dtype=dtype), reduction=reduction)
    for op in ("reduce_max", "reduce_min"):
        m.output(op, x, axes=[0, 2], keep_dims=True)
        m.output(op, data(2, 0, dtype=dtype), axes=[1], keep_dims=True)
    check(m)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", *FLOATS])
def test_reductions_and_products(dtype, check):
    m = Module()
    x, ties = m.value(data(3, 4, 37, dtype=dtype)), np.tile(extremes(dtype), (2, 3))
    for op in ("reduce_sum", "reduce_mean"):
        for axes in ([], [0], [2], [0, 2], [1, 2]):
            m.output(op, x, axes=axes, keep_dims=True)
    m.output("reduce_prod", x, axes=[0], keep_dims=True)
    for op in ("cumsum", "cumprod"):
        m.output(op, x, axis=1, exclusive=True)
        m.output(op, x, axis=0, reverse=True)
    for op in ("arg_max", "arg_min"):
        m.output(op, x, axis=1, gives="int64", shape="?x?x")
        m.output(op, ties, axis=1, gives="int32", type=Element("int32"), shape="?x")
    m.output(
        "matmul",
        data(2, 1, 5, 3, dtype=dtype),
        data(4, 7, 5, dtype=dtype),
        transpose_a=True,
        transpose_b=True,
    )
    m.output("matmul", data(2, 3, 0, dtype=dtype), data(0, 4, dtype=dtype))
    m.output("dense", x, Constant(data(6, 37, dtype=dtype)), data(6, dtype=dtype))
    image = m.value(data(2, 7, 6, 4, dtype=dtype))
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
    m.output("conv", image, data(6, 3, 2, 2, dtype=dtype), data(6, dtype=dtype), groups=2, **window)
    m.output("max_pool", image, window=[3, 2], ceil_mode=True, **window)
    if dtype in FLOATS:
        m.output("average_pool", image, window=[3, 2], ceil_mode=True, **window)
        m.output("softmax", x, axis=1)
    check(m)


def test_a_long_sum_stays_exact(check):
    m = Module()
    m.output("reduce_sum", np.full((300_000, 2), 0.1, "float32"), axes=[0], keep_dims=True)
    check(m)


def test_tuned_kernels_at_every_edge_of_their_blocks(check):
    m = Module()
    sizes = [(1, 700, 35), (7, 3, 16), (101, 321, 17), (13, 640, 48), (201, 5, 195)]
    sizes += [(rows, 7, columns) for rows in (7, 9) for columns in (80, 49, 16)]
    for rows, depth, columns in sizes:
        x = data(rows, depth)
        y = m.op("dense", x, Constant(data(columns, depth)), Constant(data(columns)))
        m.output("relu", m.op("add", m.op("neg", data(rows, columns, seed=1)), y))
        m.output("matmul", x[None], data(2, depth, columns))
    for image, window, outputs, groups, options in [
        ((2, 11, 10, 3), (3, 3), 19, 1, {"padding": "same"}),
        ((1, 9, 8, 50), (3, 3), 33, 1, {"strides": [2, 1], "pads": [4, 0, 1, 5]}),
        ((1, 9, 8, 120), (2, 3), 36, 2, {"dilations": [3, 2], "padding": "same_lower"}),
        ((1, 6, 7, 5), (1, 1), 9, 1, {"strides": [2, 2]}),
        ((2, 9, 8, 91), (3, 5), 91, 91, {"strides": [1, 2], "dilations": [2, 1], "padding": "same"}),
        ((1, 5, 6, 7), (3, 3), 21, 7, {"pads": [3, 1, 0, 2]}),
        ((2, 30, 4), (5,), 6, 1, {"strides": [3], "pads": [2, 2]}),
        ((1, 5, 4, 6, 3), (2, 3, 2), 5, 1, {"padding": "same"}),
    ]:
        x, weights = m.value(data(*image)), data(outputs, *window, image[-1] // groups)
        first = m.op("conv", x, weights, data(outputs), groups=groups, **options)
        second = m.op("conv", x, Constant(-weights / 3), Constant(data(outputs)), groups=groups, **options)
        m.output("clamp", m.op("add", first, second), min=-20.0, max=30.0)
    check(m, [*BUILDS.values(), AS_AVX2, AS_AVX512])


def test_exponentials_are_accurate_over_their_whole_range(shared_smelt, tmp_path):
    m = Module()
    numbers = [np.linspace(-110, 95, 4001), np.linspace(-12, 12, 4001), extremes("float32"), [-3e38, 3e38]]
    x = np.concatenate(numbers).astype("float32")
    for op in ("exp", "erfc"):
        m.output(op, x)
    source, artifact = m.write(tmp_path / "model.mlir"), tmp_path / "model.c"
    expected = interpret(shared_smelt, source, m.inputs, tmp_path)
    report = shared_smelt.compile(source, artifact)
    for flags in (BUILDS["native"], AS_AVX2):
        for name, got in CModel(artifact, report, flags).run(m.inputs).items():
            np.testing.assert_allclose(got, expected[name], rtol=1e-6, atol=1e-44)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantized_groups_are_integer_code(dtype, check):
    m, middle = Module(), 128 * (dtype == "uint8")

    def parameters(scale, zero):
        return Constant(np.array(scale, "float32")), Constant(np.array(np.add(zero, middle), dtype))

    def real(integers, scale, zero=0):
        return m.op("dequantize", integers, *parameters(scale, zero), gives="float32")

    def output(y, scale, zero):
        m.output("quantize", y, *parameters(scale, zero), gives=dtype)

    def weights(*shape):
        scales = np.linspace(0.01, 0.02, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
        return real(Constant(data(*shape, dtype=dtype)), scales), Constant(data(shape[0]))

    x = real(data(2, 7, 6, 36, dtype=dtype), 0.05, -9)
    output(m.op("relu", m.op("conv", x, *weights(5, 3, 2, 36), padding="same", strides=[2, 1])), 0.8, -40)
    output(m.op("conv", x, *weights(6, 2, 2, 12), groups=3, dilations=[1, 2]), 0.6, 3)
    output(m.op("conv", x, *weights(36, 3, 3, 1), groups=36, padding="same"), 0.3, 0)
    output(m.op("dense", x, *weights(7, 36)), 0.5, 11)
    for op in ("add", "sub"):
        output(m.op("clamp", m.op(op, x, real(data(36, dtype=dtype), 0.02, 5)), min=-3.0, max=6.0), 0.06, 2)
    for op in ("max_pool", "average_pool"):
        output(m.op(op, x, window=[3, 2], padding="same"), 0.05, -9)
    zero = Constant(np.array(0, "float32"))
    output(m.op("pad", x, ints([[0, 0], [1, 2], [0, 1], [0, 0]]), zero), 0.05, -9)
    output(m.op("relu", m.op("concat", x, x, axis=2)), 0.05, -9)
    assert "float" not in check(m, BUILDS.values(), steps=1)


@pytest.mark.parametrize(
    ("op", "operands", "options", "status"),
    [
        ("gather", [data(4), np.array([1, 4])], {"axis": 0}, 1),
        ("gather_nd", [data(4, 2), np.array([[-1]])], {}, 1),
        ("scatter_nd", [data(4), np.array([[1 << 40]]), data(1)], {}, 1),
        ("div", [np.array([4, 5]), np.array([1, 0])], {}, 2),
        ("floor_mod", [np.array([4], "uint8"), ints([0], "uint8")], {}, 2),
        ("pow", [np.array([0]), np.array([-1])], {}, 2),
    ],
)
def test_a_fault_ends_the_run_with_a_status(op, operands, options, status, shared_smelt, tmp_path):
    m = Module()
    m.output(op, *operands, **options)
    report = shared_smelt.compile(m.write(tmp_path / "model.mlir"), tmp_path / "model.c")
    with pytest.raises(RunFailed, match=str(status)):
        CModel(tmp_path / "model.c", report).run(m.inputs)


@pytest.mark.parametrize("kind", [RandomGraph, RandomLayoutGraph])
def test_random_graphs_keep_their_values(kind, shared_smelt, tmp_path):
    graphs = {f"seed_{seed}": kind(seed) for seed in range(40)}
    source, artifact = tmp_path / "graphs.mlir", tmp_path / "graphs.c"
    source.write_text("".join(pinned(graph, name) for name, graph in graphs.items()))
    model = CModel(artifact, shared_smelt.compile(source, artifact, "--all-signatures"))
    for name, graph in graphs.items():
        results = model.run({"arg0": graph.input.arrays[0]}, name)
        for result, output in zip(results.values(), graph.outputs, strict=True):
            np.testing.assert_allclose(result, output.arrays[0], 1e-4, 1e-4, err_msg=graph.text(name))


def pinned(graph, name):
    """The graph behind a function whose input has the first sample's shape."""
    text = graph.text(f"{name}_body").replace("func.func", "func.func private", 1)
    head = text.split("\n")[0]
    results = head.split("->", 1)[1].rstrip("{ ")
    kind = "tensor<" + "".join(f"{size}x" for size in graph.input.arrays[0].shape) + "f32>"
    names = ", ".join(f"%y{index}" for index in range(len(graph.outputs)))
    call = f'{names} = "nn.call"(%x) {{callee = @{name}_body}} : ({kind}) -> {results}'
    body = f"{call}\nreturn {names} : {results.strip(' ()')}"
    return f"{text}func.func @{name}(%x: {kind}) -> {results} {{\n{body}\n}}\n"
