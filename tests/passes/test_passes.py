"""Runs each .mlir file below this folder; docs/testing.md describes the format."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import llvm_tool

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.rglob("*.mlir"))
REJECTED = 1


def run_lines(text):
    """The RUN commands; one that ends in a backslash goes on in the next."""
    lines = "\n".join(re.findall(r"^\s*// RUN:(.*)$", text, re.MULTILINE))
    return lines.replace("\\\n", " ").splitlines()


def split_pipe(words):
    """Returns the smelt command and FileCheck's flags."""
    if "|" not in words:
        return words, []
    bar = words.index("|")
    assert words[bar + 1] == "FileCheck", "only FileCheck may follow a pipe"
    return words[:bar], [word for word in words[bar + 2 :] if word != "%s"]


@pytest.fixture(scope="module")
def file_check():
    tool = llvm_tool("FileCheck")
    assert tool, "FileCheck is not installed; tests/run.sh installs it"
    return tool


@pytest.mark.parametrize("path", FILES, ids=[str(path.relative_to(FOLDER)) for path in FILES])
def test_file(path, shared_smelt, file_check, tmp_path):
    lines = run_lines(path.read_text())
    assert lines, "the file has no RUN line"
    values = {"%s": str(path), "%S": str(path.parent), "%t": str(tmp_path / "out")}
    for number, line in enumerate(lines, 1):
        words, check_flags = split_pipe(shlex.split(line))
        status = REJECTED if words[0] == "not" else 0
        program, *arguments = words[1:] if status else words
        assert program == "smelt", "a RUN line starts with 'smelt' or 'not smelt'"
        arguments = [re.sub("%[sSt]", lambda match: values[match[0]], word) for word in arguments]
        done = shared_smelt(*arguments, status=status)
        output = done.stderr + done.stdout
        if not status and "%t" in words[-1] and number < len(lines):
            continue  # it only wrote %t for a later line
        verdict = subprocess.run(
            [file_check, path, *check_flags], input=output, capture_output=True, text=True
        )
        if verdict.returncode:
            pytest.fail(f"{line}\n{verdict.stderr}", pytrace=False)
