// Integer arithmetic on the two halves or the four bytes of a word, by PTX's video instructions.
#pragma once
#include "base.hpp"

#define VIDEO(opcode, lanes, types, x, y)                                                                    \
    ({                                                                                                       \
        u32 result;                                                                                          \
        asm(#opcode #lanes types " %0, %1, %2, %3;" : "=r"(result) : "r"(x), "r"(y), "r"(0));                \
        result;                                                                                              \
    })
#define SIGNED ".s32.s32.s32"
#define UNSIGNED ".u32.u32.u32"

#define ON_ONE(name, lanes, opcode, types)                                                                   \
    EXPORT u32 __nv_##name##lanes(u32 x) { return VIDEO(opcode, lanes, types, 0, x); }
#define ON_TWO(name, lanes, opcode, types)                                                                   \
    EXPORT u32 __nv_##name##lanes(u32 x, u32 y) { return VIDEO(opcode, lanes, types, x, y); }
// vset leaves 1 in a lane, where vcmp leaves all ones.
#define COMPARISON(name, lanes, test)                                                                        \
    ON_TWO(vset##name, lanes, vset, test)                                                                    \
    EXPORT u32 __nv_vcmp##name##lanes(u32 x, u32 y) {                                                        \
        return VIDEO(vset, lanes, test, x, y) * ((1U << 32 / lanes) - 1);                                    \
    }
#define ORDER(order, lanes)                                                                                  \
    COMPARISON(order##s, lanes, ".s32.s32." #order)                                                          \
    COMPARISON(order##u, lanes, ".u32.u32." #order)
#define EACH_SIGN(name, lanes, opcode, modifier)                                                             \
    ON_TWO(name##s, lanes, opcode, SIGNED modifier)                                                          \
    ON_TWO(name##u, lanes, opcode, UNSIGNED modifier)
#define SUM(name, lanes)                                                                                     \
    ON_TWO(name, lanes, name, UNSIGNED)                                                                      \
    ON_TWO(name##ss, lanes, name, SIGNED ".sat")                                                             \
    ON_TWO(name##us, lanes, name, UNSIGNED ".sat")

// vnegss adds 1 to the complement. A subtraction would be lowered to neg.s16, which ptxas 13.0 does not wrap.
#define WITH_LANES(lanes, lowest_bits)                                                                       \
    ON_ONE(vabs, lanes, vabsdiff, SIGNED)                                                                    \
    ON_ONE(vabsss, lanes, vabsdiff, SIGNED ".sat")                                                           \
    ON_ONE(vneg, lanes, vsub, SIGNED)                                                                        \
    SUM(vadd, lanes)                                                                                         \
    SUM(vsub, lanes)                                                                                         \
    EACH_SIGN(vabsdiff, lanes, vabsdiff, )                                                                   \
    EACH_SIGN(vsad, lanes, vabsdiff, ".add")                                                                 \
    EACH_SIGN(vavg, lanes, vavrg, )                                                                          \
    EACH_SIGN(vmin, lanes, vmin, )                                                                           \
    EACH_SIGN(vmax, lanes, vmax, )                                                                           \
    COMPARISON(eq, lanes, ".u32.u32.eq")                                                                     \
    COMPARISON(ne, lanes, ".u32.u32.ne")                                                                     \
    ORDER(lt, lanes)                                                                                         \
    ORDER(le, lanes)                                                                                         \
    ORDER(gt, lanes)                                                                                         \
    ORDER(ge, lanes)                                                                                         \
    EXPORT u32 __nv_vnegss##lanes(u32 x) { return VIDEO(vadd, lanes, SIGNED ".sat", ~x, lowest_bits); }      \
    EXPORT u32 __nv_vhaddu##lanes(u32 x, u32 y) { return (x & y) + (((x ^ y) & ~lowest_bits) >> 1); }
WITH_LANES(2, 0x00010001U)
WITH_LANES(4, 0x01010101U)
