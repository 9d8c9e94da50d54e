// Since sm_70, lanes that name each other in a mask meet even from different branches: at
// __syncwarp, at shuffles, and inside a function reached from two call sites.

__device__ __noinline__ unsigned neighbour(unsigned v) {
  return __shfl_xor_sync(0xffffffffu, v, 1);
}

extern "C" __global__ void meet(const unsigned* x, unsigned* out) {
  __shared__ unsigned s[96];
  int t = threadIdx.x;
  unsigned v = x[t];
  if (v & 1) {
    s[t] = v / (t + 1);
    __syncwarp();
    out[t] = s[t ^ 5] + 1;
  } else {
    s[t] = x[v % 96];
    __syncwarp();
    out[t] = s[t ^ 18] * 3;
  }
  if (v & 2)
    out[96 + t] = __shfl_sync(0xffffffffu, v * 5, 3) % (t + 7);
  else
    out[96 + t] = x[__shfl_sync(0xffffffffu, ~v, 31 - t % 32) % 96];
  if (v & 4)
    out[192 + t] = neighbour(v >> 3) / (t + 2);
  else
    out[192 + t] = x[neighbour(v + t) % 96];
}
