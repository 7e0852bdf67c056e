"""Measures every speed goal beside its peer, and prints the table of docs/performance.md."""

import argparse
import json
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from tests.bench.chart import draw_chart
from tests.bench.compare import own_models
from tests.bench.goal import ONNX_MODELS, ONNX_NAMES, Models, Row

GROUPS = ["cold", "store", "hits", "artifacts"]
TABLE_HEAD = "| Work | Beside | Figures | Ratio | Goal | |\n|---|---|---|--:|--:|---|\n"


def table_line(row: Row) -> str:
    goal = f"{'≥' if row.is_floor else '≤'} {row.goal:g}"
    cells = [row.work, row.beside, row.figures, f"{row.ratio:.3g}", goal, "" if row.is_met else "**missed**"]
    return f"| {' | '.join(cells)} |\n"


def rewrite_page(page: Path, rows: list[Row]) -> None:
    before, _, rest = page.read_text().partition(TABLE_HEAD)
    after = rest[rest.index("\n\n") + 1 :]
    page.write_text(before + TABLE_HEAD + "".join(map(table_line, rows)) + after)
    page.with_suffix(".svg").write_text(draw_chart(rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh goals", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="SavedModels, in place of our own small ones")
    parser.add_argument("--only", action="append", choices=GROUPS, help="measure this group; repeatable")
    parser.add_argument("--figures", type=Path, help="keep the rows in this JSON file, by group")
    parser.add_argument("--page", type=Path, help="rewrite this page's table, and the chart beside it")
    options = parser.parse_args()

    given = [model.resolve() for model in options.models]
    own = own_models()
    large = [model for model in own if model.name in ONNX_NAMES]
    onnx = {name: ONNX_MODELS / f"{name}.onnx" for name in ONNX_NAMES}
    models = Models(given + large if given else own, onnx)

    figures = json.loads(options.figures.read_text()) if options.figures and options.figures.exists() else {}
    print(TABLE_HEAD, end="")
    for group in options.only or GROUPS:
        figures[group] = []
        for row in import_module(f"tests.bench.goals_{group}").measure(models):
            print(table_line(row), end="", flush=True)
            figures[group].append(asdict(row))
        if options.figures:
            options.figures.write_text(json.dumps(figures, indent=1))
    if options.page:
        rewrite_page(options.page, [Row(**row) for group in GROUPS for row in figures.get(group, [])])


if __name__ == "__main__":
    main()
