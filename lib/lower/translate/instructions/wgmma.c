/* wgmma. Each warp of the group computes its own 16 rows, at once. It reads from shared memory exactly the
 * items that each lane needs, so only the sums and an A in registers ever move between lanes. */
#include "lower/ir/placement.h"
#include "lower/runtime/schedule.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/floats.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"
#include "lower/translate/matrix/fragments.h"
#include "lower/translate/matrix/helpers.h"

enum { LINE_ITEMS = 8, WARP_ROWS = 16, GROUP_THREADS = 128 };

/* A matrix in shared memory has rows of `span` bytes, in groups of eight. A row runs along k, or if the
 * matrix is transposed along m or n, and what does not fit continues `across` bytes further on. */
typedef struct described {
    value start, across, between_groups, span_bits, base_offset;
    bool is_transposed;
} described;

static described read_descriptor(builder *ir, value descriptor, bool is_transposed) {
    value low = ir_trunc(ir, descriptor, ir->i32);
    value high = ir_trunc(ir, ir_lshr(ir, descriptor, ir_i64(ir, 32)), ir->i32);
    value leading = ir_shl(ir, ir_bits(ir, low, 29, 16), ir_i32(ir, 4));
    value stride = ir_shl(ir, ir_bits(ir, high, 13, 0), ir_i32(ir, 4));
    value mode = ir_bits(ir, high, 31, 30); // No swizzle, or one of 128, 64 or 32 bytes.
    value swaps = is_transposed ? ir_is_zero(ir, mode) : ir_bool(ir, false);
    described matrix = {.is_transposed = is_transposed};
    matrix.start = zli_ir_own_shared(ir, ir_shl(ir, ir_bits(ir, low, 13, 0), ir_i32(ir, 4)));
    matrix.across = ir_select(ir, swaps, stride, leading);
    matrix.between_groups = ir_select(ir, swaps, leading, stride);
    matrix.span_bits = ir_add(ir, ir_bits(ir, ir_sub(ir, ir_i32(ir, 0), mode), 1, 0), ir_i32(ir, 4));
    matrix.base_offset = ir_bits(ir, high, 19, 17);
    return matrix;
}

static value read_at(builder *ir, const described *matrix, value row, value byte, type of) {
    value in_span = ir_sub(ir, ir_shl(ir, ir_i32(ir, 1), matrix->span_bits), ir_i32(ir, 1));
    value address = ir_mul(ir, ir_lshr(ir, row, ir_i32(ir, 3)), matrix->between_groups);
    address = ir_add(ir, address, ir_shl(ir, ir_bits(ir, row, 2, 0), matrix->span_bits));
    address = ir_add(ir, address, ir_mul(ir, ir_lshr(ir, byte, matrix->span_bits), matrix->across));
    address = ir_add(ir, address, ir_and(ir, byte, in_span));
    address = ir_add(ir, address, matrix->start);
    value pattern = ir_sub(ir, ir_lshr(ir, address, ir_i32(ir, 7)), matrix->base_offset);
    address = ir_xor(ir, address, ir_and(ir, ir_shl(ir, pattern, ir_i32(ir, 4)), in_span));
    value pointer = zli_ir_address_to_pointer(ir, SPACE_SHARED, address);
    return zli_ir_read(ir, SPACE_SHARED, pointer, of, zli_ir_width(of) / 8);
}

static value read_transposed(builder *ir, const described *matrix, value line, value item) {
    value byte = ir_shl(ir, line, ir_i32(ir, 1)), halves[2];
    for (unsigned i = 0; i < 2; i++) {
        value k = ir_or(ir, ir_shl(ir, item, ir_i32(ir, 1)), ir_i32(ir, i));
        halves[i] = read_at(ir, matrix, k, byte, ir->i16);
    }
    return ir_as_int(ir, ir_vector(ir, halves, 2));
}

