"""What it costs to move a large model through the daemon: a cold compile, its memory, and a second upload."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import onnx
from onnx import numpy_helper

from tests.bench.compare import MEGABYTE, time_process, warm_memory
from tests.bench.goal import ONNX_NAMES, Models, Row
from tests.support.cli import isolated_smelt
from tests.support.daemon import Daemon, free_tcp_url
from tests.support.paths import SMELT

COLD_RUNS = {"resnet50": 9, "bert_base": 5}


def time_floor(model: Path, folder: Path) -> float:
    """OpenSSL's SHA-256 and two copies by the kernel, one after another. As smelt, it waits for no disk."""
    started = time.perf_counter()
    with model.open("rb") as file:
        hashlib.file_digest(file, "sha256")
    for name in ("first", "second"):
        shutil.copyfile(model, folder / name)
    return time.perf_counter() - started


def measure_cold(model: Path, runs: int) -> Iterator[Row]:
    ours, floors, peaks = [], [], []
    for _ in range(runs):
        with isolated_smelt() as smelt:
            warm_memory(4 * model.stat().st_size)
            floors.append(time_floor(model, smelt.folder))
        with isolated_smelt() as smelt:
            smelt("stats")
            warm_memory(4 * model.stat().st_size)
            ours.append(time_process([SMELT, "compile", model, "-o", smelt.folder / "out.tflite"], smelt.env))
            peaks.append(smelt.json("stats")["peak_memory_bytes"] / MEGABYTE)
    name, size = ONNX_NAMES[model.stem], model.stat().st_size / MEGABYTE
    seconds, floor, peak = median(ours), median(floors), median(peaks)
    figures = f"{seconds * 1000:.0f} ms, {floor * 1000:.0f} ms"
    yield Row(f"Cold compile, {name}", "SHA-256 and two copies", figures, seconds / floor, 2)
    figures = f"{peak:.0f} MB, {size:.0f} MB"
    yield Row(
        f"Daemon's peak memory less 30 MB, {name}", "the model's size", figures, (peak - 30) / size, 1.5
    )


def retrain_last_layer(model: onnx.ModelProto) -> int:
    """Returns the size of the weights that it changed."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    last = next(node for node in reversed(model.graph.node) if node.op_type in ("Gemm", "MatMul", "Conv"))
    changed = [weights[name] for name in last.input if name in weights]
    for tensor in changed:
        tensor.raw_data = (numpy_helper.to_array(tensor) * 1.01 + 0.001).tobytes()
    return sum(len(tensor.raw_data) for tensor in changed)


def measure_upload(path: Path) -> Row:
    with isolated_smelt() as smelt:
        daemon = Daemon(free_tcp_url(), smelt.folder / "server", smelt.folder / "log", [], smelt.env)
        try:
            daemon.wait_until_listening()
            model, retrained = onnx.load(path), smelt.folder / "retrained.onnx"
            changed = retrain_last_layer(model) / MEGABYTE
            onnx.save(model, retrained)
            totals = []
            for version in (path, retrained):
                smelt("compile", version, "-o", os.devnull, "--target=tflite", env=daemon.env)
                totals.append(smelt.json("stats", env=daemon.env)["uploaded_bytes"] / MEGABYTE)
        finally:
            daemon.stop()
    sent = totals[1] - totals[0]
    work = f"Upload less 1 MB, {ONNX_NAMES[path.stem]} with its last layer retrained"
    return Row(work, "the changed bytes", f"{sent:.2f} MB, {changed:.2f} MB", (sent - 1) / changed, 1.05)


def measure(models: Models) -> Iterator[Row]:
    for name, runs in COLD_RUNS.items():
        yield from measure_cold(models.onnx[name], runs)
    yield measure_upload(models.onnx["resnet50"])
