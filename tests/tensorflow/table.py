"""Reads the sweep's tables, without TensorFlow. tables/README.md describes a row."""

import hashlib
import itertools
import json
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from tests.support.paths import ROOT

FOLDER = Path(__file__).parent
CASES = ROOT / os.environ.get("SMELT_SWEEP_DIR", ".deps/sweep")
ALTERNATIVES = re.compile(r"\{(.*?)\}")


@cache
def _generator_version() -> str:
    """All that shapes a case besides its row."""
    sources = [FOLDER / "generate.py", FOLDER / "inputs.py", ROOT / "tests/support/tensorflow.py"]
    packages = {
        f"{package.name} {package.version}"
        for name in ("tensorflow", "tensorflow-cpu", "keras", "tf_keras")
        for package in distributions(name=name)
    }
    return "".join(path.read_text() for path in sources) + str(sorted(packages))


@dataclass(frozen=True)
class Row:
    table: str
    name: str
    inputs: str
    expression: str

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self}{_generator_version()}".encode()).hexdigest()

    @property
    def folder(self) -> Path:
        return CASES / self.name

    def is_generated(self) -> bool:
        settings = self.folder / "case.json"
        return settings.exists() and json.loads(settings.read_text())["key"] == self.key


def _slug(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", re.sub(r"-(?=\d)", "m", text.lower())))


def _expand(table: str, line: str) -> list[Row]:
    """One row for each combination of the line's alternatives."""
    groups = [[word.strip() for word in group.split(";")] for group in ALTERNATIVES.findall(line)]
    template = ALTERNATIVES.sub("{}", line)
    rows = []
    for choice in itertools.product(*groups):
        name, inputs, expression = (cell.strip() for cell in template.format(*choice).split("|", 2))
        rows.append(Row(table, _slug(" ".join([table, name, *choice])), inputs, expression))
    return rows


def read_rows() -> list[Row]:
    rows = [
        row
        for path in sorted(FOLDER.glob("tables/*.txt"))
        for line in path.read_text().splitlines()
        if line.strip() and not line.startswith("#")
        for row in _expand(path.stem, line)
    ]
    names = sorted(row.name for row in rows)
    repeated = [name for name, following in itertools.pairwise(names) if name == following]
    if repeated:
        raise ValueError(f"more than one row is called {repeated}")
    return rows
