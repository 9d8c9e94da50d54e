#!/usr/bin/env python3
"""Memory and matrix code that cannot be run: it must compile, or be refused in the right words.

Usage: corners.py ZL
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = """.version 8.5
.target sm_90
.address_size 64
.entry k(.param .u64 out)
{{
.local .align 16 .b8 own[64];
.reg .b16 %h;
.reg .b32 %r<8>;
.reg .b64 %at, %d;
.reg .b128 %q;
mov.u32 %r0, %tid.x;
cvta.local.u64 %at, own;
mad.wide.u32 %at, %r0, 16, %at;
{}
ld.param.u64 %at, [out];
st.v2.b32 [%at], {{%r0, %r1}};
st.b64 [%at+8], %d;
st.b16 [%at+16], %h;
}}
"""
AMD = ["gfx803", "gfx90a", "gfx942", "gfx1100", "gfx1201"]
ALL = [*AMD, "cpu", "cpu:x86-64-v2", "sm_80", "sm_90"]
MMA = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
FOUR = "{%r0, %r1, %r2, %r3}"

# The text, the targets, and the message, which is empty if it must compile. PTX leaves an atomic on local
# memory undefined, but LLVM may not end the process over one.
ROWS = [
    ("atom.add.u32 %r0, [%at], 1;\natom.inc.u32 %r1, [%at], 9;\natom.max.s64 %d, [%at], 9;", ALL, ""),
    ("atom.cas.b32 %r0, [%at], 1, 2;\natom.cas.b16 %h, [%at], 1, 2;\natom.exch.b64 %d, [%at], 3;", ALL, ""),
    ("atom.add.f32 %r0, [%at], 1.0;\natom.add.f64 %d, [%at], 1.0;", ALL, ""),
    ("atom.add.noftz.bf16x2 %r0, [%at], %r0;\natom.add.noftz.f16 %h, [%at], %h;", ALL, ""),
    ("ld.acquire.gpu.b32 %r1, [%at];\nst.release.sys.b64 [%at], %d;\nld.relaxed.cta.b64 %d, [%at];", ALL, ""),
    ("atom.sys.exch.b128 %q, [%at], %q;", [*AMD, "sm_80"], "atom.sys.exch.b128 cannot run on"),
    (f"{MMA} {FOUR}, {{%r0, %r1}}, {{%r0, %r1}}, {FOUR};", ["cpu", "gfx1100"], "takes 128 bits of registers"),
    (f"ldmatrix.sync.aligned.m8n8.x2.b16 {FOUR}, [%at];", ["cpu", "gfx942"], "takes 64 bits of registers"),
    (f"wmma.load.c.sync.aligned.row.m16n16k16.f32 {FOUR}, [%at];", ["cpu"], "takes 256 bits of registers"),
]


def main(zl: str) -> int:
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "k.ptx")
        for text, targets, message in ROWS:
            source.write_text(KERNEL.format(text))
            for target in targets:
                command = [zl, "compile", str(source), "--target", target, "-o", f"{folder}/k.zlc"]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode != bool(message) or message not in done.stderr:
                    print(f"FAIL {text!r} on {target}: status {done.returncode}, {done.stderr}")
                    failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
