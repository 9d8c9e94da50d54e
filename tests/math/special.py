"""The functions that MPFR lacks, at the precision of the current context."""

import itertools

import gmpy2 as mp


def sinpi(x, quarters=0):
    if not mp.is_finite(x):
        return mp.nan()
    turns = mp.fmod(x, 2) + quarters / 2
    if turns == mp.rint(turns):
        return mp.zero() if quarters else mp.copy_sign(mp.zero(), x)
    return mp.sin(mp.const_pi() * turns)


def cospi(x):
    return sinpi(x, 1)


def erfcx(x):
    if x > 1000:
        terms = itertools.accumulate(range(1, 20, 2), lambda term, k: -term * k / (2 * x * x), initial=1)
        return sum(terms) / (x * mp.sqrt(mp.const_pi()))
    return mp.inf() if x < -1000 else mp.exp(x * x) * mp.erfc(x)


def erfcinv(c):
    """Newton's method, on the logarithm."""
    if not 0 < c < 2:
        return mp.inf() if c == 0 else -mp.inf() if c == 2 else mp.nan()
    if c >= 0.5:
        return erfinv(1 - c)
    x = mp.sqrt(-mp.log(c * (2 - c)))
    while True:
        value = mp.erfc(x)
        step = mp.log(value / c) * value * mp.exp(x * x) * mp.sqrt(mp.const_pi()) / 2
        x += step
        if abs(step) < 2**-50:
            return x


def erfinv(y):
    if not abs(y) <= 0.5:
        return mp.copy_sign(erfcinv(1 - abs(y)), y)
    x = y
    while y:
        step = (y - mp.erf(x)) * mp.exp(x * x) * mp.sqrt(mp.const_pi()) / 2
        x += step
        if abs(step / x) < 2**-50:
            break
    return x


def bessel_i(order, x):
    if not abs(x) < 800:
        return x if mp.is_nan(x) else mp.copy_sign(mp.inf(), x if order else mp.inf())
    total = term = x / 2 if order else mp.mpfr(1)
    for k in itertools.count(1):
        term *= x * x / (4 * k * (k + order))
        total += term
        if abs(term) <= abs(total) * 2.0**-150:
            return total


def recur(n, x, previous, current):
    """MPFR's own functions of a high order can take minutes."""
    for k in range(1, n):
        previous, current = current, 2 * k / x * current - previous
    return current if n else previous


def bessel_j(n, x):
    if n < 0:
        return mp.nan()
    if mp.is_infinite(x):
        return mp.copy_sign(mp.zero(), x) if n % 2 else mp.zero()
    return mp.jn(n, x) if abs(x) < n else recur(n, x, mp.j0(x), mp.j1(x))


def bessel_y(n, x):
    if n < 0:
        return mp.nan()
    return recur(n, x, mp.y0(x), mp.y1(x)) if mp.is_regular(x) else mp.y0(x)


def norm(*parts):
    return mp.inf() if any(map(mp.is_infinite, parts)) else mp.sqrt(sum(x * x for x in parts))
