/* cuRAND's generators for kernels: XORWOW, Philox, MRG32k3a and Sobol. Their states have the sizes of NVIDIA's, and
 * they give the same bits. */
#pragma once
#include "zl-rounding.cuh"

extern "C++" {
#define ZL_SPARES int boxmuller_flag, boxmuller_flag_double; float boxmuller_extra; double boxmuller_extra_double;
typedef struct curandStateXORWOW { unsigned d, v[5]; ZL_SPARES } curandStateXORWOW_t, curandState_t, curandState;
typedef struct curandStatePhilox4_32_10 { uint4 ctr, output; uint2 key; unsigned STATE; ZL_SPARES } curandStatePhilox4_32_10_t;
typedef struct curandStateMRG32k3a { unsigned s1[3], s2[3]; ZL_SPARES } curandStateMRG32k3a_t;
#define ZL_SOBOL_STATE(name, Word, bits) typedef struct name { Word i, x, c, direction_vectors[bits]; } name##_t;
ZL_SOBOL_STATE(curandStateSobol32, unsigned, 32) ZL_SOBOL_STATE(curandStateScrambledSobol32, unsigned, 32)
ZL_SOBOL_STATE(curandStateSobol64, unsigned long long, 64) ZL_SOBOL_STATE(curandStateScrambledSobol64, unsigned long long, 64)
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];
#define CURAND_2POW32_INV 0x1p-32f
#define CURAND_2POW32_INV_DOUBLE 0x1p-32
#define CURAND_2PI 6.2831855f
#define CURAND_PI_DOUBLE M_PI

namespace zl_cuda {
typedef unsigned long long count64;

/* XORWOW's step is linear, so n steps are the polynomial x^n of the step, modulo its characteristic polynomial. A
 * polynomial has 160 coefficients of one bit. */
struct polynomial { unsigned words[5]; };
template <int = 0> __device__ __attribute__((noinline)) static polynomial times(polynomial a, polynomial b) {
    constexpr unsigned characteristic[] = {0x00060001, 0x08610030, 0x00062121, 0x0f3c0035, 0x00000f0e}; // Less x^160.
    polynomial product = {};
    for (int bit = 0; bit < 160; bit++) {
        const unsigned carries = int(product.words[4]) >> 31, adds = int(b.words[4]) >> 31;
#pragma unroll
        for (int word = 4; word >= 0; word--) {
            product.words[word] = (product.words[word] << 1 | (word ? product.words[word - 1] >> 31 : 0)) ^
                                  (characteristic[word] & carries) ^ (a.words[word] & adds);
            b.words[word] = b.words[word] << 1 | (word ? b.words[word - 1] >> 31 : 0);
        }
    }
    return product;
}
ZL_DEVICE void step(unsigned (&words)[5]) {
    const unsigned oldest = words[0] ^ words[0] >> 2, newest = words[4];
    for (int word = 0; word < 4; word++) words[word] = words[word + 1];
    words[4] = newest ^ newest << 4 ^ oldest ^ oldest << 1;
}
ZL_LAZY void jump(unsigned (&words)[5], polynomial stride, count64 count) {
    if (!count) return;
    polynomial power = stride;
    for (int bit = 62 - __clzll(count); bit >= 0; bit--) {
        power = times(power, power);
        if (count >> bit & 1) power = times(power, stride);
    }
    unsigned sum[5] = {};
    for (int bit = 0; bit < 160; bit++, step(words)) {
        const unsigned adds = -(power.words[0] & 1);
#pragma unroll
        for (int word = 0; word < 5; word++) {
            sum[word] ^= words[word] & adds;
            power.words[word] = power.words[word] >> 1 | (word < 4 ? power.words[word + 1] << 31 : 0);
        }
    }
    for (int word = 0; word < 5; word++) words[word] = sum[word];
}

ZL_DEVICE uint4 philox(uint4 counter, uint2 key) {
    for (int round = 0; round < 10; round++, key = {key.x + 0x9E3779B9, key.y + 0xBB67AE85}) {
        const count64 first = 0xD2511F53ULL * counter.x, second = 0xCD9E8D57ULL * counter.z;
        counter = {unsigned(second >> 32) ^ counter.y ^ key.x, unsigned(second), unsigned(first >> 32) ^ counter.w ^ key.y, unsigned(first)};
    }
    return counter;
}
ZL_DEVICE void advance(curandStatePhilox4_32_10 *state, unsigned __int128 blocks) {
    state->ctr = __builtin_bit_cast(uint4, __builtin_bit_cast(unsigned __int128, state->ctr) + blocks);
    state->output = philox(state->ctr, state->key);
}

// Each part of MRG32k3a has its last three values, the oldest first.
template <int part> constexpr count64 modulus = part ? 4294944443 : 4294967087;
template <int part> ZL_DEVICE void step(unsigned (&values)[3]) {
    const count64 minus_oldest = modulus<part> - values[0];
    const count64 sum = part ? 527612ULL * values[2] + 1370589 * minus_oldest : 1403580ULL * values[1] + 810728 * minus_oldest;
    values[0] = values[1], values[1] = values[2], values[2] = sum % modulus<part>;
}
struct transition { unsigned images[3][3]; };
template <int part> ZL_DEVICE void apply(const transition &matrix, unsigned (&values)[3]) {
    count64 sums[3] = {};
    for (int from = 0; from < 3; from++)
        for (int to = 0; to < 3; to++) sums[to] = (sums[to] + count64(values[from]) * matrix.images[from][to]) % modulus<part>;
    for (int to = 0; to < 3; to++) values[to] = sums[to];
}
// Takes count * 2^shift steps.
template <int part> __device__ __attribute__((noinline)) static void jump(unsigned (&values)[3], count64 count, int shift) {
    transition matrix = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (auto &image : matrix.images) step<part>(image);
    for (; count; shift--) {
        if (shift <= 0 && count % 2) apply<part>(matrix, values);
        if (shift <= 0) count /= 2;
        const transition before = matrix;
        for (auto &image : matrix.images) apply<part>(before, image);
    }
}
ZL_LAZY void jump(curandStateMRG32k3a *state, count64 count, int shift) { jump<0>(state->s1, count, shift), jump<1>(state->s2, count, shift); }
// From 1 to the first modulus.
ZL_LAZY double next(curandStateMRG32k3a *state) {
    step<0>(state->s1), step<1>(state->s2);
    return state->s1[2] - state->s2[2] + unsigned(state->s1[2] > state->s2[2] ? 0 : modulus<0>);
}

ZL_DEVICE float unit(unsigned bits) { return __builtin_fmaf(bits, 0x1p-32f, 0x1p-33f); }
ZL_DEVICE double unit(unsigned low, unsigned high) { return __builtin_fma(double(low ^ count64(high) << 21), 0x1p-53, 0x1p-54); }
// Two normal numbers, by the method of Box and Muller.
template <class Pair, class Real> ZL_DEVICE Pair normals(Real size, Real turn) {
    const Real radius = ::sqrt(-2 * ::log(size));
    Pair point;
    ::sincospi(2 * turn, &point.x, &point.y);
    return {radius * point.x, radius * point.y};
}
} // namespace zl_cuda

