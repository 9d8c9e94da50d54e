#!/usr/bin/env python3
"""Writes the extra-warp suite: memory, warp and matrix forms that the isa-* suites leave out.

128-bit atomics go to a suite of their own in tests/warp, since AMD's GPUs refuse them.
After a change, record the results again on an NVIDIA GPU with check.py --record.
"""

from __future__ import annotations

import gzip
import json
import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

Case = dict[str, Any]
Buffer = dict[str, Any]

THREADS = 96  # Three warps: one wave64 is full, and the other is half empty.
BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
BITS |= {"tf32": 32, "f32": 32, "s32": 32, "u32": 32, "f64": 64, "u64": 64}
SMALL = {"integers": [-3, 4]}  # Their sums are exact in every format and in any order.
SMALL_FP8 = {"e4m3": [0, 0x38, 0x40, 0x30, 0xB8, 0xC0], "e5m2": [0, 0x3C, 0x40, 0x38, 0xBC, 0xC0]}
EQUAL = {"atol": 0}  # The sign of a zero sum is left open.


def pointer(name: str) -> str:
    return f".reg .b64 %{name};\nld.param.u64 %{name}, [{name}];\n"


def case(name: str, body: str, threads: int = THREADS, **buffers: Buffer) -> Case:
    """A kernel of one block. %NAME points to each buffer, and %t, %lane and %warp are set."""
    text = ".reg .b32 %t, %lane, %warp, %x, %y, %z;\n.reg .b64 %at, %state;\n.reg .pred %p, %q;\n"
    text += "mov.u32 %t, %tid.x;\nand.b32 %lane, %t, 31;\nshr.u32 %warp, %t, 5;\n"
    text += "".join(map(pointer, buffers)) + body
    parameters = ", ".join(f".param .u64 {buffer}" for buffer in buffers)
    source = ".version 8.5\n.target sm_90\n.address_size 64\n"
    source += f".visible .entry k({parameters})\n{{\n{text}\nret;\n}}\n"
    launch = {"kernel": "k", "grid": [1], "block": [threads], "args": list(buffers)}
    return {"name": f"extra-warp/{name}", "source": source, "buffers": buffers, "launches": [launch]}


def registers(name: str, count: int, first: int = 0) -> str:
    return "{" + ", ".join(f"%{name}_{i}" for i in range(first, first + count)) + "}"


def declare(name: str, count: int, bits: int = 32) -> str:
    return f".reg .b{bits} %{name}_<{count}>;\n"


def load(name: str, count: int, bits: int = 32) -> str:
    """Declares registers, and fills them from this thread's part of the buffer of that name."""
    text = declare(name, count, bits) + f"mad.wide.u32 %at, %t, {count * bits // 8}, %{name};\n"
    return text + "".join(f"ld.b{bits} %{name}_{i}, [%at+{i * bits // 8}];\n" for i in range(count))


def store(name: str, count: int, bits: int = 32) -> str:
    text = f"mad.wide.u32 %at, %t, {count * bits // 8}, %d;\n"
    return text + "".join(f"st.b{bits} [%at+{i * bits // 8}], %{name}_{i};\n" for i in range(count))


def random_words(name: str, parts: list[int], part_bits: int) -> dict[str, list[int]]:
    dice = random.Random(name)
    shifts = range(0, 32, part_bits)
    return {"values": [sum(dice.choice(parts) << shift for shift in shifts) for _ in range(101)]}


