"""Tunes each model, and times its C code with the tuning log beside that without.

Every figure is the median CPU time of a run, and the two take turns. Fails if tuning costs over 5%.
"""

import argparse
import re
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

from tests.bench import convnets
from tests.support.c_model import CModel
from tests.support.cases import assert_same_outputs
from tests.support.cli import Smelt, isolated_smelt

FLAGS = ["-O3", "-march=native"]
MOST = 1.05
OWN_MODELS = {build.__name__: build for build in (convnets.mobilenet_v2, convnets.resnet50)}


def compare(smelt: Smelt, model: Path, runs: int) -> bool:
    log = smelt.folder / f"{model.stem}.jsonl"
    started = time.monotonic()
    smelt("tune", model, "-o", log, env={"CFLAGS": " ".join(FLAGS)}, timeout=None)
    tuning = time.monotonic() - started
    programs = []
    for name, flags in [("plain", []), ("tuned", ["--tuning-log", str(log)])]:
        source, weights = smelt.folder / f"{name}.c", smelt.folder / f"{name}.bin"
        report = smelt.compile(model, source, "--weights", weights, *flags)
        programs.append(CModel(source, report, FLAGS, weights))
    remarks = "\n".join(diagnostic["message"] for diagnostic in report["diagnostics"])
    count, blocked = re.findall(r"of (\d+) convolutions, and blocks (\d+)", remarks)[0]
    random = np.random.default_rng(1)
    inputs = {port["name"]: random.random(port["shape"]).astype(port["dtype"]) for port in report["inputs"]}
    assert_same_outputs(programs[1].run(inputs), programs[0].run(inputs), "tuned")
    samples: list[list[float]] = [[], []]
    for _ in range(runs):
        for program, times in zip(programs, samples, strict=True):
            started = time.thread_time()
            program.run(inputs)
            times.append((time.thread_time() - started) * 1000)
    plain, tuned = map(median, samples)
    cells = f"{plain:.1f} ms | {tuned:.1f} ms | {tuned / plain:.2f} | {blocked} of {count} | {tuning:.0f} s"
    print(f"| {model.stem} | {cells} |", flush=True)
    return tuned <= MOST * plain


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh tuned", description=__doc__)
    parser.add_argument("models", nargs="*", help=f"paths, or our own (default: {' '.join(OWN_MODELS)})")
    parser.add_argument("--runs", type=int, default=41, help="runs of each program (default: 41)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("the number of runs must be 1 or more")
    print("| Model | Default | Tuned | Times its time | Convolutions blocked | `smelt tune` |")
    print("|---|--:|--:|--:|--:|--:|", flush=True)
    passed = True
    for name in options.models or OWN_MODELS:
        with isolated_smelt() as smelt:
            model = (
                convnets.write(OWN_MODELS[name], smelt.folder) if name in OWN_MODELS else Path(name).resolve()
            )
            passed &= compare(smelt, model, options.runs)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
