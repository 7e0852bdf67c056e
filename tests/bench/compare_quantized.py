"""Quantization beside TensorFlow's and onnxruntime's: accuracy and size, speed, and microcontrollers."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

from tests.bench import trained_models
from tests.bench.compare import OWN_MODELS, print_row, run_module, time_process
from tests.bench.trained_models import Trained
from tests.support.c_model import CModel
from tests.support.cases import Case
from tests.support.cli import isolated_smelt
from tests.support.litert import LiteModel, Tensors
from tests.support.paths import ROOT, SMELT
from tests.support.quantization import reference_interpreter, save_samples

FOLDER = OWN_MODELS / "quantized"
MODES = ("fp16", "dynamic", "int8")
CALIBRATION_SAMPLES, TEST_SAMPLES = 100, 50
MOST_ERROR, MOST_SIZE, LEAST_SPEED_UP, MOST_LATENCY = 1.1, 1.02, 5, 1.05
Outputs = list[list[trained_models.Array]]


def calibration_of(trained: Trained) -> Path:
    path = FOLDER / f"{trained.name}.npz"
    return path if path.exists() else save_samples(path, trained.samples(CALIBRATION_SAMPLES, seed=1))


def quantize_elsewhere(trained: Trained, mode: str, output: Path) -> float | None:
    """The seconds that it took, or None if that tool fails; its log is beside the output."""
    arguments = [trained.model, mode, calibration_of(trained), output, json.dumps(trained.settings)]
    command = [sys.executable, "-m", "tests.bench.other_quantizers", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    output.with_suffix(".log").write_text(done.stderr)
    return None if done.returncode else float(done.stdout.split()[-1])


def runner_of(path: Path, names: list[str]) -> Callable[[Tensors], list[trained_models.Array]]:
    """It gives the outputs in the order of those names."""
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda inputs: list(session.run(names, inputs))
    model = LiteModel(path)
    if model.signatures:
        return lambda inputs: list(map(model.run(inputs).__getitem__, names))
    interpreter = Interpreter(model_path=str(path))
    interpreter.allocate_tensors()
    outputs = {port["name"]: port["index"] for port in interpreter.get_output_details()}

    def run(inputs: Tensors) -> list[trained_models.Array]:
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], inputs[port["name"]])
        interpreter.invoke()
        return [interpreter.get_tensor(outputs[name]) for name in names]

    return run


def error_of(path: Path, names: list[str], samples: list[Tensors], exact: Outputs) -> float:
    """The root mean square of the difference over that of the float output, averaged over the outputs."""
    got = list(map(runner_of(path, names), samples))
    pairs = [
        [np.array([row[i] for row in rows], np.float64) for rows in (got, exact)] for i in range(len(names))
    ]
    return float(np.mean([np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs]))


def compare_accuracy(models: list[Trained]) -> bool:
    print_header(
        [
            "Model",
            "Mode",
            "Other tool",
            "Its error",
            "smelt's error",
            "Ratio",
            "Its kB",
            "smelt's kB",
            "Ratio",
        ]
    )
    is_met = True
    for trained in models:
        samples, is_onnx = trained.samples(TEST_SAMPLES, seed=2), trained.model.suffix == ".onnx"
        with isolated_smelt() as smelt:
            ours = smelt.folder / "model.tflite"
            names = [port["name"] for port in smelt.compile(trained.model, ours, *trained.flags)["outputs"]]
            exact = list(map(runner_of(ours, names), samples))
            for mode in MODES:
                flags = ["--calibration", calibration_of(trained)] if mode == "int8" else []
                smelt.compile(trained.model, ours, *trained.flags, "--quantize", mode, *flags)
                error, size = error_of(ours, names, samples, exact), ours.stat().st_size
                theirs = FOLDER / f"{trained.name}-{mode}{'.onnx' if is_onnx else '.tflite'}"
                if not theirs.with_suffix(".log").exists():
                    quantize_elsewhere(trained, mode, theirs)
                try:
                    their_error, their_size = error_of(theirs, names, samples, exact), theirs.stat().st_size
                except Exception:  # onnxruntime's errors have no narrower base
                    print_row(
                        [trained.name, mode, "fails", "", f"{error:.3g}", "", "", f"{size / 1e3:.1f}", ""]
                    )
                    continue
                is_met &= error <= MOST_ERROR * their_error and size <= MOST_SIZE * their_size
                cells = [f"{their_error:.3g}", f"{error:.3g}", f"{error / their_error:.2f}"]
                cells += [f"{their_size / 1e3:.1f}", f"{size / 1e3:.1f}", f"{size / their_size:.3f}"]
                print_row([trained.name, mode, "onnxruntime" if is_onnx else "TensorFlow", *cells])
    return is_met


def latencies(paths: list[Path], sample: Tensors) -> list[float]:
    """The median seconds of each, taken in turns."""
    models = [LiteModel(path) for path in paths]
    times: list[list[float]] = [[] for _ in paths]
    for _ in range(300):
        for model, own in zip(models, times, strict=True):
            started = time.perf_counter()
            model.run(sample)
            own.append(time.perf_counter() - started)
    return [median(own) for own in times]


def compare_speed(runs: int) -> bool:
    """MobileNetV2 to int8: an empty cache and a running daemon, against TensorFlow without its import."""
    model = OWN_MODELS / "mobilenet_v2"
    if not model.exists():
        run_module("models", OWN_MODELS).check_returncode()
    ours, theirs = FOLDER / "mobilenet_v2-smelt.tflite", FOLDER / "mobilenet_v2-tensorflow.tflite"
    with isolated_smelt() as smelt:
        name = smelt.compile(model, ours)["inputs"][0]["name"]
    trained = Trained(
        "mobilenet_v2",
        model,
        lambda random: {name: trained_models.photograph(random, 224, 224)[None] * 2 - 1},
    )
    command: list[object] = [
        SMELT,
        "compile",
        model,
        "-o",
        ours,
        "--quantize",
        "int8",
        "--calibration",
        calibration_of(trained),
    ]
    our_times, their_times = [], []
    for _ in range(runs):
        with isolated_smelt() as smelt:
            smelt("stats")
            our_times.append(time_process(command, smelt.env))
        their_times.append(quantize_elsewhere(trained, "int8", theirs) or sys.exit("TensorFlow failed"))
    their_latency, our_latency = latencies([theirs, ours], trained.samples(1, seed=2)[0])
    speed_up = median(their_times) / median(our_times)
    print_header(["", "TensorFlow", "smelt", "Ratio"])
    print_row(
        [
            "Seconds to produce",
            f"{median(their_times):.2f}",
            f"{median(our_times):.2f}",
            f"{speed_up:.1f} times faster",
        ]
    )
    print_row(
        [
            "Milliseconds in LiteRT",
            f"{their_latency * 1e3:.2f}",
            f"{our_latency * 1e3:.2f}",
            f"{our_latency / their_latency:.2f}",
        ]
    )
    return speed_up >= LEAST_SPEED_UP and our_latency <= MOST_LATENCY * their_latency


def compare_micro(models: list[Trained]) -> bool:
    """The greatest difference from LiteRT's reference kernels, in steps, for models of one input."""
    from tflite_micro.python.tflite_micro import runtime

    print_header(["Model", "TensorFlow Lite Micro", "Generated C"])
    is_met = True
    for trained in models:
        samples = trained.samples(TEST_SAMPLES, seed=2)
        ((name, example),) = samples[0].items()
        flags = [
            *trained.flags,
            "--quantize",
            "int8",
            "--calibration",
            calibration_of(trained),
            "--io-type",
            "int8",
        ]
        flags += ["--integer-only", "--input-shape", f"{name}={','.join(map(str, example.shape))}"]
        with isolated_smelt() as smelt:
            lite, source = smelt.folder / "model.tflite", smelt.folder / "model.c"
            outputs = [port["name"] for port in smelt.compile(trained.model, lite, *flags)["outputs"]]
            program = CModel(source, smelt.compile(trained.model, source, *flags))
            reference = reference_interpreter(lite).get_signature_runner()
            micro = runtime.Interpreter.from_file(str(lite), arena_size=16 << 20)
            scale, zero_point = reference.get_input_details()[name]["quantization"]
            steps = np.zeros(2, int)
            for sample in samples:
                inputs = {
                    name: np.clip(np.round(sample[name] / scale) + zero_point, -128, 127).astype(np.int8)
                }
                micro.set_input(inputs[name], 0)
                micro.invoke()
                expected, from_c = reference(**inputs), program.run(inputs)
                for index, output in enumerate(outputs):
                    both = (micro.get_output(index), from_c[output])
                    steps = np.maximum(
                        steps, [np.abs(got.astype(int) - expected[output]).max() for got in both]
                    )
        is_met &= bool(steps[1] <= 1)
        print_row([trained.name, *map(str, steps)])
    return is_met


def print_header(columns: list[str]) -> None:
    print_row(columns)
    print_row(["---"] * len(columns))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed", "micro"])
    parser.add_argument("cases", nargs="*", type=Path, help="case folders of trained float models")
    parser.add_argument(
        "--hub", default="*", help="for accuracy: a pattern to choose from resnet18 and minilm"
    )
    parser.add_argument("--runs", type=int, default=3, help="for speed")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    cases = [Case(folder.resolve()) for folder in arguments.cases]
    models = [trained_models.from_case(case) for case in cases if not case.settings.get("quantized")]
    if arguments.part == "speed":
        return not compare_speed(arguments.runs)
    if arguments.part == "micro":
        return not compare_micro(models or parser.error("micro needs a case"))
    makers = (trained_models.resnet18, trained_models.minilm)
    return not compare_accuracy(
        models + [make(FOLDER) for make in makers if fnmatch(make.__name__, arguments.hub)]
    )


if __name__ == "__main__":
    sys.exit(main())
