"""zl run checks its arguments against the types that the parameters have in C++."""

import numpy as np
import pytest
from programs import refusal, write, zl

pytestmark = pytest.mark.usefixtures("scratch")

GOOD = ["x=f32:2", "1", "1", "1", "1", "1", "struct:1f32,2f32"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    source = """extern "C" __global__
    void k(float *x, int i, unsigned u, float f, bool b, size_t n, float2 v) {
        x[0] = i, x[1] = f + v.y;
    }"""
    zl("compile", write(folder / "k.cu", source), "--emit", "ptx", "-o", folder / "k.ptx")
    zl("compile", folder / "k.ptx", "--target", "cpu", "-o", folder / "k.zlc")
    return folder / "k.zlc"


def line(saved, index, word):
    return "run", saved, "-n1", "--", *GOOD[:index], word, *GOOD[index + 1 :]


@pytest.mark.parametrize(
    ("index", "word", "message"),
    [
        (0, "f64:2", "argument 0 (float* x) takes f32, not f64"),
        (0, "x=s32:2", "takes f32, not s32"),
        (0, "doubles.npy", "put raw: before the argument"),
        (0, "-1", "does not fit"),
        (0, "2.5f64", "is no address"),
        (1, "3000000000", "(int i): 3000000000 does not fit s32"),
        (1, "1.5", "whole number"),
        (1, "2f32", "takes s32, not f32"),
        (2, "-1", "does not fit u32"),
        (3, "1e300", "too large"),
        (3, "2u32", "takes f32, not u32"),
        (4, "2", "takes 0 or 1"),
        (5, "f32:2", "not a pointer"),
        (6, "struct:1u32,2u32", "takes f32, not u32"),
        (0, "raw:u8:257:iota", "iota reaches 256"),
        (0, "raw:f16:70000:iota", "iota reaches 69999"),
    ],
)
def test_an_argument_of_the_wrong_type_is_refused(saved, index, word, message):
    np.save("doubles.npy", np.zeros(2))
    assert message in refusal(*line(saved, index, word))


@pytest.mark.parametrize(
    ("index", "word", "printed"),
    [
        (3, "5", "x (f32:2) = 1 7"),
        (0, "x=raw:u32:2", "x (u32:2) = 1065353216 1077936128"),
        (0, "raw:x=u32:2", "x (u32:2) = 1065353216 1077936128"),
        (1, "raw:0xffffffff", "x (f32:2) = -1 3"),
        (3, "raw:0x40000000u32", "x (f32:2) = 1 4"),
    ],
)
def test_numbers_are_converted_and_raw_reinterprets(saved, index, word, printed):
    assert zl(*line(saved, index, word)).stdout == printed + "\n"


def test_a_variable_takes_its_own_type():
    source = "__constant__ int in; __device__ int out; __global__ void f() { out = in; }"
    start = "run", write("v.cu", source), "-n1", "--variable", "out=s32", "--variable"
    assert "in takes s32, not f32" in refusal(*start, "in=f32:1:2")
    assert zl(*start, "in=raw:f32:1:2").stdout == "out (s32:1) = 1073741824\n"
