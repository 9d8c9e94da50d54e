// The functions of real numbers that bodies are written with. zl links those whose names start with __nv_.
#pragma once

#include "ops/elements/bodies/body.cuh"

#define LINKED_1(name)                                                                                       \
    extern "C" __device__ __attribute__((const)) f32 __nv_##name##f(f32);                                    \
    extern "C" __device__ __attribute__((const)) f64 __nv_##name(f64);                                       \
    DEVICE f32 name(f32 x) { return __nv_##name##f(x); }                                                     \
    DEVICE f64 name(f64 x) { return __nv_##name(x); }
#define LINKED_2(name, Single, Double)                                                                       \
    extern "C" __device__ __attribute__((const)) f32 __nv_##name##f(f32, Single);                            \
    extern "C" __device__ __attribute__((const)) f64 __nv_##name(f64, Double);                               \
    DEVICE f32 name(f32 x, Single y) { return __nv_##name##f(x, y); }                                        \
    DEVICE f64 name(f64 x, Double y) { return __nv_##name(x, y); }
#define BUILT_IN(name, builtin)                                                                              \
    template <class T> DEVICE T name(T x) { return __builtin_elementwise_##builtin(x); }

// clang-format off
LINKED_1(exp) LINKED_1(exp2) LINKED_1(expm1) LINKED_1(log) LINKED_1(log2) LINKED_1(log10) LINKED_1(log1p)
LINKED_1(sin) LINKED_1(cos) LINKED_1(tan) LINKED_1(asin) LINKED_1(acos) LINKED_1(atan)
LINKED_1(sinh) LINKED_1(cosh) LINKED_1(tanh) LINKED_1(asinh) LINKED_1(acosh) LINKED_1(atanh)
LINKED_1(cbrt) LINKED_1(erf) LINKED_1(erfc) LINKED_1(tgamma) LINKED_1(lgamma)
LINKED_2(atan2, f32, f64) LINKED_2(hypot, f32, f64) LINKED_2(pow, f32, f64) LINKED_2(fmod, f32, f64)
LINKED_2(ldexp, i32, i32)
BUILT_IN(fabs, abs) BUILT_IN(floor, floor) BUILT_IN(ceil, ceil) BUILT_IN(trunc, trunc) BUILT_IN(rint, roundeven)
BUILT_IN(sqrt, sqrt)
    // clang-format on

    template <class T>
    DEVICE T copysign(T size, T sign) {
    return __builtin_elementwise_copysign(size, sign);
}
template <class T> DEVICE bool isnan(T x) { return x != x; }
template <class T> DEVICE bool isinf(T x) { return fabs(x) == T(__builtin_inf()); }
template <class T> DEVICE bool isfinite(T x) { return fabs(x) < T(__builtin_inf()); }

constexpr f32 INFINITE = __builtin_inff(), NOT_A_NUMBER = __builtin_nanf("");
constexpr f64 PI = 3.14159265358979323846, LOG_2 = 0.69314718055994530942, LOG_10 = 2.30258509299404568402;

template <class T> constexpr T LARGEST = sizeof(T) == 4 ? __FLT_MAX__ : __DBL_MAX__;
template <class T> constexpr T LEAST_NORMAL = sizeof(T) == 4 ? __FLT_MIN__ : __DBL_MIN__;

/// The body of zl_ops_add. A factor of 1 keeps an infinite part as it is, and one of 0 keeps a negative zero.
template <class T> DEVICE T weighted_sum(T a, T alpha, T b) {
    T beta = input<3, T>(), constant = input<4, T>(), one = convert<T>(1.0f);
    T sum = alpha == one ? a : alpha * a;
    if (!(beta == T{})) sum = sum + (beta == one ? b : beta * b);
    return constant == T{} ? sum : sum + constant;
}
