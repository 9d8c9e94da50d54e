// The old reduction that finishes in one warp through volatile shared memory, made safe by __syncwarp.

extern "C" __global__ void reduce(const int* x, int* sums) {
  __shared__ int s[256];
  int t = threadIdx.x;
  s[t] = x[blockIdx.x * 512 + t] + x[blockIdx.x * 512 + 256 + t];
  __syncthreads();
  for (int d = 128; d > 32; d /= 2) {
    if (t < d) s[t] += s[t + d];
    __syncthreads();
  }
  if (t >= 32) return;
  volatile int* w = s;
  int v = w[t];
#pragma unroll
  for (int d = 32; d; d /= 2) {
    v += w[t + d];
    __syncwarp();
    w[t] = v;
    __syncwarp();
  }
  if (t == 0) sums[blockIdx.x] = v;
}
