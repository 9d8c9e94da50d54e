/* A 16-bit floating-point type and a pair of them, with their functions. cuda_fp16.h and cuda_bf16.h each include it.
 * ZL_NAMED(before, after) puts the type's word into a name. */
extern "C++" {

struct __align__(2) ZL_HALF_RAW { unsigned short x; };
struct __align__(4) ZL_PAIR_RAW { unsigned short x, y; };

#ifndef ZL_HALF_FUNCTION
#define ZL_HALF_FUNCTION template <int = 0> ZL_BOTH
namespace zl_cuda {
// A float that rounds to 16 bits as the number itself would: its last bit is set if it is not exact.
ZL_BOTH float odd(float down, float up) {
    const float inner = __builtin_fabsf(down) < __builtin_fabsf(up) ? down : up;
    return down == up ? down : __builtin_bit_cast(float, __builtin_bit_cast(unsigned, inner) | 1);
}
template <class Number> ZL_BOTH float odd(Number x) {
    if constexpr (sizeof x <= 2 || __is_same(Number, float)) return x;
    else if constexpr (Number(0.5) != 0) return odd(__double2float_rd(x), __double2float_ru(x));
    else if constexpr (Number(-1) < 0) return odd(__ll2float_rd(x), __ll2float_ru(x));
    else return odd(__ull2float_rd(x), __ull2float_ru(x));
}
} // namespace zl_cuda
#endif

struct __align__(2) ZL_HALF {
    unsigned short __x;

    ZL_HALF() = default;
    ZL_MEMBER constexpr ZL_HALF(ZL_HALF_RAW raw) : __x(raw.x) {}
    template <class Number, class Plain = decltype(+Number()), class = zl_cuda::real_of<Plain>,
              class = typename zl_cuda::only_if<!__is_class(Number)>::type>
    ZL_MEMBER ZL_HALF(Number number) {
        asm("cvt.rn." ZL_FORMAT ".f32 %0, %1;" : "=h"(__x) : "f"(zl_cuda::odd(Plain(number))));
    }
#if ZL_IS_BRAIN
    ZL_MEMBER explicit ZL_HALF(__half other) : ZL_HALF(float(other)) {}
    ZL_MEMBER explicit operator __half() const { return float(*this); }
    ZL_MEMBER operator float() const { return __builtin_bit_cast(float, unsigned(__x) << 16); }
#else
    ZL_MEMBER operator float() const {
        float wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(__x));
        return wide;
    }
#endif
    ZL_MEMBER constexpr operator ZL_HALF_RAW() const { return {__x}; }
    // As templates, these leave the type trivial to copy.
    template <int = 0> ZL_MEMBER ZL_HALF(const volatile ZL_HALF &other) : __x(other.__x) {}
    template <int = 0> ZL_MEMBER void operator=(ZL_HALF other) volatile { __x = other.__x; }
    template <int = 0> ZL_MEMBER operator float() const volatile { return ZL_HALF(ZL_HALF_RAW{__x}); }
};

struct __align__(4) ZL_PAIR {
    ZL_HALF x, y;

    ZL_PAIR() = default;
    ZL_MEMBER constexpr ZL_PAIR(ZL_HALF x, ZL_HALF y) : x(x), y(y) {}
    ZL_MEMBER constexpr ZL_PAIR(ZL_PAIR_RAW raw) : x(ZL_HALF_RAW{raw.x}), y(ZL_HALF_RAW{raw.y}) {}
    ZL_MEMBER constexpr operator ZL_PAIR_RAW() const { return {x.__x, y.__x}; }
};

