// Sines and cosines: whole quarter turns are taken off the angle, and the rest goes into a polynomial.
#pragma once
#include "borrowed.hpp"
#include "coefficients.hpp"

namespace {

template <class T> struct reduced {
    T angle; // At most about an eighth of a turn.
    u32 quarters;
};

template <class T> struct sine_and_cosine {
    T sine, cosine;
    void store(T *to_sine, T *to_cosine) const { *to_sine = sine, *to_cosine = cosine; }
};

/// The fraction of x * 2 / pi, in words from the highest, of which the first two bits count quarter turns.
template <class T, int count> void multiply_by_two_over_pi(T x, u32 (&turns)[count]) {
    constexpr word<T> leading_one = word<T>(1) << fraction_bits<T>;
    u64 mantissa = (bits_of(x) & (leading_one - 1)) | leading_one;
    // Earlier bits of 2 / pi only add whole turns, and later ones are too small to matter.
    u32 first_bit = (top_word(x) >> top_fraction_bits<T>)-bias<T> - fraction_bits<T> + 30;
    const auto *words = bits_of_two_over_pi + first_bit / 32;
    u32 window[count];
#pragma unroll
    for (int i = 0; i < count; i++) {
        window[i] = __builtin_elementwise_fshl(words[i], words[i + 1], first_bit);
        turns[i] = 0;
    }
#pragma unroll
    for (int limb = 0; limb < int(sizeof(T) / 4); limb++) {
        u64 carry = 0;
#pragma unroll
        for (int i = count - 1; i >= limb; i--) {
            carry += u64(u32(mantissa >> 32 * limb)) * window[i] + turns[i - limb];
            turns[i - limb] = u32(carry);
            carry >>= 32;
        }
    }
}

// Payne and Hanek's reduction. No float is within 2^-30 of a quarter turn, and no double within 2^-62.
template <class T> reduced<T> reduce_large(T x) {
    u32 turns[is_double<T> ? 6 : 3];
    multiply_by_two_over_pi(x, turns);
    auto fraction_word = [&](int i) { return turns[i] << 2 | turns[i + 1] >> 30; };
    u32 quarters = (turns[0] + (1U << 29)) >> 30;
    pair<double> rest = ordered_sum(double(i32(fraction_word(0))), fraction_word(1) * 0x1p-32);
    constexpr pair<double> unit = {pi<double>.high * 0x1p-33, pi<double>.low * 0x1p-33};
    if constexpr (!is_double<T>) return {T(rest.high * unit.high), quarters};
#pragma unroll
    for (int i = 2; i < int(sizeof(T) / 2); i++) {
        pair<double> sum = ordered_sum(rest.high, fraction_word(i) * power_of_two<double>(-32 * i));
        rest = {sum.high, rest.low + sum.low};
    }
    return {T(fma(rest.high, unit.high, fma(rest.high, unit.low, rest.low * unit.high))), quarters};
}

// For an x that is not negative. Three parts of pi / 2 serve all but large ones, and the first step is exact.
template <class T> reduced<T> reduce(T x) {
    constexpr T third_part =
        is_double<T> ? rest_of_pi : pi<double>.high - pi<T>.high - pi<T>.low + pi<double>.low;
    nearest<T> n(x, two_over_pi<T>.high);
    T angle = fma(n.whole, -pi<T>.high / 2, x);
    angle = fma(n.whole, -pi<T>.low / 2, angle);
    angle = fma(n.whole, -third_part / 2, angle);
    if (x > T(is_double<T> ? 0x1p40 : 0x1p16) && x < infinity<T>) return reduce_large(x);
    return {angle, u32(n.low_bits)};
}

/// Turns on by whole quarters, and then negates the sine if x, whose size was reduced, is negative.
template <class T> sine_and_cosine<T> turned(sine_and_cosine<T> near, u32 quarters, T x) {
    return {flipped(quarters & 1 ? near.cosine : near.sine, (quarters << 30) ^ top_word(x)),
            flipped(quarters & 1 ? near.sine : near.cosine, (quarters + 1) << 30)};
}

template <class T> sine_and_cosine<T> sincos(T x) {
    auto [r, quarters] = reduce(abs(x));
    T z = r * r;
    return turned<T>({fma(polynomial<sin_series>(z), z * r, r), fma(polynomial<cos_series>(z), z, T(1))},
                     quarters, x);
}

/// As sincos gives it. On most GPUs it is quicker to choose each coefficient than to do a step in f64.
template <class T> T sine_or_cosine(T x, bool is_cosine) {
    if constexpr (!is_double<T>) return is_cosine ? sincos(x).cosine : sincos(x).sine;
    auto [r, quarters] = reduce(abs(x));
    quarters += is_cosine;
    bool is_odd = quarters & 1;
    T z = r * r, leading = is_odd ? 1 : r;
    static_assert(term_count<sin_series<T>> <= term_count<cos_series<T>>);
    T sum = horner<term_count<cos_series<T>>>(z, [&](int i) {
        return is_odd ? cos_series<T>::terms[i] : i < term_count<sin_series<T>> ? sin_series<T>::terms[i] : 0;
    });
    return flipped(fma(sum, z * leading, leading), (quarters << 30) ^ (is_cosine ? 0 : top_word(x)));
}

// libclc's has an approximate reciprocal in f32, on which devices differ.
float tan(float x) {
    auto [sine, cosine] = sincos(x);
    return sine / cosine;
}
double tan(double x) { return x == 0 ? x : libclc::tan(x); }

template <class T> sine_and_cosine<T> sincospi(T x) {
    T half_turns = fma(rint(abs(x) / 2), T(-2), abs(x));
    nearest<T> n(half_turns, T(2));
    T r = fma(n.whole, T(-0.5), half_turns), z = r * r;
    T sine = fma(r, pi<T>.high, r * fma(polynomial<sinpi_series>(z), z, pi<T>.low));
    auto result = turned<T>({sine, fma(polynomial<cospi_series>(z), z, T(1))}, n.low_bits, T(0));
    return {flipped(result.sine + 0, top_word(x)), result.cosine + 0}; // Adding 0 makes a zero positive.
}

} // namespace

BOTH(T, sin, (T x), sine_or_cosine(x, false))
BOTH(T, cos, (T x), sine_or_cosine(x, true))
BOTH(T, tan, (T x), tan(x))
BOTH(void, sincos, (T x, T *sine, T *cosine), sincos(x).store(sine, cosine))
BOTH(T, sinpi, (T x), sincospi(x).sine)
BOTH(T, cospi, (T x), sincospi(x).cosine)
BOTH(void, sincospi, (T x, T *sine, T *cosine), sincospi(x).store(sine, cosine))
