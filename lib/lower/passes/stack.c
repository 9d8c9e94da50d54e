/* A thread that stops at a waiting point cannot keep anything on the machine's stack: the CPU runs the next
 * thread on it, and a wave has one stack pointer for all its lanes. So in a kernel that is cut, alloca takes
 * its memory from a fixed variable. */
#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/passes/cut.h"
#include "lower/passes/passes.h"
#include "lower/translate/failures.h"
#include "lower/translate/plan.h"

enum { POOL_BYTES = 4096, POOL_ALIGNMENT = 64 };

static void take_from_pool(builder *ir, value variable, value pool, value top) {
    ir_move_before(ir, variable);
    int64_t alignment = LLVMGetAlignment(variable);
    uint64_t item_bytes = ir_bytes_of(ir, LLVMGetAllocatedType(variable));
    value size = ir_mul(ir, ir_resize(ir, LLVMGetOperand(variable, 0), ir->i64, false),
                        ir_i64(ir, (int64_t)item_bytes));
    value next = ir_load(ir, LLVMTypeOf(pool), top);
    value padding =
        ir_and(ir, LLVMBuildNeg(ir->at, ir_from_pointer(ir, next, ir->i64), ""), ir_i64(ir, alignment - 1));
    value memory = ir_offset(ir, next, padding);
    ir_store(ir, ir_offset(ir, memory, size), top);
    value start = ir_from_pointer(ir, memory, ir->i64);
    value used = ir_add(ir, ir_sub(ir, start, ir_from_pointer(ir, pool, ir->i64)), size);
    value overflows = ir_ugt(ir, used, ir_i64(ir, POOL_BYTES));
    ir_replace(variable, memory);
    cut parted = zli_cut_after(ir, overflows);
    ir_reopen(ir, parted.before);
    block fails = zli_ir_block(ir);
    ir_branch(ir, overflows, fails, parted.after);
    ir_move_to(ir, fails);
    zli_ir_fail(ir, ZLI_FAILURE_STACK);
}

void zli_fix_stack(builder *ir, value function) {
    value *found = NULL;
    size_t count = 0;
    EACH_IN_FUNCTION(each, function) // Variables last from one region to the next, so their lifetimes go.
        if (ir_grows_stack(each) || ir_calls(each, "llvm.stack") || ir_calls(each, "llvm.lifetime."))
            APPEND(ir, found, count, each);
    zli_drop_stack_checks(ir, function);
    value pool = NULL, top = NULL;
    if (ir_has_any(function, ir_grows_stack)) {
        block entry = LLVMGetEntryBasicBlock(function);
        ir->plan->local_bytes += POOL_BYTES;
        ir_move_before(ir, LLVMGetFirstInstruction(LLVMGetSuccessor(LLVMGetBasicBlockTerminator(entry), 0)));
        pool = zli_ir_alloca(ir, LLVMArrayType2(ir->i8, POOL_BYTES));
        LLVMSetAlignment(pool, POOL_ALIGNMENT);
        top = zli_ir_alloca(ir, LLVMTypeOf(pool));
        ir_store(ir, pool, top);
    }
    for (size_t i = 0; i < count; i++) {
        value each = found[i];
        ir_move_before(ir, each);
        if (LLVMIsAAllocaInst(each)) {
            take_from_pool(ir, each, pool, top);
        } else if (ir_calls(each, "llvm.stacksave")) {
            if (pool) ir_replace(each, ir_load(ir, LLVMTypeOf(pool), top));
        } else {
            if (pool && ir_calls(each, "llvm.stackrestore")) ir_store(ir, LLVMGetOperand(each, 0), top);
            ir_replace(each, NULL);
        }
    }
}
