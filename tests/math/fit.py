#!/usr/bin/env python3
"""Writes the maths library's constants and polynomials: lib/lower/math/functions/coefficients.hpp.

A polynomial is the function's Chebyshev series, cut off where the rest is within a tolerance."""

import itertools
import textwrap
from pathlib import Path

import gmpy2 as mp
import numpy as np
from special import bessel_i, erfcx, erfinv

OUTPUT = Path(__file__).parents[2] / "lib/lower/math/functions/coefficients.hpp"
NODES = 48
PIECE_TERMS = 14
HEAD = """// Written by tests/math/fit.py: change that.
// clang-format off
#pragma once
#include "pairs.hpp"

namespace {
"""
LAYOUT = f"""
// A table has four pieces for each power of two from 1 / 2 to 8. A row has the piece's centre as a pair, and
// then a polynomial in the distance from it.
constexpr int PIECE_TERMS = {PIECE_TERMS};
"""
mp.get_context().precision = 256
PI, ONE = mp.const_pi(), mp.mpfr(1)
EPSILON = {"float": 2.0**-24, "double": 2.0**-53}
COSINES = [[mp.cos(PI * k * (j + 0.5) / NODES) for j in range(NODES)] for k in range(NODES)]


def fit(function, low, high, tolerance, centre=0):
    """The coefficients of the powers of x - centre."""
    middle, radius = (mp.mpfr(low) + high) / 2, (mp.mpfr(high) - low) / 2
    values = [function(middle + radius * node) for node in COSINES[1]]
    series = [np.dot(values, row) * (2 if k else 1) / NODES for k, row in enumerate(COSINES)]
    count = next(n for n in range(1, NODES - 4) if sum(map(abs, series[n:])) <= tolerance)
    variable = np.polynomial.Polynomial(np.array([(centre - middle) / radius, 1 / radius]))
    previous, current, total = variable, variable**0, variable * 0
    for weight in series[:count]:
        total += current * weight
        previous, current = current, 2 * variable * current - previous
    return list(total.coef)


def literal(x, kind="double"):
    return f"{np.float32(float(x))!s}f" if kind == "float" else repr(float(x))


def wrapped(items):
    return textwrap.fill(", ".join(items), 110, initial_indent="    ", subsequent_indent="    ")


def polynomial(name, comment, function, low, high, centred=False, **tolerances):
    """A tolerance is an absolute error, in half ulps of 1. `function` and `high` may differ by type."""
    text = f"\n/// {comment}\ntemplate <class T> struct {name};\n"
    for kind, tolerance in tolerances.items():
        chosen, end = (each[kind] if isinstance(each, dict) else each for each in (function, high))
        centre = float(np.float32((low + end) / 2)) if centred else 0
        terms = [literal(x, kind) for x in fit(chosen, low, end, tolerance * EPSILON[kind], centre)]
        text += f"template <> struct {name}<{kind}> {{ static constexpr {kind} "
        text += f"centre = {literal(centre, kind)}, terms[] = {{\n{wrapped(terms)}}}; }};\n"
    return text


def constants():
    text = "\n"
    for name, value in {
        "pi": PI,
        "two_over_pi": 2 / PI,
        "half_root_pi": mp.sqrt(PI) / 2,
        "ln_root_two_pi": mp.log(2 * PI) / 2,
        "ln_pi": mp.log(PI),
        "root_2": mp.sqrt(2),
        "two_thirds": 2 * ONE / 3,
        "ln_2": mp.log(2),
        "ln_10": mp.log(10),
        "log2_e": 1 / mp.log(2),
        "log10_e": 1 / mp.log(10),
        "log2_10": mp.log2(10),
        "log10_2": mp.log10(2),
    }.items():
        parts = f"{literal(value)}, {literal(value - float(value))}"
        text += f"template <class T> constexpr pair<T> {name} = as_pair<T>({parts});\n"
    rest = PI - float(PI)
    text += f"/// What pi<double> lacks.\nconstexpr double rest_of_pi = {literal(rest - float(rest))};\n"
    with mp.context(precision=1400):
        bits = int(mp.floor(2 / mp.const_pi() * 2 ** (32 * 38)))
    words = [f"{bits >> 32 * i & 0xFFFFFFFF:#010x}" for i in range(38, -1, -1)]
    text += "\n/// The point is after the first word.\n"
    return text + f"TABLE(u32, bits_of_two_over_pi, []) = {{\n{wrapped(words)}}};\n"


