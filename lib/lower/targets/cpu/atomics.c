// A block's threads take turns on one OS thread, so an atomic update of its shared memory needs no lock.
#include "lower/analysis/accesses.h"
#include "lower/targets/cpu/cpu.h"
#include "lower/translate/instructions/integers.h"

static value updated(builder *ir, LLVMAtomicRMWBinOp operation, value old, value operand) {
    switch (operation) {
    case LLVMAtomicRMWBinOpAdd: return ir_add(ir, old, operand);
    case LLVMAtomicRMWBinOpAnd: return ir_and(ir, old, operand);
    case LLVMAtomicRMWBinOpOr: return ir_or(ir, old, operand);
    case LLVMAtomicRMWBinOpXor: return ir_xor(ir, old, operand);
    case LLVMAtomicRMWBinOpMin: return ir_min(ir, old, operand, true);
    case LLVMAtomicRMWBinOpMax: return ir_max(ir, old, operand, true);
    case LLVMAtomicRMWBinOpUMin: return ir_min(ir, old, operand, false);
    case LLVMAtomicRMWBinOpUMax: return ir_max(ir, old, operand, false);
    case LLVMAtomicRMWBinOpFAdd: return ir_fadd(ir, old, operand);
    case LLVMAtomicRMWBinOpUIncWrap: {
        value next = ir_add(ir, old, ir_int_as(old, 1));
        return ir_select(ir, ir_uge(ir, old, operand), ir_int_as(old, 0), next);
    }
    case LLVMAtomicRMWBinOpUDecWrap: // 0 - 1 is the largest number, so it too becomes the operand.
        return ir_min(ir, ir_sub(ir, old, ir_int_as(old, 1)), operand, false);
    case LLVMAtomicRMWBinOpXchg: return operand;
    default: zli_missing_case(ir, "atomic operation", operation);
    }
}

static void unlock(builder *ir, value update) {
    value pointer = LLVMGetOperand(update, 0), operand = LLVMGetOperand(update, 1);
    ir_move_before(ir, update);
    value old = ir_load(ir, LLVMTypeOf(operand), pointer);
    if (LLVMIsAAtomicRMWInst(update)) {
        ir_store(ir, updated(ir, LLVMGetAtomicRMWBinOp(update), old, operand), pointer);
        ir_replace(update, old);
        return;
    }
    value swaps = ir_eq(ir, old, operand);
    ir_store(ir, ir_select(ir, swaps, LLVMGetOperand(update, 2), old), pointer);
    value pair = LLVMBuildInsertValue(ir->at, LLVMGetPoison(LLVMTypeOf(update)), old, 0, "");
    ir_replace(update, LLVMBuildInsertValue(ir->at, pair, swaps, 1, ""));
}

void zli_cpu_unlock_atomics(builder *ir, value function) {
    EACH_BLOCK(b, function) {
        EACH_REMOVABLE(each, b) {
            if (!zli_ir_has_mark(ir, each, ZLI_UNCONTENDED)) continue;
            type of = LLVMTypeOf(LLVMGetOperand(each, 1));
            if (!ir_is_vector(of) && zli_ir_width(of) <= 64) unlock(ir, each);
        }
    }
}
