"""Writes the sample of a cache format: `python -m tests.caches.make FOLDER_OF_SMELT_AND_SMELTD`.

Run it once for each new format. The samples of released formats never change."""

import gzip
import hashlib
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from tests.support.paths import MODELS

SAMPLES = Path(__file__).parent
JOBS = [
    [MODELS / "add" / "add.pbtxt", "--target=tflite"],
    [MODELS / "add" / "add.pbtxt", "--target=mlir", "--no-snapshots"],
    [MODELS / "dense" / "model", "--target=stablehlo"],
    [MODELS / "add" / "add.pbtxt", "--target=tflite", "--input-shape=absent=1"],
]


def describe_jobs(smelt: Path, env: dict[str, str], scratch: Path) -> dict[str, Any]:
    """All that the command line can tell of each job in the cache; long texts by their hashes."""

    def run(*arguments: object) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([smelt, *map(str, arguments)], env=env, capture_output=True, check=False)

    jobs = {}
    for row in json.loads(run("jobs", "--json").stdout)["jobs"]:
        artifact = scratch / row["job"]
        report = json.loads(run("fetch", row["job"], "-o", artifact, "--json").stdout)
        passes = json.loads(run("trace", row["job"], "--json").stdout)["passes"]
        dumps = [run("ir", row["job"], "--after", step["index"]).stdout for step in passes]
        jobs[row["job"]] = {
            "label": row["label"],
            "status": report["status"],
            "diagnostics": [diagnostic["message"] for diagnostic in report["diagnostics"]],
            "artifact": hashlib.sha256(artifact.read_bytes()).hexdigest() if artifact.exists() else None,
            "passes": " ".join(step["name"] for step in passes),
            "dumps": hashlib.sha256(b"\0".join(dumps)).hexdigest(),
        }
    return jobs


def compile_jobs(smelt: Path, folder: Path) -> dict[str, str]:
    """Fills a cache in that folder, and returns the environment that uses it."""
    env = {"PATH": os.defpath, "SMELT_CACHE_DIR": str(folder)}
    for job in JOBS:
        subprocess.run([smelt, "compile", *map(str, job), "-o", folder / "out"], env=env, check=False)
    return env


def main() -> None:
    smelt = Path(sys.argv[1]).resolve() / "smelt"
    with tempfile.TemporaryDirectory(prefix="smelt") as name:
        folder = Path(name)
        env = compile_jobs(smelt, folder)
        jobs = describe_jobs(smelt, env, folder)
        subprocess.run([smelt, "stop"], env=env, check=True)
        with closing(sqlite3.connect(folder / "cache.db")) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
        packed = gzip.compress((folder / "cache.db").read_bytes(), mtime=0)
    (SAMPLES / f"format-{version}.db.gz").write_bytes(packed)
    (SAMPLES / f"format-{version}.json").write_text(json.dumps(jobs, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
