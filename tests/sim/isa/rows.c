// Makes a loop over lanes of each row of vector.def, and holds the helpers that rows call.
#include "bits.h"
#include "syntax.h"
#include "vector.h"
#include <tgmath.h>

static inline uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }
static inline int64_t u24(uint32_t value) { return value & 0xffffff; }
static inline int64_t i24(uint32_t value) { return (int32_t)(value << 8) >> 8; }
static inline uint32_t saturate_i16(int32_t value) { return (uint16_t)MEDIAN(value, INT16_MIN, INT16_MAX); }
static inline uint32_t saturate_u8(uint16_t value) { return MEDIAN((int16_t)value, 0, UINT8_MAX); }
static inline int64_t saturate(int64_t value, int64_t low, int64_t high) {
    return MIN(MAX(value, low), high);
}

static inline int64_t carrying(int64_t sum, uint32_t *carry) {
    *carry = sum >> 32 & 1;
    return sum;
}

static inline uint64_t add_unsigned(uint64_t a, uint64_t b, uint32_t *carry) {
    *carry = a + b < a;
    return a + b;
}

// The carry is bit 64 of the sum of the sign-extended terms.
static inline uint64_t add_signed(int64_t a, int64_t b, uint32_t *carry) {
    uint64_t sum = add_unsigned(a, b, carry);
    *carry ^= (a < 0) ^ (b < 0);
    return sum;
}

static uint32_t permute_bytes(uint64_t bytes, uint32_t selectors) {
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        unsigned selector = selectors >> shift & 255, byte = selector == 12 ? 0 : 255;
        if (selector < 8) byte = bytes >> 8 * selector & 255;
        if (selector >= 8 && selector < 12) byte = (bytes >> (16 * (selector - 8) + 15) & 1) * 255;
        result |= byte << shift;
    }
    return result;
}

static int64_t differences(uint32_t a, uint32_t b, unsigned width, bool skip_zero_b) {
    int64_t sum = 0;
    for (unsigned first = 0; first < 32; first += width) {
        int64_t x = field(a, first, width, false), y = field(b, first, width, false);
        if (y || !skip_zero_b) sum += MAX(x - y, y - x);
    }
    return sum;
}

static inline int64_t dot(uint32_t a, uint32_t b, unsigned width, unsigned signed_sources) {
    int64_t sum = 0;
    for (unsigned first = 0; first < 32; first += width)
        sum += field(a, first, width, signed_sources & 1) * field(b, first, width, signed_sources & 2);
    return sum;
}

static double dot_halves(uint32_t a, uint32_t b) {
    return double_from_half(a) * double_from_half(b) + double_from_half(a >> 16) * double_from_half(b >> 16);
}

static double dot_bfloats(uint32_t a, uint32_t b) {
    double low = (double)flush(float_from_bfloat(a)) * flush(float_from_bfloat(b));
    return low + (double)flush(float_from_bfloat(a >> 16)) * flush(float_from_bfloat(b >> 16));
}

static double dot_into_single(uint32_t a, uint32_t b, float c, bool bfloats) {
    if (gpu.chip->generation != 11) return bfloats ? dot_bfloats(a, b) + flush(c) : dot_halves(a, b) + c;
    double left[2], right[2];
    for (unsigned i = 0; i < 2; i++) {
        left[i] = bfloats ? float_from_bfloat(a >> 16 * i) : double_from_half(a >> 16 * i);
        right[i] = bfloats ? float_from_bfloat(b >> 16 * i) : double_from_half(b >> 16 * i);
    }
    return gfx11_dot(left, right, c, &(dot_format){.bfloat_factors = bfloats});
}

static uint32_t pack_halves(double low, double high, rounding mode) {
    return half_from_double(low, mode) | (uint32_t)half_from_double(high, mode) << 16;
}

static inline float unfused(float a, float b, float c) {
    return flush(flush(flush(a) * flush(b)) + flush(c));
}

static double flushed_half(double value, rounding mode) {
    uint16_t bits = half_from_double(value, mode);
    return double_from_half(bits & 0x7c00 ? bits : bits & 0x8000);
}

static double unfused_half(double a, double b, double c, rounding mode) {
    double product = flushed_half(flushed_half(a, mode) * flushed_half(b, mode), mode);
    return flushed_half(product + flushed_half(c, mode), mode);
}

static inline int64_t to_integer(double value, double low, double high) {
    return isnan(value) ? 0 : (int64_t)MIN(MAX(value, low), high);
}

static int exponent_of(double value) { return isfinite(value) && value != 0 ? ilogb(value) + 1 : 0; }
static inline double fraction(double value, double below_one) {
    return value > below_one ? below_one : value;
}

// Whatever the rounding mode is.
static double round_to_even(double value) {
    double rounded = round(value);
    if (fabs(value - trunc(value)) == 0.5) rounded = 2 * round(value / 2);
    return rounded;
}

// Unlike the other approximations, these keep denormals.
static float approximate_sine(float turns, bool cosine) {
    double exact = sine_of_turns(turns, cosine);
    return isnormal((float)exact) ? approximate(exact, turns) : (float)exact;
}

