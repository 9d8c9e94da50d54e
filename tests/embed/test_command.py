"""The command's options for lowering in a child process."""

from pathlib import Path

import pytest
from programs import HEADER, SAXPY, refusal, write, zl

pytestmark = pytest.mark.usefixtures("scratch")

# Many seconds of work, in much memory.
LONG = (
    HEADER + ".entry k() { .reg .b64 %a; mov.u64 %a, %clock64;" + "ld.volatile.u64 %a, [%a];" * 100000 + "}"
)


def test_the_code_is_the_same():
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "plain.zlc")
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "isolated.zlc", "--isolated")
    assert Path("plain.zlc").read_bytes() == Path("isolated.zlc").read_bytes()


@pytest.mark.parametrize("command", [("compile", "-t", "cpu"), ("run", "--threads", "1")])
def test_the_time_limit(command):
    assert "time limit of 5 ms" in refusal(*command, write("long.ptx", LONG), "--time-limit", "5")


def test_the_memory_limit():
    message = refusal("compile", write("long.ptx", LONG), "-t", "gfx1100", "--memory-limit", "1")
    assert "memory limit of 1048576 bytes" in message


def test_llvm_ir_that_is_fatal():
    ir = zl("compile", SAXPY, "-t", "gfx1100", "--emit", "llvm").stdout
    foreign = ir.replace("llvm.amdgcn.workitem.id.x", "llvm.nvvm.read.ptx.sreg.tid.x")
    assert "the lowering process died" in refusal("compile", write("k.ll", foreign), "--isolated")
