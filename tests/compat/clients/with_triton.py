"""Triton compiles and launches a vector add, a softmax and a matrix product, on zl's arrays."""

import numpy as np
import triton
import triton.language as tl
import zl


@triton.jit
def add(x, y, to, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(to + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


@triton.jit
def softmax(x, to, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(to + at, powers / tl.sum(powers, 0), column < width)


@triton.jit
def matmul(a, b, to, n, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, TILE):
        k = start + tl.arange(0, TILE)
        total += tl.dot(tl.load(a + rows * n + k[None, :]), tl.load(b + k[:, None] * n + columns))
    tl.store(to + rows * n + columns, total)


x, y = np.random.default_rng(1).standard_normal((2, 64, 64), np.float32)
result = zl.empty(x.shape, np.float32)

add[(4,)](zl.to_device(x), zl.to_device(y), result, x.size, BLOCK=1024)
np.testing.assert_array_equal(result.get(), x + y)

softmax[(64,)](zl.to_device(x), result, 64, BLOCK=128)
np.testing.assert_allclose(result.get(), np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)

a, b = x.astype(np.float16), y.astype(np.float16)
matmul[(2, 2)](zl.to_device(a), zl.to_device(b), result, 64, TILE=32)
np.testing.assert_allclose(result.get(), a.astype(float) @ b.astype(float), atol=1e-3)
print("passed")
