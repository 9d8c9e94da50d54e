// Remainders, by long division in digits that are short enough for each step to be exact.
#pragma once
#include "base.hpp"

namespace {

template <class T> struct division {
    T rest;
    i32 quotient; // Its three low bits.
};

// Of the sizes, towards zero.
template <class T> division<T> divide(T x, T y) {
    constexpr T base = power_of_two<T>(is_double<T> ? 30 : 20);
    T rest = abs(x), divisor = abs(y), step = divisor;
    if (!(rest < infinity<T> && divisor > 0)) return {not_a_number<T>, 0};
    if (rest < divisor) return {rest, 0};
    while (step * base < rest) step *= base;
    for (;; step /= base) {
        T digit = trunc(rest / step); // One too many, if the quotient was rounded up to it.
        rest = fma(-digit, step, rest);
        bool is_over = rest < 0;
        rest += is_over ? step : 0;
        if (step == divisor) return {rest, (i32(digit) - is_over) & 7};
    }
}

template <class T> T remquo(T x, T y, i32 *to_quotient) {
    auto [rest, quotient] = divide(x, y);
    T beyond = abs(y) - rest;
    if (beyond < rest || (beyond == rest && quotient & 1)) rest = -beyond, quotient = (quotient + 1) & 7;
    if (to_quotient) *to_quotient = (top_word(x) ^ top_word(y)) < 0 ? -quotient : quotient;
    return flipped(rest, top_word(x));
}

} // namespace

BOTH(T, fmod, (T x, T y), copy_sign(divide(x, y).rest, x))
BOTH(T, remainder, (T x, T y), remquo(x, y, nullptr))
BOTH(T, remquo, (T x, T y, i32 *quotient), remquo(x, y, quotient))
