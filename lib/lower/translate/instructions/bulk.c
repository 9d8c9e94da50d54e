// cp.async.bulk and cp.reduce.async.bulk without a tensor map, and st.bulk.
#include "lower/translate/instructions/bulk.h"

#include "lower/ir/loop.h"
#include "lower/ir/placement.h"
#include "lower/runtime/tensor.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"

enum { LOADS_IN_FLIGHT = 4 };

static value shared_address(builder *ir, value pointer) {
    return ir_trunc(ir, zli_ir_pointer_to_address(ir, SPACE_SHARED, pointer), ir->i32);
}

void zli_ir_begin_copy(builder *ir, bulk_copy *copy, value shared, zli_space space, value other) {
    value address = zli_ir_pointer_to_address(ir, space, other);
    copy->words[copy->count++] = shared_address(ir, shared);
    copy->words[copy->count++] = ir_trunc(ir, address, ir->i32);
    copy->words[copy->count++] = ir_trunc(ir, ir_lshr(ir, address, ir_i64(ir, 32)), ir->i32);
}

value zli_ir_join_words(builder *ir, value low, value high) {
    value top = ir_shl(ir, ir_zext(ir, high, ir->i64), ir_i64(ir, 32));
    return ir_or(ir, ir_zext(ir, low, ir->i64), top);
}

// A check names its line, so in checked mode each instruction has a function of its own.
static value function_for(builder *ir, bulk_copy copy) {
    const char *name = zli_format(ir, "zl.%s", copy.op->mnemonic->text);
    value function = ir->options.checked ? NULL : LLVMGetNamedFunction(ir->module, name);
    if (function) return function;
    type types[COPY_WORDS + MAX_COPY_WORDS] = {ir->pointer};
    for (unsigned i = 1; i < COPY_WORDS + copy.count; i++) types[i] = ir->i32;
    function = zli_ir_function(ir, name, ir->i32, types, COPY_WORDS + copy.count);
    zli_ir_attribute(ir, function, ZLI_BULK_COPY, "");

    block resume = ir_here(ir);
    value thread = ir->thread;
    ir_begin(ir, function);
    for (unsigned i = 0; i < copy.count; i++) copy.words[i] = LLVMGetParam(function, COPY_WORDS + i);
    LLVMBuildRet(ir->at, copy.build(ir, &copy));
    ir->thread = thread;
    ir_move_to(ir, resume);
    return function;
}

static void copy_once(builder *ir, const bulk_copy *copy, value mbarrier) {
    value arguments[COPY_WORDS + MAX_COPY_WORDS] = {ir->thread, ir_i32(ir, 0), ir_i32(ir, 1)};
    for (unsigned i = 0; i < copy->count; i++) arguments[COPY_WORDS + i] = copy->words[i];
    value bytes = ir_call_function(ir, function_for(ir, *copy), arguments, COPY_WORDS + copy->count);
    if (copy->may_fail) { // An exit here would make the loop around it seem to diverge.
        block after = zli_ir_if(ir, ir_is_zero(ir, bytes));
        zli_ir_report(ir, ZLI_FAILURE_TENSOR_MAP);
        zli_ir_end_if(ir, after);
    }
    if (mbarrier) zli_ir_complete_transactions(ir, mbarrier, bytes);
}

// With .cta_group::2, of each pair of blocks the one reports that is even or odd as the mbarrier's own is.
static value reporting_rank(builder *ir, const operands *op, value rank) {
    if (!op_has(op, MOD_CTA_GROUP_2)) return rank;
    value own = zli_ir_rank_of(ir, shared_address(ir, op->e));
    return ir_merge_bits(ir, ir_i32(ir, 1), own, rank);
}

