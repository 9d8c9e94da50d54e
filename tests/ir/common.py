"""What the tests of LLVM IR share."""

import os
import subprocess
from pathlib import Path

import numpy as np
import zl

HERE = Path(__file__).resolve().parent
CLANG = Path(os.environ["ZL_CLANG"])
CUDA = "-x cuda --cuda-device-only -nocudainc -nocudalib -Wno-unknown-cuda-version -emit-llvm -o -"
THREAD = "call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"


def kernel(body, parameters="ptr %x", after=""):
    """The body starts in line 2."""
    return f"define ptx_kernel void @k({parameters}) {{\n{body.strip()}\n  ret void\n}}\n{after}"


def run(ir, *arguments, threads=1, **options):
    """Launches @k, and leaves its results in the arrays."""
    passed = [zl.InOut(each) if isinstance(each, np.ndarray) else each for each in arguments]
    zl.jit(ir, **options).get_function("k")(*passed, grid=1, block=threads)
    return arguments[0]


def output_of(*command, stdin=b"", **options):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, **options).stdout


def bitcode(text):
    return output_of(CLANG.with_name("llvm-as"), stdin=text.encode())


def words(numbers, bits):
    return np.frombuffer(b"".join((n % 2**bits).to_bytes(bits // 8, "little") for n in numbers), "u8").copy()
