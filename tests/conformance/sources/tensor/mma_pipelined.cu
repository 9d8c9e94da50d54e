// C = A B with a three-stage cp.async pipeline, swizzled shared tiles, ldmatrix and mma.sync.
// A block makes 64 x 64; rows past m are zero-filled. k is a multiple of 32.

#include "inline_mma.h"

struct Stage {
  half a[64 * 32], b[32 * 64];

  __device__ half* a_at(int row, int chunk) { return a + row * 32 + (chunk ^ (row >> 1 & 3)) * 8; }

  __device__ half* b_at(int row, int chunk) { return b + row * 64 + (chunk ^ (row & 7)) * 8; }
};

extern "C" __global__ void gemm(int m, int n, int k, const half* a, const half* b, float* c) {
  extern __shared__ __align__(128) Stage stages[];
  int t = threadIdx.x, lane = t % 32, row0 = blockIdx.y * 64, col0 = blockIdx.x * 64,
      wr = t / 64 * 32, wc = t / 32 % 2 * 32, tiles = k / 32;
  auto fetch = [&](int tile) {
    Stage& s = stages[tile % 3];
    if (tile < tiles)
      for (int i = t; i < 256; i += 128) {
        int row = row0 + i / 4;
        copy_async(s.a_at(i / 4, i % 4), a + min(row, m - 1) * k + tile * 32 + i % 4 * 8, row < m);
        copy_async(s.b_at(i / 8, i % 8), b + (tile * 32 + i / 8) * n + col0 + i % 8 * 8);
      }
    commit_copies();
  };
  float acc[2][4][4] = {};
  fetch(0);
  fetch(1);
  for (int tile = 0; tile < tiles; ++tile) {
    await_copies<1>();
    __syncthreads();
    fetch(tile + 2);
    Stage& s = stages[tile % 3];
#pragma unroll
    for (int p = 0; p < 2; ++p) {
      unsigned fa[2][4], fb[2][4];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        load_matrices(fa[i], s.a_at(wr + i * 16 + lane % 16, p * 2 + lane / 16));
        load_transposed(fb[i], s.b_at(p * 16 + lane % 16, wc / 8 + i * 2 + lane / 16));
      }
#pragma unroll
      for (int i = 0; i < 8; ++i)
        mma_16x8x16(acc[i / 4][i % 4], fa[i / 4], fb[i % 4 / 2][i % 2 * 2],
                    fb[i % 4 / 2][i % 2 * 2 + 1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    int row = row0 + wr + i / 8 * 16 + i % 2 * 8 + lane / 4, j = i / 2 % 4;
    const float* d = acc[i / 8][j] + i % 2 * 2;
    if (row < m)
      *reinterpret_cast<float2*>(c + row * n + col0 + wc + j * 8 + lane % 4 * 2) = {d[0], d[1]};
  }
}
