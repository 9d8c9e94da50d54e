// Shifts, bit counts, bit fields and byte permutations.
#include "lower/targets/target_math.h"
#include "lower/translate/instructions/integers.h"
#include "lower/translate/instructions/lowerings.h"

// A logical shift by an i32 count, which gives 0 from the width up.
static value shift(builder *ir, LLVMOpcode direction, value x, value count) {
    value in_range = ir_ult(ir, count, ir_i32(ir, ir_element_width(x)));
    if (LLVMIsNull(in_range)) return ir_int_as(x, 0);
    value shifted = LLVMBuildBinOp(ir->at, direction, x, ir_resize(ir, count, LLVMTypeOf(x), false), "");
    return LLVMIsAConstantInt(in_range) ? shifted : ir_select(ir, in_range, shifted, ir_int_as(x, 0));
}

static value at_most(builder *ir, value count, unsigned limit) {
    uint64_t known;
    if (ir_is_constant(count, &known)) return known > limit ? ir_i32(ir, limit) : count;
    return ir_min(ir, count, ir_i32(ir, limit), false);
}

static value shift_right(builder *ir, value x, value count, bool is_signed) {
    if (!is_signed) return shift(ir, LLVMLShr, x, count);
    value limited = at_most(ir, count, ir_element_width(x) - 1);
    return ir_ashr(ir, x, ir_resize(ir, limited, LLVMTypeOf(x), false));
}

static value low_mask(builder *ir, type of, value length) {
    return ir_not(ir, shift(ir, LLVMShl, zli_ir_int(of, -1), length));
}

// The low `length` bits of x, extended. No bits at all give 0.
static value extend_low_bits(builder *ir, value x, value length, bool is_signed) {
    if (!is_signed) return ir_and(ir, x, low_mask(ir, LLVMTypeOf(x), length));
    unsigned width = ir_element_width(x);
    value spare = ir_sub(ir, ir_i32(ir, width), at_most(ir, length, width));
    return shift_right(ir, shift(ir, LLVMShl, x, spare), spare, true);
}

static value wrapped_count(builder *ir, value x, value count) {
    return ir_resize(ir, ir_mask(ir, count, ir_element_width(x) - 1), LLVMTypeOf(x), false);
}

static value wrap_if_asked(builder *ir, const operands *op, value count) {
    return op_has(op, MOD_WRAP) ? ir_mask(ir, count, 31) : count;
}

void zli_lower_shl(builder *ir, operands *op) { op->d = shift(ir, LLVMShl, op->a, op->b); }
void zli_lower_shr(builder *ir, operands *op) { op->d = shift_right(ir, op->a, op->b, op_is_signed(op)); }

void zli_lower_shf(builder *ir, operands *op) {
    bool is_left = op_has(op, MOD_L);
    op->d = ir_call(ir, is_left ? "llvm.fshl" : "llvm.fshr", VALUES(op->b, op->a, op->c));
    if (op_has(op, MOD_CLAMP))
        op->d = ir_select(ir, ir_ult(ir, op->c, ir_i32(ir, 32)), op->d, is_left ? op->a : op->b);
}

static value population(builder *ir, value x) {
    return ir_resize(ir, ir_call(ir, "llvm.ctpop", VALUES(x)), ir->i32, false);
}
static value leading_zeros(builder *ir, value x) {
    return ir_resize(ir, ir_leading_zeros(ir, x), ir->i32, false);
}
static value reverse(builder *ir, value x) { return ir_call(ir, "llvm.bitreverse", VALUES(x)); }

void zli_lower_popc(builder *ir, operands *op) { op->d = population(ir, op->a); }
void zli_lower_clz(builder *ir, operands *op) { op->d = leading_zeros(ir, op->a); }
void zli_lower_brev(builder *ir, operands *op) { op->d = reverse(ir, op->a); }

