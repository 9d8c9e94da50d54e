"""The functions that zl supplies to clang give what NumPy gives, run on the CPU device."""

import numpy as np
import pytest
from programs import setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
LARGEST_ULPS = 4
ONE = ["fabs", "floor", "ceil", "trunc", "rint", "sqrt", "exp", "exp2", "expm1", "log", "log2", "log10"]
ONE += ["log1p", "sin", "cos", "tan", "tanh", "asin", "acos", "atan"]
TWO = ["fmin", "fmax", "copysign", "pow", "atan2", "hypot", "fmod"]
SPECIAL = [0, -0.0, 1, -1, 2, -3, 0.5, np.inf, -np.inf, np.nan, 1e-40, 1e-310, 88.5, -100, 709, -740]


def launch(source, count, *arguments):
    line = [
        write("test.cu", source),
        "--compiler",
        setting("ZL_CLANG"),
        "--threads",
        count,
        "--save",
        "out=out.npy",
    ]
    zl("run", *line, *arguments)
    return np.load("out.npy")


def inputs(dtype):
    random = np.random.default_rng(1)
    spread = [random.uniform(-1, 1, 1024) * scale for scale in (1e-3, 1, 10, 700)]
    spread = np.concatenate([*spread, np.exp(random.uniform(-80, 30, 1024))])
    pairs = np.array(np.meshgrid(SPECIAL, SPECIAL)).reshape(2, -1)
    return np.concatenate([pairs, [spread, random.permutation(spread)]], axis=1).astype(dtype)


@pytest.mark.parametrize(("c_type", "suffix", "element"), [("float", "f", "f32"), ("double", "", "f64")])
def test_maths(c_type, suffix, element):
    dtype = np.dtype(f"float{element[1:]}")
    x, y = inputs(dtype)
    np.save("x.npy", x)
    np.save("y.npy", y)
    calls = [f"{name}{suffix}(x[i])" for name in ONE] + [f"{name}{suffix}(x[i], y[i])" for name in TWO]
    body = "".join(f"out[{row * len(x)} + i] = {call};\n" for row, call in enumerate(calls))
    source = f"""__global__ void f({c_type} *x, {c_type} *y, {c_type} *out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;\n{body}}}"""
    results = launch(source, len(x), "x.npy", "y.npy", f"out={element}:{len(calls)}x{len(x)}")

    wrong = {}
    with np.errstate(all="ignore"):
        for name, got in zip(ONE + TWO, results, strict=True):
            exact = getattr(np, name)(*np.array([x] if name in ONE else [x, y], np.longdouble))
            rounded = exact.astype(dtype)
            ulps = np.abs(got - exact) / np.spacing(np.abs(rounded))
            right = (got == rounded) | (np.isnan(got) & np.isnan(exact)) | (ulps <= LARGEST_ULPS)
            if not right.all():
                first = np.argmin(right)
                wrong[name] = (x[first], y[first], got[first], rounded[first], (~right).sum())
    assert wrong == {}


@pytest.mark.parametrize(("c_type", "element"), [("float", "f32"), ("double", "f64")])
def test_sines_of_the_largest_numbers(c_type, element):
    dtype = np.dtype(f"float{element[1:]}")
    random = np.random.default_rng(2)
    x = np.exp2(random.uniform(49, np.finfo(dtype).maxexp - 0.01, 4096)) * random.choice([-1, 1], 4096)
    if c_type == "double":
        x[0] = np.ldexp(6381956970095103.0, 797)  # The nearest to a multiple of pi / 2.
    np.save("x.npy", x := x.astype(dtype))
    source = f"""__global__ void f({c_type} *x, {c_type} *out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x; out[i] = sin(x[i]); out[4096 + i] = cos(x[i]); }}"""
    got = launch(source, len(x), "x.npy", f"out={element}:2x{len(x)}")
    exact = np.array([np.sin(x.astype(np.longdouble)), np.cos(x.astype(np.longdouble))])
    assert (np.abs(got - exact) / np.spacing(np.abs(exact.astype(dtype)))).max() <= LARGEST_ULPS


INTRINSICS = {
    "__shfl_sync(~0U, lane, 5, 8)": 29,
    "__shfl_up_sync(~0U, lane, 2)": 29,
    "__shfl_down_sync(~0U, lane, 1)": 31,
    "__shfl_xor_sync(~0U, lane * 0x100000000LL, 3) >> 32": 28,
    "__ballot_sync(~0U, lane < 4)": 15,
    "__all_sync(~0U, lane) + 2 * __any_sync(~0U, lane)": 2,
    "__syncthreads_count(lane % 2)": 16,
    "__popc(lane) + __clz(lane - 31) + __ffs(lane + 1)": 5 + 32 + 6,
    "__brev(lane) >> 24": 0xF8,
    "__byte_perm(0x03020100, lane, 0x0241)": 0x00021F01,
    "__umul64hi(~0ULL, lane)": 30,
    "__funnelshift_l(0x80000000, lane, 1)": 63,
    "min(lane, 7U) + max(-lane, -2)": 5,
    "__float_as_int(lane)": 0x41F80000,
    "make_int4(1, 2, 3, lane).w + alignof(float4) + alignof(char2)": 49,
    "(atomicAdd(&cell[0], 2), __syncthreads(), cell[0])": 64,
    "(atomicMax(&cell[1], lane), __syncthreads(), cell[1])": 31,
    "(atomicInc(&cell[2], 9), __syncthreads(), cell[2])": 2,
    "__syncthreads_count(atomicCAS(&cell[3], 0, 7) == 0)": 1,
    "__syncthreads_count(atomicExch(&cell[4], 7) == 7)": 31,
}


def test_intrinsics_as_the_last_lane_sees_them():
    body = "".join(f"out[{row}][lane] = {text};\n" for row, text in enumerate(INTRINSICS))
    source = f"__global__ void f(unsigned *cell, int (*out)[32]) {{ int lane = threadIdx.x;\n{body}}}"
    results = launch(source, 32, "u32:8", f"out=s32:{len(INTRINSICS)}x32")
    assert dict(zip(INTRINSICS, results[:, -1], strict=True)) == INTRINSICS
