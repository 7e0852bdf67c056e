"""The chart of the speed goals: how far each figure lies from its goal, on a logarithmic scale."""

import math
from xml.sax.saxutils import escape

from tests.bench.goal import Row

WIDTH, LABELS, ROW_HEIGHT, TOP = 900, 500, 20, 44
GOAL_X, PIXELS_PER_DOUBLING = 640, 60
TICKS = {0.25: "4 times short", 1: "goal", 4: "4 times better"}


def position(margin: float) -> float:
    return min(max(GOAL_X + math.log2(margin) * PIXELS_PER_DOUBLING, LABELS + 10), WIDTH - 60)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="#24292f">{escape(words)}</text>'


def draw_chart(rows: list[Row]) -> str:
    height = TOP + ROW_HEIGHT * len(rows) + 10
    parts = [f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>']
    for margin, words in TICKS.items():
        parts.append(text(position(margin), 22, words, "middle"))
        parts.append(f'<path d="M{position(margin):.0f} 30V{height - 6}" stroke="#afb8c1"/>')
    for index, row in enumerate(rows):
        ratio, y = max(row.ratio, 1e-6), TOP + index * ROW_HEIGHT
        left, right = sorted([GOAL_X, position(ratio / row.goal if row.is_floor else row.goal / ratio)])
        colour = "#0969da" if row.is_met else "#d1570d"
        parts.append(text(LABELS, y + 4, row.work, "end"))
        parts.append(f'<path d="M{left:.0f} {y}H{right + 1:.0f}" stroke="{colour}" stroke-width="12"/>')
        parts.append(text(right + 6, y + 4, f"{row.ratio:.3g}"))
    size = f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
