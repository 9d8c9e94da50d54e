// Causal attention with an online softmax, head size 32. A warp owns 16 queries and skips the key
// tiles that it cannot see; probabilities go from one mma to the next in registers.

#include "inline_mma.h"

__device__ unsigned pack(float a, float b) {
  half2 h = __floats2half2_rn(a, b);
  return __half_as_ushort(h.x) | unsigned(__half_as_ushort(h.y)) << 16;
}

extern "C" __global__ void attention(float scale_log2, const half* q, const half* k, const half* v,
                                     half* out) {
  __shared__ __align__(16) half qs[64][40], ks[64][40], vs[64][40];
  int t = threadIdx.x, lane = t % 32, first = t / 32 * 16, head = blockIdx.x * 64 * 32;
  for (int i = t; i < 256; i += 128) {
    copy_async(&qs[i / 4][i % 4 * 8], q + head + i * 8);
    copy_async(&ks[i / 4][i % 4 * 8], k + head + i * 8);
    copy_async(&vs[i / 4][i % 4 * 8], v + head + i * 8);
  }
  commit_copies();
  await_copies<0>();
  __syncthreads();
  unsigned fq[2][4], f[4];
  float o[4][4] = {}, top[2] = {-INFINITY, -INFINITY}, sum[2] = {};
#pragma unroll
  for (int p = 0; p < 2; ++p) load_matrices(fq[p], &qs[first + lane % 16][p * 16 + lane / 16 * 8]);
  for (int key = 0; key <= first; key += 16) {
    float s[2][4] = {};
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      load_matrices(f, &ks[key + j * 8 + lane % 8][lane / 8 * 8]);
      mma_16x8x16(s[j], fq[0], f[0], f[1]);
      mma_16x8x16(s[j], fq[1], f[2], f[3]);
    }
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      float peak = top[h];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        float& x = s[e / 2][h * 2 + e % 2];
        x = key + e / 2 * 8 + lane % 4 * 2 + e % 2 <= first + h * 8 + lane / 4 ? x * scale_log2
                                                                               : -INFINITY;
        peak = fmaxf(peak, x);
      }
      peak = fmaxf(peak, __shfl_xor_sync(0xffffffffu, peak, 1));
      peak = fmaxf(peak, __shfl_xor_sync(0xffffffffu, peak, 2));
      float shrink = exp2f(top[h] - peak);
      top[h] = peak;
      sum[h] *= shrink;
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        float& x = s[e / 2][h * 2 + e % 2];
        x = exp2f(x - peak);
        sum[h] += x;
        o[e][h * 2] *= shrink;
        o[e][h * 2 + 1] *= shrink;
      }
    }
    unsigned fp[4] = {pack(s[0][0], s[0][1]), pack(s[0][2], s[0][3]), pack(s[1][0], s[1][1]),
                      pack(s[1][2], s[1][3])};
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      load_transposed(f, &vs[key + lane % 16][j * 16 + lane / 16 * 8]);
      mma_16x8x16(o[j * 2], fp, f[0], f[1]);
      mma_16x8x16(o[j * 2 + 1], fp, f[2], f[3]);
    }
  }
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    sum[h] += __shfl_xor_sync(0xffffffffu, sum[h], 1);
    sum[h] += __shfl_xor_sync(0xffffffffu, sum[h], 2);
#pragma unroll
    for (int j = 0; j < 4; ++j)
      *reinterpret_cast<half2*>(out + head + (first + h * 8 + lane / 4) * 32 + j * 8 +
                                lane % 4 * 2) =
          __floats2half2_rn(o[j][h * 2] / sum[h], o[j][h * 2 + 1] / sum[h]);
  }
}
