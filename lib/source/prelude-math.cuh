/* The everyday maths functions, for clang without NVIDIA's libdevice. Each is a range reduction and a Taylor
 * series, with as many terms as the type needs. */
namespace zl_math {

template <class T> constexpr bool is_wide = sizeof(T) == 8;
template <class T> ZL_DEVICE T infinity() { return T(__builtin_inf()); }
template <class T> ZL_DEVICE T not_a_number() { return T(__builtin_nan("")); }

#define ZL_EXACT(name, parameters, ...)                                                                      \
    ZL_DEVICE float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); }                      \
    ZL_DEVICE double name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define ZL_ONE(T) (T x)
#define ZL_TWO(T) (T x, T y)
#define ZL_THREE(T) (T x, T y, T z)
ZL_EXACT(fabs, ZL_ONE, x)
ZL_EXACT(floor, ZL_ONE, x)
ZL_EXACT(ceil, ZL_ONE, x)
ZL_EXACT(trunc, ZL_ONE, x)
ZL_EXACT(rint, ZL_ONE, x)
ZL_EXACT(round, ZL_ONE, x)
ZL_EXACT(fmin, ZL_TWO, x, y)
ZL_EXACT(fmax, ZL_TWO, x, y)
ZL_EXACT(copysign, ZL_TWO, x, y)
ZL_EXACT(fma, ZL_THREE, x, y, z)
ZL_DEVICE float sqrt(float x) { return __nvvm_sqrt_rn_f(x); }
ZL_DEVICE double sqrt(double x) { return __nvvm_sqrt_rn_d(x); }
template <class T> ZL_DEVICE T rsqrt(T x) { return 1 / sqrt(x); }

ZL_DEVICE float power_of_two(int n, float) { return __int_as_float((n + 127) << 23); }
ZL_DEVICE double power_of_two(int n, double) { return __longlong_as_double((n + 1023LL) << 52); }

// Two steps, so that neither factor overflows and a denormal result is rounded once.
template <class T> ZL_DEVICE T scale(T x, int n) { return x * power_of_two(n / 2, x) * power_of_two(n - n / 2, x); }

constexpr double ln2 = 0.6931471805599453, ln2_rest = 2.3190468138462996e-17;
constexpr double half_pi = 1.5707963267948966, half_pi_rest = 6.123233995736766e-17;

template <class T> ZL_DEVICE T expm1_near_zero(T x) {
    T sum = 1;
#pragma unroll
    for (int n = is_wide<T> ? 14 : 8; n > 1; n--) sum = fma(sum * T(1.0 / n), x, T(1));
    return sum * x;
}

// e to the power of x + rest, where `rest` holds what x is too short for.
template <class T> ZL_DEVICE T exp(T x, T rest = 0) {
    const T limit = is_wide<T> ? 1000 : 120, bounded = fmin(fmax(x, -limit), limit);
    T n = rint(bounded * T(1 / ln2));
    T reduced = fma(n, -T(ln2 - T(ln2) + ln2_rest), fma(n, -T(ln2), bounded)) + (bounded == x ? rest : 0);
    return x != x ? x : scale(1 + expm1_near_zero(reduced), int(n));
}

template <class T> ZL_DEVICE T exp2(T x) {
    const T limit = is_wide<T> ? 1500 : 200, bounded = fmin(fmax(x, -limit), limit), n = rint(bounded);
    return x != x ? x : scale(1 + expm1_near_zero((bounded - n) * T(ln2)), int(n));
}

template <class T> ZL_DEVICE T expm1(T x) { return fabs(x) < T(0.35) ? expm1_near_zero(x) : exp(x) - 1; }

// Gives m between the square roots of 1/2 and 2, where x is m * 2^exponent.
template <class T> ZL_DEVICE T split(T x, int &exponent) {
    const bool tiny = x < T(1e-30);
    if (tiny) x *= T(0x1p64);
    if constexpr (is_wide<T>)
        exponent = int((__double_as_longlong(x) - 0x3fe6a09e667f3bcd) >> 52);
    else
        exponent = (__float_as_int(x) - 0x3f3504f3) >> 23;
    x = scale(x, -exponent);
    exponent -= tiny ? 64 : 0;
    return x;
}