// ---- Seeding, skipping and bits

ZL_LAZY void skipahead(unsigned long long count, curandStateXORWOW *state) {
    zl_cuda::jump(state->v, {{2}}, count);
    state->d += 362437 * unsigned(count);
}
ZL_LAZY void skipahead_sequence(unsigned long long count, curandStateXORWOW *state) {
    zl_cuda::jump(state->v, {{0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2}}, count); // x^(2^67)
}
ZL_LAZY void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset, curandStateXORWOW *state) {
    const unsigned low = 1099087573U * (unsigned(seed) ^ 0xaad26b49), high = 2591861531U * (unsigned(seed >> 32) ^ 0xf7dcefdd);
    *state = {6615241 + low + high, {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
    skipahead_sequence(sequence, state), skipahead(offset, state);
}
ZL_LAZY unsigned curand(curandStateXORWOW *state) { return zl_cuda::step(state->v), state->v[4] + (state->d += 362437); }

ZL_LAZY void skipahead(unsigned long long count, curandStatePhilox4_32_10 *state) {
    const unsigned word = state->STATE + count % 4;
    zl_cuda::advance(state, count / 4 + word / 4);
    state->STATE = word % 4;
}
ZL_LAZY void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10 *state) {
    zl_cuda::advance(state, (unsigned __int128)count << 64);
}
ZL_LAZY void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset, curandStatePhilox4_32_10 *state) {
    *state = {{0, 0, unsigned(sequence), unsigned(sequence >> 32)}, {}, {unsigned(seed), unsigned(seed >> 32)}};
    skipahead(offset, state);
}
ZL_LAZY unsigned curand(curandStatePhilox4_32_10 *state) {
    const uint4 block = state->output;
    const unsigned word = state->STATE;
    if (word == 3) zl_cuda::advance(state, 1);
    state->STATE = (word + 1) % 4;
    return word == 0 ? block.x : word == 1 ? block.y : word == 2 ? block.z : block.w;
}
ZL_LAZY uint4 curand4(curandStatePhilox4_32_10 *state) {
    const uint4 a = state->output;
    zl_cuda::advance(state, 1);
    const uint4 b = state->output;
    const unsigned word = state->STATE;
    return word == 0 ? a : word == 1 ? uint4{a.y, a.z, a.w, b.x} : word == 2 ? uint4{a.z, a.w, b.x, b.y} : uint4{a.w, b.x, b.y, b.z};
}
ZL_LAZY uint4 curand_Philox4x32_10(uint4 counter, uint2 key) { return zl_cuda::philox(counter, key); }