// Reads `lines` lines from `first` on. A layout that has more gets them again.
static fragment read_fragment(builder *ir, const described *matrix, layout to, value first, unsigned lines) {
    fragment made = {.layout = to};
    unsigned run = matrix->is_transposed || to.slots[0] != ITEM(0) ? 1 : to.slots[1] == ITEM(1) ? 4 : 2;
    value own_line = zli_ir_lane_line(ir, &to), own_item = zli_ir_lane_item(ir, &to);
    for (unsigned slot = 0; slot < zli_item_count(&to); slot += run) {
        unsigned place = zli_slot_place(&to, slot);
        value line = ir_or(ir, own_line, ir_i32(ir, place >> LINE_SHIFT));
        line = ir_add(ir, first, ir_and(ir, line, ir_i32(ir, lines - 1)));
        value item = ir_or(ir, own_item, ir_i32(ir, place & ITEM_MASK));
        if (matrix->is_transposed) {
            made.items[slot] = read_transposed(ir, matrix, line, item);
            continue;
        }
        value words =
            read_at(ir, matrix, line, ir_shl(ir, item, ir_i32(ir, 2)), LLVMVectorType(ir->i32, run));
        for (unsigned i = 0; i < run; i++) made.items[slot + i] = ir_extract(ir, words, i);
    }
    return made;
}

static bool is_set(const operands *op, zli_role role) {
    return op->written[role] && op->written[role]->value;
}
static bool has_a_in_registers(const operands *op) { return op->written[ROLE_A]->kind == OPERAND_LIST; }

// Brings the warp together where it must be, and gives the warp's rows of A, with both factors' signs.
static fragment take_a(builder *ir, const operands *op, layout to, bool must_meet) {
    fragment a = {{{ITEM(0), ITEM(1), LINE(0), LINE(1), LINE(2)}, {LINE(3), ITEM(2)}},
                  .first_word = op->e != NULL};
    value words[5] = {op->e};
    unsigned count = a.first_word;
    for (unsigned i = 0; has_a_in_registers(op) && i < 4; i++)
        words[count++] = a.items[i] = ir_as_int(ir, ir_extract(ir, op->a, i));
    if (count || must_meet) zli_ir_exchange(ir, words, count);
    if (has_a_in_registers(op)) {
        a = zli_ir_rearrange(ir, &a, &to, 0);
    } else {
        described matrix = read_descriptor(ir, op->a, is_set(op, ROLE_TRANS_A));
        value first = ir_mul(ir, ir_bits(ir, zli_ir_thread_in_block(ir), 6, 5), ir_i32(ir, WARP_ROWS));
        a = read_fragment(ir, &matrix, to, first, WARP_ROWS);
    }
    uint32_t signs = 0;
    unsigned bits = zli_types[op->mnemonic->types[1]].bits;
    for (unsigned end = bits; op->scale_a != op->scale_b && end <= 32; end += bits) signs |= 1U << (end - 1);
    for (unsigned i = 0; signs && i < zli_item_count(&to); i++)
        a.items[i] = ir_xor(ir, a.items[i], ir_i32(ir, signs));
    return a;
}

static unsigned registers_for(const operands *op, unsigned columns) {
    return columns * zli_types[op->type].bits / 64;
}

// The registers of D for some columns, as words. Those past its end are zeros.
static value read_words(builder *ir, const operands *op, unsigned first, unsigned columns) {
    const zli_operand *list = op->written[ROLE_D];
    value words[8] = {0};
    for (unsigned i = 0, at = registers_for(op, first); i < registers_for(op, columns); i++, at++)
        words[i] =
            at < list->index ? ir_as_int(ir, zli_read_operand(ir, &list->elements[at])) : ir_i32(ir, 0);
    return ir_vector(ir, words, registers_for(op, columns));
}

static void write_words(builder *ir, const operands *op, unsigned first, value words) {
    const zli_operand *list = op->written[ROLE_D];
    for (unsigned i = 0, at = registers_for(op, first); i < ir_lanes(LLVMTypeOf(words)) && at < list->index;
         i++)
        zli_write_operand(ir, &list->elements[at++], ir_extract(ir, words, i));
}

