"""Calls, stacks and waiting, in forms that the conformance suites lack. They run on the device of ZL_DEVICE."""

import numpy as np
import pytest
import zl
from kernels import HEADER, kernel, module, run

THREADS = list(range(96))
ON_CPU = zl.Device().target == "cpu"
both_ways = pytest.mark.parametrize("unoptimized", [False, True])

# Fills n words from alloca, calls a function with a frame of its own, and sums the words. 300 rounds of it
# would overflow the stack if stackrestore did nothing.
ALLOCA = """.func scribble(.reg .b32 x) {{ .local .b32 junk[5]; .reg .b32 i; .reg .b64 a; .reg .pred p;
    rem.u32 i, x, 5; mov.u64 a, junk; mad.wide.u32 a, i, 4, a; st.volatile.local.u32 [a], -1;
    setp.eq.u32 p, x, 0; @p ret; call scribble, (0); ret; }}
.func (.reg .b32 sum) total(.reg .b32 n) {{
    .reg .b32 i, x, round; .reg .b64 top, first, words, size, a; .reg .pred p;
    mov.u32 sum, 0; mov.u32 round, 0;
    mul.wide.u32 size, n, 4; alloca.u64 first, size, 4; st.local.u32 [first], 1000000;
    AGAIN: stacksave.u64 top; alloca.u64 words, size, 16; mov.u32 i, 0;
    FILL: mad.wide.u32 a, i, 4, words; add.u32 i, i, 1; st.local.u32 [a], i; setp.lt.u32 p, i, n; @p bra FILL;
    call scribble, (n); {wait}
    SUM: sub.u32 i, i, 1; mad.wide.u32 a, i, 4, words; ld.local.u32 x, [a]; add.u32 sum, sum, x;
    setp.ne.u32 p, i, 0; @p bra SUM;
    stackrestore.u64 top; add.u32 round, round, 1; setp.lt.u32 p, round, 300; @p bra AGAIN;
    ld.local.u32 x, [first]; add.u32 sum, sum, x; ret; }}"""
ZONE = "setp.lt.u32 p, n, 5; @p bar.warp.sync -1; st.local.u32 [first], 1000000; @!p bar.warp.sync -1;"
WAITS = {"none": "", "barrier": "bar.sync 0;", "zone": ZONE, "scheduler": "bar.arrive 1, 32; bar.sync 1;"}


@both_ways
@pytest.mark.parametrize("wait", WAITS)
def test_alloca(wait, unoptimized):
    sizes = [1 + t % 11 for t in range(32)]
    ptx = module("call (%x), total, (%x);", ALLOCA.format(wait=WAITS[wait]))
    assert run(ptx, sizes, unoptimized=unoptimized) == [1000000 + 150 * n * (n + 1) for n in sizes]


@pytest.mark.parametrize("wait", WAITS)
def test_too_large_an_alloca_is_reported(wait):
    with pytest.raises(zl.KernelAddressError, match="stack overflow"):
        run(module("call (%x), total, (%x);", ALLOCA.format(wait=WAITS[wait])), [1 << 28] * 32)


# Each level passes x to the next thread through shared memory, recurses, and adds what it had kept.
RECURSION = """.shared .b32 tile[96];
.func (.reg .b32 r) rotate(.reg .b32 x, .reg .b32 n) {
    .reg .b32 t, y; .reg .b64 a; .reg .pred p;
    mov.u32 r, x; setp.eq.u32 p, n, 0; @p ret;
    mov.u32 t, %tid.x; mov.u64 a, tile; mad.wide.u32 a, t, 4, a; st.shared.u32 [a], x; bar.sync 0;
    add.u32 t, t, 1; rem.u32 t, t, 96; mov.u64 a, tile; mad.wide.u32 a, t, 4, a; ld.shared.u32 y, [a]; bar.sync 0;
    sub.u32 n, n, 1; call (r), rotate, (y, n); mad.lo.u32 r, r, 3, x; ret; }"""


