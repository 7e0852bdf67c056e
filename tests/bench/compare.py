"""Times smelt beside TensorFlow's converter, and a cache hit beside ccache's. Every figure is a median."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from tests.support.cli import isolated_smelt
from tests.support.litert import count_ops
from tests.support.paths import MODELS, ROOT, SMELT

OWN_MODELS = ROOT / ".deps" / "bench"
DENSE = MODELS / "dense" / "model"
MEGABYTE = 1e6
LARGE_BYTES = 10 * MEGABYTE  # above this the weights, not the graph, decide the time
HIT_RUNS = 200
COLUMNS = ["Model", "MB", "TensorFlow ms", "smelt ms", "Times faster", "TensorFlow ops", "smelt ops"]
COLUMNS += ["Daemon peak MB", "3 x model + 30 MB"]


@dataclass
class Conversion:
    seconds: float
    ops: int
    peak_bytes: int = 0


def time_process(command: list[object], env: dict[str, str]) -> float:
    """From spawn to exit; `subprocess` would add its own millisecond to both sides of a comparison."""
    words = [str(word) for word in command]
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(words[0], words, env, file_actions=silence), 0)
    seconds = time.perf_counter() - started
    if status:
        subprocess.run(words, env=env)
        sys.exit(f"failed: {' '.join(words)}")
    return seconds


def run_module(name: str, *arguments: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", f"tests.bench.{name}", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def signature_flags(model: Path) -> list[str]:
    """TensorFlow converts every signature, so where smelt cannot pick one it does the same."""
    with isolated_smelt() as smelt:
        done = smelt("compile", model, "-o", smelt.folder / "out.tflite", status=None)
    return ["--all-signatures"] if done.returncode and "--signature" in done.stderr else []


def convert_with_smelt(model: Path, flags: list[str]) -> Conversion:
    """An empty cache, a running daemon, snapshots on."""
    with isolated_smelt() as smelt:
        output = smelt.folder / "out.tflite"
        smelt("stats")
        seconds = time_process([SMELT, "compile", model, "-o", output, *flags], smelt.env)
        return Conversion(seconds, count_ops(output), smelt.json("stats")["peak_memory_bytes"])


def convert_with_tensorflow(model: Path) -> Conversion | None:
    with TemporaryDirectory() as folder:
        output = Path(folder, "out.tflite")
        done = run_module("tensorflow_converter", model, output)
        return None if done.returncode else Conversion(float(done.stdout.split()[-1]), count_ops(output))


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare_cold(model: Path, options: argparse.Namespace) -> float | None:
    """Prints the model's row and returns the speed-up, or None if TensorFlow cannot convert it."""
    flags = signature_flags(model)
    ours = [convert_with_smelt(model, flags) for _ in range(options.runs)]
    theirs = [run for _ in range(options.tensorflow_runs) if (run := convert_with_tensorflow(model))]
    our_seconds = median(run.seconds for run in ours)
    speedup = median(run.seconds for run in theirs) / our_seconds if theirs else None
    size = folder_bytes(model) / MEGABYTE
    print_row(
        [
            model.parent.name if model.name in ("model", "saved_model") else model.name,
            f"{size:.2f}",
            f"{speedup * our_seconds * 1000:.0f}" if speedup else "fails",
            f"{our_seconds * 1000:.1f}",
            f"{speedup:.1f}" if speedup else "",
            str(theirs[0].ops) if theirs else "",
            str(ours[0].ops),
            f"{max(run.peak_bytes for run in ours) / MEGABYTE:.0f}",
            f"{3 * size + 30:.0f}",
        ]
    )
    return speedup


def compare_hits() -> None:
    ccache = shutil.which("ccache") or sys.exit("ccache is not installed")
    with isolated_smelt() as smelt:
        source, output = smelt.folder / "answer.c", smelt.folder / "out"
        source.write_text("int answer(void) { return 42; }\n")
        os.utime(source, (1e9, 1e9))  # ccache does not trust a file that was written a moment ago
        env = smelt.env | {"CCACHE_DIR": str(smelt.folder / "ccache")}
        commands: list[list[object]] = [
            [SMELT, "compile", DENSE, "--target", "tflite", "-o", output],
            [ccache, "cc", "-c", source, "-o", output],
        ]
        times: list[list[float]] = [[], []]
        for _ in range(1 + HIT_RUNS):
            for command, samples in zip(commands, times, strict=True):
                samples.append(time_process(command, env))
                output.unlink()
        counters = subprocess.check_output([ccache, "--print-stats"], env=env, text=True).splitlines()
        if smelt.json("stats")["hits"] != HIT_RUNS or f"direct_cache_hit\t{HIT_RUNS}" not in counters:
            sys.exit("some of the runs that should have been hits were not")
    ours, theirs = (median(samples[1:]) * 1000 for samples in times)
    print(f"A hit on the dense model: {ours:.2f} ms, {ours / theirs:.2f} times ccache's {theirs:.2f} ms.")


def own_models() -> list[Path]:
    done = run_module("models", OWN_MODELS)
    if done.returncode:
        sys.exit(done.stderr)
    return [DENSE, MODELS / "convnet" / "model", *sorted(OWN_MODELS.iterdir(), key=folder_bytes)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="SavedModel folders (default: our own)")
    parser.add_argument("--runs", type=int, default=9, help="cold compiles of each model (default: 9)")
    parser.add_argument("--tensorflow-runs", type=int, default=3, help="TensorFlow's (default: 3)")
    options = parser.parse_args()
    if min(options.runs, options.tensorflow_runs) < 1:
        parser.error("a number of runs must be 1 or more")
    if not find_spec("tensorflow"):
        sys.exit("TensorFlow is not installed; it has no release for this Python")
    models = [model.resolve() for model in options.models] or own_models()

    print_row(COLUMNS)
    print_row(["---"] + ["--:"] * (len(COLUMNS) - 1))
    speedups = {model: compare_cold(model, options) for model in models}
    small = [value for model, value in speedups.items() if value and folder_bytes(model) < LARGE_BYTES]
    print()
    if small:
        print(f"Geometric mean of the {len(small)} under 10 MB: {geometric_mean(small):.1f} times faster.")
    compare_hits()


if __name__ == "__main__":
    main()