void zli_lower_bfind(builder *ir, operands *op) {
    value top = ir_i32(ir, ir_element_width(op->a) - 1);
    value x = op_is_signed(op) ? ir_xor(ir, op->a, shift_right(ir, op->a, top, true)) : op->a;
    value zeros = leading_zeros(ir, x);
    op->d = op_has(op, MOD_SHIFTAMT) ? ir_select(ir, ir_is_zero(ir, x), ir_i32(ir, -1), zeros)
                                     : ir_sub(ir, top, zeros);
}

// The position of the set bit that has `below` others under it, by bisection.
static value find_set_bit(builder *ir, value bits, value below) {
    value position = ir_i32(ir, 0);
    for (int step = 16; step; step /= 2) {
        value further = ir_or(ir, position, ir_i32(ir, step));
        value passed = population(ir, ir_and(ir, bits, low_mask(ir, ir->i32, further)));
        position = ir_select(ir, ir_ule(ir, passed, below), further, position);
    }
    return position;
}

// A search downwards is one upwards in the mirrored mask.
void zli_lower_fns(builder *ir, operands *op) {
    value is_down = ir_is_negative(ir, op->c);
    value mirror = ir_select(ir, is_down, ir_i32(ir, 31), ir_i32(ir, 0));
    value mask = ir_select(ir, is_down, reverse(ir, op->a), op->a);
    value reach = ir_select(ir, ir_is_zero(ir, op->c), ir_i32(ir, 1), ir_i32(ir, -1));
    value candidates = ir_and(ir, mask, shift(ir, LLVMShl, reach, ir_xor(ir, op->b, mirror)));
    value skipped = ir_call(ir, "llvm.usub.sat", VALUES(ir_abs(ir, op->c), ir_i32(ir, 1)));
    value position = ir_xor(ir, find_set_bit(ir, candidates, skipped), mirror);
    op->d = ir_select(ir, ir_ult(ir, skipped, population(ir, candidates)), position, ir_i32(ir, -1));
    op->d =
        ir_select(ir, ir_eq(ir, op->c, ir_i32(ir, INT32_MIN)), ir_i32(ir, 0), op->d); // As on NVIDIA's GPUs.
}

// PTX counts the low 8 bits of a position or length. NVIDIA's GPUs count all of them in the 64-bit forms.
static value field_bound(builder *ir, const operands *op, value x) {
    return zli_types[op->type].bits == 64 ? x : ir_mask(ir, x, 0xff);
}

/* NVIDIA's assembler has its own code for a 32-bit field with constant bounds, which departs from PTX where
 * one of them is 32 or more. */
static bool is_constant_field(const operands *op, value position, value length, uint64_t bounds[2]) {
    return zli_types[op->type].bits == 32 && ir_is_constant(position, &bounds[0]) &&
           ir_is_constant(length, &bounds[1]);
}

void zli_lower_bfe(builder *ir, operands *op) {
    value position = field_bound(ir, op, op->b);
    value length = field_bound(ir, op, op->c);
    uint64_t bounds[2];
    if (op_is_signed(op) && is_constant_field(op, position, length, bounds) && bounds[0] >= 32 && bounds[1]) {
        op->d = ir_i32(ir, -1);
        return;
    }
    if (op_is_signed(op)) {
        op->d = extend_low_bits(ir, shift_right(ir, op->a, position, true), length, true);
        return;
    }
    // The range check goes into the mask, which is the same for all threads more often than `a` is.
    value is_inside = ir_ult(ir, position, ir_i32(ir, ir_element_width(op->a)));
    value mask = ir_select(ir, is_inside, low_mask(ir, LLVMTypeOf(op->a), length), ir_int_as(op->a, 0));
    op->d = ir_and(ir, ir_lshr(ir, op->a, wrapped_count(ir, op->a, position)), mask);
}

