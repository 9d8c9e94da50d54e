// The gamma function, in f64 for both types.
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

} // namespace

BOTH(T, tgamma, (T x), T(tgamma(double(x))))
