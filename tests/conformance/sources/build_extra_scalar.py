#!/usr/bin/env python3
"""Writes the extra-scalar suite: forms and inputs of arithmetic that the isa-* suites leave out.

Record it on an NVIDIA GPU with `check.py --record DIR extra-scalar.jsonl.gz`. A larger --scale gives
more forms, each on more inputs.
"""

from __future__ import annotations

import argparse
import gzip
import itertools
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HEADER = ".version 8.5\n.target sm_90\n.address_size 64\n"
THREADS = 128
MODES = ("rn", "rz", "rm", "rp")
SIGNS = ("u32", "s32")
ORDERS = ("eq", "ne", "lt", "le", "gt", "ge")
PARTS = (".b0", ".b1", ".b2", ".b3", ".h0", ".h1")
FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


@dataclass
class Form:
    """`setup` may reshape the inputs %a0..., and line n of `lines` writes %dn, spelled %d."""

    name: str
    lines: list[str]
    out: str
    ins: list[str]
    setup: str = ""
    fills: dict[int, Any] = field(default_factory=dict)
    check: Any = "exact"


def bits_of(kind: str) -> int:
    return int(kind.lstrip("bfsu"))


def kernel(form: Form) -> str:
    operands = {f"d{i}": form.out for i in range(len(form.lines))}
    operands |= {f"a{i}": kind for i, kind in enumerate(form.ins)}
    before = [".reg .b32 %i, %n;", ".reg .b64 %at;", ".reg .pred %p, %q;"]
    before += ["mov.u32 %i, %tid.x;", "mov.u32 %n, %ctaid.x;", f"mad.lo.u32 %i, %n, {THREADS}, %i;"]
    after: list[str] = []
    for name, kind in operands.items():
        bits = bits_of(kind)
        address = [f"ld.param.u64 %at, [{name}];", f"mad.wide.u32 %at, %i, {bits // 8}, %at;"]
        before.append(f".reg .b{bits} %{name};")
        if name[0] == "a":
            before += [*address, f"ld.global.b{bits} %{name}, [%at];"]
        else:
            after += [*address, f"st.global.b{bits} [%at], %{name};"]
    body = [re.sub(r"%d\b", f"%d{i}", line) + ";" for i, line in enumerate(form.lines)]
    parameters = ", ".join(f".param .u64 {name}" for name in operands)
    text = "\n".join([*before, form.setup, *body, *after, "ret;"])
    return f"{HEADER}.visible .entry k({parameters})\n{{\n{text}\n}}\n"


def case(form: Form, blocks: int) -> dict[str, Any]:
    count = blocks * THREADS
    buffers = {
        f"d{i}": {"type": form.out, "count": count, "check": form.check} for i in range(len(form.lines))
    }
    for i, kind in enumerate(form.ins):
        buffers[f"a{i}"] = {"type": kind, "count": count, "fill": form.fills.get(i, {"edge": i})}
    launch = {"kernel": "k", "grid": [blocks], "block": [THREADS], "args": list(buffers)}
    return {"name": f"extra/{form.name}", "source": kernel(form), "buffers": buffers, "launches": [launch]}


def sources(count: int) -> str:
    return ", ".join(f"%a{i}" for i in range(count))


def batches(name: str, lines: list[str], out: str, ins: list[str], **more: Any) -> Iterator[Form]:
    for start in range(0, len(lines), 8):
        yield Form(f"{name}#{start // 8}", lines[start : start + 8], out, ins, **more)


