// Euclidean norms and reciprocal roots. A step of Newton's method, with an exact residual, ends each
// reciprocal.
#pragma once
#include "borrowed.hpp"
#include "pairs.hpp"

namespace {

template <class T> T rcbrt(T x) {
    T y = 1 / libclc::cbrt(x);
    pair<T> square = exact_product(y, y), rest = exact_product(x, y);
    T residual = fma(-square.high, rest.high, T(1)) - fma(square.high, rest.low, square.low * rest.high);
    return is_nan(residual) ? y : fma(y, residual * T(1.0 / 3), y);
}

/// The parts are scaled by a power of two, so that no square that matters overflows or underflows.
template <class T> struct squares {
    T largest = 0; // It leaves out NaNs, since an infinity beats them.
    i32 exponent;
    pair<T> sum = {0, 0};

    squares(int count, const T *parts) {
        for (int i = 0; i < count; i++) largest = max(largest, abs(parts[i]));
        T moderate = min(max(largest, least_normal<T>), 1 / least_normal<T>);
        exponent = (top_word(moderate) >> top_fraction_bits<T>)-bias<T>;
        T scale = power_of_two<T>(-exponent);
        for (int i = 0; i < count; i++) {
            pair<T> square = exact_product(parts[i] * scale, parts[i] * scale);
            pair<T> next = exact_sum(sum.high, square.high);
            sum = i ? pair<T>{next.high, sum.low + next.low + square.low} : square;
        }
    }

    T root() const {
        return largest == infinity<T> ? largest : sqrt(sum.rounded()) * power_of_two<T>(exponent);
    }

    T reciprocal_root() const {
        T y = 1 / sqrt(sum.high);
        pair<T> root = product(sum, y);
        T residual = fma(-root.low, y, fma(-root.high, y, T(1)));
        return largest == infinity<T> ? 0
               : sum.high == 0        ? y
                                      : fma(y / 2, residual, y) * power_of_two<T>(-exponent);
    }
};

template <class T, class... Rest> squares<T> squares_of(T first, Rest... rest) {
    T parts[] = {first, rest...};
    return {1 + sizeof...(rest), parts};
}

} // namespace

BOTH(T, rcbrt, (T x), rcbrt(x))
BOTH(T, rhypot, (T x, T y), squares_of(x, y).reciprocal_root())
BOTH(T, norm3d, (T x, T y, T z), squares_of(x, y, z).root())
BOTH(T, rnorm3d, (T x, T y, T z), squares_of(x, y, z).reciprocal_root())
BOTH(T, norm4d, (T x, T y, T z, T w), squares_of(x, y, z, w).root())
BOTH(T, rnorm4d, (T x, T y, T z, T w), squares_of(x, y, z, w).reciprocal_root())
BOTH(T, norm, (int count, const T *parts), squares<T>(count, parts).root())
BOTH(T, rnorm, (int count, const T *parts), squares<T>(count, parts).reciprocal_root())
