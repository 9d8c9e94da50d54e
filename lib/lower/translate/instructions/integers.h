// Integer operations that several instruction families share. None gives poison, whatever its input.
#ifndef ZLI_INTEGERS_H
#define ZLI_INTEGERS_H

#include "lower/ir/ir.h"
#include "lower/translate/operands.h"

static inline unsigned ir_element_width(value x) { return zli_ir_width(ir_element_type(LLVMTypeOf(x))); }
static inline value ir_negate(builder *ir, value x) { return LLVMBuildNeg(ir->at, x, ""); }
static inline value ir_is_negative(builder *ir, value x) { return ir_slt(ir, x, ir_int_as(x, 0)); }
static inline value ir_abs(builder *ir, value x) {
    return ir_call(ir, "llvm.abs", VALUES(x, ir_bool(ir, false)));
}
static inline value ir_min(builder *ir, value a, value b, bool is_signed) {
    return ir_call(ir, is_signed ? "llvm.smin" : "llvm.umin", VALUES(a, b));
}
static inline value ir_max(builder *ir, value a, value b, bool is_signed) {
    return ir_call(ir, is_signed ? "llvm.smax" : "llvm.umax", VALUES(a, b));
}
static inline value ir_leading_zeros(builder *ir, value x) {
    return ir_call(ir, "llvm.ctlz", VALUES(x, ir_bool(ir, false)));
}
static inline value ir_mask(builder *ir, value x, int64_t mask) { return ir_and(ir, x, ir_int_as(x, mask)); }
static inline value ir_shl_by(builder *ir, value x, unsigned count) {
    return count ? ir_shl(ir, x, ir_int_as(x, count)) : x;
}
static inline value ir_lshr_by(builder *ir, value x, unsigned count) {
    return count ? ir_lshr(ir, x, ir_int_as(x, count)) : x;
}

/// `width` bits of `x` from bit `low` up, extended to the type `to`.
static inline value ir_field(builder *ir, value x, unsigned low, unsigned width, type to, bool is_signed) {
    type narrow = ir_int_type(ir, width);
    value field = ir_resize(ir, ir_lshr_by(ir, x, low), narrow, false);
    return ir_resize(ir, field, to, is_signed);
}

/// The nearest value to `x` that an integer of `bits` bits holds. The type stays that of `x`.
static inline value ir_clamp(builder *ir, value x, bool is_signed, unsigned bits, bool to_signed) {
    unsigned magnitude_bits = bits - to_signed;
    bool narrows = magnitude_bits < ir_element_width(x) - is_signed;
    int64_t largest = narrows ? (int64_t)((1ULL << magnitude_bits) - 1) : 0;
    if (is_signed && (narrows || !to_signed))
        x = ir_max(ir, x, ir_int_as(x, to_signed ? -largest - 1 : 0), true);
    return narrows ? ir_min(ir, x, ir_int_as(x, largest), is_signed) : x;
}

/// The low or high half of a * b, or all of it, as .lo, .hi or .wide asks.
value zli_ir_product(builder *ir, const operands *op);
/// The i1 result of the instruction's comparison, such as .lt, on two integers.
value zli_ir_compare_integers(builder *ir, const operands *op, value a, value b, bool is_signed);

#endif
