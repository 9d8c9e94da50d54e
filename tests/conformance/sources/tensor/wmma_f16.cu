// Half-precision GEMM with float accumulators, in all four operand layouts.

#include "wmma_gemm.h"

extern "C" __global__ void layouts(int m, int n, int k, const half* a, const half* b, float* rr,
                                   float* rc, float* cr, float* cc) {
  gemm<16, 16, 16, row_major, row_major, row_major, half>(m, n, k, a, b, rr);
  gemm<16, 16, 16, row_major, col_major, row_major, half>(m, n, k, a, b, rc);
  gemm<16, 16, 16, col_major, row_major, col_major, half>(m, n, k, a, b, cr);
  gemm<16, 16, 16, col_major, col_major, col_major, half>(m, n, k, a, b, cc);
}
