"""Builds small ONNX models, and compares what smelt makes of them with onnxruntime."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import numpy.typing as npt
import onnx
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper

from tests.support.cli import Smelt
from tests.support.litert import LiteModel, Tensors

onnxruntime.disable_telemetry_events()

Array = npt.NDArray[Any]
IR_VERSION = 10
TOLERANCE = 1e-4  # of an output's largest magnitude


@dataclass
class Input:
    """A model input. Any other operand of `node` is a constant, or with None absent."""

    value: Array


@dataclass
class Example:
    model: onnx.ModelProto
    runs: list[Tensors]
    expected: list[list[Array]] = field(default_factory=list)  # where onnxruntime cannot tell

    def giving(self, *outputs: Array) -> "Example":
        return Example(self.model, self.runs, [list(outputs)])

    def with_unknown_sizes(self, *axes: int) -> "Example":
        """Of the first input."""
        model = onnx.ModelProto.FromString(self.model.SerializeToString())
        for axis in axes:
            model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
        return Example(model, self.runs, self.expected)


def floats(*shape: int) -> Array:
    return np.asarray(np.random.default_rng([len(shape), *shape]).normal(size=shape), np.float32)


def image(*shape: int) -> Input:
    return Input(floats(*shape))


def as_array(value: Any) -> Array:
    """Python's floats become float32."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == float and not isinstance(value, np.ndarray) else array


def node(
    op: str, *operands: Any, opset: int = 21, outputs: int = 1, domain: str = "", **attributes: Any
) -> Example:
    """A model of one node."""
    named = {f"x{index}": operand for index, operand in enumerate(operands) if operand is not None}
    inputs = {name: as_array(x.value) for name, x in named.items() if isinstance(x, Input)}
    names = ["" if operand is None else f"x{index}" for index, operand in enumerate(operands)]
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(as_array(x), name) for name, x in named.items() if name not in inputs],
    )
    opsets = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])]
    return Example(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION), [inputs])


def parse(text: str, *runs: Sequence[Any], opset: int = 18) -> Example:
    """A graph in ONNX's text syntax, then any functions of the domain `local`; and each run's inputs."""
    model = onnx.parser.parse_model(
        f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "local": 1]> {text}'
    )
    names = [value.name for value in model.graph.input]
    return Example(model, [{name: as_array(x) for name, x in zip(names, run, strict=False)} for run in runs])


def run_in_onnxruntime(example: Example) -> list[list[Array]]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        example.model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return [session.run(None, inputs) for inputs in example.runs]


def assert_same(actual: Array, expected: Array, what: str, steps: int = 0) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    if expected.dtype.kind == "f":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * scale, err_msg=what)
    elif steps:
        np.testing.assert_allclose(actual.astype(int), expected.astype(int), rtol=0, atol=steps, err_msg=what)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=what)


def interpret(smelt: Smelt, model: Path, inputs: Tensors) -> Tensors:
    arrays: dict[str, Any] = inputs
    np.savez(model.parent / "in.npz", **arrays)
    smelt("run", model, "--inputs", model.parent / "in.npz", "-o", model.parent / "out.npz")
    with np.load(model.parent / "out.npz") as outputs:
        return dict(outputs)


def save(example: Example, folder: Path) -> Path:
    (folder / "model.onnx").write_bytes(example.model.SerializeToString())
    return folder / "model.onnx"


def check(smelt: Smelt, folder: Path, example: Example, litert: bool = True, steps: int = 0) -> None:
    """In the interpreter, and in LiteRT with one artifact for all runs; its integers may be `steps` off."""
    path = save(example, folder)
    names = [value.name for value in example.model.graph.output]
    cases = list(zip(example.runs, example.expected or run_in_onnxruntime(example), strict=True))
    assert cases
    for inputs, expected in cases:
        outputs = interpret(smelt, path, inputs)
        for name, value in zip(names, expected, strict=True):
            assert_same(outputs[name], value, f"{name} in the interpreter")
    if litert:
        smelt.compile(path, folder / "model.tflite")
        artifact = LiteModel(folder / "model.tflite")
        for inputs, expected in cases:
            outputs = artifact.run(inputs)
            for name, value in zip(names, expected, strict=True):
                assert_same(outputs[name], value, f"{name} in LiteRT", steps)