static void words_to_sums(builder *ir, const operands *op, value words, value *sums, unsigned count) {
    type element = zli_ir_type(ir, op->type);
    if (op->type == TYPE_F16) words = ir_bitcast(ir, words, LLVMVectorType(element, count));
    for (unsigned i = 0; i < count; i++) {
        value sum = ir_bitcast(ir, ir_extract(ir, words, i), element);
        sum = ir_select(ir, op->scale_d, sum, LLVMConstNull(element));
        sums[i] = op->type == TYPE_F16 ? zli_ir_widen(ir, sum, TYPE_F16) : sum;
    }
}

static value sums_to_words(builder *ir, const operands *op, value sums) {
    if (op->type != TYPE_F16) return sums;
    type words = LLVMVectorType(ir->i32, ir_lanes(LLVMTypeOf(sums)) / 2);
    return ir_bitcast(ir, zli_ir_narrow(ir, sums, TYPE_F16, ROUND_NEAREST), words);
}

static layout whole_lines(layout part, unsigned items) {
    for (; items < LINE_ITEMS; items *= 2) zli_add_slot(&part, items);
    return part;
}

// 16 columns of D have the layout of a wmma fragment, so their conversions cancel as those of wmma do.
static void multiply_on_unit(builder *ir, const operands *op, product of, const matrix_unit *unit) {
    of.shape = (zli_matrix_shape){16, 16, 16};
    fragment_form sums = {MATRIX_C, of.shape, op->type};
    of.d = of.c.layout = zli_native_wmma_layout(ir, MATRIX_C, of.shape, op->type);
    of.a = take_a(ir, op, whole_lines(unit->a, unit->items), true);
    described b = read_descriptor(ir, op->b, is_set(op, ROLE_TRANS_B));
    for (unsigned first = 0, n = op->mnemonic->shape.n; first < n; first += 16) {
        unsigned lines = (unsigned)zli_min(n - first, 16);
        of.b = read_fragment(ir, &b, whole_lines(unit->b, unit->items), ir_i32(ir, first), lines);
        words_to_sums(ir, op, zli_ir_fragment_to_native(ir, sums, read_words(ir, op, first, 16)), of.c.items,
                      8);
        value words = sums_to_words(ir, op, zli_call_product(ir, &of, unit));
        write_words(ir, op, first, zli_ir_fragment_to_ptx(ir, sums, words));
    }
}

// Without a unit, a function computes eight columns. A lane has two whole rows of A, and a column at a time
// of B.
enum {
    SUMS = 2 * LINE_ITEMS,
    DESCRIPTOR = SUMS + 4,
    FIRST_COLUMN,
    METADATA,
    SELECTOR
}; // Its arguments, after A.

static value multiply_columns(builder *ir, const matrix_helper *helper, const value *arguments) {
    product of = *helper->product;
    for (unsigned i = 0; i < SUMS; i++) of.a.items[i] = arguments[i];
    layout column = {{LINE(1), LINE(2)}, {ITEM(0), ITEM(1), ITEM(2), of.metadata ? ITEM(3) : 0}};
    if (of.metadata) {
        of.metadata = arguments[METADATA];
        of.selector = arguments[SELECTOR];
    }
    described b = read_descriptor(ir, arguments[DESCRIPTOR], zli_has(helper->mnemonic, MOD_TRANS));
    value sums[4];
    for (unsigned i = 0; i < 2; i++) {
        of.b = read_fragment(ir, &b, column, ir_add(ir, arguments[FIRST_COLUMN], ir_i32(ir, i)), 8);
        for (unsigned row = 0; row < 2; row++) of.c.items[row] = arguments[SUMS + 2 * row + i];
        fragment d = zli_multiply_by_lanes(ir, &of);
        for (unsigned row = 0; row < 2; row++) sums[2 * row + i] = d.items[row];
    }
    return ir_vector(ir, sums, 4);
}

