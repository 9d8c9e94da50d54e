// CUDA's atomics whose scope is the block or the system.
#pragma once

#define ZL_ATOM(name, scope, type, op)                                                                       \
    ZL_LAZY ZL_TYPE_##type name(ZL_TYPE_##type *address, ZL_TYPE_##type value) {                             \
        asm volatile("atom" scope op " %0, [%1], %0;" : "+" ZL_IN_##type(value) : "l"(address) : "memory");  \
        return value;                                                                                        \
    }
#define ZL_ATOM_INTEGER(suffix, scope, type, sum, bits)                                                      \
    ZL_ATOM(atomicAdd##suffix, scope, type, ".add" sum) ZL_ATOM(atomicExch##suffix, scope, type, ".exch" bits) \
    ZL_ATOM(atomicMin##suffix, scope, type, ".min." #type) ZL_ATOM(atomicMax##suffix, scope, type, ".max." #type) \
    ZL_ATOM(atomicAnd##suffix, scope, type, ".and" bits) ZL_ATOM(atomicOr##suffix, scope, type, ".or" bits)  \
    ZL_ATOM(atomicXor##suffix, scope, type, ".xor" bits) ZL_ATOM_CAS(suffix, scope, type, bits)              \
    ZL_LAZY ZL_TYPE_##type atomicSub##suffix(ZL_TYPE_##type *address, ZL_TYPE_##type value) {                \
        return atomicAdd##suffix(address, (ZL_TYPE_##type)(0 - (unsigned long long)value));                    \
    }
#define ZL_ATOM_CAS(suffix, scope, type, bits)                                                               \
    ZL_LAZY ZL_TYPE_##type atomicCAS##suffix(ZL_TYPE_##type *address, ZL_TYPE_##type old, ZL_TYPE_##type value) { \
        asm volatile("atom" scope ".cas" bits " %0, [%1], %0, %2;"                                           \
                     : "+" ZL_IN_##type(old) : "l"(address), ZL_IN_##type(value) : "memory");                \
        return old;                                                                                          \
    }
#define ZL_ATOM_SCOPE(suffix, scope)                                                                         \
    ZL_ATOM_INTEGER(suffix, scope, s32, ".s32", ".b32") ZL_ATOM_INTEGER(suffix, scope, u32, ".u32", ".b32")  \
    ZL_ATOM_INTEGER(suffix, scope, s64, ".u64", ".b64") ZL_ATOM_INTEGER(suffix, scope, u64, ".u64", ".b64")  \
    ZL_ATOM(atomicAdd##suffix, scope, f32, ".add.f32") ZL_ATOM(atomicAdd##suffix, scope, f64, ".add.f64")    \
    ZL_ATOM(atomicInc##suffix, scope, u32, ".inc.u32") ZL_ATOM(atomicDec##suffix, scope, u32, ".dec.u32")    \
    ZL_ATOM(atomicExch##suffix, scope, f32, ".exch.b32") ZL_ATOM_CAS(suffix, scope, u16, ".b16")             \
    ZL_ATOM_VECTORS(atomicAdd##suffix)
ZL_ATOM_SCOPE(_block, ".cta") ZL_ATOM_SCOPE(_system, ".sys")
