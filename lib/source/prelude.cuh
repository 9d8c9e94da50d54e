// What clang needs to compile kernels with no CUDA toolkit: qualifiers, vector types, atomics, warp functions.
#pragma clang system_header

#define __CUDACC__ 1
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
#define ZL_DEVICE static __device__ __forceinline__
#define ZL_BOTH static __host__ __device__ __forceinline__

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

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

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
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

// ---- Waiting and ordering

ZL_DEVICE int __syncthreads_count(int p) { return __nvvm_bar0_popc(p); }
ZL_DEVICE int __syncthreads_and(int p) { return __nvvm_bar0_and(p); }
ZL_DEVICE int __syncthreads_or(int p) { return __nvvm_bar0_or(p); }
ZL_DEVICE void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
ZL_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
ZL_DEVICE void __threadfence() { __nvvm_membar_gl(); }
ZL_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }
ZL_DEVICE void __trap() { asm volatile("trap;"); }
ZL_DEVICE void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
ZL_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
template <class T> ZL_DEVICE T __ldg(const T *address) { return *address; }

// ---- Atomics. The second argument takes its type from the first.

template <class T> struct zl_same { typedef T type; };
#define ZL_ATOMIC(name, builtin)                                                                             \
    template <class T> ZL_DEVICE T name(T *address, typename zl_same<T>::type value) {                       \
        return builtin(address, value, __ATOMIC_RELAXED);                                                    \
    }
ZL_ATOMIC(atomicAdd, __atomic_fetch_add)
ZL_ATOMIC(atomicSub, __atomic_fetch_sub)
ZL_ATOMIC(atomicMin, __atomic_fetch_min)
ZL_ATOMIC(atomicMax, __atomic_fetch_max)
ZL_ATOMIC(atomicAnd, __atomic_fetch_and)
ZL_ATOMIC(atomicOr, __atomic_fetch_or)
ZL_ATOMIC(atomicXor, __atomic_fetch_xor)
template <class T> ZL_DEVICE T atomicExch(T *address, typename zl_same<T>::type value) {
    T old;
    __atomic_exchange(address, &value, &old, __ATOMIC_RELAXED);
    return old;
}
template <class T>
ZL_DEVICE T atomicCAS(T *address, typename zl_same<T>::type expected, typename zl_same<T>::type value) {
    __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
}
ZL_DEVICE unsigned atomicInc(unsigned *address, unsigned top) { return __nvvm_atom_inc_gen_ui(address, top); }
ZL_DEVICE unsigned atomicDec(unsigned *address, unsigned top) { return __nvvm_atom_dec_gen_ui(address, top); }

// ---- Warps. A value of any size is shuffled a word at a time.

#define ZL_SHUFFLE(name, mode, clamp)                                                                        \
    template <class T> ZL_DEVICE T name(unsigned mask, T value, int lane, int width = 32) {                  \
        int words[(sizeof(T) + 3) / 4] = {};                                                                 \
        __builtin_memcpy(words, &value, sizeof(T));                                                          \
        for (int &word : words) word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | clamp); \
        __builtin_memcpy(&value, words, sizeof(T));                                                          \
        return value;                                                                                        \
    }
ZL_SHUFFLE(__shfl_sync, idx, 31)
ZL_SHUFFLE(__shfl_up_sync, up, 0)
ZL_SHUFFLE(__shfl_down_sync, down, 31)
ZL_SHUFFLE(__shfl_xor_sync, bfly, 31)
ZL_DEVICE unsigned __ballot_sync(unsigned mask, int p) { return __nvvm_vote_ballot_sync(mask, p); }
ZL_DEVICE int __all_sync(unsigned mask, int p) { return __nvvm_vote_all_sync(mask, p); }
ZL_DEVICE int __any_sync(unsigned mask, int p) { return __nvvm_vote_any_sync(mask, p); }
ZL_DEVICE unsigned __match_any_sync(unsigned mask, unsigned x) { return __nvvm_match_any_sync_i32(mask, x); }
ZL_DEVICE unsigned __activemask() {
    unsigned mask;
    asm volatile("activemask.b32 %0;" : "=r"(mask));
    return mask;
}

// ---- Integers and bits

ZL_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
ZL_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
ZL_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
ZL_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
ZL_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
ZL_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
ZL_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
ZL_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
ZL_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned s) { return __nvvm_prmt(x, y, s & 0x7777); }
ZL_DEVICE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
ZL_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
ZL_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
ZL_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
ZL_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}
#define ZL_BITS(name, To, From) ZL_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
ZL_BITS(__float_as_int, int, float)
ZL_BITS(__float_as_uint, unsigned, float)
ZL_BITS(__int_as_float, float, int)
ZL_BITS(__uint_as_float, float, unsigned)
ZL_BITS(__double_as_longlong, long long, double)
ZL_BITS(__longlong_as_double, double, long long)

// `b != b` lets a NaN lose, as it does in fmin and fmax.
template <class A, class B, class R = decltype(A() + B())> ZL_BOTH R min(A a, B b) { return R(a) < R(b) || b != b ? a : b; }
template <class A, class B, class R = decltype(A() + B())> ZL_BOTH R max(A a, B b) { return R(a) > R(b) || b != b ? a : b; }
ZL_DEVICE int abs(int x) { return __builtin_abs(x); }
ZL_DEVICE long abs(long x) { return __builtin_labs(x); }
ZL_DEVICE long long abs(long long x) { return __builtin_llabs(x); }
