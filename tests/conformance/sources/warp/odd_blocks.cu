// Blocks whose last warp is partial or whose warp count is odd, in one, two and three dimensions.
// Warps are runs of 32 threads in x-major order.

extern "C" __global__ void odd_blocks(const unsigned* x, uint4* out) {
  __shared__ unsigned sums[5];
  int size = blockDim.x * blockDim.y * blockDim.z,
      t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x,
      lanes = min(32, size - t / 32 * 32), lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  unsigned mask = 0xffffffffu >> (32 - lanes), v = x[blockIdx.x * size + t], sum = v, total = 0;
  for (int d = 16; d; d /= 2) {
    unsigned other = __shfl_sync(mask, sum, min(lane + d, lanes - 1));
    if (lane + d < lanes) sum += other;
  }
  if (lane == 0) sums[t / 32] = sum;
  __syncthreads();
  for (int w = 0; w * 32 < size; ++w) total = total * 3 + sums[w];
  out[blockIdx.x * size + t] = {unsigned(lane), __ballot_sync(mask, v & 1),
                                __shfl_sync(mask, v, (lane + 1) % lanes), total};
}