@both_ways
def test_recursion_that_waits(unoptimized):
    expected = [sum(3**level * ((t + level) % 96) for level in range(6)) for t in THREADS]
    assert run(module("call (%x), rotate, (%x, 5);", RECURSION), THREADS, unoptimized=unoptimized) == expected


def test_recursion_that_waits_reports_an_overflow():
    with pytest.raises(zl.KernelAddressError, match="stack overflow"):
        run(module("call (%x), rotate, (%x, 100000);", RECURSION), THREADS)


def test_a_spin_lock_inside_recursion():
    locked = """.global .b32 lock, count;
    .func down(.reg .b32 n) { .reg .b32 x; .reg .pred p; setp.eq.u32 p, n, 0; @p ret;
    L: atom.acquire.gpu.global.exch.b32 x, [lock], 1; setp.ne.u32 p, x, 0; @p bra L;
    ld.global.u32 x, [count]; add.u32 x, x, n; st.global.u32 [count], x; st.release.gpu.global.u32 [lock], 0;
    sub.u32 n, n, 1; call down, (n); ret; }"""
    assert (
        run(module("call down, (%x); bar.sync 0; ld.global.u32 %x, [count];", locked), [3] * 40) == [240] * 40
    )


POINTERS = (
    HEADER
    + """.global .u64 chosen;
    .func (.reg .b32 r) twice(.reg .b32 x) { shl.b32 r, x, 1; ret; }
    .func (.reg .b32 r) neighbour(.reg .b32 x) { shfl.sync.bfly.b32 r, x, 1, 31, -1; ret; }\n"""
    + kernel(
        "setp.eq.u32 %p0, %x, 0; mov.u64 %a, twice; @%p0 mov.u64 %a, neighbour; st.global.u64 [chosen], %a;",
        "choose",
    )
    + kernel(
        "ld.global.u64 %a, [chosen]; P: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%x), %a, (%x), P;",
        "apply",
    )
)


def test_a_function_pointer_passes_from_one_kernel_to_another():
    program = zl.jit(POINTERS)
    with pytest.raises(zl.KernelError, match="pointer"):
        run(program, THREADS, "apply")
    run(program, [1], "choose")
    assert run(program, THREADS, "apply") == [2 * t for t in THREADS]
    run(program, [0], "choose")
    assert run(program, THREADS, "apply") == [t ^ 1 for t in THREADS]


@pytest.mark.parametrize("name", ["memcpy", "memset", "sinf", "fmaf", "main", "$odd_1"])
def test_a_kernel_may_have_any_name(name):
    body = (
        "cvt.rn.f32.u32 %x, %x; sin.approx.f32 %x, %x; fma.rn.f32 %x, %x, 100.0, 0.5; cvt.rzi.u32.f32 %x, %x;"
    )
    assert run(HEADER + kernel(body, name), [0, 1, 2], name) == [0, 84, 91]


@pytest.mark.parametrize("space", ["local", "const", "shared"])
def test_an_address_may_have_32_bits(space):
    table = f".{space} .b32 table[4]" + (" = {5, 6, 7, 8};" if space == "const" else ";")
    fill = "" if space == "const" else "".join(f"st.{space}.u32 [table+{4 * i}], {5 + i};" for i in range(4))
    body = f"{fill} mov.u32 %r0, table; mad.lo.u32 %r0, %x, 4, %r0; ld.{space}.u32 %x, [%r0];"
    assert run(module(body, table) if space == "const" else module(table + body), [3, 0, 2]) == [8, 5, 7]


def test_reserved_shared_memory_is_apart_from_the_kernels_own():
    body = """.shared .b32 own[72]; mov.u32 %r0, own; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [%r0], %x;
    mov.u32 %r1, %reserved_smem_offset_1; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 [%r1], 1000; bar.sync 0;
    ld.shared.u32 %r0, [%r0]; ld.shared.u32 %r1, [%r1]; add.u32 %x, %r0, %r1;"""
    assert run(module(body), THREADS[:72]) == [1000 + t for t in range(72)]


