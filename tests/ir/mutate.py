"""Damages IR text and bitcode at random. Each result must be a module or an error that names the file.

A module is also lowered, in this process, so any crash ends the test. The same seed gives the same damage.
"""

import argparse
import collections
import os
import random
import re
import sys
import tempfile

import zl
from common import CLANG, CUDA, HERE, bitcode, output_of
from test_faults import FAULTS, with_debug

TOKEN = re.compile(rb'[%@!#]?(?:"[^"\n]*"|[-\w.$]+)|\s+|.', re.DOTALL)
EXTRA = b"""i1 i7 i128 i384 half bfloat fp128 token label void 0 -1 3 101 2147483648 poison undef null byval
volatile seq_cst internal extern_weak appending ptx_kernel noreturn
( ) { } [ ] < > * , = " ; \0 \r \xff""".replace(b"\n", b" ").split(b" ")


def damage_bytes(data, draw):
    data, at = bytearray(data), draw.randrange(len(data))
    kind = draw.randrange(10)
    if kind < 7:
        data[at] ^= 1 << draw.randrange(8)
    elif kind < 9:
        data[at : at + 4] = draw.randbytes(4)
    else:
        del data[at + 1 : at + draw.choice([5, len(data)])]
    return bytes(data)


def shape_of(token):
    return b"0" if token[:1].isdigit() else token[:1] if token[:1] in b"%@!#" else token[:1].isalpha()


def damage_text(data, draw):
    """Most changes put a token in the place of one like it, so that much of the result still parses."""
    kind = draw.randrange(10)
    if kind == 0:
        return damage_bytes(data, draw)
    parts = data.splitlines(keepends=True) if kind < 3 else TOKEN.findall(data)
    at = draw.choice([i for i, part in enumerate(parts) if part.strip()] or [0])
    if kind == 1:
        parts.insert(draw.randrange(len(parts)), parts.pop(at))
    elif kind == 2:
        parts[at] = b"\n"
    elif kind == 3:
        parts[at] = draw.choice(EXTRA)
    elif kind < 6:
        old, new = parts[at], draw.choice(EXTRA)
        parts = [new if part == old else part for part in parts]
    else:
        parts[at] = draw.choice([part for part in parts if shape_of(part) == shape_of(parts[at])])
    return b"".join(parts)


def originals():
    source = HERE / "producers/reverse.cu"
    texts = [output_of(CLANG, *CUDA.split(), "-S", *flags, source) for flags in (["-O0"], ["-O2", "-g"])]
    texts += [with_debug("%a = atomicrmw add ptr %x, i32 1 acq_rel").encode()]
    return texts + [bitcode(text.decode()) for text in texts], [ir.encode() for ir, _, _ in FAULTS.values()]


def outcome(ir, target):
    try:
        module = zl.parse_ir(ir, "mutant", time_limit_milliseconds=10000, memory_limit_bytes=2 << 30)
    except zl.Error as error:
        if not error.file or not error.message:
            raise
        return "a crash of LLVM, as an error" if "crashes" in error.message else type(error).__name__
    try:
        zl.lower(module, target)
    except zl.Error as error:
        if "a fault in zl" in error.message:
            raise
        return "a module, which is refused"
    return "a module, which is lowered"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    args = parser.parse_args()
    valid, faulty = originals()
    counts = collections.Counter()
    with tempfile.TemporaryFile() as printed:
        for seed in range(args.first, args.first + args.count):
            print(f"seed {seed}", end="\r", flush=True)
            draw = random.Random(seed)
            ir = draw.choice(faulty if draw.random() < 0.1 else valid)
            for _ in range(draw.choice([1, 1, 1, 2, 4])):
                ir = (damage_bytes if ir.startswith(b"BC") else damage_text)(ir, draw) or b";"
            own = os.dup(2)
            os.dup2(printed.fileno(), 2)
            try:
                counts[outcome(ir, draw.choice(["cpu", "gfx1100"]))] += 1
            finally:
                os.dup2(own, 2)
                os.close(own)
            if printed.tell():
                sys.exit(f"seed {seed} printed something")
    print(*(f"{count:10} {name}" for name, count in counts.most_common()), sep="\n")
    return 0 if counts["a module, which is lowered"] and counts["CompileError"] else 1


if __name__ == "__main__":
    sys.exit(main())
