#!/usr/bin/env python3
"""Writes the fragments suite: code that relies on where each element of a wmma fragment lies.

After a change, record the results again on an NVIDIA GPU with check.py --record.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from build_extra_warp import (
    BITS,
    THREADS,
    Buffer,
    Case,
    case,
    declare,
    load,
    numbers,
    registers,
    results,
    store,
    write,
)

Size = tuple[int, int, int]
TILES = ((16, 16, 16), (32, 8, 16), (8, 32, 16))
FORMS = [(size, *kinds) for size in TILES for kinds in (("f16", "f16"), ("bf16", "f32"), ("s8", "s32"))]
FORMS += [((16, 16, 8), "tf32", "f32"), ((8, 8, 4), "f64", "f64"), ((8, 8, 32), "u4", "s32")]
FORMS += [((8, 8, 128), "b1", "s32")]


def named(name: str, body: str, before: str = "", **buffers: Buffer) -> Case:
    made = case(name, body, THREADS, **buffers)
    source = made["source"].replace("sm_90", "sm_80").replace(".visible", before + ".visible")
    return made | {"name": f"fragments/{name}", "source": source}


def shape_of(size: Size) -> str:
    return "m{}n{}k{}".format(*size)


def register_count(role: str, size: Size, kind: str) -> int:
    m, n, k = size
    elements = {"a": m * k, "b": k * n, "c": m * n}[role]
    return 8 if kind == "f16" and role != "c" else elements * BITS[kind] // (32 * max(32, BITS[kind]))


def loads(size: Size, factor: str, sums: str) -> Case:
    """Writes out every register of A, B and C, each loaded by rows and by columns."""
    width, count, body = max(32, BITS[factor]), 0, ""
    for role, kind in (("a", factor), ("b", factor), ("c", sums)):
        for order in ("row", "col") if BITS[kind] >= 8 else ({"a": "row", "b": "col"}[role],):
            into = registers("d", register_count(role, size, kind), count)
            body += f"wmma.load.{role}.sync.aligned.{order}.{shape_of(size)}.{kind} {into}, [%a];\n"
            count += register_count(role, size, kind)
    body = declare("d", count, width) + body + store("d", count, width)
    buffers = {"a": numbers("u32", 8192), "d": results("u32", THREADS * count * width)}
    return named(f"load.{shape_of(size)}.{factor}", body, **buffers)


def product(size: Size, factor: str, sums: str) -> Case:
    """The fragments come from plain loads, so the copies in one of f16 differ. D goes out both ways."""
    width, kinds = max(32, BITS[factor]), {"a": factor, "b": factor, "c": sums}
    counts = {role: register_count(role, size, kind) for role, kind in kinds.items()}
    lists = {role: registers(role, count) for role, count in counts.items()}
    types = f"{sums}.{sums}" if factor == "f16" else f"{sums}.{factor}.{factor}.{sums}"
    opcode = f"wmma.mma{'.and.popc' if factor == 'b1' else ''}.sync.aligned.row.col.{shape_of(size)}.{types}"
    body = "".join(load(role, count, width) for role, count in counts.items())
    body += f"{opcode} {', '.join(lists[role] for role in 'cabc')};\n" + store("c", counts["c"], width)
    body += f"mad.wide.u32 %e, %warp, {4 * counts['c'] * width}, %e;\n"
    body += f"wmma.store.d.sync.aligned.col.{shape_of(size)}.{sums} [%e], {lists['c']};"
    buffers = {role: numbers(kind, THREADS * counts[role] * width) for role, kind in kinds.items()}
    buffers |= {name: results(sums, THREADS * counts["c"] * width) for name in "de"}
    return named(f"product.{shape_of(size)}.{factor}", body, **buffers)


A, B, C = (registers(name, 8) for name in "abc")
MULTIPLY = f"wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {C}, {A}, {B}, {C};\n"
STORE = f"wmma.store.d.sync.aligned.row.m16n16k16.f32 [%d], {C};"


def each(text: str, count: int = 8) -> str:
    """Repeats a line for each register: I is its number, and E and O are twice that, and one more."""
    return "".join(text.replace("I", str(i)).replace("E", str(2 * i)).replace("O", str(2 * i + 1)) + "\n"
                   for i in range(count))  # fmt: skip


def kernel(name: str, inside: str = MULTIPLY, after: str = STORE, before: str = "", out: str = "f32") -> Case:
    """Each warp loads its tiles, and runs `inside` for as many rounds as a word in memory says."""
    body = "".join(declare(name, 8) for name in "abch") + ".reg .b32 %rounds;\n.reg .b16 %low, %high;\n"
    body += "".join(f"mad.wide.u32 %{name}, %warp, 1024, %{name};\n" for name in "acd")
    body += f"wmma.load.c.sync.aligned.row.m16n16k16.f32 {C}, [%c];\n"
    body += "ld.volatile.u32 %rounds, [%n];\nadd.u32 %rounds, %rounds, %warp;\n"
    body += "setp.eq.u32 %p, %rounds, 0;\n@%p bra DONE;\nLOOP:\n"
    body += f"wmma.load.a.sync.aligned.row.m16n16k16.f16 {A}, [%a];\n"
    body += f"wmma.load.b.sync.aligned.col.m16n16k16.f16 {B}, [%a+512];\n{inside}"
    body += f"sub.u32 %rounds, %rounds, 1;\nsetp.ne.u32 %p, %rounds, 0;\n@%p bra LOOP;\nDONE:\n{after}"
    buffers = {"a": numbers("f16", THREADS * 256), "c": numbers("f32", THREADS * 256)}
    buffers |= {"n": {"type": "u32", "count": 1, "fill": {"values": [2]}}, "d": results(out, THREADS * 256)}
    return named(name, body, before, **buffers)


def alike() -> Iterator[Case]:
    """These cannot tell the layout."""
    yield kernel("plain")
    factor = "mov.u32 %x, %nctaid.x;\ncvt.rn.f32.u32 %x, %x;\n"
    yield kernel("scaled", factor + each("fma.rn.f32 %c_I, %c_I, %x, %x;") + MULTIPLY)
    rectify = each("setp.gt.f32 %q, %c_I, 0.5;\nselp.f32 %c_I, %c_I, 0.0, %q;")
    yield kernel("operands-doubled", each("add.f16x2 %a_I, %a_I, %a_I;") + MULTIPLY, rectify + STORE)
    yield kernel(
        "selected",
        "mov.u32 %x, %nctaid.x;\nsetp.eq.u32 %q, %x, 1;\n" + each("selp.f32 %c_I, 1.0, %c_I, %q;") + MULTIPLY,
    )
    yield kernel("skipped-in-a-round", f"setp.eq.u32 %q, %rounds, 2;\n@%q bra NEXT;\n{MULTIPLY}NEXT:\n")
    narrow = each("cvt.rn.f16.f32 %low, %c_E;\ncvt.rn.f16.f32 %high, %c_O;\nmov.b32 %h_I, {%low, %high};", 4)
    narrow += f"wmma.store.d.sync.aligned.col.m16n16k16.f16 [%d], {registers('h', 4)};"
    yield kernel("narrowed", MULTIPLY, each("add.f32 %c_I, %c_I, 1000.0;") + narrow, out="f16")


def telling() -> Iterator[Case]:
    by_lane, bump = "cvt.rn.f32.u32 %x, %lane;\n", each("add.f32 %c_I, %c_I, 1.0;")
    low_lanes = "setp.lt.u32 %q, %lane, 5;\n"
    count_down = "sub.s32 %x, %x, 9;\nsetp.gt.s32 %q, %x, 0;\n"
    rectify = each("setp.gt.f32 %q, %c_I, 0.5;\nselp.f32 %c_I, %c_I, 7.0, %q;")
    epilogues = {
        "by-lane": by_lane + each("add.f32 %c_I, %c_I, %x;"),
        "by-register": each("add.f32 %c_I, %c_I, I.0;"),
        "one-register": "neg.f32 %c_2, %c_2;\n",
        "other-comparison": rectify.replace("gt", "lt", 1),
        "swapped": "mov.b32 %x, %c_0;\nmov.b32 %c_0, %c_6;\nmov.b32 %c_6, %x;\n",
        "first-for-all": each("mov.b32 %c_I, %c_0;"),
        "branch-by-lane": f"{low_lanes}@%q bra KEEP;\n{bump}st.volatile.u32 [word], %t;\nKEEP:\n",
        "loop-by-lane": f"mov.u32 %x, %lane;\nAGAIN:\n{bump}{count_down}@%q bra AGAIN;\n",
        "shuffled": each("shfl.sync.bfly.b32 %c_I, %c_I, 1, 31, -1;"),
        "through-memory": ".local .b32 kept[8];\n" + each("st.local.b32 [kept+4*I], %c_I;")
        + "mov.u64 %at, kept;\nmad.wide.u32 %at, %warp, 4, %at;\nst.local.b32 [%at], 0;\n"
        + each("ld.local.b32 %c_I, [kept+4*I];"),
        "through-calls": each("call (%c_I), add_lane, (%c_I);"),
    }  # fmt: skip
    before = ".shared .b32 word;\n.func (.reg .f32 r) add_lane(.reg .f32 x)\n"
    before += "{ .reg .b32 n; mov.u32 n, %laneid; cvt.rn.f32.u32 r, n; add.f32 r, r, x; ret; }\n"
    for name, text in epilogues.items():
        yield kernel(name, after=text + STORE, before=before)
    yield kernel("by-lane-in-every-round", MULTIPLY + epilogues["by-lane"])
    yield kernel(
        "with-named-barrier",
        MULTIPLY + "add.u32 %x, %warp, 1;\nbar.sync %x, 32;\n",
        epilogues["by-lane"] + STORE,
    )
    yield kernel("one-copy-doubled", each("add.f16x2 %a_I, %a_I, %a_I;", 4) + "mov.b32 %b_7, 0;\n" + MULTIPLY)
    yield kernel("a-as-b", MULTIPLY.replace(B, A))
    as_a = each("cvt.rn.f16x2.f32 %a_I, %c_O, %c_E;", 4)
    yield kernel("sums-as-a", "", as_a + MULTIPLY + STORE)


def with_mma() -> Iterator[Case]:
    opcode = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
    halves = [(registers("c", 4, 4 * i), registers("b", 2, 2 * i)) for i in range(2)]
    pair = "".join(f"{opcode} {c}, {registers('a', 4)}, {b}, {c};\n" for c, b in halves)
    yield kernel("handed-to-mma", pair)
    yield kernel("handed-back-and-forth", MULTIPLY + pair + MULTIPLY)


def main() -> None:
    forms = (make(*form) for make in (loads, product) for form in FORMS)
    write(Path(__file__).parents[1] / "suites/fragments.jsonl.gz", forms, alike(), telling(), with_mma())


if __name__ == "__main__":
    main()
