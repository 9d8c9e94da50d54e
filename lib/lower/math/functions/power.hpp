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
    bool is_whole = trunc(y) == y, is_odd = is_whole && trunc(y / 2) != y / 2;
    T result = is_odd ? copy_sign(size, x) : size;
    result = x < 0 && is_finite(x) && !is_whole ? not_a_number<T> : result;
    return y == 0 || x == 1 || (x == -1 && abs(y) == infinity<T>) ? 1 : result;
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
