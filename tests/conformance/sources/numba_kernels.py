"""The kernels of the numba suite, and the types that each case compiles one for."""

import cmath
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import (
    boolean,
    complex64,
    complex128,
    cuda,
    float32,
    float64,
    int16,
    int32,
    int64,
    types,
    uint8,
    uint32,
)
from numba.cuda import dispatcher
from numba.cuda.random import xoroshiro128p_normal_float32, xoroshiro128p_type, xoroshiro128p_uniform_float64

# Numba compiles a device function for the current GPU, whatever the kernel that calls it is compiled for.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(8, 0))

ALL_LANES = 0xFFFFFFFF


def blend_kernel(weight, a, b, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = weight * a[i] + (1.0 - weight) * b[-1 - i]


def diffuse_kernel(old, new, rates, periodic):
    j, i = cuda.grid(2)
    height, width = old.shape
    if i >= height or j >= width:
        return
    if not periodic and (i == 0 or i == height - 1):
        new[i, j] = old[i, j]
        return
    vertical = old[i - 1, j] - 2 * old[i, j] + old[(i + 1) % height, j]
    horizontal = old[i, j - 1] - 2 * old[i, j] + old[i, (j + 1) % width]
    new[i, j] = old[i, j] + rates[0] * vertical + rates[1] * horizontal


def tiled_matmul_kernel(a, b, out):
    left, right = cuda.shared.array((16, 16), float32), cuda.shared.array((16, 17), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], 16):
        left[y, x] = a[row, start + x] if row < a.shape[0] and start + x < a.shape[1] else 0
        right[y, x] = b[start + y, column] if start + y < b.shape[0] and column < b.shape[1] else 0
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = total


def statistics_kernel(samples, counts, sums, extremes, tickets, large):
    mine = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    if t < 32:
        mine[t] = 0
    cuda.syncthreads()
    i = cuda.grid(1)
    if i < samples.size:
        v = samples[i]
        slot = int(math.floor(v)) + 16  # noqa: RUF046 (on the device, floor gives a float)
        cuda.atomic.add(mine, slot, 1)
        cuda.atomic.add(sums, slot, v)
        cuda.atomic.max(extremes, (0, slot), v)
        cuda.atomic.min(extremes, (1, slot), v)
        cuda.atomic.inc(tickets, 0, 99)
        cuda.atomic.xor(tickets, 1, i * i)
        if v > 12:
            large[cuda.atomic.add(tickets, 2, 1)] = i
    cuda.syncthreads()
    if t < 32:
        cuda.atomic.add(counts, t, mine[t])


def warp_kernel(keys, weights, scanned, totals, votes):
    i, lane = cuda.grid(1), cuda.laneid
    running, total, step = keys[i], weights[i], 1
    while step < cuda.warpsize:
        lower = cuda.shfl_up_sync(ALL_LANES, running, step)
        if lane >= step:
            running += lower
        total += cuda.shfl_xor_sync(ALL_LANES, total, step)
        step *= 2
    scanned[i], totals[i] = running, total
    votes[i, 0] = cuda.popc(cuda.ballot_sync(ALL_LANES, keys[i] % 2 == 1) & cuda.lanemask_lt())
    votes[i, 1] = cuda.match_any_sync(ALL_LANES, int32(keys[i] & 7))
    votes[i, 2] = cuda.shfl_sync(ALL_LANES, int32(keys[i] & 0xFFFF), 31 - lane)
    votes[i, 3] = cuda.syncthreads_count(int32(keys[i] > 0))


@cuda.jit("int64(int64, int64)", device=True)
def count_paths(right, down):
    if right == 0 or down == 0:
        return 1
    return count_paths(right - 1, down) + count_paths(right, down - 1)


@cuda.jit(device=True)
def span(row):
    low = high = row[0]
    for v in row[1:]:
        low, high = min(low, v), max(high, v)
    return low, high


def calls_kernel(table, out):
    i = cuda.grid(1)
    if i < len(table):
        low, high = span(table[i])
        quotient, rest = divmod(low * 1000003, high | 1)
        out[i, 0], out[i, 1] = quotient, rest
        out[i, 2] = count_paths(low % 4, high % 5)


def response_kernel(taps, points, pole, response, roots):
    i = cuda.grid(1)
    if i < points.size:
        z, total = points[i], 0j
        for tap in taps:
            total = total * z + tap
        response[i] = total / (z - pole) * cmath.exp(1j * z.conjugate())
        roots[i] = cmath.sqrt(z + 2) * abs(z)


