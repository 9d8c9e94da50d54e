// Conversions of 16-bit floats, approximate functions, and the special steps of division.
#include "numbers.h"
#include <fenv.h>
#include <float.h>

void set_host_rounding(rounding mode) {
    static const int host_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fesetround(host_modes[mode]);
}

double double_from_half(uint16_t bits) {
    uint64_t sign = (uint64_t)(bits >> 15) << 63, exponent = bits >> 10 & 31, mantissa = bits & 1023;
    if (!exponent) return double_from_bits(sign | double_bits((int)mantissa * 0x1p-24));
    return double_from_bits(sign | (exponent == 31 ? 2047 : exponent + 1023 - 15) << 52 | mantissa << 42);
}

uint16_t half_from_double(double value, rounding mode) {
    enum { INFINITE = 0x7c00 };
    uint64_t bits = double_bits(value), mantissa = (bits & low_bits(52)) | 1ULL << 52;
    unsigned sign = bits >> 63 << 15;
    int exponent = (int)(bits >> 52 & 2047) - 1023;
    if (isnan(value)) return sign | 0x7e00 | (mantissa >> 42 & 1023);
    if (isinf(value)) return sign | INFINITE;
    if (!(bits << 1)) return sign;
    bool away = mode == (sign ? ROUND_DOWN : ROUND_UP);
    if (exponent > 15) return sign | (away || mode == ROUND_NEAREST ? INFINITE : INFINITE - 1);
    if (exponent < -25) return sign | away;
    unsigned dropped = exponent < -14 ? 28 - exponent : 42;
    unsigned kept = (mantissa >> dropped) + (exponent < -14 ? 0 : (exponent + 14) << 10);
    uint64_t rest = mantissa & low_bits(dropped), tie = 1ULL << (dropped - 1);
    return sign | (kept + (mode == ROUND_NEAREST ? rest + (kept & 1) > tie : away && rest));
}