def test_each_launch_has_its_own_grid_id():
    program = zl.jit(module("mov.u64 %a, %gridid; cvt.u32.u64 %x, %a;"))
    first, second = set(run(program, THREADS)), set(run(program, THREADS))
    assert len(first) == len(second) == 1
    assert first != second


def test_128_bit_atomics_under_contention():
    """Each thread adds 1 to the low half and its number to the high half."""
    body = """.reg .b128 %old, %new, %seen; .reg .b64 %w<4>; mov.b128 %seen, {%data, %data}; cvt.u64.u32 %b, %t;
    L: mov.b128 {%w0, %w1}, %seen; mov.b128 %old, {%w0, %w1}; add.u64 %w2, %w0, 1; add.u64 %w3, %w1, %b;
    mov.b128 %new, {%w2, %w3}; atom.global.cas.b128 %seen, [pair], %old, %new; mov.b128 {%w2, %w3}, %seen;
    setp.ne.u64 %p0, %w0, %w2; setp.ne.or.u64 %p0, %w1, %w3, %p0; @%p0 bra L;
    bar.sync 0; and.b32 %r0, %t, 1; mov.u64 %a, pair; mad.wide.u32 %a, %r0, 8, %a; ld.volatile.global.u32 %x, [%a];"""
    ptx = module(body, ".global .align 16 .u64 pair[2];").replace("sm_80", "sm_90")
    assert run(ptx, [0] * 70) == [70, sum(range(70))] * 35


def test_aligned_malloc():
    declared = """.extern .func (.param .b64 r) __cuda_syscall_aligned_malloc(.param .b64 n, .param .b64 a);
    .extern .func free(.param .b64 p);"""
    body = """cvt.u64.u32 %b, %x; call (%a), __cuda_syscall_aligned_malloc, (40, %b); st.u32 [%a+36], %t; bar.sync 0;
    ld.u32 %x, [%a+36]; rem.u64 %b, %a, %b; setp.ne.u64 %p0, %b, 0; @%p0 mov.u32 %x, -1; call free, (%a);"""
    assert run(module(body, declared), [8 << t % 9 for t in THREADS]) == THREADS


def test_a_grid_barrier_in_a_plain_launch_says_what_is_missing():
    with pytest.raises(zl.KernelTrapError, match="unless the launch is cooperative"):
        run(module("mov.u32 %x, %envreg2; setp.eq.u32 %p0, %x, 0; @%p0 trap;"), [0])


def test_a_generic_address_knows_its_space():
    tests = "".join(
        f"isspacep.{space} %p0, %a; @%p0 or.b32 %x, %x, {bit};"
        for space, bit in [("global", 1), ("const", 2), ("shared", 4), ("local", 8)]
    )
    choices = "".join(
        f"setp.eq.u32 %p0, %t, {i}; @%p0 cvta.{space}.u64 %a, {space[0]};"
        for i, space in enumerate(["global", "const", "shared", "local"])
    )
    assert run(
        module(f".shared .b32 s; .local .b32 l; {choices} {tests}", ".global .b32 g; .const .b32 c;"), [0] * 4
    ) == [1, 2, 4, 8]


def test_lockstep_holds_for_lanes_that_skip_a_round():
    """In round i the lanes with bit i set add their partner's word, which it may have changed a round before."""
    body = """.shared .b32 tile[32]; mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0; st.volatile.shared.u32 [%r1], %x;
    ld.global.u32 %r2, [%data];
    L: and.b32 %r3, %t, %r2; setp.eq.u32 %p0, %r3, 0; @%p0 bra NEXT;
    xor.b32 %r3, %t, %r2; mad.lo.u32 %r3, %r3, 4, %r0; ld.volatile.shared.u32 %r3, [%r3]; add.u32 %x, %x, %r3;
    st.volatile.shared.u32 [%r1], %x;
    NEXT: shl.b32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 32; @%p0 bra L;"""
    assert run(module(body), [1] * 32) == [2 ** bin(t).count("1") for t in range(32)]


