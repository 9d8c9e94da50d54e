// CUDA's complex numbers for C.
#pragma once

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define ZL_COMPLEX_FOR_C(Complex, Real, f)                                                                   \
    ZL_BOTH Complex make_##Complex(Real re, Real im) { return {re, im}; }                                    \
    ZL_BOTH Real cuCreal##f(Complex z) { return z.x; }                                                       \
    ZL_BOTH Real cuCimag##f(Complex z) { return z.y; }                                                       \
    ZL_BOTH Real cuCabs##f(Complex z) { return hypot##f(z.x, z.y); }                                         \
    ZL_BOTH Complex cuConj##f(Complex z) { return {z.x, -z.y}; }                                             \
    ZL_BOTH Complex cuCadd##f(Complex z, Complex w) { return {z.x + w.x, z.y + w.y}; }                       \
    ZL_BOTH Complex cuCsub##f(Complex z, Complex w) { return {z.x - w.x, z.y - w.y}; }                       \
    ZL_BOTH Complex cuCmul##f(Complex z, Complex w) { return {z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x}; } \
    ZL_BOTH Complex cuCfma##f(Complex z, Complex w, Complex sum) { return cuCadd##f(cuCmul##f(z, w), sum); } \
    ZL_BOTH Complex cuCdiv##f(Complex z, Complex w) { /* Both are scaled, so that no square overflows. */    \
        const Real size = fabs##f(w.x) + fabs##f(w.y);                                                       \
        w = {w.x / size, w.y / size};                                                                        \
        z = cuCmul##f({z.x / size, z.y / size}, cuConj##f(w));                                               \
        return {z.x / (w.x * w.x + w.y * w.y), z.y / (w.x * w.x + w.y * w.y)};                               \
    }
ZL_COMPLEX_FOR_C(cuFloatComplex, float, f) ZL_COMPLEX_FOR_C(cuDoubleComplex, double, )
ZL_BOTH cuComplex make_cuComplex(float re, float im) { return {re, im}; }
ZL_BOTH cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
ZL_BOTH cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
