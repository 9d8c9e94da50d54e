// Operations of ordinary C++, compiled both for the host and for the chip. The host's results are the judge.
// Each runs once with a value for every lane, and once with one for the wave, which LLVM gives to the scalar unit.
typedef unsigned char u8;
typedef signed char s8;
typedef unsigned short u16;
typedef short s16;
typedef unsigned u32;
typedef int s32;
typedef unsigned long u64;
typedef long s64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
#define VECTOR(T, n) typedef T T##x##n __attribute__((ext_vector_type(n)));
VECTOR(u8, 4) VECTOR(u16, 2) VECTOR(s16, 2) VECTOR(f16, 2) VECTOR(f32, 2) VECTOR(u32, 16)

#ifdef __HIP__
#define FUNCTION __device__
#define OP(name, R, T, ...)                                                                                  \
    __device__ static R do_##name##_##R(T a, T b, T c) { return __VA_ARGS__; }                                          \
    extern "C" __global__ void name##_##R##_##T(R *__restrict__ out, const T *a, const T *b, const T *c) {   \
        unsigned i = blockIdx.x * 64 + threadIdx.x;                                                          \
        out[i] = do_##name##_##R(a[i], b[i], c[i]);                                                                     \
    }                                                                                                        \
    extern "C" __global__ void name##_##R##_##T##_uniform(R *__restrict__ out, const T *a, const T *b,       \
                                                          const T *c) {                                      \
        out[blockIdx.x] = do_##name##_##R(a[blockIdx.x], b[blockIdx.x], c[blockIdx.x]);                                 \
    }
#else
#define FUNCTION
#define OP(name, R, T, ...)                                                                                  \
    static R do_##name##_##R(T a, T b, T c) { return __VA_ARGS__; }                                                     \
    extern "C" void name##_##R##_##T(R *out, const T *a, const T *b, const T *c, int count) {                \
        for (int i = 0; i < count; i++) out[i] = do_##name##_##R(a[i], b[i], c[i]);                                     \
    }
#endif

#define E(function) __builtin_elementwise_##function
#define BITS(T) (8 * (int)sizeof(T))
#define ORDER ((a < b) | (a <= c) << 1 | (b == c) << 2 | (a != c) << 3 | !(b > c) << 4 | !(a >= c) << 5)

#define INTEGER(T)                                                                                           \
    OP(multiply_add, T, T, (u64)a * b + c - 77)                                                              \
    OP(logic, T, T, ((a & b) | (~a & c)) ^ ~(b | c))                                                         \
    OP(shifts, T, T, (T)((u64)a << (b & (BITS(T) - 1))) ^ (T)(c >> (a & (BITS(T) - 1))))                     \
    OP(divide, T, T, b == 0 || b == (T)-1 ? c : (T)(a / b) ^ (T)(a % b))                                     \
    OP(divide_by_seven, T, T, a / 7 + b % 10)                                                                \
    OP(extremes, T, T, E(min)(E(min)(a, b), c) ^ E(max)(E(min)(a, b), E(min)(E(max)(a, b), c)))              \
    OP(saturate, T, T, E(sub_sat)(E(add_sat)(a, b), c))                                                      \
    OP(order, u32, T, ORDER)                                                                                 \
    OP(bit_field, T, T, (T)((u64)a << 2) >> 5)                                                               \
    OP(convert, f32, T, a)                                                                                   \
    OP(convert, f64, T, a)
INTEGER(u8) INTEGER(s8) INTEGER(u16) INTEGER(s16) INTEGER(u32) INTEGER(s32) INTEGER(u64) INTEGER(s64)

#define COUNTS(T)                                                                                            \
    OP(counts, u32, T, __builtin_popcountg(a) | __builtin_clzg(b, 99) << 8 | __builtin_ctzg(c, 99) << 16)    \
    OP(reverse, T, T, E(bitreverse)(a) ^ E(fshl)(a, b, c) ^ E(fshr)(c, a, b))
COUNTS(u16) COUNTS(u32) COUNTS(u64)
OP(high_product, u64, u64, (unsigned __int128)a * b >> 64)
OP(high_product, s64, s64, (__int128)a * b >> 64)
OP(wide_product, u64, u32, (u64)a * b + c)
OP(wide_product, s64, s32, (s64)a * b + c)
OP(product24, s32, s32, (a << 8 >> 8) * (b << 8 >> 8) + c)
OP(product24, u64, u32, (u64)(a & 0xffffff) * (b & 0xffffff))
OP(bytes, u32, u32, __builtin_bswap32(a) + (b >> 8 & 255) * (c >> 24) + (s8)(c >> 16) + ((a & 0xff00) | b << 24))
OP(distance, u32, u32, (a > b ? a - b : b - a) + c)
OP(absolute, s32, s32, E(abs)(a | 1) ^ __builtin_clrsb(b))
OP(mask, u32, u32, a >> (b & 31) & ((1U << (c & 31)) - 1))
OP(convert, f16, s16, a)
OP(convert, f16, u16, a)

