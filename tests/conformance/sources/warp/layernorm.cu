// Layer normalisation of half-precision rows with Welford's method, one block of three warps a row.

#include <cuda_fp16.h>

struct Moments {
  float count, mean, spread;
};

__device__ Moments merge(Moments a, Moments b) {
  float n = a.count + b.count, delta = b.mean - a.mean, share = n > 0 ? b.count / n : 0;
  return {n, a.mean + delta * share, a.spread + b.spread + delta * delta * a.count * share};
}

extern "C" __global__ void layernorm(int pairs, float epsilon, const half2* x, const half2* gamma,
                                     const half2* beta, half2* y, float2* stats) {
  __shared__ Moments partial[3];
  x += blockIdx.x * pairs, y += blockIdx.x * pairs;
  Moments m = {};
  for (int i = threadIdx.x; i < pairs; i += 96) {
    float2 v = __half22float2(x[i]);
    m = merge(merge(m, {1, v.x, 0}), {1, v.y, 0});
  }
  for (int d = 16; d; d /= 2)
    m = merge(m,
              {__shfl_down_sync(0xffffffffu, m.count, d), __shfl_down_sync(0xffffffffu, m.mean, d),
               __shfl_down_sync(0xffffffffu, m.spread, d)});
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = m;
  __syncthreads();
  m = merge(merge(partial[0], partial[1]), partial[2]);
  float scale = rsqrtf(m.spread / m.count + epsilon);
  for (int i = threadIdx.x; i < pairs; i += 96) {
    float2 v = __half22float2(x[i]), g = __half22float2(gamma[i]), b = __half22float2(beta[i]);
    y[i] =
        __floats2half2_rn((v.x - m.mean) * scale * g.x + b.x, (v.y - m.mean) * scale * g.y + b.y);
  }
  if (threadIdx.x == 0) stats[blockIdx.x] = {m.mean, scale};
}
