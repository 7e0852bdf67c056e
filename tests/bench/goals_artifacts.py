"""How fast artifacts run on one thread: TFLite beside the other converters, and C beside two runtimes."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tests.bench import convnets
from tests.bench.compare import model_name
from tests.bench.goal import ONNX_NAMES, Models, Row
from tests.bench.peers import peer_artifact
from tests.support.c_model import CModel, address
from tests.support.cases import assert_same_outputs
from tests.support.cli import Smelt, isolated_smelt
from tests.support.litert import Tensors
from tests.support.onnx_models import onnxruntime  # type: ignore[attr-defined]  # with its telemetry off

Run = Callable[[], object]
C_FLAGS = ["-O3", "-march=native"]
UNKNOWN_SIZE = 128  # but for the batch, which is 1
LOADS = 5  # where a model lands in memory changes its speed by a few percent
SECONDS_A_LOAD, FEWEST_ROUNDS = 0.15, 3
SMALL_MODELS = {"keyword spotting": convnets.keyword_spotter, "anomaly detection": convnets.anomaly_detector}


def time_in_turns(runs: list[Run], seconds: float, fewest_rounds: int) -> list[float]:
    """The median processor time of each, warm."""

    def once(run: Run, repeats: int) -> float:
        started = time.thread_time()
        for _ in range(repeats):
            run()
        return (time.thread_time() - started) / repeats

    repeats = max(1, round(1e-3 / max(once(run, 1) for run in runs)))
    rounds: list[list[float]] = []
    deadline = time.thread_time() + seconds
    while len(rounds) < fewest_rounds or time.thread_time() < deadline:
        rounds.append([once(run, repeats) for run in runs])
    return [median(samples) for samples in zip(*rounds, strict=True)]


def fix_sizes(shape: Any) -> list[int]:
    return [int(size) if size >= 0 else UNKNOWN_SIZE if axis else 1 for axis, size in enumerate(shape)]


def load_litert(artifact: Path) -> Run:
    interpreter = Interpreter(model_path=str(artifact), num_threads=1)
    for port in interpreter.get_input_details():
        interpreter.resize_tensor_input(port["index"], fix_sizes(port["shape_signature"]))
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    interpreter.invoke()
    return interpreter.invoke  # type: ignore[no-any-return]


def describe(ours: float, theirs: float) -> str:
    scale, unit = (1e3, "ms") if theirs > 1e-3 else (1e6, "µs")
    return f"{ours * scale:.3g} {unit}; {theirs * scale:.3g} {unit}"


def time_tflite(smelt: Smelt, model: Path) -> list[float] | None:
    """None if the other converter gives nothing that runs."""
    if not (theirs := peer_artifact(model)):
        return None
    try:
        load_litert(theirs)
    except RuntimeError as fault:
        print(f"{model_name(model)}: the other artifact does not run: {fault}", file=sys.stderr)
        return None
    ours = smelt.folder / "model.tflite"
    # onnx2tf makes the inputs channels-last, and TensorFlow converts every signature.
    smelt.compile(model, ours, "--all-signatures" if model.is_dir() else "--io-layout=nhwc")
    loads = []
    for load in range(LOADS):
        order = 1 if load % 2 else -1
        runs = [load_litert(artifact) for artifact in [ours, theirs][::order]]
        loads.append(time_in_turns(runs, SECONDS_A_LOAD, FEWEST_ROUNDS)[::order])
    return sorted(loads, key=lambda times: times[0] / times[1])[LOADS // 2]


def measure_tflite(smelt: Smelt, models: list[Path]) -> Iterator[Row]:
    results = []
    for model in models:
        if times := time_tflite(smelt, model):
            results.append((times[0] / times[1], model_name(model), describe(*times)))
            print(*results[-1], file=sys.stderr)
    beside = "TensorFlow's or onnx2tf's artifact"
    mean = geometric_mean(result[0] for result in results)
    yield Row(f"Latency in LiteRT, geometric mean of {len(results)} models", beside, "", mean, 1)
    ratio, name, figures = max(results)
    yield Row(f"Latency in LiteRT, the worst of them: {name}", beside, figures, ratio, 1.02)


def load_onnxruntime(model: Path, inputs: Tensors) -> tuple[Run, Tensors]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [port.name for port in session.get_outputs()]
    return partial(session.run, names, inputs), dict(zip(names, session.run(names, inputs), strict=True))


def measure_c(smelt: Smelt, name: str, model: Path, goal: float) -> Row:
    source, weights, lite = (smelt.folder / file for file in ("model.c", "weights.bin", "model.tflite"))
    ports = smelt.compile(model, lite)["inputs"]
    inputs = {port["name"]: np.ones(fix_sizes(port["shape"]), port["dtype"]) for port in ports}
    shapes = [f"--input-shape={key}={','.join(map(str, x.shape))}" for key, x in inputs.items()]
    smelt.compile(model, lite, *shapes)
    code = CModel(source, smelt.compile(model, source, "--weights", weights, *shapes), C_FLAGS, weights)
    run_onnxruntime, expected = load_onnxruntime(model, inputs)
    outputs = code.run(inputs)
    assert_same_outputs(outputs, expected, name)

    arrays = [code.workspace, *inputs.values(), *outputs.values()]
    runs: list[Run] = [
        partial(code.library.model_run, *map(address, arrays)),
        load_litert(lite),
        run_onnxruntime,
    ]
    ours, *others = time_in_turns(runs, 1, 11)
    theirs, beside = min(zip(others, ["LiteRT with XNNPACK", "onnxruntime"], strict=True))
    return Row(f"Generated C, {name}", beside, describe(ours, theirs), ours / theirs, goal)


def measure(models: Models) -> Iterator[Row]:
    with isolated_smelt() as smelt:
        yield from measure_tflite(smelt, [*models.saved_models, *models.onnx.values()])
        for key, model in models.onnx.items():
            yield measure_c(smelt, ONNX_NAMES[key], model, 1.25)
        for name, build in SMALL_MODELS.items():
            yield measure_c(smelt, name, convnets.write(build, smelt.folder), 1)
