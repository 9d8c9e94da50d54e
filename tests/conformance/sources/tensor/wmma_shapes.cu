// The oblong shapes, and half-precision accumulators. Small whole numbers keep every sum exact.

#include "wmma_gemm.h"

extern "C" __global__ void m32n8(int n, const half* a, const half* b, float* c) {
  gemm<32, 8, 16, row_major, col_major, row_major, half>(n, n, n, a, b, c);
}

extern "C" __global__ void m8n32(int n, const half* a, const half* b, half* c) {
  gemm<8, 32, 16, row_major, row_major, row_major, half>(n, n, n, a, b, c);
}

extern "C" __global__ void m16n16(int n, const half* a, const half* b, half* c) {
  gemm<16, 16, 16, row_major, row_major, col_major, half>(n, n, n, a, b, c);
}
