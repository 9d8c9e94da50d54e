// A block scan from warp scans, one of which uses the shuffle's predicate result, and a segmented
// scan steered by a ballot.

__device__ unsigned inclusive(unsigned v) {
#pragma unroll
  for (int d = 1; d < 32; d *= 2)
    asm volatile(
        "{ .reg .u32 t; .reg .pred p; shfl.sync.up.b32 t|p, %0, %1, 0, -1; @p add.u32 %0, %0, t; }"
        : "+r"(v)
        : "r"(d));
  return v;
}

extern "C" __global__ void scan(const unsigned* x, unsigned* scanned, unsigned* segmented) {
  __shared__ unsigned totals[7];
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned v = x[i], running = inclusive(v), up_to_me;
  if (lane == 31) totals[warp] = running;
  __syncthreads();
  unsigned before =
      __shfl_sync(0xffffffffu, inclusive(lane < 7 ? totals[lane] : 0), max(warp - 1, 0));
  scanned[i] = running + (warp ? before : 0);
  asm("mov.u32 %0, %%lanemask_le;" : "=r"(up_to_me));
  int head = 31 - __clz((__ballot_sync(0xffffffffu, v % 5 == 0) | 1) & up_to_me);
  for (int d = 1; d < 32; d *= 2) {
    unsigned left = __shfl_up_sync(0xffffffffu, v, d);
    if (lane - d >= head) v += left;
  }
  segmented[i] = v;
}