POLLS = {
    "plain load and fence": "ld.shared.u32 %x, [flag]; membar.cta;",
    "ld.cg": "ld.global.cg.u32 %x, [%data+380];",
    "ld.cv": "ld.global.cv.u32 %x, [%data+380];",
    "atomic add of 0": "atom.shared.add.u32 %x, [flag], 0;",
}


@pytest.mark.parametrize("poll", POLLS)
def test_the_first_thread_can_wait_for_the_last(poll):
    body = f""".shared .b32 flag; st.shared.u32 [flag], 0; bar.sync 0; setp.eq.u32 %p0, %t, 0; @!%p0 bra SET;
    L: {POLLS[poll]} setp.eq.u32 %p1, %x, 0; @%p1 bra L;
    SET: setp.eq.u32 %p0, %t, 95; @%p0 mov.u32 %x, 7; @%p0 st.shared.u32 [flag], 7;"""
    assert run(module(body), [0] * 96) == [7] + [0] * 94 + [7]


def test_a_lock_that_is_taken_by_counting():
    body = """L: atom.global.add.u32 %r0, [lock], 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra L;
    ld.volatile.global.u32 %r0, [count]; add.u32 %r0, %r0, %x; st.volatile.global.u32 [count], %r0; membar.gl;
    atom.global.exch.b32 %r0, [lock], 0; bar.sync 0; ld.volatile.global.u32 %x, [count];"""
    assert run(module(body, ".global .b32 lock, count;"), [2] * 40) == [80] * 40


def test_a_thread_that_waits_for_a_failed_one_does_not_hang():
    body = "setp.eq.u32 %p0, %t, 70; @%p0 trap; L: ld.volatile.global.u32 %x, [flag]; setp.eq.u32 %p0, %x, 0; @%p0 bra L;"
    with pytest.raises(zl.KernelTrapError, match=r"\(70, 0, 0\)"):
        run(module(body, ".global .b32 flag;"), THREADS)


@pytest.mark.skipif(not ON_CPU, reason="only the CPU device sees a deadlock")
def test_a_deadlock_is_reported():
    with pytest.raises(zl.KernelTrapError, match="wait"):
        run(module("shr.u32 %r0, %t, 5; bar.sync %r0, 64;"), THREADS)


def test_fixed_variables_do_not_count_against_the_stack():
    down = """.func (.reg .b32 r) down(.reg .b64 p, .reg .b32 n) { .reg .pred q; ld.u32 r, [p]; setp.eq.u32 q, n, 0; @q ret;
    sub.u32 n, n, 1; call (r), down, (p, n); mul.lo.u32 r, r, r; ret; }"""
    body = ".local .b32 big[1800]; cvta.local.u64 %a, big; mad.wide.u32 %a, %x, 4, %a; st.u32 [%a], %t; call (%x), down, (%a, 100);"
    assert run(module(body, down), [1799, 0]) == [0, 1]


@pytest.mark.skipif(not ON_CPU, reason="it is about code for the CPU that is not widened")
def test_a_deep_expression_compiles():
    """Each step uses the last one twice, so a search that forgets what it has seen never ends."""
    steps = "shr.u32 %r1, %x, 7; mad.lo.u32 %x, %x, 33, %r1;" * 60
    expected = 5
    for _ in range(60):
        expected = (expected * 33 + (expected >> 7)) % 2**32
    code = zl.lower(
        module(f"ld.global.u32 %x, [%data+256]; {steps}"), "cpu:x86-64-v2", time_limit_milliseconds=60000
    )
    data = np.full(65, 5, np.uint32)
    zl.load(code).get_function("k")(zl.InOut(data), block=64)
    assert data.tolist() == [expected] * 64 + [5]


