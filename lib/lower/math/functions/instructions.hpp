// The functions that are one PTX instruction, or a few.
#pragma once
#include "coefficients.hpp"

// ---- Rounding, signs and classes

namespace {
// The addend is just under a half, so that the sum cannot round up to the next whole number.
template <class T> T round_half_away(T x) {
    constexpr T under_half = from_bits<T>(bits_of(T(0.5)) - 1);
    return trunc(x + copy_sign(under_half, x));
}
i64 nearest_integer(float x) { return __nvvm_f2ll_rn(x); }
i64 nearest_integer(double x) { return __nvvm_d2ll_rn(x); }
} // namespace

BOTH(T, fabs, (T x), abs(x))
BOTH(T, copysign, (T x, T from), copy_sign(x, from))
BOTH(T, fmin, (T x, T y), min(x, y))
BOTH(T, fmax, (T x, T y), max(x, y))
BOTH(T, fma, (T x, T y, T z), fma(x, y, z))
BOTH(T, sqrt, (T x), sqrt(x))
BOTH(T, floor, (T x), __builtin_elementwise_floor(x))
BOTH(T, ceil, (T x), __builtin_elementwise_ceil(x))
BOTH(T, trunc, (T x), trunc(x))
BOTH(T, rint, (T x), rint(x))
BOTH(T, nearbyint, (T x), rint(x))
BOTH(T, round, (T x), round_half_away(x))
BOTH(i64, llrint, (T x), nearest_integer(x))
BOTH(i64, llround, (T x), nearest_integer(round_half_away(x)))
BOTH(T, nan, (const char *), not_a_number<T>)

EXPORT int __nv_finitef(float x) { return is_finite(x); }
EXPORT int __nv_isfinited(double x) { return is_finite(x); }
EXPORT int __nv_isinff(float x) { return abs(x) == infinity<float>; }
EXPORT int __nv_isinfd(double x) { return abs(x) == infinity<double>; }
EXPORT int __nv_isnanf(float x) { return is_nan(x); }
EXPORT int __nv_isnand(double x) { return is_nan(x); }
EXPORT int __nv_signbitf(float x) { return top_word(x) < 0; }
EXPORT int __nv_signbitd(double x) { return top_word(x) < 0; }
EXPORT float __nv_saturatef(float x) { return __nvvm_saturate_f(x); }

// ---- Arithmetic and conversions in each rounding mode

#define CONVERSION(to, name, from, builtin)                                                                  \
    EXPORT to __nv_##name(from x) { return __nvvm_##builtin(x); }
#define ARITHMETIC(T, prefix, suffix, mode, ptx)                                                             \
    EXPORT T __nv_##prefix##add_##mode(T x, T y) { return __nvvm_add_##ptx##_##suffix(x, y); }               \
    EXPORT T __nv_##prefix##sub_##mode(T x, T y) { return __nvvm_add_##ptx##_##suffix(x, -y); }              \
    EXPORT T __nv_##prefix##mul_##mode(T x, T y) { return __nvvm_mul_##ptx##_##suffix(x, y); }               \
    EXPORT T __nv_##prefix##div_##mode(T x, T y) { return __nvvm_div_##ptx##_##suffix(x, y); }               \
    EXPORT T __nv_##prefix##rcp_##mode(T x) { return __nvvm_rcp_##ptx##_##suffix(x); }                       \
    EXPORT T __nv_##prefix##sqrt_##mode(T x) { return __nvvm_sqrt_##ptx##_##suffix(x); }
