/* The video instructions: integer operations on selected bytes and halves, one at a time or side by side.
 * Today's GPUs emulate the scalar ones, and depart from PTX's pseudocode in the corners that are noted here.
 */
#include "lower/translate/instructions/integers.h"
#include "lower/translate/instructions/lowerings.h"

#include <string.h>

// The primary operation, on signed integers so wide that it cannot overflow.
typedef value primary(builder *ir, const operands *op, value a, value b);

static unsigned selector_of(const operands *op, zli_role role) { return op->written[role]->selector; }
static unsigned digit_count(unsigned selector) { return selector >> SELECTOR_COUNT_SHIFT & 7; }
static unsigned part_width(unsigned selector) { return !selector ? 32 : selector & SELECTOR_HALVES ? 16 : 8; }
// Digit 0 is the last that is written.
static unsigned digit(unsigned selector, unsigned index) {
    return selector & SELECTOR_HALVES ? selector >> 2 * index & 3 : selector >> 3 * index & 7;
}

// vset names no type for its result, which is unsigned.
static bool is_signed(const operands *op, zli_role role) {
    const uint8_t *types = op->mnemonic->types;
    unsigned first_source = types[2] != TYPE_NONE;
    if (role == ROLE_D) return first_source && type_is_signed(types[0]);
    return type_is_signed(types[first_source + (role == ROLE_B)]);
}

static value scalar_source(builder *ir, const operands *op, zli_role role, type to) {
    unsigned selector = selector_of(op, role), width = part_width(selector);
    return ir_field(ir, op->values[role], digit(selector, 0) * width, width, to, is_signed(op, role));
}

// `word`, with one of its parts replaced by the low bits of x.
static value replace_part(builder *ir, value word, value x, unsigned index, unsigned width) {
    value mask = ir_i32(ir, ((1LL << width) - 1) << index * width);
    return ir_merge_bits(ir, mask, ir_shl_by(ir, ir_resize(ir, x, ir->i32, false), index * width), word);
}

static bool is_named(const operands *op, const char *prefix) {
    return zli_starts_with(op->mnemonic->text, prefix);
}

static value sign_extend(builder *ir, value x, unsigned bits) {
    return ir_field(ir, x, 0, bits, ir->i64, true);
}

/* A part saturates only at its top, where negative numbers go too. An unsigned word saturates only at 0. A
 * shift, whose result has 34 bits, saturates rightly but always to a word, which then counts as signed. */
static value saturate(builder *ir, const operands *op, value x, unsigned width) {
    bool to_signed = is_signed(op, ROLE_D);
    if (is_named(op, "vsh"))
        return sign_extend(ir, ir_clamp(ir, sign_extend(ir, x, 34), true, 32, to_signed), 32);
    if (width < 32) return ir_min(ir, x, ir_i64(ir, (1 << (width - to_signed)) - 1), false);
    return to_signed ? ir_clamp(ir, x, true, 32, true) : ir_max(ir, x, ir_i64(ir, 0), true);
}

// A sum or difference wraps to a signed word first. vset compares with the sign of its first source.
static value secondary(builder *ir, const operands *op, value x) {
    if (is_named(op, "vadd") || is_named(op, "vsub")) x = sign_extend(ir, x, 32);
    bool has_sign = is_signed(op, is_named(op, "vset") ? ROLE_A : ROLE_D);
    value c = ir_resize(ir, op->c, ir->i64, has_sign);
    if (op_has(op, MOD_MIN)) return ir_min(ir, x, c, has_sign);
    if (op_has(op, MOD_MAX)) return ir_max(ir, x, c, has_sign);
    if (op_has(op, MOD_ADD)) return ir_add(ir, x, c);
    zli_missing_modifier(ir, op);
}

static void scalar(builder *ir, operands *op, primary *operation) {
    unsigned merged = selector_of(op, ROLE_D), width = part_width(merged), part = digit(merged, 0);
    value a = scalar_source(ir, op, ROLE_A, ir->i64);
    value result = operation(ir, op, a, scalar_source(ir, op, ROLE_B, ir->i64));
    if (op_has(op, MOD_SAT)) result = saturate(ir, op, result, width);
    if (op->c && (op_has(op, MOD_ADD) || op_has(op, MOD_MIN) || op_has(op, MOD_MAX)))
        result = secondary(ir, op, result);
    if (width == 16 && part == 1) result = ir_lshr_by(ir, result, 16); // .h1 takes the result's upper half.
    op->d = merged && op->c ? replace_part(ir, op->c, result, part, width) : ir_trunc(ir, result, ir->i32);
}

// Either source may take its parts from both registers, which are numbered on from a into b.
static value lane_source(builder *ir, const operands *op, zli_role role, unsigned lane, unsigned lanes) {
    unsigned selector = selector_of(op, role), width = 32 / lanes;
    unsigned part = selector ? digit(selector, lane) : lane + (role == ROLE_B ? lanes : 0);
    return ir_field(ir, part < lanes ? op->a : op->b, part % lanes * width, width, ir->i32,
                    is_signed(op, role));
}

