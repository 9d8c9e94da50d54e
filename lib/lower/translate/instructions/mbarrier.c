/* mbarrier. The object is one 64-bit word, and every operation on it is one atomic addition. The thread whose
 * addition completes a phase starts the next with a second. No arrival can fall between the two, because PTX
 * lets none begin before a wait has seen the phase change. */
#include "lower/ir/ir.h"
#include "lower/translate/address.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/instructions/memory.h"

// Where the fields start. The transaction count may go below zero, so it is kept with a bias.
enum { PENDING = 0, EXPECTED = 20, TRANSACTIONS = 40, PHASE = 63, COUNT_BITS = 20 };
#define NO_TRANSACTIONS (INT64_C(1) << (PHASE - 1))

static value field(builder *ir, value count, unsigned start) {
    return ir_shl(ir, ir_zext(ir, count, ir->i64), ir_i64(ir, start));
}

static value count_at(builder *ir, value state, unsigned start) {
    return ir_bits(ir, state, start + COUNT_BITS - 1, start);
}

// Gives the state from before the change.
static value update(builder *ir, value mbarrier, value change, LLVMAtomicOrdering ordering) {
    atomic_access access = {SPACE_SHARED, mbarrier, ordering, zli_shared_scope(ir)};
    zli_ir_watch_ordering(ir, ordering, access.scope);
    zli_ir_check_update(ir, SPACE_SHARED, mbarrier, 8, access.scope, true);
    value before = zli_ir_atomic(ir, &access, LLVMAtomicRMWBinOpAdd, change);
    value state = ir_add(ir, before, change);
    int64_t counts = INT64_MAX ^ ((INT64_C(1) << COUNT_BITS) - 1) << EXPECTED;
    value is_complete = ir_eq(ir, ir_and(ir, state, ir_i64(ir, counts)), ir_i64(ir, NO_TRANSACTIONS));

    block after = zli_ir_if(ir, ir_and(ir, is_complete, ir_is_nonzero(ir, change)));
    value restart = ir_or(ir, count_at(ir, state, EXPECTED), ir_i64(ir, INT64_MIN));
    access.ordering = LLVMAtomicOrderingMonotonic; // It continues the release sequence of every arrival.
    zli_ir_atomic(ir, &access, LLVMAtomicRMWBinOpAdd, restart);
    zli_ir_end_if(ir, after);
    return before;
}

void zli_lower_mbarrier_init(builder *ir, operands *op) {
    value state = ir_or(ir, field(ir, op->b, PENDING), ir_i64(ir, NO_TRANSACTIONS));
    state = ir_or(ir, state, field(ir, op->b, EXPECTED));
    zli_ir_write(ir, SPACE_SHARED, zli_ir_shared_pointer(ir, op), state, 8);
}

void zli_ir_complete_transactions(builder *ir, value mbarrier, value bytes) {
    update(ir, mbarrier, ir_sub(ir, ir_i64(ir, 0), field(ir, bytes, TRANSACTIONS)),
           LLVMAtomicOrderingRelease);
}

void zli_lower_mbarrier_transactions(builder *ir, operands *op) {
    value change = field(ir, op->b, TRANSACTIONS);
    if (op_has(op, MOD_COMPLETE_TX)) change = ir_sub(ir, ir_i64(ir, 0), change);
    update(ir, zli_ir_shared_pointer(ir, op), change, LLVMAtomicOrderingMonotonic);
}

void zli_lower_mbarrier_arrive(builder *ir, operands *op) {
    bool expects = op_has(op, MOD_EXPECT_TX);
    value count = op->b && !expects ? op->b : ir_i32(ir, 1);
    value change = expects ? field(ir, op->b, TRANSACTIONS) : ir_i64(ir, 0);
    change = ir_sub(ir, change, field(ir, count, PENDING));
    if (op_has(op, MOD_ARRIVE_DROP)) change = ir_sub(ir, change, field(ir, count, EXPECTED));
    op->d = update(ir, zli_ir_shared_pointer(ir, op), change, zli_ordering_of(op, LLVMAtomicOrderingRelease));
}

// try_wait may give up after a time that PTX leaves open. Here that time is zero.
void zli_lower_mbarrier_wait(builder *ir, operands *op) {
    value state = zli_ir_read(ir, SPACE_SHARED, zli_ir_shared_pointer(ir, op), ir->i64, 8);
    zli_ir_make_atomic(ir, state, zli_ordering_of(op, LLVMAtomicOrderingAcquire), zli_shared_scope(ir));
    value awaited = op_has(op, MOD_PARITY) ? field(ir, op->b, PHASE) : op->b;
    op->d = ir_slt(ir, ir_xor(ir, state, awaited), ir_i64(ir, 0));
}

void zli_lower_mbarrier_pending_count(builder *ir, operands *op) {
    op->d = ir_trunc(ir, count_at(ir, op->a, PENDING), ir->i32);
}

// The copies are done already. Without .noinc, the count would rise by one and fall again.
void zli_lower_cp_async_mbarrier_arrive(builder *ir, operands *op) {
    zli_ir_watch(ir, ZLI_EVENT_AWAIT_ALL_COPIES, NULL);
    update(ir, zli_ir_shared_pointer(ir, op), ir_i64(ir, op_has(op, MOD_NOINC) ? -1 : 0),
           LLVMAtomicOrderingRelease);
}
