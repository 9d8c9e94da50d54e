// Approximate functions for the CPU, as straight code with no calls, so that a kernel can be vectorised.
#include "lower/targets/cpu/cpu.h"
#include "lower/targets/target_math.h"
#include "lower/translate/instructions/floats.h"

#include <string.h>

static const double ln_2 = 0.6931471805599453, pi = 3.141592653589793;

static value polynomial(builder *ir, value x, const double *coefficients, size_t count) {
    value sum = ir_real_as(x, coefficients[--count]);
    while (count--) sum = ir_call(ir, "llvm.fmuladd", VALUES(sum, x, ir_real_as(x, coefficients[count])));
    return sum;
}

static value power_of_two(builder *ir, value exponent) {
    return ir_bitcast(ir, ir_shl_by(ir, ir_add(ir, exponent, ir_i32(ir, 127)), 23), ir->f32);
}

// 2^n times the Taylor series for what is left of x. 2^n comes in two factors, since it may be subnormal.
static value exponential(builder *ir, value x, bool flushes) {
    enum { TERMS = 8 };
    double series[TERMS] = {1};
    for (int i = 1; i < TERMS; i++) series[i] = series[i - 1] * ln_2 / i;
    value lowest = ir_real_as(x, -160), highest = ir_real_as(x, 130);
    x = ir_select(ir, ir_fcmp(ir, LLVMRealOLT, x, flushes ? ir_real_as(x, -126) : lowest), lowest, x);
    x = ir_select(ir, ir_fcmp(ir, LLVMRealOGT, x, highest), highest, x);
    value anchor = ir_real_as(x, 0x1.8p23); // Adding it leaves the nearest integer in the low bits.
    value anchored = ir_fadd(ir, x, anchor);
    value fraction = ir_fsub(ir, x, ir_fsub(ir, anchored, anchor));
    value anchor_bits = ir_as_int(ir, anchor);
    value whole = ir_sub(ir, ir_as_int(ir, anchored), anchor_bits);
    value half = ir_ashr(ir, whole, ir_i32(ir, 1));
    value result = polynomial(ir, fraction, series, TERMS);
    result = ir_fmul(ir, result, power_of_two(ir, half));
    return ir_fmul(ir, result, power_of_two(ir, ir_sub(ir, whole, half)));
}

// With x = 2^n * m and m near 1, this is n + 2 atanh((m - 1) / (m + 1)) / ln 2. No f32 is subnormal in f64.
static value logarithm(builder *ir, value x) {
    enum { TERMS = 5 };
    const int64_t root_of_half = 0x3fe6a09e667f3bcd;
    double series[TERMS];
    for (int i = 0; i < TERMS; i++) series[i] = 2 / ln_2 / (2 * i + 1);
    value bits = ir_as_int(ir, ir_fcast(ir, x, ir->f64));
    value exponent = ir_ashr(ir, ir_sub(ir, bits, ir_i64(ir, root_of_half)), ir_i64(ir, 52));
    value m = ir_bitcast(ir, ir_sub(ir, bits, ir_shl_by(ir, exponent, 52)), ir->f64);
    value below = ir_fsub(ir, m, ir_real_as(m, 1));
    value ratio = ir_fdiv(ir, below, ir_fadd(ir, m, ir_real_as(m, 1)));
    value factor = polynomial(ir, ir_fmul(ir, ratio, ratio), series, TERMS);
    value whole = LLVMBuildSIToFP(ir->at, ir_trunc(ir, exponent, ir->i32), ir->f64, "");
    value result = ir_fcast(ir, ir_call(ir, "llvm.fmuladd", VALUES(ratio, factor, whole)), ir->f32);
    value zero = ir_real_as(x, 0);
    result = ir_select(ir, ir_is_smaller(ir, x, __builtin_inf()), result, x);
    result = ir_select(ir, ir_fcmp(ir, LLVMRealOEQ, x, zero), ir_real_as(x, -__builtin_inf()), result);
    return zli_ir_nan_if(ir, ir_fcmp(ir, LLVMRealOLT, x, zero), result);
}

// The sine of x plus `phase` half turns, in f64. Each whole half turn only changes the sign.
static value sine(builder *ir, value x, double phase) {
    enum { TERMS = 7 };
    double series[TERMS] = {pi};
    for (int i = 1; i < TERMS; i++) series[i] = -series[i - 1] * pi * pi / (2 * i * (2 * i + 1));
    value wide = ir_fcast(ir, x, ir->f64);
    value angle =
        ir_call(ir, "llvm.fmuladd", VALUES(wide, ir_real_as(wide, 1 / pi), ir_real_as(wide, phase)));
    value whole = ir_call(ir, "llvm.roundeven", VALUES(angle));
    value rest = ir_fsub(ir, angle, whole);
    value factor = polynomial(ir, ir_fmul(ir, rest, rest), series, TERMS);
    value result = ir_fmul(ir, rest, factor);
    value turns = ir_fmul(ir, whole, ir_real_as(wide, 0.5));
    value is_odd = ir_fcmp(ir, LLVMRealONE, turns, ir_call(ir, "llvm.trunc", VALUES(turns)));
    return ir_fcast(ir, ir_select(ir, is_odd, ir_fneg(ir, result), result), ir->f32);
}

static value approximate(builder *ir, math_kind function, value x, bool flushes) {
    if (function == MATH_EXP2) return exponential(ir, x, flushes);
    if (function == MATH_COSINE) return sine(ir, x, 0.5);
    if (flushes) x = zli_ir_flush(ir, x, TYPE_F32);
    switch (function) {
    case MATH_LOG2: return logarithm(ir, x);
    case MATH_ROOT: return ir_call(ir, "llvm.sqrt", VALUES(x));
    case MATH_RECIPROCAL_ROOT: return ir_fdiv(ir, ir_real_as(x, 1), ir_call(ir, "llvm.sqrt", VALUES(x)));
    case MATH_SINE: {
        value result = sine(ir, x, 0);
        return ir_select(ir, ir_fcmp(ir, LLVMRealOEQ, x, ir_real_as(x, 0)), x, result);
    }
    case MATH_RECIPROCAL: {
        value result = ir_fdiv(ir, ir_real_as(x, 1), x);
        return flushes ? zli_ir_flush(ir, result, TYPE_F32) : result;
    }
    default: zli_missing_case(ir, "function", function);
    }
}

// LLVM takes a vector of saturating conversions apart, lane by lane.
static value truncate_by_selects(builder *ir, value x, type to, bool is_signed) {
    uint64_t half = 1ULL << (zli_ir_width(to) - 1 - is_signed);
    value too_large = ir_fcmp(ir, LLVMRealOGE, x, ir_real_as(x, 2.0 * (double)half));
    value too_small = ir_fcmp(ir, LLVMRealOLE, x, ir_real_as(x, is_signed ? -2.0 * (double)half : 0));
    value largest = zli_ir_int(to, (int64_t)(2 * half - 1));
    value result = LLVMBuildCast(ir->at, is_signed ? LLVMFPToSI : LLVMFPToUI, x, to, "");
    result = ir_select(ir, too_large, largest, result);
    result = ir_select(ir, too_small, ir_not(ir, largest), result);
    return ir_select(ir, ir_is_nan(ir, x), zli_ir_int(to, 0), result);
}

static bool converts_f16(builder *ir) { return strstr(zli_cpu_features(ir), "+f16c"); }

const target_math zli_cpu_math = {
    .approximate = approximate, .converts_f16 = converts_f16, .truncate = truncate_by_selects};
