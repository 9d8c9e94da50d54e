"""IR for no target: one rewrite of it serves every device."""

import os
import re
import subprocess

import numpy as np
import pytest
import zl
from kernels import HEADER, WITH_SOURCE_LINES, kernel, llvm, module, run

TARGET = os.environ.get("ZL_SIM_ARCH", "cpu")
ONCE = pytest.mark.skipif(TARGET != "cpu", reason="it does not depend on the device")
THREADS = list(range(64))

# A barrier, a shuffle, a matrix product, a lock, printf, a table of functions, and three kinds of variable.
BUSY = module(
    """.shared .b32 s[64]; .reg .f32 %f<4>;
mov.u32 %r0, s; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %x; bar.sync 0;
xor.b32 %r1, %t, 32; mad.lo.u32 %r1, %r1, 4, %r0; ld.shared.u32 %x, [%r1];
shfl.sync.bfly.b32 %x, %x, 1, 31, -1;
mov.b32 %r2, 0x3c003c00; mov.f32 %f0, 0f00000000;
mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f0, %f1, %f2, %f3}, {%r2, %r2}, {%r2}, {%f0, %f0, %f0, %f0};
cvt.rni.u32.f32 %r2, %f3; add.u32 %x, %x, %r2;
and.b32 %r3, %t, 1; mov.u64 %a, steps; mad.wide.u32 %a, %r3, 8, %a; ld.const.u64 %a, [%a];
shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%x), %a, (%x), shape;
LOCK: atom.acquire.gpu.global.cas.b32 %r4, [lock], 0, 1; setp.ne.u32 %p0, %r4, 0; @%p0 bra LOCK;
ld.volatile.global.u32 %r4, [total]; add.u32 %r4, %r4, %t; st.volatile.global.u32 [total], %r4;
st.release.gpu.global.u32 [lock], 0;
setp.ne.u32 %p1, %t, 5; @%p1 bra QUIET;
{ .local .align 8 .b32 words[2]; .param .b64 p0, p1; .param .b32 r; st.local.u32 [words], %x;
cvta.global.u64 %a, text; cvta.local.u64 %b, words; st.param.b64 [p0], %a; st.param.b64 [p1], %b;
call (r), vprintf, (p0, p1); }
QUIET:""",
    """.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.func (.reg .b32 %y) twice(.reg .b32 %x) { shl.b32 %y, %x, 1; ret; }
.func (.reg .b32 %y) more(.reg .b32 %x) { add.u32 %y, %x, 1000; ret; }
.const .u64 steps[2] = {twice, more}; .global .u32 lock; .global .u32 total = 7; .global .u32 unused = 3;
.global .b8 text[8] = {120, 61, 37, 117, 10};""",
)
EXPECTED = [(t ^ 33) + 1008 if t % 2 else 2 * ((t ^ 33) + 8) for t in THREADS]


def count_stores(ir):
    """A pass: it counts the stores to shared and global memory, in a variable of its own."""
    count = "  atomicrmw add ptr addrspace(1) @stores, i32 1 monotonic\n"
    ir = re.sub(r"(?m)^  store .*, ptr addrspace\([13]\)", lambda store: count + store[0], ir)
    return ir + "@stores = addrspace(1) global i32 0\n"


def value(program, name):
    return int(program.get_variable(name).get().view(np.uint32).flat[0])


def test_one_rewrite_serves_each_device(capfd):
    program = zl.load(zl.lower(count_stores(zl.emit_nvvm(BUSY)), TARGET))
    assert run(program, THREADS) == EXPECTED
    assert [value(program, name) for name in ("stores", "total", "unused")] == [3 * 64, 7 + sum(THREADS), 3]
    assert capfd.readouterr().out == f"x={EXPECTED[5]}\n"


def test_llvms_optimiser_keeps_what_a_warp_trusts():
    """No barrier lies between the steps of this sum, and no two accesses of one thread overlap."""
    step = "ld.shared.u32 %r2, [%r1+{}]; add.u32 %x, %x, %r2; st.shared.u32 [%r1], %x;"
    start = ".shared .b32 s[64]; mov.u32 %r0, s; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %x;"
    ir = zl.emit_nvvm(module(start + "".join(step.format(4 * d) for d in (16, 8, 4, 2, 1))))
    assert run(llvm("opt", "-S", "-O3", input=ir), range(32))[0] == sum(range(32))


