// ldmatrix, stmatrix and movmatrix. They move 8x8 matrices of halves, of which a lane holds two neighbours,
// or matrices of bytes.
#include "lower/ir/ir.h"
#include "lower/translate/address.h"
#include "lower/translate/instructions/integers.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"
#include "lower/translate/matrix/helpers.h"

enum { ROW_BYTES = 16, MAX_MATRICES = 4 };

static unsigned matrix_count(const zli_mnemonic *mnemonic) {
    return zli_has(mnemonic, MOD_X4) ? 4 : zli_has(mnemonic, MOD_X2) ? 2 : 1;
}

static unsigned rows_in_memory(const zli_mnemonic *mnemonic) {
    return mnemonic->shape.m == 16 && mnemonic->shape.n == 16 ? 16 : 8;
}

// Each of the first lanes gives the address of one row. This brings the warp together, and gives this lane's.
static value exchange_rows(builder *ir, const operands *op, bool writes) {
    value pointer = zli_ir_shared_pointer(ir, op);
    if (ir->options.checked) {
        zli_ir_exchange(ir, NO_VALUES); // The accesses come after all that the other lanes did before.
        unsigned rows = rows_in_memory(op->mnemonic) * matrix_count(op->mnemonic);
        value gives_row = ir_ult(ir, zli_ir_id(ir, ID_LANE), ir_i32(ir, rows));
        block after = zli_ir_if(ir, gives_row);
        zli_ir_check_access(ir, SPACE_SHARED, pointer, ir_i32(ir, ROW_BYTES), ROW_BYTES, writes);
        zli_ir_end_if(ir, after);
    }
    value address = ir_trunc(ir, zli_ir_pointer_to_address(ir, SPACE_SHARED, pointer), ir->i32);
    zli_ir_exchange(ir, &address, 1);
    return address;
}

static value row_start(builder *ir, value own_row, value holder) {
    return zli_ir_address_to_pointer(ir, SPACE_SHARED, zli_ir_peek(ir, own_row, 0, holder));
}

// Where this lane's word of a matrix lies, or with .trans one half of it.
static value pointer_to(builder *ir, value own_row, unsigned matrix, bool transposes, unsigned half) {
    value lane = zli_ir_id(ir, ID_LANE);
    value row = ir_lshr(ir, lane, ir_i32(ir, 2));
    value column = ir_shl(ir, ir_bits(ir, lane, 1, 0), ir_i32(ir, 1));
    value holder = ir_or(ir, transposes ? column : row, ir_i32(ir, 8 * matrix + half));
    value start = row_start(ir, own_row, holder);
    return ir_offset(ir, start, ir_shl(ir, transposes ? row : column, ir_i32(ir, 1)));
}

static value load_matrices(builder *ir, const matrix_helper *helper, const value *arguments) {
    value words[MAX_MATRICES] = {0};
    unsigned count = matrix_count(helper->mnemonic);
    for (unsigned matrix = 0; matrix < count; matrix++) {
        if (!zli_has(helper->mnemonic, MOD_TRANS)) {
            words[matrix] = ir_load(ir, ir->i32, pointer_to(ir, arguments[0], matrix, false, 0));
            continue;
        }
        value halves[2];
        for (unsigned half = 0; half < 2; half++)
            halves[half] = ir_load(ir, ir->i16, pointer_to(ir, arguments[0], matrix, true, half));
        words[matrix] = ir_as_int(ir, ir_vector(ir, halves, 2));
    }
    return ir_vector(ir, words, count);
}

// The second meeting keeps a lane from overwriting what another has yet to read.
void zli_lower_ldmatrix(builder *ir, operands *op) {
    unsigned count = matrix_count(op->mnemonic);
    zli_check_fragment(ir, op->written[ROLE_D], 32 * count);
    value own_row = exchange_rows(ir, op, false);
    matrix_helper helper = {.mnemonic = op->mnemonic};
    op->d = zli_call_matrix_helper(ir, &helper, load_matrices, LLVMVectorType(ir->i32, count), &own_row, 1);
    zli_ir_exchange(ir, NO_VALUES);
}

void zli_lower_stmatrix(builder *ir, operands *op) {
    unsigned count = matrix_count(op->mnemonic);
    zli_check_fragment(ir, op->written[ROLE_B], 32 * count);
    bool transposes = op_has(op, MOD_TRANS);
    unsigned parts = transposes ? 2 : 1;
    value pieces = ir_bitcast(ir, op->b, LLVMVectorType(transposes ? ir->i16 : ir->i32, count * parts));
    value own_row = exchange_rows(ir, op, true);
    for (unsigned i = 0; i < count * parts; i++) {
        value pointer = pointer_to(ir, own_row, i / parts, transposes, i % parts);
        ir_store(ir, ir_extract(ir, pieces, i), pointer);
    }
    zli_ir_exchange(ir, NO_VALUES);
}

