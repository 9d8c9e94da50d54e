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


@pytest.mark.parametrize("target", TARGETS[1:])
@pytest.mark.parametrize(("variable", "kernel"), [("%v", "k"), ("v", "%k")])
def test_a_name_that_starts_with_a_percent_sign(variable, kernel, target):
    ptx = f"{HEADER}.global .u32 {variable}; .entry {kernel}() {{ st.global.u32 [{variable}], 1; }}"
    if target.startswith("sm_"):
        with pytest.raises(zl.UnsupportedError, match="cannot export %"):
            zl.emit(ptx, target, "object")
    else:
        assert kernel.encode() + b".kd" in zl.emit(ptx, target, "object")


def test_local_variables_past_what_32_bits_count():
    with pytest.raises(zl.LimitError, match="4718592000 bytes of local memory"):
        zl.lower(
            HEADER + ".entry k() {" + "{ .local .b8 x[524288]; st.local.u8 [x], 1; }" * 9000 + "}", "cpu"
        )


@pytest.mark.parametrize(
    ("first", "second", "refused"), [("p", "0", True), ("q", "p", True), ("q", "0", False)]
)
def test_initialisers_that_name_each_other(first, second, refused):
    ptx = f"""{HEADER}.extern .global .u64 q; .global .u64 p = {first}; .visible .global .u64 q = {second};
              .entry k() {{ st.global.u64 [p], 1; }}"""
    assert zl.emit(ptx, "gfx1100", "object").startswith(b"\x7fELF")
    if refused:
        with pytest.raises(zl.UnsupportedError, match="leads back"):
            zl.emit(ptx, "sm_80", "object")
    else:
        assert b".entry k" in zl.emit(ptx, "sm_80", "object")