void zli_ir_run_copy(builder *ir, bulk_copy *copy) {
    const operands *op = copy->op;
    if (!op->members) {
        copy_once(ir, copy, op->e);
        return;
    }
    value mask = ir_zext(ir, op->members, ir->i32);
    block after = zli_ir_if(ir, ir_is_nonzero(ir, mask));
    ir_loop loop = ir_begin_loop(ir, &mask, 1);
    value rank = ir_lowest_bit(ir, loop.carried[0]);
    copy->words[0] = zli_ir_map_shared(ir, copy->words[0], rank);
    copy_once(ir, copy, zli_ir_map_pointer(ir, op->e, reporting_rank(ir, op, rank)));
    mask = ir_and(ir, loop.carried[0], ir_sub(ir, loop.carried[0], ir_i32(ir, 1)));
    ir_repeat_while(ir, &loop, ir_is_nonzero(ir, mask), &mask);
    zli_ir_end_if(ir, after);
}

// On a GPU several reads come before their writes. Past the end the first chunk is moved again, to save a
// branch.
void zli_ir_move_chunks(builder *ir, const bulk_copy *copy, value count, chunk_reader *read,
                        chunk_writer *write) {
    value function = LLVMGetBasicBlockParent(ir_here(ir));
    value index = LLVMGetParam(function, COPY_FIRST), step = LLVMGetParam(function, COPY_STEP);
    unsigned batch = ir->target->has_waves && !op_has(copy->op, MOD_REDUCE) ? LOADS_IN_FLIGHT : 1;
    block after = zli_ir_if(ir, ir_ult(ir, index, count));
    ir_loop loop = ir_begin_loop(ir, &index, 1);
    moved_chunk chunks[LOADS_IN_FLIGHT];
    index = loop.carried[0];
    for (unsigned i = 0; i < batch; i++) {
        chunks[i] =
            read(ir, copy, i ? ir_select(ir, ir_ult(ir, index, count), index, loop.carried[0]) : index);
        index = ir_add(ir, index, step);
    }
    for (unsigned i = 0; i < batch; i++) write(ir, copy, chunks[i]);
    ir_repeat_while(ir, &loop, ir_ult(ir, index, count), &index);
    zli_ir_end_if(ir, after);
}

// Halves go in pairs, as atom takes them.
void zli_ir_reduce_chunk(builder *ir, const operands *op, zli_type element, bool flushes, value to,
                         value data) {
    if (element == TYPE_F16) element = TYPE_F16X2;
    if (element == TYPE_BF16) element = TYPE_BF16X2;
    unsigned bits = zli_types[element].bits;
    data = ir_bitcast(ir, data, LLVMVectorType(ir_int_type(ir, bits), 8 * CHUNK_BYTES / bits));
    for (unsigned i = 0; i < 8 * CHUNK_BYTES / bits; i++) {
        operands one = {.mnemonic = op->mnemonic, .type = element, .space = op->mnemonic->space};
        one.a = ir_offset(ir, to, ir_i32(ir, i * bits / 8));
        one.b = ir_bitcast(ir, ir_extract(ir, data, i), zli_ir_type(ir, element));
        if (element != TYPE_F32 || flushes) {
            zli_lower_atom(ir, &one);
            continue;
        }
        atomic_access access = {one.space, one.a, LLVMAtomicOrderingMonotonic, SCOPE_DEVICE};
        zli_ir_check_update(ir, one.space, one.a, 4, access.scope, true);
        zli_ir_atomic(ir, &access, LLVMAtomicRMWBinOpFAdd, one.b);
    }
}

// The words of a plain copy. The first address is the destination if that is shared, and else the source.
enum { NEAR, FAR_LOW, FAR_HIGH, SIZE, BYTE_MASK };

static zli_space source_space(const operands *op) { return op->written[ROLE_B]->type; }

static value chunk_pointer(builder *ir, const bulk_copy *copy, zli_space space, bool is_near, value offset) {
    value address = copy->words[is_near ? NEAR : FAR_LOW];
    if (space != SPACE_SHARED) address = zli_ir_join_words(ir, address, copy->words[FAR_HIGH]);
    return ir_offset(ir, zli_ir_address_to_pointer(ir, space, address), offset);
}