ZL_LAZY void skipahead(unsigned long long count, curandStateMRG32k3a *state) { zl_cuda::jump(state, count, 0); }
ZL_LAZY void skipahead_subsequence(unsigned long long count, curandStateMRG32k3a *state) { zl_cuda::jump(state, count, 76); }
ZL_LAZY void skipahead_sequence(unsigned long long count, curandStateMRG32k3a *state) { zl_cuda::jump(state, count, 127); }
ZL_LAZY void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset, curandStateMRG32k3a *state) {
    const unsigned long long halves[] = {seed ? unsigned(seed) ^ 0x55555555 : 1, seed ? seed >> 32 ^ 0xaaaaaaaa : 1};
    *state = {};
    for (int index = 0; index < 3; index++) {
        state->s1[index] = halves[index % 2] * 12345 % zl_cuda::modulus<0>;
        state->s2[index] = halves[1 - index % 2] * 12345 % zl_cuda::modulus<1>;
    }
    skipahead_subsequence(sequence, state), skipahead(offset, state);
}
ZL_LAZY unsigned curand(curandStateMRG32k3a *state) { return __double2uint_rz(zl_cuda::next(state) * 1.000000048662); }

// ---- Distributions. Braces keep the draws in order.

template <class State> ZL_DEVICE float curand_uniform(State *state) { return zl_cuda::unit(curand(state)); }
ZL_LAZY double curand_uniform_double(curandStateXORWOW *state) {
    const uint2 bits = {curand(state), curand(state)};
    return zl_cuda::unit(bits.x, bits.y);
}
ZL_LAZY double curand_uniform_double(curandStatePhilox4_32_10 *state) { return curand(state) * 0x1p-32 + 0x1p-32; }
ZL_LAZY double curand_uniform_double(curandStateMRG32k3a *state) { return zl_cuda::next(state) * (1.0 / zl_cuda::modulus<0>); }
ZL_LAZY float curand_uniform(curandStateMRG32k3a *state) { return curand_uniform_double(state); }
ZL_LAZY float4 curand_uniform4(curandStatePhilox4_32_10 *state) {
    const uint4 bits = curand4(state);
    return {zl_cuda::unit(bits.x), zl_cuda::unit(bits.y), zl_cuda::unit(bits.z), zl_cuda::unit(bits.w)};
}
ZL_LAZY double2 curand_uniform2_double(curandStatePhilox4_32_10 *state) {
    const uint4 bits = curand4(state);
    return {zl_cuda::unit(bits.x, bits.y), zl_cuda::unit(bits.z, bits.w)};
}

#define ZL_NORMALS(suffix, Real)                                                                             \
    template <class State> ZL_DEVICE Real##2 curand_normal2##suffix(State *state) {                          \
        Real##2 both;                                                                                        \
        if constexpr (__is_same(State, curandStatePhilox4_32_10) && sizeof(Real) == 8) {                     \
            const auto wide = curand_uniform2_double(state);                                                 \
            both = {Real(wide.x), Real(wide.y)};                                                             \
        } else {                                                                                             \
            both = {curand_uniform##suffix(state), curand_uniform##suffix(state)};                           \
        }                                                                                                    \
        return zl_cuda::normals<Real##2>(both.x, both.y);                                                    \
    }                                                                                                        \
    template <class State> ZL_DEVICE Real curand_normal##suffix(State *state) {                              \
        state->boxmuller_flag##suffix ^= 1;                                                                  \
        if (!state->boxmuller_flag##suffix) return state->boxmuller_extra##suffix;                           \
        const Real##2 pair = curand_normal2##suffix(state);                                                  \
        return state->boxmuller_extra##suffix = pair.y, pair.x;                                              \
    }                                                                                                        \
    template <class State> ZL_DEVICE Real curand_log_normal##suffix(State *state, Real mean, Real deviation) { \
        return ::exp(mean + deviation * curand_normal##suffix(state));                                       \
    }                                                                                                        \
    template <class State> ZL_DEVICE Real##2 curand_log_normal2##suffix(State *state, Real mean, Real deviation) { \
        const Real##2 pair = curand_normal2##suffix(state);                                                  \
        return {::exp(mean + deviation * pair.x), ::exp(mean + deviation * pair.y)};                         \
    }
ZL_NORMALS(, float) ZL_NORMALS(_double, double)
#define ZL_TWICE(name, Real, pair, parameters, ...)                                                          \
    ZL_LAZY Real##4 name parameters {                                                                        \
        const Real##2 first = pair(__VA_ARGS__), second = pair(__VA_ARGS__);                                 \
        return {first.x, first.y, second.x, second.y};                                                       \
    }
