// Integer operations that the scalar and vector tables share.
#pragma once
#include "machine/machine.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))

static inline uint32_t trailing_zeros(uint64_t value) { return value ? __builtin_ctzll(value) : -1; }

static inline uint32_t leading_zeros(uint64_t value, unsigned bits) {
    return value ? __builtin_clzll(value) - (64 - bits) : UINT32_MAX;
}

static inline uint32_t leading_signs(int64_t value, unsigned bits) {
    return leading_zeros(value < 0 ? ~value : value, bits);
}

static inline uint64_t reverse_bits(uint64_t value, unsigned bits) {
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(value) >> (64 - bits);
}

static inline uint64_t unsigned_field(uint64_t value, unsigned first, unsigned width) {
    return value >> first & low_bits(width);
}

static inline int64_t signed_field(int64_t value, unsigned first, unsigned width) {
    return sign_extend(value >> first, MIN(width, 64));
}

static inline int64_t field(uint64_t value, unsigned first, unsigned width, bool is_signed) {
    return is_signed ? sign_extend(value >> first, width) : (int64_t)unsigned_field(value, first, width);
}
