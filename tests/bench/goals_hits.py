"""Hits: as a process, through the library and under load; and what a second worker adds."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.bench.compare import DENSE, time_process
from tests.bench.goal import Models, Row
from tests.support.cli import Smelt, isolated_smelt
from tests.support.daemon import wait_until
from tests.support.paths import BUILD, SMELT

HIT_RATES = BUILD / "tests" / "hit_rates"
SMALL_RUNS = 300
LARGE_RUNS = 21
ROUNDS = 5
SETTLING_SECONDS = 3  # until then the client does not remember a file's digest
GRAPH_COUNT = 12 * (os.cpu_count() or 1)
DEEP = {"layers": 1000, "channels": 4, "side": 8}
WIDE = {"layers": 6, "channels": 16, "side": 32}
CALIBRATION_SAMPLES = 32

Command = list[object]


def time_in_turns(commands: list[Command], env: dict[str, str], runs: int, removed: Path) -> list[float]:
    """Each command's median in milliseconds. The first round is not counted; it fills the caches."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(1 + runs):
        for command, samples in zip(commands, times, strict=True):
            samples.append(time_process(command, env))
            removed.unlink(missing_ok=True)
    return [median(samples[1:]) * 1000 for samples in times]


def compare_times(work: str, beside: str, times: list[float], goal: float) -> Row:
    return Row(work, beside, f"{times[0]:.2f} ms, {times[1]:.2f} ms", times[0] / times[1], goal)


def measure_processes(large: Path) -> Iterator[Row]:
    ccache = shutil.which("ccache") or sys.exit("ccache is not installed")
    with isolated_smelt() as smelt:
        source, output, kept = (smelt.folder / name for name in ("answer.c", "out.tflite", "kept.tflite"))
        source.write_text("int answer(void) { return 42; }\n")
        os.utime(source, (1e9, 1e9))  # ccache does not trust a file that was written a moment ago
        env = {name: value for name, value in smelt.env.items() if not name.startswith("CCACHE_")}
        env["CCACHE_DIR"] = str(smelt.folder / "ccache")
        small: Command = [SMELT, "compile", DENSE, "-o", output]
        times = time_in_turns([small, [ccache, "cc", "-c", source, "-o", output]], env, SMALL_RUNS, output)
        counters = subprocess.check_output([ccache, "--print-stats"], env=env, text=True).splitlines()
        assert f"direct_cache_hit\t{SMALL_RUNS}" in counters
        yield compare_times("Hit on a small model, whole process", "a direct hit of ccache", times, 1)

        smelt("compile", large, "-o", kept)
        time.sleep(SETTLING_SECONDS)
        commands: list[Command] = [
            [SMELT, "compile", large, "-o", output],
            [shutil.which("cp"), kept, output],
        ]
        times = time_in_turns(commands, env, LARGE_RUNS, output)
        yield compare_times("Hit on ResNet50, whole process", "cp of the artifact", times, 3)
        times = time_in_turns([[SMELT, "compile", large, "-o", kept], small], env, SMALL_RUNS, output)
        yield compare_times("Hit on ResNet50 with its output there", "a hit on a small model", times, 2)
        assert smelt.json("stats")["compiles"] == 2


def time_round_trips(smelt: Smelt, kind: str, target: object, seconds: float = 0.5) -> list[int]:
    command = [str(word) for word in (HIT_RATES, kind, seconds, target)]
    return [int(line) for line in subprocess.check_output(command, env=smelt.env).split()]


def measure_library() -> Row:
    with isolated_smelt() as smelt:
        smelt("compile", DENSE, "-o", smelt.folder / "out.tflite")
        socket = smelt.folder / "echo.sock"
        with subprocess.Popen([HIT_RATES, "serve", f"ipc://{socket}"]) as server:
            try:
                wait_until(socket.exists)
                sides = (("smelt", DENSE), ("echo", f"ipc://{socket}"))
                rounds = [[time_round_trips(smelt, *side) for side in sides] for _ in range(ROUNDS)]
            finally:
                server.kill()
        assert smelt.json("stats")["compiles"] == 1
    ours, echo = (
        median(len(times) * 1e9 / sum(times) for times in side) for side in zip(*rounds, strict=True)
    )
    figures = f"{ours:,.0f}, {echo:,.0f}"
    return Row("Hits a second through the library", "a bare nng echo server", figures, ours / echo, 0.5, True)


