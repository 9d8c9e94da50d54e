"""Multiplies matrices with a tiled template kernel, times it, and checks it against NumPy."""

import argparse

import numpy as np
import zl

SOURCE = """
template <typename T, int TILE> __global__ void multiply(const T *a, const T *b, T *c, int n) {
    __shared__ T a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    T sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
"""
TILE = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=500)
n = parser.parse_args().size

name = f"multiply<float, {TILE}>"
multiply = zl.SourceModule(SOURCE, name_expressions=[name]).get_function(name)
multiply.prepare((TILE, TILE))  # So that the timing leaves the compiling out.

a, b = np.random.default_rng(1).random((2, n, n), np.float32)
left, right, product = zl.to_device(a), zl.to_device(b), zl.empty((n, n), np.float32)
tiles = (n + TILE - 1) // TILE
with zl.Timer() as timer:
    multiply(left, right, product, n, block=(TILE, TILE), grid=(tiles, tiles))

np.testing.assert_allclose(product.get(), a @ b, rtol=1e-4)
print(f"{n} x {n} on {product.device.name}: {timer.milliseconds:.2f} ms, and equal to NumPy's result")
