// ldmatrix, stmatrix and movmatrix. They move 8x8 matrices of halves, of which a lane holds two neighbours.
#include "lower/ir/ir.h"
#include "lower/translate/address.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"
#include "lower/translate/matrix/helpers.h"

enum { ROW_BYTES = 16, MAX_MATRICES = 4 };

static unsigned matrix_count(const zli_mnemonic *mnemonic) {
    return zli_has(mnemonic, MOD_X4) ? 4 : zli_has(mnemonic, MOD_X2) ? 2 : 1;
}

// Each of the first lanes gives the address of one row. This brings the warp together, and gives this lane's.
static value exchange_rows(builder *ir, const operands *op, bool writes) {
    value pointer = zli_ir_shared_pointer(ir, op);
    if (ir->options.checked) {
        value gives_row = ir_ult(ir, zli_ir_id(ir, ID_LANE), ir_i32(ir, 8 * matrix_count(op->mnemonic)));
        block after = zli_ir_if(ir, gives_row);
        zli_ir_check_access(ir, SPACE_SHARED, pointer, ir_i32(ir, ROW_BYTES), ROW_BYTES, writes);
        zli_ir_end_if(ir, after);
    }
    value address = ir_trunc(ir, zli_ir_pointer_to_address(ir, SPACE_SHARED, pointer), ir->i32);
    zli_ir_exchange(ir, &address, 1);
    return address;
}

// Where this lane's word of a matrix lies, or with .trans one half of it.
static value pointer_to(builder *ir, value own_row, unsigned matrix, bool transposes, unsigned half) {
    value lane = zli_ir_id(ir, ID_LANE);
    value row = ir_lshr(ir, lane, ir_i32(ir, 2));
    value column = ir_shl(ir, ir_bits(ir, lane, 1, 0), ir_i32(ir, 1));
    value holder = ir_or(ir, transposes ? column : row, ir_i32(ir, 8 * matrix + half));
    value start = zli_ir_address_to_pointer(ir, SPACE_SHARED, zli_ir_peek(ir, own_row, 0, holder));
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
