// A loop spins if the way out depends on a poll, unless it is one of the kinds that always get on.
#include "lower/analysis/spins.h"

#include "lower/ir.h"
#include "lower/target.h"

static bool is_poll(value instruction) {
    if (ir_calls(instruction, "zli_wide_")) return LLVMGetFirstUse(instruction);
    if (LLVMIsALoadInst(instruction)) return LLVMGetVolatile(instruction) || LLVMIsAtomic(instruction);
    return (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) &&
           LLVMGetFirstUse(instruction);
}

static bool is_fence(builder *ir, value instruction) {
    if (!LLVMIsAFenceInst(instruction)) return false;
    return ir->target->family != FAMILY_AMDGPU ||
           LLVMGetAtomicSyncScopeID(instruction) != zli_ir_scope(ir, SCOPE_WARP);
}

bool zli_may_poll(builder *ir, value instruction) {
    return is_poll(instruction) || is_fence(ir, instruction);
}

static value without_casts(value x) {
    while (LLVMIsABitCastInst(x) || LLVMIsAFreezeInst(x)) x = LLVMGetOperand(x, 0);
    return x;
}

// The compare-and-swap that `x` is field `field` of, or NULL.
static value swap_of(value x, unsigned field) {
    x = without_casts(x);
    bool is_field = LLVMIsAExtractValueInst(x) && LLVMGetIndices(x)[0] == field;
    return is_field ? LLVMIsAAtomicCmpXchgInst(LLVMGetOperand(x, 0)) : NULL;
}

// Whether a swap expects what the last try found, or what was just loaded from there.
static bool expects_latest(value swap, const node *header) {
    value expected = without_casts(LLVMGetOperand(swap, 1));
    if (LLVMIsAPHINode(expected) && LLVMGetInstructionParent(expected) == header->block) {
        for (unsigned i = 0; i < LLVMCountIncoming(expected); i++)
            if (LLVMGetIncomingBlock(expected, i) == header->latch->block)
                return swap_of(LLVMGetIncomingValue(expected, i), 0) == swap;
    }
    return LLVMIsALoadInst(expected) &&
           LLVMGetInstructionParent(expected) == LLVMGetInstructionParent(swap) &&
           LLVMGetOperand(expected, 0) == LLVMGetOperand(swap, 0);
}

// A floating-point atomic max: it goes round only while what it found differs from what it writes.
static bool means_unequal(value comparison, bool truth, const node *header) {
    bool holds_if_equal = LLVMGetFCmpPredicate(comparison) & LLVMRealOEQ;
    for (unsigned i = 0; i < 2 && holds_if_equal != truth; i++) {
        value swap = swap_of(LLVMGetOperand(comparison, i), 0);
        if (swap &&
            without_casts(LLVMGetOperand(swap, 2)) == without_casts(LLVMGetOperand(comparison, 1 - i)))
            return expects_latest(swap, header);
    }
    return false;
}

// Whether `condition` being `truth` means that such a swap has failed, or that the next one ends the loop.
static bool means_failure(value condition, bool truth, const node *header, int depth) {
    if (!LLVMIsAInstruction(condition) || depth > 4) return false;
    if (swap_of(condition, 1)) return !truth && expects_latest(swap_of(condition, 1), header);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(condition);
    if (opcode == LLVMFCmp) return means_unequal(condition, truth, header);
    if (opcode != LLVMICmp && !LLVMIsABinaryOperator(condition)) return false;
    for (unsigned i = 0; i < 2; i++) {
        value one = LLVMGetOperand(condition, i), other = LLVMGetOperand(condition, 1 - i),
              swap = swap_of(one, 0);
        if (opcode == LLVMICmp && LLVMGetICmpPredicate(condition) == (truth ? LLVMIntNE : LLVMIntEQ) &&
            swap && without_casts(LLVMGetOperand(swap, 1)) == without_casts(other))
            return expects_latest(swap, header);
        if (opcode == (truth ? LLVMAnd : LLVMOr) && means_failure(one, truth, header, depth + 1)) return true;
        if (opcode == LLVMXor && LLVMIsAConstantInt(other))
            return means_failure(one, truth == (bool)LLVMIsNull(other), header, depth + 1);
    }
    return false;
}

// A retry loop goes round only because another thread's swap succeeded, so the threads as a whole get on.
static bool is_lock_free(const graph *g, const node *header) {
    for (const node *each = header->latch; each && each->index >= header->index; each = each->dominator) {
        value branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(each->block));
        if (!branch || each->successor_count != 2) continue;
        bool stays_if_true = zli_is_in_loop(zli_node_of(g, LLVMGetSuccessor(branch, 0)), header);
        bool stays_if_false = zli_is_in_loop(zli_node_of(g, LLVMGetSuccessor(branch, 1)), header);
        if (stays_if_true != stays_if_false &&
            means_failure(LLVMGetCondition(branch), stays_if_true, header, 0))
            return true;
    }
    return false;
}

