"""Builds a module of many nn ops, to check a target on all of them in one go against the interpreter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.cli import Smelt
from tests.support.nn_ops import MLIR_NAMES, Array, Constant, attribute, literal, tensor_type


@dataclass
class Value:
    name: str
    type: str
    element: str


class Module:
    """An operand is an array, which becomes an input, a Constant, or an earlier op's Value."""

    def __init__(self) -> None:
        self.inputs: dict[str, Array] = {}
        self.lines: list[str] = []
        self.outputs: list[Value] = []
        self.labels: list[str] = []

    def value(self, operand: Any) -> Value:
        if isinstance(operand, Value):
            return operand
        array = operand.array if isinstance(operand, Constant) else np.asarray(operand)
        kind, element = tensor_type([array]), MLIR_NAMES[array.dtype.name]
        if isinstance(operand, Constant):
            name = f"%c{len(self.lines)}"
            self.lines.append(
                f'{name} = "nn.constant"() {{value = {literal(array)} : {kind}}} : () -> {kind}'
            )
        else:
            name = f"%arg{len(self.inputs)}"
            self.inputs[name[1:]] = array
        return Value(name, kind, element)

    def op(self, op: str, *operands: Any, gives: str = "", shape: str = "", **attributes: Any) -> Value:
        """`shape` is as in "2x3x"; without it the result has the first operand's rank. `gives` is a dtype."""
        values = [self.value(operand) for operand in operands]
        element = MLIR_NAMES[gives] if gives else values[0].element
        shape = shape or "?x" * values[0].type.count("x")
        if op == "dequantize":  # a filter's sizes must be known
            shape = values[0].type.removeprefix("tensor<").removesuffix(f"{values[0].element}>")
        result = Value(f"%v{len(self.lines)}", f"tensor<{shape}{element}>", element)
        entries = ", ".join(f"{name} = {attribute(value)}" for name, value in attributes.items())
        names, types = ", ".join(v.name for v in values), ", ".join(v.type for v in values)
        self.lines.append(f'{result.name} = "nn.{op}"({names}) {{{entries}}} : ({types}) -> {result.type}')
        return result

    def output(self, op: str, *operands: Any, **options: Any) -> Value:
        self.outputs.append(self.op(op, *operands, **options))
        self.labels.append(self.lines[-1])
        return self.outputs[-1]

    def write(self, path: Path) -> Path:
        arguments = ", ".join(f"%{name}: {tensor_type([array])}" for name, array in self.inputs.items())
        names, types = ", ".join(v.name for v in self.outputs), ", ".join(v.type for v in self.outputs)
        head, tail = f"func.func @main({arguments}) -> ({types}) {{", f"return {names} : {types}\n}}\n"
        path.write_text("\n".join([head, *self.lines, tail]))
        return path


def interpret(smelt: Smelt, model: Path, inputs: dict[str, Array], folder: Path) -> dict[str, Array]:
    arrays: dict[str, Any] = inputs
    np.savez(folder / "in.npz", **arrays)
    smelt("run", model, "--pipeline", "", "--inputs", folder / "in.npz", "-o", folder / "out.npz")
    with np.load(folder / "out.npz") as outputs:
        return dict(outputs)