// ---- Conversions

ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__ushort_as_, )(unsigned short bits) { return ZL_HALF_RAW{bits}; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__short_as_, )(short bits) { return ZL_HALF_RAW{(unsigned short)bits}; }
ZL_HALF_FUNCTION unsigned short ZL_NAMED(__, _as_ushort)(ZL_HALF a) { return a.__x; }
ZL_HALF_FUNCTION short ZL_NAMED(__, _as_short)(ZL_HALF a) { return a.__x; }
ZL_HALF_FUNCTION float ZL_NAMED(__, 2float)(ZL_HALF a) { return a; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__float2, )(float x) { return x; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__double2, )(double x) { return x; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__float2, _rn)(float x) { return x; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__float2, _rz)(float x) {
    ZL_HALF cut;
    asm("cvt.rz." ZL_FORMAT ".f32 %0, %1;" : "=h"(cut.__x) : "f"(x));
    return cut;
}
#define ZL_DIRECTED(mode, beyond)                                                                            \
    ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__float2, mode)(float x) {                                             \
        ZL_HALF cut = ZL_NAMED(__float2, _rz)(x);                                                            \
        cut.__x += x beyond float(cut);                                                                      \
        return cut;                                                                                          \
    }
ZL_DIRECTED(_rd, <) ZL_DIRECTED(_ru, >)
#define ZL_WITH_INTEGER(name, Integer, wide, mode, low, high)                                                \
    ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__##name##2, mode)(Integer x) { return ZL_NAMED(__float2, mode)(zl_cuda::odd(x)); } \
    ZL_HALF_FUNCTION Integer ZL_NAMED(__, 2##name##mode)(ZL_HALF a) { return ::min(::max(__float2##wide##mode(a), low), high); }
#define ZL_WITH_INTEGERS(mode)                                                                               \
    ZL_WITH_INTEGER(short, short, int, mode, -32768, 32767) ZL_WITH_INTEGER(ushort, unsigned short, int, mode, 0, 65535) \
    ZL_WITH_INTEGER(int, int, int, mode, -__INT_MAX__ - 1, __INT_MAX__) ZL_WITH_INTEGER(uint, unsigned, uint, mode, 0U, ~0U) \
    ZL_WITH_INTEGER(ll, long long, ll, mode, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)                      \
    ZL_WITH_INTEGER(ull, unsigned long long, ull, mode, 0ULL, ~0ULL)
ZL_WITH_INTEGERS(_rn) ZL_WITH_INTEGERS(_rz) ZL_WITH_INTEGERS(_rd) ZL_WITH_INTEGERS(_ru)
ZL_HALF_FUNCTION signed char ZL_NAMED(__, 2char_rz)(ZL_HALF a) { return ::min(::max(__float2int_rz(a), -128), 127); }
ZL_HALF_FUNCTION unsigned char ZL_NAMED(__, 2uchar_rz)(ZL_HALF a) { return ::min(__float2uint_rz(a), 255U); }

ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(make_, 2)(ZL_HALF x, ZL_HALF y) { return {x, y}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__halves2, 2)(ZL_HALF x, ZL_HALF y) { return {x, y}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__float2, 2_rn)(float x) { return {x, x}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__floats2, 2_rn)(float x, float y) { return {x, y}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__float22, 2_rn)(float2 both) { return {both.x, both.y}; }
ZL_HALF_FUNCTION float2 ZL_NAMED(__, 22float2)(ZL_PAIR a) { return {a.x, a.y}; }
ZL_HALF_FUNCTION float __low2float(ZL_PAIR a) { return a.x; }
ZL_HALF_FUNCTION float __high2float(ZL_PAIR a) { return a.y; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__low2, )(ZL_PAIR a) { return a.x; }
ZL_HALF_FUNCTION ZL_HALF ZL_NAMED(__high2, )(ZL_PAIR a) { return a.y; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__low2, 2)(ZL_PAIR a) { return {a.x, a.x}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__high2, 2)(ZL_PAIR a) { return {a.y, a.y}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__lows2, 2)(ZL_PAIR a, ZL_PAIR b) { return {a.x, b.x}; }
ZL_HALF_FUNCTION ZL_PAIR ZL_NAMED(__highs2, 2)(ZL_PAIR a, ZL_PAIR b) { return {a.y, b.y}; }
ZL_HALF_FUNCTION ZL_PAIR __lowhigh2highlow(ZL_PAIR a) { return {a.y, a.x}; }
#if ZL_IS_BRAIN
ZL_HALF_FUNCTION ZL_PAIR __bfloat162bfloat162(ZL_HALF a) { return {a, a}; }
#else
ZL_HALF_FUNCTION ZL_PAIR __half2half2(ZL_HALF a) { return {a, a}; }
#endif

// ---- Arithmetic. `two` is what a name has for a pair, `x2` what an instruction has, and `in` its register.

#define ZL_HALF_ASM(Type, Bits, in, parameters, text, ...)                                                   \
    parameters {                                                                                             \
        Bits d;                                                                                              \
        asm(text : "=" in(d) : __VA_ARGS__);                                                                 \
        return __builtin_bit_cast(Type, d);                                                                  \
    }
#define ZL_HALF_OP(name, op, Type, Bits, in)                                                                 \
    ZL_HALF_FUNCTION Type name ZL_HALF_ASM(Type, Bits, in, (Type a, Type b), op " %0, %1, %2;",              \
                                           in(__builtin_bit_cast(Bits, a)), in(__builtin_bit_cast(Bits, b)))
#define ZL_HALF_FMA(name, op, Type, Bits, in)                                                                \
    ZL_HALF_FUNCTION Type name ZL_HALF_ASM(Type, Bits, in, (Type a, Type b, Type c), op " %0, %1, %2, %3;",  \
        in(__builtin_bit_cast(Bits, a)), in(__builtin_bit_cast(Bits, b)), in(__builtin_bit_cast(Bits, c)))
#if ZL_IS_BRAIN // Before sm_90 it only has fma.
#define ZL_SUMS(two, rn, round, x2, Type, Bits, in)                                                          \
    ZL_HALF_FUNCTION Type __hadd##two##rn(Type a, Type b) { return __hfma##two(a, __builtin_bit_cast(Type, (Bits)(0x3F803F80)), b); } \
    ZL_HALF_FUNCTION Type __hsub##two##rn(Type a, Type b) { return __hadd##two(a, __hneg##two(b)); }         \
    ZL_HALF_FUNCTION Type __hmul##two##rn(Type a, Type b) { return __hfma##two(a, b, __builtin_bit_cast(Type, (Bits)(0x80008000))); }
#else
#define ZL_SUMS(two, rn, round, x2, ...)                                                                     \
    ZL_HALF_OP(__hadd##two##rn, "add" round ".f16" x2, __VA_ARGS__)                                          \
    ZL_HALF_OP(__hsub##two##rn, "sub" round ".f16" x2, __VA_ARGS__)                                          \
    ZL_HALF_OP(__hmul##two##rn, "mul" round ".f16" x2, __VA_ARGS__)
#endif
#define ZL_INSTRUCTIONS(two, x2, Type, Bits, in)                                                             \
    ZL_HALF_FUNCTION Type __hneg##two(Type a) { return __builtin_bit_cast(Type, (Bits)(__builtin_bit_cast(Bits, a) ^ 0x80008000)); } \
    ZL_HALF_FUNCTION Type __habs##two(Type a) { return __builtin_bit_cast(Type, (Bits)(__builtin_bit_cast(Bits, a) & 0x7FFF7FFF)); } \
    ZL_HALF_FMA(__hfma##two, "fma.rn." ZL_FORMAT x2, Type, Bits, in)                                         \
    ZL_HALF_FMA(__hfma##two##_relu, "fma.rn.relu." ZL_FORMAT x2, Type, Bits, in)                             \
    ZL_HALF_OP(__hmin##two, "min." ZL_FORMAT x2, Type, Bits, in) ZL_HALF_OP(__hmin##two##_nan, "min.NaN." ZL_FORMAT x2, Type, Bits, in) \
    ZL_HALF_OP(__hmax##two, "max." ZL_FORMAT x2, Type, Bits, in) ZL_HALF_OP(__hmax##two##_nan, "max.NaN." ZL_FORMAT x2, Type, Bits, in) \
    ZL_SUMS(two, , "", x2, Type, Bits, in) ZL_SUMS(two, _rn, ".rn", x2, Type, Bits, in)
ZL_INSTRUCTIONS(, "", ZL_HALF, unsigned short, "h") ZL_INSTRUCTIONS(2, "x2", ZL_PAIR, unsigned, "r")
#undef ZL_SUMS

// A function of floats, rounded to the type, and the same for both numbers of a pair.
#define ZL_BY_FLOAT1(name, pair_name, result)                                                                \
    ZL_HALF_FUNCTION ZL_HALF name(ZL_HALF a) { return result; }                                              \
    ZL_HALF_FUNCTION ZL_PAIR pair_name(ZL_PAIR a) { return {name(a.x), name(a.y)}; }
#define ZL_BY_FLOAT2(name, pair_name, result)                                                                \
    ZL_HALF_FUNCTION ZL_HALF name(ZL_HALF a, ZL_HALF b) { return result; }                                   \
    ZL_HALF_FUNCTION ZL_PAIR pair_name(ZL_PAIR a, ZL_PAIR b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define ZL_HALF_MATH(name) ZL_BY_FLOAT1(h##name, h2##name, name##f(a))
ZL_HALF_MATH(ceil) ZL_HALF_MATH(floor) ZL_HALF_MATH(rint) ZL_HALF_MATH(trunc) ZL_HALF_MATH(sqrt) ZL_HALF_MATH(rsqrt)
ZL_HALF_MATH(sin) ZL_HALF_MATH(cos) ZL_HALF_MATH(exp) ZL_HALF_MATH(exp2) ZL_HALF_MATH(exp10) ZL_HALF_MATH(tanh)
ZL_HALF_MATH(log) ZL_HALF_MATH(log2) ZL_HALF_MATH(log10)
ZL_BY_FLOAT1(hrcp, h2rcp, 1 / float(a)) ZL_BY_FLOAT1(htanh_approx, h2tanh_approx, __tanhf(a))
ZL_BY_FLOAT2(__hdiv, __h2div, float(a) / float(b)) ZL_BY_FLOAT2(__hadd_sat, __hadd2_sat, __saturatef(__hadd(a, b)))
ZL_BY_FLOAT2(__hsub_sat, __hsub2_sat, __saturatef(__hsub(a, b))) ZL_BY_FLOAT2(__hmul_sat, __hmul2_sat, __saturatef(__hmul(a, b)))
ZL_HALF_FUNCTION ZL_HALF __hfma_sat(ZL_HALF a, ZL_HALF b, ZL_HALF c) { return __saturatef(__hfma(a, b, c)); }
ZL_HALF_FUNCTION ZL_PAIR __hfma2_sat(ZL_PAIR a, ZL_PAIR b, ZL_PAIR c) { return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)}; }
ZL_HALF_FUNCTION ZL_PAIR __hcmadd(ZL_PAIR a, ZL_PAIR b, ZL_PAIR c) {
    return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// ---- Comparisons. A name with u is also true of a NaN.

ZL_HALF_FUNCTION bool __hisnan(ZL_HALF a) { return __builtin_isnan(float(a)); }
ZL_HALF_FUNCTION int __hisinf(ZL_HALF a) { return __builtin_isinf_sign(float(a)); }
ZL_HALF_FUNCTION ZL_PAIR __hisnan2(ZL_PAIR a) { return {float(__hisnan(a.x)), float(__hisnan(a.y))}; }
#define ZL_HALF_TEST(name, test)                                                                             \
    ZL_HALF_FUNCTION bool __h##name(ZL_HALF left, ZL_HALF right) { const float a = left, b = right; return test; } \
    ZL_HALF_FUNCTION bool __hb##name##2(ZL_PAIR a, ZL_PAIR b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    ZL_HALF_FUNCTION ZL_PAIR __h##name##2(ZL_PAIR a, ZL_PAIR b) { return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; } \
    ZL_HALF_FUNCTION unsigned __h##name##2_mask(ZL_PAIR a, ZL_PAIR b) {                                      \
        return __h##name(a.x, b.x) * 0xFFFFU | __h##name(a.y, b.y) * 0xFFFF0000U;                            \
    }
ZL_HALF_TEST(eq, a == b) ZL_HALF_TEST(ne, a < b || a > b) ZL_HALF_TEST(lt, a < b) ZL_HALF_TEST(le, a <= b)
ZL_HALF_TEST(gt, a > b) ZL_HALF_TEST(ge, a >= b) ZL_HALF_TEST(equ, !(a < b || a > b)) ZL_HALF_TEST(neu, a != b)
ZL_HALF_TEST(ltu, !(a >= b)) ZL_HALF_TEST(leu, !(a > b)) ZL_HALF_TEST(gtu, !(a <= b)) ZL_HALF_TEST(geu, !(a < b))

// ---- Operators. With a number of another type, the arithmetic is that of float.

#define ZL_EXACTLY(Type) template <class Same, typename zl_cuda::only_if<__is_same(Same, Type), Type *>::type = nullptr> ZL_BOTH
#define ZL_OPERATOR(Type, op, function)                                                                      \
    ZL_EXACTLY(Type) Type operator op(Same a, Same b) { return function(a, b); }                             \
    ZL_HALF_FUNCTION Type &operator op##=(Type &a, Type b) { return a = function(a, b); }
#define ZL_OPERATORS(Type, two, divide, one)                                                                 \
    ZL_OPERATOR(Type, +, __hadd##two) ZL_OPERATOR(Type, -, __hsub##two) ZL_OPERATOR(Type, *, __hmul##two)    \
    ZL_OPERATOR(Type, /, divide)                                                                             \
    ZL_EXACTLY(Type) Type operator+(Same a) { return a; }                                                    \
    ZL_EXACTLY(Type) Type operator-(Same a) { return __hneg##two(a); }                                       \
    ZL_HALF_FUNCTION Type &operator++(Type &a) { return a += one; }                                          \
    ZL_HALF_FUNCTION Type &operator--(Type &a) { return a -= one; }                                          \
    ZL_HALF_FUNCTION Type operator++(Type &a, int) { const Type old = a; return ++a, old; }                  \
    ZL_HALF_FUNCTION Type operator--(Type &a, int) { const Type old = a; return --a, old; }
ZL_OPERATORS(ZL_HALF, , __hdiv, ZL_HALF(1.0f)) ZL_OPERATORS(ZL_PAIR, 2, __h2div, ZL_PAIR(1.0f, 1.0f))
#define ZL_PAIR_TEST(op, name) ZL_EXACTLY(ZL_PAIR) bool operator op(Same a, Same b) { return __hb##name##2(a, b); }
ZL_PAIR_TEST(==, eq) ZL_PAIR_TEST(!=, neu) ZL_PAIR_TEST(<, lt) ZL_PAIR_TEST(<=, le) ZL_PAIR_TEST(>, gt) ZL_PAIR_TEST(>=, ge)

// ---- Atomics

#if ZL_IS_BRAIN
#define ZL_HALF_ATOMIC(x2, Type, Bits, in)                                                                   \
    ZL_DEVICE Type atomicAdd(Type *address, Type value) {                                                    \
        for (Bits old = *(volatile Bits *)address;;) {                                                       \
            const Type before = __builtin_bit_cast(Type, old);                                               \
            const Bits seen = atomicCAS((Bits *)address, old, __builtin_bit_cast(Bits, before + value));     \
            if (seen == old) return before;                                                                  \
            old = seen;                                                                                      \
        }                                                                                                    \
    }
#else
#define ZL_HALF_ATOMIC(x2, Type, Bits, in)                                                                   \
    ZL_DEVICE Type atomicAdd(Type *address, Type value) {                                                    \
        Bits bits = __builtin_bit_cast(Bits, value);                                                         \
        asm volatile("atom.add.noftz.f16" x2 " %0, [%1], %0;" : "+" in(bits) : "l"(address) : "memory");     \
        return __builtin_bit_cast(Type, bits);                                                               \
    }
#endif
ZL_HALF_ATOMIC("", ZL_HALF, unsigned short, "h") ZL_HALF_ATOMIC("x2", ZL_PAIR, unsigned, "r")
}

#undef ZL_HALF_ATOMIC
#undef ZL_HALF
#undef ZL_PAIR
#undef ZL_HALF_RAW
#undef ZL_PAIR_RAW
#undef ZL_NAMED
#undef ZL_FORMAT
#undef ZL_IS_BRAIN
