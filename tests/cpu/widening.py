#!/usr/bin/env python3
"""Random kernels must give the same results with threads in vector lanes as with one thread at a time.

They jump about freely, and mix values that are the same in a group, that grow with the thread's id, and
that are random. Some indices wrap around within a group.

Usage: widening.py [FIRST_SEED [COUNT]]
"""

from __future__ import annotations

import math
import random
import sys

import numpy as np
import zl
from numpy.typing import NDArray

REGISTERS, INPUT_WORDS, OUTPUT_WORDS, BLOCKS = 8, 4096, 16, 3
BLOCK_SHAPES = [(64, 1, 1), (32, 2, 1), (16, 3, 2), (40, 1, 1), (5, 7, 1), (96, 1, 1)]
STARTS = [0, 0, 0, 2**31 - 8, -(2**31), 2**32 - 8]
LOADS = [("u8", 1, "%t"), ("s16", 2, "%t"), ("u32", 4, "%t"), ("u32", 8, "%t"), ("u32", 12, "%t")]
LOADS += [("v2.u32", 8, "{%u, %t}"), ("v4.u32", 16, "{_, %t, %u, _}")]

HEAD = """.version 8.0
.target sm_80
.address_size 64
.entry k(.param .u64 input, .param .u64 output, .param .u32 three)
{{
.shared .align 4 .b32 common[128];
.local .align 4 .b32 own[4];
.reg .b32 %r<8>, %t, %u, %x, %number, %fuel, %round;
.reg .b64 %input, %output, %at;
.reg .pred %p;
ld.param.u64 %input, [input];
ld.param.u64 %output, [output];
mov.u32 %x, %tid.x;
mov.u32 %t, %tid.z;
mov.u32 %r7, %tid.y;
mov.u32 %r4, %ctaid.x;
mad.lo.u32 %number, %t, {block[1]}, %r7;
mad.lo.u32 %number, %number, {block[0]}, %x;
mad.lo.u32 %r0, %r4, {threads}, %number;
mad.wide.u32 %output, %r0, 4, %output;
mad.wide.u32 %at, %r0, 4, %input;
ld.global.u32 %r1, [%at];
mov.u32 %r2, %x;
ld.param.u32 %r3, [three];
sub.u32 %r5, %x, %r3;
mov.u32 %r6, %laneid;
st.local.v2.u32 [own], {{%r1, %r2}};
st.local.v2.u32 [own+8], {{%r3, %r4}};
mov.u32 %round, 0;
AGAIN:"""


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.block = self.random.choice(BLOCK_SHAPES)
        self.threads = math.prod(self.block)
        self.has_warps = self.block[0] % 32 == 0 and self.random.random() < 0.5
        self.lines = [HEAD.format(block=self.block, threads=self.threads)]
        for phase in range(2):
            self.add_phase(f"L{phase}_")
            self.lines.append(self.meeting())
        self.lines.append("add.u32 %round, %round, 1; setp.lt.u32 %p, %round, 2; @%p bra AGAIN;")
        self.lines += [self.store(slot, f"%r{slot}") for slot in range(REGISTERS)]
        self.text = "\n".join([*self.lines, "}"])

    def register(self) -> str:
        return f"%r{self.random.randrange(REGISTERS)}"

    def operand(self) -> str:
        return self.random.choice([self.register(), str(self.random.choice([1, 2, 3, 4, 5, 15, 16, 31, -4]))])

    def store(self, slot: int, value: str) -> str:
        return f"st.global.u32 [%output+{4 * slot * BLOCKS * self.threads}], {value};"

    def comparison(self) -> str:
        test = self.random.choice(["lt.s32", "ge.u32", "ne.u32", "gt.s32"])
        return f"setp.{test} %p, {self.register()}, {self.operand()};"

    def load(self, to: str) -> str:
        kind, step, into = self.random.choice(LOADS)
        start, extension = self.random.choice(STARTS), self.random.choice(["s64.s32", "u64.u32"])
        index = self.random.choice(["%x", "%r5", self.register()])
        return f"""add.u32 %t, {index}, {start}; cvt.{extension} %at, %t; sub.s64 %at, %at, {start};
setp.lt.u64 %p, %at, {INPUT_WORDS // 4}; mad.lo.s64 %at, %at, {step}, %input; mov.u32 %u, 0;
@%p ld.global.{kind} {into}, [%at]; add.u32 {to}, %t, %u;"""

    def statement(self) -> str:
        to, a, b, choose = self.register(), self.register(), self.operand(), self.random.choice
        plain = ["add.u32", "sub.u32", "mul.lo.u32", "and.b32", "or.b32", "xor.b32", "min.s32", "max.u32"]
        own = f"and.b32 %t, {a}, 12; mov.u32 %u, own; add.u32 %t, %t, %u;"
        return choose(
            [
                *[f"{choose(plain)} {to}, {a}, {b};"] * 5,
                f"{choose(['shl.b32', 'shr.s32', 'shr.u32'])} {to}, {a}, {b};",
                f"or.b32 %t, {b}, 2; {choose(['div', 'rem'])}.{choose(['s32', 'u32'])} {to}, {a}, %t;",
                f"mov.u32 {to}, {choose(['%x', '%round', '%number'])};",
                f"{self.comparison()} selp.b32 {to}, {a}, {b}, %p;",
                *[self.load(to)] * 3,
                self.store(self.random.randrange(REGISTERS, OUTPUT_WORDS), a),
                f"atom.global.add.u32 {to}, [%output+{4 * REGISTERS * BLOCKS * self.threads}], {a};",
                own + choose([f"st.local.u32 [%t], {to};", f"ld.local.u32 {to}, [%t];"]),
            ]
        )

    def add_phase(self, prefix: str) -> None:
        count = self.random.randint(2, 6)
        self.lines.append("mov.u32 %fuel, 6;")
        for here in range(count):
            self.lines += [f"{prefix}{here}:", *(self.statement() for _ in range(self.random.randint(0, 4)))]
            target = self.random.randint(0, count)
            self.lines.append(self.comparison())
            if target <= here:
                self.lines.append("sub.u32 %fuel, %fuel, 1; setp.gt.and.s32 %p, %fuel, 0, %p;")
            self.lines.append(f"@%p bra {prefix}{target};")
            if self.random.random() < 0.2:
                self.lines.append(f"bra {prefix}{self.random.randint(here + 1, count)};")
        self.lines.append(f"{prefix}{count}:")

    def meeting(self) -> str:
        to, a, b = self.register(), self.register(), self.operand()
        if self.has_warps:
            mode, limit = self.random.choice([("up", 0), ("down", 31), ("bfly", 31), ("idx", 31)])
            return f"""shfl.sync.{mode}.b32 {to}, {a}, {b}, {limit}, -1; {self.comparison()}
vote.sync.ballot.b32 {self.register()}, %p, -1; bar.sync 0;"""
        return f"""mov.u32 %u, common; mad.lo.u32 %t, %number, 4, %u; st.shared.u32 [%t], {a}; bar.sync 0;
add.u32 %t, %number, {b}; rem.u32 %t, %t, {self.threads}; mad.lo.u32 %t, %t, 4, %u;
ld.shared.u32 {to}, [%t]; bar.sync 0;"""


