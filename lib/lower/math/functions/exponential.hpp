// Exponentials: a power of two, times a polynomial in what is left of the argument.
#pragma once
#include "borrowed.hpp"
#include "coefficients.hpp"

namespace {

template <class T> struct scaled {
    T mantissa;
    i32 exponent;
    // In two steps, so that neither factor overflows and a subnormal result is rounded only in the last.
    T rounded() const {
        return mantissa * power_of_two<T>(exponent >> 1) * power_of_two<T>(exponent - (exponent >> 1));
    }
    T times(T factor) const { return scaled{mantissa * factor, exponent}.rounded(); }
};

/// Far past overflow and underflow, and within what `scaled` can hold.
template <class T> constexpr T most_doublings = 2 * bias<T> - 10;

template <class T> T bounded(T x, T limit) { return abs(x) > limit ? copy_sign(limit, x) : x; }

template <class T> T exp_near_zero(T r) { return fma(fma(polynomial<exp_series>(r), r, T(1)), r, T(1)); }

template <class T> scaled<T> exp_of_bounded(T x) {
    nearest<T> n(x, log2_e<T>.high);
    return {exp_near_zero(fma(n.whole, -ln_2<T>.low, fma(n.whole, -ln_2<T>.high, x))), n.low_bits};
}

template <class T> T exp(T x) {
    return exp_of_bounded(bounded(x, most_doublings<T> * ln_2<T>.high)).rounded();
}

/// For a result that is a normal number.
template <class T> T moderate_exp(T x) {
    auto [mantissa, exponent] = exp_of_bounded(x);
    return mantissa * power_of_two<T>(exponent);
}

template <class T> T exp2(T x) {
    x = bounded(x, most_doublings<T>);
    nearest<T> n(x, T(1));
    T rest = x - n.whole;
    return scaled<T>{exp_near_zero(fma(rest, ln_2<T>.high, rest * ln_2<T>.low)), n.low_bits}.rounded();
}

/// e^(high + low) * 2^exponent, to little over half an ulp. So a power that the type can hold comes out
/// exact.
template <class T> scaled<T> precise_exp_near_zero(i32 exponent, T high, T low) {
    pair<T> r = ordered_sum(high, low), linear = ordered_sum(T(1), r.high);
    T rest = fma(r.high * r.high, polynomial<exp_series>(r.high), fma(r.low, linear.high, linear.low));
    return {linear.high + rest, exponent};
}

template <class T> T exp10(T x) {
    x = bounded(x, most_doublings<T> * log10_2<T>.high);
    nearest<T> n(x, log2_10<T>.high);
    pair<T> r = product(ln_10<T>, fma(n.whole, -log10_2<T>.high, x));
    T low = fma(n.whole, -log10_2<T>.low * ln_10<T>.high, r.low);
    return precise_exp_near_zero(n.low_bits, r.high, low).rounded();
}

/// If x.high is huge or infinite, x.low may be anything.
template <class T> scaled<T> exp_of_pair(pair<T> x) {
    constexpr T limit = most_doublings<T> * ln_2<T>.high;
    T high = bounded(x.high, limit), low = abs(x.high) > limit ? 0 : x.low;
    nearest<T> n(high, log2_e<T>.high);
    return precise_exp_near_zero(n.low_bits, fma(n.whole, -ln_2<T>.high, high),
                                 fma(n.whole, -ln_2<T>.low, low));
}

float tanh(float x) {
    float size = abs(x), z = x * x;
    float small = fma(polynomial<tanh_series>(z), z * size, size);
    float large = fma(1 / (moderate_exp(2 * min(size, 10.0f)) + 1), -2.0f, 1.0f);
    return copy_sign(size > 0.625f ? large : small, x);
}
double tanh(double x) { return libclc::tanh(x); }

template <class T> T ldexp(T x, i32 steps) {
    constexpr i32 limit = most_doublings<T>;
    scaled<T> parts;
    parts.mantissa = libclc::frexp(x, &parts.exponent);
    steps = __builtin_elementwise_add_sat(steps, parts.exponent);
    parts.exponent = steps < -limit ? -limit : steps > limit ? limit : steps;
    return parts.rounded();
}

} // namespace

BOTH(T, ldexp, (T x, i32 steps), ldexp(x, steps))
BOTH(T, scalbn, (T x, i32 steps), ldexp(x, steps))
BOTH(T, exp, (T x), exp(x))
BOTH(T, tanh, (T x), tanh(x))
BOTH(T, exp2, (T x), exp2(x))
BOTH(T, exp10, (T x), exp10(x))
