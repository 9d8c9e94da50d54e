// CUB's BlockRadixSort: stable key-value pairs, then floats in descending order.

#include <cub/block/block_radix_sort.cuh>

extern "C" __global__ void sort(unsigned* keys, int* order, float* reals) {
  using Pairs = cub::BlockRadixSort<unsigned, 128, 4, int>;
  using Floats = cub::BlockRadixSort<float, 128, 4>;

  __shared__ union {
    Pairs::TempStorage pairs;
    Floats::TempStorage floats;
  } temp;

  unsigned k[4];
  int v[4], t = threadIdx.x;
  float f[4];
  for (int j = 0; j < 4; ++j) k[j] = keys[t * 4 + j], v[j] = t * 4 + j, f[j] = reals[t * 4 + j];
  Pairs(temp.pairs).Sort(k, v, 0, 12);
  __syncthreads();
  Floats(temp.floats).SortDescendingBlockedToStriped(f);
  for (int j = 0; j < 4; ++j)
    keys[t * 4 + j] = k[j], order[t * 4 + j] = v[j], reals[j * 128 + t] = f[j];
}
