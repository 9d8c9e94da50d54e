/* CUDA's maths functions. Those that are one instruction are clang's built-ins. The others are names for libdevice's
 * __nv_ functions, which zl supplies when it lowers the PTX. A C++ library that is included later sees these float
 * overloads in std, and so keeps its own for the host. */
#pragma once

#define ZL_NV(name) __asm__("__nv_" #name)
#define ZL_PURE __device__ __attribute__((const, nothrow))
// `parameters` makes the list from a type.
#define ZL_LIBDEVICE(qualifiers, name, parameters)                                                           \
    qualifiers double name parameters(double) ZL_NV(name);                                                   \
    qualifiers float name parameters(float) ZL_NV(name##f);                                                  \
    qualifiers float name##f parameters(float) ZL_NV(name##f);
#define ZL_BUILT_IN(name, parameters, ...)                                                                   \
    ZL_DEVICE double name parameters(double) { return __builtin_##name(__VA_ARGS__); }                       \
    ZL_DEVICE float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); }                      \
    ZL_DEVICE float name##f parameters(float) { return __builtin_##name##f(__VA_ARGS__); }
#define ZL_ONE(Real) (Real x)
#define ZL_TWO(Real) (Real x, Real y)
#define ZL_THREE(Real) (Real x, Real y, Real z)
#define ZL_FOUR(Real) (Real, Real, Real, Real)
#define ZL_ORDER(Real) (int, Real)
#define ZL_EXPONENT(Real) (Real, int)
#define ZL_EXPONENT_OUT(Real) (Real, int *)
#define ZL_WHOLE_OUT(Real) (Real, Real *)
#define ZL_QUOTIENT_OUT(Real) (Real, Real, int *)
#define ZL_BUILT_IN_ONE(name) ZL_BUILT_IN(name, ZL_ONE, x)
#define ZL_BUILT_IN_TWO(name) ZL_BUILT_IN(name, ZL_TWO, x, y)
#define ZL_LIBDEVICE_ONE(name) ZL_LIBDEVICE(ZL_PURE, name, ZL_ONE)
#define ZL_LIBDEVICE_TWO(name) ZL_LIBDEVICE(ZL_PURE, name, ZL_TWO)

ZL_EXACT_UNARY(ZL_BUILT_IN_ONE) ZL_EXACT_BINARY(ZL_BUILT_IN_TWO) ZL_BUILT_IN(fma, ZL_THREE, x, y, z)
ZL_STANDARD_UNARY(ZL_LIBDEVICE_ONE) ZL_CUDA_UNARY(ZL_LIBDEVICE_ONE) ZL_STANDARD_BINARY(ZL_LIBDEVICE_TWO)
ZL_LIBDEVICE_TWO(rhypot)
ZL_LIBDEVICE(ZL_PURE, norm3d, ZL_THREE) ZL_LIBDEVICE(ZL_PURE, rnorm3d, ZL_THREE)
ZL_LIBDEVICE(ZL_PURE, norm4d, ZL_FOUR) ZL_LIBDEVICE(ZL_PURE, rnorm4d, ZL_FOUR)
ZL_LIBDEVICE(ZL_PURE, jn, ZL_ORDER) ZL_LIBDEVICE(ZL_PURE, yn, ZL_ORDER)
ZL_LIBDEVICE(ZL_PURE, ldexp, ZL_EXPONENT) ZL_LIBDEVICE(ZL_PURE, scalbn, ZL_EXPONENT)
ZL_LIBDEVICE(ZL_PURE, powi, ZL_EXPONENT) ZL_LIBDEVICE(__device__, frexp, ZL_EXPONENT_OUT)
ZL_LIBDEVICE(__device__, modf, ZL_WHOLE_OUT) ZL_LIBDEVICE(__device__, remquo, ZL_QUOTIENT_OUT)