#define ZL_PHILOX curandStatePhilox4_32_10 *state
ZL_TWICE(curand_uniform4_double, double, curand_uniform2_double, (ZL_PHILOX), state)
ZL_TWICE(curand_normal4, float, curand_normal2, (ZL_PHILOX), state)
ZL_TWICE(curand_normal4_double, double, curand_normal2_double, (ZL_PHILOX), state)
ZL_TWICE(curand_log_normal4, float, curand_log_normal2, (ZL_PHILOX, float mean, float deviation), state, mean, deviation)
ZL_TWICE(curand_log_normal4_double, double, curand_log_normal2_double, (ZL_PHILOX, double mean, double deviation), state, mean, deviation)

// The distribution is exact, but the numbers are not those of NVIDIA's method. From a mean of 10 on, this is
// Hoermann's transformed rejection, in "The transformed rejection method for generating Poisson random variables" (1993).
template <class State> __device__ static unsigned curand_poisson(State *state, double mean) {
    if (!(mean >= 10)) {
        unsigned count = 0;
        for (double rest = ::exp(mean) * curand_uniform_double(state); rest > 1; count++) rest *= curand_uniform_double(state);
        return count;
    }
    const double b = 0.931 + 2.53 * ::sqrt(mean), a = 0.02483 * b - 0.059, scale = 1.1239 + 1.1328 / (b - 3.4);
    for (;;) {
        const double u = curand_uniform_double(state) - 0.5, v = curand_uniform_double(state), edge = 0.5 - ::fabs(u);
        const double count = ::floor((2 * a / edge + b) * u + mean + 0.43);
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return __double2uint_rz(count);
        if (count < 0 || (edge < 0.013 && v > edge)) continue;
        if (::log(v * scale / (a / (edge * edge) + b)) <= count * ::log(mean) - mean - ::lgamma(count + 1)) return __double2uint_rz(count);
    }
}
ZL_LAZY uint4 curand_poisson4(ZL_PHILOX, double mean) {
    return {curand_poisson(state, mean), curand_poisson(state, mean), curand_poisson(state, mean), curand_poisson(state, mean)};
}

// ---- Sobol's sequences, in the order of the Gray code. A normal number takes one point.

#define ZL_SOBOL(State, Word, scrambling, ...)                                                               \
    ZL_LAZY void skipahead(Word count, State *state) {                                                       \
        state->i += count, state->x = state->c;                                                              \
        for (Word code = state->i ^ state->i >> 1; code; code &= code - 1) state->x ^= state->direction_vectors[__ffsll(code) - 1]; \
    }                                                                                                        \
    ZL_LAZY void curand_init(const Word *directions, __VA_ARGS__, State *state) {                            \
        state->i = 0, state->c = scrambling;                                                                 \
        __builtin_memcpy(state->direction_vectors, directions, sizeof state->direction_vectors);             \
        skipahead(offset, state);                                                                            \
    }                                                                                                        \
    ZL_LAZY Word curand(State *state) {                                                                      \
        const Word point = state->x;                                                                         \
        state->i++;                                                                                          \
        state->x ^= state->direction_vectors[state->i ? __ffsll(state->i) - 1 : 8 * sizeof point - 1];       \
        return point;                                                                                        \
    }                                                                                                        \
    ZL_LAZY float curand_uniform(State *state) { return zl_cuda::unit(curand(state) >> (8 * sizeof(Word) - 32)); } \
    ZL_LAZY double curand_uniform_double(State *state) {                                                     \
        return sizeof(Word) == 4 ? curand(state) * 0x1p-32 + 0x1p-32 : (curand(state) >> 11) * 0x1p-53 + 0x1p-54; \
    }                                                                                                        \
    ZL_LAZY double curand_normal_double(State *state) {                                                      \
        const Word point = curand(state), mirrored = ::min(point, ~point);                             \
        const double tail = ::normcdfinv((mirrored + 0.5) * (sizeof(Word) == 4 ? 0x1p-32 : 0x1p-64));        \
        return point == mirrored ? tail : -tail;                                                             \
    }                                                                                                        \
    ZL_LAZY float curand_normal(State *state) { return curand_normal_double(state); }
ZL_SOBOL(curandStateSobol32, unsigned, 0, unsigned offset)
ZL_SOBOL(curandStateScrambledSobol32, unsigned, scramble, unsigned scramble, unsigned offset)
ZL_SOBOL(curandStateSobol64, unsigned long long, 0, unsigned long long offset)
ZL_SOBOL(curandStateScrambledSobol64, unsigned long long, scramble, unsigned long long scramble, unsigned long long offset)
}