def write_graphs(folder: Path, layers: int, channels: int, side: int) -> list[Path]:
    """Residual networks that differ in their first weights, and cost little to move."""
    chance, shape = np.random.default_rng(0), [1, channels, side, side]
    nodes = []
    for layer in range(layers):
        nodes += [
            helper.make_node("Conv", [f"x{layer}", f"w{layer}"], [f"c{layer}"], pads=[1] * 4),
            helper.make_node("Relu", [f"c{layer}"], [f"r{layer}"]),
            helper.make_node("Add", [f"r{layer}", f"x{layer}"], [f"x{layer + 1}"]),
        ]
    weights = chance.normal(0, 0.05, (layers, channels, channels, 3, 3)).astype(np.float32)
    first, last = (
        helper.make_tensor_value_info(f"x{at}", onnx.TensorProto.FLOAT, shape) for at in (0, layers)
    )
    folder.mkdir()
    paths = [folder / f"graph{index}.onnx" for index in range(GRAPH_COUNT)]
    for path in paths:
        weights[0] *= 1.01
        tensors = [numpy_helper.from_array(values, f"w{layer}") for layer, values in enumerate(weights)]
        graph = helper.make_graph(nodes, "layers", [first], [last], tensors)
        onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)]), path)
    np.savez(folder / "samples.npz", x0=chance.random((CALIBRATION_SAMPLES, *shape[1:]), np.float32))
    return paths


def time_library_hits(smelt: Smelt) -> list[float]:
    return [nanoseconds / 1e6 for nanoseconds in time_round_trips(smelt, "smelt", DENSE)]


def time_process_hits(smelt: Smelt) -> list[float]:
    command: Command = [SMELT, "compile", DENSE, "-o", smelt.folder / "out.tflite"]
    return [time_process(command, smelt.env) * 1000 for _ in range(SMALL_RUNS)]


def measure_latency(graphs: list[Path], way: str, time_hits: Callable[[Smelt], list[float]]) -> Row:
    """A backlog of detached jobs keeps the workers busy, with no other client at work."""
    idle, busy = [], []
    for _ in range(ROUNDS):
        with isolated_smelt() as smelt:
            smelt("compile", DENSE, "-o", smelt.folder / "out.tflite", env={"SMELT_DRAIN": "0"})
            idle.append(quantiles(time_hits(smelt), n=100)[98])
            for target in ("tflite", "mlir", "tosa", "stablehlo"):
                smelt("compile", *graphs, "--detach", f"--target={target}", "--output-dir", smelt.folder)
            busy.append(quantiles(time_hits(smelt), n=100)[98])
            assert smelt.json("stats")["queued"], "the workers ran out of jobs"
    times = [median(busy), median(idle)]
    return compare_times(f"Hit's 99th percentile, all workers compiling, {way}", "the idle daemon", times, 5)


def measure_workers(work: str, graphs: list[Path], *flags: object) -> Row:
    rates: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(ROUNDS):
        for workers, samples in rates.items():
            with isolated_smelt() as smelt:
                smelt("stats", env={"SMELT_WORKERS": str(workers)})
                command: Command = [SMELT, "compile", *graphs, "--output-dir", smelt.folder / "out", *flags]
                samples.append(len(graphs) / time_process(command, smelt.env))
    one, two = (median(samples) for samples in rates.values())
    return Row(
        f"Cold jobs a second, 2 workers, {work}", "1 worker", f"{two:.1f}, {one:.1f}", two / one, 1.7, True
    )


def measure(models: Models) -> Iterator[Row]:
    if not HIT_RATES.exists():
        sys.exit(f"{HIT_RATES} is missing; build with -DSMELT_TESTS=ON")
    yield from measure_processes(models.onnx["resnet50"])
    yield measure_library()
    with isolated_smelt() as scratch:
        deep, wide = (
            write_graphs(scratch.folder / "deep", **DEEP),
            write_graphs(scratch.folder / "wide", **WIDE),
        )
        yield measure_latency(deep, "whole process", time_process_hits)
        yield measure_latency(deep, "library, with no pause", time_library_hits)
        samples = wide[0].with_name("samples.npz")
        yield measure_workers("quantizing", wide, "--quantize=int8", "--calibration", samples)
        # Here one worker already uses part of a second core, where its snapshots are compressed.
        yield measure_workers("3,000 ops each", deep)