def run(kernel: Kernel, code: zl.Code) -> NDArray[np.uint32]:
    words = np.random.default_rng(0).integers(0, 40, INPUT_WORDS, np.uint32)
    output = np.zeros(OUTPUT_WORDS * BLOCKS * kernel.threads, np.uint32)
    function = zl.load(code, "cpu").get_function("k")
    function(zl.In(words), zl.InOut(output), 3, grid=BLOCKS, block=kernel.block)
    return output


def runs_here(target: str) -> bool:
    code = zl.lower(Kernel(0).text, target, unoptimized=True)
    try:
        zl.load(code, "cpu")
    except zl.Error as error:
        print(f"SKIP {target}: {error}")
        return False
    return True


def main(first_seed: int = 0, count: int = 24) -> int:
    targets = list(filter(runs_here, ["cpu:x86-64-v3", "cpu:x86-64-v4"]))
    failures = widened = 0
    for seed in range(first_seed, first_seed + count) if targets else []:
        kernel, target = Kernel(seed), targets[seed % len(targets)]
        block = None if seed % 5 == 4 else kernel.block
        text = zl.emit(kernel.text, target, "llvm_text", block=block)
        widened += "@llvm.masked." in text or " x i1>" in text
        expected = run(kernel, zl.lower(kernel.text, target, unoptimized=True))
        agrees = np.array_equal(run(kernel, zl.lower_llvm(text)), expected)
        print("ok" if agrees else "FAIL", f"seed {seed} on {target}", flush=True)
        failures += not agrees
    print(f"{widened} of {count} were widened")
    return failures > 0 or (bool(targets) and widened < count / 2)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
