import io
import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsBytes, TypeAlias, Unpack

from ._command import Report, attempt, call, failure
from ._files import scratch_folder
from ._job import Job, read_files
from ._options import AnyPath, Arrays, InputOptions, Options, RunOptions, as_flags
from ._records import read_diagnostics
from .errors import CompileWarning, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Model: TypeAlias = AnyPath | bytes | bytearray | memoryview | SupportsBytes
Target: TypeAlias = Literal["tflite", "c", "stablehlo", "tosa", "mlir"]

_MODEL_IN_MEMORY = "<model>"


def _not_a_stream(path: AnyPath) -> str:
    return "./-" if os.fsdecode(path) == "-" else os.fsdecode(path)


def _model_path(model: Model, scratch: Path) -> str:
    if isinstance(model, str | os.PathLike):
        return _not_a_stream(model)
    if not isinstance(model, bytes | bytearray | memoryview | SupportsBytes):
        raise TypeError(
            f"a model is a path or bytes, not {type(model).__name__}; for a Keras model or a function "
            "use smelt.lite.TFLiteConverter, and for an ONNX proto its SerializeToString()"
        )
    (scratch / _MODEL_IN_MEMORY).write_bytes(bytes(model))
    return str(scratch / _MODEL_IN_MEMORY)


def _hide_folder(report: Report, scratch: Path) -> None:
    for diagnostic in report.get("diagnostics", []):
        for key in ("message", "location"):
            diagnostic[key] = diagnostic[key].replace(f"{scratch}/", "")


def submit(command: str, model: Model, output: AnyPath | None, name: str, options: Mapping[str, Any]) -> Job:
    """Without an output, the artifact is kept in the job, and its main file has this name."""
    with scratch_folder() as scratch:
        made = scratch / "artifact"
        made.mkdir()
        main = made / name if output is None else _not_a_stream(output)
        if output is None and options.get("depfile"):
            raise UsageError("depfile needs an output")
        if output is None and options.get("weights"):
            if os.path.dirname(options["weights"]):
                raise UsageError("without an output, weights is a name in job.files, not a path")
            options = {**options, "weights": made / options["weights"]}
        flags = [f"-o={main}", *as_flags(options, scratch)]
        succeeded, report, messages = attempt(command, flags, _model_path(model, scratch))
        _hide_folder(report, scratch)
        kept = succeeded and output is None and not options.get("detach")
        job = Job(report, read_files(report, made / name) if kept else None) if report.get("job") else None
    if any(value for keyword, value in options.items() if keyword.startswith("print_")):
        sys.stderr.write(messages)
    if not succeeded or not job:
        raise failure(report, job)
    for diagnostic in read_diagnostics(report):
        if diagnostic.severity == "warning":
            warnings.warn(str(diagnostic), CompileWarning, stacklevel=3)
    return job


def compile(
    model: Model,
    target: Target | None = None,
    *,
    output: AnyPath | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> Job:
    """Compiles a model: a file, a SavedModel's folder, or a file's bytes.

    With `output` the artifact is written there, and its extension chooses the target. Otherwise the target is
    "tflite" by default. `name` starts the symbols and file names of C code that has no `output`.
    """
    if name is not None and (output is not None or target != "c" or not name or "/" in name):
        raise UsageError('name is a plain word, for target="c" with no output, whose stem would be the name')
    if output is None:
        target = target or "tflite"
    return submit("compile", model, output, f"{name or 'model'}.{target}", {"target": target, **options})


def run(
    model: Model, inputs: Arrays | None = None, **options: Unpack[RunOptions]
) -> "dict[str, NDArray[Any]]":
    """Interprets a model, and returns its outputs by name, in order."""
    from ._arrays import read_arrays

    job = submit("run", model, None, "outputs.npz", {"inputs": inputs, **options})
    return read_arrays(io.BytesIO(job.artifact))


def tune(model: Model, log: AnyPath, **options: Unpack[InputOptions]) -> dict[str, Any]:
    """Times the convolutions in each layout on this machine, and appends to a log for `tuning_log`."""
    with scratch_folder() as scratch:
        flags = [f"-o={_not_a_stream(log)}", *as_flags(options, scratch)]
        return call("tune", flags, _model_path(model, scratch))


def fetch(key: str) -> Job:
    """An earlier job, given its key or a unique prefix. Waits for it if need be."""
    job = Job({"job": key})
    job.wait()
    return job
