"""Accepted PTX that once ended in an error of LLVM's or of zl's own making."""

import pytest
import zl
from odd_ptx import TARGETS

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
REGISTERS = ".reg .pred %p; .reg .b16 %h; .reg .b32 %r; .reg .b64 %a; .reg .b128 %q; mov.u32 %r, %tid.x;"
SOMETIMES = ".reg .pred %p; .reg .b32 %r; mov.u32 %r, %clock; setp.eq.u32 %p, %r, 0; @%p"

# What comes before the kernel, and its body.
FINDINGS = {
    "a function that waits, called by dead code": (".func f() { bar.sync 0; }", "exit; call f;"),
    "recursion that waits, called by dead code": (
        f".func f() {{ {SOMETIMES} call f; bar.sync 0; }}",
        "trap; call f;",
    ),
    "a cycle that only dead code closes": (
        ".func g(); .func f() { ret; call g; } .func g() { bar.sync 0; call f; }",
        "call f; call g;",
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", FINDINGS)
def test_is_lowered(name, target):
    before, body = FINDINGS[name]
    code = zl.lower(f"{HEADER}{before}\n.entry k() {{ {REGISTERS} {body} }}", target)
    assert [len(each["entries"]) for each in code.metadata["objects"]] == [1]
