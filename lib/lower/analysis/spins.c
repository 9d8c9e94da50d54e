/* A loop spins if the way out depends on a poll, unless it is proved to end by itself. A bound on its
 * iterations is no proof: a program that gives up has a wrong result. */
#include "lower/analysis/spins.h"

#include "lower/analysis/accesses.h"
#include "lower/ir/ir.h"
#include "lower/targets/target.h"

enum { MAX_DEPTH = 8 };
enum { LONGEST_STEP = 1 << 16 }; // An address that grows by more might wrap, and so come back.

// malloc may be retried until another thread frees.
static bool is_poll(value instruction) {
    if (LLVMIsALoadInst(instruction)) return LLVMGetVolatile(instruction) || LLVMIsAtomic(instruction);
    bool reads =
        ir_is_update(instruction) || ir_calls(instruction, "zli_wide_") || ir_calls(instruction, "zli_heap_");
    return reads && LLVMGetFirstUse(instruction);
}

// Old code puts one of these in a loop so that its plain loads are repeated.
static bool is_pause(builder *ir, value instruction) {
    return zli_is_fence_for_others(ir, instruction) || zli_primitive_of(instruction) == PRIMITIVE_SLEEP;
}

bool zli_may_poll(builder *ir, value instruction) {
    return is_poll(instruction) || ir_is_update(instruction) || is_pause(ir, instruction);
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

// A floating-point atomic max: it repeats only while what it found differs from what it writes.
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

// Whether a block ends in a branch of which one side leaves the loop.
static bool is_exit(const graph *g, const node *at, const node *header, bool *stays_if) {
    value branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(at->block));
    if (!branch || at->successor_count != 2) return false;
    *stays_if = zli_is_in_loop(zli_node_of(g, LLVMGetSuccessor(branch, 0)), header);
    return *stays_if != zli_is_in_loop(zli_node_of(g, LLVMGetSuccessor(branch, 1)), header);
}

// A retry loop repeats only because another thread's swap succeeded, so it is lock-free.
static bool is_lock_free(const graph *g, const node *header) {
    for (const node *each = header->latch; each && each->index >= header->index; each = each->dominator) {
        bool stays_if;
        if (is_exit(g, each, header, &stays_if) && means_failure(zli_condition_of(each), stays_if, header, 0))
            return true;
    }
    return false;
}

// Whether `x` is the same in every iteration, as long as nobody changes what its plain loads read.
static bool is_invariant(const graph *g, value x, const node *header, int depth) {
    if (!zli_is_defined_in(g, x, header)) return true;
    primitive called = zli_primitive_of(x);
    if (called) return called <= PRIMITIVE_POINTER;
    if (depth > MAX_DEPTH || LLVMIsAPHINode(x) || LLVMIsACallInst(x) || is_poll(x)) return false;
    for (int i = 0; i < LLVMGetNumOperands(x); i++)
        if (!is_invariant(g, LLVMGetOperand(x, (unsigned)i), header, depth + 1)) return false;
    return true;
}

