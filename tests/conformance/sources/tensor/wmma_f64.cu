// Double-precision GEMM.

#include "wmma_gemm.h"

extern "C" __global__ void dgemm(int m, int n, int k, const double* a, const double* b, double* c) {
  gemm<8, 8, 4, row_major, col_major, row_major, double>(m, n, k, a, b, c);
}
