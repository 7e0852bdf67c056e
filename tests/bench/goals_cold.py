"""Cold compiles beside TensorFlow's converter and onnx2tf, and what snapshots cost.

smelt's time is that of the whole process, with an empty cache, a running daemon and snapshots on. The peers
are slow, and run once.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean, median

from tests.bench.compare import MEGABYTE, model_name, time_process, warm_memory
from tests.bench.goal import ONNX_NAMES, Models, Row
from tests.bench.peers import time_onnx2tf, time_tensorflow
from tests.support.cli import isolated_smelt
from tests.support.paths import SMELT

RUNS = 7


def signature_flags(model: Path) -> list[str]:
    """TensorFlow converts every signature, so where smelt cannot pick one it does the same."""
    with isolated_smelt() as smelt:
        done = smelt("compile", model, "-o", smelt.folder / "out.tflite", status=None)
    return ["--all-signatures"] if done.returncode and "--signature" in done.stderr else []


def time_smelt(model: Path, flags: list[str]) -> float:
    with isolated_smelt() as smelt:
        smelt("stats")
        if model.is_file():
            warm_memory(4 * model.stat().st_size)
        return time_process([SMELT, "compile", model, "-o", smelt.folder / "out.tflite", *flags], smelt.env)


def speedup_row(work: str, beside: str, ours: float, theirs: float, goal: float) -> Row:
    return Row(
        work, beside, f"{ours * 1000:.1f} ms; {theirs * 1000:.0f} ms", theirs / ours, goal, is_floor=True
    )


def measure_saved_models(models: list[Path]) -> Iterator[Row]:
    times: list[tuple[str, float, float]] = []
    for model in models:
        if theirs := time_tensorflow(model):
            flags = signature_flags(model)
            ours = median(time_smelt(model, flags) for _ in range(RUNS))
            name = model_name(model)
            print(f"{name}: {ours * 1000:.1f} ms, TensorFlow {theirs * 1000:.0f} ms", file=sys.stderr)
            times.append((name, ours, theirs))
    if not times:
        sys.exit("TensorFlow converts none of the models; is it installed?")
    beside = "TensorFlow's load and convert"
    ours, theirs = geometric_mean(run[1] for run in times), geometric_mean(run[2] for run in times)
    yield speedup_row(f"Cold compile, geometric mean of {len(times)} SavedModels", beside, ours, theirs, 100)
    name, ours, theirs = min(times, key=lambda run: run[2] / run[1])
    yield speedup_row(f"Cold compile, the least of them: {name}", beside, ours, theirs, 15)


def snapshot_bytes(model: Path) -> int:
    with isolated_smelt() as smelt:
        smelt("compile", model, "-o", smelt.folder / "out.tflite")
        smelt("stop")
        with closing(sqlite3.connect(smelt.cache / "cache.db")) as cache:
            return int(cache.execute("SELECT sum(length(text)) FROM snapshots").fetchone()[0])


def measure_snapshots(name: str, model: Path) -> Iterator[Row]:
    pairs = [(time_smelt(model, []), time_smelt(model, ["--no-snapshots"])) for _ in range(RUNS)]
    kept, plain = (median(side) for side in zip(*pairs, strict=True))
    figures = f"{kept * 1000:.0f} ms; {plain * 1000:.0f} ms"
    yield Row(f"Snapshots' time, {name}", "`--no-snapshots`", figures, kept / plain, 1.1)
    stored, size = snapshot_bytes(model), model.stat().st_size
    figures = f"{stored / 1000:.0f} kB; {size / MEGABYTE:.0f} MB"
    yield Row(f"Snapshots' bytes, {name}", "the model's size", figures, stored / size, 0.02)


def measure(models: Models) -> Iterator[Row]:
    yield from measure_saved_models(models.saved_models)
    for key, model in models.onnx.items():
        ours = median(time_smelt(model, []) for _ in range(RUNS))
        work = f"Cold compile, {ONNX_NAMES[key]} from ONNX"
        yield speedup_row(work, "onnx2tf's fastest path", ours, time_onnx2tf(model), 15)
    for key in ("resnet50", "bert_base"):
        yield from measure_snapshots(ONNX_NAMES[key], models.onnx[key])
