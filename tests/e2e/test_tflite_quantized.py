"""Ops between dequantize and quantize become integer operators or stay float, and are right either way."""

import numpy as np
import pytest

from tests.support.litert import LiteModel
from tests.support.nn_ops import data, literal

ELEMENTS = {"int8": "i8", "uint8": "ui8", "int16": "i16", "int32": "i32", "float32": "f32"}


class Graph:
    """nn text. A value is its name, its shape and its numpy type."""

    def __init__(self, storage):
        self.storage, self.lines, self.inputs, self.arguments = storage, [], {}, []

    @staticmethod
    def type_of(value):
        return f"tensor<{''.join(f'{size}x' for size in value[1])}{ELEMENTS[value[2]]}>"

    def op(self, name, operands, shape=None, attributes="", dtype="float32"):
        value = (f"%{len(self.lines)}", operands[0][1] if shape is None else shape, dtype)
        names, types = ", ".join(x[0] for x in operands), ", ".join(map(self.type_of, operands))
        self.lines.append(
            f'{value[0]} = "nn.{name}"({names}) {{{attributes}}} : ({types}) -> {self.type_of(value)}'
        )
        return value

    def constant(self, array, dtype="float32"):
        array = np.asarray(array, dtype)
        kind = self.type_of(("", array.shape, dtype))
        return self.op("constant", [], array.shape, f"value = {literal(array)} : {kind}", dtype)

    def parameters(self, lowest, highest):
        limits = np.iinfo(self.storage)
        if self.storage == "int16":
            return [self.constant(max(-lowest, highest) / limits.max), self.constant(0, "int16")]
        scale = (highest - lowest) / 255
        return [self.constant(scale), self.constant(limits.min - round(lowest / scale), self.storage)]

    def input(self, *shape, span=(-3, 4)):
        name = f"arg{len(self.inputs)}"
        self.inputs[name] = data(*shape, dtype=self.storage, seed=len(self.inputs))
        self.arguments.append((f"%{name}", shape, self.storage))
        return self.op("dequantize", [self.arguments[-1], *self.parameters(*span)])

    def weights(self, *shape, axis=0, dtype="int8", zero_point=0, lowest=-127):
        values = data(*shape, dtype=dtype).clip(lowest if dtype == "int8" else 0)
        values.flat[0] = lowest if dtype == "int8" else 0
        scales = 0.002 if axis is None else np.linspace(1, 3, shape[axis]) / 1000
        scales = np.reshape(scales, [] if axis is None else [-1] + [1] * (len(shape) - 1 - axis))
        operands = [self.constant(values, dtype), self.constant(scales), self.constant(zero_point, dtype)]
        return self.op("dequantize", operands)

    def bias(self, count):
        return self.constant(data(count) / 4)

    def finish(self, result, span):
        y = self.op("quantize", [result, *self.parameters(*span)], dtype=self.storage)
        arguments = ", ".join(f"{value[0]}: {self.type_of(value)}" for value in self.arguments)
        lines = "\n".join([*self.lines, f"return {y[0]} : {self.type_of(y)}"])
        return f"func.func @main({arguments}) -> {self.type_of(y)} {{\n{lines}\n}}"


def conv(g, attributes="", shape=(1, 4, 3, 5), **weights):
    return g.op("conv", [g.input(1, 6, 4, 3), g.weights(5, 3, 2, 3, **weights), g.bias(5)], shape, attributes)


def unary(name, attributes="", shape=None):
    return lambda g: g.op(name, [g.input(1, 4, 6, 4)], shape, attributes)


def binary(name):
    return lambda g: g.op(name, [g.input(2, 3, 4), g.input(3, 1, span=(-1, 2))])


def depthwise(g):
    return g.op("conv", [g.input(1, 5, 4, 3), g.weights(6, 2, 3, 1), g.bias(6)], (1, 4, 2, 6), "groups = 3")


