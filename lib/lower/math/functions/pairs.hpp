// Numbers of twice the precision, as the sum of two, and polynomials.
#pragma once
#include "base.hpp"

namespace {

template <class T> struct pair {
    T high, low;
    T rounded() const { return high + low; }
    pair operator-() const { return {-high, -low}; }
};

template <class T> constexpr pair<T> as_pair(double high, double low) {
    return {T(high), T(high - T(high) + low)};
}

/// Exact, if `large` is 0 or has no lower exponent than `small`.
template <class T> pair<T> ordered_sum(T large, T small) {
    T sum = large + small;
    return {sum, large - sum + small};
}

template <class T> pair<T> exact_sum(T x, T y) {
    T sum = x + y, of_y = sum - x;
    return {sum, (x - (sum - of_y)) + (y - of_y)};
}

template <class T> pair<T> exact_product(T x, T y) {
    T product = x * y;
    return {product, fma(x, y, -product)};
}

template <class T> pair<T> product(pair<T> x, T y) {
    pair<T> leading = exact_product(x.high, y);
    return {leading.high, fma(x.low, y, leading.low)};
}

/// The nearest whole number to x * factor, which must be below 2^22 in f32 and 2^51 in f64.
template <class T> struct nearest {
    T whole;
    i32 low_bits;
    nearest(T x, T factor) {
        constexpr T anchor = T(1.5) * power_of_two<T>(fraction_bits<T>); // Its last place is 1.
        T sum = fma(x, factor, anchor);
        whole = sum - anchor;
        low_bits = i32(bits_of(sum) - bits_of(anchor));
    }
};

template <class series> constexpr int term_count = sizeof series::terms / sizeof series::terms[0];

/// Horner's rule, where `term(i)` is the coefficient of x^i.
template <int count, class T> T horner(T x, auto term) {
    T sum = term(count - 1);
#pragma unroll
    for (int i = count - 2; i >= 0; i--) sum = fma(sum, x, term(i));
    return sum;
}

template <template <class> class series, class T> T polynomial(T x) {
    return horner<term_count<series<T>>>(x - series<T>::centre, [](int i) { return series<T>::terms[i]; });
}

} // namespace