def of_square(function):
    return lambda z: function(mp.sqrt(z))


def elementary():
    yield polynomial(
        "exp_series",
        "(e^r - 1 - r) / r^2",
        lambda r: (mp.expm1(r) - r) / r**2,
        -0.348,
        0.348,
        float=1.3,
        double=1.3,
    )
    yield polynomial(
        "log_series", "(ln(1 + f) - f) / f^2", lambda f: (mp.log1p(f) - f) / f**2, -1 / 3, 1 / 3, float=1
    )
    atanh = of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5)
    yield polynomial(
        "atanh_series", "2 (atanh(s) - s - s^3 / 3) / s^5, in s^2", atanh, 0, 0.0295, float=7, double=1
    )
    tanh = of_square(lambda x: (mp.tanh(x) - x) / x**3)
    yield polynomial("tanh_series", "(tanh(x) - x) / x^3, in x^2", tanh, 0, 0.625**2, float=1)
    sine, cosine = of_square(lambda r: (mp.sin(r) - r) / r**3), of_square(lambda r: (mp.cos(r) - 1) / r**2)
    yield polynomial("sin_series", "(sin(r) - r) / r^3, in r^2", sine, 0, 0.625, float=0.5, double=0.5)
    yield polynomial("cos_series", "(cos(r) - 1) / r^2, in r^2", cosine, 0, 0.625, float=0.4, double=0.4)
    yield polynomial(
        "sinpi_series",
        "(sin(pi r) - pi r) / r^3, in r^2",
        lambda z: sine(z * PI**2) * PI**3,
        0,
        1 / 16,
        float=4,
        double=6,
    )
    yield polynomial(
        "cospi_series",
        "(cos(pi r) - 1) / r^2, in r^2",
        lambda z: cosine(z * PI**2) * PI**2,
        0,
        1 / 16,
        float=2,
        double=2,
    )


def error_functions():
    def scaled(pivot):
        return lambda q: (1 + 2 * (a := pivot * (1 + q) / (1 - q))) * erfcx(a) - 1

    def central(w):
        x = mp.sqrt(-mp.expm1(-w))
        return (erfinv(x) / x - mp.sqrt(PI) / 2) / w

    def tail(v):
        with mp.context(precision=1400):
            x = mp.sqrt(-mp.expm1(-1 / v**2))
            return erfinv(x) * v - 1

    erf = of_square(lambda x: mp.erf(x) / x - 1)
    yield polynomial("erf_series", "erf(x) / x - 1, in x^2", erf, 0, 1, float=0.3, double=0.3)
    comment, ends = "ln(erfcx(a)), from 1 to where erf(a) rounds to 1", {"float": 4, "double": 6}
    yield polynomial(
        "ln_erfcx_series", comment, lambda a: mp.log(erfcx(a)), 1, ends, centred=True, float=2, double=2
    )
    comment = "(1 + 2a) erfcx(a) - 1, in (a - p) / (a + p), where p is 2 for float and 4 for double"
    yield polynomial(
        "erfcx_series", comment, {"float": scaled(2), "double": scaled(4)}, -1, 1, float=0.3, double=0.3
    )
    comment = "(erfinv(x) / x - sqrt(pi) / 2) / w, in w = -ln(1 - x^2), up to 4"
    yield polynomial("erfinv_series", comment, central, 0, 4, centred=True, float=0.15, double=0.3)
    comment = "erfinv(x) / s - 1, in 1 / s, where s^2 is w and s is from {} to {}"
    for name, low, high in [("erfinv_tail_series", 2, 6), ("erfinv_far_series", 6, 27.3)]:
        yield polynomial(
            name, comment.format(low, high), tail, 1 / high, 1 / low, centred=True, float=0.4, double=0.5
        )


