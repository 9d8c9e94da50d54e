// Floating-point formats as bits, and the arithmetic of AMD's manuals that C does not have.
#pragma once
#include "machine/machine.h"
#include <math.h>
#include <string.h>

// As in the MODE register.
typedef enum rounding { ROUND_NEAREST, ROUND_UP, ROUND_DOWN, ROUND_TO_ZERO } rounding;

#define REINTERPRET(name, from, to)                                                                          \
    static inline to name(from value) {                                                                      \
        to result;                                                                                           \
        memcpy(&result, &value, sizeof result);                                                              \
        return result;                                                                                       \
    }
REINTERPRET(float_bits, float, uint32_t)
REINTERPRET(double_bits, double, uint64_t)
REINTERPRET(float_from_bits, uint32_t, float)
REINTERPRET(double_from_bits, uint64_t, double)

/// A signalling NaN stays signalling.
double double_from_half(uint16_t bits);
uint16_t half_from_double(double value, rounding mode);
uint16_t bfloat_from_float(float value);
static inline float float_from_bfloat(uint16_t bits) { return float_from_bits((uint32_t)bits << 16); }

static inline float flush(float value) {
    uint32_t bits = float_bits(value);
    return float_from_bits(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

/// The class of a float with these field widths, as the bit that v_cmp_class tests.
unsigned float_class(uint64_t bits, unsigned exponent_bits, unsigned mantissa_bits);

/// The f32 on one side or the other of `exact`, chosen by `input`: an error of up to 1 ulp.
float approximate(double exact, float input);
/// An f64 within 2^29 ulp of `exact`.
double approximate_double(double exact, double input);
float reciprocal(float value);
double reciprocal_double(double value);
/// The sine of a number of turns, or with `cosine` its cosine.
double sine_of_turns(double turns, bool cosine);

// The steps of division. `bits` is 32 or 64, and f32 values pass through double unchanged.
double divide_scale(double value, double denominator, double numerator, unsigned bits, uint32_t *scaled);
double divide_scaled_fma(double a, double b, double c, unsigned bits);
double divide_fixup(double quotient, double denominator, double numerator, unsigned bits);

/// a * b + c, to be rounded to f16 in `mode`, which is also the host's. That rounding is then the only one.
double fma_for_half(float a, float b, float c, rounding mode);

// The factors are f16 or bf16. The sum is f32, or with `narrow_sum` of the factors' type.
typedef struct dot_format {
    bool bfloat_factors, narrow_sum;
} dot_format;

/// a[0] * b[0] + a[1] * b[1] + addend as gfx11 computes it, which is inexact even on small integers.
double gfx11_dot(const double a[2], const double b[2], double addend, const dot_format *format);

void set_host_rounding(rounding mode);