// s^3/3 + s^5/5 + ... for z = s^2, which is atanh(s) - s. With z = -s^2 it is atan(s) - s.
template <int terms, class T> ZL_DEVICE T odd_series(T s, T z) {
    T sum = 0;
#pragma unroll
    for (int n = terms; n > 0; n--) sum = (sum + T(1.0 / (2 * n + 1))) * z;
    return sum * s;
}

template <class T> ZL_DEVICE T log_in_units(T x, T of_two, T of_e) {
    int exponent;
    T m = split(x, exponent), s = (m - 1) / (m + 1);
    T result = fma(T(exponent), of_two, 2 * of_e * (s + odd_series<is_wide<T> ? 10 : 4>(s, s * s)));
    return x == 0 ? -infinity<T>() : x == infinity<T>() ? x : x > 0 ? result : not_a_number<T>();
}
template <class T> ZL_DEVICE T log(T x) { return log_in_units(x, T(ln2), T(1)); }
template <class T> ZL_DEVICE T log2(T x) { return log_in_units(x, T(1), T(1 / ln2)); }
template <class T> ZL_DEVICE T log10(T x) { return log_in_units(x, T(0.3010299956639812), T(0.4342944819032518)); }
template <class T> ZL_DEVICE T log1p(T x) {
    T sum = 1 + x;
    return sum == 1 || sum == infinity<T>() ? x : log(sum) * (x / (sum - 1));
}

// The logarithm is kept in two parts, because y magnifies its error. The .rn products are never fused.
ZL_DEVICE double positive_power(double x, double y) {
    int exponent;
    double m = split(x, exponent), sum = m + 1, s = (m - 1) / sum;
    double s_rest = (fma(-s, sum, m - 1) - s * (m - (sum - 1))) / sum;
    double whole = __nvvm_mul_rn_d(exponent, ln2), high = whole + 2 * s;
    double low = (whole - high) + 2 * s + fma(double(exponent), ln2, -whole) + exponent * ln2_rest +
                 2 * (s_rest * (1 + s * s) + odd_series<11>(s, s * s));
    double logarithm = high + low, product = __nvvm_mul_rn_d(y, logarithm);
    return exp(product, fma(y, logarithm, -product) + y * (low - (logarithm - high)));
}

template <class T> ZL_DEVICE T pow(T x, T y) {
    const T size = fabs(x);
    if (y == 0 || x == 1 || (size == 1 && fabs(y) == infinity<T>())) return 1;
    if (x != x || y != y || (x < 0 && size != infinity<T>() && y != trunc(y))) return not_a_number<T>();
    T result = size == 0 || size == infinity<T>() ? ((size == 0) == (y < 0) ? infinity<T>() : 0) : T(positive_power(size, y));
    return y == trunc(y) && y / 2 != trunc(y / 2) ? copysign(result, x) : result;
}