def numbers(kind: str, total_bits: int) -> Buffer:
    if kind in SMALL_FP8:
        return {"type": "u32", "count": total_bits // 32, "fill": random_words(kind, SMALL_FP8[kind], 8)}
    if kind[0] in "su" or kind == "b1":
        return {"type": "u32", "count": total_bits // 32, "fill": "bits"}
    return {"type": "f32" if kind == "tf32" else kind, "count": total_bits // BITS[kind], "fill": SMALL}


def results(kind: str, total_bits: int) -> Buffer:
    return {"type": kind, "count": total_bits // BITS[kind], "check": EQUAL if "f" in kind else "exact"}


def one_mma(opcode: str, counts: tuple[int, int, int], types: str, after: str = "", **more: Buffer) -> Case:
    """`counts` are the elements of A, B and C in a lane, and `types` those of D, A, B and C."""
    kinds = dict(zip("dabc", types.split("."), strict=False))
    width = 64 if kinds["d"] == "f64" else 32
    bits = {name: count * BITS[kinds[name]] for name, count in zip("abcd", [*counts, counts[2]], strict=True)}
    body = "".join(load(name, bits[name] // width, width) for name in "abc")
    body += declare("d", bits["d"] // width, width) + (load("e", 1) if after else "")
    lists = ", ".join(registers(name, bits[name] // width) for name in "dabc")
    body += f"{opcode}.{types} {lists}{after};\n" + store("d", bits["d"] // width, width)
    buffers = {name: numbers(kinds[name], THREADS * bits[name]) for name in "abc"}
    buffers["d"] = results(kinds["d"], THREADS * bits["d"])
    name = f"{opcode}.{types}" + (f"#selector{after[-1]}" if after else "")
    return case(name, body, THREADS, **(buffers | more))


def dense(m: int, k: int, types: str, modifier: str = "", **more: Buffer) -> Case:
    opcode = f"mma.sync.aligned.m{m}n8k{k}.row.col{modifier}"
    return one_mma(opcode, (m * k // 32, k // 4, m // 4), types, "", **more)


def dense_products() -> Iterator[Case]:
    for a, b, (d, c) in product(
        ("row", "col"), ("row", "col"), (("f16", "f16"), ("f32", "f16"), ("f32", "f32"))
    ):
        yield one_mma(f"mma.sync.aligned.m8n8k4.{a}.{b}", (4, 4, 8), f"{d}.f16.f16.{c}")
    for (m, k), logic in product(((8, 128), (16, 128), (16, 256)), ("xor", "and")):
        yield dense(m, k, f"s32.b1.b1.s32.{logic}.popc")
    for k, types in ((32, "u8.s8"), (16, "s8.u8"), (64, "s4.u4"), (32, "u4.s4")):
        yield dense(16, k, f"s32.{types}.s32")
    yield dense(16, 32, "f32.e4m3.e5m2.f32")
    limits = {"type": "s32", "count": THREADS * 4, "fill": {"values": [2**31 - 9, -(2**31) + 9, 7]}}
    yield dense(16, 16, "s32.s8.s8.s32", ".satfinite", c=limits)
    for mode, (m, k) in product(("rn", "rz", "rm", "rp"), ((8, 4), (16, 8))):
        counts = {"a": m * k // 32, "b": k // 4, "c": m // 4}
        inexact = {
            name: {"type": "f64", "count": THREADS * count, "fill": {"uniform": [-1, 1]}}
            for name, count in counts.items()
        }
        yield dense(m, k, "f64.f64.f64.f64", f".{mode}", **inexact)
    infinite = {"values": [1] * 8 * 32 + [float("inf"), float("nan")] * 4 * 32}
    yield dense(16, 16, "f32.f16.f16.f32", a={"type": "f16", "count": THREADS * 8, "fill": infinite}) | {
        "name": "extra-warp/mma#nan-in-the-next-warp"
    }


def sparse_products() -> Iterator[Case]:
    forms = [("f32", "f16", 16, 4), ("f16", "f16", 32, 2), ("f32", "bf16", 32, 2), ("f32", "tf32", 8, 4)]
    forms += [("f32", "tf32", 16, 2), ("s32", "s8", 32, 2), ("s32", "u8", 64, 1), ("s32", "s4", 64, 2)]
    forms += [("s32", "u4", 128, 1), ("f32", "e4m3", 64, 1)]
    for sums, kind, k, selectors in forms:
        indices = [0x4, 0xE] if kind == "tf32" else [0x4, 0x8, 0x9, 0xC, 0xD, 0xE]
        metadata = {"type": "u32", "count": THREADS, "fill": random_words(f"{kind}{k}", indices, 4)}
        for selector in sorted({0, selectors - 1}):
            opcode = f"mma.sp{'::ordered_metadata' if selector else ''}.sync.aligned.m16n8k{k}.row.col"
            types = f"{sums}.{kind}.{kind}.{sums}"
            yield one_mma(opcode, (k // 4, k // 4, 4), types, f", %e_0, {selector}", e=metadata)


def one_wmma(
    size: tuple[int, int, int], kind: str, sums: tuple[str, str], layouts: str, padding: int
) -> Case:
    """Each warp makes one tile. Without padding, the strides are left to their defaults."""
    m, n, k = size
    shape, width = f"m{m}n{n}k{k}", 64 if kind == "f64" else 32
    order = dict(zip("abcd", layouts.split("."), strict=True))
    matrices = {"a": (m, k, kind), "b": (k, n, kind), "c": (m, n, sums[1]), "d": (m, n, sums[0])}
    body, buffers, lists, accesses = "", {}, {}, {}
    for name, (rows, columns, element) in matrices.items():
        lines, length = (rows, columns) if order[name] == "row" else (columns, rows)
        stride = length + padding * 8 // BITS[element]
        tile_bits = lines * stride * BITS[element]
        count = 8 if element == "f16" and name in "ab" else rows * columns * BITS[element] // (32 * width)
        buffers[name] = (results if name == "d" else numbers)(element, THREADS // 32 * tile_bits)
        lists[name] = registers(name, count)
        body += declare(name, count, width) + f"mad.wide.u32 %{name}, %warp, {tile_bits // 8}, %{name};\n"
        operands = f"[%d], {lists[name]}" if name == "d" else f"{lists[name]}, [%{name}]"
        accesses[name] = (
            f"wmma.{'store' if name == 'd' else 'load'}.{name}.sync.aligned.{order[name]}.{shape}"
        )
        accesses[name] += f".{element} {operands}{f', {stride}' if padding else ''};\n"
    types = ".".join(sums if kind == "f16" else (sums[0], kind, kind, sums[1]))
    logic = ".and.popc" if kind == "b1" else ""
    opcode = f"wmma.mma{logic}.sync.aligned.{order['a']}.{order['b']}.{shape}.{types}"
    body += "".join(accesses[name] for name in "abc")
    body += f"{opcode} {', '.join(lists[name] for name in 'dabc')};\n{accesses['d']}"
    return case(opcode, body, THREADS, **buffers)


def wmma_products() -> Iterator[Case]:
    kinds = [("f16", "f32", "f16"), ("f16", "f16", "f32"), ("bf16", "f32", "f32")]
    kinds += [("s8", "s32", "s32"), ("u8", "s32", "s32")]
    for size, (kind, d, c) in product(((16, 16, 16), (32, 8, 16), (8, 32, 16)), kinds):
        yield one_wmma(size, kind, (d, c), "row.col.row.col", 0)
        yield one_wmma(size, kind, (d, c), "col.row.col.row", 32)
    yield one_wmma((16, 16, 8), "tf32", ("f32", "f32"), "col.col.row.col", 0)
    yield one_wmma((8, 8, 4), "f64", ("f64", "f64"), "col.row.col.col", 32)
    for kind, k, padding in (("s4", 32, 0), ("u4", 32, 16), ("b1", 128, 16)):
        yield one_wmma((8, 8, k), kind, ("s32", "s32"), "row.col.col.row", padding)


def accumulation(name: str, steps: str, kind: str = "f16", before: str = "") -> Case:
    """A loop of %y rounds over `steps`, with operands at %row in shared memory and sums in %c_0 to %c_15."""
    sums = "s32" if kind == "s8" else "f32"
    body = f".shared .align 16 .b8 tiles[{THREADS * 32}];\n.reg .b32 %row;\n" + load("a", 8) + load("c", 16)
    body += "mov.u32 %row, tiles;\nmad.lo.u32 %row, %t, 32, %row;\n" + declare("b", 4)
    body += f"st.shared.v4.b32 [%row], {registers('a', 4)};\n"
    body += f"st.shared.v4.b32 [%row+16], {registers('a', 4, 4)};\n"
    body += f"bar.sync 0;\nmov.u32 %y, 3;\n{before}\nsetp.eq.u32 %p, %y, 0;\n@%p bra DONE;\nLOOP:\n{steps}"
    body += "xor.b32 %row, %row, 16;\nsub.u32 %y, %y, 1;\nsetp.ne.u32 %p, %y, 0;\n@%p bra LOOP;\nDONE:\n"
    buffers = {
        "a": numbers(kind, THREADS * 256),
        "c": numbers(sums, THREADS * 512),
        "d": results(sums, THREADS * 512),
    }
    return case(f"mma#{name}", body + store("c", 16), THREADS, **buffers)


def step(
    tile: int, a: int, b: int, form: str = "m16n8k16.row.col.f32.f16.f16.f32", into: int | None = None
) -> str:
    lists = [registers("c", 4, 4 * (tile if into is None else into)), registers("a", 4, 4 * a)]
    lists += [registers("b", 2, 2 * b), registers("c", 4, 4 * tile)]
    return f"mma.sync.aligned.{form} {', '.join(lists)};\n"


def ldmatrix(name: str, count: int, first: int = 0, modifier: str = "", offset: int = 0) -> str:
    opcode = f"ldmatrix.sync.aligned.m8n8.x{count}{modifier}.shared.b16"
    return f"xor.b32 %z, %row, {offset};\n{opcode} {registers(name, count, first)}, [%z];\n"


def accumulations() -> Iterator[Case]:
    """The patterns that a translator is tempted to fuse, and those that spoil it."""
    square = step(0, 0, 0) + step(1, 0, 1) + step(2, 1, 0) + step(3, 1, 1)
    rows = ldmatrix("a", 4) + ldmatrix("a", 4, 4, offset=48)
    loads = rows + ldmatrix("b", 4, offset=64)
    yield accumulation("square", loads + square)
    yield accumulation(
        "transposed", ldmatrix("a", 4, 0, ".trans") + ldmatrix("b", 4, 0, ".trans", 16) + square
    )
    yield accumulation(
        "small-loads",
        rows + ldmatrix("b", 2, offset=32) + ldmatrix("b", 1, 2) + ldmatrix("b", 1, 3, ".trans") + square,
    )
    yield accumulation("odd-count", loads + step(0, 0, 0) + step(1, 0, 1) + step(2, 0, 1))
    yield accumulation(
        "chained", loads + step(0, 0, 0) + step(0, 0, 1) + step(1, 1, 0) + step(1, 1, 1, into=2)
    )
    yield accumulation("pairs-differ", loads + square + step(0, 0, 0) + step(2, 0, 1))
    yield accumulation(
        "scaled-by-lane", loads + square + "cvt.rn.f32.u32 %x, %lane;\nadd.f32 %c_1, %c_1, %x;\n"
    )
    reset = "mad.wide.u32 %at, %t, 64, %d;\nsetp.lt.u32 %q, %lane, 5;\n@%q bra KEEP;\n" + "".join(
        f"mov.b32 %c_{i}, 0;\n" for i in range(4)
    )
    yield accumulation("reset-in-some-lanes", loads + square + reset + "st.b32 [%at], %c_4;\nKEEP:\n")
    overwrite = f"bar.warp.sync -1;\nst.shared.v4.b32 [%row], {registers('a', 4, 4)};\nbar.warp.sync -1;\n"
    yield accumulation(
        "store-between-loads", rows + ldmatrix("b", 2) + overwrite + ldmatrix("b", 2, 2) + square
    )
    yield accumulation("rounds-differ-by-warp", loads + square, before="mad.lo.u32 %y, %warp, 2, 1;")
    yield accumulation("odd-warps-only", loads + square, before="and.b32 %y, %warp, 1;")
    form = "m16n8k32.row.col.satfinite.s32.s8.u8.s32"
    yield accumulation("bytes", loads + "".join(step(i, i // 2, i % 2, form) for i in range(4)), "s8")


def pipelines() -> Iterator[Case]:
    square = "".join(step(i, i // 2, i % 2) for i in range(4))
    rows = ldmatrix("a", 4) + ldmatrix("a", 4, 4, offset=48)
    loads = rows + ldmatrix("b", 4, 0, ".trans", 64)
    yield accumulation("loads-ahead", square + loads, before=loads)
    yield accumulation("loads-ahead-differently", square + loads, before=rows + ldmatrix("b", 4))
    factor = "and.b32 %x, %lane, 3;\ncvt.rn.f32.u32 %x, %x;\n"
    scale = factor + "".join(f"mul.f32 %c_{i}, %x, %c_{i};\n" for i in range(16))
    yield accumulation("multiplied-by-lane", loads + scale + square + scale + square)
    inner = f"mov.u32 %x, 0;\nINNER:\n{loads}{square}"
    inner += "add.u32 %x, %x, 1;\nsetp.lt.u32 %q, %x, %y;\n@%q bra INNER;\n"
    yield accumulation("nested", inner + square)
    skip = "setp.eq.u32 %q, %warp, %y;\n@%q bra "
    yield accumulation("skipped-by-one-warp", f"{loads}{step(0, 1, 1)}{skip}NEXT;\n{square}NEXT:\n")
    yield accumulation("left-by-one-warp", f"{loads}{square}{skip}DONE;\n{square}")
    yield accumulation("with-named-barrier", f"{loads}add.u32 %x, %warp, 1;\nbar.sync %x, 32;\n{square}")
    across = ldmatrix("a", 4, 0, ".trans") + ldmatrix("b", 4, 0, ".trans", 16)
    form = "m16n8k32.row.col.s32.u8.s8.s32"
    yield accumulation("bytes-transposed", across + step(0, 0, 0, form) + step(1, 0, 1, form), "s8")
    for name, kind, form in (
        ("short", "bf16", "k8.row.col.f32.bf16.bf16.f32"),
        ("short-bytes", "s8", "k16.row.col.s32.s8.s8.s32"),
    ):
        sums = [registers("c", 4, 4 * i) for i in range(3)]
        steps = [
            f"mma.sync.aligned.m16n8{form} {c}, {registers('a', 2)}, {{%b_{i}}}, {c};\n"
            for i, c in enumerate(sums)
        ]
        yield accumulation(name, loads + "".join(steps), kind)
    for seed in range(6):
        dice = random.Random(seed)
        text = loads
        for _ in range(24):
            tile, a, b = dice.randrange(4), dice.randrange(2), dice.randrange(2)
            one, other = dice.sample(range(16), 2)
            load_a = ldmatrix("a", 2, dice.randrange(7), dice.choice(["", ".trans"]), 16 * dice.randrange(8))
            choices = [step(tile, a, b), step(tile, a, b, into=dice.randrange(4)), load_a]
            choices += [f"mov.b32 %c_{one}, %c_{other};\n", f"neg.f32 %c_{one}, %c_{one};\n"]
            text += dice.choices(choices, [12, 2, 2, 1, 1])[0]
        yield accumulation(f"random-{seed}", text)


def wide_atomics() -> Iterator[Case]:
    """The second and third of every four words are 0 or 1, so that some comparisons hold and others fail."""
    few = {"type": "u32", "count": THREADS * 4, "fill": {"values": [7, 0, 1, 9, 7, 1, 1, 9, 7, 0, 0, 9]}}
    sparse = {"type": "u32", "count": THREADS * 4, "fill": {"values": [7, 0, 1, 9]}, "check": "exact"}
    setup = "".join(f"mad.wide.u32 %{name}, %t, 16, %{name};\n" for name in "acd")
    setup += ".reg .b128 %old, %new;\nld.b128 %old, [%a];\ncvt.u64.u32 %at, %t;\nmov.b128 %new, {%at, %at};\n"
    for name, operands in (("cas", "%old, %new"), ("exch", "%new")):
        body = f"{setup}atom.{name}.b128 %old, [%c], {operands};\nst.b128 [%d], %old;"
        yield case(f"atom.{name}.b128", body, THREADS, a=few, c=sparse, d=results("u32", THREADS * 128))


def memory() -> Iterator[Case]:
    for opcode, kind, count in [
        *((f"add.v{n}.f32", "f32", n) for n in (2, 4)),
        ("add.noftz.v2.f16", "f16", 1),
        ("min.noftz.v4.f16x2", "f16", 4),
        ("max.noftz.v2.bf16x2", "bf16", 2),
        ("add.noftz.v4.bf16x2", "bf16", 4),
    ]:
        width, lanes = (16, 2) if opcode.endswith(".f16") else (32, count)
        body = load("a", lanes, width) + f"mad.wide.u32 %at, %t, {4 * count}, %c;\n"
        body += f"atom.global.{opcode} {registers('a', lanes)}, [%at], {registers('a', lanes)};\n"
        inputs = {"type": kind, "count": THREADS * count * 32 // BITS[kind], "fill": {"uniform": [-9, 9]}}
        buffers = {"a": inputs, "c": inputs | {"check": "exact"}, "d": results(kind, THREADS * count * 32)}
        yield case(f"atom.{opcode}", body + store("a", lanes, width), THREADS, **buffers)
    words = {"a": numbers("u32", THREADS * 128), "d": results("u32", THREADS * 128)}
    own = "mad.wide.u32 %a, %t, 16, %a;\nmad.wide.u32 %d, %t, 16, %d;\n.reg .b128 %wide;\n" + declare(
        "a", 2, 64
    )
    for read, write in (("", ""), (".acquire.gpu", ".release.gpu")):
        yield case(
            f"ld{read}+st.b128",
            f"{own}ld{read}.b128 %wide, [%a];\nst{write}.b128 [%d], %wide;",
            THREADS,
            **words,
        )
    pair = registers("a", 2)
    body = f"{own}ld.relaxed.gpu.v2.u64 {pair}, [%a];\nst.relaxed.gpu.v2.u64 [%d], {pair};"
    yield case("ld.relaxed+st.v2.u64", body, THREADS, **words)
    for name, setup, taken in (
        ("partial", "rem.u32 %y, %t, 17;", "%y"),
        ("ignored", "setp.lt.u32 %p, %lane, 9;", "%p"),
    ):
        body = f".shared .align 16 .b8 area[{THREADS * 16}];\n{own}"
        body += "mov.u32 %x, area;\nmad.lo.u32 %x, %t, 16, %x;\n"
        body += f"{setup}\ncvta.to.global.u64 %a, %a;\ncp.async.cg.shared.global [%x], [%a], 16, {taken};\n"
        body += f"cp.async.wait_all;\nld.shared.v2.u64 {pair}, [%x];\nst.v2.u64 [%d], {pair};"
        yield case(f"cp.async#{name}", body, THREADS, **words)


def warps() -> Iterator[Case]:
    """Lanes are missing from a full mask: every fifth has exited, and the last warp is short."""
    leave = "rem.u32 %x, %t, 5;\nsetp.eq.u32 %p, %x, 0;\n@%p exit;\n"
    truth = "\nselp.b32 %x, 1, 0, %p;\nxor.b32 %a_0, %a_0, %x;"
    for name, text in {
        "match.any": "match.any.sync.b32 %a_0, %a_0, -1;",
        "match.all": "match.all.sync.b32 %a_0|%p, %warp, -1;" + truth,
        "redux.add": "redux.sync.add.u32 %a_0, %a_0, -1;",
        "redux.min": "add.u32 %a_0, %a_0, %lane;\nredux.sync.min.u32 %a_0, %a_0, -1;",
        "vote.all": "setp.ne.u32 %p, %x, 0;\nvote.sync.all.pred %p, %p, -1;" + truth,
        "elect": "elect.sync _|%p, -1;\nvote.sync.ballot.b32 %x, %p, -1;\npopc.b32 %a_0, %x;",
    }.items():
        few = {"type": "u32", "count": 75, "fill": {"integers": [1, 7]}}
        body = f"{load('a', 1)}{leave}{text}\n{store('a', 1)}"
        yield case(f"{name}#missing-lanes", body, 75, a=few, d=results("u32", 75 * 32))


def mbarriers() -> Iterator[Case]:
    """Each round, a thread posts a word, arrives, waits, and adds its opposite's word to its own."""
    by_state = "mbarrier.test_wait.shared.b64 %p, [gate], %state;"
    by_parity = "and.b32 %x, %y, 1;\nmbarrier.try_wait.parity.shared.b64 %p, [gate], %x;"
    arrive = "mbarrier.arrive.shared.b64 %state, [gate]"
    generic = "cvta.shared.u64 %at, gate;\nmbarrier.arrive.release.cta.b64 %state, [%at];"
    counted = "mbarrier.arrive.noComplete.shared.b64 %state, [gate], 2;\n" + arrive + ", 3;"
    expects = "mbarrier.arrive.expect_tx.shared.b64 %state, [gate], 48;\n"
    expects += "mbarrier.complete_tx.shared.b64 [gate], 48;"
    copies = (
        "cp.async.mbarrier.arrive.shared.b64 [gate];\ncp.async.mbarrier.arrive.noinc.shared.b64 [gate];\n"
    )
    drops = "setp.eq.u32 %q, %y, 0;\n@%q mbarrier.arrive_drop.shared.b64 _, [gate];\n"
    for name, arrivals, text, wait in (
        ("parity", 1, generic, by_parity),
        ("counts", 5, counted, by_state),
        ("transactions", 1, expects, by_parity),
        ("copies", 2, f"{copies}{arrive};", by_state),
        ("drop", 2, f"{drops}{arrive};", by_state),
    ):
        body = f".shared .align 8 .b64 gate;\n.shared .align 4 .b32 posts[{3 * THREADS}];\n" + load("a", 1)
        body += "setp.eq.u32 %p, %t, 0;\n"
        body += f"@%p mbarrier.init.shared.b64 [gate], {arrivals * THREADS};\nbar.sync 0;\n"
        body += f"mov.u32 %y, 0;\nROUND:\nmov.u32 %z, posts;\nmad.lo.u32 %z, %y, {4 * THREADS}, %z;\n"
        body += (
            f"mad.lo.u32 %x, %t, 4, %z;\nst.shared.b32 [%x], %a_0;\n{text}\nWAIT:\n{wait}\n@!%p bra WAIT;\n"
        )
        body += f"mad.lo.s32 %x, %t, -4, %z;\nld.shared.b32 %x, [%x+{4 * THREADS - 4}];\n"
        body += "mad.lo.u32 %a_0, %a_0, 3, %x;\n"
        body += "add.u32 %y, %y, 1;\nsetp.lt.u32 %p, %y, 3;\n@%p bra ROUND;\n" + store("a", 1)
        yield case(
            f"mbarrier#{name}", body, THREADS, a=numbers("u32", THREADS * 32), d=results("u32", THREADS * 32)
        )
    body = ".shared .align 8 .b64 gate;\nmbarrier.init.shared.b64 [gate], 77;\n" + declare("a", 1)
    body += "mbarrier.arrive.noComplete.shared.b64 %state, [gate], 5;\n" * 2
    body += "mbarrier.pending_count.b64 %a_0, %state;\nmbarrier.inval.shared.b64 [gate];\n" + store("a", 1)
    yield case("mbarrier.pending_count", body, 1, d=results("u32", 32))


def write(path: Path, *families: Iterator[Case]) -> None:
    lines = "".join(json.dumps(each) + "\n" for family in families for each in family)
    path.write_bytes(gzip.compress(lines.encode(), mtime=0))


def main() -> None:
    tests = Path(__file__).parents[2]
    matrices = (dense_products(), sparse_products(), wmma_products(), accumulations(), pipelines())
    write(tests / "conformance/suites/extra-warp.jsonl.gz", *matrices, memory(), warps(), mbarriers())
    write(tests / "warp/wide-atomics.jsonl.gz", wide_atomics())


if __name__ == "__main__":
    main()
