// gfx11's dot product of two pairs, which its WMMA repeats along k. It follows measurements of real cards, as
// the manual gives no rounding.
//
// The three terms are cut to a common grid and added as integers, relative to the sign of the addend. A term
// of the other sign is complemented without the carry, so it is one unit low even if it is zero.
#include "bits.h"
#include "numbers.h"
#include <float.h>

enum { BITS_BELOW_FACTORS = 24, BITS_BELOW_TERMS = 26, NO_EXPONENT = -1023, LEAST_HALF_EXPONENT = -14 };

static int exponent_of(double value) { return (int)(double_bits(value) >> 52 & 2047) + NO_EXPONENT; }
static double power_of_two(int exponent) {
    return double_from_bits((uint64_t)(exponent - NO_EXPONENT) << 52);
}

static double flush_factor(double value, const dot_format *format) {
    return format->bfloat_factors ? flush((float)value) : value;
}

// A denormal half counts with the exponent of the least normal one.
static int factor_exponent(double value, const dot_format *format) {
    return format->bfloat_factors ? exponent_of(value) : MAX(exponent_of(value), LEAST_HALF_EXPONENT);
}

// A single result has 24 bits at any size, and then a denormal becomes +0.
static double round_sum(double sum, const dot_format *format) {
    if (format->narrow_sum && !format->bfloat_factors)
        return double_from_half(half_from_double(sum, ROUND_NEAREST));
    uint64_t bits = double_bits(sum);
    double rounded = double_from_bits((bits + low_bits(28) + (bits >> 29 & 1)) & ~low_bits(29));
    if (fabs(rounded) < FLT_MIN) return 0;
    float single = fabs(rounded) > FLT_MAX ? (float)copysign(INFINITY, rounded) : (float)rounded;
    return format->narrow_sum ? float_from_bfloat(float_bits(single) >> 16) : single;
}

double gfx11_dot(const double a[2], const double b[2], double addend, const dot_format *format) {
    double terms[3] = {[2] = flush((float)addend)};
    int grid = exponent_of(terms[2]);
    if (format->narrow_sum && !format->bfloat_factors) grid = MAX(grid, LEAST_HALF_EXPONENT);
    grid -= BITS_BELOW_TERMS;
    for (unsigned i = 0; i < 2; i++) {
        terms[i] = flush_factor(a[i], format) * flush_factor(b[i], format);
        if (terms[i] == 0) continue;
        int factors = factor_exponent(a[i], format) + factor_exponent(b[i], format);
        grid = MAX(grid, MAX(factors - BITS_BELOW_FACTORS, exponent_of(terms[i]) - BITS_BELOW_TERMS));
    }
    double exact = terms[0] + terms[1] + terms[2];
    if (!isfinite(exact)) return exact;
    if (terms[0] == 0 && terms[1] == 0 && terms[2] == 0) return 0;
    int64_t total = 0;
    for (unsigned i = 0; i < 3; i++) {
        int64_t units = (int64_t)(fabs(terms[i]) * power_of_two(-grid));
        total += !signbit(terms[i]) == !signbit(addend) ? units : ~units;
    }
    return round_sum((double)(signbit(addend) ? -total : total) * power_of_two(grid), format);
}
