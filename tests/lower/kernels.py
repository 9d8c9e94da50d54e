"""What the tests of the lowering share: a small kernel around a few instructions, and a way to run it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import zl

HEADER = ".version 8.5\n.target sm_80\n.address_size 64\n"
SUITES = [Path(__file__).parents[1] / "conformance/suites", Path(os.environ.get("ZL_COMPILED_DIR", "none"))]


def kernel(body, name="k"):
    """`body` finds the thread's number in %t and its word of the array in %x, which is stored back."""
    return f""".visible .entry {name}(.param .u64 data) {{
.reg .b32 %t, %x, %r<8>; .reg .b64 %data, %own, %a, %b; .reg .pred %p<4>;
ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %data; ld.global.u32 %x, [%own];
{body}
st.global.u32 [%own], %x;
ret;
}}
"""


def module(body, before=""):
    return HEADER + before + "\n" + kernel(body)


def run(ptx, data, name="k", **options):
    data = np.array(data, np.uint32)
    program = ptx if isinstance(ptx, zl.Program) else zl.jit(ptx, **options)
    program.get_function(name)(zl.InOut(data), grid=1, block=len(data))
    return data.tolist()


def entries(code):
    return [entry for each in code.metadata["objects"] for entry in each["entries"]]


def cases(suite):
    """Each case of a conformance suite with the path of its PTX, or None if that has not been made."""
    for folder in SUITES:
        if (path := folder / f"{suite}.jsonl").exists():
            return [(case, folder / case["ptx"]) for case in map(json.loads, path.read_text().splitlines())]
    return None


def llvm(tool, *arguments, **options):
    """What one of LLVM's programs prints."""
    program = Path(os.environ["ZL_CLANG"]).with_name(tool)
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True, **options).stdout


# `helper` is lines 2 to 4 of helper.h, and the kernel lines 10 to 13 of mix.cu.
WITH_SOURCE_LINES = f"""{HEADER}.file 1 "/project/mix.cu"
.file 2 "/project/helper.h"
.func (.reg .b32 %y) _Z6helperjj(.reg .b32 %x, .reg .b32 %n) {{
.reg .pred %p;
.loc 2 2 0
mov.u32 %y, %x;
AGAIN:
.loc 2 3 5
mad.lo.u32 %y, %y, %y, 12345;
.loc 2 4 5
sub.u32 %n, %n, 1; setp.gt.s32 %p, %n, 0; @%p bra AGAIN;
ret; }}
.visible .entry _Z4stirPj(.param .u64 data) {{
.reg .b32 %t, %x; .reg .b64 %own;
.loc 1 10 0
ld.param.u64 %own, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %own;
.loc 1 11 5
ld.global.u32 %x, [%own];
.loc 1 12 5
call (%x), _Z6helperjj, (%t, %x);
.loc 1 13 5
st.global.u32 [%own], %x;
ret; }}
"""
