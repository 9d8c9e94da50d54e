// A 64 x 64 GEMM staged through padded shared memory, 2 x 2 fragments a warp, with an epilogue that
// treats every fragment element alike: D = max(alpha A B + C, 0).

#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void staged(int k, float alpha, const half* a, const half* b, float* c) {
  __shared__ __align__(32) half as[64][48], bs[32][80];
  int t = threadIdx.x, row = t / 64 * 32, col = t / 32 % 2 * 32;
  fragment<accumulator, 16, 16, 16, float> acc[2][2], old;
  for (int i = 0; i < 4; ++i) fill_fragment(acc[i / 2][i % 2], 0.0f);
  for (int k0 = 0; k0 < k; k0 += 32) {
    for (int i = t; i < 256; i += 128) {
      *reinterpret_cast<uint4*>(&as[i / 4][i % 4 * 8]) =
          *reinterpret_cast<const uint4*>(a + i / 4 * k + k0 + i % 4 * 8);
      *reinterpret_cast<uint4*>(&bs[i / 8][i % 8 * 8]) =
          *reinterpret_cast<const uint4*>(b + (k0 + i / 8) * 64 + i % 8 * 8);
    }
    __syncthreads();
    for (int p = 0; p < 32; p += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> fa[2];
      fragment<matrix_b, 16, 16, 16, half, row_major> fb[2];
      for (int i = 0; i < 2; ++i)
        load_matrix_sync(fa[i], &as[row + 16 * i][p], 48),
            load_matrix_sync(fb[i], &bs[p][col + 16 * i], 80);
      for (int i = 0; i < 4; ++i)
        mma_sync(acc[i / 2][i % 2], fa[i / 2], fb[i % 2], acc[i / 2][i % 2]);
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) {
    float* tile = c + (row + i / 2 * 16) * 64 + col + i % 2 * 16;
    load_matrix_sync(old, tile, 64, mem_row_major);
    for (int e = 0; e < old.num_elements; ++e)
      old.x[e] = fmaxf(alpha * acc[i / 2][i % 2].x[e] + old.x[e], 0);
    store_matrix_sync(tile, old, 64, mem_row_major);
  }
}
