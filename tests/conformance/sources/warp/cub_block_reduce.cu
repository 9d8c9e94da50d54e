// CUB's BlockReduce with two algorithms, a partial tile and a block of 100 threads.

#include <cub/block/block_reduce.cuh>

extern "C" __global__ void reduce(int valid, const int* x, int* ints, float* reals) {
  using Shuffling = cub::BlockReduce<int, 100>;
  using Raking = cub::BlockReduce<int, 100, cub::BLOCK_REDUCE_RAKING>;
  using Floats = cub::BlockReduce<float, 100>;
  __shared__ Shuffling::TempStorage a;
  __shared__ Raking::TempStorage b;
  __shared__ Floats::TempStorage c;
  int items[4];
  for (int k = 0; k < 4; ++k) items[k] = x[(blockIdx.x * blockDim.x + threadIdx.x) * 4 + k];
  int sum = Shuffling(a).Sum(items), top = Raking(b).Reduce(
                                         items[0], [](int p, int q) { return max(p, q); }, valid);
  float size = Floats(c).Sum(fabsf(items[1] * 0.37f), valid);
  if (threadIdx.x == 0)
    ints[blockIdx.x * 2] = sum, ints[blockIdx.x * 2 + 1] = top, reals[blockIdx.x] = size;
}
