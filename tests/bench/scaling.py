"""Compiles graphs of two sizes, of which one has ten times the ops, and compares their costs.

The time is the processor time of the daemon and the command together, with snapshots, and the memory is the
daemon's peak resident size. Each run has a new daemon and an empty cache, on memory that was just used. The
sizes take turns, and medians count: the least would favour a run short enough to fall between a shared
machine's busy spells. Fails if the larger graph costs over 12 times as much.
"""

import argparse
import re
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.bench.compare import warm_memory
from tests.bench.large_graphs import SHAPES
from tests.support.cli import isolated_smelt

TARGETS = ["tflite", "c", "stablehlo", "tosa"]
FACTOR, MOST = 10, 12
WARM_BYTES_AN_OP = 20_000


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def processor_seconds(server: int) -> float:
    """Of the server and of the commands so far. The clock's number is what clock_getcpuclockid gives."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.clock_gettime(~server << 3 | 2) + commands.ru_utime + commands.ru_stime


def measure(model: Path, target: str, options: argparse.Namespace) -> tuple[Cost, list[tuple[str, int]]]:
    with isolated_smelt() as smelt:
        stats = smelt.json("stats")
        server = stats.get("server_pid", stats["pid"])
        warm_memory(WARM_BYTES_AN_OP * FACTOR * options.ops)
        before = processor_seconds(server)
        command = ["compile", model, "-o", smelt.folder / "out", "--target", target, *options.flag]
        job = re.findall(r"job (\w+)", smelt(*command, timeout=None).stdout)[0]
        seconds = processor_seconds(server) - before
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server}/status").read_text())[0]
        passes = smelt.json("trace", job)["passes"]
    return Cost(seconds, int(peak) * 1024 / 1e6), [(row["name"], row["microseconds"]) for row in passes]


def compare(name: str, models: list[Path], target: str, options: argparse.Namespace) -> bool:
    runs = [[measure(model, target, options) for model in models] for _ in range(options.runs)]
    small, large = (Cost(*map(median, zip(*(run[size][0] for run in runs), strict=True))) for size in (0, 1))
    ratios = [more / less for less, more in zip(small, large, strict=True)]
    times = f"{small.seconds * 1000:.0f} | {large.seconds * 1000:.0f} | {ratios[0]:.1f}"
    print(
        f"| {name} | {target} | {times} | {small.megabytes:.0f} | {large.megabytes:.0f} | {ratios[1]:.1f} |"
    )
    for index, (title, _) in enumerate(runs[0][0][1] if options.passes else []):
        less, more = (median(run[size][1][index][1] for run in runs) / 1000 for size in (0, 1))
        print(f"|  | {index} {title} | {less:.1f} | {more:.1f} | {more / max(less, 0.001):.1f} | | | |")
    sys.stdout.flush()
    return max(ratios) <= MOST


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh scaling", description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"default: {' '.join(SHAPES)}")
    parser.add_argument("--target", action="append", help=f"repeatable (default: {' '.join(TARGETS)})")
    parser.add_argument("--ops", type=int, default=10_000, help="of the smaller graph (default: 10000)")
    parser.add_argument("--runs", type=int, default=3, help="of each graph (default: 3)")
    parser.add_argument("--flag", action="append", default=[], help="for smelt compile, as --flag=--x=y")
    parser.add_argument("--passes", action="store_true", help="also give each pass's wall time")
    options = parser.parse_args()
    if set(options.shapes) - set(SHAPES) or options.runs < 1 or options.ops < 10:
        parser.error(f"the shapes are {', '.join(SHAPES)}, with 1 run and 10 ops at least")
    small, large = sizes = options.ops, FACTOR * options.ops
    print(f"| Graph | Target | {small} ops, ms | {large}, ms | Times | {small}, MB | {large}, MB | Times |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    passed = True
    for name in options.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            models = [SHAPES[name](size, Path(tempfile.mkdtemp(dir=folder))) for size in sizes]
            for target in options.target or TARGETS:
                passed &= compare(name, models, target, options)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
