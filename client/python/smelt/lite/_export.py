"""Saves live models with the caller's own TensorFlow, which nothing else here imports.

Each export returns the names of the inputs in the order of a call, if it knows them.
"""

import contextlib
import io
import itertools
import keyword
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import UsageError

DEFAULT_SIGNATURE = "serving_default"


def check_functions(functions: Sequence[Any]) -> None:
    if not isinstance(functions, list | tuple) or not functions:
        raise UsageError("give a list of one or more concrete functions")
    for function in functions:
        if not hasattr(function, "structured_outputs"):
            raise UsageError(
                f"{type(function).__name__} is not a concrete function; see get_concrete_function"
            )
    keys = signature_keys(functions)
    if len(set(keys)) < len(keys):
        raise UsageError(f"the functions' names become signature keys, so they must differ: {keys}")


def signature_keys(functions: Sequence[Any]) -> list[str]:
    return [DEFAULT_SIGNATURE] if len(functions) == 1 else [function.graph.name for function in functions]


def _arguments(function: Any) -> dict[str, Any]:
    """The placeholders of its tensor arguments, in order, under names that a signature can have."""
    arguments: dict[str, Any] = {}
    for tensor in function.inputs[: len(function.inputs) - len(function.captured_inputs)]:
        given = tensor.op.node_def.attr["_user_specified_name"].s.decode() or tensor.op.name
        name = stem = re.sub(r"^(?![A-Za-z])", "arg_", re.sub(r"\W", "_", given, flags=re.ASCII))
        for count in itertools.count(1):
            if name not in arguments and not keyword.iskeyword(name):
                break
            name = f"{stem}_{count}"
        arguments[name] = tensor
    return arguments


def input_names(functions: Sequence[Any]) -> list[str]:
    """Of several functions each is called by its signature, and so by name."""
    return list(_arguments(functions[0])) if len(functions) == 1 else []


def _flattened(function: Any) -> Any:
    """Frozen, loaded and traced functions are each called in their own way, but all in this one."""
    import tensorflow as tf

    def call(*arguments: Any) -> Any:
        results = function._call_flat(list(arguments), function.captured_inputs)
        if isinstance(results, Mapping) and not any(map(tf.nest.is_nested, results.values())):
            return {str(key): result for key, result in results.items() if result is not None}
        return [result for result in tf.nest.flatten(results) if result is not None]

    specs = [tf.TensorSpec(tensor.shape, tensor.dtype, name) for name, tensor in _arguments(function).items()]
    return tf.function(call, input_signature=specs, autograph=False)


def export_functions(functions: Sequence[Any], folder: Path) -> list[str]:
    import tensorflow as tf

    root = tf.Module()
    root.captured_variables = [variable for function in functions for variable in function.variables]
    signatures = dict(zip(signature_keys(functions), map(_flattened, functions), strict=True))
    tf.saved_model.save(root, str(folder), signatures)
    return input_names(functions)


def export_keras_model(model: Any, folder: Path) -> list[str]:
    if hasattr(model, "save_spec"):  # Keras 2
        import tensorflow as tf

        tf.saved_model.save(model, str(folder))
        return list(getattr(model, "input_names", None) or [])
    with contextlib.redirect_stdout(io.StringIO()):  # older releases cannot be told to keep quiet
        model.export(str(folder))
    return [tensor.name for tensor in getattr(model, "inputs", None) or []]
