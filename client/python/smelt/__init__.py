"""Compile machine-learning models with smelt, and look at what each pass did.

    job = smelt.compile("saved_model", target="tflite")
    job.artifact, job.passes, job.ir(after="canonicalize")

Every call runs the `smelt` command, so it works from any thread and in forked processes.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._compile import compile, fetch, run, tune
from ._daemon import jobs, ops, passes, stats, stop
from ._job import Job
from ._mlir import convert_saved_model, run_pass_pipeline
from ._options import Options
from ._records import Diagnostic, LayerError, Pass, Signature, Tensor
from .errors import (
    CancelledError,
    CompileWarning,
    Error,
    InternalError,
    NotFoundError,
    RejectedError,
    UnavailableError,
    UsageError,
)

if TYPE_CHECKING:
    from . import ir as ir
    from . import lite as lite

__all__ = [
    "CancelledError",
    "CompileWarning",
    "Diagnostic",
    "Error",
    "InternalError",
    "Job",
    "LayerError",
    "NotFoundError",
    "Options",
    "Pass",
    "RejectedError",
    "Signature",
    "Tensor",
    "UnavailableError",
    "UsageError",
    "compile",
    "convert_saved_model",
    "fetch",
    "jobs",
    "ops",
    "passes",
    "run",
    "run_pass_pipeline",
    "stats",
    "stop",
    "tune",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """These load numpy or a library, which a plain compile does not need."""
        if name in ("ir", "lite"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