static moved_chunk read_plain(builder *ir, const bulk_copy *copy, value index) {
    zli_space space = source_space(copy->op);
    value offset = ir_mul(ir, index, ir_i32(ir, CHUNK_BYTES));
    value from = chunk_pointer(ir, copy, space, copy->op->space != SPACE_SHARED, offset);
    return (moved_chunk){zli_ir_read(ir, space, from, LLVMVectorType(ir->i32, 4), CHUNK_BYTES), offset};
}

static void write_masked(builder *ir, value to, value data, value mask) {
    value bytes = ir_bitcast(ir, data, LLVMVectorType(ir->i8, CHUNK_BYTES));
    for (unsigned i = 0; i < CHUNK_BYTES; i++) {
        block after = zli_ir_if(ir, ir_is_nonzero(ir, ir_bits(ir, mask, i, i)));
        value byte = ir_extract(ir, bytes, i);
        zli_ir_write(ir, SPACE_GLOBAL, ir_offset(ir, to, ir_i32(ir, i)), byte, 1);
        zli_ir_end_if(ir, after);
    }
}

static void write_plain(builder *ir, const bulk_copy *copy, moved_chunk chunk) {
    const operands *op = copy->op;
    zli_space space = op->space;
    value to = chunk_pointer(ir, copy, space, space == SPACE_SHARED, chunk.place);
    if (op_has(op, MOD_REDUCE))
        zli_ir_reduce_chunk(ir, op, op->type, false, to, chunk.data);
    else if (op_has(op, MOD_CP_MASK))
        write_masked(ir, to, chunk.data, copy->words[BYTE_MASK]);
    else
        zli_ir_write(ir, space, to, chunk.data, CHUNK_BYTES);
}

static value build_plain(builder *ir, bulk_copy *copy) {
    value count = ir_udiv(ir, copy->words[SIZE], ir_i32(ir, CHUNK_BYTES));
    zli_ir_move_chunks(ir, copy, count, read_plain, write_plain);
    return copy->words[SIZE];
}

void zli_lower_bulk_copy(builder *ir, operands *op) {
    bulk_copy copy = {.op = op, .build = build_plain};
    if (op->space == SPACE_SHARED)
        zli_ir_begin_copy(ir, &copy, op->a, source_space(op), op->b);
    else
        zli_ir_begin_copy(ir, &copy, op->b, SPACE_GLOBAL, op->a);
    copy.words[copy.count++] = op->c;
    if (op->f) copy.words[copy.count++] = ir_zext(ir, op->f, ir->i32);
    zli_ir_run_copy(ir, &copy);
}

static moved_chunk read_zeros(builder *ir, const bulk_copy *copy, value index) {
    (void)copy;
    return (moved_chunk){ir_i64(ir, 0), ir_mul(ir, index, ir_i32(ir, 8))};
}

static void write_zeros(builder *ir, const bulk_copy *copy, moved_chunk chunk) {
    zli_ir_write(ir, SPACE_SHARED, chunk_pointer(ir, copy, SPACE_SHARED, true, chunk.place), chunk.data, 8);
}

static value build_zeros(builder *ir, bulk_copy *copy) {
    zli_ir_move_chunks(ir, copy, ir_udiv(ir, copy->words[1], ir_i32(ir, 8)), read_zeros, write_zeros);
    return copy->words[1];
}

// Its size is only a multiple of 8.
void zli_lower_st_bulk(builder *ir, operands *op) {
    bulk_copy copy = {.op = op, .count = 2, .build = build_zeros};
    copy.words[NEAR] = shared_address(ir, zli_ir_shared_pointer(ir, op));
    copy.words[1] = ir_resize(ir, op->b, ir->i32, false);
    zli_ir_run_copy(ir, &copy);
}
