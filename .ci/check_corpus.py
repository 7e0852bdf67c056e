"""Checks op counts against TensorFlow's converter, and dumps, on the cases of a corpus.

Only every third case has its dumps checked, unless SMELT_ALL_CASES is set.

usage: PYTHONPATH=. python .ci/check_corpus.py CORPUS PATTERN...
"""

import csv
import os
import sys
from pathlib import Path

from tests.support.cases import Case
from tests.support.cli import Smelt, isolated_smelt
from tests.support.dumps import assert_dumps_parse, assert_full_dumps_recompile
from tests.support.litert import count_ops
from tests.support.paths import find_mlir_opt

MOST_OPS = 1.1  # times TensorFlow's, for any one model
DUMP_STEP = 1 if os.environ.get("SMELT_ALL_CASES") else 3


def tensorflow_op_counts(corpus: Path) -> dict[str, int]:
    """For the cases where TensorFlow's artifact is right."""
    lines = [line for line in (corpus / "tf_converter.tsv").read_text().splitlines() if line[:1] != "#"]
    rows = csv.DictReader(lines, delimiter="\t")
    return {row["case"]: int(row["ops"]) for row in rows if row["matches"] == "yes"}


def check_case(smelt: Smelt, case: Case, mlir_opt: Path, with_dumps: bool) -> int:
    """Returns the artifact's op count."""
    artifact = smelt.folder / "model.tflite"
    job = smelt.compile(case.model, artifact, *case.flags)["job"]
    if with_dumps:
        assert_dumps_parse(smelt, job, mlir_opt, changed_only=True)
        assert_full_dumps_recompile(smelt, job, artifact, changed_only=True)
    return count_ops(artifact)


def main(corpus: Path, patterns: list[str]) -> int:
    mlir_opt = find_mlir_opt() or sys.exit("mlir-opt is not installed")
    theirs = tensorflow_op_counts(corpus)
    ours: dict[str, int] = {}
    faults = []
    folders = sorted(path.parent for pattern in patterns for path in corpus.glob(f"{pattern}/case.json"))
    with isolated_smelt() as smelt:
        for index, folder in enumerate(folders):
            try:
                ours[folder.name] = check_case(smelt, Case(folder), mlir_opt, index % DUMP_STEP == 0)
                print(f"{folder.name}: {ours[folder.name]} ops; TensorFlow {theirs.get(folder.name, '-')}")
            except AssertionError as error:
                faults.append(f"{folder.name}: {error}")
    compared = sorted(ours.keys() & theirs.keys())
    faults += [f"{name}: over a tenth more ops" for name in compared if ours[name] > MOST_OPS * theirs[name]]
    our_total, their_total = (sum(counts[name] for name in compared) for counts in (ours, theirs))
    print(f"In all, {our_total} ops; TensorFlow {their_total}")
    if not compared or our_total > their_total:
        faults.append("more ops in all than TensorFlow, or nothing to compare")
    for fault in faults:
        print("FAIL", fault)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
