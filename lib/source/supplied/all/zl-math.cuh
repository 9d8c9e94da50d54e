/* The lists of CUDA's maths functions, the macros of <math.h>, and the overloads that C++ adds for integers and
 * mixed types. NVRTC has the functions themselves, and zl-libdevice.cuh declares them for clang. */
#pragma once
#include "zl-base.cuh"

#define ZL_EXACT_UNARY(X) X(fabs) X(floor) X(ceil) X(trunc) X(rint) X(nearbyint) X(round)
#define ZL_STANDARD_UNARY(X)                                                                                 \
    X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(cos) X(cosh) X(erf) X(erfc) X(exp) X(exp2)  \
    X(expm1) X(lgamma) X(log) X(log10) X(log1p) X(log2) X(logb) X(sin) X(sinh) X(tan) X(tanh) X(tgamma)
#define ZL_CUDA_UNARY(X)                                                                                     \
    X(cospi) X(cyl_bessel_i0) X(cyl_bessel_i1) X(erfcinv) X(erfcx) X(erfinv) X(exp10) X(j0) X(j1) X(normcdf) \
    X(normcdfinv) X(rcbrt) X(rsqrt) X(sinpi) X(y0) X(y1)
#define ZL_EXACT_BINARY(X) X(copysign) X(fmax) X(fmin)
#define ZL_STANDARD_BINARY(X) X(atan2) X(fdim) X(fmod) X(hypot) X(nextafter) X(pow) X(remainder)
#define ZL_TO_INTEGER(X) X(ilogb) X(llrint) X(llround) X(lrint) X(lround)

#if defined(__clang__) && !defined(__CUDACC_RTC__)
#include "zl-libdevice.cuh"
#endif

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#ifndef __CUDACC_RTC__
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#elif __CUDACC_VER_MAJOR__ >= 13
#define INFINITY (__builtin_bit_cast(float, 0x7f800000))
#define NAN (__builtin_bit_cast(float, 0x7fc00000))
#else
#define INFINITY (__int_as_float(0x7f800000))
#define NAN (__int_as_float(0x7fc00000))
#endif
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALF INFINITY

extern "C++" {
// `call` uses the function by its float name if the type Real is float.
#define ZL_CALL(name, as_float, as_double) (sizeof(Real) == sizeof(float) ? ::name##f as_float : ::name as_double)
#define ZL_ANY_ONE template <class First, class Real = zl_cuda::real_of<First>> ZL_DEVICE
#define ZL_ANY_TWO template <class First, class Second, class Real = zl_cuda::real_of<First, Second>> ZL_DEVICE
#define ZL_PROMOTE_ONE(name) ZL_ANY_ONE Real name(First x) { return ZL_CALL(name, (float(x)), (double(x))); }
#define ZL_PROMOTE_TWO(name)                                                                                 \
    ZL_ANY_TWO Real name(First x, Second y) { return ZL_CALL(name, (float(x), float(y)), (double(x), double(y))); }
#define ZL_PROMOTE_TO_INTEGER(name)                                                                          \
    ZL_ANY_ONE decltype(::name(0.0)) name(First x) { return ZL_CALL(name, (float(x)), (double(x))); }
#define ZL_PROMOTE_SCALING(name, Exponent)                                                                   \
    ZL_ANY_ONE Real name(First x, Exponent n) { return ZL_CALL(name, (float(x), n), (double(x), n)); }
#define ZL_PROMOTE_TEST(name) ZL_ANY_ONE bool name(First x) { return ::name(Real(x)); }
#define ZL_COMPARISON(name, test) ZL_ANY_TWO bool name(First x, Second y) { return test; }

ZL_EXACT_UNARY(ZL_PROMOTE_ONE) ZL_STANDARD_UNARY(ZL_PROMOTE_ONE) ZL_CUDA_UNARY(ZL_PROMOTE_ONE) ZL_PROMOTE_ONE(sqrt)
ZL_EXACT_BINARY(ZL_PROMOTE_TWO) ZL_STANDARD_BINARY(ZL_PROMOTE_TWO) ZL_TO_INTEGER(ZL_PROMOTE_TO_INTEGER)
ZL_PROMOTE_SCALING(ldexp, int) ZL_PROMOTE_SCALING(scalbn, int) ZL_PROMOTE_SCALING(scalbln, long)
ZL_PROMOTE_SCALING(frexp, int *)
ZL_PROMOTE_TEST(isnan) ZL_PROMOTE_TEST(isinf) ZL_PROMOTE_TEST(isfinite) ZL_PROMOTE_TEST(signbit)
ZL_COMPARISON(isgreater, x > y) ZL_COMPARISON(isgreaterequal, x >= y) ZL_COMPARISON(isless, x < y)
ZL_COMPARISON(islessequal, x <= y) ZL_COMPARISON(islessgreater, x < y || x > y)
ZL_COMPARISON(isunordered, x != x || y != y)

template <class First, class Second, class Third, class Real = zl_cuda::real_of<First, Second, Third>>
ZL_DEVICE Real fma(First x, Second y, Third z) {
    return ZL_CALL(fma, (float(x), float(y), float(z)), (double(x), double(y), double(z)));
}
ZL_ANY_ONE int fpclassify(First x) {
    const Real least = sizeof(Real) == sizeof(float) ? 1.17549435082228751e-38 : 2.2250738585072014e-308;
    return ::isnan(x) ? 0 : ::isinf(x) ? 1 : x == 0 ? 2 : ::fabs(x) < least ? 3 : 4; // FP_NAN to FP_NORMAL
}
ZL_ANY_ONE bool isnormal(First x) { return ::fpclassify(x) == 4; }

// `b != b` lets a NaN lose, as it does in fmin and fmax.
#define ZL_ANY_EXTREME(name, beats)                                                                          \
    template <class First, class Second, class Both = decltype(First() + Second()), class = zl_cuda::real_of<Both>> \
    ZL_BOTH Both name(First a, Second b) { return Both(a) beats Both(b) || b != b ? Both(a) : Both(b); }
ZL_ANY_EXTREME(min, <) ZL_ANY_EXTREME(max, >)

namespace std {
#define ZL_IN_STD(name) using ::name; using ::name##f;
ZL_EXACT_UNARY(ZL_IN_STD) ZL_STANDARD_UNARY(ZL_IN_STD) ZL_EXACT_BINARY(ZL_IN_STD) ZL_STANDARD_BINARY(ZL_IN_STD)
ZL_TO_INTEGER(ZL_IN_STD) ZL_IN_STD(sqrt) ZL_IN_STD(fma) ZL_IN_STD(ldexp) ZL_IN_STD(scalbn) ZL_IN_STD(scalbln)
ZL_IN_STD(frexp) ZL_IN_STD(modf) ZL_IN_STD(remquo) ZL_IN_STD(nan)
using ::abs; using ::labs; using ::llabs; using ::isnan; using ::isinf; using ::isfinite; using ::signbit;
using ::isgreater; using ::isgreaterequal; using ::isless; using ::islessequal; using ::islessgreater;
using ::isunordered; using ::fpclassify; using ::isnormal;
using ::size_t; using ::ptrdiff_t; using ::printf; using ::malloc; using ::free; using ::memcpy; using ::memset;
} // namespace std

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
}