#define IN_MODE(mode, ptx)                                                                                   \
    ARITHMETIC(float, f, f, mode, ptx)                                                                       \
    ARITHMETIC(double, d, d, mode, ptx)                                                                      \
    EXPORT float __nv_fmaf_##mode(float x, float y, float z) { return __nvvm_fma_##ptx##_f(x, y, z); }       \
    EXPORT float __nv_fmaf_ieee_##mode(float x, float y, float z) { return __nvvm_fma_##ptx##_f(x, y, z); }  \
    EXPORT double __nv_fma_##mode(double x, double y, double z) { return __nvvm_fma_##ptx##_d(x, y, z); }    \
    CONVERSION(float, double2float_##mode, double, d2f_##ptx)                                                \
    CONVERSION(i32, double2int_##mode, double, d2i_##ptx)                                                    \
    CONVERSION(u32, double2uint_##mode, double, d2ui_##ptx)                                                  \
    CONVERSION(i64, double2ll_##mode, double, d2ll_##ptx)                                                    \
    CONVERSION(u64, double2ull_##mode, double, d2ull_##ptx)                                                  \
    CONVERSION(i32, float2int_##mode, float, f2i_##ptx)                                                      \
    CONVERSION(u32, float2uint_##mode, float, f2ui_##ptx)                                                    \
    CONVERSION(i64, float2ll_##mode, float, f2ll_##ptx)                                                      \
    CONVERSION(u64, float2ull_##mode, float, f2ull_##ptx)                                                    \
    CONVERSION(float, int2float_##mode, i32, i2f_##ptx)                                                      \
    CONVERSION(float, uint2float_##mode, u32, ui2f_##ptx)                                                    \
    CONVERSION(float, ll2float_##mode, i64, ll2f_##ptx)                                                      \
    CONVERSION(float, ull2float_##mode, u64, ull2f_##ptx)                                                    \
    CONVERSION(double, ll2double_##mode, i64, ll2d_##ptx)                                                    \
    CONVERSION(double, ull2double_##mode, u64, ull2d_##ptx)
IN_MODE(rn, rn)
IN_MODE(rz, rz)
IN_MODE(rd, rm)
IN_MODE(ru, rp)

EXPORT double __nv_int2double_rn(i32 x) { return x; }
EXPORT double __nv_uint2double_rn(u32 x) { return x; }
// No float is so near a tie that the two roundings in f64 could move it across.
EXPORT float __nv_frsqrt_rn(float x) { return float(1 / sqrt(double(x))); }

EXPORT unsigned short __nv_float2half_rn(float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }
EXPORT float __nv_half2float(unsigned short x) { return __builtin_bit_cast(_Float16, x); }

// ---- Reinterpreting bits

EXPORT i32 __nv_float_as_int(float x) { return bits_of(x); }
EXPORT u32 __nv_float_as_uint(float x) { return bits_of(x); }
EXPORT i64 __nv_double_as_longlong(double x) { return bits_of(x); }
EXPORT float __nv_int_as_float(i32 x) { return from_bits<float>(x); }
EXPORT float __nv_uint_as_float(u32 x) { return from_bits<float>(x); }
EXPORT double __nv_longlong_as_double(i64 x) { return from_bits<double>(x); }
EXPORT i32 __nv_double2hiint(double x) { return top_word(x); }
EXPORT i32 __nv_double2loint(double x) { return i32(bits_of(x)); }
EXPORT double __nv_hiloint2double(u32 high, u32 low) { return from_bits<double>(u64(high) << 32 | low); }

// ---- The hardware's approximations

EXPORT float __nv_rsqrtf(float x) { return __nvvm_rsqrt_approx_f(x); }
EXPORT double __nv_rsqrt(double x) { return __nvvm_rsqrt_approx_d(x); }
EXPORT double __nv_rcp64h(double x) { return __nvvm_rcp_approx_ftz_d(x); }
EXPORT float __nv_fast_fdividef(float x, float y) { return __nvvm_div_approx_f(x, y); }
EXPORT float __nv_fast_expf(float x) { return __nvvm_ex2_approx_f(x * log2_e<float>.high); }
EXPORT float __nv_fast_exp10f(float x) { return __nvvm_ex2_approx_f(x * log2_10<float>.high); }
EXPORT float __nv_fast_log2f(float x) { return __nvvm_lg2_approx_f(x); }
EXPORT float __nv_fast_logf(float x) { return __nvvm_lg2_approx_f(x) * ln_2<float>.high; }
EXPORT float __nv_fast_log10f(float x) { return __nvvm_lg2_approx_f(x) * log10_2<float>.high; }
EXPORT float __nv_fast_powf(float x, float y) { return __nvvm_ex2_approx_f(y * __nvvm_lg2_approx_f(x)); }
EXPORT float __nv_fast_sinf(float x) { return __nvvm_sin_approx_f(x); }
EXPORT float __nv_fast_cosf(float x) { return __nvvm_cos_approx_f(x); }
EXPORT float __nv_fast_tanf(float x) {
    return __nvvm_div_approx_f(__nvvm_sin_approx_f(x), __nvvm_cos_approx_f(x));
}
EXPORT void __nv_fast_sincosf(float x, float *sine, float *cosine) {
    *sine = __nvvm_sin_approx_f(x);
    *cosine = __nvvm_cos_approx_f(x);
}
// tanh.approx would need sm_75. Near zero, where the difference cancels, x itself is close enough.
EXPORT float __nv_fast_tanhf(float x) {
    float share = __nvvm_rcp_approx_ftz_f(__nvvm_ex2_approx_f(abs(x) * (2 * log2_e<float>.high)) + 1);
    return abs(x) < 0x1p-7f ? x : copy_sign(fma(share, -2.0f, 1.0f), x);
}

// ---- Integers

EXPORT i32 __nv_abs(i32 x) { return __builtin_elementwise_abs(x); }
EXPORT i64 __nv_llabs(i64 x) { return __builtin_elementwise_abs(x); }
#define LEAST_AND_GREATEST(T, prefix)                                                                        \
    EXPORT T __nv_##prefix##min(T x, T y) { return x < y ? x : y; }                                          \
    EXPORT T __nv_##prefix##max(T x, T y) { return x > y ? x : y; }
LEAST_AND_GREATEST(i32, )
LEAST_AND_GREATEST(u32, u)
LEAST_AND_GREATEST(i64, ll)
LEAST_AND_GREATEST(u64, ull)

#define COUNTING_BITS(T, suffix, width)                                                                      \
    EXPORT T __nv_brev##suffix(T x) { return __builtin_bitreverse##width(x); }                               \
    EXPORT i32 __nv_clz##suffix(T x) { return __builtin_clzg(x, width); }                                    \
    EXPORT i32 __nv_ffs##suffix(T x) { return __builtin_ctzg(x, -1) + 1; }                                   \
    EXPORT i32 __nv_popc##suffix(T x) { return __builtin_popcountg(x); }
COUNTING_BITS(u32, , 32)
COUNTING_BITS(u64, ll, 64)

#define ON_WORDS(T, prefix, suffix)                                                                          \
    EXPORT T __nv_##prefix##hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }                              \
    EXPORT T __nv_##prefix##rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }                             \
    EXPORT T __nv_##prefix##mul24(T x, T y) { return __nvvm_mul24_##suffix(x, y); }                          \
    EXPORT T __nv_##prefix##mulhi(T x, T y) { return __nvvm_mulhi_##suffix(x, y); }                          \
    EXPORT T __nv_##prefix##sad(T x, T y, T sum) { return __nvvm_sad_##suffix(x, y, sum); }
ON_WORDS(i32, , i)
ON_WORDS(u32, u, ui)

EXPORT i64 __nv_mul64hi(i64 x, i64 y) { return __nvvm_mulhi_ll(x, y); }
EXPORT u64 __nv_umul64hi(u64 x, u64 y) { return __nvvm_mulhi_ull(x, y); }
// The fourth bit of each selector would make prmt copy a sign.
EXPORT u32 __nv_byte_perm(u32 x, u32 y, u32 selectors) { return __nvvm_prmt(x, y, selectors & 0x7777); }
