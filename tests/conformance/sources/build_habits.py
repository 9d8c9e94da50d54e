#!/usr/bin/env python3
"""Writes the habits suite: what real programs trust NVIDIA's GPUs to do, though PTX does not promise it.

It needs nvcc. After a change, record the results again on an NVIDIA GPU with check.py --record.
"""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parent / "habits"
SUITES = Path(__file__).parents[1] / "suites"
BUFFERS = {
    "in": {"type": "s32", "count": 1024, "fill": {"integers": [0, 1 << 20]}, "check": "exact"},
    "out": {"type": "s32", "count": 1024, "fill": "zero", "check": "exact"},
    "flags": {"type": "s32", "count": 64, "fill": "zero", "scratch": True},
}


def cases(source: Path) -> Iterator[dict[str, Any]]:
    ptx = f"ptx/habits/{source.stem}.ptx"
    (SUITES / ptx).parent.mkdir(exist_ok=True)
    subprocess.run(["nvcc", "-arch=compute_80", "-ptx", source, "-o", SUITES / ptx], check=True)
    for kernel, shapes in re.findall(r"^KERNEL\((\w+), (.*?\))\) \{", source.read_text(), re.M):
        grid, *blocks = json.loads(f"[{shapes.replace('(', '[').replace(')', ']')}]")
        for block in blocks:
            launch = {"kernel": kernel, "grid": grid, "block": block, "args": [*BUFFERS, {"s32": 32}]}
            name = f"habits/{kernel}#{'x'.join(map(str, block))}"
            yield {"name": name, "ptx": ptx, "buffers": BUFFERS, "launches": [launch]}


def main() -> None:
    lines = [json.dumps(case) + "\n" for source in sorted(SOURCES.glob("*.cu")) for case in cases(source)]
    (SUITES / "habits.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
