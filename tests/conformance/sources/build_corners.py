#!/usr/bin/env python3
"""Writes the corners suite: results that PTX leaves open, or in which NVIDIA's GPUs depart from it.

Record it on an NVIDIA GPU with check.py --record. A larger --scale gives more forms, each on more inputs.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from build_extra_scalar import MODES, ORDERS, PARTS, SIGNS, Form, batches, case, write_suite

SHARED_WORD = ".shared .align 4 .b32 words[128]; .reg .b32 %s; mov.u32 %s, words; mov.u32 %n, %tid.x;"
SHARED_WORD += "mad.lo.u32 %s, %n, 4, %s;"


def division() -> Iterator[Form]:
    for kind in ("s16", "u16", "s32", "u32", "s64", "u64"):
        lowest = -(1 << (int(kind[1:]) - 1))
        pairs = (
            "%a0, %a1",
            "%a0, 0",
            "%a0, -1",
            "7, %a1",
            "%a1, %a1",
            "-7, 0",
            f"{lowest}, -1",
            "%a0, %same",
        )
        lines = [f"{op}.{kind} %d, {pair}" for op in ("div", "rem") for pair in pairs]
        setup = f".reg .{kind} %same; mov.u32 %n, %ctaid.y; cvt.{kind}.u32 %same, %n;"
        fills = {0: {"values": [0, 1, -1, lowest, ~lowest, 7, -7]}, 1: {"values": [0, -1, 0, 3, lowest]}}
        yield Form(f"div.{kind}#by-zero", lines, kind, [kind] * 2, setup, fills)


def bit_fields() -> Iterator[Form]:
    far = [0, 5, 31, 32, 63, 64, 255, 256, 260, 65540, 1 << 31, -1, -250]
    for bits in (32, 64):
        fills = {
            0: {"values": [0x9E3779B97F4A7C15, 0x3C6EF372_1E94F82B, -2]},
            1: {"values": [0, -1, 0x5A5A, 9, 1]},
        }
        fills |= {2: {"values": far}, 3: {"values": far[1:-1]}}
        bounds = ("%a2, %a3", "%a2, 40", "40, %a3", "32, 4", "70, 0", "255, 255", "0, 32", "4, 32", "4, 40")
        for op in (f"bfe.u{bits} %d, %a0", f"bfe.s{bits} %d, %a0", f"bfi.b{bits} %d, %a0, %a1"):
            lines = [f"{op}, {pair}" for pair in bounds]
            yield Form(f"{op.split()[0]}#far", lines, f"u{bits}", [f"u{bits}"] * 2 + ["u32"] * 2, "", fills)
    fills = {1: {"integers": [0, 32]}, 2: {"values": [1 << 31, (1 << 31) + 1, (1 << 31) - 1]}}
    yield Form("fns#farthest", ["fns.b32 %d, %a0, %a1, %a2"], "u32", ["u32"] * 3, fills=fills)


def conversions() -> Iterator[Form]:
    tiny = {0: {"values": [sign | bits for sign in (0, 1 << 31) for bits in (0, 1, 0x7FFFFF, 0x800000)]}}
    for to in ("f16", "bf16"):
        lines = [f"cvt.{mode}.ftz.{to}.f32 %d, %a0" for mode in MODES]
        lines += ["cvt.rp.ftz.sat.f16.f32 %d, %a0"] * (to == "f16")
        yield Form(f"cvt.ftz.{to}.f32#subnormal", lines, "u16", ["u32"], "mul.ftz.f32 %n, %a0, %a0;", tiny)
    large = [0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7F801000, 0x7F803000, 0x7FC00000, 0x7FFFFFFF, 0x3F801000]
    lines = [f"cvt.{mode}.tf32.f32 %d, %a0" for mode in ("rna", "rna.satfinite", "rn", "rz")]
    fills = {0: {"values": [sign | bits for sign in (0, 1 << 31) for bits in large]}}
    yield Form("cvt.tf32.f32#nan", lines, "u32", ["u32"], fills=fills)


def nans() -> Iterator[Form]:
    """The results are compared as integers."""
    for ftz in ("", ".ftz"):
        lines = [f"div.{mode}{ftz}.f32 %d, %a0, %a1" for mode in ("rn", "rz")]
        lines += [f"sqrt.{mode}{ftz}.f32 %d, %a0" for mode in ("rn", "rp")]
        lines += [f"add.rn{ftz}.f32 %d, %d0, 1.0", f"mul.rn{ftz}.f32 %d, %d2, 3.0"]
        fills = {
            0: {"values": [0, 0xBF800000, 0x7F800000, 0x7FFFFFFF, 0x80000001, 1 << 31, 1 << 30]},
            1: {"values": [0, float("-inf"), 3]},
        }
        yield Form(f"canonical-nan{ftz}.f32#made", lines, "u32", ["u32", "f32"], fills=fills)


def atomics() -> Iterator[Form]:
    """Each thread has a word of its own, in global or in shared memory."""
    own = ".reg .b64 %g, %h; ld.param.u64 %g, [d0]; mad.wide.u32 %g, %i, 4, %g;"
    old = [0, 1, 0x80000001, 0x800000, 0x800001, 0x80800000, 0x400000, 0x8D000000, 0x7FFFFF]
    added = [0, 1, 0x80000001, 0x800000, 0x80800001, 0x80000000, 0x400000, 0x3F800000, 0x0D800000, 0x0C000000]
    fills = {0: {"values": old}, 1: {"values": added}}
    shared = [(".shared", "%s"), ("", "%h")]
    for name, places in (("global", [(".global", "%g"), ("", "%g")]), ("shared", shared)):
        lines = []
        for space, at in places:
            start, add, read = f"st{space}.b32 [{at}], %a0;", f"{space}.add.f32", f"ld{space}.b32 %d, [{at}]"
            lines += [f"{start} atom{add} %n, [{at}], %a1; {read}", f"{start} red{add} [{at}], %a1; {read}"]
            lines += [f"{start} atom{add} %d, [{at}], %a1"]
        setup = own + SHARED_WORD + "cvt.u64.u32 %h, %s; cvta.shared.u64 %h, %h;"
        yield Form(f"atom.add.f32#subnormal-{name}", lines, "u32", ["u32"] * 2, setup, fills)


def contractions() -> Iterator[Form]:
    """Which mul and add are fused. %x and %y are scratch."""
    patterns = {
        "plain": "mul.K %x, %a0, %a1; add.K %d, %x, %a2",
        "subtracted": "mul.K %x, %a0, %a1; sub.K %d, %a2, %x",
        "negated": "mul.K %x, %a0, %a1; neg.K %y, %x; sub.K %d, %y, %a2",
        "two-sums": "mul.K %x, %a0, %a1; add.K %y, %x, %a2; add.K %d, %x, %y",
        "two-products": "mul.K %x, %a0, %a1; mul.K %y, %a2, %a2; sub.K %d, %y, %x",
        "also-needed": "mul.K %x, %a0, %a1; add.K %y, %x, %a2; min.K %d, %x, %y",
        "less-itself": "mul.K %x, %a0, %a1; sub.K %d, %x, %x",
        "factor-overwritten": "mul.K %x, %a0, %a1; abs.K %a0, %a2; add.K %d, %x, %a0",
    }
    for (name, text), kind in product(patterns.items(), ("f16", "bf16", "f32", "ftz.f32", "f64")):
        if kind == "f32" or name in ("subtracted", "negated"):
            lane = kind.removeprefix("ftz.")
            setup, fills = f".reg .b{lane[-2:]} %x, %y;", {i: {"uniform": [-2, 2]} for i in range(3)}
            yield Form(
                f"contraction.{kind}#{name}", [text.replace("K", kind)], lane, [lane] * 3, setup, fills
            )


def scalar_video(dice: random.Random, op: str) -> str:
    d, a, b = dice.choices(SIGNS, k=3)
    x, y = (name + dice.choice(("", "", dice.choice(PARTS))) for name in ("%a0", "%a1"))
    sat = dice.choice(("", ".sat"))
    if op == "vmad":
        po, *minus = dice.choice((",,,", ",,,", ".po,,,", ",-,,", ",,-,", ",,,-", ",-,-,")).split(",")
        scale = dice.choice(("", ".shr7", ".shr15"))
        return f"vmad.{d}.{a}.{b}{po}{sat}{scale} %d, {minus[0]}{x}, {minus[1]}{y}, {minus[2]}%a2"
    name = f"{op}.{d}.{a}.{b}{sat}"
    if op == "vset":
        name = f"vset.{a}.{b}.{dice.choice(ORDERS)}"
    if op in ("vshl", "vshr"):
        name = f"{op}.{d}.{a}.u32{sat}.{dice.choice(('clamp', 'wrap'))}"
    ending = dice.choice(("", ".min", ".max", ".add", ".h1", dice.choice(PARTS)))
    if ending in PARTS:
        return f"{name} %d{ending}, {x}, {y}, %a2"
    return f"{name}{ending} %d, {x}, {y}{', %a2' if ending else ''}"


def video(scale: int) -> Iterator[Form]:
    dice = random.Random(1)
    for op in ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset", "vshl", "vshr", "vmad"):
        yield from batches(
            f"{op}#any", [scalar_video(dice, op) for _ in range(16 * scale)], "u32", ["u32"] * 3
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    args = parser.parse_args()
    families = (division(), bit_fields(), conversions(), nans(), atomics(), contractions(), video(args.scale))
    cases = [case(form, min(args.scale, 4)) for family in families for form in family]
    write_suite(
        args.folder / "corners.jsonl.gz",
        [c | {"name": c["name"].replace("extra/", "corners/")} for c in cases],
    )


if __name__ == "__main__":
    main()
