// CUDA's intrinsics on the bytes and halves of a word, and its dynamic programming (DPX) ones.
#pragma once

// Lane by lane, `result` of a, b and c, which lie between `low` and `high`.
#define ZL_LANES(name, Lane, parameters, second, third, result)                                              \
    ZL_LAZY unsigned name parameters {                                                                       \
        constexpr int bits = 8 * sizeof(Lane), ones = (1 << bits) - 1;                                       \
        constexpr int low = Lane(-1) < 0 ? -(1 << (bits - 1)) : 0, high = low + ones;                        \
        unsigned all = 0;                                                                                    \
        for (int shift = 0; shift < 32; shift += bits) {                                                     \
            const int a = Lane(x >> shift), b = Lane(second >> shift), c = Lane(third >> shift);             \
            all |= unsigned((result) & ones) << shift;                                                       \
        }                                                                                                    \
        return all;                                                                                          \
    }
#define ZL_LANES1(name, Lane, result) ZL_LANES(name, Lane, (unsigned x), 0, 0, result)
#define ZL_LANES2(name, Lane, result) ZL_LANES(name, Lane, (unsigned x, unsigned y), y, 0, result)
#define ZL_LANES3(name, Lane, result) ZL_LANES(name, Lane, (unsigned x, unsigned y, unsigned z), y, z, result)
#define ZL_SATURATED(value) ::min(::max(value, low), high)
#define ZL_LANE_TEST(name, Lane, test) ZL_LANES2(__vset##name, Lane, test) ZL_LANES2(__vcmp##name, Lane, -int(test))
#define ZL_OF_SIGN(sign, saturated, count, Lane)                                                             \
    ZL_LANES2(__vabsdiff##sign##count, Lane, ::abs(a - b))                                                   \
    ZL_LANES2(__vadd##saturated##count, Lane, ZL_SATURATED(a + b))                                           \
    ZL_LANES2(__vsub##saturated##count, Lane, ZL_SATURATED(a - b))                                           \
    ZL_LANES2(__vavg##sign##count, Lane, (a + b + (a + b >= 0)) >> 1)                                        \
    ZL_LANES2(__vmax##sign##count, Lane, ::max(a, b)) ZL_LANES2(__vmin##sign##count, Lane, ::min(a, b))      \
    ZL_LANE_TEST(ge##sign##count, Lane, a >= b) ZL_LANE_TEST(gt##sign##count, Lane, a > b)                   \
    ZL_LANE_TEST(le##sign##count, Lane, a <= b) ZL_LANE_TEST(lt##sign##count, Lane, a < b)                   \
    ZL_LAZY unsigned __vsad##sign##count(unsigned x, unsigned y) {                                           \
        unsigned sum = 0;                                                                                    \
        for (int shift = 0; shift < 32; shift += 32 / count) sum += ::abs(Lane(x >> shift) - Lane(y >> shift)); \
        return sum;                                                                                          \
    }
#define ZL_OF_WIDTH(count, Signed, Unsigned)                                                                 \
    ZL_OF_SIGN(s, ss, count, Signed) ZL_OF_SIGN(u, us, count, Unsigned)                                      \
    ZL_LANES1(__vabs##count, Signed, ::abs(a)) ZL_LANES1(__vabsss##count, Signed, ZL_SATURATED(::abs(a)))    \
    ZL_LANES1(__vneg##count, Signed, -a) ZL_LANES1(__vnegss##count, Signed, ZL_SATURATED(-a))                \
    ZL_LANES2(__vadd##count, Signed, a + b) ZL_LANES2(__vsub##count, Signed, a - b)                          \
    ZL_LANES2(__vhaddu##count, Unsigned, (a + b) >> 1)                                                       \
    ZL_LANE_TEST(eq##count, Signed, a == b) ZL_LANE_TEST(ne##count, Signed, a != b)
ZL_OF_WIDTH(2, short, ushort) ZL_OF_WIDTH(4, zl_cuda::same<signed char>::type, zl_cuda::same<unsigned char>::type)

#define ZL_DOT(name, type, op, Left, Right)                                                                  \
    ZL_PTX3(name, type, op "." #type "." #type)                                                              \
    ZL_LAZY ZL_TYPE_##type name(Left a, Right b, ZL_TYPE_##type c) {                                         \
        return name(__builtin_bit_cast(ZL_TYPE_##type, a), __builtin_bit_cast(ZL_TYPE_##type, b), c);        \
    }
#define ZL_DOTS(type, Halves, Bytes)                                                                         \
    ZL_DOT(__dp4a, type, "dp4a", Bytes, Bytes)                                                               \
    ZL_DOT(__dp2a_lo, type, "dp2a.lo", Halves, Bytes) ZL_DOT(__dp2a_hi, type, "dp2a.hi", Halves, Bytes)
ZL_DOTS(s32, short2, char4) ZL_DOTS(u32, ushort2, uchar4)

// `floor` is what a result is raised to: 0 in the forms with _relu.
#define ZL_DPX_WORD(op, name, Word, floor)                                                                   \
    ZL_LAZY Word __vi##op##3_##name(Word a, Word b, Word c) { return ::max(::op(::op(a, b), c), floor); }    \
    ZL_LAZY Word __viadd##op##_##name(Word a, Word b, Word c) { return ::max(::op(Word(unsigned(a) + b), c), floor); }
#define ZL_DPX_HALVES(op, name, Lane, floor)                                                                 \
    ZL_LANES3(__vi##op##3_##name, Lane, ::max(::op(::op(a, b), c), floor))                                   \
    ZL_LANES3(__viadd##op##_##name, Lane, ::max(::op(Lane(a + b), c), floor))
#define ZL_DPX_CHOICE(op, wins, sign, Word, Lane)                                                            \
    ZL_LAZY Word __vib##op##_##sign##32(Word a, Word b, bool *first) { return (*first = a wins b) ? a : b; } \
    ZL_LAZY unsigned __vib##op##_##sign##16x2(unsigned a, unsigned b, bool *first_high, bool *first_low) {   \
        *first_high = Lane(a >> 16) wins Lane(b >> 16), *first_low = Lane(a) wins Lane(b);                   \
        return __v##op##sign##2(a, b);                                                                       \
    }
#define ZL_DPX(op, wins)                                                                                     \
    ZL_DPX_WORD(op, s32, int, -__INT_MAX__ - 1) ZL_DPX_WORD(op, s32_relu, int, 0) ZL_DPX_WORD(op, u32, unsigned, 0U) \
    ZL_DPX_HALVES(op, s16x2, short, low) ZL_DPX_HALVES(op, s16x2_relu, short, 0) ZL_DPX_HALVES(op, u16x2, ushort, 0) \
    ZL_DPX_CHOICE(op, wins, s, int, short) ZL_DPX_CHOICE(op, wins, u, unsigned, ushort)                      \
    ZL_LAZY int __vi##op##_s32_relu(int a, int b) { return ::max(::op(a, b), 0); }                           \
    ZL_LANES2(__vi##op##_s16x2_relu, short, ::max(::op(a, b), 0))
ZL_DPX(max, >=) ZL_DPX(min, <=)