static bool is_written(const operands *op, unsigned lane) {
    unsigned mask = selector_of(op, ROLE_D);
    for (unsigned i = 0; i < digit_count(mask); i++)
        if (digit(mask, i) == lane) return true;
    return !mask;
}

static void side_by_side(builder *ir, operands *op, primary *operation, unsigned lanes) {
    op->d = op->c;
    for (unsigned lane = 0; lane < lanes; lane++) {
        if (!is_written(op, lane)) continue;
        value a = lane_source(ir, op, ROLE_A, lane, lanes);
        value result = operation(ir, op, a, lane_source(ir, op, ROLE_B, lane, lanes));
        if (op_has(op, MOD_SAT)) result = ir_clamp(ir, result, true, 32 / lanes, is_signed(op, ROLE_D));
        op->d = op_has(op, MOD_ADD) ? ir_add(ir, op->d, result)
                                    : replace_part(ir, op->d, result, lane, 32 / lanes);
    }
}

// The opcode's last character is its number of lanes, if it has several.
static void video(builder *ir, operands *op, primary *operation) {
    char last = op->mnemonic->text[strcspn(op->mnemonic->text, ".") - 1];
    if (last == '2' || last == '4')
        side_by_side(ir, op, operation, (unsigned)(last - '0'));
    else
        scalar(ir, op, operation);
}

#define PRIMARY(name)                                                                                        \
    static value name(builder *ir, __attribute__((unused)) const operands *op, value a, value b)
PRIMARY(sum) { return ir_add(ir, a, b); }
PRIMARY(difference) { return ir_sub(ir, a, b); }
PRIMARY(distance) { return ir_abs(ir, ir_sub(ir, a, b)); }
PRIMARY(minimum) { return ir_min(ir, a, b, true); }
PRIMARY(maximum) { return ir_max(ir, a, b, true); }
PRIMARY(truth) { return ir_zext(ir, zli_ir_compare_integers(ir, op, a, b, true), LLVMTypeOf(a)); }

PRIMARY(average) { // Halves round away from zero.
    value total = ir_add(ir, a, b);
    value nudge = ir_zext(ir, ir_sge(ir, total, ir_int_as(a, 0)), LLVMTypeOf(a));
    return ir_ashr(ir, ir_add(ir, total, nudge), ir_int_as(a, 1));
}

static value shift_count(builder *ir, const operands *op, value b) {
    return op_has(op, MOD_WRAP) ? ir_mask(ir, b, 31) : ir_min(ir, b, ir_int_as(b, 32), false);
}

PRIMARY(shifted_right) { return ir_ashr(ir, a, shift_count(ir, op, b)); }
PRIMARY(shifted_left) { return ir_shl(ir, a, shift_count(ir, op, b)); }

void zli_lower_vadd(builder *ir, operands *op) { video(ir, op, sum); }
void zli_lower_vsub(builder *ir, operands *op) { video(ir, op, difference); }
void zli_lower_vabsdiff(builder *ir, operands *op) { video(ir, op, distance); }
void zli_lower_vmin(builder *ir, operands *op) { video(ir, op, minimum); }
void zli_lower_vmax(builder *ir, operands *op) { video(ir, op, maximum); }
void zli_lower_vavrg(builder *ir, operands *op) { video(ir, op, average); }
void zli_lower_vset(builder *ir, operands *op) { video(ir, op, truth); }
void zli_lower_vshl(builder *ir, operands *op) { scalar(ir, op, shifted_left); }
void zli_lower_vshr(builder *ir, operands *op) { scalar(ir, op, shifted_right); }

static bool is_negated(const operands *op, zli_role role) {
    return op->written[role]->flags & OPERAND_IS_NEGATED;
}

// Whole words count as signed, whatever their type.
void zli_lower_vmad(builder *ir, operands *op) {
    bool negates_product = is_negated(op, ROLE_A) != is_negated(op, ROLE_B),
         negates_c = is_negated(op, ROLE_C);
    bool ends_signed = is_signed(op, ROLE_A) || is_signed(op, ROLE_B) || negates_product || negates_c;
    value a = ir_sext(ir, scalar_source(ir, op, ROLE_A, ir->i32), ir->i64);
    value product = ir_mul(ir, a, ir_sext(ir, scalar_source(ir, op, ROLE_B, ir->i32), ir->i64));
    value c = ir_sext(ir, op->c, ir->i64);
    value result = negates_product ? ir_sub(ir, c, product)
                   : negates_c     ? ir_sub(ir, product, c)
                                   : ir_add(ir, product, c);
    if (op_has(op, MOD_PO)) result = ir_add(ir, result, ir_i64(ir, 1));
    value scale = ir_i64(ir, op_has(op, MOD_SHR7) ? 7 : op_has(op, MOD_SHR15) ? 15 : 0);
    result = ends_signed ? ir_ashr(ir, result, scale) : ir_lshr(ir, result, scale);
    if (op_has(op, MOD_SAT)) result = ir_clamp(ir, result, true, 32, ends_signed);
    op->d = ir_trunc(ir, result, ir->i32);
}
