"""tinygrad's TinyJit, which builds a graph node by node and changes its instance before each launch."""

import os

os.environ["DEV"] = "CUDA"

import numpy as np
from tinygrad import Tensor, TinyJit
from tinygrad.runtime.graph.cuda import CUDAGraph

replays = []
replay = CUDAGraph.__call__
CUDAGraph.__call__ = lambda *args, **options: replays.append(1) or replay(*args, **options)


@TinyJit
def step(a, b):
    left, right = (a @ b).relu().realize(), (a * 2 + 1).realize()
    return (left + right).sum(axis=1).realize()


random = np.random.default_rng(1)
for _ in range(5):  # The first call runs the kernels, the second records them, and the rest replay.
    a, b = random.standard_normal((2, 16, 16), np.float32)
    expected = (np.maximum(a @ b, 0) + a * 2 + 1).sum(axis=1)
    np.testing.assert_allclose(step(Tensor(a).realize(), Tensor(b).realize()).numpy(), expected, atol=1e-3)
assert len(replays) >= 3
print("passed")