// Elements of 4 or 6 bits lie side by side at the start of their row. Each comes to the bottom of a byte.
static value load_element(builder *ir, const operands *op, value row, value column) {
    bool is_signed = op->type == TYPE_S8;
    unsigned bits = op_has(op, MOD_B6X16_P32) ? 6 : op_has(op, MOD_B4X16_P64) || is_signed ? 4 : 8;
    value first = ir_mul(ir, column, ir_i32(ir, bits));
    value loaded = ir_load(ir, bits == 6 ? ir->i16 : ir->i8, ir_offset(ir, row, ir_lshr_by(ir, first, 3)));
    LLVMSetAlignment(loaded, 1);
    loaded = ir_zext(ir, loaded, ir->i32);
    return ir_field(ir, ir_lshr(ir, loaded, ir_bits(ir, first, 2, 0)), 0, bits, ir->i8, is_signed);
}

// A register has four neighbours of a row, or with .trans of a column. A 16x16 matrix takes two registers.
void zli_lower_ldmatrix_bytes(builder *ir, operands *op) {
    unsigned count = matrix_count(op->mnemonic) * rows_in_memory(op->mnemonic) / 8;
    zli_check_fragment(ir, op->written[ROLE_D], 32 * count);
    value own_row = exchange_rows(ir, op, false), lane = zli_ir_id(ir, ID_LANE),
          bytes[4 * MAX_MATRICES] = {0};
    value quad = ir_lshr_by(ir, lane, 2), first = ir_shl_by(ir, ir_bits(ir, lane, 1, 0), 2);
    bool transposes = op_has(op, MOD_TRANS);
    for (unsigned i = 0; i < 4 * count; i++) {
        unsigned word = i / 4;
        value along = ir_or(ir, first, ir_i32(ir, i % 4));
        value across = ir_or(ir, quad, ir_i32(ir, (int64_t)8 * (transposes ? word % 2 : word)));
        value holder = transposes ? ir_or(ir, along, ir_i32(ir, (int64_t)16 * (word / 2))) : across;
        bytes[i] = load_element(ir, op, row_start(ir, own_row, holder), transposes ? across : along);
    }
    op->d = ir_bitcast(ir, ir_vector(ir, bytes, (size_t)4 * count), LLVMVectorType(ir->i32, count));
    zli_ir_exchange(ir, NO_VALUES);
}

// A register has the four sums of an mma, each as a byte, and the matrix is stored transposed.
void zli_lower_stmatrix_bytes(builder *ir, operands *op) {
    unsigned count = matrix_count(op->mnemonic);
    zli_check_fragment(ir, op->written[ROLE_B], 32 * count);
    value bytes = ir_bitcast(ir, op->b, LLVMVectorType(ir->i8, 4 * count));
    value own_row = exchange_rows(ir, op, true), lane = zli_ir_id(ir, ID_LANE);
    value quad = ir_lshr_by(ir, lane, 2), first = ir_shl_by(ir, ir_bits(ir, lane, 1, 0), 1);
    for (unsigned i = 0; i < 4 * count; i++) {
        value row = row_start(ir, own_row, ir_or(ir, first, ir_i32(ir, 8 * (i / 4) + i % 2)));
        value pointer = ir_offset(ir, row, ir_or(ir, quad, ir_i32(ir, i & 2 ? 8 : 0)));
        ir_store(ir, ir_extract(ir, bytes, i), pointer);
    }
    zli_ir_exchange(ir, NO_VALUES);
}

void zli_lower_movmatrix(builder *ir, operands *op) {
    zli_ir_exchange(ir, &op->a, 1);
    value lane = zli_ir_id(ir, ID_LANE);
    value first = ir_shl(ir, ir_bits(ir, lane, 1, 0), ir_i32(ir, 3));
    first = ir_or(ir, first, ir_lshr(ir, lane, ir_i32(ir, 3)));
    value shift = ir_shl(ir, ir_bits(ir, lane, 2, 2), ir_i32(ir, 4));
    value halves[2];
    for (unsigned half = 0; half < 2; half++) {
        value word = zli_ir_peek(ir, op->a, 0, ir_or(ir, first, ir_i32(ir, 4 * half)));
        halves[half] = ir_trunc(ir, ir_lshr(ir, word, shift), ir->i16);
    }
    op->d = ir_as_int(ir, ir_vector(ir, halves, 2));
}