// `suffix` is that of the name in C++, and `f` that of libdevice's.
#define ZL_FOR_NAME(Real, suffix, f, letter)                                                                 \
    ZL_DEVICE Real sqrt##suffix(Real x) { return __nvvm_sqrt_rn_##letter(x); }                               \
    ZL_DEVICE long long llrint##suffix(Real x) { return __nvvm_##letter##2ll_rn(x); }                        \
    ZL_DEVICE long long llround##suffix(Real x) { return __nvvm_##letter##2ll_rz(round(x)); }                \
    ZL_DEVICE long lrint##suffix(Real x) { return llrint##suffix(x); }                                       \
    ZL_DEVICE long lround##suffix(Real x) { return llround##suffix(x); }                                     \
    ZL_DEVICE Real scalbln##suffix(Real x, long n) { return scalbn(x, n > 9999 ? 9999 : n < -9999 ? -9999 : int(n)); } \
    ZL_PURE int ilogb##suffix(Real) ZL_NV(ilogb##f);                                                         \
    __device__ void sincos##suffix(Real, Real *, Real *) ZL_NV(sincos##f);                                   \
    __device__ void sincospi##suffix(Real, Real *, Real *) ZL_NV(sincospi##f);
ZL_FOR_NAME(double, , , d) ZL_FOR_NAME(float, , f, f) ZL_FOR_NAME(float, f, f, f)

#define ZL_FOR_TYPE(Real, f)                                                                                 \
    ZL_DEVICE Real abs(Real x) { return fabs(x); }                                                           \
    ZL_PURE Real pow(Real, int) ZL_NV(powi##f);                                                              \
    ZL_DEVICE bool isnan(Real x) { return __builtin_isnan(x); }                                              \
    ZL_DEVICE bool isinf(Real x) { return __builtin_isinf(x); }                                              \
    ZL_DEVICE bool isfinite(Real x) { return __builtin_isfinite(x); }                                        \
    ZL_DEVICE bool signbit(Real x) { return __builtin_signbit(x); }                                          \
    ZL_DEVICE Real nan##f(const char *) { return __builtin_nan##f(""); }                                     \
    __device__ Real norm##f(int, const Real *) ZL_NV(norm##f);                                               \
    __device__ Real rnorm##f(int, const Real *) ZL_NV(rnorm##f);
ZL_FOR_TYPE(double, ) ZL_FOR_TYPE(float, f)
ZL_DEVICE int abs(int x) { return __builtin_abs(x); }
ZL_DEVICE long abs(long x) { return __builtin_labs(x); }
ZL_DEVICE long labs(long x) { return __builtin_labs(x); }
ZL_DEVICE long long abs(long long x) { return __builtin_llabs(x); }
ZL_DEVICE long long llabs(long long x) { return __builtin_llabs(x); }
ZL_DEVICE float fdividef(float x, float y) { return x / y; }
ZL_DEVICE double fdivide(double x, double y) { return x / y; }

// The quick forms. glibc's <math.h> declares some of these names too, for the host.
ZL_DEVICE float __exp2f(float x) { return __nvvm_ex2_approx_f(x); }
ZL_DEVICE float __expf(float x) { return __nvvm_ex2_approx_f(x * 1.44269504f); }
ZL_DEVICE float __exp10f(float x) { return __nvvm_ex2_approx_f(x * 3.32192809f); }
ZL_DEVICE float __log2f(float x) { return __nvvm_lg2_approx_f(x); }
ZL_DEVICE float __logf(float x) { return __nvvm_lg2_approx_f(x) * 0.693147181f; }
ZL_DEVICE float __log10f(float x) { return __nvvm_lg2_approx_f(x) * 0.301029996f; }
ZL_DEVICE float __powf(float x, float y) { return __nvvm_ex2_approx_f(y * __nvvm_lg2_approx_f(x)); }
ZL_DEVICE float __sinf(float x) { return __nvvm_sin_approx_f(x); }
ZL_DEVICE float __cosf(float x) { return __nvvm_cos_approx_f(x); }
ZL_DEVICE void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
ZL_DEVICE float __fdividef(float x, float y) { return __nvvm_div_approx_f(x, y); }
ZL_DEVICE float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
ZL_DEVICE float __saturatef(float x) { return __nvvm_saturate_f(x); }
ZL_PURE float __frsqrt_rn(float) ZL_NV(frsqrt_rn);
ZL_LAZY float __tanhf(float x) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}
