// Atomic bf16 arithmetic, for the CPU.
#include "lower/runtime/runtime.h"

typedef union number {
    uint32_t bits;
    float real;
} number;

static uint16_t combine(uint16_t old, uint16_t operand, zli_atomic_kind kind) {
    number a = {(uint32_t)old << 16};
    number b = {(uint32_t)operand << 16};
    number result = {.real = kind == ATOMIC_ADD   ? a.real + b.real
                             : kind == ATOMIC_MIN ? __builtin_fminimum_numf(a.real, b.real)
                                                  : __builtin_fmaximum_numf(a.real, b.real)};
    if (__builtin_isnan(result.real)) return 0x7fff;
    return (uint16_t)((result.bits + 0x7fff + (result.bits >> 16 & 1)) >> 16);
}

uint32_t zli_atomic_bf16(uint16_t *address, uint32_t operand, zli_atomic_kind kind) {
    uint16_t old = __atomic_load_n(address, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(address, &old, combine(old, (uint16_t)operand, kind), true,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
    return old;
}
