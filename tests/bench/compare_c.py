"""Times generated C beside LiteRT with XNNPACK and beside emx-onnx-cgen's code, all on one thread.

Every figure is the median CPU time of a run.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tests.bench.compare import MEGABYTE, model_name, print_row
from tests.bench.goal import ONNX_MODELS
from tests.support.c_model import CC, Array, CModel, address, build
from tests.support.cases import assert_same_outputs
from tests.support.cli import isolated_smelt
from tests.support.paths import ROOT

FLAGS = ["-O3", "-march=native"]
COLUMNS = ["Model", "smelt C ms", "XNNPACK ms", "Times its time", "emx-onnx-cgen ms", "Times faster"]
COLUMNS += ["Workspace MB", "Peak of live tensors MB"]
Tensors = dict[str, Array]


def milliseconds(run: Callable[[], object], runs: int) -> float:
    samples = []
    for _ in range(runs):
        started = time.thread_time()
        run()
        samples.append(time.thread_time() - started)
    return median(samples) * 1000


def time_emx(program: str, model: Path, inputs: Tensors, expected: Tensors, folder: Path) -> float:
    source, shared = folder / "emx.c", folder / "emx.so"
    build(program, "compile", "--model-name", "emx", model, source)
    build(CC, *FLAGS, "-shared", "-fPIC", source, "-o", shared, "-lm")
    library = ctypes.CDLL(str(shared))
    library.emx_load.restype = ctypes.c_bool
    if not library.emx_load(bytes(folder / "emx.bin")):
        sys.exit("emx-onnx-cgen's code did not load its weights")
    outputs = {name: np.zeros_like(value) for name, value in expected.items()}
    result = milliseconds(lambda: library.emx(*map(address, [*inputs.values(), *outputs.values()])), 3)
    assert_same_outputs(outputs, expected, "emx-onnx-cgen")
    return result


def compare(model: Path, options: argparse.Namespace) -> None:
    with isolated_smelt() as smelt:
        source, weights, lite = (smelt.folder / name for name in ("model.c", "weights.bin", "model.tflite"))
        report = smelt.compile(model, source, "--weights", weights)
        smelt.compile(model, lite)
        code = CModel(source, report, FLAGS, weights)
        litert = Interpreter(model_path=str(lite), num_threads=1).get_signature_runner()
        random = np.random.default_rng(1)
        inputs = {
            port["name"]: random.random(port["shape"]).astype(port["dtype"]) for port in report["inputs"]
        }
        outputs = code.run(inputs)
        assert_same_outputs(outputs, litert(**inputs), "LiteRT")
        ours = milliseconds(lambda: code.run(inputs), options.runs)
        theirs = milliseconds(lambda: litert(**inputs), options.runs)
        emx = time_emx(options.emx, model, inputs, outputs, smelt.folder)
        planned = smelt("ir", report["job"], "--after", "cgen-plan-memory").stdout
        live = int(re.findall(r"cgen.live_bytes = (\d+)", planned)[0])
    times = [f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}", f"{emx:.0f}", f"{emx / ours:.0f}"]
    print_row([model_name(model), *times, f"{code.workspace_bytes / MEGABYTE:.2f}", f"{live / MEGABYTE:.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh c", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="ONNX files of fixed shapes (default: our own)")
    parser.add_argument("--runs", type=int, default=21, help="runs of each model (default: 21)")
    parser.add_argument("--emx", default=str(ROOT / ".deps/emx/bin/emx-onnx-cgen"), help="that program")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("the number of runs must be 1 or more")
    if not options.models:
        subprocess.run([sys.executable, "-m", "tests.bench.onnx_models", ONNX_MODELS], cwd=ROOT, check=True)

    print_row(COLUMNS)
    print_row(["---"] + ["--:"] * (len(COLUMNS) - 1))
    for model in options.models or [ONNX_MODELS / "mobilenet_v2.onnx", ONNX_MODELS / "resnet50.onnx"]:
        compare(model.resolve(), options)


if __name__ == "__main__":
    main()
