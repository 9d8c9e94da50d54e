/* Bessel functions, in f64 for both types. Orders 0 and 1 have a series below 1 / 2, a table of pieces up to
 * 8, and asymptotic forms beyond. The other orders follow by recurrence. */
#pragma once
#include "exponential.hpp"
#include "logarithm.hpp"
#include "trigonometric.hpp"

namespace {

#define OF_ORDER(letter, x) (order ? polynomial<letter##1_series>(x) : polynomial<letter##0_series>(x))

double from_pieces(const auto &pieces, double x) {
    const auto &row = pieces[(top_word(x) - top_word(0.5)) >> (top_fraction_bits<double> - 2)];
    return horner<PIECE_TERMS>(x - row[0] - row[1], [&](int i) { return row[2 + i]; });
}

/// J if `square` is x^2, and I if it is -x^2.
double near_zero(int order, double x, double square) { return OF_ORDER(j, square) * (order ? x : 1); }

// The phase is x less an odd number of eighth turns, so its sine and cosine are sums of those of x.
double oscillating(int order, bool is_second_kind, double x) {
    if (x == infinity<double>) return 0;
    auto [sine, cosine] = sincos(x);
    sine_and_cosine<double> phase =
        turned<double>({sine - cosine, sine + cosine}, -order - is_second_kind, 0);
    double inverse = 1 / x, square = inverse * inverse;
    double sum = fma(OF_ORDER(p, square), phase.cosine, -OF_ORDER(q, square) * inverse * phase.sine);
    return sum * (0.5 / half_root_pi<double>.high) / sqrt(x);
}

double first_kind(int order, double x) {
    double size = abs(x);
    double result = size < 0.5 ? near_zero(order, size, x * x)
                    : size < 8 ? from_pieces(order ? j1_pieces : j0_pieces, size)
                               : oscillating(order, false, size);
    return order ? flipped(result, top_word(x)) : result;
}

double second_kind(int order, double x) {
    constexpr double factor = two_over_pi<double>.high;
    if (!(x > 0)) return x == 0 ? -infinity<double> : not_a_number<double>;
    if (x >= 8) return oscillating(order, true, x);
    if (x >= 0.5) return from_pieces(order ? y1_pieces : y0_pieces, x);
    double result = fma(log(x) * factor, near_zero(order, x, x * x), OF_ORDER(y, x * x) * (order ? x : 1));
    return order ? result - factor / x : result;
}

double modified(int order, double x) {
    double size = bounded(abs(x), 720.0);
    double result = size < 0.5 ? near_zero(order, size, -x * x)
                    : size < 8 ? from_pieces(order ? i1_pieces : i0_pieces, size)
                               : exp_of_pair<double>({size, 0}).times(OF_ORDER(i, 1 / size) / sqrt(size));
    return order ? flipped(result, top_word(x)) : result;
}

/// From orders 0 and 1 to order n. That is stable for Y, and for J while the order is below x.
double recur_upwards(i32 n, double x, double previous, double current) {
    for (i32 k = 1; k < n && is_finite(current); k++) {
        double next = fma(2.0 * k / x, current, -previous);
        previous = current, current = next;
    }
    return n ? current : previous;
}

// The ratios of neighbouring orders are a continued fraction, which forgets a wrong start far enough above n.
double recur_downwards(i32 n, double x, double j0, double j1) {
    double ratio = 0, to_first = 1;
    for (double k = n + 16.0 + trunc(sqrt(40.0 * n)); k > 0 && to_first != 0; k--) {
        double divisor = fma(-x, ratio, 2 * k);
        ratio = x / (divisor == 0 ? 0x1p-60 : divisor);
        if (k <= n && k > 1) to_first *= ratio;
    }
    return to_first * (abs(j1) > abs(j0) ? j1 : j0 * ratio); // The larger of the two is far from a zero.
}

double jn(i32 n, double x) {
    if (n < 0) return not_a_number<double>;
    double size = abs(x), j0 = first_kind(0, size), j1 = first_kind(1, size);
    double result =
        n > 1 && size < n ? abs(recur_downwards(n, size, j0, j1)) : recur_upwards(n, size, j0, j1);
    return flipped(size == infinity<double> ? 0 : result, n & 1 ? top_word(x) : 0);
}

double yn(i32 n, double x) {
    if (n < 0) return not_a_number<double>;
    return x == infinity<double> ? 0 : recur_upwards(n, x, second_kind(0, x), second_kind(1, x));
}

} // namespace

BOTH(T, j0, (T x), T(first_kind(0, x)))
BOTH(T, j1, (T x), T(first_kind(1, x)))
BOTH(T, jn, (i32 n, T x), T(jn(n, x)))
BOTH(T, y0, (T x), T(second_kind(0, x)))
BOTH(T, y1, (T x), T(second_kind(1, x)))
BOTH(T, yn, (i32 n, T x), T(yn(n, x)))
BOTH(T, cyl_bessel_i0, (T x), T(modified(0, x)))
BOTH(T, cyl_bessel_i1, (T x), T(modified(1, x)))
