"""Calibration files, and what a quantized .tflite file holds."""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support.litert import Tensors


def save_samples(path: Path, samples: list[Tensors]) -> Path:
    arrays: dict[str, Any] = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    np.savez(path, **arrays)
    return path


def relative_error(got: Tensors, expected: Tensors) -> float:
    """The greatest, among the float outputs, of the difference's root mean square over the output's."""
    errors = [0.0]
    for name, value in expected.items():
        assert (got[name].dtype, got[name].shape) == (value.dtype, value.shape), name
        if value.dtype.kind == "f":
            finite = np.isfinite(value)
            exact = value[finite].astype(np.float64)
            errors.append(float(np.linalg.norm(got[name][finite] - exact) / (np.linalg.norm(exact) or 1)))
    return float(np.max(errors))


def reference_interpreter(path: Path) -> Any:
    return Interpreter(model_path=str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def operators(path: Path) -> list[tuple[str, list[dict[str, Any]], list[dict[str, Any]]]]:
    """The first subgraph's operators: the name, and the details of the input and the output tensors."""
    interpreter = reference_interpreter(path)
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    return [
        (op["op_name"], [tensors[i] for i in op["inputs"] if i >= 0], [tensors[i] for i in op["outputs"]])
        for op in interpreter._get_ops_details()
    ]


def float_operators(path: Path) -> list[str]:
    return [
        name
        for name, inputs, outputs in operators(path)
        if any(tensor["dtype"] == np.float32 for tensor in inputs + outputs)
    ]