static value read_row(builder *ir, const matrix_helper *helper, value descriptor, value first, unsigned row) {
    described b = read_descriptor(ir, descriptor, zli_has(helper->mnemonic, MOD_TRANS));
    type words = LLVMVectorType(ir->i32, 4);
    if (b.is_transposed) return read_at(ir, &b, ir_i32(ir, row), ir_shl(ir, first, ir_i32(ir, 1)), words);
    return read_at(ir, &b, ir_add(ir, first, ir_i32(ir, row % 8)), ir_i32(ir, row & 8 ? 16 : 0), words);
}

static void multiply_by_lanes(builder *ir, const operands *op, product of) {
    of.d = of.c.layout = (layout){{ITEM(1), ITEM(2), LINE(0), LINE(1), LINE(2)}, {LINE(3)}};
    of.a = take_a(ir, op, (layout){{0, 0, LINE(0), LINE(1), LINE(2)}, {ITEM(0), ITEM(1), ITEM(2), LINE(3)}},
                  false);
    of.metadata = op->e;
    zli_mnemonic *form = zli_allocate(ir, 1, sizeof *form);
    *form = *op->mnemonic;
    if (is_set(op, ROLE_TRANS_B)) {
        form->text = zli_format(ir, "%s.trans", form->text);
        form->modifiers[MOD_TRANS / 64] |= UINT64_C(1) << MOD_TRANS % 64;
    }
    matrix_helper helper = {.mnemonic = form, .product = &of, .read_row = read_row};
    value arguments[] = {[DESCRIPTOR] = op->b, [METADATA] = op->e, [SELECTOR] = op->f};
    for (unsigned i = 0; i < SUMS; i++) arguments[i] = of.a.items[i];
    for (unsigned first = 0; first < form->shape.n; first += 8) {
        words_to_sums(ir, op, read_words(ir, op, first, 8), arguments + SUMS, 4);
        arguments[FIRST_COLUMN] = ir_i32(ir, first);
        type result = LLVMVectorType(LLVMTypeOf(arguments[SUMS]), 4);
        value sums = ir->options.checked // A check names its line.
                         ? multiply_columns(ir, &helper, arguments)
                         : zli_call_matrix_helper(ir, &helper, multiply_columns, result, arguments,
                                                  op->e ? SELECTOR + 1 : METADATA);
        write_words(ir, op, first, sums_to_words(ir, op, sums));
    }
}

void zli_lower_wgmma(builder *ir, operands *op) {
    const uint8_t *types = op->mnemonic->types;
    product of = {.mnemonic = op->mnemonic, .a_type = types[1], .b_type = types[2], .items = LINE_ITEMS};
    const matrix_unit *unit = op->e ? NULL : zli_matrix_unit(ir, types[1], 32);
    if (unit)
        multiply_on_unit(ir, op, of, unit);
    else
        multiply_by_lanes(ir, op, of);
    op->written[ROLE_D] = NULL; // It has been written, a tile at a time.
}

/* On NVIDIA's GPUs a product is done for all four warps once it is for one. Programs trust that: after this,
 * one thread gives the whole group's operands back to the producer. */
void zli_lower_wgmma_wait(builder *ir, operands *op) {
    (void)op;
    value group = ir_lshr(ir, zli_ir_thread_in_block(ir), ir_i32(ir, 7));
    if (zli_max_block_threads(ir) <= GROUP_THREADS)
        zli_ir_barrier(ir, BARRIER_ALIGNED, ir_i32(ir, BARRIER_IDS), NULL, NULL);
    else
        zli_ir_barrier(ir, BARRIER_ALIGNED | BARRIER_WARPGROUP, ir_add(ir, group, ir_i32(ir, BARRIER_IDS)),
                       ir_i32(ir, GROUP_THREADS), NULL);
}