def test_code_for_any_block_keeps_the_rows_of_a_warp_in_step():
    body = """.shared .b32 s[8]; mov.u32 %r0, s; mad.lo.u32 %r0, %t, 4, %r0; mov.u32 %r1, %tid.y;
    setp.eq.u32 %p0, %r1, 3; @%p0 st.volatile.shared.u32 [%r0], %x; ld.volatile.shared.u32 %x, [%r0];
    mad.wide.u32 %own, %r1, 32, %own; add.u64 %own, %own, 32;"""
    data = np.arange(40, dtype=np.uint32) + 1
    zl.jit(module(body), general=True).get_function("k")(zl.InOut(data), block=(8, 4))
    assert data[8:].tolist() == [1, 2, 3, 4, 5, 6, 7, 8] * 4


def test_only_32_bits_of_a_shared_address_count():
    body = """.shared .b32 s[33]; mov.u64 %a, s; mad.wide.u32 %b, %t, 4, %a; st.shared.u32 [%b], %x; bar.sync 0;
    sub.u32 %r0, %t, 1; mad.wide.u32 %b, %r0, 4, %a; ld.shared.u32 %x, [%b+4];"""
    assert run(module(body), range(5, 37)) == list(range(5, 37))


SHORT_ADDRESSES = {
    "param": "mov.b32 %r0, data; {widen} ld.u32 %x, [%a]; cvt.u32.u64 %r1, %data;"
    " sub.u32 %x, %x, %r1; add.u32 %x, %x, 7;",
    "const": "mov.b32 %r0, seven; {widen} ld.u32 %x, [%a];",
    "local": ".local .b32 own; st.local.u32 [own], 7; mov.b32 %r0, own; {widen} ld.u32 %x, [%a];",
}


@pytest.mark.parametrize("space", SHORT_ADDRESSES)
def test_a_32_bit_address_may_be_widened(space):
    body = SHORT_ADDRESSES[space].format(widen=f"cvt.u64.u32 %a, %r0; cvta.{space}.u64 %a, %a;")
    assert run(module(body, ".const .b32 seven = 7;"), [0] * 32) == [7] * 32


@both_ways
def test_a_schedulers_barriers_may_lie_past_the_chips_shared_memory(unoptimized):
    body = """.shared .b32 tile[20000]; mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 600, %r0; st.shared.u32 [%r1], %x;
    shr.u32 %r2, %t, 6; add.u32 %r2, %r2, 1; bar.sync %r2, 64;
    xor.b32 %r1, %t, 32; mad.lo.u32 %r1, %r1, 600, %r0; ld.shared.u32 %x, [%r1];"""
    assert run(module(body), range(128), unoptimized=unoptimized) == [t ^ 32 for t in range(128)]


def test_the_end_of_shared_memory_maps_to_the_end_of_another_blocks():
    body = """mov.u32 %r0, dynamic; add.u32 %r0, %r0, 4096; mov.u32 %r1, %cluster_ctarank;
st.shared.u32 [%r0+-4], %r1; barrier.cluster.arrive; barrier.cluster.wait;
xor.b32 %r2, %r1, 1; mapa.shared::cluster.u32 %r0, %r0, %r2; ld.shared::cluster.u32 %x, [%r0+-4];
barrier.cluster.arrive; barrier.cluster.wait; mad.wide.u32 %own, %r1, 4, %data;"""
    ptx = module(body, ".extern .shared .align 16 .b8 dynamic[];").replace("sm_80", "sm_90")
    data = np.zeros(2, np.uint32)
    zl.jit(ptx).get_function("k")(zl.InOut(data), grid=2, block=1, cluster=2, shared_bytes=4096)
    assert data.tolist() == [1, 0]
