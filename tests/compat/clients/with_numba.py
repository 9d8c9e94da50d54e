"""Numba: shared memory and atomics, @vectorize, @cuda.reduce, and a grid that synchronises."""

import numpy as np
from numba import cuda, vectorize

x = np.random.default_rng(1).integers(0, 16, 2000).astype(np.int32)


@cuda.jit
def histogram(values, counts):
    own = cuda.shared.array(16, np.int32)
    if cuda.threadIdx.x < 16:
        own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    if cuda.grid(1) < values.size:
        cuda.atomic.add(own, values[cuda.grid(1)], 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 16:
        cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])


counts = cuda.to_device(np.zeros(16, np.int32))
histogram[16, 128](cuda.to_device(x), counts)
np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(x))


@vectorize(["float32(int32, float32)"], target="cuda")
def scaled(value, factor):
    return value * factor + 1


np.testing.assert_array_equal(scaled(x, np.float32(0.5)), x * 0.5 + 1)
assert cuda.reduce(lambda a, b: a + b)(x) == x.sum()


@cuda.jit
def reverse(values):
    taken = values[values.size - 1 - cuda.grid(1)]
    cuda.cg.this_grid().sync()
    values[cuda.grid(1)] = taken


blocks = min(2, cuda.get_current_device().MULTIPROCESSOR_COUNT)
values = cuda.to_device(x[: blocks * 64])
reverse[blocks, 64](values)
np.testing.assert_array_equal(values.copy_to_host(), x[: blocks * 64][::-1])
print("passed")
