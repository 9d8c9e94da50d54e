// wmma.load and wmma.store. Each lane moves its own elements, as many at a time as lie side by side.
#include "lower/ir/ir.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"
#include "lower/translate/matrix/fragments.h"

enum { WIDEST_ACCESS_BITS = 128, MAX_ELEMENTS = 32 };

typedef struct placement {
    layout elements; // A line lies along memory here, and an item is one element, or a word of sub-byte ones.
    type element;
    unsigned run;        // Elements that one access moves.
    unsigned list_count; // Elements in PTX's list.
    value stride, first; // In elements: between lines, and of this lane's first.
} placement;

static layout split_items(const layout *words, unsigned parts) {
    layout result = {0};
    for (unsigned part = 1; part < parts; part *= 2) zli_add_slot(&result, part);
    for (unsigned bit = 0; bit < LANE_BITS; bit++)
        result.lanes[bit] =
            (uint16_t)(words->lanes[bit] & ITEM_MASK ? words->lanes[bit] * parts : words->lanes[bit]);
    for (unsigned bit = 0; bit < zli_slot_bits(words); bit++)
        zli_add_slot(&result, words->slots[bit] & ITEM_MASK ? words->slots[bit] * parts : words->slots[bit]);
    return result;
}

static void transpose(uint16_t *bits, unsigned count) {
    for (unsigned i = 0; i < count; i++) bits[i] = (uint16_t)(bits[i] << LINE_SHIFT | bits[i] >> LINE_SHIFT);
}

static fragment_form form_of(const operands *op) {
    matrix_role role = op_has(op, MOD_A) ? MATRIX_A : op_has(op, MOD_B) ? MATRIX_B : MATRIX_C;
    return (fragment_form){role, op->mnemonic->shape, op->type};
}

static placement place(builder *ir, const operands *op, value stride) {
    matrix_role role = form_of(op).role;
    zli_matrix_shape size = op->mnemonic->shape;
    unsigned own_bits = zli_types[op->type].bits;
    unsigned bits = own_bits < 8 ? 32 : own_bits;
    unsigned parts = role != MATRIX_C && bits < 32 ? 32 / bits : 1;
    layout items = zli_native_wmma_layout(ir, role, size, op->type);
    placement at = {.elements = split_items(&items, parts), .element = ir_int_type(ir, bits), .run = 1};
    at.list_count = parts * zli_wmma_item_count(role, size, op->type);
    if (op_has(op, MOD_ROW) == (role == MATRIX_B)) {
        transpose(at.elements.lanes, LANE_BITS);
        transpose(at.elements.slots, MAX_SLOT_BITS);
    }
    for (unsigned bit = 0; at.run * bits < WIDEST_ACCESS_BITS && at.elements.slots[bit] == at.run; bit++)
        at.run *= 2;

    unsigned rows = role == MATRIX_B ? size.k : size.m;
    unsigned columns = role == MATRIX_A ? size.k : size.n;
    at.stride = stride ? stride : ir_i32(ir, op_has(op, MOD_ROW) ? columns : rows);
    at.stride = ir_udiv(ir, at.stride, ir_i32(ir, bits / own_bits));
    at.first = ir_mul(ir, zli_ir_lane_line(ir, &at.elements), at.stride);
    at.first = ir_add(ir, at.first, zli_ir_lane_item(ir, &at.elements));
    return at;
}

static value step(builder *ir, const placement *at, value pointer, value elements) {
    elements = ir_zext(ir, elements, ir->i64);
    return LLVMBuildInBoundsGEP2(ir->at, at->element, pointer, &elements, 1, "");
}

static value address_of(builder *ir, const placement *at, value start, unsigned slot) {
    unsigned offset = zli_slot_place(&at->elements, slot);
    value pointer = step(ir, at, start, ir_mul(ir, at->stride, ir_i32(ir, offset >> LINE_SHIFT)));
    return step(ir, at, pointer, ir_i32(ir, offset & ITEM_MASK));
}

// The warp moves the matrix at one moment, so no lane's own accesses may fall in between.
static void meet(builder *ir) {
    zli_ir_exchange(ir, NO_VALUES);
    zli_ir_warp_fence(ir);
}

void zli_lower_wmma_load(builder *ir, operands *op) {
    placement at = place(ir, op, op->b);
    zli_check_fragment(ir, op->written[ROLE_D], at.list_count * zli_ir_width(at.element));
    type run = at.run > 1 ? LLVMVectorType(at.element, at.run) : at.element;
    value start = step(ir, &at, op->a, at.first);
    unsigned count = zli_item_count(&at.elements);
    value elements[MAX_ELEMENTS] = {0};
    meet(ir);
    for (unsigned slot = 0; slot < count; slot += at.run) {
        value loaded =
            zli_ir_read(ir, op->space, address_of(ir, &at, start, slot), run, zli_ir_width(run) / 8);
        for (unsigned i = 0; i < at.run; i++)
            elements[slot + i] = at.run > 1 ? ir_extract(ir, loaded, i) : loaded;
    }
    meet(ir);
    for (unsigned slot = count; slot < at.list_count; slot++) elements[slot] = elements[slot - count];
    op->d = zli_ir_fragment_to_ptx(ir, form_of(op), ir_vector(ir, elements, at.list_count));
}

void zli_lower_wmma_store(builder *ir, operands *op) {
    placement at = place(ir, op, op->c);
    zli_check_fragment(ir, op->written[ROLE_B], at.list_count * zli_ir_width(at.element));
    value start = step(ir, &at, op->a, at.first);
    meet(ir);
    value list = zli_ir_fragment_to_native(ir, form_of(op), op->b);
    list = ir_bitcast(ir, list, LLVMVectorType(at.element, at.list_count));
    for (unsigned slot = 0; slot < at.list_count; slot += at.run) {
        value elements[MAX_ELEMENTS] = {0};
        for (unsigned i = 0; i < at.run; i++) elements[i] = ir_extract(ir, list, slot + i);
        value run = at.run > 1 ? ir_vector(ir, elements, at.run) : elements[0];
        zli_ir_write(ir, op->space, address_of(ir, &at, start, slot), run, zli_ir_width(LLVMTypeOf(run)) / 8);
    }
    meet(ir);
}
