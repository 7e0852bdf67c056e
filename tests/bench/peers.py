"""Runs the other converters, and keeps what each made of a model for the benchmarks of latency."""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.compare import run_module, time_process
from tests.support.paths import ROOT

ONNX2TF = ROOT / ".deps" / "onnx2tf" / "bin" / "onnx2tf"
FASTEST_PATH = ["--tflite_backend", "flatbuffer_direct", "--not_use_onnxsim", "--disable_strict_mode"]
ARTIFACTS = ROOT / ".deps" / "bench-peers"


def artifact_path(model: Path) -> Path:
    ARTIFACTS.mkdir(parents=True, exist_ok=True)
    return (
        ARTIFACTS / f"{hashlib.sha256(f'{model} {model.stat().st_mtime}'.encode()).hexdigest()[:16]}.tflite"
    )


def time_tensorflow(model: Path) -> float | None:
    """None if it cannot convert the model."""
    done = run_module("tensorflow_converter", model, artifact_path(model))
    return None if done.returncode else float(done.stdout.split()[-1])


def time_onnx2tf(model: Path) -> float:
    with TemporaryDirectory() as folder:
        copy, out = shutil.copy(model, folder), Path(folder, "out")  # it may write to its input
        seconds = time_process(
            [ONNX2TF, "-i", copy, "-o", out, "--non_verbose", *FASTEST_PATH], dict(os.environ)
        )
        shutil.move(out / f"{model.stem}_float32.tflite", artifact_path(model))
    return seconds


def peer_artifact(model: Path) -> Path | None:
    if not artifact_path(model).exists():
        (time_tensorflow if model.is_dir() else time_onnx2tf)(model)
    return artifact_path(model) if artifact_path(model).exists() else None
