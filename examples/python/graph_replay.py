"""Captures two steps of heat flow along a rod in a graph, replays it, and checks it against NumPy."""

import argparse

import numpy as np
import zl

SOURCE = """
__global__ void diffuse(const float *old, float *next, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) next[i] = (old[(i + n - 1) % n] + 2 * old[i] + old[(i + 1) % n]) / 4;
}
"""
N = 256

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--replays", type=int, default=500)
replays = parser.parse_args().replays

diffuse = zl.SourceModule(SOURCE).get_function("diffuse")
heat = np.random.default_rng(1).random(N, np.float32)
first, second = zl.to_device(heat), zl.empty(N, np.float32)

graph, stream = zl.Graph(), zl.Stream()
with graph.capture(stream):  # Nothing runs yet.
    diffuse(first, second, N, block=64, grid=N // 64, stream=stream)
    diffuse(second, first, N, block=64, grid=N // 64, stream=stream)

instance = graph.instantiate()
for _ in range(replays):
    instance.launch(stream)
stream.wait()

for _ in range(2 * replays):
    heat[:] = (np.roll(heat, 1) + 2 * heat + np.roll(heat, -1)) / 4
np.testing.assert_allclose(first.get(), heat, rtol=1e-4)
print(f"{replays} replays of {len(graph.nodes)} kernels on {first.device.name}: equal to NumPy's result")
