"""Times smelt beside onnx2tf's fastest path, both as whole processes. Every figure is a median."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.bench.compare import MEGABYTE, convert_with_smelt, print_row, time_process
from tests.support.paths import ROOT

OWN_MODELS = ROOT / ".deps" / "bench-onnx"
FASTEST_PATH = [
    "--tflite_backend",
    "flatbuffer_direct",
    "--not_use_onnxsim",
    "--disable_strict_mode",
    "--non_verbose",
]
COLUMNS = ["Model", "MB", "onnx2tf ms", "smelt ms", "Times faster", "Daemon peak MB"]


def convert_with_onnx2tf(program: str, model: Path) -> float:
    with TemporaryDirectory() as folder:
        copy = shutil.copy(model, folder)  # it may write to its input
        return time_process([program, "-i", copy, "-o", Path(folder, "out"), *FASTEST_PATH], dict(os.environ))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh onnx", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="ONNX files (default: our own)")
    parser.add_argument("--runs", type=int, default=3, help="conversions of each model by each (default: 3)")
    parser.add_argument(
        "--onnx2tf", default=str(ROOT / ".deps/onnx2tf/bin/onnx2tf"), help="the program to time"
    )
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("the number of runs must be 1 or more")
    if not options.models:
        subprocess.run([sys.executable, "-m", "tests.bench.onnx_models", OWN_MODELS], cwd=ROOT, check=True)

    print_row(COLUMNS)
    print_row(["---"] + ["--:"] * (len(COLUMNS) - 1))
    for model in options.models or sorted(OWN_MODELS.glob("*.onnx"), key=os.path.getsize):
        runs = [convert_with_smelt(model.resolve(), []) for _ in range(options.runs)]
        ours = median(run.seconds for run in runs)
        theirs = median(convert_with_onnx2tf(options.onnx2tf, model) for _ in range(options.runs))
        figures = [model.stat().st_size / MEGABYTE, theirs * 1000, ours * 1000]
        name = model.parent.name if model.stem == "model" else model.stem
        peak = max(run.peak_bytes for run in runs) / MEGABYTE
        print_row([name, *(f"{figure:.0f}" for figure in figures), f"{theirs / ours:.1f}", f"{peak:.0f}"])


if __name__ == "__main__":
    main()
