"""IR as compilers write it."""

import os
import shutil

import numpy as np
import pytest
import zl
from common import CLANG, CUDA, HERE, output_of, run
from llvmlite import binding, ir


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize("flags", ["-S -O0", "-c -O0 -g", "-S -O1 -g", "-c -O3"])
@pytest.mark.parametrize("clang", [CLANG, "clang-14"], ids=["own", "14"])
def test_clang(clang, flags):
    made = output_of(installed(clang), *CUDA.split(), *flags.split(), HERE / "producers/reverse.cu")
    x, i, count = np.arange(100, 132, dtype="f4"), np.arange(32), np.zeros(1, "i4")
    run(made, x, np.array(([1, 2, 3],), [("terms", "f4", 3)])[()], count, threads=32)
    np.testing.assert_allclose(x, 131 - i + i * i + 2 * i + 3 + np.sin(i) * np.cos(i), rtol=1e-6)
    assert count[0] == 64


@pytest.mark.parametrize("flags", ["--emit llvm-ir -g", "--emit llvm-bc -O"])
def test_rust(flags, scratch):
    command = f"--target nvptx64-nvidia-cuda --crate-type lib {flags} -o made".split()
    output_of(
        installed("rustc"), *command, HERE / "producers/square.rs", env=os.environ | {"RUSTC_BOOTSTRAP": "1"}
    )
    assert run(scratch / "made", np.arange(4, dtype="u4"), threads=4).tolist() == [0, 1, 4, 9]
    with pytest.raises(zl.KernelTrapError):
        run(scratch / "made", np.array([99], "u4"))


def test_llvmlite():
    module, real, number = ir.Module(), ir.DoubleType(), ir.IntType(32)
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [real.as_pointer(), real]), "k")
    module.add_named_metadata("nvvm.annotations", [function, "kernel", number(1)])
    module.add_named_metadata("nvvmir.version", [number(2), number(0)])
    builder = ir.IRBuilder(function.append_basic_block())
    thread = ir.Function(module, ir.FunctionType(number, []), "llvm.nvvm.read.ptx.sreg.tid.x")
    at = builder.gep(function.args[0], [builder.call(thread, [])])
    power = builder.call(module.declare_intrinsic("llvm.pow", [real]), [builder.load(at), function.args[1]])
    builder.store(power, at)
    builder.ret_void()
    for made in str(module), binding.parse_assembly(str(module)).as_bitcode():
        np.testing.assert_allclose(run(made, np.array([1.0, 4, 9]), 1.5, threads=3), [1, 8, 27], rtol=1e-15)
