"""How the time and the memory of parsing and lowering grow when the input is ten times as large."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import stages
from harness import Figure, Result, Setup

LINEAR = 12  # Ten times, and a fifth for noise and for caches.


def kernel(lines: Iterable[str], registers: int) -> str:
    """%r0 is the result, %r1 the thread, and %rd0 its own place in the array."""
    start = [
        ".entry grown(.param .u64 array) {",
        f".reg .b32 %r<{registers + 4}>; .reg .b64 %rd<2>; .reg .pred %p;",
        "ld.param.u64 %rd0, [array]; mov.u32 %r1, %tid.x; mad.wide.u32 %rd0, %r1, 4, %rd0;",
        "ld.global.u32 %r0, [%rd0]; mov.u32 %r2, %r1;",
    ]
    return "\n".join([*start, *lines, "st.global.u32 [%rd0], %r0; ret; }\n"])


def kernels(count: int) -> str:
    return "".join(stages.copy_of("spmv_csr", number) for number in range(count))


def instructions(count: int) -> str:
    """One block of a hash's rounds, which no optimiser can shorten."""
    step = "add.u32 %r0, %r0, %r2; shf.l.wrap.b32 %r2, %r2, %r2, {}; xor.b32 %r2, %r2, %r0;"
    return kernel((step.format(1 + i % 31) for i in range(count // 3)), 0)


def registers(count: int) -> str:
    """As compilers write them: a new one for each value, which lives for a few steps."""
    first = [f"add.u32 %r{4 + i}, %r0, {i};" for i in range(8)]
    steps = [f"mad.lo.u32 %r{i}, %r{i - 1}, %r{i - 3}, %r{i - 8};" for i in range(12, 4 + count)]
    return kernel([*first, *steps, f"mov.u32 %r0, %r{3 + count};"], count)


def live_registers(count: int) -> str:
    """All are loaded first, and live across a barrier."""
    loads = [f"ld.global.u32 %r{4 + i}, [%rd0+{4096 * i}];" for i in range(count)]
    uses = [f"mad.lo.u32 %r0, %r0, %r0, %r{4 + i};" for i in range(count)]
    return kernel([*loads, "bar.sync 0;", "st.global.u32 [%rd0], %r1;", *uses], count)


def branches(count: int) -> str:
    """A row of conditional stores that part the threads."""
    step = "mad.lo.u32 %r0, %r0, %r0, %r1; setp.lt.u32 %p, %r0, {0}; @%p bra L{0};\n"
    step += "st.global.u32 [%rd0+{0}], %r0; L{0}:"
    return kernel((step.format(4 * i + 4) for i in range(count)), 0)


def live_floats(count: int) -> str:
    """Each is used twice, far apart, so that no order of the instructions saves registers."""
    loads = [f"ld.global.b32 %r{4 + i}, [%rd0+{1024 * i}];" for i in range(count)]
    uses = [f"fma.rn.f32 %r0, %r0, %r{4 + i}, %r{3 + count - i};" for i in range(count)]
    return kernel([*loads, "bar.sync 0;", *uses], count)


def floats_live_in_a_loop(count: int) -> str:
    """Each iteration updates all of them."""
    loads = [f"ld.global.b32 %r{4 + i}, [%rd0+{1024 * i}];" for i in range(count)]
    steps = [f"fma.rn.f32 %r{4 + i}, %r{4 + i}, %r0, %r{4 + (i + 1) % count};" for i in range(count)]
    repeat = "sub.s32 %r2, %r2, 1; setp.gt.s32 %p, %r2, 0; @%p bra AGAIN;"
    uses = [f"fma.rn.f32 %r0, %r0, %r0, %r{4 + i};" for i in range(count)]
    return kernel([*loads, "AGAIN:", *steps, repeat, *uses], count)


def switch(dispatch: Iterable[str], count: int) -> str:
    """An interpreter's loop. `dispatch` goes to the case in %r3, which differs between threads."""
    fetch = "mov.u64 %rd1, %rd0; AGAIN: ld.global.u32 %r3, [%rd1+4096];"
    step = "C{0}: mad.lo.u32 %r0, %r0, {1}, {0}; xor.b32 %r0, %r0, {2}; bra NEXT;"
    cases = [step.format(i, 2 * i + 3, 77 * i) for i in range(count)]
    repeat = "NEXT: add.u64 %rd1, %rd1, 256; sub.s32 %r2, %r2, 1; setp.gt.s32 %p, %r2, 0; @%p bra AGAIN;"
    return kernel([fetch, *dispatch, *cases, repeat], 0)


def cases_in_a_table(count: int) -> str:
    targets = ", ".join(f"C{i}" for i in range(count))
    check = f"setp.ge.u32 %p, %r3, {count}; @%p bra NEXT;"
    return switch([check, f"TABLE: .branchtargets {targets}; brx.idx %r3, TABLE;"], count)


def cases_in_a_tree(count: int) -> str:
    def search(low: int, high: int) -> str:
        if high - low == 1:
            return f"setp.eq.u32 %p, %r3, {low}; @%p bra C{low}; bra NEXT;\n"
        middle = (low + high) // 2
        test = f"setp.ge.s32 %p, %r3, {middle}; @%p bra T{middle};"
        return f"{test} {search(low, middle)} T{middle}: {search(middle, high)}"

    return switch([search(0, count)], count)


def cases_in_a_chain(count: int) -> str:
    tests = [f"setp.lt.u32 %p, %r3, {3 * i + 3}; @%p bra C{i};" for i in range(count)]
    return switch([*tests, "bra NEXT;"], count)


# What is grown, from which size, and for which target.
ROWS: list[tuple[Callable[[int], str], int, str]] = [
    (kernels, 10, stages.CHIP),
    (instructions, 1000, stages.CHIP),
    (registers, 500, stages.CHIP),
    (live_registers, 100, stages.CHIP),
    (branches, 50, stages.CHIP),
    *((live_floats, 400, target) for target in (stages.CHIP, "gfx902", "gfx942", "cpu")),
    (floats_live_in_a_loop, 200, stages.CHIP),
    *((cases_in_a_tree, 100, target) for target in (stages.CHIP, "gfx902", "cpu")),
    (cases_in_a_table, 100, stages.CHIP),
    (cases_in_a_chain, 100, stages.CHIP),
]


def measure(setup: Setup) -> Result:
    setup.make("bench_stages")

    def cost(make: Callable[[int], str], count: int, target: str) -> tuple[float, int]:
        path = setup.work / f"{make.__name__}-{count}.ptx"
        path.write_text(stages.HEADER + make(count))
        return stages.probe(setup, "lower", path, target)

    result = Result([], [["Grown", "From", "Milliseconds", "MB"]])
    for make, usual, target in ROWS:
        name = make.__name__.replace("_", " ") + ("" if target == stages.CHIP else f", {target}")
        rounds = [(cost(make, usual, target), cost(make, 10 * usual, target)) for _ in range(3)]
        (seconds, size), (more_seconds, more_size) = (min(column) for column in zip(*rounds, strict=True))
        what, beside, growth = f"{10 * usual} {name}", f"{usual}", more_size / size
        note = f"memory {growth:.1f} times" + (": **missed**" if growth > LINEAR else "")
        result.figures.append(
            Figure(what, beside, more_seconds / seconds, "times the time", LINEAR, note=note)
        )
        spent = f"{1e3 * seconds:.0f} to {1e3 * more_seconds:.0f}"
        result.details.append(
            [name, f"{usual} to {10 * usual}", spent, f"{size / 1e6:.1f} to {more_size / 1e6:.1f}"]
        )
    return result