// In IEEE mode a signalling NaN wins, and otherwise a NaN loses. -0 is less than +0.
#define DEFINE_EXTREME(name, T, bits, quiet_bit)                                                             \
    static inline T name(T a, T b, bool greater, bool ieee) {                                                \
        if (isnan(a) || isnan(b)) {                                                                          \
            bool signals =                                                                                   \
                (isnan(a) && !(bits(a) >> (quiet_bit) & 1)) || (isnan(b) && !(bits(b) >> (quiet_bit) & 1));  \
            return (ieee && signals) || (isnan(a) && isnan(b)) ? a + b : isnan(a) ? b : a;                   \
        }                                                                                                    \
        return (a == b ? !signbit(a) : a > b) == greater ? a : b;                                            \
    }
DEFINE_EXTREME(extreme_float, float, float_bits, 22)
DEFINE_EXTREME(extreme_double, double, double_bits, 51)

#define extreme(a, b, greater)                                                                               \
    _Generic(a, float: extreme_float, double: extreme_double)(a, b, greater, in->ieee)
#define least(a, b) extreme(a, b, false)
#define greatest(a, b) extreme(a, b, true)
#define minimum(a, b) (isunordered(a, b) ? (a) + (b) : least(a, b))
#define maximum(a, b) (isunordered(a, b) ? (a) + (b) : greatest(a, b))
#define median(a, b, c)                                                                                      \
    (isunordered(a, b) || isnan(c) ? least(least(a, b), c) : greatest(least(a, b), least(greatest(a, b), c)))
#define quieted(a, result) (isnan(a) ? (a) + (a) : (result))
#define holds_between(a, b) ((RELATION(a, b) & condition) != 0)

#define LOAD_NONE(name, n)
#define LOAD(T, name, value) __attribute__((unused)) const T name = value;
#define LOAD_BIT(name, n) LOAD(uint32_t, name, in->low[n][i])
#define LOAD_U16(name, n) LOAD(uint16_t, name, in->low[n][i])
#define LOAD_I16(name, n) LOAD(int16_t, name, in->low[n][i])
#define LOAD_F16(name, n) LOAD(double, name, double_from_half(in->low[n][i]))
#define LOAD_F16X2 LOAD_BIT
#define LOAD_U32 LOAD_BIT
#define LOAD_I32(name, n) LOAD(int32_t, name, in->low[n][i])
#define LOAD_F32(name, n) LOAD(float, name, float_from_bits(in->low[n][i]))
#define LOAD_U64(name, n) LOAD(uint64_t, name, join(in->high[n][i], in->low[n][i]))
#define LOAD_I64(name, n) LOAD(int64_t, name, join(in->high[n][i], in->low[n][i]))
#define LOAD_F64(name, n) LOAD(double, name, double_from_bits(join(in->high[n][i], in->low[n][i])))

#define STORE_U32(value) out->low[i] = (uint32_t)(value)
#define STORE_BIT STORE_U32
#define STORE_I32 STORE_U32
#define STORE_U16(value) STORE_U32((uint16_t)(value))
#define STORE_I16 STORE_U16
#define STORE_F16(value) STORE_U32(half_from_double(value, in->half_rounding))
#define STORE_F32(value) STORE_U32(float_bits((float)(value)))
#define SATURATED(value, low, high) saturate(value, clamp ? (low) : INT64_MIN, clamp ? (high) : INT64_MAX)
#define STORE_SAT_U16(value) STORE_U16(SATURATED(value, 0, UINT16_MAX))
#define STORE_SAT_I16(value) STORE_U16(SATURATED(value, INT16_MIN, INT16_MAX))
#define STORE_SAT_U32(value) STORE_U32(SATURATED(value, 0, (int64_t)UINT32_MAX))
#define STORE_SAT_I32(value) STORE_U32(SATURATED(value, INT32_MIN, INT32_MAX))
#define STORE_F64(value) STORE_U64(double_bits((double)(value)))
#define STORE_U64(value)                                                                                     \
    uint64_t wide = (value);                                                                                 \
    out->low[i] = (uint32_t)wide;                                                                            \
    out->high[i] = wide >> 32

#define DEFINE_ROW(name, D, A, B, C, value, before, then)                                                    \
    static void name(const row_inputs *restrict in, row_outputs *restrict out) {                             \
        LOAD(unsigned, condition, in->condition)                                                             \
        LOAD(bool, clamp, in->clamp)                                                                         \
        for (unsigned i = 0; i < ROW_LANES; i++) {                                                           \
            LOAD(unsigned, lane, in->first_lane + i)                                                         \
            LOAD_##A(a, 0) LOAD_##B(b, 1) LOAD_##C(c, 2) before;                                             \
            STORE_##D(value);                                                                                \
            then;                                                                                            \
        }                                                                                                    \
    }
#define ROW(name, D, A, B, C, value) DEFINE_ROW(name, D, A, B, C, value, , )
#define CARRY_ROW(name, D, A, B, C, value)                                                                   \
    DEFINE_ROW(name, D, A, B, C, value, uint32_t carry, out->carry[i] = carry)
#include "vector.def"
#undef ROW
#undef CARRY_ROW

static const vector_row rows[] = {
#define ROW(name, D, A, B, C, value) {#name, name, TYPE_##D, {TYPE_##A, TYPE_##B, TYPE_##C}, false},
#define CARRY_ROW(name, D, A, B, C, value) {#name, name, TYPE_##D, {TYPE_##A, TYPE_##B, TYPE_##C}, true},
#include "vector.def"
};

const vector_row *find_vector_row(const char *name) {
    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].name[2] == name[2] && equal(rows[i].name, name)) return &rows[i];
    return NULL;
}
