// Signed and unsigned 8-bit GEMM.

#include "wmma_gemm.h"

extern "C" __global__ void bytes_gemm(int m, int n, int k, const signed char* a,
                                      const signed char* b, int* c, int* d) {
  using Byte = unsigned char;
  gemm<16, 16, 16, row_major, col_major, row_major, signed char>(m, n, k, a, b, c);
  gemm<16, 16, 16, col_major, row_major, row_major, Byte>(m, n, k, reinterpret_cast<const Byte*>(a),
                                                          reinterpret_cast<const Byte*>(b), d);
}
