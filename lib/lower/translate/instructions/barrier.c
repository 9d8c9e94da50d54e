// bar and barrier.
#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/runtime/schedule.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/watch.h"

static void barrier(builder *ir, operands *op, unsigned flags) {
    value threads = op->b ? op->b : ir_i32(ir, 0);
    op->a = ir_urem(ir, op->a, ir_i32(ir, BARRIER_IDS));
    if (!op_has(op, MOD_RED)) {
        if (op_has(op, MOD_ARRIVE)) flags |= BARRIER_ARRIVE_ONLY;
        zli_ir_watch_barrier(ir, zli_ir_barrier(ir, flags, op->a, threads, NULL));
        return;
    }
    value counted = op_has(op, MOD_AND) ? ir_not(ir, op->c) : op->c;
    op->d = zli_ir_watch_barrier(ir, zli_ir_barrier(ir, flags | BARRIER_COUNTS, op->a, threads, counted));
    if (op_has(op, MOD_AND)) op->d = ir_is_zero(ir, op->d);
    if (op_has(op, MOD_OR)) op->d = ir_is_nonzero(ir, op->d);
}

void zli_lower_bar(builder *ir, operands *op) { barrier(ir, op, BARRIER_ALIGNED); }

void zli_lower_barrier(builder *ir, operands *op) {
    barrier(ir, op, op_has(op, MOD_ALIGNED) ? BARRIER_ALIGNED : 0);
}

void zli_lower_bar_warp_sync(builder *ir, operands *op) { zli_ir_warp_sync(ir, op->members); }