def gamma():
    def stirling(u):
        x = 1 / mp.sqrt(u)
        return (mp.lngamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * PI) / 2) * x

    yield polynomial(
        "gamma_series",
        "(1 / gamma(1 + f) - 1) / f",
        lambda f: (1 / mp.gamma(1 + f) - 1) / f,
        -0.5,
        0.5,
        double=0.3,
    )
    yield polynomial(
        "stirling_series", "x times what Stirling's formula lacks, in 1 / x^2", stirling, 0, 1 / 144, double=2
    )


def pieces(name, function):
    """A piece near a zero is centred on it and has no constant term, which keeps its relative error small."""
    edges = [2.0**exponent * (1 + quarter / 4) for exponent in range(-1, 3) for quarter in range(4)] + [8]
    rows = []
    for low, high in itertools.pairwise(edges):
        centre = mp.mpfr(low + high) / 2
        before, after = mp.mpfr(low) - (high - low) / 2, mp.mpfr(high) + (high - low) / 2
        if function(before) * function(after) > 0:
            terms = fit(
                function, low, high, min(abs(function(ONE * x)) for x in (low, high)) * 2**-55, centre
            )
        else:
            for _ in range(130):
                centre = (before + after) / 2
                before, after = (
                    (centre, after) if function(centre) * function(before) > 0 else (before, centre)
                )

            def slope(x, zero=centre):
                return function(x) / (x - zero)

            terms = [0, *fit(slope, low, high, abs(slope(low * ONE)) * 2**-55, centre)]
        assert len(terms) <= PIECE_TERMS, (name, low, len(terms))
        rows.append(
            wrapped(map(literal, [centre, centre - float(centre), *terms])).replace("    ", "   {", 1) + "}"
        )
    return f"\nTABLE(double, {name}_pieces, [][2 + PIECE_TERMS]) = {{\n" + ",\n".join(rows) + "};\n"


def bessel(n):
    def j(x):
        return mp.jn(n, x)

    def y(x):
        return mp.yn(n, x)

    def i(x):
        return bessel_i(n, x)

    def small(z):
        return of_square(lambda x: (j if z > 0 else i)(x) / x**n)(abs(z))

    def regular(x):
        return (y(x) - 2 / PI * (mp.log(x) * j(x) - n / x)) / x**n

    def hankel(u, part):
        x = 1 / mp.sqrt(u)
        sine, cosine = mp.sin_cos(x - (2 * n + 1) * PI / 4)
        return mp.sqrt(PI * x / 2) * [j(x) * cosine + y(x) * sine, (y(x) * cosine - j(x) * sine) * x][part]

    def growing(v):
        return i(1 / v) * mp.exp(-1 / v) / mp.sqrt(v)

    over_x = " / x" * n
    comment = f"j{n}(x){over_x} in x^2, and i{n}(x){over_x} in -x^2, up to x = 1 / 2"
    yield polynomial(f"j{n}_series", comment, small, -0.25, 0.25, double=0.1)
    comment = f"(y{n}(x) - 2 / pi (ln(x) j{n}(x){' - 1 / x' * n})){over_x}, in x^2"
    yield polynomial(f"y{n}_series", comment, of_square(regular), 0, 0.25, double=0.1)
    yield polynomial(
        f"p{n}_series",
        f"Hankel's P{n}(x), in 1 / x^2, from x = 8",
        lambda u: hankel(u, 0),
        0,
        1 / 64,
        double=1,
    )
    yield polynomial(
        f"q{n}_series", f"x times Hankel's Q{n}(x), likewise", lambda u: hankel(u, 1), 0, 1 / 64, double=8
    )
    comment = f"i{n}(x) sqrt(x) / e^x, in 1 / x, from x = 8"
    yield polynomial(f"i{n}_series", comment, growing, 1 / 720, 1 / 8, centred=True, double=0.2)
    for name, function in [("j", j), ("y", y), ("i", i)]:
        yield pieces(f"{name}{n}", function)


def main():
    parts = [HEAD, constants(), *elementary(), *error_functions(), *gamma(), LAYOUT, *bessel(0), *bessel(1)]
    OUTPUT.write_text("".join(parts) + "\n} // namespace\n")


if __name__ == "__main__":
    main()
