// What nvcc gives a kernel and NVRTC does not. Most headers of the C library add nothing to this.
#pragma once
#pragma nv_diag_suppress 47 // libcu++ defines INFINITY, FLT_MAX and their kin again.
#include "zl-integers.cuh"
#include "zl-math.cuh"

#define ZL_FROM_CUDA(name) using ::cuda::std::name;
typedef long ssize_t;
#define register
namespace std {
typedef decltype(nullptr) nullptr_t;
template <class, class> class basic_istream; // Thrust's headers mention these.
template <class, class> class basic_ostream;
} // namespace std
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
