/* A body is the code of one function for one type, which writer.c pastes into the kernels that it writes. It
 * is named NAME_TYPE, and has no parameters: it reads part P of input N from the register %in<2 * N + P>, and
 * leaves its result in %out<P>. This folder is compiled with no contraction, since NumPy rounds every
 * product. */
#pragma once

#include "ops/common/numbers.cuh"

// The types that bodies compute in. Narrower ones are widened to these, and a bool is a u32.
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;
using c32 = complex<float>;
using c64 = complex<double>;

template <class T> struct bits_of {
    using type = u32;
};
template <class T>
    requires(sizeof(T) == 8)
struct bits_of<T> {
    using type = u64;
};
template <class T>
    requires(sizeof(T) == 2)
struct bits_of<T> {
    using type = uint16_t;
};
/// The unsigned integer of T's size.
template <class T> using word = typename bits_of<T>::type;
template <class T> DEVICE word<T> to_bits(T value) { return __builtin_bit_cast(word<T>, value); }

template <unsigned number, class T, unsigned part = 0> DEVICE T input() {
    if constexpr (is_complex<T>) {
        return {input<number, decltype(T::real), 0>(), input<number, decltype(T::real), 1>()};
    } else {
        word<T> bits;
        if constexpr (sizeof(T) == 8)
            asm("mov.b64 %0, %%in%1;" : "=l"(bits) : "n"(2 * number + part));
        else
            asm("mov.b32 %0, %%in%1;" : "=r"(bits) : "n"(2 * number + part));
        return __builtin_bit_cast(T, bits);
    }
}

template <unsigned part = 0, class T> DEVICE void give(T value) {
    if constexpr (is_complex<T>) {
        give<0>(value.real);
        give<1>(value.imaginary);
    } else if constexpr (__is_same(T, bool)) {
        give(u32(value));
    } else if constexpr (sizeof(T) == 8) {
        asm volatile("mov.b64 %%out%1, %0;" : : "l"(to_bits(value)), "n"(part));
    } else {
        asm volatile("mov.b32 %%out%1, %0;" : : "r"(to_bits(value)), "n"(part));
    }
}

/// The expression may use the inputs a, b and c, and their type T.
#define BODY(type, name, ...)                                                                                \
    extern "C" __device__ void name##_##type() {                                                             \
        using T = type;                                                                                      \
        [[maybe_unused]] T a = input<0, T>(), b = input<1, T>(), c = input<2, T>();                          \
        give(__VA_ARGS__);                                                                                   \
    }
#define INTEGERS(...)                                                                                        \
    BODY(i32, __VA_ARGS__) BODY(u32, __VA_ARGS__) BODY(i64, __VA_ARGS__) BODY(u64, __VA_ARGS__)
#define REALS(...) BODY(f32, __VA_ARGS__) BODY(f64, __VA_ARGS__)
#define COMPLEXES(...) BODY(c32, __VA_ARGS__) BODY(c64, __VA_ARGS__)
