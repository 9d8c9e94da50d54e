// How a function is exported, and the exact operations that all are built from.
#pragma once
// A sum is fused only where the source says fma. libclc's own choices of fusion stay.
#pragma clang fp contract(off)

#define EXPORT extern "C" __attribute__((weak))
#define TABLE(type, name, sizes) __attribute__((address_space(4))) const type name sizes asm(#name)

#define ONE(type, result, name, parameters, ...)                                                             \
    namespace for_##type {                                                                                   \
        using T = type;                                                                                      \
        EXPORT result name parameters { return __VA_ARGS__; }                                                \
    }
// BOTH(T, exp, (T x), ...) exports __nv_expf with T as float, and __nv_exp with T as double.
#define BOTH(result, name, parameters, ...)                                                                  \
    ONE(float, result, __nv_##name##f, parameters, __VA_ARGS__)                                              \
    ONE(double, result, __nv_##name, parameters, __VA_ARGS__)

using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

namespace {

template <class T> struct format;
template <> struct format<float> {
    using word = u32;
    static constexpr int fraction_bits = 23, bias = 127;
};
template <> struct format<double> {
    using word = u64;
    static constexpr int fraction_bits = 52, bias = 1023;
};
template <class T> using word = typename format<T>::word;
template <class T> constexpr int fraction_bits = format<T>::fraction_bits;
template <class T> constexpr int bias = format<T>::bias;
template <class T> constexpr bool is_double = sizeof(T) == 8;
template <class T> constexpr T infinity = T(__builtin_inf());
template <class T> constexpr T not_a_number = T(__builtin_nan(""));

template <class T> constexpr word<T> bits_of(T x) { return __builtin_bit_cast(word<T>, x); }
template <class T> constexpr T from_bits(word<T> bits) { return __builtin_bit_cast(T, bits); }
/// The word with the sign and the exponent. Work on it alone spares a GPU 64-bit integers.
template <class T> constexpr i32 top_word(T x) { return i32(bits_of(x) >> (8 * sizeof(T) - 32)); }
template <class T> constexpr int top_fraction_bits = fraction_bits<T> % 32;
template <class T> constexpr T from_top_word(u32 top) {
    return from_bits<T>(word<T>(top) << (8 * sizeof(T) - 32));
}
/// For the exponent of a normal number.
template <class T> constexpr T power_of_two(i32 exponent) {
    return from_top_word<T>(u32(exponent + bias<T>) << top_fraction_bits<T>);
}
template <class T> constexpr T least_normal = power_of_two<T>(1 - bias<T>);

template <class T> T abs(T x) { return __builtin_elementwise_abs(x); }
template <class T> T copy_sign(T x, T from) { return __builtin_elementwise_copysign(x, from); }
template <class T> T min(T x, T y) { return __builtin_elementwise_minnum(x, y); }
template <class T> T max(T x, T y) { return __builtin_elementwise_maxnum(x, y); }
template <class T> T rint(T x) { return __builtin_elementwise_rint(x); }
template <class T> T trunc(T x) { return __builtin_elementwise_trunc(x); }
template <class T> T fma(T x, T y, T z) { return __builtin_elementwise_fma(x, y, z); }
float sqrt(float x) { return __nvvm_sqrt_rn_f(x); }
double sqrt(double x) { return __nvvm_sqrt_rn_d(x); }
/// Negates x if the top bit of `sign` is set.
template <class T> T flipped(T x, u32 sign) {
    return from_bits<T>(bits_of(x) ^ bits_of(from_top_word<T>(sign & 1U << 31)));
}
template <class T> bool is_finite(T x) { return abs(x) < infinity<T>; }
// On the bits, because LLVM turns two comparisons of the number into seven instructions.
template <class T> bool is_positive_and_finite(T x) { return bits_of(x) - 1 < bits_of(infinity<T>) - 1; }
template <class T> bool is_nan(T x) { return x != x; }

} // namespace
