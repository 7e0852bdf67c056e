"""Graphs of about a given number of ops, in shapes that strain different parts of a compiler."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROW = [1, 8]
UNARY = ["Tanh", "Sigmoid", "Relu", "Exp"]


class Graph:
    """Every node and every initializer counts as an op."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(1)

    def __len__(self) -> int:
        return len(self.nodes) + len(self.weights)

    def constant(self, *shape: int) -> str:
        value = self.random.standard_normal(shape, np.float32)
        self.weights.append(numpy_helper.from_array(value, f"w{len(self):06}"))
        return self.weights[-1].name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self):06}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def save(self, folder: Path, shape: list[int], outputs: list[str]) -> Path:
        ports = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in ["x", *outputs]
        ]
        graph = helper.make_graph(self.nodes, "large", ports[:1], ports[1:], self.weights)
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx"
        )
        return folder / "model.onnx"


def chain(count: int, folder: Path) -> Path:
    """Elementwise ops, one after another, many of which also use the input."""
    g, y = Graph(), "x"
    while len(g) < count:
        y = g.op("Mul", g.op(UNARY[len(g) % len(UNARY)], g.op("Add", y, "x")), "x")
    return g.save(folder, ROW, [y])


def layers(count: int, folder: Path) -> Path:
    """Dense layers, each with weights of its own."""
    g, y = Graph(), "x"
    while len(g) < count:
        y = g.op("Relu", g.op("Add", g.op("MatMul", y, g.constant(8, 8)), g.constant(8)))
    return g.save(folder, ROW, [y])


def residual(count: int, folder: Path) -> Path:
    """Channels-first convolutions, whose layout has to change all the way."""
    g, y = Graph(), "x"
    while len(g) < count:
        branch = g.op("Conv", y, g.constant(4, 4, 3, 3), pads=[1] * 4)
        y = g.op("Relu", g.op("Add", y, g.op("Mul", branch, g.constant(4, 1, 1))))
    return g.save(folder, [1, 4, 5, 6], [y])


def wide(count: int, folder: Path) -> Path:
    """Branches of one input, which are all live at once, and then their sum."""
    g = Graph()
    branches = [g.op("Softmax", g.op("Mul", "x", g.constant(8))) for _ in range(count // 4)]
    y = branches.pop()
    while branches:
        y = g.op("Add", y, branches.pop())
    return g.save(folder, ROW, [y])


def outputs(count: int, folder: Path) -> Path:
    g = Graph()
    return g.save(folder, ROW, [g.op("Tanh", g.op("Mul", "x", g.constant(8))) for _ in range(count // 3)])


def tangle(count: int, folder: Path) -> Path:
    """Each op uses the one before it, and any earlier one."""
    g, draw, values = Graph(), random.Random(1), ["x"]
    while len(g) < count:
        values.append(g.op(draw.choice(["Add", "Mul", "Max"]), values[-1], draw.choice(values)))
    return g.save(folder, ROW, values[-1:])


def folding(count: int, folder: Path) -> Path:
    """Arithmetic on constants, and transposes that cancel."""
    g, y = Graph(), "x"
    c = g.constant(8)
    while len(g) < count:
        c = g.op("Tanh", g.op("Add", c, g.constant(8)))
        y = g.op("Transpose", g.op("Transpose", g.op("Max", y, c)))
    return g.save(folder, ROW, [y])


def calls(count: int, folder: Path) -> Path:
    """MLIR text with many small functions."""
    kind, functions, body = "tensor<1x8xf32>", [], []
    for i in range(count // 3):
        functions.append(
            f"func.func private @f{i}(%a: {kind}, %b: {kind}) -> {kind} {{\n"
            f"  %0 = stablehlo.multiply %a, %b : {kind}\n  %1 = stablehlo.tanh %0 : {kind}\n"
            f"  return %1 : {kind}\n}}"
        )
        body.append(f"  %v{i + 1} = call @f{i}(%v{i}, %v0) : ({kind}, {kind}) -> {kind}")
    main = [f"func.func @main(%v0: {kind}) -> {kind} {{", *body, f"  return %v{len(body)} : {kind}\n}}\n"]
    (folder / "model.mlir").write_text("\n".join(functions + main))
    return folder / "model.mlir"


def graph_def(count: int, folder: Path) -> Path:
    """A TensorFlow graph as text, with its nodes from the last to the first."""
    floats = 'attr { key: "T" value { type: DT_FLOAT } }'
    shape = 'attr { key: "shape" value { shape { dim { size: 1 } dim { size: 8 } } } }'
    nodes = [f'node {{ name: "n0" op: "Placeholder" {floats.replace("T", "dtype", 1)} {shape} }}']
    for i in range(1, count):
        op = ['"AddV2" input: "n0"', '"Tanh"', '"Identity"', '"Mul" input: "n0"'][i % 4]
        nodes.append(f'node {{ name: "n{i}" op: {op} input: "n{i - 1}" {floats} }}')
    (folder / "model.pbtxt").write_text("\n".join(reversed(nodes)))
    return folder / "model.pbtxt"


SHAPES: dict[str, Callable[[int, Path], Path]] = {
    write.__name__: write
    for write in (chain, layers, residual, wide, outputs, tangle, folding, calls, graph_def)
}