void zli_lower_bfi(builder *ir, operands *op) {
    value position = field_bound(ir, op, op->c);
    value length = field_bound(ir, op, op->e);
    uint64_t bounds[2];
    if (is_constant_field(op, position, length, bounds) && bounds[0]) length = ir_mask(ir, length, 31);
    value ones = low_mask(ir, LLVMTypeOf(op->a), length);
    value field = shift(ir, LLVMShl, ones, position);
    // Past the width the field is empty, so any count will do for the bits themselves.
    value count = wrapped_count(ir, op->a, position);
    op->d = ir_merge_bits(ir, field, ir_shl(ir, op->a, count), op->b);
}

void zli_lower_szext(builder *ir, operands *op) {
    op->d = extend_low_bits(ir, op->a, wrap_if_asked(ir, op, op->b), op_is_signed(op));
}

void zli_lower_bmsk(builder *ir, operands *op) {
    value ones = low_mask(ir, ir->i32, wrap_if_asked(ir, op, op->b));
    op->d = shift(ir, LLVMShl, ones, wrap_if_asked(ir, op, op->a));
}

// A mode stands for four plain selectors, of which c's two low bits choose one.
static value prmt_selector(builder *ir, const operands *op) {
    static const struct {
        zli_modifier mode;
        int64_t selectors;
    } modes[] = {
        {MOD_F4E, 0x6543543243213210}, {MOD_B4E, 0x0123701267015670}, {MOD_RC8, 0x3333222211110000},
        {MOD_ECL, 0x3333322232113210}, {MOD_ECR, 0x3210221011100000}, {MOD_RC16, 0x3232101032321010},
    };
    for (size_t i = 0; i < ZLI_COUNT(modes); i++) {
        if (!op_has(op, modes[i].mode)) continue;
        value start = ir_shl_by(ir, ir_field(ir, op->c, 0, 2, ir->i64, false), 4);
        return ir_field(ir, ir_lshr(ir, ir_i64(ir, modes[i].selectors), start), 0, 16, ir->i32, false);
    }
    return ir_mask(ir, op->c, 0xffff);
}

// Each byte of `indices` picks one of the eight in `low` and `high`.
static value permute_bytes(builder *ir, value low, value high, value indices) {
    if (ir->target->math->permute_bytes) return ir->target->math->permute_bytes(ir, low, high, indices);
    value result = ir_i32(ir, 0);
    for (unsigned at = 0; at < 32; at += 8) {
        value word = ir_select(ir, ir_field(ir, indices, at + 2, 1, ir->i1, false), high, low);
        value start = ir_shl_by(ir, ir_bits(ir, indices, at + 1, at), 3);
        value byte = ir_mask(ir, ir_lshr(ir, word, start), 0xff);
        result = ir_or(ir, result, ir_shl_by(ir, byte, at));
    }
    return result;
}

void zli_lower_prmt(builder *ir, operands *op) {
    value selector = prmt_selector(ir, op);
    uint64_t known;
    if (ir_is_constant(selector, &known) &&
        known == (0x8880 | (known & 7) * 0x1111)) { // One byte, sign-extended.
        op->d = ir_field(ir, known & 4 ? op->b : op->a, (known & 3) * 8, 8, ir->i32, true);
        return;
    }
    value pairs = ir_mask(ir, ir_or(ir, selector, ir_shl_by(ir, selector, 8)), 0x00ff00ff);
    value spread = ir_or(ir, pairs, ir_shl_by(ir, pairs, 4)); // A selector in the low half of each byte.
    op->d = permute_bytes(ir, op->a, op->b, ir_mask(ir, spread, 0x07070707));
    value wants_sign = ir_mask(ir, ir_lshr_by(ir, spread, 3), 0x01010101);
    if (LLVMIsNull(wants_sign)) return;
    value signs = ir_mul(ir, ir_and(ir, ir_lshr_by(ir, op->d, 7), wants_sign), ir_i32(ir, 0xff));
    value kept = ir_not(ir, ir_mul(ir, wants_sign, ir_i32(ir, 0xff)));
    op->d = ir_or(ir, ir_and(ir, op->d, kept), signs);
}