// A work queue's counter: the loop works with the number, tests it against a bound, and never takes it back.
static bool is_ticket(value poll, const node *header) {
    if (!LLVMIsAAtomicRMWInst(poll) || LLVMGetAtomicRMWBinOp(poll) != LLVMAtomicRMWBinOpAdd) return false;
    value step = LLVMGetOperand(poll, 1);
    if (!LLVMIsAConstantInt(step) || LLVMConstIntGetSExtValue(step) <= 0) return false;
    bool is_used = false;
    EACH_USE(use, poll) {
        LLVMIntPredicate test = LLVMGetICmpPredicate(LLVMGetUser(use)); // 0 if it is no comparison.
        if (test == LLVMIntEQ || test == LLVMIntNE) return false;
        is_used |= !test;
    }
    if (!is_used) return false;
    for (size_t i = 0; i < header->member_count; i++) {
        EACH_INSTRUCTION(other, header->members[i]->block) {
            if (other == poll || !LLVMIsAAtomicRMWInst(other)) continue;
            value by = LLVMGetOperand(other, 1);
            if (LLVMIsAConstantInt(by) && LLVMConstIntGetSExtValue(by) == -LLVMConstIntGetSExtValue(step))
                return false;
            if (LLVMGetOperand(other, 0) == LLVMGetOperand(poll, 0)) return false;
        }
    }
    return true;
}

typedef struct slice { // The instructions of the loop that decide whether it ends.
    builder *ir;
    const graph *g;
    const node *header;
    zli_map *seen;
    value *items;
    size_t count;
} slice;

static void include(slice *s, value x) {
    if (!x || !zli_is_defined_in(s->g, x, s->header) || zli_recall(s->seen, x)) return;
    zli_remember(s->ir, s->seen, x, 1);
    APPEND(s->ir, s->items, s->count, x);
}

// The branches between a block and the one above it decide whether, and by which edge, it is reached.
static void include_branches(slice *s, const node *above, const node *below) {
    for (const node *each = above; each < below; each++)
        if (zli_is_in_loop(each, s->header)) include(s, zli_condition_of(each));
}

static void include_exits(slice *s) {
    for (size_t i = 0; i < s->header->member_count; i++) {
        const node *from = s->header->members[i];
        for (size_t k = 0; k < from->successor_count; k++) {
            if (zli_is_in_loop(from->successors[k], s->header)) continue;
            include(s, zli_condition_of(from));
            const node *always = from;
            while (!zli_dominates(always, s->header->latch)) always = always->dominator;
            include_branches(s, always, from);
        }
    }
}

// SROA leaves some variables on the stack, and a poll's result can reach the exit through them.
static bool may_read_stack(value load) { return LLVMIsAAllocaInst(ir_base_of(LLVMGetOperand(load, 0))); }

static void include_stores(slice *s) {
    for (size_t i = 0; i < s->header->member_count; i++)
        EACH_INSTRUCTION(each, s->header->members[i]->block)
            if (LLVMIsAStoreInst(each)) include(s, each);
}

static bool is_invariant(const graph *g, value x, const node *header, int depth) {
    if (!zli_is_defined_in(g, x, header)) return true;
    primitive called = zli_primitive_of(x);
    if (called) return called <= PRIMITIVE_POINTER;
    if (depth > 8 || LLVMIsAPHINode(x) || LLVMIsACallInst(x) || is_poll(x)) return false;
    for (int i = 0; i < LLVMGetNumOperands(x); i++)
        if (!is_invariant(g, LLVMGetOperand(x, (unsigned)i), header, depth + 1)) return false;
    return true;
}

// Code from before the memory model rereads one address with ld.cg, or with a plain load and a fence.
static bool is_weak_poll(builder *ir, const slice *s, value instruction, bool has_fence) {
    if (!LLVMIsALoadInst(instruction) || may_read_stack(instruction) ||
        zli_ir_has_mark(ir, instruction, "invariant.load"))
        return false;
    return has_fence && is_invariant(s->g, LLVMGetOperand(instruction, 0), s->header, 0);
}

bool zli_is_spin(builder *ir, const graph *g, const node *header) {
    bool polls = false, has_fence = false, has_stores = false, spins = false;
    for (size_t i = 0; i < header->member_count; i++) {
        EACH_INSTRUCTION(each, header->members[i]->block) {
            polls |= zli_may_poll(ir, each);
            has_fence |= is_fence(ir, each);
        }
    }
    if (!polls || is_lock_free(g, header)) return false;
    slice s = {.ir = ir, .g = g, .header = header, .seen = zli_new_map(ir)};
    include_exits(&s);
    for (size_t i = 0; i < s.count; i++) {
        value each = s.items[i];
        if (is_weak_poll(ir, &s, each, has_fence)) LLVMSetVolatile(each, true);
        spins |= is_poll(each) && !is_ticket(each, header);
        for (int k = 0; k < LLVMGetNumOperands(each); k++) include(&s, LLVMGetOperand(each, (unsigned)k));
        const node *home = zli_node_of(g, LLVMGetInstructionParent(each));
        if (LLVMIsAPHINode(each) && home != header) include_branches(&s, home->dominator, home);
        if (!has_stores && LLVMIsALoadInst(each) && may_read_stack(each)) {
            include_stores(&s);
            has_stores = true;
        }
    }
    return spins;
}
