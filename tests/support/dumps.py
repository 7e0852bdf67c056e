"""The two promises that every dump of a job keeps."""

import os
import subprocess
from pathlib import Path

from tests.support.cli import Smelt

PASS_STEP = 4 if os.environ.get("SMELT_FEW_CASES") else 1


def pass_indices(smelt: Smelt, job: str, changed_only: bool = False) -> list[int]:
    rows = smelt.json("trace", job)["passes"]
    indices = [row["index"] for row in rows if row["changed"] or not changed_only]
    assert len(indices) > 1, f"job {job} ran no pass"
    return indices[::PASS_STEP]


def assert_dumps_parse(smelt: Smelt, job: str, mlir_opt: Path, changed_only: bool = False) -> None:
    labels = {
        smelt("ir", job, "--after", index, *flags).stdout: f"dump {index} {flags}"
        for index in pass_indices(smelt, job, changed_only)
        for flags in ([], ["--full"])
    }
    for text, label in labels.items():
        assert "func.func" in text, f"{label} holds no function"
        command = [str(mlir_opt), "--allow-unregistered-dialect", "-o", "/dev/null"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, f"mlir-opt rejects {label}:\n{done.stderr[:2000]}"


def assert_full_dumps_recompile(
    smelt: Smelt, job: str, artifact: Path, *flags: str, changed_only: bool = False
) -> None:
    dump, again = artifact.with_name("dump.mlir"), artifact.with_stem("again")
    for index in pass_indices(smelt, job, changed_only):
        dump.write_text(smelt("ir", job, "--after", index, "--full").stdout)
        smelt("compile", dump, "-o", again, *flags)
        same = again.read_bytes() == artifact.read_bytes()
        assert same, f"full dump {index} compiles to other bytes than the model"
