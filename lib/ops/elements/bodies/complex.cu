// The bodies for complex numbers. Infinities, NaNs and the sides of branch cuts are as in Annex G of C.
#include "ops/elements/bodies/maths.cuh"

#define OF_COMPLEX template <class T> DEVICE complex<T>

template <class T> DEVICE bool has_nan(complex<T> z) { return isnan(z.real) || isnan(z.imaginary); }
template <class T> DEVICE bool has_infinity(complex<T> z) { return isinf(z.real) || isinf(z.imaginary); }
template <class T> DEVICE T squared_size(complex<T> z) { return z.real * z.real + z.imaginary * z.imaginary; }
OF_COMPLEX swapped(complex<T> z) { return {z.imaginary, z.real}; }
OF_COMPLEX times_i(complex<T> z) { return {-z.imaginary, z.real}; }
OF_COMPLEX over_i(complex<T> z) { return {z.imaginary, -z.real}; }

// A conditional between two variables would choose an address, and so keep them in memory.
OF_COMPLEX choose(bool is_first, complex<T> a, complex<T> b) {
    return {is_first ? +a.real : +b.real, is_first ? +a.imaginary : +b.imaginary};
}

// ---- Order: by the real parts first

template <class T> DEVICE bool is_below(complex<T> a, complex<T> b, bool or_equal = false) {
    if (a.real == b.real) return or_equal ? a.imaginary <= b.imaginary : a.imaginary < b.imaginary;
    return a.real < b.real && !isnan(a.imaginary) && !isnan(b.imaginary);
}

OF_COMPLEX minimum(complex<T> a, complex<T> b) { return choose(has_nan(a) || is_below(a, b, true), a, b); }
OF_COMPLEX maximum(complex<T> a, complex<T> b) { return choose(has_nan(a) || is_below(b, a, true), a, b); }

// ---- Arithmetic

// Smith's method, which squares nothing and so does not overflow early.
OF_COMPLEX divide(complex<T> a, complex<T> b) {
    if (b == complex<T>{}) return a * T(INFINITE);
    if (!(fabs(b.real) >= fabs(b.imaginary))) {
        T ratio = b.real / b.imaginary;
        return complex<T>{a.real * ratio + a.imaginary, a.imaginary * ratio - a.real} *
               (1 / (b.imaginary + b.real * ratio));
    }
    T ratio = b.imaginary / b.real;
    return complex<T>{a.real + a.imaginary * ratio, a.imaginary - a.real * ratio} *
           (1 / (b.real + b.imaginary * ratio));
}

OF_COMPLEX reciprocal(complex<T> z) {
    auto [x, y] = z;
    bool is_flat = fabs(y) <= fabs(x);
    T large = is_flat ? x : y, small = is_flat ? y : x, ratio = small / large, size = large + small * ratio;
    return {(is_flat ? 1 : ratio) / size, -(is_flat ? ratio : 1) / size};
}

OF_COMPLEX sign(complex<T> z) {
    auto [x, y] = z;
    T size = hypot(x, y);
    if (isinf(x) && isinf(y)) return {NOT_A_NUMBER, NOT_A_NUMBER};
    if (isinf(size)) return isinf(x) ? complex<T>{copysign(T(1), x), 0} : complex<T>{0, copysign(T(1), y)};
    return size == 0 ? complex<T>{} : complex<T>{x / size, y / size};
}

// A power of 4 that takes z away from both ends of the range, where its size would overflow or lose bits.
template <class T> DEVICE T safe_scale(complex<T> z) {
    T size = fabs(z.real) + fabs(z.imaginary);
    return size > LARGEST<T> / 4 ? T(0.25) : size < LEAST_NORMAL<T> * 4 ? T(0x1p60) : 1;
}

OF_COMPLEX square_root(complex<T> z) {
    auto [x, y] = z;
    T scale = safe_scale(z);
    T large = sqrt((fabs(x * scale) + hypot(x * scale, y * scale)) / 2) * (scale < 1   ? 2
                                                                           : scale > 1 ? T(0x1p-30)
                                                                                       : 1);
    T small = large == 0 ? 0 : fabs(y) / (2 * large);
    if (isinf(y)) return {INFINITE, y};
    return x < 0 ? complex<T>{small, copysign(large, y)} : complex<T>{large, copysign(small, y)};
}

// ---- Exponentials and logarithms

// Past this, e^x overflows, though its product with a sine may not.
template <class T> constexpr T LARGE_EXPONENT = sizeof(T) == 4 ? 88 : 709;

OF_COMPLEX exponential(complex<T> z) {
    auto [x, y] = z;
    bool is_large = x > LARGE_EXPONENT<T>;
    T first = exp(is_large ? x / 2 : x), second = is_large ? first : 1;
    complex<T> result = complex<T>{cos(y), sin(y)} * first * second;
    if (isinf(x) && !isfinite(y))
        return x < 0 ? complex<T>{0, copysign(T(0), y)} : complex<T>{x, NOT_A_NUMBER};
    return {result.real, y == 0 ? y : result.imaginary};
}

