// The .approx instructions, over the target's own approximations.
#include "lower/targets/target_math.h"
#include "lower/translate/instructions/floats.h"
#include "lower/translate/instructions/lowerings.h"

static value approximate(builder *ir, math_kind function, value x, bool flushes) {
    return ir->target->math->approximate(ir, function, x, flushes);
}

// 1 - 2 / (e^2x + 1). Near zero, where that cancels, x itself is closer than PTX asks.
static value hyperbolic_tangent(builder *ir, value x) {
    const double twice_log2_e = 2.8853900817779268;
    value power = approximate(ir, MATH_EXP2, ir_fmul(ir, ir_fabs(ir, x), ir_real_as(x, twice_log2_e)), true);
    value share = approximate(ir, MATH_RECIPROCAL, ir_fadd(ir, power, ir_real_as(x, 1)), true);
    value magnitude = ir_call(ir, "llvm.fmuladd", VALUES(share, ir_real_as(x, -2), ir_real_as(x, 1)));
    value result = ir_copy_sign(ir, magnitude, x);
    return ir_select(ir, ir_is_smaller(ir, x, 0x1p-8), x, result);
}

// Nothing that is subnormal in f32 can be told from zero in f16.
static value power_of_two(builder *ir, value x) { return approximate(ir, MATH_EXP2, x, true); }

static void in_f32_by_lane(builder *ir, operands *op, value (*function)(builder *ir, value x)) {
    value x = zli_ir_widen(ir, op->a, op->type);
    if (!ir_is_vector(LLVMTypeOf(x))) {
        x = function(ir, x);
    } else {
        for (unsigned lane = 0; lane < ir_lanes(LLVMTypeOf(x)); lane++)
            x = ir_insert(ir, x, function(ir, ir_extract(ir, x, lane)), lane);
    }
    op->d = zli_ir_narrow(ir, x, op->type, ROUND_NEAREST);
}

static void single(builder *ir, operands *op, math_kind function) {
    op->d = approximate(ir, function, op->a, op_has(op, MOD_FTZ));
}

// The rough f64 forms read and write only the upper word, which is a float with 20 bits of fraction.
static value upper_word_flushed(builder *ir, value x) {
    value upper = ir_field(ir, ir_as_int(ir, x), 32, 32, ir->i32, false);
    value is_tiny = ir_is_zero(ir, ir_mask(ir, upper, 0x7ff00000));
    upper = ir_select(ir, is_tiny, ir_mask(ir, upper, INT32_MIN), upper);
    return ir_bitcast(ir, ir_shl_by(ir, ir_zext(ir, upper, ir->i64), 32), ir->f64);
}

static value rough_f64(builder *ir, math_kind function, value x) {
    value result = approximate(ir, function, upper_word_flushed(ir, x), false);
    return upper_word_flushed(ir, zli_ir_nan_if(ir, ir_is_nan(ir, result), result));
}

// One step of third order takes an estimate of 20 bits to the last place. Zero and infinity are exact
// already.
static value reciprocal_root_f64(builder *ir, value x) {
    value estimate = approximate(ir, MATH_RECIPROCAL_ROOT, x, false);
    value root = ir_fmul(ir, x, estimate);
    value error = ir_fma(ir, ir_fneg(ir, root), estimate, ir_real_as(x, 1));
    value series = ir_fma(ir, error, ir_real_as(x, 0.375), ir_real_as(x, 0.5));
    value refined = ir_fma(ir, ir_fmul(ir, estimate, error), series, estimate);
    return ir_select(ir, ir_is_nan(ir, root), estimate, refined);
}

void zli_lower_rcp_approx(builder *ir, operands *op) {
    if (op->type == TYPE_F32)
        single(ir, op, MATH_RECIPROCAL);
    else
        op->d = rough_f64(ir, MATH_RECIPROCAL, op->a);
}

void zli_lower_rsqrt(builder *ir, operands *op) {
    if (op->type == TYPE_F32)
        single(ir, op, MATH_RECIPROCAL_ROOT);
    else
        op->d =
            op_has(op, MOD_FTZ) ? rough_f64(ir, MATH_RECIPROCAL_ROOT, op->a) : reciprocal_root_f64(ir, op->a);
}

void zli_lower_ex2(builder *ir, operands *op) {
    if (op->type == TYPE_F32) // Any subnormal gives 1.
        op->d = approximate(ir, MATH_EXP2, zli_ir_unflushed(ir, op->a), op_has(op, MOD_FTZ));
    else
        in_f32_by_lane(ir, op, power_of_two);
}

void zli_lower_sqrt_approx(builder *ir, operands *op) { single(ir, op, MATH_ROOT); }
void zli_lower_lg2(builder *ir, operands *op) { single(ir, op, MATH_LOG2); }
void zli_lower_sin(builder *ir, operands *op) { single(ir, op, MATH_SINE); }
void zli_lower_cos(builder *ir, operands *op) { single(ir, op, MATH_COSINE); }
void zli_lower_tanh(builder *ir, operands *op) { in_f32_by_lane(ir, op, hyperbolic_tangent); }

// a * (1 / b), where the reciprocal of a divisor past 2^126 is zero, as PTX says.
void zli_lower_div_approx(builder *ir, operands *op) {
    value a = zli_ir_flush_if_asked(ir, op, op->a, TYPE_F32), b = op->b;
    if (!op_has(op, MOD_FTZ)) {
        value scale = ir_select(ir, ir_is_smaller(ir, b, 0x1p-126), ir_real_as(b, 0x1p24), ir_real_as(b, 1));
        a = ir_fmul(ir, a, scale);
        b = ir_fmul(ir, b, scale);
    }
    value quotient = ir_fmul(ir, a, approximate(ir, MATH_RECIPROCAL, b, true));
    op->d = zli_ir_flush_if_asked(ir, op, quotient, TYPE_F32);
}

value zli_ir_tolerate(builder *ir, value result, double ulps) {
    if (LLVMIsAInstruction(result)) zli_ir_annotate(ir, result, "fpmath", VALUES(zli_ir_real(ir->f32, ulps)));
    return result;
}

void zli_lower_div_full(builder *ir, operands *op) {
    value a = zli_ir_flush_if_asked(ir, op, op->a, TYPE_F32);
    value quotient = ir_fdiv(ir, a, zli_ir_flush_if_asked(ir, op, op->b, TYPE_F32));
    op->d = zli_ir_flush_if_asked(ir, op, zli_ir_tolerate(ir, quotient, 2.5), TYPE_F32);
}
