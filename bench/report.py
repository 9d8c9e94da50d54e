"""Turns results into the table and the chart of docs/performance.md."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from harness import ROOT, Figure, Result

RECORD = ROOT / "bench/results.json"  # It keeps the rows that need other hardware.
PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/performance.svg"
Results = Mapping[str, Result]


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else 'an unknown processor'}, {len(os.sched_getaffinity(0))} cores"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def amount(figure: Figure) -> str:
    value = figure.value
    digits = 0 if isinstance(value, int) or abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:.{digits}f} {figure.unit}".strip()


def target(figure: Figure) -> str:
    if figure.at_most is None and figure.at_least is None:
        return ""
    bound = f"at least {figure.at_least:g}" if figure.at_most is None else f"at most {figure.at_most:g}"
    return bound if figure.holds else f"{bound}: **missed**"


def table(results: Results) -> str:
    rows = [["Row", "What", "Beside", "Measured", "Target", "Note"]]
    for name, result in results.items():
        for index, figure in enumerate(result.figures):
            row = "" if index else f"`{name}`"
            rows.append([row, figure.what, figure.beside, amount(figure), target(figure), figure.note])
    machines: dict[str, list[str]] = {}
    for name, result in results.items():
        machines.setdefault(result.hardware, []).append(f"`{name}`")
    where = [f"- {hardware}: {', '.join(names)}" for hardware, names in machines.items()]
    return "\n".join([markdown(rows), "", "Measured on:", "", *where])


def details(results: Results) -> str:
    return "\n\n".join(f"### `{name}`\n\n{markdown(r.details)}" for name, r in results.items() if r.details)


def cost_ratio(figure: Figure) -> float | None:
    return {"times": figure.value, "times faster": 1 / (figure.value or math.inf)}.get(figure.unit)


def chart(results: Results) -> str:
    """A bar for each ratio, on a logarithmic axis that starts at the peer's cost."""
    bars = [(f, ratio) for r in results.values() for f in r.figures if (ratio := cost_ratio(f))]
    left, width, top, step = 470, 420, 44, 20
    low = math.floor(min(math.log2(min(ratio for _, ratio in bars)), -1))
    high = math.ceil(max(math.log2(max(ratio for _, ratio in bars)), 1))
    bottom = top + step * len(bars)

    def x(ratio: float) -> float:
        return round(left + width * (math.log2(ratio) - low) / (high - low), 1)

    def text(at: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts.append(text(left + width / 2, 16, "middle", "zl's cost over its peer's: left of 1 is better"))
    for power in range(low, high + 1):
        at, colour = x(2.0**power), "#ddd" if power else "#333"
        parts.append(f'<path d="M{at} {top - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(at, top - 9, "middle", f"1/{2**-power}" if power < 0 else str(2**power)))
    for index, (figure, ratio) in enumerate(bars):
        y, colour = top + step * index, "#2b7bba" if figure.holds else "#c0392b"
        parts.append(f'<path d="M{x(1)} {y + 9}H{x(ratio)}" stroke="{colour}" stroke-width="12"/>')
        parts.append(text(left - 10, y + 13, "end", f"{figure.what} / {figure.beside}".replace("`", "")))
        parts.append(
            text(x(max(ratio, 1)) + 5, y + 13, "start", f"{ratio:.2g}" if ratio < 0.1 else f"{ratio:.2f}")
        )
    size = f'width="{left + width + 50}" height="{bottom + 10}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return "\n".join([start, *parts, "</svg>\n"])


def read_record() -> dict[str, Result]:
    rows = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    return {
        name: Result([Figure(**figure) for figure in row["figures"]], [], row["hardware"])
        for name, row in rows.items()
    }


def write(measured: Results, order: Sequence[str]) -> None:
    known = {**read_record(), **measured}
    results = {name: known[name] for name in order if name in known}
    rows = {
        name: {"figures": list(map(dataclasses.asdict, row.figures)), "hardware": row.hardware}
        for name, row in results.items()
    }
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    CHART.write_text(chart(results))
    page = PAGE.read_text()
    opening, closing = "<!-- bench/run: table -->", "<!-- end -->"
    start = page.index(opening) + len(opening)
    PAGE.write_text(f"{page[:start]}\n{table(results)}\n{page[page.index(closing, start) :]}")