def integers(dice: random.Random, scale: int) -> Iterator[Form]:
    words, noise = ["u32"] * 3, dict.fromkeys(range(3), "bits")
    tables = dice.sample(range(256), min(256, 32 * scale))
    yield from batches("lop3", [f"lop3.b32 %d, {sources(3)}, {t}" for t in tables], "u32", words, fills=noise)
    lines = [f"lop3.{op}.b32 {d}|%p, {sources(3)}, 0x80, %q; selp.b32 %d, 1, 0, %p"
             for op in ("and", "or") for d in ("_", "%n")]  # fmt: skip
    yield Form("lop3#predicate", lines, "u32", words, "setp.lt.u32 %q, %a0, %a1;")
    selectors = [0x8880, 0xFFF7, 0x9991, 0x7770, 0x5410, *(dice.getrandbits(20) for _ in range(11 * scale))]
    yield from batches("prmt", [f"prmt.b32 %d, %a0, %a1, {s}" for s in selectors], "u32", words, fills=noise)
    for bits in (32, 64):
        places = [0, 1, 7, 8, 16, bits // 2 + 1, bits - 1]  # ptxas misreads larger constants
        pairs = [f"{dice.choice(places)}, {dice.choice(places)}" for _ in range(8 * scale)]
        pairs[0] = "%a2, %a3"
        ins = [f"u{bits}"] * 2 + ["u32"] * 2
        more = {"fills": {0: "bits", 1: "bits"}, "setup": "and.b32 %a2, %a2, 255; and.b32 %a3, %a3, 255;"}
        for op in (f"bfe.u{bits} %d, %a0", f"bfe.s{bits} %d, %a0", f"bfi.b{bits} %d, %a0, %a1"):
            yield from batches(op.split()[0], [f"{op}, {pair}" for pair in pairs], f"u{bits}", ins, **more)
    lines = [
        "bfe.u32 %d, %a0, %a1, %a2",
        "bfe.s32 %d, %a0, %a1, %a2",
        "bfi.b32 %d, %a0, 0x12345678, %a1, %a2",
    ]
    yield Form("bit-fields#past-255", lines, "u32", words, fills={0: "bits"})
    yield Form("fns#far", ["fns.b32 %d, %a0, %a1, %a2"], "u32", words,
               fills={1: {"integers": [0, 32]}, 2: {"integers": [-34, 35]}})  # fmt: skip
    for kind in ("s16", "s32", "s64", "u32"):
        lines = [f"{op}.{kind} %d, %a0, {b}" for op in ("div", "rem") for b in (1, 7, 16, -3)]
        yield Form(f"div.{kind}#constant", lines, kind, [kind])
    for kind, turn in itertools.product(("u32", "s64"), range(2 * scale)):
        steps = [
            dice.choice(("add.cc", "sub.cc", "mad.lo.cc")),
            *dice.choices(("addc.cc", "subc.cc", "madc.hi.cc"), k=4),
        ]
        lines = [
            f"{op}.{kind} %d, {', '.join(dice.sample(['%a0', '%a1', '%a2'], 2 + ('mad' in op)))}"
            for op in steps
        ]
        yield Form(f"mixed-carry.{kind}#{turn}", [*lines, f"addc.{kind} %d, 0, 0"], kind, [kind] * 3)


def scalar_video(dice: random.Random, op: str) -> str:
    """Hopper emulates these, and departs from the PTX document in the forms that are avoided here."""
    d, a, b = dice.choices(SIGNS, k=3)
    x, y = f"%a0{dice.choice(PARTS)}", f"%a1{dice.choice(PARTS)}"
    sat = dice.choice(("", ".sat"))
    if op == "vmad":
        po, *minus = dice.choice((",,,", ".po,,,", ",-,,", ",,-,", ",,,-", ",-,-,")).split(",")
        scale = dice.choice(("", ".shr7", ".shr15"))
        return f"vmad.{d}.s32.{b}{po}{sat}{scale} %d, {minus[0]}%a0, {minus[1]}{y}, {minus[2]}%a2"
    kind = dice.choice(("plain", "add", "merge", "merge", "add" if op in ("vshl", "vset") else "extremum"))
    if kind == "merge":
        sat = ""
    if kind == "extremum":
        d = "s32"
    name = f"{op}.{d}.{a}.{b}{sat}"
    if op == "vset":
        name = f"vset.{a}.{b}.{dice.choice(ORDERS)}"
    if op in ("vshl", "vshr"):
        name = f"{op}.{d}.{a}.u32{sat}.{dice.choice(('clamp', 'wrap'))}"
    if kind == "merge":
        return f"{name} %d{dice.choice(PARTS[:-1])}, %a0, {y}, %a2"
    secondary = ".add" if kind == "add" else dice.choice((".min", ".max"))
    return f"{name} %d, {x}, {y}" if kind == "plain" else f"{name}{secondary} %d, {x}, {y}, %a2"


def simd_video(dice: random.Random, op: str, lanes: int) -> str:
    letter = ".h" if lanes == 2 else ".b"
    d, a, b = dice.choices(SIGNS, k=3)
    name = f"{op}{lanes}.{d}.{a}.{b}{dice.choice(('', '.sat', '.add'))}"
    if op == "vset":
        name = f"vset{lanes}.{a}.{b}.{dice.choice(ORDERS)}{dice.choice(('', '.add'))}"
    written = sorted(dice.sample(range(lanes), dice.randint(1, lanes)), reverse=True)
    x, y = (letter + "".join(str(dice.randrange(2 * lanes)) for _ in range(lanes)) for _ in "xy")
    return f"{name} %d{letter}{''.join(map(str, written))}, %a0{x}, %a1{y}, %a2"


def video(dice: random.Random, scale: int) -> Iterator[Form]:
    common = ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset")
    for op in (*common, "vshl", "vshr", "vmad"):
        yield from batches(op, [scalar_video(dice, op) for _ in range(8 * scale)], "u32", ["u32"] * 3)
    for op, lanes in itertools.product((*common, "vavrg"), (2, 4)):
        lines = [simd_video(dice, op, lanes) for _ in range(4 * scale)]
        yield from batches(f"{op}{lanes}", lines, "u32", ["u32"] * 3)


def shaped(kind: str, index: int, lowest_exponent: int, fraction_bits: int = 64) -> str:
    """Keeps an input's sign and leading fraction bits, and gives it one of eight exponent fields."""
    bits, fraction = bits_of(kind), FRACTION_BITS[kind]
    mask = 1 << (bits - 1) | (8 << fraction) - (1 << max(0, fraction - fraction_bits))
    name, lowest = f"%a{index}", lowest_exponent << fraction
    return f"and.b{bits} {name}, {name}, {mask:#x}; add.u{bits} {name}, {name}, {lowest:#x};"


def ranges(kind: str) -> dict[str, str]:
    """Ways to turn three random inputs into those on which rounding is hard."""
    fraction = FRACTION_BITS[kind]
    one = (1 << (bits_of(kind) - fraction - 2)) - 1
    near_one = shaped(kind, 1, one - 4)
    return {
        "any": "",
        "underflow": shaped(kind, 0, 0) + near_one + shaped(kind, 2, 0),
        "overflow": shaped(kind, 0, 2 * one - 7) + near_one + shaped(kind, 2, 2 * one - 7),
        "short": "".join(shaped(kind, i, one - 4, fraction // 2 + 1) for i in range(3)),
        "cancel": shaped(kind, 0, one - 4) + near_one + f"mul.rn.{kind} %a2, %a0, %a1; neg.{kind} %a2, %a2;",
        "sticky": shaped(kind, 0, one, fraction // 2)
        + shaped(kind, 1, one - 4, fraction // 2 + 2)
        + shaped(kind, 2, 0),
    }


def rounding(_dice: random.Random, scale: int) -> Iterator[Form]:
    noise = dict.fromkeys(range(3), "bits")
    operations = {"add": "%a0, %a2", "mul": "%a0, %a1", "fma": sources(3), "div": "%a0, %a1", "sqrt": "%a0"}
    for kind in FRACTION_BITS:
        for name, setup in ranges(kind).items():
            modes, count = (MODES[1:], 5) if bits_of(kind) > 16 else (MODES[:1], 3)
            lines = [
                f"{op}.{mode}.{kind} %d, {operands}"
                for op, operands in list(operations.items())[:count]
                for mode in modes
            ]
            if scale > 1 or name != "any":
                yield Form(f"rounding.{kind}#{name}", lines, kind, [kind] * 3, setup, noise)
    for kind, one, zero in (("bf16", "0x3f80", "0x8000"), ("bf16x2", "0x3f803f80", "0x80008000")):
        bits = 32 if kind.endswith("x2") else 16
        setup = f".reg .b{bits} %one, %zero; mov.b{bits} %one, {one}; mov.b{bits} %zero, {zero};"
        lines = [f"fma.rn.relu.{kind} %d, {order}" for order in ("%a0, %one, %a1", "%a0, %a1, %zero")]
        yield Form(
            f"fma.{kind}#as-add-and-mul", lines, f"u{bits}", [f"u{bits}"] * 2, setup, {0: "bits", 1: "bits"}
        )
    lines = ["mul.rn.ftz.f32 %d, %a0, %a1", "add.rn.ftz.f32 %d, %d0, %a2", "fma.rn.ftz.f32 %d, %d1, %a1, %d0"]
    lines += ["sub.rn.f32 %d, %d1, %a0", "mul.rn.ftz.f32 %d, %d3, 0f4B000000"]
    yield Form("ftz-chain.f32", lines, "f32", ["f32"] * 3, ranges("f32")["underflow"], noise)
    # Every f32 operation here flushes, so that a target may do it by a mode.
    lines = [f"{op}.{mode}.ftz.f32 %d, {operands}" for op, operands in operations.items() for mode in MODES]
    yield Form("rounding.ftz.f32", lines, "f32", ["f32"] * 3, ranges("f32")["underflow"], noise)
    for ftz in ("", ".ftz"):
        lines = [
            f"fma.rm{ftz}.f32 %d, %a0, 0f437C0000, {c}" for c in ("0f4B400001", "0f437C0000", "0f4B7FFFFF")
        ]
        setup = f"cvt.rn.f32.s32 %a1, %a1; div.rn{ftz}.f32 %a1, %a1, 0f437C0000; setp.lt.u32 %p, %i, 64;"
        setup += f"selp.b32 %a0, %a0, %a1, %p; cvt{ftz}.sat.f32.f32 %a0, %a0;"
        yield Form(f"floor-in-expf{ftz}", lines, "f32", ["f32", "s32"], setup, {1: {"integers": [0, 253]}})


def flushing(_dice: random.Random, _scale: int) -> Iterator[Form]:
    """Each kernel mixes .ftz with one instruction that must still see subnormal numbers."""
    witnesses = {
        "add": "add.rn.f32 %d, %a0, %a1",
        "min": "min.f32 %d, %a0, %a1",
        "abs": "abs.f32 %d, %a0",
        "setp": "setp.lt.f32 %p, %a0, %a1; selp.b32 %d, %a0, %a1, %p",
        "slct": "slct.f32.f32 %d, %a0, %a1, %a1",
        "testp": "testp.subnormal.f32 %p, %a0; selp.b32 %d, %a0, %a1, %p",
        "cvt.rpi": "cvt.rpi.s32.f32 %n, %a0; cvt.rn.f32.s32 %d, %n",
        "cvt.sat": "cvt.sat.f32.f32 %d, %a0",
        "cvt.f64": "cvt.f64.f32 %at, %a0; cvt.rn.f32.f64 %d, %at",
        "cvt.bf16": "{ .reg .b16 %h; cvt.rn.bf16.f32 %h, %a0; cvt.f32.bf16 %d, %h; } mov.b32 %n, 0",
        "add.bf16": "add.rn.bf16x2 %n, %a0, %a1; and.b32 %d, %n, 0xffff0000",
    }
    flushed = [
        "mul.rn.ftz.f32 %d, %a0, 0f3F800000",
        "max.ftz.f32 %d, %a0, %a1",
        "div.rn.ftz.f32 %d, %a0, %a1",
    ]
    setup = "and.b32 %a0, %a0, 0x80ffffff; and.b32 %a1, %a1, 0x80ffffff;"
    for name, line in witnesses.items():
        yield Form(f"ftz-beside.{name}", [line, *flushed], "f32", ["f32"] * 2, setup, {0: "bits", 1: "bits"})


def conversions(_dice: random.Random, _scale: int) -> Iterator[Form]:
    for to, kind in (("f16", "f32"), ("bf16", "f32"), ("f16", "f64"), ("bf16", "f64"), ("f32", "f64")):
        one = (1 << (bits_of(kind) - FRACTION_BITS[kind] - 2)) - 1
        reach = 15 if to == "f16" else 127
        for name, exponent in (
            ("underflow", max(0, one - reach - 5)),
            ("overflow", min(2 * one - 7, one + reach - 4)),
        ):
            # A tie in the narrow format, or one last place of the wide one beside it.
            setup = shaped(kind, 0, exponent, FRACTION_BITS[to] + 1) + f"add.s{bits_of(kind)} %a0, %a0, %a1;"
            yield Form(f"cvt.{to}.{kind}#{name}", [f"cvt.{mode}.{to}.{kind} %d, %a0" for mode in MODES], to,
                       [kind, f"s{bits_of(kind)}"], setup, {0: "bits", 1: {"integers": [-1, 2]}})  # fmt: skip
    lines = [f"cvt.{m}.tf32.f32 %d, %a0; and.b32 %d, %d, 0xffffe000"
             for m in ("rna", "rna.satfinite", "rn", "rz", "rn.relu", "rz.relu")]  # fmt: skip
    yield Form(
        "cvt.tf32.f32#edges", lines, "f32", ["f32"], "testp.number.f32 %p, %a0; selp.b32 %a0, %a0, 0, %p;"
    )
    for to in ("e4m3x2", "e5m2x2"):
        lines = [f"cvt.rn.satfinite{relu}.{to}.f32 %d, %a0, %a1" for relu in ("", ".relu")]
        setup = shaped("f32", 0, 117 if to == "e4m3x2" else 109, 5) + shaped(
            "f32", 1, 130 if to == "e4m3x2" else 137, 5
        )
        yield Form(f"cvt.{to}.f32#ties", lines, "u16", ["f32"] * 2, setup, {0: "bits", 1: "bits"})


def comparisons(_dice: random.Random, _scale: int) -> Iterator[Form]:
    setup = "setp.lt.s32 %q, %a2, 0; .reg .pred %r;"
    for kind, ftz in (("f16x2", ".ftz"), ("bf16x2", "")):
        lines = [
            f"set.leu.{logic}{ftz}.{to}.{kind} %d, %a0, %a1, !%q"
            for logic in ("and", "xor")
            for to in (kind, "s32")
        ]
        both = "selp.b32 %d, 1, 0, %p; @%r or.b32 %d, %d, 2"
        lines += [f"setp.gt.{logic}{ftz}.{kind} %p|%r, %a0, %a1, %q; {both}" for logic in ("or", "xor")]
        yield Form(f"set.{kind}#boolean", lines, "u32", ["u32"] * 3, setup)
    lines = [
        f"set.{order}.ftz.{to}.f32 %d, %a0, %a1" for order in ("ne", "nan", "ge") for to in ("f32", "u32")
    ]
    yield Form("set.ftz.f32", lines, "u32", ["f32"] * 2)


def nans(_dice: random.Random, _scale: int) -> Iterator[Form]:
    """Results are compared as integers here, since PTX promises the canonical NaN."""
    for kind in ("f16", "bf16", "f32"):
        lines = [
            f"{op}.NaN{sign}.{kind} %d, %a0, %a1" for op in ("min", "max") for sign in ("", ".xorsign.abs")
        ]
        if kind != "f32":
            lines += [f"fma.rn.relu.{kind} %d, {sources(3)}", f"cvt.rn.relu.{kind}.f32 %d, %a3"]
        yield Form(f"canonical-nan.{kind}", lines, f"u{bits_of(kind)}", [kind] * 3 + ["f32"])
    for kind in ("f16", "bf16"):
        orders = ("%a0, %a1, %a2", "%a1, %a0, %a2", "%a1, %a2, %a0")
        lines = [f"fma.rn.oob{relu}.{kind} %d, {order}" for relu in ("", ".relu") for order in orders]
        yield Form(
            f"fma.oob.{kind}",
            lines,
            kind,
            ["u16", kind, kind],
            fills={0: {"values": [0x7FF7, 0xFFF7, 0x7FFF, 0x3C00, 0x7FF6]}},
        )


def approximations(_dice: random.Random, _scale: int) -> Iterator[Form]:
    powers = {0: {"values": [4.0**n for n in range(-74, 64, 3)]}}
    lines = [f"{op}.approx.f32 %d, %a0" for op in ("sqrt", "rsqrt", "rcp")]
    yield Form("approx#powers-of-four", lines, "f32", ["f32"], fills=powers)
    lines = [f"ex2.approx{ftz}.f32 %d, %a0" for ftz in ("", ".ftz")]
    yield Form("ex2#whole", lines, "f32", ["f32"], fills={0: {"integers": [-126, 131]}})
    yield Form("ex2#range", lines, "f32", ["f32"], fills={0: {"uniform": [-152, 130]}}, check={"ulp": 3})
    lines = [f"{op}.approx.f32 %d, %a0" for op in ("sin", "cos")]
    yield Form(
        "sin#range", lines, "f32", ["f32"], fills={0: {"uniform": [-314, 314]}}, check={"atol": 2**-13.7}
    )
    yield Form(
        "sin#special",
        lines,
        "f32",
        ["u32"],
        fills={0: {"values": [0, 1 << 31, 0x7F800000, 0xFF800000, 0x7FC00000]}},
    )
    yield Form(
        "tanh#small",
        ["tanh.approx.f32 %d, %a0"],
        "f32",
        ["f32"],
        shaped("f32", 0, 116),
        {0: "bits"},
        {"rtol": 2**-10},
    )
    lines = [f"{op}.approx.ftz.f64 %d, %a0" for op in ("rcp", "rsqrt")]
    yield Form("approx.ftz.f64#edges", lines, "f64", ["f64"], check={"rtol": 2**-18})
    yield Form("div.full#edges", ["div.full.f32 %d, %a0, %a1"], "f32", ["f32"] * 2, check={"ulp": 4})
    yield Form("div.approx#huge-divisor", ["div.approx.f32 %d, %a0, %a1"], "f32", ["f32"] * 2,
               fills={1: {"values": [1.5 * 2.0**126, -(2.0**127), 3e38]}})  # fmt: skip


FAMILIES = (integers, video, rounding, flushing, conversions, comparisons, nans, approximations)


def write_suite(path: Path, cases: list[dict[str, Any]]) -> None:
    path.write_bytes(gzip.compress("".join(json.dumps(c) + "\n" for c in cases).encode(), mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    args = parser.parse_args()
    forms = [form for family in FAMILIES for form in family(random.Random(1), args.scale)]
    write_suite(args.folder / "extra-scalar.jsonl.gz", [case(form, 2 * args.scale) for form in forms])


if __name__ == "__main__":
    main()
