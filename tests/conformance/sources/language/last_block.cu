// A grid-wide reduction in one launch: each block publishes its sum behind __threadfence, and
// whichever block finishes last adds them up. The counter wraps, ready for the second launch.

__device__ unsigned finished;

__device__ unsigned long long block_sum(unsigned long long v) {
  __shared__ unsigned long long s[64];
  s[threadIdx.x] = v;
  __syncthreads();
  for (int d = 32; d; d /= 2) {
    if (threadIdx.x < d) s[threadIdx.x] += s[threadIdx.x + d];
    __syncthreads();
  }
  v = s[0];
  __syncthreads();
  return v;
}

extern "C" __global__ void reduce(int n, const unsigned* x, volatile unsigned long long* partial,
                                  unsigned long long* total) {
  __shared__ bool last;
  unsigned long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(&finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!last) return;
  sum = block_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
  if (threadIdx.x == 0) *total = sum;
}
