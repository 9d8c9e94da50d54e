// The bodies for real numbers.
#include "ops/elements/bodies/maths.cuh"

template <class T> DEVICE T minimum(T a, T b) { return a < b || isnan(a) ? a : b; }
template <class T> DEVICE T maximum(T a, T b) { return a > b || isnan(a) ? a : b; }

template <class T> DEVICE T floored_rest(T a, T b) {
    T rest = fmod(a, b);
    return rest == 0 ? copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// It agrees with floored_rest, which floor(a / b) would not where the quotient rounds up to an integer.
template <class T> DEVICE T floor_divide(T a, T b) {
    T rest = fmod(a, b), quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
    if (b == 0) return a / b;
    if (quotient == 0) return copysign(T(0), a / b);
    return quotient - floor(quotient) > T(0.5) ? floor(quotient) + 1 : floor(quotient);
}

// Equal infinities have no difference.
template <class T> DEVICE T minus_distance(T a, T b) { return a == b ? 0 : -fabs(a - b); }

// The neighbour in a format, which may be narrower than T.
template <class Format, class T> DEVICE T next_after(T a, T b) {
    word<Format> bits = to_bits(Format(fabs(a))) + (a == 0 || (a < b) == (a > 0) ? 1 : -1);
    T next = copysign(T(__builtin_bit_cast(Format, bits)), a == 0 ? b : a);
    return isnan(a) || isnan(b) ? a + b : a != b ? next : __is_same(Format, f16) ? a : b;
}

// NumPy measures away from zero, but upwards in f16.
template <class Format, class T> DEVICE T spacing(T a) {
    T towards = a < 0 && !__is_same(Format, f16) ? -INFINITE : INFINITE;
    return isinf(a) ? NOT_A_NUMBER : next_after<Format>(a, towards) - a;
}

template <class T> struct split {
    T mantissa;
    i32 exponent;
};

template <class T> DEVICE split<T> frexp(T a) {
    constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;
    if (a == 0 || !isfinite(a)) return {a, 0};
    bool is_subnormal = fabs(a) < LEAST_NORMAL<T>;
    word<T> bits = to_bits(fabs(is_subnormal ? a * T(0x1p64) : a));
    i32 exponent = i32(bits >> fraction_bits) - i32(to_bits(T(0.5)) >> fraction_bits);
    T mantissa = __builtin_bit_cast(T, bits - (word<T>(exponent) << fraction_bits));
    return {copysign(mantissa, a), is_subnormal ? exponent - 64 : exponent};
}

DEVICE i32 bounded_exponent(i64 b) { return b < -9999 ? -9999 : b > 9999 ? 9999 : b; }

// As on x86-64, what does not fit gives the most negative integer.
template <class Integer, class T> DEVICE word<Integer> truncated(T a) {
    constexpr word<Integer> top = word<Integer>(1) << (8 * sizeof(Integer) - 1);
    return fabs(a) < T(top) ? Integer(a) : top;
}

template <class T> DEVICE u64 truncated_unsigned(T a) {
    bool is_high = a >= T(0x1p63);
    return truncated<i64>(is_high ? a - T(0x1p63) : a) ^ u64(is_high) << 63;
}

REALS(to_i32, truncated<i32>(a))
REALS(to_i64, truncated<i64>(a))
REALS(to_u64, truncated_unsigned(a))
REALS(range, c == 0 ? a : a + b * c)
REALS(weighted_sum, weighted_sum(a, b, c))
REALS(add, a + b)
REALS(subtract, a - b)
REALS(multiply, a *b)
REALS(divide, a / b)
REALS(negative, -a)
REALS(conjugate, a)
REALS(absolute, fabs(a))
REALS(sign, isnan(a) ? a : T((a > 0) - (a < 0)))
REALS(square, a *a)
REALS(squared_distance, (a - b) * (a - b))
REALS(reciprocal, 1 / a)
REALS(power, b == 2 ? a * a : pow(a, b))
REALS(minimum, minimum(a, b))
REALS(maximum, maximum(a, b))
REALS(fmin, a <= b || isnan(b) ? a : b)
REALS(fmax, a >= b || isnan(b) ? a : b)
REALS(wins_minimum, !(a >= b) && !isnan(b))
REALS(wins_maximum, !(a <= b) && !isnan(b))
REALS(clip, minimum(c, maximum(b, a)))
REALS(floor_divide, floor_divide(a, b))
REALS(remainder, floored_rest(a, b))
REALS(fmod, fmod(a, b))
REALS(floor, floor(a))
REALS(ceil, ceil(a))
REALS(trunc, trunc(a))
REALS(rint, rint(a))
REALS(equal, a == b)
REALS(not_equal, a != b)
REALS(less, a < b)
REALS(less_equal, a <= b)
REALS(greater, a > b)
REALS(greater_equal, a >= b)
REALS(isnan, isnan(a))
REALS(isinf, isinf(a))
REALS(isfinite, isfinite(a))
REALS(sqrt, sqrt(a))
REALS(exp, exp(a))
REALS(exp2, exp2(a))
REALS(expm1, expm1(a))
REALS(log, log(a))
REALS(log2, log2(a))
REALS(log10, log10(a))
REALS(log1p, log1p(a))
REALS(sin, sin(a))
REALS(cos, cos(a))
REALS(tan, tan(a))
REALS(arcsin, asin(a))
REALS(arccos, acos(a))
REALS(arctan, atan(a))
REALS(sinh, sinh(a))
REALS(cosh, cosh(a))
REALS(tanh, tanh(a))
REALS(arcsinh, asinh(a))
REALS(arccosh, acosh(a))
REALS(arctanh, atanh(a))
REALS(cbrt, cbrt(a))
REALS(arctan2, atan2(a, b))
REALS(hypot, hypot(a, b))
REALS(logaddexp, maximum(a, b) + log1p(exp(minus_distance(a, b))))
REALS(logaddexp2, maximum(a, b) + log1p(exp2(minus_distance(a, b))) * T(1 / LOG_2))
REALS(degrees, a *(T(180) / T(PI)))
REALS(radians, a *(T(PI) / T(180)))
REALS(heaviside, isnan(a) ? a : a == 0 ? b : T(a > 0))
REALS(copysign, copysign(a, b))
REALS(signbit, bool(to_bits(a) >> (8 * sizeof(T) - 1)))
REALS(nextafter, next_after<T>(a, b))
BODY(f32, nextafter_f16, next_after<f16>(a, b))
BODY(f32, nextafter_bf16, next_after<bf16>(a, b))
REALS(spacing, spacing<T>(a))
BODY(f32, spacing_f16, spacing<f16>(a))
BODY(f32, spacing_bf16, spacing<bf16>(a))
REALS(ldexp, ldexp(a, bounded_exponent(input<1, i64>())))
REALS(mantissa, frexp(a).mantissa)
REALS(exponent, frexp(a).exponent)
REALS(fraction, copysign(isinf(a) ? 0 : a - trunc(a), a))
REALS(erf, erf(a))
REALS(erfc, erfc(a))
REALS(gamma, tgamma(a))
REALS(log_gamma, lgamma(a))
