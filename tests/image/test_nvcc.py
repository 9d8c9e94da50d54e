"""The command reads what nvcc really builds."""

import json
import shutil

import pytest
from programs import refusal, run, write, zl

pytestmark = [
    pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH"),
    pytest.mark.usefixtures("scratch"),
]
KERNEL = 'extern "C" __global__ void twice(int *x) { x[threadIdx.x] *= 2; }\nint main() {}\n'


@pytest.mark.parametrize(
    "flags",
    [
        "-cudart shared",
        "-shared -Xcompiler -fPIC -cudart shared --compress-mode=speed",
        "-lib -rdc=true",
        "-fatbin --no-compress",
    ],
)
def test_finds_the_kernel(flags):
    run("nvcc", *flags.split(), write("k.cu", KERNEL), "-o", "built")
    assert [kernel["name"] for kernel in json.loads(zl("inspect", "built", "--json").stdout)["kernels"]] == [
        "twice"
    ]
    zl("compile", "built", "--target", "gfx1100", "-o", "k.zlc")
    assert "kernel twice" in zl("inspect", "k.zlc").stdout


def test_a_cubin_gets_the_flag_to_add():
    run("nvcc", "-cubin", write("k.cu", KERNEL), "-o", "built")
    assert "-ptx in place of -cubin" in refusal("inspect", "built")