def math_table(xs, ys, out):
    i = cuda.grid(1)
    if i < xs.size:
        x, y = xs[i], ys[i]
        out[0, i] = math.sin(x)
        out[1, i] = math.cos(x)
        out[2, i] = math.exp(x)
        out[3, i] = math.log(y)
        out[4, i] = y**x
        out[5, i] = math.atan2(x, y)
        out[6, i] = math.tanh(x)
        out[7, i] = math.erf(x)
        out[8, i] = math.lgamma(y)
        out[9, i] = math.hypot(x, y)
        out[10, i] = x / math.sqrt(y)
        out[11, i] = math.asinh(x)


def walk_kernel(states, steps, hits, positions):
    i = cuda.grid(1)
    inside, position = 0, float32(0)
    for _ in range(steps):
        if xoroshiro128p_uniform_float64(states, i) < 0.3:
            inside += 1
        position += xoroshiro128p_normal_float32(states, i)
    hits[i], positions[i] = inside, position


RANK_WEIGHTS = np.array([-1, 0, 2, 5, 9, 5, 2, 0, -1], np.int16)
TONE_CURVE = np.sqrt(np.arange(256, dtype=np.float32) / 255)


def rank_filter_kernel(image, weighted, toned):
    weights, curve = cuda.const.array_like(RANK_WEIGHTS), cuda.const.array_like(TONE_CURVE)
    window = cuda.local.array(9, np.uint8)
    x, y = cuda.grid(2)
    if y < toned.shape[0] and x < toned.shape[1]:
        for n in range(9):
            pixel, at = image[y + n // 3, x + n % 3], n
            while at > 0 and window[at - 1] > pixel:
                window[at] = window[at - 1]
                at -= 1
            window[at] = pixel
        total = 0
        for n in range(9):
            total += weights[n] * window[n]
        weighted[y, x], toned[y, x] = total, curve[window[4]]


def plane_sums_kernel(volume, sums):
    partial = cuda.shared.array(0, int64)
    t = (cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y) * cuda.blockDim.x + cuda.threadIdx.x
    plane = volume[cuda.blockIdx.z]
    total = 0
    for y in range(cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y, plane.shape[0], 16):
        for x in range(cuda.threadIdx.x, plane.shape[1], cuda.blockDim.x):
            total += plane[y, x] ** 3
    partial[t] = total
    half = partial.size // 2
    while half:
        cuda.syncthreads()
        if t < half:
            partial[t] += partial[t + half]
        half >>= 1
    if t == 0:
        sums[cuda.blockIdx.z] = partial[0]


def report_kernel(readings, limit):
    i = cuda.grid(1)
    if i == 0:
        print("limit", limit, "over", readings.size, "readings")
    if i < readings.size and readings[i] > limit:
        print("block", cuda.blockIdx.x, "reading", i, "is", readings[i] / 8, i % 2 == 0)


def case(kernel: Callable[..., None], *signature: Any, **options: Any) -> Callable[[], str]:
    return lambda: cuda.compile_ptx(kernel, signature, cc=(8, 0), **options)[0]


def array(element: Any, rank: int = 1, layout: str = "C") -> Any:
    return types.Array(element, rank, layout)


f32s, f64s, s32s, s64s = map(array, (float32, float64, int32, int64))

CASES = {
    "numba/blend_1d": case(blend_kernel, float32, f32s, array(float32, layout="A"), f32s),
    "numba/stencil_2d": case(
        diffuse_kernel, *2 * [array(float64, 2)], types.UniTuple(float64, 2), boolean, lineinfo=True
    ),
    "numba/matmul_shared": case(
        tiled_matmul_kernel, array(float32, 2), array(float32, 2, "F"), array(float32, 2)
    ),
    "numba/atomics": case(statistics_kernel, f32s, s64s, f64s, array(float32, 2), array(uint32), s32s),
    "numba/shuffles": case(warp_kernel, s64s, f64s, s64s, f64s, array(uint32, 2)),
    "numba/device_functions": case(calls_kernel, array(int32, 2), array(int64, 2)),
    "numba/complex_numbers": case(
        response_kernel, array(complex64), array(complex128), complex128, array(complex128), array(complex64)
    ),
    "numba/math_f32": case(math_table, f32s, f32s, array(float32, 2)),
    "numba/math_f64": case(math_table, f64s, f64s, array(float64, 2)),
    "numba/math_fast": case(math_table, f32s, f32s, array(float32, 2), fastmath=True),
    "numba/xoroshiro": case(walk_kernel, array(xoroshiro128p_type), int64, s32s, f32s),
    "numba/local_and_constant": case(rank_filter_kernel, array(uint8, 2), array(int16, 2), array(float32, 2)),
    "numba/dynamic_shared_3d": case(plane_sums_kernel, array(int16, 3), s64s, launch_bounds=256),
    "numba/print": case(report_kernel, f32s, int64),
}
