"""Functions of over 128 KiB, whose branches are out of reach of AMD's instructions."""

import re

import hip
import numpy as np
import pytest
import zl
from kernels import module, run

THREADS = np.arange(96, dtype=np.uint32)
FILLER = "v_nop_e64\\0A"  # Eight bytes.
MARK = "{ .reg .b32 %m; popc.b32 %m, %x; }"  # Where `padded` puts its filling.


def function(name, tests, inner=""):
    """Some threads skip a loop with `inner` in it. The `tests` predicates live across it in scalar registers."""
    compare = "".join(f"setp.gt.u32 %q{i}, %x, {i * 13 % 97};" for i in range(tests))
    step = "selp.u32 %z, %x, %y, %q{}; xor.b32 %y, %y, %x; mad.lo.u32 %x, %z, {}, %y;\n"
    stir = "".join(step.format(i, 1001 + 2 * i) for i in range(tests))
    return f""".func (.param .b32 out) {name}(.param .b32 in) {{
.reg .b32 %x, %y, %z, %left; .reg .pred %p, %q<{tests}>;
ld.param.b32 %x, [in]; and.b32 %left, %x, 3; mov.u32 %y, 1; {compare} {stir}
setp.eq.u32 %p, %left, 0; @%p bra DONE;
AGAIN: {stir} {inner}
sub.u32 %left, %left, 1; setp.ne.u32 %p, %left, 0; @%p bra AGAIN;
DONE: {stir} st.param.b32 [out], %x; ret; }}
"""


def call(name):
    return f"{{ .param .b32 a, r; st.param.b32 [a], %x; call (r), {name}, (a); ld.param.b32 %x, [r]; }}"


def stirred(x, tests, inner=lambda x: x):
    """What `function` computes for one thread."""
    passed, rounds, y = [x > i * 13 % 97 for i in range(tests)], x & 3, 1

    def stir(x):
        nonlocal y
        for i in range(tests):
            z = x if passed[i] else y
            y ^= x
            x = (z * (1001 + 2 * i) + y) % 2**32
        return x

    x = stir(x)
    for _ in range(rounds):
        x = inner(stir(x))
    return stir(x)


# The first wave skips the loop as a whole. The caller keeps predicates of its own across the call.
INPUT = np.where(THREADS < 64, THREADS & ~np.uint32(3), THREADS).tolist()
KEPT = 12


def caller(functions):
    body = f".reg .pred %k<{KEPT}>;" + "".join(f"setp.gt.u32 %k{i}, %x, {4 * i};" for i in range(KEPT))
    keep = "".join(f"mul.lo.u32 %r0, %x, {2 * i + 3}; selp.u32 %x, %r0, %x, %k{i};" for i in range(KEPT))
    return module(f"{body} mov.u32 %r1, %x; {keep} mov.u32 %r2, %x; mov.u32 %x, %r1;"
                  f"{call('f')} {call('f')} {keep} add.u32 %x, %x, %r2;", functions)  # fmt: skip


def expected(of):
    def keep(x, given):
        for i in range(KEPT):
            x = x * (2 * i + 3 if given > 4 * i else 1)
        return x

    return [(keep(of(of(x)), x) + keep(x, x)) % 2**32 for x in INPUT]


def assembly(kibibytes):
    """LLVM takes each piece for one instruction until it has allocated registers, and then overrates its size."""
    return ('call void asm sideeffect "' + FILLER * 128 + '", ""()\n') * kibibytes


# Enough instructions that LLVM sets a pair of registers aside for long branches.
INSTRUCTIONS = "call void @llvm.amdgcn.s.nop(i16 0)\n" * 16500 + assembly(66)


def padded(ptx, filling, target=None):
    """IR with `filling` in place of each MARK, which compiles far faster than real code."""
    text = zl.emit(ptx, target or zl.Device().target, "llvm_text", unoptimized=True)
    text = re.sub(r"(?m)^(define internal .*\))( #\d+ {)", r"\1 noinline\2", text)
    text, count = re.subn(r"(?m)^.* = call i32 @llvm.ctpop.*\n", lambda _: filling, text)
    assert count
    return text


def check_leaf(tests, filling):
    code = zl.lower_llvm(padded(caller(function("f", tests, MARK)), filling))
    assert run(zl.load(code), INPUT) == expected(lambda x: stirred(x, tests))


def test_the_first_unused_pair_is_the_return_address():
    check_leaf(1024 // hip.LANES, INSTRUCTIONS)


def test_no_pair_is_free():
    check_leaf(32 if hip.LANES == 64 else 60, assembly(70))


def test_a_function_that_calls_and_several_hops():
    ptx = caller(function("g", 2) + function("f", 32, MARK + call("g")))
    code = zl.lower_llvm(padded(ptx, assembly(140)))
    assert run(zl.load(code), INPUT) == expected(lambda x: stirred(x, 32, lambda x: stirred(x, 2)))


def test_a_kernel_with_many_far_targets():
    jumps = "".join(f"setp.eq.u32 %p0, %r0, {i}; @%p0 bra.uni L{i};" for i in range(4))
    cases = "".join(f"L{i}: mad.lo.u32 %x, %x, %x, {i}; {MARK}" for i in range(4))
    body = f"mov.u32 %r0, 3; AGAIN: {jumps} {cases} sub.s32 %r0, %r0, 1; setp.ge.s32 %p0, %r0, 0; @%p0 bra AGAIN;"
    want = THREADS
    for i in (3, 2, 3, 1, 2, 3, 0, 1, 2, 3):
        want = want * want + np.uint32(i)
    code = zl.lower_llvm(padded(module(body), assembly(45)))
    assert run(zl.load(code), THREADS) == want.tolist()


@pytest.mark.skipif(hip.CHIP not in ("gfx902", "gfx1100"), reason="it compiles for seconds")
def test_real_code_as_assembly_or_a_code_object():
    # Arithmetic for stores that never run.
    piece = "{{ .reg .f32 %f, %g; setp.ne.u32 %p, %x, {}; @%p bra PAST; mov.b32 %f, %x; mov.b32 %g, %y;"
    piece += (
        "fma.rn.f32 %f, %f, %g, 4.0; fma.rn.f32 %g, %f, %g, 2.0;" * 50 + "st.global.f32 [0], %g; PAST: }}"
    )
    tests, filling = 1024 // hip.LANES, "".join(piece.format(0x7654321 + i) for i in range(168))
    ptx, want = caller(function("f", tests, filling)), expected(lambda x: stirred(x, tests))
    if hip.CHIP == "gfx902":
        text = zl.emit(ptx, hip.CHIP, "assembly")
        assert ".Lpost_getpc" not in text
        image = hip.link(hip.assemble(text))
    else:
        image = zl.emit(ptx, hip.CHIP, "object")
    assert len(image) > 128 << 10
    assert hip.run(hip.load(image), "k", np.array(INPUT, np.uint32), block=len(INPUT)).tolist() == want


@pytest.mark.skipif(hip.CHIP != "gfx902", reason="it runs nothing")
@pytest.mark.parametrize("chip", ["gfx803", "gfx1010", "gfx1250"])
def test_chips_that_are_not_simulated(chip):
    assert zl.lower_llvm(padded(caller(function("f", 32, MARK)), assembly(70), chip)).targets == (chip,)


def test_a_branch_across_one_huge_piece_of_assembly_is_refused():
    text = padded(caller(function("f", 1, MARK)), assembly(1)).replace(FILLER, FILLER * 70)
    with pytest.raises(zl.Error, match="cannot make a branch over more than 128 KiB of code safe"):
        zl.lower_llvm(text)
