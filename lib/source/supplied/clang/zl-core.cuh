// What clang needs to compile any kernel with no CUDA toolkit: qualifiers, vector types and the C library.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#define CUDART_VERSION 12000
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __inline_hint__ inline
#define __maxnreg__(count)
#if __has_attribute(cluster_dims)
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#endif
#include "zl-base.cuh"
#include <stddef.h>

// zl rewrites a __shared__ variable with this where its type has a constructor, which nvcc does not run.
namespace zl_cuda {
template <class Type> union unconstructed {
    Type value;
    __device__ unconstructed() {}
    __device__ ~unconstructed() {}
};
} // namespace zl_cuda
#define ZL_UNCONSTRUCTED(name)                                                                               \
    __shared__ __align__(__alignof__(zl_type_of_##name)) zl_cuda::unconstructed<zl_type_of_##name> zl_##name; \
    zl_type_of_##name &name = zl_##name.value

#define ZL_VECTORS(name, T)                                                                                  \
    struct name##1 { T x; };                                                                                 \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                                     \
    struct name##3 { T x, y, z; };                                                                           \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                          \
    ZL_BOTH name##1 make_##name##1(T x) { return {x}; }                                                      \
    ZL_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }                                              \
    ZL_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                      \
    ZL_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
ZL_VECTORS(char, signed char)
ZL_VECTORS(uchar, unsigned char)
ZL_VECTORS(short, short)
ZL_VECTORS(ushort, unsigned short)
ZL_VECTORS(int, int)
ZL_VECTORS(uint, unsigned)
ZL_VECTORS(long, long)
ZL_VECTORS(ulong, unsigned long)
ZL_VECTORS(longlong, long long)
ZL_VECTORS(ulonglong, unsigned long long)
ZL_VECTORS(float, float)
ZL_VECTORS(double, double)
#define ZL_ALIGNED_VECTOR(name, T, bytes)                                                                    \
    struct __align__(bytes) name##4_##bytes##a { T x, y, z, w; };                                            \
    ZL_BOTH name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w) { return {x, y, z, w}; }
#define ZL_ALIGNED_VECTORS(name, T) ZL_ALIGNED_VECTOR(name, T, 16) ZL_ALIGNED_VECTOR(name, T, 32)
ZL_ALIGNED_VECTORS(long, long) ZL_ALIGNED_VECTORS(ulong, unsigned long) ZL_ALIGNED_VECTORS(double, double)
ZL_ALIGNED_VECTORS(longlong, long long) ZL_ALIGNED_VECTORS(ulonglong, unsigned long long)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

#include <__clang_cuda_builtin_vars.h>
#define ZL_CONVERSIONS(variable)                                                                             \
    __device__ inline __cuda_builtin_##variable##_t::operator dim3() const { return {x, y, z}; }             \
    __device__ inline __cuda_builtin_##variable##_t::operator uint3() const { return {x, y, z}; }
ZL_CONVERSIONS(threadIdx)
ZL_CONVERSIONS(blockIdx)
ZL_CONVERSIONS(blockDim)
ZL_CONVERSIONS(gridDim)

// ---- The C library of a kernel

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t);
__device__ void free(void *);
__device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
}
ZL_DEVICE void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
    __assertfail(text, file, line, function, 1);
}
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition)                                                                                    \
    ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
ZL_DEVICE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
ZL_DEVICE void *memset(void *to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

#define alloca(bytes) __builtin_alloca(bytes)
ZL_DEVICE long clock() { return __nvvm_read_ptx_sreg_clock64(); }
ZL_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }

#define ZL_ALLOCATION(brackets)                                                                              \
    __device__ inline void *operator new brackets(size_t bytes) { return malloc(bytes ? bytes : 1); }        \
    __device__ inline void *operator new brackets(size_t, void *place) noexcept { return place; }            \
    __device__ inline void operator delete brackets(void *block) noexcept { free(block); }                   \
    __device__ inline void operator delete brackets(void *block, size_t) noexcept { free(block); }           \
    __device__ inline void operator delete brackets(void *, void *) noexcept {}
ZL_ALLOCATION() ZL_ALLOCATION([])
extern "C" __device__ inline __attribute__((weak)) void __cxa_pure_virtual() { __builtin_trap(); }

#include "zl-math.cuh"
#include "zl-intrinsics.cuh"
#include "zl-threads.cuh"
