// The gamma function, in f64 for both types, and its logarithm.
#pragma once
#include "exponential.hpp"
#include "logarithm.hpp"
#include "trigonometric.hpp"

namespace {

// Steps of 1 lead to 1 + f, where f is at most a half. Each factor on the way is exact.
double gamma_by_recurrence(double x) {
    double whole = rint(x), f = x - whole, factors = 1;
    double inverse = fma(polynomial<gamma_series>(f), f, 1.0);
    if (whole > 0) {
        for (double factor = x - 1; factor > f; factor--) factors *= factor;
        return factors / inverse;
    }
    for (double factor = x; factor < f; factor++) factors *= factor;
    return 1 / (factors * inverse * (whole == 0 ? x : f));
}

pair<double> ln_gamma_by_stirling(double x) {
    pair<double> leading = product(precise_log(x), x - 0.5), sum = ordered_sum(leading.high, -x);
    double inverse = 1 / x;
    double rest = fma(polynomial<stirling_series>(inverse * inverse), inverse, leading.low + sum.low);
    pair<double> shifted = ordered_sum(sum.high, ln_root_two_pi<double>.high);
    return ordered_sum(shifted.high, shifted.low + ln_root_two_pi<double>.low + rest);
}

double tgamma(double x) {
    if (x < 0 && x == trunc(x)) return not_a_number<double>;
    if (abs(x) < 12) return gamma_by_recurrence(x);
    double size = bounded(abs(x), 250.0); // Beyond that, all is infinity or zero.
    pair<double> ln = ln_gamma_by_stirling(size);
    if (x > 0) return exp_of_pair(ln).rounded();
    return exp_of_pair(-ln).times(pi<double>.high / (size * sincospi(x).sine)); // Euler's reflection.
}

// libclc's is wrong for tiny negative numbers and for minus infinity, where the sign makes no difference.
float lgamma(float x) { return libclc::lgamma(x > -0x1p-46f || !is_finite(x) ? abs(x) : x); }

// Euler's reflection cancels, so libclc's misses the bound. Here its terms are pairs.
double lgamma(double x) {
    double size = abs(x);
    if (x < 0 && x == trunc(x)) return infinity<double>;
    bool is_reflected = x < -0x1p-100;
    pair<double> of_size = {0, 0};
    if (is_reflected && size >= 12)
        of_size = ln_gamma_by_stirling(size);
    else
        of_size.high = libclc::lgamma(size);
    if (!is_reflected) return of_size.high;
    pair<double> divisor = exact_product(size, abs(sincospi(x).sine)), ln = precise_log(divisor.high);
    pair<double> first = exact_sum(ln_pi<double>.high, -ln.high),
                 second = exact_sum(first.high, -of_size.high);
    double low = ln_pi<double>.low - ln.low - divisor.low / divisor.high - of_size.low;
    return second.high + (first.low + second.low + low);
}

} // namespace

BOTH(T, lgamma, (T x), lgamma(x))
BOTH(T, tgamma, (T x), T(tgamma(double(x))))
