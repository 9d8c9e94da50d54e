// Logarithms: the exponent, plus a series for a mantissa near 1.
#pragma once
#include "coefficients.hpp"

namespace {

/// A positive number as mantissa * 2^exponent, with the mantissa from `least` to twice that.
template <class T> struct split {
    T mantissa, exponent;
    split(T x, T least) {
        constexpr int boost = fraction_bits<T> + 1;
        bool is_subnormal = x < least_normal<T>;
        x *= is_subnormal ? power_of_two<T>(boost) : 1;
        i32 steps = i32(u32(top_word(x)) - top_word(least)) >> top_fraction_bits<T>;
        mantissa = from_bits<T>(bits_of(x) - (word<T>(steps) << fraction_bits<T>));
        exponent = T(steps - (is_subnormal ? boost : 0));
    }
};

/// s = (m - 1) / (m + 1), with which ln(m) is 2 atanh(s).
template <class T> pair<T> atanh_argument(T m) {
    T f = m - 1, inverse = 1 / (m + 1), s = f * inverse;
    return {s, fma(-s, f, fma(T(-2), s, f)) * inverse};
}

// The logarithm of a mantissa, as an exact leading term and a smaller rest. f32 needs no division.
template <class T> constexpr T least_mantissa = is_double<T> ? root_2<T>.high / 2 : two_thirds<T>.high;
pair<float> ln_of_mantissa(float m) {
    float f = m - 1;
    return {f, polynomial<log_series>(f) * f * f};
}
pair<double> ln_of_mantissa(double m) {
    pair<double> s = atanh_argument(m);
    double z = s.high * s.high;
    return {2 * s.high,
            fma(s.high * z, fma(polynomial<atanh_series>(z), z, two_thirds<double>.high), 2 * s.low)};
}

/// The same constant, with a high part whose product with any exponent is exact.
template <class T> constexpr pair<T> shortened(pair<T> x) {
    T high = from_bits<T>(bits_of(x.high) & ~word<T>(2 * bias<T> + 1));
    return {high, x.high - high + x.low};
}

/// For a positive, finite x, in the base where 2 and e have these logarithms. The low part may be large.
template <class T> pair<T> log_in_base(T x, pair<T> of_two, pair<T> of_e) {
    split<T> parts(x, least_mantissa<T>);
    pair<T> ln = ln_of_mantissa(parts.mantissa);
    of_two = shortened(of_two);
    T whole = parts.exponent * of_two.high, high = fma(ln.high, of_e.high, whole);
    T rest = of_e.low ? fma(ln.low, of_e.high, ln.high * of_e.low) : ln.low;
    if (of_two.low) rest = fma(parts.exponent, of_two.low, rest);
    return {high, fma(ln.high, of_e.high, whole - high) + rest};
}

template <class T> constexpr pair<T> one = {1, 0};

/// The logarithm of any x, given what it is if x is positive and finite.
template <class T> T with_special_logs(T x, T ordinary) {
    T special = x == 0 ? -infinity<T> : x < 0 ? not_a_number<T> : x;
    return is_positive_and_finite(x) ? ordinary : special;
}

double log(double x) { return with_special_logs(x, log_in_base(x, ln_2<double>, one<double>).rounded()); }
// Where the last sum cancels it is exact, so single precision is enough.
float log(float x) {
    split<float> parts(x, least_mantissa<float>);
    float f = parts.mantissa - 1;
    return with_special_logs(x,
                             fma(parts.exponent, ln_2<float>.high, fma(polynomial<log_series>(f) * f, f, f)));
}

/// For a positive, finite x, with the ten more bits that the largest exponent of a power needs.
template <class T> pair<T> precise_log(T x) {
    constexpr pair<T> third_term = two_thirds<T>, of_two = shortened(ln_2<T>);
    split<T> parts(x, root_2<T>.high / 2);
    pair<T> s = atanh_argument(parts.mantissa), square = exact_product(s.high, s.high);
    T z = square.high;
    pair<T> cube = product(square, s.high), cubic = product(cube, third_term.high);
    T rest = fma(cube.high, fma(polynomial<atanh_series>(z), z, third_term.low), cubic.low);
    rest = fma(2 * s.low, fma(z, z, z) + 1, rest); // The slope of atanh is 1 + z + z^2 and so on.
    pair<T> series = ordered_sum(2 * s.high, cubic.high);
    pair<T> sum = ordered_sum(parts.exponent * of_two.high, series.high);
    return ordered_sum(sum.high, fma(parts.exponent, of_two.low, sum.low + series.low + rest));
}

} // namespace

BOTH(T, log, (T x), log(x))
BOTH(T, log2, (T x), with_special_logs(x, log_in_base(x, one<T>, log2_e<T>).rounded()))
BOTH(T, log10, (T x), with_special_logs(x, log_in_base(x, log10_2<T>, log10_e<T>).rounded()))
