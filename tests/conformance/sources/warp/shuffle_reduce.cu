// Shuffle reductions of 32-bit, 64-bit and paired values, and a block sum built from them.

template <class T>
__device__ T sum_down(T v) {
  for (int d = warpSize / 2; d; d /= 2) v += __shfl_down_sync(0xffffffffu, v, d);
  return v;
}

extern "C" __global__ void reduce(const int* x, int* sums, int2* best, long long* wide,
                                  double* means) {
  __shared__ int partial[8];
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize, v = x[i], top = v,
      where = i, sum = sum_down(v);
  long long squares = (long long)v * v;
  double mean = sum_down(v / 32.0);
  for (int m = 1; m < 32; m *= 2) {
    int other = __shfl_xor_sync(0xffffffffu, top, m), at = __shfl_xor_sync(0xffffffffu, where, m);
    if (other > top || (other == top && at < where)) top = other, where = at;
    squares += __shfl_xor_sync(0xffffffffu, squares, m);
  }
  wide[i] = squares - v;
  if (lane == 0) partial[threadIdx.x / 32] = sum, best[i / 32] = {top, where}, means[i / 32] = mean;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = sum_down(lane < 8 ? partial[lane] : 0);
    if (lane == 0) sums[blockIdx.x] = sum;
  }
}