@ONCE
def test_the_products_that_ptx_fuses_are_fused_already():
    body = """.reg .f32 %f<4>; mov.b32 %f0, %x;
mul{0}.f32 %f1, %f0, %f0; sub{0}.f32 %f2, %f1, 0f3F800000; mul.f32 %f3, %f2, %f0; mov.b32 %x, %f3;"""
    data = [0x3F800001 + 4097 * t for t in THREADS]
    for modifier in "", ".ftz", ".rn":
        ptx = module(body.format(modifier))
        ir = zl.emit_nvvm(ptx)
        assert ("fma" in ir) == (modifier != ".rn") and "fmul float" in ir
        assert run(ir, data) == run(ptx, data)
    assert run(ir, data) != run(module(body.format("")), data)


@ONCE
def test_it_names_no_target_and_keeps_the_lines():
    ir = zl.emit_nvvm(WITH_SOURCE_LINES)
    assert 'target triple = "nvptx64-nvidia-cuda"' in ir and "zl." not in ir
    assert "/project/helper.h:3" in zl.lower(ir, "gfx1100").disassemble()
    assert zl.emit_nvvm(WITH_SOURCE_LINES, bitcode=True, isolated=True).startswith(b"BC\xc0\xde")
    assert "!dbg" not in zl.emit_nvvm(WITH_SOURCE_LINES, lines="none")


@ONCE
def test_a_kernel_keeps_its_parameters_and_its_block():
    ptx = f"""{HEADER}.visible .entry pick(.param .u64 data, .param .align 8 .b8 table[16], .param .u8 at) .reqntid 2 {{
.reg .b32 %t, %x; .reg .b64 %a, %b;
ld.param.u8 %x, [at]; mov.u32 %t, %tid.x; add.u32 %x, %x, %t; mov.u64 %a, table; mad.wide.u32 %a, %x, 4, %a;
ld.param.u32 %x, [%a]; ld.param.u64 %b, [data]; mad.wide.u32 %b, %t, 4, %b; st.global.u32 [%b], %x; }}"""
    pick = zl.jit(zl.emit_nvvm(ptx + kernel("", "other"), kernel="pick")).get_function("pick")
    data = np.zeros(2, np.uint32)
    pick(zl.InOut(data), np.array([5, 6, 7, 8], np.uint32).tobytes(), 2, grid=1, block=2)
    assert data.tolist() == [7, 8]
    with pytest.raises(zl.Error, match="block"):
        pick.prepare(4)


@ONCE
def test_a_plain_code_object_has_the_variables():
    ir = count_stores(zl.emit_nvvm(module("")))
    assert b"stores" in zl.emit(ir, "gfx942", "hsaco") and "global_atomic_add" in zl.emit(
        ir, "gfx1100", "assembly"
    )


@ONCE
def test_damage_is_an_error_with_its_line():
    ir = zl.emit_nvvm(WITH_SOURCE_LINES).replace("  ret void", "  %loop = add i32 %loop, 1\n  ret void")
    with pytest.raises(zl.Error) as raised:
        zl.jit(ir)
    assert raised.value.line == ir[: ir.index("%loop")].count("\n") + 1


@ONCE
def test_the_command(scratch):
    def command(*arguments):
        return subprocess.run([os.environ["ZL_COMMAND"], *arguments], capture_output=True, text=True)

    (scratch / "k.ptx").write_text(module("add.u32 %x, %x, 4321;"))
    (scratch / "k.ll").write_text(command("compile", "k.ptx", "--emit", "nvvm").stdout.replace("4321", "77"))
    assert "77 78" in command("run", "k.ll", "-n", "2", "-b", "2", "-p", "0", "u32:2:iota").stdout
    assert "every target" in command("compile", "k.ptx", "--emit", "nvvm", "--target", "cpu").stderr
