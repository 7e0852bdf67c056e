"""tf.lite's settings, and the options that they mean. TensorFlow's own enums and types are known by name."""

import difflib
import enum
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from .._options import Options
from ..errors import UsageError


class UnsupportedSettingError(UsageError):
    """A setting that smelt would not honour."""


class Optimize(enum.Enum):
    DEFAULT = "DEFAULT"
    OPTIMIZE_FOR_SIZE = "OPTIMIZE_FOR_SIZE"
    OPTIMIZE_FOR_LATENCY = "OPTIMIZE_FOR_LATENCY"


class OpsSet(enum.Enum):
    TFLITE_BUILTINS = "TFLITE_BUILTINS"
    TFLITE_BUILTINS_INT8 = "TFLITE_BUILTINS_INT8"
    SELECT_TF_OPS = "SELECT_TF_OPS"


class RepresentativeDataset:
    def __init__(self, input_gen: Callable[[], Iterable[Any]]) -> None:
        self.input_gen = input_gen


class Settings:
    """Takes the attributes that its class annotates, and those of _FIXED as smelt always has them."""

    _FIXED: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def _names(cls) -> list[str]:
        names = [name for base in cls.__mro__ for name in getattr(base, "__annotations__", {})]
        return [name for name in names if name != "_FIXED"]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._FIXED:
            if bool(value) != self._FIXED[name]:
                raise UnsupportedSettingError(f"smelt does not honour {name} = {value!r}; remove it")
        elif name not in self._names():
            public = [known for known in self._names() if not known.startswith("_")]
            near = difflib.get_close_matches(name, public, 1, 0.8)
            advice = f"did you mean {near[0]}?" if near else f"remove it. It has {', '.join(public)}"
            raise UnsupportedSettingError(f"smelt's {type(self).__name__} has no setting {name}; {advice}")
        super().__setattr__(name, value)


class TargetSpec(Settings):
    supported_ops: Any
    supported_types: Any
    _FIXED: ClassVar = {"experimental_select_user_tf_ops": False, "experimental_supported_backends": False}

    def __init__(self, supported_ops: Any = None, supported_types: Any = None, **others: Any) -> None:
        self.supported_ops = {OpsSet.TFLITE_BUILTINS} if supported_ops is None else supported_ops
        self.supported_types = set() if supported_types is None else supported_types
        for name, value in others.items():
            setattr(self, name, value)


def _name_of(value: Any) -> str:
    return np.dtype(value).name if isinstance(value, type) else str(getattr(value, "name", value))


def _choices(setting: str, values: Any, known: Iterable[str]) -> set[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    names = {_name_of(value) for value in values}
    for name in sorted(names.difference(known)):
        advice = f"it takes {', '.join(known)}"
        if name == "SELECT_TF_OPS":
            advice = "remove it: smelt writes builtin ops, also for recurrent layers"
        raise UnsupportedSettingError(f"smelt does not honour {name} in {setting}; {advice}")
    return names


def _check_target_spec(spec: Any) -> None:
    """One of TensorFlow's own takes any attribute."""
    for name, value in vars(spec).items():
        if value and name not in ("supported_ops", "supported_types"):
            raise UnsupportedSettingError(f"smelt does not honour target_spec.{name}; remove it")


def quantization_options(
    optimizations: Any, spec: Any, has_dataset: bool, input_type: Any, output_type: Any
) -> Options:
    """Chooses the mode as TensorFlow does, but refuses where that would drop a setting."""
    _check_target_spec(spec)
    optimizes = _choices("optimizations", optimizations, list(Optimize.__members__))
    ops = _choices(
        "target_spec.supported_ops", spec.supported_ops, ["TFLITE_BUILTINS", "TFLITE_BUILTINS_INT8"]
    )
    types = _choices("target_spec.supported_types", spec.supported_types, ["float32", "float16", "int8"])
    (entering,) = _choices("inference_input_type", [input_type], ["float32", "int8", "uint8"])
    (leaving,) = _choices("inference_output_type", [output_type], ["float32", "int8", "uint8"])
    integer_only = ops == {"TFLITE_BUILTINS_INT8"} or ("int8" in types and "TFLITE_BUILTINS" not in ops)

    asks = {
        "representative_dataset": has_dataset,
        "TFLITE_BUILTINS_INT8": "TFLITE_BUILTINS_INT8" in ops,
        "int8 in supported_types": "int8" in types,
        f"inference_input_type {entering}": entering != "float32",
        f"inference_output_type {leaving}": leaving != "float32",
    }
    integer = next((setting for setting, asked in asks.items() if asked), None)
    half = "float16 in supported_types" if "float16" in types else None
    if not optimizes:
        if integer or half:
            raise UsageError(f"{integer or half} has no effect without optimizations = [Optimize.DEFAULT]")
        return {}
    if integer and half:
        raise UsageError(f"{integer} is for integer quantization, which {half} rules out; remove one")
    if not integer:
        return {"quantize": "fp16" if half else "dynamic"}
    io_type: Any = (entering, leaving)
    return {"quantize": "int8", "integer_only": integer_only, "io_type": io_type}
