// TF32 GEMM in two layouts; the operands are rounded explicitly.

#include "wmma_gemm.h"

extern "C" __global__ void layouts(int m, int n, int k, const float* a, const float* b, float* rc,
                                   float* cr) {
  gemm<16, 16, 8, row_major, col_major, row_major, wmma::precision::tf32>(m, n, k, a, b, rc);
  gemm<16, 16, 8, col_major, row_major, col_major, wmma::precision::tf32>(m, n, k, a, b, cr);
}
