// The error function, its complements, the normal distribution, and their inverses.
#pragma once
#include "borrowed.hpp"
#include "exponential.hpp"
#include "logarithm.hpp"

namespace {

// Beyond the limit, the result rounds to 1.
template <class T> T erf(T x) {
    T a = bounded(abs(x), T(is_double<T> ? 6 : 4));
    if (a < 1) return fma(polynomial<erf_series>(x * x), x, x);
    return copy_sign(1 - moderate_exp(fma(-a, a, polynomial<ln_erfcx_series>(a))), x);
}

// Shepherd and Laframboise's form, for an a that is not negative. Each quotient is corrected by its residual.
template <class T> T erfcx_of_size(T a) {
    constexpr T pivot = is_double<T> ? 4 : 2;
    T inverse = 1 / (a + pivot), q = (a - pivot) * inverse;
    q = fma(fma(-q, a, fma(q + 1, -pivot, a)), inverse, q);
    T excess = polynomial<erfcx_series>(q), share = 1 / (a + T(0.5)) / 2, y = fma(excess, share, share);
    y = fma(fma(-2 * y, a, T(1)) - y + excess, share, y);
    return a == infinity<T> ? 0 : a == 0 ? 1 : y;
}

template <class T> T erfcx(T x) {
    T of_size = erfcx_of_size(abs(x));
    return x < 0 ? exp_of_pair(exact_product(x, x)).times(2) - of_size : of_size;
}

float erfc(float x) {
    float tail = exp_of_pair(exact_product(-x, x)).times(erfcx_of_size(abs(x)));
    return x < 0 ? 2 - tail : tail;
}
double erfc(double x) { return libclc::erfc(x); }

// Only erfcx gets the rounded x / sqrt(2). It passes the error on, where the exponential would magnify it.
template <class T> T normcdf(T x) {
    T size = min(abs(x), T(100)), a = fma(size, root_2<T>.high / 2, size * (root_2<T>.low / 2));
    T tail = exp_of_pair(exact_product(-x / 2, x)).times(erfcx_of_size(a) / 2);
    return x > 0 ? 1 - tail : tail;
}

/// erfinv(x), as Giles has it: a smooth function of w = -ln(1 - x^2). The caller knows 1 - x^2 best.
template <class T> T erfinv(T x, T complement) {
    pair<T> ln = log_in_base(complement, ln_2<T>, one<T>);
    pair<T> w = -ordered_sum(ln.high, ln.low);
    T result;
    if (w.high < 4) {
        T rest = fma(polynomial<erfinv_series>(w.high), w.high, half_root_pi<T>.low);
        result = fma(x, half_root_pi<T>.high, x * rest);
    } else {
        T s = sqrt(w.high), inverse = 1 / s, s_low = (fma(-s, s, w.high) + w.low) * inverse / 2;
        T excess = s < 6 ? polynomial<erfinv_tail_series>(inverse) : polynomial<erfinv_far_series>(inverse);
        result = s + fma(s, excess, s_low);
    }
    return copy_sign(complement > 0 ? result : complement == 0 ? infinity<T> : not_a_number<T>, x);
}

/// erfinv(x), where x is 1 - c or its negative.
template <class T> T erfinv_by_complement(T x, T c) {
    T nearer = min(c, 2 - c);
    return erfinv(x, fma(-nearer, nearer, 2 * nearer));
}

} // namespace

BOTH(T, erf, (T x), erf(x))
BOTH(T, erfc, (T x), erfc(x))
BOTH(T, erfcx, (T x), erfcx(x))
BOTH(T, normcdf, (T x), normcdf(x))
BOTH(T, erfinv, (T x), erfinv(x, fma(-x, x, T(1))))
BOTH(T, erfcinv, (T c), erfinv_by_complement(1 - c, c))
BOTH(T, normcdfinv, (T p), root_2<T>.high *erfinv_by_complement(2 * p - 1, 2 * p))
