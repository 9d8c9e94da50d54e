// Powers, as e^(y ln x) with the exponent in twice the precision.
#pragma once
#include "exponential.hpp"
#include "logarithm.hpp"

namespace {

template <class T> pair<T> log_of_size(T x) {
    pair<T> ln = precise_log(abs(x));
    return {with_special_logs(abs(x), ln.high), ln.low};
}

template <class T> T pow(T x, T y) {
    T size = exp_of_pair(product(log_of_size(x), y)).rounded();
    bool is_whole = trunc(y) == y, is_odd = abs(fma(trunc(y / 2), T(-2), y)) == 1;
    T result = is_odd ? copy_sign(size, x) : size;
    result = is_positive_and_finite(-x) && !is_whole ? not_a_number<T> : result;
    T base = abs(y) == infinity<T> ? abs(x) : x;
    return y == 0 || base == 1 ? 1 : result;
}

// A float may not hold n, so what it loses goes into the low part.
template <class T> T powi(T x, i32 n) {
    pair<T> ln = log_of_size(x), exponent = product(ln, T(n));
    if constexpr (!is_double<T>) exponent.low = fma(ln.high, T(n & ~255) - T(n) + T(n & 255), exponent.low);
    T size = exp_of_pair(exponent).rounded();
    return n == 0 ? 1 : n & 1 ? copy_sign(size, x) : size;
}

} // namespace

BOTH(T, pow, (T x, T y), pow(x, y))
BOTH(T, powi, (T x, i32 n), powi(x, n))
