#include "lower/analysis/accesses.h"

#include "lower/ir/ir.h"
#include "lower/targets/target.h"
#include "lower/translate/plan.h"

bool zli_is_fence_for_others(builder *ir, value instruction) {
    if (!LLVMIsAFenceInst(instruction)) return false;
    return !ir->target->has_warp_scope ||
           LLVMGetAtomicSyncScopeID(instruction) != zli_ir_scope(ir, SCOPE_WARP);
}

static bool is_argument(builder *ir, value base) {
    return LLVMIsAIntToPtrInst(base) && LLVMIsALoadInst(LLVMGetOperand(base, 0)) &&
           zli_ir_has_mark(ir, LLVMGetOperand(base, 0), "invariant.load");
}

static unsigned spaces_of(builder *ir, value instruction, value pointer) {
    value base = ir_base_of(pointer);
    if (LLVMIsAAllocaInst(base)) return 0;
    if (ir->target->has_shared_window) {
        if (zli_primitive_of(base) == PRIMITIVE_POINTER && ir_constant_argument(base, 0) == POINTER_SHARED)
            return ACCESS_SHARED;
        if (!zli_ir_has_mark(ir, instruction, ZLI_GENERIC)) return ACCESS_GLOBAL;
    } else if (LLVMTypeOf(pointer) != ir->pointer) {
        if (LLVMTypeOf(pointer) == zli_ir_pointer_type(ir, SPACE_SHARED)) return ACCESS_SHARED;
        return LLVMTypeOf(pointer) == zli_ir_pointer_type(ir, SPACE_GLOBAL) ? ACCESS_GLOBAL : 0;
    }
    return ir->plan->has_generic_shared && !is_argument(ir, base) ? ACCESS_SHARED | ACCESS_GLOBAL
                                                                  : ACCESS_GLOBAL;
}

// On the CPU an atomic update of shared memory is a load and a store, which nothing may come between.
static value store_of_update(value load) {
    if (!LLVMIsALoadInst(load) || LLVMGetOrdering(load) != LLVMAtomicOrderingAcquire) return NULL;
    value next = LLVMGetNextInstruction(load);
    while (next && !LLVMIsALoadInst(next) && !LLVMIsAStoreInst(next)) next = LLVMGetNextInstruction(next);
    bool is_pair = next && LLVMIsAStoreInst(next) && LLVMGetOrdering(next) == LLVMAtomicOrderingRelease &&
                   LLVMGetOperand(next, 1) == LLVMGetOperand(load, 0);
    return is_pair ? next : NULL;
}

static bool ends_update(value store) {
    if (!LLVMIsAStoreInst(store) || LLVMGetOrdering(store) != LLVMAtomicOrderingRelease) return false;
    value earlier = LLVMGetPreviousInstruction(store);
    while (earlier && !LLVMIsALoadInst(earlier)) earlier = LLVMGetPreviousInstruction(earlier);
    return earlier && store_of_update(earlier) == store;
}

// 0 for what is no update. Adding zero is how old code reads, so that is none either.
static unsigned update_of(value instruction) {
    if (LLVMIsAAtomicCmpXchgInst(instruction)) return 1;
    if (LLVMIsAAtomicRMWInst(instruction))
        return LLVMIsNull(LLVMGetOperand(instruction, 1)) ? 0
                                                          : 2 + (unsigned)LLVMGetAtomicRMWBinOp(instruction);
    value store = store_of_update(instruction), result = store ? LLVMGetOperand(store, 0) : NULL;
    if (!result || !LLVMIsAInstruction(result) || LLVMGetNumOperands(result) < 2 ||
        LLVMIsNull(LLVMGetOperand(result, 1)))
        return 0;
    return 100 + (unsigned)LLVMGetInstructionOpcode(result);
}

memory_access zli_describe_access(builder *ir, const zli_map *functions, value instruction) {
    memory_access found = {instruction};
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMCall && ir_callee(instruction))
        found.flags = (unsigned)zli_recall(functions, ir_callee(instruction));
    if (opcode == LLVMFence && zli_is_fence_for_others(ir, instruction)) found.flags = ACCESS_FENCE;
    bool updates = opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg;
    if (opcode != LLVMLoad && opcode != LLVMStore && !updates) return found;
    if (zli_ir_has_mark(ir, instruction, "invariant.load") || zli_ir_has_mark(ir, instruction, ZLI_COVERED) ||
        ends_update(instruction))
        return found;
    value pointer = LLVMGetOperand(instruction, opcode == LLVMStore);
    found.flags = spaces_of(ir, instruction, pointer);
    if (!found.flags) return found;
    value moved = opcode == LLVMLoad ? instruction : LLVMGetOperand(instruction, opcode != LLVMStore);
    found.footprint = (footprint){pointer, (uint32_t)ir_bytes_of(ir, LLVMTypeOf(moved))};
    found.update = update_of(instruction);
    if (opcode != LLVMStore) found.flags |= ACCESS_READS;
    if (opcode != LLVMLoad || store_of_update(instruction)) found.flags |= ACCESS_WRITES;
    if (!updates && (LLVMGetVolatile(instruction) || LLVMGetOrdering(instruction)))
        found.flags |= ACCESS_STRONG;
    return found;
}

zli_map *zli_summarize_accesses(builder *ir) {
    zli_map *functions = zli_new_map(ir);
    value *changed = NULL;
    size_t count = 0;
    EACH_FUNCTION(function, ir->module) {
        if (LLVMIsDeclaration(function) || !LLVMGetFirstUse(function)) continue;
        unsigned flags = 0;
        EACH_IN_FUNCTION(each, function) flags |= zli_describe_access(ir, functions, each).flags;
        zli_remember(ir, functions, function, flags);
        APPEND(ir, changed, count, function);
    }
    for (size_t i = 0; i < count; i++) {
        value callee = changed[i];
        EACH_USE(use, callee) {
            value caller = ir_function_of(LLVMGetUser(use));
            uintptr_t before = zli_recall(functions, caller), flags = before | zli_recall(functions, callee);
            if (flags == before) continue;
            zli_remember(ir, functions, caller, flags);
            APPEND(ir, changed, count, caller);
        }
    }
    return functions;
}
