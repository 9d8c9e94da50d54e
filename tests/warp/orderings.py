#!/usr/bin/env python3
"""Each PTX ordering and scope must get the waits and cache controls that clang gives its twin in HIP.

zl goes further in one case: on gfx942 a plain store after a fence for the device is written through its L2.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

CHIPS = ["gfx803", "gfx902", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"]
SCOPES = {"cta": ("WORKGROUP", "workgroup"), "gpu": ("AGENT", "agent"), "sys": ("SYSTEM", "")}
ORDERINGS = ["relaxed", "acquire", "release", "acq_rel"]

# Plain stores on both sides give the waits something to wait for. No address is the same in two threads.
PTX = """.visible .entry {name}(.param .u64 words) .maxntid 1024
{{
.reg .b32 %x, %t;
.reg .b64 %at;
ld.param.u64 %at, [words];
cvta.to.global.u64 %at, %at;
mov.u32 %t, %tid.x;
mad.wide.u32 %at, %t, 4, %at;
st.global.u32 [%at+256], %t;
mov.u32 %x, %t;
{text};
st.global.u32 [%at+512], %x;
}}
"""
HIP = """#define GLOBAL __attribute__((address_space(1))) unsigned
extern "C" __attribute__((global)) void {name}(unsigned *words) {{
unsigned t = __builtin_amdgcn_workitem_id_x(), x = t, *at = words + t;
at[64] = t;
{text};
at[128] = x;
}}
"""


def pairs() -> Iterator[tuple[str, str]]:
    for (scope, (hip_scope, _)), ordering in product(SCOPES.items(), ORDERINGS):
        both, order = f"{ordering}.{scope}.global", f"__ATOMIC_{ordering.upper()}"
        where = f"__HIP_MEMORY_SCOPE_{hip_scope}"
        if ordering in ("relaxed", "acquire"):
            yield f"ld.{both}.u32 %x, [%at]", f"x = __hip_atomic_load(at, {order}, {where})"
        if ordering in ("relaxed", "release"):
            yield f"st.{both}.u32 [%at], %t", f"__hip_atomic_store(at, t, {order}, {where})"
            yield f"red.{both}.add.u32 [%at], %t", f"__hip_atomic_fetch_add(at, t, {order}, {where})"
        yield f"atom.{both}.add.u32 %x, [%at], %t", f"x = __hip_atomic_fetch_add(at, t, {order}, {where})"
        yield f"atom.{both}.exch.b32 %x, [%at], %t", f"x = __hip_atomic_exchange(at, t, {order}, {where})"
        failure = "__ATOMIC_ACQUIRE" if "acq" in ordering else "__ATOMIC_RELAXED"
        swap = f"__hip_atomic_compare_exchange_strong(at, &x, 7, {order}, {failure}, {where})"
        yield f"atom.{both}.cas.b32 %x, [%at], %t, 7", swap
    for scope, (_, name) in SCOPES.items():
        for ordering in ("acquire", "release", "acq_rel"):
            yield (
                f"fence.{ordering}.{scope}",
                f'__builtin_amdgcn_fence(__ATOMIC_{ordering.upper()}, "{name}")',
            )
        for text in (f"fence.sc.{scope}", f"membar.{scope.replace('gpu', 'gl')}"):
            yield text, f'__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "{name}")'
    yield (
        "atom.global.add.u32 %x, [%at], %t",
        "x = __hip_atomic_fetch_add(at, t, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)",
    )
    for operator, scope in (("cg", "AGENT"), ("wt", "SYSTEM")):
        store = f"__hip_atomic_store(at, t, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_{scope})"
        yield f"st.global.{operator}.u32 [%at], %t", store
    yield (
        "ld.global.cg.u32 %x, [%at]",
        "x = __hip_atomic_load(at, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)",
    )
    yield "ld.volatile.global.u32 %x, [%at]", "x = *(volatile GLOBAL *)at"
    yield "st.volatile.global.u32 [%at], %t", "*(volatile GLOBAL *)at = t"


def ordering_steps(assembly: str, kernel: str) -> list[str]:
    """From the first store on: accesses with their cache bits, cache controls, and waits for memory."""
    body = assembly.split(f"\n{kernel}:")[1].split("s_endpgm")[0]
    steps: list[str] = []
    for opcode, rest in re.findall(
        r"^\s+((?:global|flat|buffer)_\w+|s_wait(?!_alu)\w+)([^;\n]*)", body, re.M
    ):
        if opcode.startswith("s_wait"):
            steps += [opcode + rest.rstrip()] if steps else []
        else:
            steps.append(" ".join([opcode, *re.findall(r"\b(?:[gsd]lc|sc[01]|nt|th:\w+|scope:\w+)", rest)]))
    return steps


def main(zl: str, clang: str) -> int:
    rows = list(pairs())
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        ptx, hip, out = (Path(folder, name) for name in ("k.ptx", "k.hip", "k.s"))
        kernels = "".join(PTX.format(name=f"k{i}", text=text) for i, (text, _) in enumerate(rows))
        ptx.write_text(".version 8.6\n.target sm_90\n.address_size 64\n" + kernels)
        hip.write_text("".join(HIP.format(name=f"k{i}", text=text) for i, (_, text) in enumerate(rows)))
        for chip in CHIPS:
            subprocess.run([zl, "compile", ptx, "--target", chip, "--emit", "asm", "-o", out], check=True)
            ours = out.read_text()
            options = [f"--offload-arch={chip}", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-O2", "-S"]
            subprocess.run([clang, *options, hip, "-o", out], check=True)
            theirs = out.read_text()
            for i, (text, _) in enumerate(rows):
                got, wanted = (ordering_steps(each, f"k{i}") for each in (ours, theirs))
                if chip == "gfx942" and re.fullmatch(r"(fence|membar).*\.(gpu|gl|sys)", text):
                    wanted[-1] += " sc1"
                if got != wanted or len(got) < 2:
                    print(f"FAIL {text} on {chip}:\n  zl    {got}\n  clang {wanted}")
                    failed += 1
    print(f"{len(rows) * len(CHIPS) - failed} of {len(rows) * len(CHIPS)} passed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
