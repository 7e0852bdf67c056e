"""The flags of `smelt compile` as keywords, and back."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
else:
    ArrayLike = Any

AnyPath: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = str | Sequence[str]
Shape: TypeAlias = Sequence[int | None]
IoType: TypeAlias = Literal["float32", "int8", "uint8"]
#: An .npz file, arrays by name, or the array of a model that has one input.
Arrays: TypeAlias = AnyPath | Mapping[str, ArrayLike] | ArrayLike


class InputOptions(TypedDict, total=False):
    """`input_shape` is `--input-shape`, and so on. None and False leave a flag out."""

    input_shape: Mapping[str, Shape] | Texts | None
    input_order: Texts | None
    signature: Texts | None
    all_signatures: bool
    input_arrays: Texts | None
    output_arrays: Texts | None
    tf_input_shapes: str | Sequence[Shape] | None
    tf_input_data_types: Texts | None
    io_layout: Literal["nhwc", "source"] | None


class RunOptions(InputOptions, total=False):
    """The keywords of `smelt.run`."""

    pipeline: Texts | None
    print_pipeline: bool
    print_ir_after_all: bool
    print_ir_after: Texts | None
    rewrite: Texts | None
    rules: AnyPath | None
    allow_custom_ops: bool
    layout: Mapping[str, Texts] | Texts | None
    tuning_log: AnyPath | None
    quantize: Literal["dynamic", "fp16", "int8"] | None
    calibration: Arrays | None
    calibration_method: Literal["minmax", "percentile", "mse"] | None
    io_type: IoType | tuple[IoType, IoType] | None
    integer_only: bool
    keep_float: Texts | None
    layer_errors: bool
    check_each: bool
    expect: Arrays | None
    no_cache: bool
    no_snapshots: bool


class Options(RunOptions, total=False):
    """The keywords of `smelt.compile`."""

    inputs: Arrays | None
    weights: AnyPath | None
    depfile: AnyPath | None
    detach: bool


# A list for one of these is one value with this between its items. For any other it repeats the flag.
_SEPARATORS = {
    "pipeline": ",",
    "input_order": ",",
    "io_type": ",",
    "input_arrays": ",",
    "output_arrays": ",",
    "tf_input_shapes": ":",
    "tf_input_data_types": ",",
}
_ARRAYS = {"inputs", "expect", "calibration"}


def _text(value: Any) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable):
        return ",".join(_text(item) for item in value)
    return "-1" if value is None else str(value)


def _values(keyword: str, value: Any, scratch: Path) -> list[str]:
    if isinstance(value, str | bytes | os.PathLike):
        return [_text(value)]
    if keyword in _ARRAYS:
        from ._arrays import write_arrays

        write_arrays(scratch / f"{keyword}.npz", value)
        return [str(scratch / f"{keyword}.npz")]
    if isinstance(value, Mapping):
        return [f"{name}={_text(item)}" for name, item in value.items()]
    if not isinstance(value, Iterable):
        return [_text(value)]
    texts = [_text(item) for item in value]
    return [_SEPARATORS[keyword].join(texts)] if keyword in _SEPARATORS else texts


def as_flags(options: Mapping[str, Any], scratch: Path) -> list[str]:
    """Arrays are written into `scratch`. The command judges the flags, so a newer one's work too."""
    flags = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if keyword in ("help", "h", "json", "o", "output_dir"):
            raise UsageError(f"there is no option '{keyword}'")
        if value is True:
            # Alone, a flag that needs a value would take the next word for it.
            flags += [flag, "--json"]
        elif value is not None and value is not False:
            flags += [f"{flag}={text}" for text in _values(keyword, value, scratch)]
    return flags