template <class T> DEVICE T log_of_size(complex<T> z) {
    T x = fabs(z.real), y = fabs(z.imaginary), large = x > y ? x : y, small = x > y ? y : x;
    T excess = __builtin_elementwise_fma(small, small, (large - 1) * (large + 1));
    if (fabs(excess) < T(0.5)) return log1p(excess) / 2;
    T scale = safe_scale(z);
    return log(hypot(x * scale, y * scale)) + (scale < 1 ? T(2 * LOG_2) : scale > 1 ? T(-60 * LOG_2) : 0);
}

OF_COMPLEX logarithm(complex<T> z) { return {log_of_size(z), atan2(z.imaginary, z.real)}; }

OF_COMPLEX exponential_less_one(complex<T> z) {
    auto [x, y] = z;
    T half_sine = sin(y / 2);
    return {expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y)};
}

// C's product, which is infinite if a factor is, even where that has a NaN too.
OF_COMPLEX product_keeping_infinity(complex<T> a, complex<T> b) {
    complex<T> product = a * b;
    if (!isnan(product.real) || !isnan(product.imaginary) || !(has_infinity(a) || has_infinity(b)))
        return product;
    auto direction = [](complex<T> z) {
        auto part = [&](T x) { return copysign(has_infinity(z) ? T(isinf(x)) : isnan(x) ? 0 : x, x); };
        return complex<T>{part(z.real), part(z.imaginary)};
    };
    return direction(a) * direction(b) * T(INFINITE);
}

// As in NumPy, a small integer power is a product, and so is exact where that is.
OF_COMPLEX power(complex<T> a, complex<T> b) {
    complex<T> one = {1, 0};
    if (b == complex<T>{}) return one;
    if (a == complex<T>{}) return b.real > 0 ? complex<T>{} : complex<T>{NOT_A_NUMBER, NOT_A_NUMBER};
    if (b.imaginary != 0 || b.real != trunc(b.real) || fabs(b.real) >= 100)
        return exponential(product_keeping_infinity(b, logarithm(a)));
    if (b.real > 0 && b.real <= 3) return b.real == 1 ? a : b.real == 2 ? a * a : a * (a * a);
    complex<T> result = one;
    ROLLED for (u32 bits = fabs(b.real); bits; bits /= 2, a = a * a) if (bits % 2) result = result * a;
    return b.real < 0 ? divide(one, result) : result;
}

// ---- Hyperbolic functions, which give the circular ones by a quarter turn

template <bool is_sine, class T> DEVICE complex<T> hyperbolic(complex<T> z) {
    auto [x, y] = z;
    T odd = sinh(x), even = cosh(x), second = 1;
    if (fabs(x) > LARGE_EXPONENT<T>) {
        second = exp(fabs(x) / 2);
        even = second / 2;
        odd = copysign(even, x);
    }
    complex<T> result = complex<T>{(is_sine ? odd : even) * cos(y), (is_sine ? even : odd) * sin(y)} * second;
    if (y == 0) return {result.real, is_sine || isnan(x) ? y : copysign(T(0), x) * y};
    if (x == 0 && !isfinite(y)) return is_sine ? complex<T>{x, NOT_A_NUMBER} : complex<T>{NOT_A_NUMBER, 0};
    return isinf(x) && !isfinite(y) ? complex<T>{INFINITE, NOT_A_NUMBER} : result;
}

OF_COMPLEX sine(complex<T> z) {
    auto [x, y] = over_i(hyperbolic<true>(times_i(z)));
    return {x, isnan(x) && isinf(y) ? INFINITE : y};
}

OF_COMPLEX hyperbolic_tangent(complex<T> z) {
    auto [x, y] = z;
    T sine = sin(y), cosine = cos(y), odd = sinh(x), size = odd * odd + cosine * cosine;
    if (isinf(x) && !isfinite(y)) return {copysign(T(1), x), copysign(T(0), y)};
    if (fabs(x) > 22 && isfinite(y)) return {copysign(T(1), x), 4 * sine * cosine * exp(-2 * fabs(x))};
    return {x == 0 ? x : odd * sqrt(1 + odd * odd) / size, y == 0 ? y : sine * cosine / size};
}

// ---- Inverses, by Kahan's formulas, which keep the sign of a zero on a branch cut. They work in f64.

// Beside such a number 1 is nothing, and a square could overflow.
DEVICE bool is_huge(c64 z) { return fabs(z.real) > 1e150 || fabs(z.imaginary) > 1e150; }

