/* The functions that come from libclc. The other files have those that it lacks, those in which it misses
 * CUDA's bound (exp, pow, tgamma, sinpi, cospi, erfcf, ldexp and the remainders), the logarithms and sines
 * that those need anyway, and erf and tanhf, which take it over three times the instructions of NVIDIA's. */
#pragma once
#include "base.hpp"

// OpenCL's overloads have the names that C++ would give them.
#define DECLARE_UNARY(length, name)                                                                          \
    namespace libclc {                                                                                       \
    float name(float) asm("_Z" #length #name "f");                                                           \
    double name(double) asm("_Z" #length #name "d");                                                         \
    }
#define UNARY(length, name) DECLARE_UNARY(length, name) BOTH(T, name, (T x), libclc::name(x))
// In f64 these lose the sign of a zero.
#define ODD(length, name)                                                                                    \
    DECLARE_UNARY(length, name) BOTH(T, name, (T x), (x == 0 && is_double<T>) ? x : libclc::name(x))
// A NaN would be their index into a table.
#define HYPERBOLIC(length, name)                                                                             \
    DECLARE_UNARY(length, name) BOTH(T, name, (T x), is_nan(x) ? x : libclc::name(x))
#define BINARY(length, name)                                                                                 \
    namespace libclc {                                                                                       \
    float name(float, float) asm("_Z" #length #name "ff");                                                   \
    double name(double, double) asm("_Z" #length #name "dd");                                                \
    }                                                                                                        \
    BOTH(T, name, (T x, T y), libclc::name(x, y))

UNARY(4, acos)
UNARY(5, acosh)
UNARY(5, asinh)
UNARY(5, atanh)
UNARY(4, cbrt)
UNARY(5, log1p)
UNARY(4, logb)
ODD(4, asin)
ODD(4, atan)
ODD(5, expm1)
HYPERBOLIC(4, cosh)
HYPERBOLIC(4, sinh)
BINARY(5, atan2)
BINARY(4, fdim)
BINARY(5, hypot)
BINARY(9, nextafter)
DECLARE_UNARY(3, tan)
DECLARE_UNARY(4, tanh)
DECLARE_UNARY(4, erfc)
DECLARE_UNARY(6, lgamma)

namespace libclc {
float frexp(float, int *) asm("_Z5frexpfPi");
double frexp(double, int *) asm("_Z5frexpdPi");
float modf(float, float *) asm("_Z4modffPf");
double modf(double, double *) asm("_Z4modfdPd");
int ilogb(float) asm("_Z5ilogbf");
int ilogb(double) asm("_Z5ilogbd");
} // namespace libclc

BOTH(T, frexp, (T x, int *exponent), libclc::frexp(x, exponent))
BOTH(T, modf, (T x, T *whole), libclc::modf(x, whole))
BOTH(int, ilogb, (T x), is_nan(x) ? -__INT_MAX__ - 1 : libclc::ilogb(x))