def conv_1d(g):
    return g.op("relu", [g.op("conv", [g.input(1, 7, 3), g.weights(4, 3, 3), g.bias(4)], (1, 5, 4))])


def conv_transpose(g):
    operands = [g.input(1, 3, 2, 3), g.weights(4, 3, 3, 3), g.bias(4), g.constant([6, 4], "int32")]
    return g.op("conv_transpose", operands, (1, 6, 4, 4), "strides = [2, 2], pads = [1, 0, 1, 0]")


def gemm(g):
    product = g.op("matmul", [g.input(2, 8), g.weights(8, 5, axis=1)], (2, 5))
    bias = [g.constant([900, -700, 0, 55, 3], "int32"), g.constant(0.001), g.constant(0, "int32")]
    return g.op("add", [product, g.op("dequantize", bias)])


def huge_bias(g):
    return g.op("dense", [g.input(2, 8), g.weights(2, 8), g.constant([1e5, 0])], (2, 2))


SAME, WIDE = (-3, 4), (-6, 7)
POOL = "window = [2, 2], strides = [2, 2]"
# What to build, the range of its result, and the operators that it takes as int8.
CASES = {
    "conv": (conv, WIDE, "CONV_2D"),
    "conv_one_scale": (lambda g: conv(g, axis=None), WIDE, "CONV_2D"),
    "conv_pads": (lambda g: conv(g, "pads = [2, 0, 0, 1]", (1, 6, 4, 5)), WIDE, "PAD CONV_2D"),
    "conv_relu6": (lambda g: g.op("clamp", [conv(g)], None, "min = 0.0, max = 6.0"), WIDE, "CONV_2D"),
    "conv_0_to_1": (
        lambda g: g.op("clamp", [conv(g)], None, "min = 0.0, max = 1.0"),
        SAME,
        "CONV_2D RELU_0_TO_1",
    ),
    "conv_clamp": (
        lambda g: g.op("clamp", [conv(g)], None, "min = -0.5, max = 2.0"),
        SAME,
        "CONV_2D MAXIMUM MINIMUM",
    ),
    "conv_unsigned_weights": (lambda g: conv(g, dtype="uint8", zero_point=120, axis=None), WIDE, None),
    "conv_asymmetric": (lambda g: conv(g, zero_point=5), WIDE, "DEQUANTIZE DEQUANTIZE CONV_2D QUANTIZE"),
    "conv_lowest_weight": (lambda g: conv(g, lowest=-128), WIDE, "DEQUANTIZE DEQUANTIZE CONV_2D QUANTIZE"),
    "conv_scales_by_input": (lambda g: conv(g, axis=3), WIDE, "DEQUANTIZE DEQUANTIZE CONV_2D QUANTIZE"),
    "depthwise": (depthwise, WIDE, "DEPTHWISE_CONV_2D"),
    "conv_1d": (conv_1d, SAME, "RESHAPE CONV_2D RESHAPE"),
    "conv_transpose": (conv_transpose, WIDE, "TRANSPOSE_CONV SLICE"),
    "gemm": (gemm, WIDE, "FULLY_CONNECTED"),
    "huge_bias": (huge_bias, WIDE, "DEQUANTIZE DEQUANTIZE FULLY_CONNECTED QUANTIZE"),
    "matmul": (
        lambda g: g.op("matmul", [g.input(2, 3, 4), g.input(2, 4, 5)], (2, 3, 5)),
        (-30, 40),
        "BATCH_MATMUL",
    ),
    "add": (binary("add"), WIDE, "ADD"),
    "sub": (binary("sub"), WIDE, "SUB"),
    "mul": (binary("mul"), WIDE, "MUL"),
    "max": (binary("max"), SAME, "QUANTIZE MAXIMUM"),
    "prelu": (binary("prelu"), WIDE, "PRELU"),
    "squared_difference": (binary("squared_difference"), (0, 30), "SQUARED_DIFFERENCE"),
    "div": (lambda g: g.op("div", [g.input(3, 4), g.constant(data(4))]), WIDE, "DEQUANTIZE DIV QUANTIZE"),
    "concat": (
        lambda g: g.op("concat", [g.input(2, 3), g.input(2, 2, span=(0, 1))], (2, 5), "axis = 1"),
        SAME,
        "QUANTIZE CONCATENATION",
    ),
    "square": (unary("square"), (0, 16), "MUL"),
    "abs": (unary("abs"), (0, 4), "ABS"),
    "exp": (unary("exp"), (0, 55), "EXP"),
    "relu": (unary("relu"), (0, 5), "RELU"),
    "elu": (unary("elu"), (-1, 4), "ELU"),
    "gelu": (unary("gelu"), (-1, 4), "GELU"),
    "hard_swish": (unary("hard_swish"), (-1, 4), "HARD_SWISH"),
    "leaky_relu": (unary("leaky_relu", "alpha = 0.25"), (-1, 4), "LEAKY_RELU"),
    "sigmoid": (unary("sigmoid"), (0, 255 / 256), "LOGISTIC"),
    "sigmoid_other_range": (unary("sigmoid"), (0, 2), "LOGISTIC QUANTIZE"),
    "sigmoid_fine_range": (unary("sigmoid"), (0, 0.1), "DEQUANTIZE LOGISTIC QUANTIZE"),
    "tanh": (unary("tanh"), (-1, 127 / 128), "TANH"),
    "softmax": (unary("softmax", "axis = 3"), (0, 255 / 256), "SOFTMAX"),
    "softmax_inner": (unary("softmax", "axis = 1"), (0, 255 / 256), "TRANSPOSE SOFTMAX TRANSPOSE"),
    "log_softmax": (unary("log_softmax", "axis = 3"), (-255 / 16, 0), "LOG_SOFTMAX"),
    "l2_normalize": (
        unary("l2_normalize", "axis = 3, epsilon = 1.0e-12"),
        (-1, 127 / 128),
        "L2_NORMALIZATION",
    ),
    "mean": (unary("reduce_mean", "axes = [1, 2]", (1, 4)), (-1, 2), "MEAN"),
    "sum": (unary("reduce_sum", "axes = [3]", (1, 4, 6)), (-12, 16), "SUM"),
    "transpose": (unary("transpose", "permutation = [0, 2, 1, 3]", (1, 6, 4, 4)), WIDE, "QUANTIZE TRANSPOSE"),
    "average_pool": (unary("average_pool", POOL, (1, 2, 3, 4)), (-2, 3), "AVERAGE_POOL_2D QUANTIZE"),
    "max_pool_pads": (
        unary("max_pool", POOL + ", pads = [1, 1, 1, 1]", (1, 3, 4, 4)),
        SAME,
        "PADV2 MAX_POOL_2D",
    ),
}


@pytest.mark.parametrize("storage", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("name", CASES)
def test_group(shared_smelt, tmp_path, name, storage):
    build, span, operators = CASES[name]
    graph = Graph(storage)
    source, artifact = tmp_path / "model.mlir", tmp_path / "model.tflite"
    source.write_text(graph.finish(build(graph), span))
    np.savez(tmp_path / "in.npz", **graph.inputs)
    shared_smelt("run", source, "--pipeline", "", "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    expected = np.load(tmp_path / "out.npz")["result0"]
    shared_smelt.compile(source, artifact, "--check-each")
    for xnnpack in (False, True):
        got = LiteModel(artifact, xnnpack).run(graph.inputs)["result0"]
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got, expected.astype(int), rtol=0, atol=64 if storage == "int16" else 2)
    found = LiteModel(artifact, xnnpack=False).ops
    if storage == "int8" and operators:
        assert found == operators.split()
    if storage == "uint8" and name in ("conv", "depthwise", "gemm", "matmul", "conv_unsigned_weights"):
        assert "DEQUANTIZE" not in found
