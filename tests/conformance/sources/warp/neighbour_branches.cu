// Each warp of a block takes its own branch, and every branch shuffles or votes with a full mask.

extern "C" __global__ void branches(const unsigned* x, unsigned* out) {
  __shared__ unsigned s[224];
  int t = threadIdx.x;
  unsigned v = x[blockIdx.x * blockDim.x + threadIdx.x];
  switch ((t / 32 + blockIdx.x) % 5) {
    case 0:
      for (int m = 16; m; m /= 2) v += __shfl_xor_sync(0xffffffffu, v, m);
      break;
    case 1:
      v ^= __ballot_sync(0xffffffffu, v & 4);
      break;
    case 2:
      s[t] = v;
      __syncwarp();
      v -= s[t ^ 31];
      __syncwarp();
      break;
    case 3:
      if (__any_sync(0xffffffffu, v % 40 == 0))
        v += __shfl_up_sync(0xffffffffu, v, 1);
      else
        v -= __shfl_down_sync(0xffffffffu, v, 2);
      break;
  }
  s[t] = v;
  __syncthreads();
  v += s[(t + 32) % 224];
  if (t & 32)
    v *= __shfl_sync(0xffffffffu, v, 0) | 1;
  else
    v ^= __shfl_sync(0xffffffffu, v, 31) >> 1;
  out[blockIdx.x * blockDim.x + threadIdx.x] = v;
}