// Payne and Hanek's reduction, for x of 2^50 or more: only 192 bits of 2 / pi bear on the last four quarter turns.
// They are picked by selects, since a table would give the module a variable.
template <class T> ZL_DEVICE double reduce_large(double x, int *quarters) {
    typedef unsigned long long word;
    typedef unsigned __int128 pair;
    constexpr word two_over_pi[] = {
        0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
        0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    const word bits = __builtin_bit_cast(word, x), mantissa = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    const int first_bit = int(bits >> 52 & 0x7ff) - 1013, shift = first_bit & 63;
    word window[4] = {};
#pragma unroll
    for (int start = 0; start < (is_wide<T> ? 17 : 3); start++)
#pragma unroll
        for (int k = 0; k < 4; k++) window[k] = start == first_bit >> 6 ? two_over_pi[start + k] : window[k];
#pragma unroll
    for (int k = 0; k < 3; k++) window[k] = window[k] << shift | window[k + 1] >> 1 >> (63 - shift);
    const pair turns = (pair(mantissa * window[0]) << 64) + pair(mantissa) * window[1] + (pair(mantissa) * window[2] >> 64);
    const bool rounds_up = turns >> 125 & 1;
    const pair rest = (rounds_up ? -turns : turns) << 2;
    const int whole = int(turns >> 126) + rounds_up;
    *quarters = x < 0 ? -whole : whole;
    const double r = fma(double(word(rest)), 0x1p-64, double(word(rest >> 64))) * (half_pi * 0x1p-64);
    return rounds_up != (x < 0) ? -r : r;
}

// The sine of x plus some quarter turns.
template <class T> ZL_DEVICE T sine(T x, int quarters) {
    double n = rint(x * (1 / half_pi));
    T r = T(fma(n, 1.4973849048591698e-33, fma(n, -half_pi_rest, fma(n, -half_pi, double(x))))), sum = 1;
    if (!(fabs(x) < infinity<T>())) return not_a_number<T>();
    int whole;
    if (fabs(x) < T(0x1p50))
        whole = int((long long)n & 3);
    else
        r = T(reduce_large<T>(x, &whole));
    quarters += whole;
    const bool cosine = quarters & 1;
#pragma unroll
    for (int k = is_wide<T> ? 18 : 10; k > 0; k -= 2)
        sum = fma(sum * (cosine ? T(-1.0 / (k * (k - 1))) : T(-1.0 / (k * (k + 1)))), r * r, T(1));
    if (!cosine) sum *= x == 0 ? x : r;
    return quarters & 2 ? -sum : sum;
}
template <class T> ZL_DEVICE T sin(T x) { return sine(x, 0); }
template <class T> ZL_DEVICE T cos(T x) { return sine(x, 1); }
template <class T> ZL_DEVICE T tan(T x) { return sine(x, 0) / sine(x, 1); }

template <class T> ZL_DEVICE T atan2(T y, T x) {
    const T small = fmin(fabs(x), fabs(y)), large = fmax(fabs(x), fabs(y));
    T s = large == 0 ? 0 : small == large ? 1 : small / large;
    const bool shifted = s > T(0.41421356);
    if (shifted) s = (s - 1) / (s + 1);
    T angle = s + odd_series<is_wide<T> ? 20 : 9>(s, -s * s) + (shifted ? T(half_pi / 2) : 0);
    if (fabs(y) > fabs(x)) angle = T(half_pi) - angle;
    if (__builtin_signbit(x)) angle = T(2 * half_pi) - angle;
    return x != x || y != y ? x + y : copysign(angle, y);
}
template <class T> ZL_DEVICE T atan(T x) { return atan2(x, T(1)); }
template <class T> ZL_DEVICE T asin(T x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
template <class T> ZL_DEVICE T acos(T x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

template <class T> ZL_DEVICE T tanh(T x) {
    T grown = expm1(2 * fmin(fabs(x), T(20)));
    return x != x ? x : copysign(grown / (grown + 2), x);
}

template <class T> ZL_DEVICE T hypot(T x, T y) {
    const T small = fmin(fabs(x), fabs(y)), large = fmax(fabs(x), fabs(y)), ratio = large == 0 ? 0 : small / large;
    return large == infinity<T>() ? large : x != x || y != y ? x + y : large * sqrt(fma(ratio, ratio, T(1)));
}

// Each step takes off the largest multiple of y by a power of two that fits, which is exact.
template <class T> ZL_DEVICE T fmod(T x, T y) {
    if (y == 0 || y != y || !(fabs(x) < infinity<T>())) return not_a_number<T>();
    T rest = fabs(x), step = fabs(y);
    while (step <= rest / 2) step *= 2;
    for (; rest >= fabs(y); step /= 2)
        if (rest >= step) rest -= step;
    return copysign(rest, x);
}

template <class T> struct widened { typedef double type; };
template <> struct widened<float> { typedef float type; };

} // namespace zl_math

// The templates take integers, and arguments of mixed types.
#define ZL_UNARY(name)                                                                                       \
    ZL_DEVICE float name##f(float x) { return zl_math::name(x); }                                            \
    ZL_DEVICE double name(double x) { return zl_math::name(x); }                                             \
    template <class A, class R = typename zl_math::widened<decltype(A() / 1)>::type> ZL_DEVICE R name(A x) { \
        return zl_math::name(R(x));                                                                          \
    }
#define ZL_BINARY(name)                                                                                      \
    ZL_DEVICE float name##f(float x, float y) { return zl_math::name(x, y); }                                \
    ZL_DEVICE double name(double x, double y) { return zl_math::name(x, y); }                                \
    template <class A, class B, class R = typename zl_math::widened<decltype(A() / B())>::type>              \
    ZL_DEVICE R name(A x, B y) { return zl_math::name(R(x), R(y)); }
ZL_UNARY(fabs) ZL_UNARY(floor) ZL_UNARY(ceil) ZL_UNARY(trunc) ZL_UNARY(rint) ZL_UNARY(round)
ZL_UNARY(sqrt) ZL_UNARY(rsqrt) ZL_UNARY(exp) ZL_UNARY(exp2) ZL_UNARY(expm1)
ZL_UNARY(log) ZL_UNARY(log2) ZL_UNARY(log10) ZL_UNARY(log1p)
ZL_UNARY(sin) ZL_UNARY(cos) ZL_UNARY(tan) ZL_UNARY(asin) ZL_UNARY(acos) ZL_UNARY(atan) ZL_UNARY(tanh)
ZL_BINARY(fmin) ZL_BINARY(fmax) ZL_BINARY(copysign) ZL_BINARY(pow) ZL_BINARY(atan2) ZL_BINARY(hypot) ZL_BINARY(fmod)

#define ZL_FOR_TYPE(T, suffix)                                                                               \
    ZL_DEVICE T fma##suffix(T x, T y, T z) { return zl_math::fma(x, y, z); }                                 \
    ZL_DEVICE void sincos##suffix(T x, T *sine, T *cosine) { *sine = zl_math::sin(x), *cosine = zl_math::cos(x); } \
    ZL_DEVICE T abs(T x) { return zl_math::fabs(x); }                                                        \
    ZL_DEVICE bool isnan(T x) { return __builtin_isnan(x); }                                                 \
    ZL_DEVICE bool isinf(T x) { return __builtin_isinf(x); }                                                 \
    ZL_DEVICE bool isfinite(T x) { return __builtin_isfinite(x); }
ZL_FOR_TYPE(float, f)
ZL_FOR_TYPE(double, )

// CUDA's quick forms. glibc's <math.h> declares some of these names too, for the host.
ZL_DEVICE float __expf(float x) { return __nvvm_ex2_approx_f(x * float(1 / zl_math::ln2)); }
ZL_DEVICE float __logf(float x) { return __nvvm_lg2_approx_f(x) * float(zl_math::ln2); }
ZL_DEVICE float __log2f(float x) { return __nvvm_lg2_approx_f(x); }
ZL_DEVICE float __powf(float x, float y) { return __nvvm_ex2_approx_f(y * __nvvm_lg2_approx_f(x)); }
ZL_DEVICE float __sinf(float x) { return __nvvm_sin_approx_f(x); }
ZL_DEVICE float __cosf(float x) { return __nvvm_cos_approx_f(x); }
ZL_DEVICE float __fdividef(float x, float y) { return __nvvm_div_approx_f(x, y); }
ZL_DEVICE float __saturatef(float x) { return __nvvm_saturate_f(x); }
ZL_DEVICE float __fadd_rn(float x, float y) { return __nvvm_add_rn_f(x, y); }
ZL_DEVICE float __fsub_rn(float x, float y) { return __nvvm_add_rn_f(x, -y); }
ZL_DEVICE float __fmul_rn(float x, float y) { return __nvvm_mul_rn_f(x, y); }
ZL_DEVICE float __fmaf_rn(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
ZL_DEVICE int __float2int_rn(float x) { return __nvvm_f2i_rn(x); }
ZL_DEVICE int __float2int_rz(float x) { return __nvvm_f2i_rz(x); }
