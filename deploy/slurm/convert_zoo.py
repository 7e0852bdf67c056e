#!/usr/bin/env python3
"""Converts every model under a folder as a Slurm job array, and sums up the results.

Flags after "--" go to `smelt compile`. ZOO, OUT and smelt itself must be visible from every node.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

MODEL_SUFFIXES = {".onnx", ".tflite", ".pb", ".pbtxt", ".mlir"}
SAVED_MODEL_FILES = {"saved_model.pb", "saved_model.pbtxt"}
TARGET_SUFFIXES = {"tflite": ".tflite", "c": ".c", "stablehlo": ".mlir", "tosa": ".mlir", "mlir": ".mlir"}
TASK_FLAG = "--run-task"


def find_models(zoo: Path, out: Path) -> list[Path]:
    models = []
    for folder, subfolders, files in os.walk(zoo):
        here = Path(folder)
        subfolders[:] = [name for name in subfolders if name[0] != "." and here / name != out]
        if SAVED_MODEL_FILES & set(files):
            models.append(here)
            subfolders.clear()
        else:
            models += [here / f for f in files if f[0] != "." and Path(f).suffix.lower() in MODEL_SUFFIXES]
    return sorted(models)


def name_outputs(models: list[Path], zoo: Path, suffix: str) -> list[str]:
    """The zoo's own layout. Models that differ in their extension alone keep it."""
    paths = [Path(model.name) if model == zoo else model.relative_to(zoo) for model in models]
    stems = [
        path if model.is_dir() else path.with_suffix("") for model, path in zip(models, paths, strict=True)
    ]
    uses = Counter(stems)
    return [f"{stem if uses[stem] == 1 else path}{suffix}" for stem, path in zip(stems, paths, strict=True)]


def failure(message: str) -> dict[str, Any]:
    return {"status": "unavailable", "diagnostics": [{"severity": "error", "message": message}]}


def run_task(work: Path) -> None:
    plan = json.loads((work / "plan.json").read_text())
    share = range(int(os.environ["SLURM_ARRAY_TASK_ID"]), len(plan["models"]), plan["tasks"])
    processors = os.environ.get("SLURM_CPUS_PER_TASK", "1")

    def convert(index: int) -> None:
        output = Path(plan["outputs"][index])
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [plan["smelt"], "compile", plan["models"][index], "-o", output, "--json", *plan["flags"]]
        done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
        (work / f"{index}.json").write_text(done.stdout or json.dumps(failure(done.stderr.strip())))

    # Slurm kills a task's processes when it ends, so tasks on one node cannot share a private daemon.
    with tempfile.TemporaryDirectory(prefix="smelt") as cache:
        env = os.environ | {"SMELT_CACHE_DIR": cache, "SMELT_WORKERS": processors}
        try:
            with ThreadPoolExecutor(int(processors)) as pool:
                list(pool.map(convert, share))
        finally:
            if not env.get("SMELT_SERVER"):
                subprocess.run([plan["smelt"], "stop"], env=env, stdout=subprocess.DEVNULL)


def sum_up(work: Path, plan: dict[str, Any], summary: Path) -> bool:
    reports = []
    for index, (model, output) in enumerate(zip(plan["models"], plan["outputs"], strict=True)):
        try:
            report = json.loads((work / f"{index}.json").read_text())
        except (OSError, ValueError):
            report = failure(f"its task ended early; see {work}/task-{index % plan['tasks']}.log")
        reports.append(report | {"model": model, "output": output})
    summary.write_text("".join(json.dumps(report) + "\n" for report in reports))

    failed = [report for report in reports if report["status"] != "ok"]
    for report in failed:
        errors = [d["message"] for d in report.get("diagnostics", []) if d["severity"] == "error"]
        reason = errors[0].partition("\n")[0] if errors else report["status"]
        print(f"{report['model']}: {reason}", file=sys.stderr)
    hits = sum(report["status"] == "ok" and report.get("cache") == "hit" for report in reports)
    print(
        f"{len(reports) - len(failed)} converted ({hits} from the cache), {len(failed)} failed; see {summary}"
    )
    return not failed


def main(words: list[str]) -> int:
    if words[:1] == [TASK_FLAG]:
        run_task(Path(words[1]))
        return 0
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", metavar="ZOO", type=Path, help="the folder to search for models")
    parser.add_argument(
        "out", metavar="OUT", type=Path, help="the folder for the artifacts and summary.jsonl"
    )
    parser.add_argument("--target", choices=TARGET_SUFFIXES, default="tflite")
    parser.add_argument("--tasks", type=int, default=16, help="the most tasks in the array (default: 16)")
    parser.add_argument(
        "--sbatch", action="append", default=[], metavar="FLAG", help="as in --sbatch=--mem=8G"
    )
    arguments = parser.parse_args(words[:split])

    zoo, out = arguments.zoo.resolve(), arguments.out.resolve()
    smelt = shutil.which("smelt", path=str(Path(__file__).parent)) or shutil.which("smelt")
    models = find_models(zoo, out)
    for is_wrong, message in [
        (not smelt, "smelt is not on PATH"),
        (not shutil.which("sbatch"), "sbatch is not on PATH; run this on a node that can submit jobs"),
        (arguments.tasks < 1, "--tasks must be at least 1"),
        (out == zoo, "OUT must not be ZOO, whose models would be overwritten"),
        (
            not models,
            f"{zoo} holds no SavedModel and no file that ends in {', '.join(sorted(MODEL_SUFFIXES))}",
        ),
    ]:
        if is_wrong:
            parser.error(message)

    plan: dict[str, Any] = {
        "smelt": os.path.abspath(str(smelt)),
        "models": [str(model) for model in models],
        "outputs": [str(out / name) for name in name_outputs(models, zoo, TARGET_SUFFIXES[arguments.target])],
        "flags": ["--target", arguments.target, *words[split + 1 :]],
        "tasks": min(arguments.tasks, len(models)),
    }
    if overwritten := set(plan["outputs"]) & set(plan["models"]):
        parser.error(f"the model {min(overwritten)} would be overwritten; choose another OUT")
    out.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=".slurm-", dir=out))
    (work / "plan.json").write_text(json.dumps(plan))
    task = shlex.join(["python3", str(Path(__file__).resolve()), TASK_FLAG, str(work)])
    log = str(work).replace("%", "%%") + "/task-%a.log"
    sbatch = ["sbatch", "--wait", "--parsable", "--job-name=smelt", f"--array=0-{plan['tasks'] - 1}"]
    submitted = subprocess.run(
        [*sbatch, f"--output={log}", *arguments.sbatch, "--wrap", task], stdout=subprocess.PIPE
    )
    if not submitted.stdout:
        shutil.rmtree(work)
        return 3
    all_converted = sum_up(work, plan, out / "summary.jsonl")
    if submitted.returncode == 0:
        shutil.rmtree(work)
    return 0 if all_converted else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