uint16_t bfloat_from_float(float value) {
    uint32_t bits = float_bits(value);
    return isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// The product is exact. Rounding the sum to odd keeps it off a tie that the true sum is not on.
double fma_for_half(float a, float b, float c, rounding mode) {
    double product = (double)a * b, sum = product + c;
    if (mode != ROUND_NEAREST || !isfinite(sum) || double_bits(sum) & 1) return sum;
    double from_c = sum - product, error = (product - (sum - from_c)) + (c - from_c);
    return error == 0 ? sum : nextafter(sum, error * INFINITY);
}

unsigned float_class(uint64_t bits, unsigned exponent_bits, unsigned mantissa_bits) {
    uint64_t mantissa = bits & low_bits(mantissa_bits);
    uint64_t exponent = bits >> mantissa_bits & low_bits(exponent_bits);
    bool negative = bits >> (exponent_bits + mantissa_bits) & 1,
         special = exponent == low_bits(exponent_bits);
    if (special && mantissa) return 1U << (mantissa >> (mantissa_bits - 1));
    unsigned magnitude = special ? 3 : exponent ? 2 : mantissa ? 1 : 0;
    return 1U << (negative ? 5 - magnitude : 6 + magnitude);
}

// As on hardware, the same input always gives the same result.
static uint64_t dice_for(uint64_t input) {
    uint64_t state = input ^ gpu.seed << 32;
    return next_random(&state);
}

float approximate(double exact, float input) {
    float nearest = flush((float)exact);
    if (!isnormal(nearest) || nearest == exact || dice_for(float_bits(input) << 1) & 1) return nearest;
    float other = float_from_bits(float_bits(nearest) + (fabs(exact) > fabsf(nearest) ? 1 : -1));
    return isnormal(other) ? other : nearest;
}

double approximate_double(double exact, double input) {
    if (!isnormal(exact) || !(double_bits(exact) & low_bits(29))) return exact;
    return double_from_bits(double_bits(exact) ^ (dice_for(double_bits(input) << 1) & low_bits(29)));
}

// AMD documents that Newton's steps from its reciprocal end correctly rounded. For a mantissa of all ones
// they do so only from the correctly rounded start (Markstein), so that one gets no error.
float reciprocal(float value) {
    double exact = 1.0 / flush(value);
    return ~float_bits(value) & low_bits(23) ? approximate(exact, value) : flush((float)exact);
}

double reciprocal_double(double value) {
    return ~double_bits(value) & low_bits(52) ? approximate_double(1 / value, value) : 1 / value;
}

double sine_of_turns(double turns, bool cosine) {
    if (!isfinite(turns)) return -NAN;
    if (turns == 0) return cosine ? 1 : turns;
    double quarters = 4 * (turns - round(turns)), quadrant = round(quarters);
    double angle = (quarters - quadrant) * M_PI_2;
    unsigned phase = ((int)quadrant + 4 + cosine) % 4;
    double value = phase % 2 ? cos(angle) : sin(angle);
    return phase < 2 ? value : 0 - value;
}

static int exponent_field(double value, unsigned bits) {
    return bits == 32 ? (int)(float_bits((float)value) >> 23 & 255) : (int)(double_bits(value) >> 52 & 2047);
}

// The manuals' pseudocode gives the cases. Its powers of two do not undo each other, here or in the fused
// step, so those follow from what the sequence must achieve: a correctly rounded quotient.
double divide_scale(double value, double denominator, double numerator, unsigned bits, uint32_t *scaled) {
    double up = bits == 32 ? 0x1p64 : 0x1p128;
    long double least_normal = bits == 32 ? FLT_MIN : DBL_MIN;
    int top = exponent_field(numerator, bits), bottom = exponent_field(denominator, bits);
    *scaled = false;
    if (numerator == 0 || denominator == 0) return NAN;
    bool huge_denominator = fabs(denominator) * least_normal > 1;
    bool tiny_quotient = fabs(numerator) < fabs(denominator) * least_normal;
    *scaled = top - bottom >= (bits == 32 ? 96 : 768);
    if (*scaled) return value == denominator ? value * up : value;
    if (!bottom) return value * up;
    *scaled = tiny_quotient;
    if (huge_denominator) return !tiny_quotient || value == denominator ? value / up : value;
    if (tiny_quotient) return value == numerator ? value * up : value;
    return top <= (bits == 32 ? 23 : 53) ? value * up : value;
}

// The sum is rounded once, after scaling. Rounding it to odd in a wider format first keeps that exact.
double divide_scaled_fma(double a, double b, double c, unsigned bits) {
    int mode = fegetround();
    fesetround(FE_TOWARDZERO);
    feclearexcept(FE_INEXACT);
    volatile double factor = a;
    volatile long double truncated = fmal(factor, b, c);
    bool inexact = fetestexcept(FE_INEXACT);
    fesetround(mode);
    long double sum = truncated, up = bits == 32 ? 0x1p64 : 0x1p128;
    unsigned char lowest;
    memcpy(&lowest, &sum, 1);
    lowest |= inexact && isfinite(sum);
    memcpy(&sum, &lowest, 1);
    sum = fabs(c) >= 1 ? sum * up : sum / up;
    return bits == 32 ? (float)sum : (double)sum;
}

double divide_fixup(double quotient, double denominator, double numerator, unsigned bits) {
    double sign = !signbit(denominator) == !signbit(numerator) ? 1 : -1;
    if (isnan(numerator)) return numerator + 0;
    if (!isfinite(numerator) || !isfinite(denominator) || numerator == 0 || denominator == 0)
        return numerator / denominator;
    if (bits == 16) return copysign(quotient, sign);
    int difference = exponent_field(numerator, bits) - exponent_field(denominator, bits);
    if (difference < (bits == 32 ? -150 : -1075)) return numerator / denominator; // Underflow, in any mode.
    if (!isfinite(quotient)) return sign * DBL_MAX * 2;
    return copysign(quotient, sign);
}
