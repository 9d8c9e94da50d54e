#!/usr/bin/env python3
"""Writes the chains suite: pairs and short chains of instructions that a compiler may want to merge.

Each instruction must round as it does alone. A case holds many chains, and chain n writes the nth run of
results; a comment in the PTX gives n. Record the suite on an NVIDIA GPU with check.py --record.
"""

from __future__ import annotations

import argparse
import random
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from build_extra_scalar import FRACTION_BITS, HEADER, bits_of, write_suite

ROWS, CHAINS_IN_CASE, PAIRS_LEFT_OUT = 128, 48, 15
Case = dict[str, Any]


@dataclass(frozen=True)
class Step:
    """`text` makes D from X, the result of the step before, and from the inputs Y and Z. T is scratch."""

    text: str
    source: str
    result: str


Chain = tuple[Step, ...]


def width(kind: str) -> int:
    return 32 if kind.endswith("x2") else bits_of(kind)


def real(number: float, kind: str) -> int:
    if kind == "bf16":
        return real(number, "f32") >> 16
    return int.from_bytes(struct.pack({"f16": "<e", "f32": "<f", "f64": "<d"}[kind], number), "little")


def real_rows(kind: str) -> list[tuple[int, ...]]:
    """Edge values crossed, operands whose results lie just beside a tie of a narrower format, and noise."""
    dice, fraction, sign = random.Random(kind), FRACTION_BITS[kind], 1 << (bits_of(kind) - 1)
    one, infinity = real(1, kind), real(float("inf"), kind)
    edges = [0, sign, real(0.75, kind), real(-1.25, kind), infinity, sign - 1, 5 << (fraction - 3), sign | 3]
    rows = [(x, y, edges[(i + i // 8) % 8]) for i, (x, y) in enumerate(product(edges, edges))]
    rows += [(infinity - 1, real(2, kind), sign | infinity - 1), (infinity | 1, one, one)]
    rows += [(sign | infinity, one, infinity | 1), (3 << fraction, sign | 3 << fraction, 0)]
    rows += [(real(x, kind), real(0.5, kind), real(-x, kind)) for x in (0.5 - 2**-25, -2.5, 300, -40000)]
    tiny = one - (min(fraction + 6, 14 if kind == "f16" else 99) << fraction)
    for kept in (7, 10, 23):
        for odd in (1, 3) if kept < fraction else ():
            tie = one + (odd << (fraction - kept - 1))
            rows += [(tie + 1, one - 2, 0), (tie - 1, one + 1, 0), (tie + 1, one + 1, 0)]
            rows += [(tie, tiny, 0), (tie, sign | tiny, 0), (tie, one, tiny | (odd == 3) * sign)]
    while len(rows) < ROWS:
        rows.append(tuple(one + dice.randrange(-3 << fraction, 3 << fraction) | dice.choice((0, sign))
                          for _ in "xyz"))  # fmt: skip
    return rows


@cache
def rows_of(kind: str) -> list[tuple[int, ...]]:
    if kind in FRACTION_BITS:
        return real_rows(kind)
    if kind.endswith("x2"):
        lanes = real_rows(kind[:-2])
        return [tuple(low | high << 16 for low, high in zip(row, lanes[i * 5 % ROWS], strict=True))
                for i, row in enumerate(lanes)]  # fmt: skip
    bits = bits_of(kind)
    near = [(1 << top) + (1 << top >> kept) + last
            for top in (15, 30, 62) for kept in (8, 11, 24) for last in (-1, 0, 1)]  # fmt: skip
    numbers = [sign * n for n in (*range(4), *near, *(1 << n for n in range(7, 64, 8))) for sign in (1, -1)]
    return [(numbers[i % len(numbers)] % (1 << bits),) * 3 for i in range(ROWS)]


def arithmetic(kind: str) -> list[Step]:
    texts = [f"{op}.K D, X, Y" for op in ("add.rn", "sub.rn", "mul.rn", "add", "mul", "min", "max")]
    texts += ["fma.rn.K D, X, Y, Z", "fma.rn.K D, Y, Z, X", "neg.K D, X", "abs.K D, X"]
    if kind in ("f16", "f16x2", "f32"):
        texts += ["add.rn.sat.K D, X, Y", "mul.rn.sat.K D, X, Y"]
    if kind in ("f32", "f64"):
        texts += [
            "div.rn.K D, X, Y",
            "rcp.rn.K D, X",
            "sqrt.rn.K D, X",
            "add.rn.K D, X, X",
            "mul.rz.K D, X, Y",
        ]
        texts += [f"mul.rn.K D, X, {n}" for n in ("1.0", "-1.0", "2.0", "0.5")]
        texts += [f"add.rn.K D, X, {n}" for n in ("0.0", "-0.0", "0.5")]
        texts += ["sub.rn.K D, 0.0, X", "div.rn.K D, X, 3.0", "max.K D, X, 0.0", "min.K D, X, 1.0"]
        texts += ["max.K D, X, -1.0", "min.K D, X, 0.0", "cvt.rmi.K.K D, X", "cvt.sat.K.K D, X"]
        texts += ["setp.lt.K %p, X, Y; selp.K D, X, Y, %p", "setp.gt.K %p, X, 0.0; selp.K D, X, 0.0, %p"]
        texts += ["setp.lt.K %p, Y, Z; selp.K T, 1.0, 4.0, %p; mul.rn.K D, X, T"]
    return [Step(text.replace("K", kind), kind, kind) for text in texts]


def convert(source: str, result: str) -> Step:
    if result[0] in "su":
        mode = ".rzi"
    else:
        is_exact = source in FRACTION_BITS and bits_of(source) < bits_of(result)
        mode = "" if is_exact else ".rn"
    return Step(f"cvt{mode}.{result}.{source} D, X", source, result)


def conversions() -> list[Step]:
    pairs = [("f32", other) for other in ("f16", "bf16", "f64", "s16", "s32", "u32", "s64")]
    pairs += [("f64", other) for other in ("f16", "s32", "u32")] + [("f16", "s16"), ("f16", "u32")]
    steps = [convert(*order) for pair in pairs for order in (pair, pair[::-1])]
    steps += [Step(f"cvt.{mode}.f16.f32 D, X", "f32", "f16") for mode in ("rz", "rn.sat", "rn.relu")]
    return steps + [Step(f"cvt.rn.{kind}.f32 D, X, Y", "f32", kind) for kind in ("f16x2", "bf16x2")]


def may_merge(first: Step, second: Step) -> bool:
    """PTX lets a mul with no rounding mode merge. NVIDIA's assembler also takes a selection for a max."""
    if re.match(r"mul\.b?f", first.text) and re.match(r"add\.b?f|mul.*(2\.0|0\.5)", second.text):
        return True
    return first.text.startswith("min") and second.text.startswith("setp.gt")


def pairs(steps: list[Step]) -> Iterator[Chain]:
    for first, second in product(steps, steps):
        if first.result == second.source and not may_merge(first, second):
            yield first, second


def in_wider(text: str, narrow: str, wide: str) -> Step:
    """One operation on narrow operands, done in a wider type."""
    widen = "".join(f"cvt.{wide}.{narrow} %{wide}_{name.lower()}, {name}; " for name in "XYZ" if name in text)
    text = re.sub("[XYZ]", lambda name: f"%{wide}_{name[0].lower()}", text.replace("K", wide))
    return Step(widen + text, narrow, wide)


def longer_chains() -> Iterator[Chain]:
    texts = [f"{op}.K D, X, Y" for op in ("add.rn", "mul.rn", "div.rn", "min")]
    texts += ["fma.rn.K D, X, Y, Z", "rcp.rn.K D, X", "sqrt.rn.K D, X"]
    for narrow, wide in (("f16", "f32"), ("bf16", "f32"), ("f32", "f64")):
        back, multiply = convert(wide, narrow), in_wider("mul.K D, X, Y", narrow, wide)
        add = in_wider("add.K D, X, Z", narrow, wide)
        yield from ((in_wider(text, narrow, wide), back) for text in texts)
        yield multiply, back, add, back
        yield multiply, back, Step(f"add.{narrow} D, X, Z", narrow, narrow)
        for mode in ("", ".rn"):
            yield Step(f"mul{mode}.{narrow} D, X, Y", narrow, narrow), add
    for text in ("mul.rn.f32 D, X, Y", "fma.rn.f32 D, X, Y, Z"):
        for middle in ("neg.f32 D, X", "abs.f32 D, X", "cvt.sat.f32.f32 D, X"):
            yield Step(text, "f32", "f32"), Step(middle, "f32", "f32"), convert("f32", "f16")
    yield (Step("mul.rn.f32 T, X, Y; fma.rn.f32 X, X, Y, Z; cvt.rn.f16x2.f32 D, T, X", "f32", "f16x2"),)
    for kind in ("f32", "f64"):
        for text in (
            "mul.rn.K T, X, Y; mul.K T, T, -1.0; add.K D, T, Z",
            "mul.rn.K T, X, Y; neg.K T, T; sub.K D, Z, T",
            "mul.K T, X, Y; fma.rn.K T, Z, Z, T; add.K D, T, X",
            "cvt.rmi.K.K T, X; sub.rn.K D, X, T",
            "add.rn.K T, X, 0.5; cvt.rmi.s32.K %n, T; cvt.rn.K.s32 D, %n",
            "min.K T, X, Y; max.K X, X, Y; min.K X, X, Z; max.K D, T, X",
        ):
            yield (Step(text.replace("K", kind), kind, kind),)
    yield from ((step,) for step in dot_products())
    yield from clamps()


def clamps() -> Iterator[Chain]:
    """NVIDIA's assembler turns some of these into .sat, which makes 0 of a NaN and not 1."""
    plain = "min.K M, X, H; max.K D, M, L"
    forms = [
        (plain, 0.0, 1),
        ("min.K M, H, X; max.K D, L, M", 0.0, 1),
        ("max.K M, X, L; min.K D, M, H", 0.0, 1),
    ]
    forms += [(f"{plain}; add.rn.K D, D, M", 0.0, 1), (f"add.rn.K X, X, Y; {plain}", 0.0, 1)]
    forms += [(plain, -0.0, 1), (plain, 0.0, 2), (plain, -1.0, 1)]
    for kind, (text, low, high) in product(("f16", "f16x2", "bf16", "f32", "f64"), forms):
        bits, lane = width(kind), kind.removesuffix("x2")
        words = [real(bound, lane) * (1 if lane == kind else 0x10001) for bound in (low, high)]
        text = f"mov.b{bits} L, {words[0]:#x}; mov.b{bits} H, {words[1]:#x}; {text}"
        names = {"K": kind, "L": f"%f{bits}_x", "H": f"%f{bits}_y", "M": f"%f{bits}_z"}
        yield (Step("".join(names.get(letter, letter) for letter in text), kind, kind),)


def dot_products() -> Iterator[Step]:
    """A product of two halves is exact in f32, so fusing it with its own addition changes nothing."""
    widen = "mov.b32 {%f16_x, %f16_y}, X; cvt.f32.f16 %f32_x, %f16_x; cvt.f32.f16 %f32_y, %f16_y; "
    widen += "mov.b32 {%f16_x, %f16_y}, Y; cvt.f32.f16 %f32_z, %f16_x; cvt.f32.f16 T, %f16_y; "
    widen += "cvt.rn.f32.s32 D, Z; mul.rn.f32 D, D, 0f30000000; "
    for text in (
        "fma.rn.f32 D, %f32_x, %f32_z, D; fma.rn.f32 D, %f32_y, T, D",
        "mul.f32 %f32_x, %f32_x, %f32_z; add.f32 D, D, %f32_x; mul.f32 T, %f32_y, T; add.f32 D, D, T",
    ):
        yield Step(widen + text, "f16x2", "f32")


def flushing(chain: Chain) -> Chain:
    """With .ftz on every f32 instruction, as -ftz=true writes it, which lets a target set a mode."""
    opcode = r"\b((?:add|sub|mul|fma|div|rcp|sqrt|min|max|neg|abs|setp|cvt)(?:\.(?:r[nz]i?|rmi|lt|gt))?)"
    types = r"((?:\.sat)?(?:\.f32(?:\.(?:f\d\d|[su]\d\d))?|\.(?:f\d\d|[su]\d\d)\.f32) )"
    return tuple(Step(re.sub(opcode + types, r"\1.ftz\2", s.text), s.source, s.result) for s in chain)


def text_of(chain: Chain, row: int | None) -> str:
    """Reads this thread's row of the inputs, or has the given row as constants."""
    lines = []
    for place, step in enumerate(chain):
        bits = width(step.source)
        names = {name: f"%in{bits}_{i}" for i, name in enumerate("XYZ")}
        names |= {"D": f"%out{width(step.result)}", "T": "%scratch64" if bits == 64 else "%scratch32"}
        for i, name in enumerate("XYZ"):
            column = (i + place) % 3 if i else 0
            if place and not i:
                lines.append(f"mov.b{bits} {names[name]}, %out{bits}")
            elif name in step.text and row is not None:
                lines.append(f"mov.b{bits} {names[name]}, {rows_of(step.source)[row][column]:#x}")
            elif name in step.text:
                lines.append(f"ld.global.b{bits} {names[name]}, [%{step.source}+{column * bits // 8}]")
        lines.append("".join(names.get(letter, letter) for letter in step.text))
    return "; ".join(lines) + ";"


def case(name: str, chains: list[Chain], constant_rows: list[int] | None = None) -> Case:
    """Each chain reads its inputs again after a store, so that no two share an instruction."""
    result, threads = chains[0][-1].result, 1 if constant_rows else ROWS
    size, lane = width(result) // 8, result.removesuffix("x2")
    runs = list(product(chains, constant_rows or [None]))
    buffers: Case = {
        "d": {"type": lane, "count": len(runs) * threads * size * 8 // bits_of(lane), "check": "exact"}
    }
    lines = [".reg .pred %p; .reg .b32 %t, %n; mov.u32 %t, %tid.x;"]
    lines += [
        f".reg .b{n} %in{n}_<3>, %out{n}, %scratch{n}, %f{n}_x, %f{n}_y, %f{n}_z;" for n in (16, 32, 64)
    ]
    for kind in [] if constant_rows else sorted({step.source for chain in chains for step in chain}):
        flat = [number for row in rows_of(kind) for number in row]
        buffers[kind] = {"type": f"u{width(kind)}", "count": len(flat), "fill": {"values": flat}}
    for buffer in buffers:
        stride = size if buffer == "d" else 3 * width(buffer) // 8
        lines.append(f".reg .b64 %{buffer}; ld.param.u64 %{buffer}, [in_{buffer}];")
        lines.append(f"mad.wide.u32 %{buffer}, %t, {stride}, %{buffer};")
    for n, (chain, row) in enumerate(runs):
        store = f"st.global.b{8 * size} [%d+{n * threads * size}], %out{8 * size};"
        lines.append(f"{text_of(chain, row)} {store} // {n}")
    parameters = ", ".join(f".param .u64 in_{buffer}" for buffer in buffers)
    source = HEADER + f".visible .entry k({parameters})\n{{\n" + "\n".join(lines) + "\nret;\n}\n"
    launch = {"kernel": "k", "grid": [1], "block": [threads], "args": list(buffers)}
    return {"name": f"chains/{name}", "source": source, "buffers": buffers, "launches": [launch]}


def cases(family: str, chains: list[Chain], constant_rows: list[int] | None = None) -> Iterator[Case]:
    """bf16 has no .ftz, and one such instruction would keep a target from flushing by a mode."""
    flushed = [flushing(c) for c in chains if flushing(c) != c and not re.search("bf16|setp.gt", repr(c))]
    for mode, members in (("", chains), (".ftz", flushed)):
        by_result = defaultdict(list)
        for chain in members:
            by_result[chain[-1].result].append(chain)
        for result, alike in by_result.items():
            for start in range(0, len(alike), CHAINS_IN_CASE):
                name = f"{family}{mode}.{result}#{start // CHAINS_IN_CASE}"
                yield case(name, alike[start : start + CHAINS_IN_CASE], constant_rows)


def one_thread_a_block(original: Case) -> Case:
    """Each value is then the same in a whole wave, and AMD's chips compute it with other instructions."""
    launch = original["launches"][0] | {"grid": [ROWS], "block": [1]}
    source = original["source"].replace("%tid.x", "%ctaid.x")
    return original | {"name": original["name"] + "-uniform", "source": source, "launches": [launch]}


def is_tempting(pair: Chain) -> bool:
    first, second = (step.text.split(".")[0] for step in pair)
    changes_type = [step.source != step.result for step in pair]
    if first in ("min", "max") and second in ("min", "max"):
        return pair[0].source == "f32"
    return all(changes_type) or (first in ("mul", "fma") and changes_type[1] and pair[1].result[0] == "f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="every pair, not the tempting ones and a sample")
    args = parser.parse_args()
    steps = [s for kind in ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64") for s in arithmetic(kind)]
    steps += conversions()
    dice = random.Random(1)
    chosen = [p for p in pairs(steps) if args.all or is_tempting(p) or not dice.randrange(PAIRS_LEFT_OUT + 1)]
    singles = [(step,) for step in steps if args.all or step.source == "f32"]
    suite = [*cases("pairs", chosen), *cases("longer", list(longer_chains()))]
    suite += [
        one_thread_a_block(each)
        for each in suite
        if args.all or re.search(r"(longer.f\d\d|.u32)#0", each["name"])
    ]
    suite += cases("constants", singles, list(range(0, 80, 1 if args.all else 9)))
    write_suite(args.folder / "chains.jsonl.gz", suite)


if __name__ == "__main__":
    main()
