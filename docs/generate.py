"""Rewrites passes.md and ops.md from the compiler's own tables.

usage: python3 -m docs.generate
"""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

from tests.support.cli import Smelt, isolated_smelt
from tests.support.paths import ROOT

Rows = list[dict[str, Any]]
LINE_WIDTH = 110


def header(title: str, command: str) -> str:
    return f"# {title}\n\n`smelt {command}` prints this list; `python3 -m docs.generate` rewrites the page.\n"


def table(columns: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |\n"

    return line(columns) + line(["---"] * len(columns)) + "".join(map(line, rows))


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def passes_page(rows: Rows) -> str:
    passes = (
        [code(row["name"]), row["kind"], row["summary"], code(row.get("detail", ""))]
        for row in rows
        if row["kind"] != "pipeline"
    )
    pipelines = (
        [code(row["name"]), row["summary"], code(row["detail"])] for row in rows if row["kind"] == "pipeline"
    )
    return "\n".join(
        [
            header("Passes", "passes"),
            table(["Pass", "Runs on", "What it does", "Options"], passes),
            "## Pipelines\n",
            table(["Pipeline", "What it does", "Passes"], pipelines),
        ]
    )


def ops_page(rows: Rows) -> str:
    sections = [header("Ops", "ops")]
    for dialect in dict.fromkeys(row["dialect"] for row in rows):
        ops = sorted((row["name"], row.get("summary", "")) for row in rows if row["dialect"] == dialect)
        sections.append(f"## {dialect}\n")
        if any(summary for _, summary in ops):
            sections.append(table(["Op", "Summary"], ([code(name), summary] for name, summary in ops)))
        else:
            sections.append(fill(", ".join(code(name) for name, _ in ops), LINE_WIDTH) + "\n")
    return "\n".join(sections)


def pages(smelt: Smelt) -> dict[str, str]:
    return {
        "passes.md": passes_page(smelt.json("passes")["passes"]),
        "ops.md": ops_page(smelt.json("ops")["ops"]),
    }


def main() -> None:
    with isolated_smelt() as smelt:
        for name, text in pages(smelt).items():
            (ROOT / "docs" / name).write_text(text)


if __name__ == "__main__":
    main()
