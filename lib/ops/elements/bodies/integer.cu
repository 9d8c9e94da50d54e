// The bodies for integers. Narrower ones are extended to 32 bits, and their results wrap afterwards.
#include "ops/elements/bodies/body.cuh"

template <class T> constexpr bool is_signed = T(-1) < 0;
template <class T> constexpr T MOST_NEGATIVE = is_signed<T> ? T(word<T>(1) << (8 * sizeof(T) - 1)) : 0;

template <class T> DEVICE word<T> magnitude(T a) { return a < 0 ? -word<T>(a) : a; }
template <class T> DEVICE bool is_minus_one(T a) { return is_signed<T> && a == T(-1); }
template <class T> DEVICE T truncated_rest(T a, T b) { return !b || is_minus_one(b) ? 0 : a % b; }

template <class T> DEVICE T floor_divide(T a, T b) {
    if (!b || is_minus_one(b)) return word<T>(a) * b;
    T quotient = a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

template <class T> DEVICE T floored_rest(T a, T b) {
    T rest = truncated_rest(a, b);
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T> DEVICE T power(T a, T b) {
    if (b < 0 && magnitude(a) != 1) return 0;
    word<T> result = 1, base = a;
    ROLLED for (word<T> bits = magnitude(b); bits; bits /= 2, base *= base) if (bits % 2) result *= base;
    return result;
}

template <class T> DEVICE word<T> gcd(T a, T b) {
    word<T> kept = magnitude(a), divisor = magnitude(b);
    while (divisor) {
        word<T> rest = kept % divisor;
        kept = divisor;
        divisor = rest;
    }
    return kept;
}

template <class T> DEVICE word<T> lcm(T a, T b) { return a ? magnitude(a) / gcd(a, b) * magnitude(b) : 0; }
template <class T> DEVICE T minimum(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T maximum(T a, T b) { return a > b ? a : b; }

// A shift is made in two steps that are each within the width. LLVM 22 would drop a test of a 64-bit count,
// and then use only its low word.
template <class T> DEVICE u32 steps(T count) { return minimum<word<T>>(count, 8 * sizeof(T)); }

INTEGERS(range, word<T>(a) + word<T>(b) * c)
INTEGERS(add, word<T>(a) + b)
INTEGERS(subtract, word<T>(a) - b)
INTEGERS(multiply, word<T>(a) * b)
INTEGERS(negative, -word<T>(a))
INTEGERS(absolute, magnitude(a))
INTEGERS(sign, T((a > 0) - (a < 0)))
INTEGERS(square, word<T>(a) * a)
INTEGERS(squared_distance, (word<T>(a) - b) * (word<T>(a) - b))
INTEGERS(reciprocal, !a ? MOST_NEGATIVE<T> : magnitude(a) == 1 ? a : T(0)) // NumPy converts 1.0 / a.
INTEGERS(power, power(a, b))
INTEGERS(minimum, minimum(a, b))
INTEGERS(maximum, maximum(a, b))
INTEGERS(fmin, minimum(a, b))
INTEGERS(fmax, maximum(a, b))
INTEGERS(wins_minimum, a < b)
INTEGERS(wins_maximum, a > b)
INTEGERS(clip, minimum(maximum(a, b), c))
INTEGERS(floor_divide, floor_divide(a, b))
INTEGERS(remainder, floored_rest(a, b))
INTEGERS(fmod, truncated_rest(a, b))
INTEGERS(conjugate, a)
INTEGERS(floor, a)
INTEGERS(ceil, a)
INTEGERS(trunc, a)
INTEGERS(isnan, false)
INTEGERS(isinf, false)
INTEGERS(isfinite, true)
INTEGERS(equal, a == b)
INTEGERS(not_equal, a != b)
INTEGERS(less, a < b)
INTEGERS(less_equal, a <= b)
INTEGERS(greater, a > b)
INTEGERS(greater_equal, a >= b)
INTEGERS(bitwise_and, a &b)
INTEGERS(bitwise_or, a | b)
INTEGERS(bitwise_xor, a ^ b)
INTEGERS(invert, ~a)
INTEGERS(left_shift, word<T>(a) << steps(b) / 2 << (steps(b) + 1) / 2)
INTEGERS(right_shift, a >> steps(b) / 2 >> (steps(b) + 1) / 2)
INTEGERS(bitwise_count, u32(__builtin_popcountg(magnitude(a))))
INTEGERS(gcd, gcd(a, b))
INTEGERS(lcm, lcm(a, b))
BODY(u32, logical_not, !a)
// -1, 0 or 1, as the i64 a is below, at or above the u64 b.
BODY(u64, order, i64(a) < 0 ? -1 : (a > b) - (a < b))
