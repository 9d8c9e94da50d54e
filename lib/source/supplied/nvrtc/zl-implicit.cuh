// What nvcc gives a kernel and NVRTC does not. Most headers of the C library add nothing to this.
#pragma once
#pragma nv_diag_suppress 47 // libcu++ defines INFINITY, FLT_MAX and their kin again.
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/climits>
#include <cuda/std/cstdint>
#define ZL_INTEGERS_IN_STD(bits)                                                                             \
    using ::int##bits##_t; using ::uint##bits##_t; using ::int_fast##bits##_t; using ::uint_fast##bits##_t;  \
    using ::int_least##bits##_t; using ::uint_least##bits##_t;
namespace std {
ZL_INTEGERS_IN_STD(8) ZL_INTEGERS_IN_STD(16) ZL_INTEGERS_IN_STD(32) ZL_INTEGERS_IN_STD(64)
using ::intptr_t; using ::uintptr_t; using ::intmax_t; using ::uintmax_t;
} // namespace std
#endif

#include "zl-math.cuh"
#if __CUDACC_VER_MAJOR__ >= 12
#include "zl-references.cuh"
#endif

#define ZL_FROM_CUDA(name) using ::cuda::std::name;
typedef long ssize_t;
namespace std { typedef decltype(nullptr) nullptr_t; }
#ifndef offsetof
#define offsetof(Type, member) ((size_t) & ((Type *)0)->member)
#endif
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define CLOCKS_PER_SEC 1000000L