#define PACKED(T, n)                                                                                         \
    OP(multiply_add, T##x##n, T##x##n, a * b.yx + c - b)                                                     \
    OP(shifts, T##x##n, T##x##n, a << (b & 15) ^ c >> (a & 15))                                              \
    OP(extremes, T##x##n, T##x##n, E(min)(E(max)(a, b), c.xx) + 3)                                           \
    OP(saturate, T##x##n, T##x##n, E(sub_sat)(E(add_sat)(a, b), c))
PACKED(u16, 2) PACKED(s16, 2)
OP(shuffle, u8x4, u8x4, a.wzxy + b * c.yyxw)

// x86 has no fused f16, and f64 holds its result exactly enough. The sign of a zero minimum is left open.
#ifdef __HIP__
#define FMA16(a, b, c) E(fma)(a, b, c)
#else
#define FMA16(a, b, c) (f16)((f64)(a) * (f64)(b) + (f64)(c))
#endif
#define FLOAT(T)                                                                                             \
    OP(add, T, T, a + b)                                                                                     \
    OP(subtract, T, T, -E(abs)(a) - b)                                                                       \
    OP(multiply, T, T, a * b)                                                                                \
    OP(constants, T, T, (T)((T)(a * (T)4) + (T)3.25) - (T)0.5)                                               \
    OP(divide, T, T, a / b)                                                                                  \
    OP(root, T, T, E(sqrt)(a))                                                                               \
    OP(floor, T, T, E(floor)(a))                                                                             \
    OP(ceil, T, T, E(ceil)(a))                                                                               \
    OP(truncate, T, T, E(trunc)(a))                                                                          \
    OP(nearest, T, T, E(roundeven)(a))                                                                       \
    OP(extremes, T, T, E(minimum)(E(maximum)(a, b), c))                                                      \
    OP(numbers, T, T, E(minimumnum)(E(maximumnum)(a, b), c) + (T)0)                                          \
    OP(unit, T, T, E(minimumnum)(E(maximumnum)((T)(a * b), (T)0), (T)1) + (T)0)                              \
    OP(sign, T, T, E(copysign)(a < c ? -a : E(abs)(c), b))                                                   \
    OP(order, u32, T, ORDER | __builtin_isunordered(a, b) << 6)                                              \
    OP(classes, u32, T, __builtin_isfpclass(a, 0x155) | __builtin_isfpclass(b, 0x0b2) << 1)                  \
    OP(convert, s16, T, E(abs)(a) < 32000 ? (s16)a : 0)                                                      \
    OP(convert, s32, T, E(abs)((f64)a) < 2e9 ? (s32)a : 0)                                                   \
    OP(convert, u32, T, a >= 0 && (f64)a < 4e9 ? (u32)a : 0)                                                 \
    OP(convert, s64, T, E(abs)((f64)a) < 9e18 ? (s64)a : 0)                                                  \
    OP(convert, f16, T, a)                                                                                   \
    OP(convert, f32, T, a)                                                                                   \
    OP(convert, f64, T, a)
FLOAT(f16) FLOAT(f32) FLOAT(f64)
OP(fused, f16, f16, FMA16(a, b, c))
OP(fused, f32, f32, E(fma)(a, -b, c))
OP(fused, f64, f64, E(fma)(a, -b, c))
OP(mixed, f32, f16x2, E(fma)((f32)a.y, -(f32)b.x, (f32)c.y))
OP(packed, f16x2, f16x2, (f16x2)(a * -b.yx) + (f16x2){1, 2})
OP(packed, f32x2, f32x2, E(fma)(a, -b.yx, c.xx) * 2.0f + (f32x2){1, 3})
OP(away, f32, f32, E(round)(a))
OP(away, f64, f64, E(round)(a))
OP(scale, f32, f32, __builtin_ldexpf(a, __builtin_bit_cast(s32, b) >> 22))
OP(scale, f64, f64, __builtin_ldexp(a, __builtin_bit_cast(s64, b) >> 52))
OP(split, f32, f32, ({ int exponent; f32 mantissa = __builtin_frexpf(a, &exponent); mantissa + exponent; }))
OP(split, f64, f64, ({ int exponent; f64 mantissa = __builtin_frexp(a, &exponent); mantissa + exponent; }))

// Indexed registers, scratch, recursion and calls through pointers.
OP(indexed, u32, u32, ({
       u32x16 values;
       for (int i = 0; i < 16; i++) values[i] = a * i;
       values[b & 15] = c;
       values[c & 15] + values[3];
   }))

FUNCTION __attribute__((noinline)) static u32 descend(u32 depth, const u8 *above) {
    u8 here[13];
    for (int i = 0; i < 13; i++) here[i] = above[(i + depth) % 4] + i;
    return depth ? descend(depth - 1, here + depth) * 3 + here[depth] : here[above[0] % 13];
}
OP(recursion, u32, u32, descend(b % 6, (const u8 *)&a))

// Where scratch is a buffer, LLVM 22 gives a dynamic alloca the wave's stack pointer without dividing it by the
// wave's size, so the pointer lies past the stack.
#if !defined(__gfx902__) && !defined(__gfx1030__)
FUNCTION __attribute__((noinline)) static u32 on_stack(u32 count, u32 seed) {
    volatile u32 *words = (u32 *)__builtin_alloca(4 * count);
    for (u32 i = 0; i < count; i++) words[i] = seed * i;
    return words[seed % count];
}
OP(dynamic_stack, u32, u32, on_stack(b % 20 + 1, a) + on_stack(c % 9 + 1, b))
#endif

// More values than a block of 1024 threads has registers, so that they spill.
OP(spills, u32, u32, ({
       u32 values[200];
       _Pragma("unroll") for (int i = 0; i < 200; i++) values[i] = a += a * b >> 3 ^ i;
       _Pragma("unroll") for (int i = 200; i--;) a = a * c + values[i];
       a;
   }))

FUNCTION static u32 tripled(u32 x) { return 3 * x; }
FUNCTION static u32 halved(u32 x) { return x / 2; }
FUNCTION u32 (*choices[])(u32) = {tripled, halved};
OP(indirect, u32, u32, choices[b & 1](a))