template <bool is_sine> DEVICE c64 arc(c64 z) {
    auto [x, y] = z;
    c64 below = square_root(c64{1 - x, -y}), above = square_root(c64{1 + x, y});
    f64 adjacent = is_huge(z) ? fabs(y) : below.real * above.real - below.imaginary * above.imaginary;
    f64 height = is_huge(z) ? copysign(log_of_size(z) + LOG_2, y)
                            : asinh(below.real * above.imaginary - below.imaginary * above.real);
    if (is_sine) return {x == 0 ? x : atan2(x, adjacent), height};
    return {x == 0 ? PI / 2 : atan2(adjacent, x), -height};
}

DEVICE c64 area_cosine(c64 z) {
    c64 angle = arc<false>(z);
    return {fabs(angle.imaginary), copysign(angle.real, z.imaginary)};
}

DEVICE c64 area_tangent(c64 z) {
    f64 x = fabs(z.real), y = z.imaginary, real, imaginary;
    if (is_huge(z)) {
        f64 size = hypot(x / 2, y / 2);
        real = has_infinity(z) ? 0 : x / 4 / size / size;
        imaginary = isnan(y) || (isnan(x) && !isinf(y)) ? NOT_A_NUMBER : copysign(PI / 2, y);
    } else {
        real = x == 1 && fabs(y) < 1e-150 ? (LOG_2 - log(fabs(y))) / 2
                                          : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
        imaginary = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
    return {x == 0 ? z.real : copysign(real, z.real), imaginary};
}

COMPLEXES(range, c == T{} ? a : a + b * c.real)
COMPLEXES(weighted_sum, weighted_sum(a, b, c))
COMPLEXES(add, a + b)
COMPLEXES(subtract, a - b)
COMPLEXES(multiply, a *b)
COMPLEXES(divide, divide(a, b))
COMPLEXES(negative, T{-a.real, -a.imaginary})
COMPLEXES(conjugate, conjugate(a))
COMPLEXES(absolute, hypot(a.real, a.imaginary))
COMPLEXES(sign, sign(a))
COMPLEXES(square, a *a)
COMPLEXES(squared_distance, squared_size(a - b))
COMPLEXES(reciprocal, reciprocal(a))
COMPLEXES(minimum, minimum(a, b))
COMPLEXES(maximum, maximum(a, b))
COMPLEXES(fmin, choose(has_nan(b) || is_below(a, b, true), a, b))
COMPLEXES(fmax, choose(has_nan(b) || is_below(b, a, true), a, b))
COMPLEXES(wins_minimum, !has_nan(b) && (has_nan(a) || is_below(a, b)))
COMPLEXES(wins_maximum, !has_nan(b) && (has_nan(a) || is_below(b, a)))
COMPLEXES(clip, minimum(maximum(a, b), c))
COMPLEXES(rint, T{rint(a.real), rint(a.imaginary)})
COMPLEXES(equal, a == b)
COMPLEXES(not_equal, !(a == b))
COMPLEXES(less, is_below(a, b))
COMPLEXES(less_equal, is_below(a, b, true))
COMPLEXES(greater, is_below(b, a))
COMPLEXES(greater_equal, is_below(b, a, true))
COMPLEXES(isnan, has_nan(a))
COMPLEXES(isinf, has_infinity(a))
COMPLEXES(isfinite, isfinite(a.real) && isfinite(a.imaginary))
COMPLEXES(sqrt, square_root(a))
COMPLEXES(exp, exponential(a))
COMPLEXES(log, logarithm(a))
COMPLEXES(sin, sine(a))
COMPLEXES(cos, hyperbolic<false>(times_i(a)))
COMPLEXES(power, convert<T>(power(convert<c64>(a), convert<c64>(b))))
COMPLEXES(exp2, convert<T>(exponential(convert<c64>(a) * LOG_2)))
COMPLEXES(expm1, exponential_less_one(a))
COMPLEXES(log2, logarithm(a) * (1 / LOG_2))
COMPLEXES(log10, logarithm(a) * (1 / LOG_10))
COMPLEXES(log1p, T{log(hypot(a.real + 1, a.imaginary)), atan2(a.imaginary, a.real + 1)})
COMPLEXES(sinh, hyperbolic<true>(a))
COMPLEXES(cosh, hyperbolic<false>(a))
COMPLEXES(tanh, hyperbolic_tangent(a))
COMPLEXES(tan, over_i(hyperbolic_tangent(times_i(a))))
COMPLEXES(arcsin, convert<T>(arc<true>(convert<c64>(a))))
COMPLEXES(arccos, convert<T>(arc<false>(convert<c64>(a))))
COMPLEXES(arctan, convert<T>(swapped(area_tangent(swapped(convert<c64>(a))))))
COMPLEXES(arcsinh, convert<T>(swapped(arc<true>(swapped(convert<c64>(a))))))
COMPLEXES(arccosh, convert<T>(area_cosine(convert<c64>(a))))
COMPLEXES(arctanh, convert<T>(area_tangent(convert<c64>(a))))
