// bfloat16 GEMM in two layouts.

#include "wmma_gemm.h"

extern "C" __global__ void layouts(int m, int n, int k, const __nv_bfloat16* a,
                                   const __nv_bfloat16* b, float* rc, float* cr) {
  gemm<16, 16, 16, row_major, col_major, row_major, __nv_bfloat16>(m, n, k, a, b, rc);
  gemm<16, 16, 16, col_major, row_major, col_major, __nv_bfloat16>(m, n, k, a, b, cr);
}
