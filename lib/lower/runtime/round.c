// The side on which an exact f64 result lies, for directed rounding.
#include "lower/runtime/runtime.h"

#pragma STDC FP_CONTRACT OFF

enum { FRACTION_BITS = 52, BIAS = 1023 };

typedef union number {
    double real;
    uint64_t bits;
} number;

typedef struct parts {
    double fraction; // From 1 up to 2 in magnitude, or 0.
    int exponent;
} parts;

static parts take_apart(double x) {
    bool is_subnormal = __builtin_fabs(x) < 0x1p-1022;
    number normal = {is_subnormal ? x * 0x1p64 : x};
    uint64_t field = normal.bits & 0x7ffULL << FRACTION_BITS;
    number fraction = {.bits = (normal.bits ^ field) | (uint64_t)BIAS << FRACTION_BITS};
    return (parts){x == 0 ? 0 : fraction.real,
                   (int)(field >> FRACTION_BITS) - BIAS - (is_subnormal ? 64 : 0)};
}

// x / 2^exponent. Beside a product of 106 bits, all that lies far outside them counts the same.
static double scale(double x, int exponent) {
    enum { FAR = 200 };
    parts whole = take_apart(x);
    int distance = whole.exponent - exponent;
    distance = distance < -FAR ? -FAR : distance > FAR ? FAR : distance;
    return whole.fraction * (number){.bits = (uint64_t)(BIAS + distance) << FRACTION_BITS}.real;
}

// Adds a number to `count` terms that do not overlap, smallest first, with no error (Shewchuk).
static void grow(double *terms, int count, double carried) {
    for (int i = 0; i < count; i++) {
        double sum = carried + terms[i];
        double taken = sum - carried;
        terms[i] = (carried - (sum - taken)) + (terms[i] - taken);
        carried = sum;
    }
    terms[count] = carried;
}

double zli_round_residual(double a, double b, double c, double nearest) {
    if (!__builtin_isfinite(a) || !__builtin_isfinite(b) || !__builtin_isfinite(c) || a == 0 || b == 0)
        return __builtin_fma(a, b, c) - nearest;
    if (!__builtin_isfinite(nearest)) return -nearest;
    parts x = take_apart(a), y = take_apart(b);
    double product = x.fraction * y.fraction;
    double terms[4] = {__builtin_fma(x.fraction, y.fraction, -product), product};
    grow(terms, 2, scale(c, x.exponent + y.exponent));
    grow(terms, 3, scale(-nearest, x.exponent + y.exponent));
    return terms[0] + terms[1] + terms[2] + terms[3];
}