static bool grows_with(value x, value ticket, int depth) {
    if (x == ticket) return true;
    if (!LLVMIsAInstruction(x) || depth > MAX_DEPTH / 2) return false;
    if (zli_primitive_of(x) == PRIMITIVE_SHUFFLE) return grows_with(ir_argument(x, 1), ticket, depth + 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    bool scales = (opcode == LLVMMul || opcode == LLVMShl) && ir_is_positive_constant(LLVMGetOperand(x, 1));
    if (!scales && opcode != LLVMAdd && opcode != LLVMPHI && opcode != LLVMZExt && opcode != LLVMSExt)
        return false;
    for (int i = 0; i < LLVMGetNumOperands(x); i++)
        if (grows_with(LLVMGetOperand(x, (unsigned)i), ticket, depth + 1)) return true;
    return false;
}

static bool means_less(LLVMIntPredicate test) {
    return test == LLVMIntULT || test == LLVMIntULE || test == LLVMIntSLT || test == LLVMIntSLE;
}

// Whether `condition` being `truth` means that the ticket is still below some bound.
static bool bounds(const graph *g, const node *header, value ticket, value condition, bool truth, int depth) {
    if (!LLVMIsAInstruction(condition) || depth > MAX_DEPTH || LLVMGetNumOperands(condition) < 2)
        return false;
    value left = LLVMGetOperand(condition, 0), right = LLVMGetOperand(condition, 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(condition);
    if (opcode == LLVMXor)
        return LLVMIsAConstantInt(right) && bounds(g, header, ticket, left, !truth, depth + 1);
    if (opcode == (truth ? LLVMAnd : LLVMOr))
        return bounds(g, header, ticket, left, truth, depth + 1) ||
               bounds(g, header, ticket, right, truth, depth + 1);
    if (opcode != LLVMICmp) return false;
    LLVMIntPredicate test = LLVMGetICmpPredicate(condition);
    if (test == LLVMIntEQ || test == LLVMIntNE) return false;
    bool left_is_less = means_less(test) == truth;
    return grows_with(left_is_less ? left : right, ticket, 0) &&
           is_invariant(g, left_is_less ? right : left, header, 0);
}

static bool may_take_back(value other, value ticket) {
    if (other == ticket || (!ir_is_update(other) && !LLVMIsAStoreInst(other))) return false;
    if (LLVMGetOperand(other, LLVMIsAStoreInst(other) != NULL) == LLVMGetOperand(ticket, 0)) return true;
    value by = LLVMGetOperand(other, 1);
    return LLVMIsAAtomicRMWInst(other) && LLVMIsAConstantInt(by) &&
           LLVMConstIntGetSExtValue(by) == -LLVMConstIntGetSExtValue(LLVMGetOperand(ticket, 1));
}

// A work queue's counter: the loop only raises it, and ends when it passes a bound. That needs nobody's help.
static bool is_ticket(const graph *g, value poll, const node *header) {
    if (!LLVMIsAAtomicRMWInst(poll) || LLVMGetAtomicRMWBinOp(poll) != LLVMAtomicRMWBinOpAdd ||
        !ir_is_positive_constant(LLVMGetOperand(poll, 1)))
        return false;
    bool is_bounded = false;
    for (size_t i = 0; i < header->member_count; i++) {
        const node *at = header->members[i];
        bool stays_if;
        if (is_exit(g, at, header, &stays_if))
            is_bounded |= bounds(g, header, poll, zli_condition_of(at), stays_if, 0);
        EACH_INSTRUCTION(other, at->block)
            if (may_take_back(other, poll)) return false;
    }
    return is_bounded;
}

static bool is_signed_constant(value x, uint64_t *number) {
    if (!ir_is_constant(x, number)) return false;
    *number = (uint64_t)LLVMConstIntGetSExtValue(x);
    return true;
}

// What the loop adds to one of its header's phis, if that is a constant.
static bool find_increment(value phi, const node *header, uint64_t *step) {
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        value next = LLVMIsAInstruction(LLVMGetIncomingValue(phi, i));
        if (!next || LLVMGetIncomingBlock(phi, i) != header->latch->block) continue;
        return (ir_is_byte_offset(next) || LLVMGetInstructionOpcode(next) == LLVMAdd) &&
               LLVMGetOperand(next, 0) == phi && is_signed_constant(LLVMGetOperand(next, 1), step);
    }
    return false;
}

// How much `x` grows from one iteration to the next, if that is a constant. A narrow counter would wrap.
static bool find_step(const graph *g, value x, const node *header, uint64_t *step, int depth) {
    *step = 0;
    if (is_invariant(g, x, header, 0)) return true;
    type of = LLVMTypeOf(x);
    bool is_wide = LLVMGetTypeKind(of) == LLVMPointerTypeKind ||
                   (LLVMGetTypeKind(of) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(of) >= 32);
    if (!is_wide || depth > 2 * MAX_DEPTH) return false;
    LLVMOpcode opcode = ir_is_byte_offset(x) ? LLVMAdd : LLVMGetInstructionOpcode(x);
    if (opcode == LLVMPHI)
        return LLVMGetInstructionParent(x) == header->block && find_increment(x, header, step);
    bool keeps = opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc || opcode == LLVMIntToPtr ||
                 opcode == LLVMPtrToInt || opcode == LLVMAddrSpaceCast || opcode == LLVMFreeze;
    bool sums = opcode == LLVMAdd || opcode == LLVMSub, scales = opcode == LLVMMul || opcode == LLVMShl;
    if (!(keeps || sums || scales) || !find_step(g, LLVMGetOperand(x, 0), header, step, depth + 1))
        return false;
    uint64_t other = 0;
    if (sums && !find_step(g, LLVMGetOperand(x, 1), header, &other, depth + 1)) return false;
    if (scales && !is_signed_constant(LLVMGetOperand(x, 1), &other)) return false;
    if (sums) *step += opcode == LLVMAdd ? other : -other;
    if (scales) *step *= opcode == LLVMMul ? other : 1ULL << other % 64;
    return *step + LONGEST_STEP <= 2 * (uint64_t)LONGEST_STEP;
}

// An update of the next word in every iteration, as in a search for a free slot, never sees a word change.
static bool never_returns(const graph *g, value poll, const node *header) {
    uint64_t step;
    return ir_is_update(poll) && find_step(g, LLVMGetOperand(poll, 0), header, &step, 0) && step;
}

typedef struct signs { // What a loop holds that makes NVIDIA's compilers repeat a plain load.
    bool pause, clobber, barrier, store, shared_store;
} signs;

typedef struct slice { // The instructions of the loop that decide whether it ends.
    builder *ir;
    const graph *g;
    const node *header;
    zli_map *seen;
    zli_map *objects; // Whose stores are included.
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

// All of shared memory counts as one object, and so does the stack.
static value object_of(builder *ir, value pointer) {
    value base = ir_base_of(pointer);
    if (zli_is_shared_pointer(ir, pointer)) return ir_i32(ir, SPACE_SHARED);
    return LLVMIsAAllocaInst(base) ? ir_i32(ir, SPACE_LOCAL) : base;
}

static bool is_changeable_load(builder *ir, value instruction) {
    return LLVMIsALoadInst(instruction) && !is_poll(instruction) &&
           !zli_ir_has_mark(ir, instruction, "invariant.load");
}

// A poll's result can reach the exit through memory, as what is stored or as whether it is.
static void include_stores(slice *s, value object) {
    if (zli_recall(s->objects, object)) return;
    zli_remember(s->ir, s->objects, object, 1);
    const node *last = s->header;
    for (size_t i = 0; i < s->header->member_count; i++) {
        const node *at = s->header->members[i];
        EACH_INSTRUCTION(each, at->block) {
            if (!LLVMIsAStoreInst(each) || object_of(s->ir, LLVMGetOperand(each, 1)) != object) continue;
            include(s, LLVMGetOperand(each, 0));
            if (!zli_dominates(at, s->header->latch)) last = at;
        }
    }
    include_branches(s, s->header, last);
}

// An exit whose test reads the same words in every iteration is taken only if someone changes them.
static void mark_rereads(const slice *s, value x, const signs *has, int depth) {
    if (!zli_is_defined_in(s->g, x, s->header) || depth > MAX_DEPTH / 2) return;
    if (LLVMIsACmpInst(x) && !is_invariant(s->g, x, s->header, 0)) return;
    if (is_changeable_load(s->ir, x)) {
        value object = object_of(s->ir, LLVMGetOperand(x, 0));
        // With a barrier, what the block's own threads share needs no waiting.
        bool is_repeated =
            has->clobber || (object == ir_i32(s->ir, SPACE_SHARED) ? has->shared_store : has->barrier);
        if (is_repeated && object != ir_i32(s->ir, SPACE_LOCAL) && is_invariant(s->g, x, s->header, 0))
            LLVMSetVolatile(x, true);
        return;
    }
    for (int i = 0; !LLVMIsAPHINode(x) && i < LLVMGetNumOperands(x); i++)
        mark_rereads(s, LLVMGetOperand(x, (unsigned)i), has, depth + 1);
}

static signs find_signs(builder *ir, const node *header) {
    signs found = {0};
    for (size_t i = 0; i < header->member_count; i++) {
        EACH_INSTRUCTION(each, header->members[i]->block) {
            primitive called = zli_primitive_of(each);
            found.pause |= is_pause(ir, each);
            found.store |= LLVMIsAStoreInst(each) != NULL;
            found.barrier |= called == PRIMITIVE_BARRIER;
            found.clobber |=
                zli_may_poll(ir, each) || called == PRIMITIVE_WARP_SYNC || called == PRIMITIVE_CLOCK;
            found.shared_store |=
                LLVMIsAStoreInst(each) && object_of(ir, LLVMGetOperand(each, 1)) == ir_i32(ir, SPACE_SHARED);
        }
    }
    found.shared_store &= !found.barrier;
    return found;
}

loop_kind zli_settle_polls(builder *ir, const graph *g, const node *header) {
    signs has = find_signs(ir, header);
    if ((!has.clobber && !has.shared_store && !has.barrier) || is_lock_free(g, header)) return LOOP_ENDS;
    slice s = {.ir = ir, .g = g, .header = header, .seen = zli_new_map(ir), .objects = zli_new_map(ir)};
    for (size_t i = 0; i < header->member_count; i++) {
        bool stays_if;
        if (is_exit(g, header->members[i], header, &stays_if))
            mark_rereads(&s, zli_condition_of(header->members[i]), &has, 0);
    }
    include_exits(&s);
    bool spins = false, moves_on = has.store;
    for (size_t i = 0; i < s.count; i++) {
        value each = s.items[i];
        if (is_changeable_load(ir, each)) {
            value object = object_of(ir, LLVMGetOperand(each, 0));
            if (has.pause && object != ir_i32(ir, SPACE_LOCAL)) LLVMSetVolatile(each, true);
            include_stores(&s, object);
        }
        if (is_poll(each) && !is_ticket(g, each, header) && !never_returns(g, each, header)) {
            spins = true;
            if (ir->options.checked) ir_mark(ir, each, ZLI_POLLS);
            moves_on |= !is_invariant(g, LLVMGetOperand(each, 0), header, 0);
        }
        for (int k = 0; k < LLVMGetNumOperands(each); k++) include(&s, LLVMGetOperand(each, (unsigned)k));
        const node *home = zli_home_of(g, each);
        if (LLVMIsAPHINode(each) && home != header) include_branches(&s, home->dominator, home);
    }
    return !spins ? LOOP_ENDS : moves_on ? LOOP_MAY_WAIT : LOOP_WAITS;
}
