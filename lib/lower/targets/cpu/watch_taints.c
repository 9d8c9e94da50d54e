/* Gives each value that may come from shared memory a taint (abi/watch.h), and hands it to the checker where
 * the value is stored or decides a branch. A taint ends at local memory, at a return and at matrix
 * instructions. */
#include "lower/analysis/graph.h"
#include "lower/passes/passes.h"
#include "lower/targets/cpu/watch.h"
#include "lower/translate/function.h"

enum { QUARTERS = 4 };

typedef struct tracker {
    builder *ir;
    zli_map *marks;  // From a load or an update to its mark.
    zli_map *taints; // From each value that can have one to it, or at first to 1.
    value *reached;
    size_t count;
} tracker;

static bool passes_on(const tracker *t, value user, value x) {
    if (zli_primitive_of(user))
        return zli_primitive_of(user) == PRIMITIVE_SHUFFLE && ir_argument(user, 1) == x &&
               !t->ir->pipeline->waits.warps_diverge; // Or a second shuffle might meet another's first.
    if (LLVMTypeOf(user) == t->ir->none || ir_is_update(user)) return false;
    if (LLVMIsACallInst(user)) return !ir_calls(user, "zl.") && !ir_calls(user, "zli_");
    return !LLVMIsALoadInst(user) && !LLVMIsAAllocaInst(user);
}

static void reach(tracker *t, value x) {
    if (zli_recall(t->taints, x)) return;
    zli_remember(t->ir, t->taints, x, 1);
    APPEND(t->ir, t->reached, t->count, x);
}

static void find_sources(tracker *t, value function) {
    builder *ir = t->ir;
    EACH_IN_FUNCTION(each, function) {
        zli_site *site = is_mark(each) ? &site_of(ir, each)->facts : NULL;
        if (!site || !(site->flags & ZLI_SITE_SHARED) || site->event == ZLI_EVENT_WRITE) continue;
        value access = zli_access_after(ir, each);
        bool swaps =
            access && LLVMIsAAtomicRMWInst(access) && LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpXchg;
        if (!access || swaps || site->argument) continue;
        site->flags |= ZLI_SITE_TRACKED;
        if (site->event == ZLI_EVENT_READ && ir_is_vector(LLVMTypeOf(access)))
            site->flags |= ZLI_SITE_BY_ELEMENT;
        zli_remember(ir, t->marks, access, (uintptr_t)each);
        reach(t, access);
    }
    for (size_t i = 0; i < t->count; i++)
        EACH_USE(use, t->reached[i])
            if (passes_on(t, LLVMGetUser(use), t->reached[i])) reach(t, LLVMGetUser(use));
}

static value taint_of(const tracker *t, value x) {
    return zli_recall(t->taints, x) > 1 ? zli_recall_pointer(t->taints, x) : ir_i32(t->ir, 0);
}

static value either(builder *ir, value one, value other) {
    if (LLVMIsNull(one) || LLVMIsNull(other) || one == other) return LLVMIsNull(one) ? other : one;
    return ir_call(ir, "llvm.umax", VALUES(one, other));
}

static value only_if(builder *ir, value condition, value taint) {
    return LLVMIsNull(taint) ? taint : ir_select(ir, condition, taint, ir_i32(ir, 0));
}

static value of_quarters(builder *ir, value mark, unsigned quarters) {
    value all = ir_i32(ir, quarters);
    return only_if(ir, ir_eq(ir, ir_and(ir, mark, all), all), mark);
}

// The vector load that an element is taken from, or NULL.
static value source_of(const tracker *t, value x) {
    value whole = LLVMIsAExtractElementInst(x) ? LLVMGetOperand(x, 0) : NULL;
    return whole && zli_recall(t->marks, whole) && LLVMIsAConstantInt(LLVMGetOperand(x, 1)) ? whole : NULL;
}

static value of_element(const tracker *t, value x, value load) {
    unsigned count = ir_lanes(LLVMTypeOf(load)),
             index = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(x, 1));
    unsigned width = (unsigned)zli_max(QUARTERS / count, 1), first = index * QUARTERS / count;
    return of_quarters(t->ir, zli_recall_pointer(t->marks, load), ((1U << width) - 1) << first);
}

// One side of `and` or `or` does not count if the other decides.
static value of_logic(const tracker *t, value x) {
    builder *ir = t->ir;
    value found = ir_i32(ir, 0);
    for (unsigned i = 0; i < 2; i++) {
        value other = LLVMGetOperand(x, 1 - i);
        if (LLVMGetInstructionOpcode(x) == LLVMOr) other = ir_not(ir, other);
        found = either(ir, found, only_if(ir, other, taint_of(t, LLVMGetOperand(x, i))));
    }
    return found;
}

static value derive(const tracker *t, value x) {
    builder *ir = t->ir;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    value mark = zli_recall_pointer(t->marks, x);
    if (mark) return ir_is_vector(LLVMTypeOf(x)) ? of_quarters(ir, mark, ZLI_TAINT_QUARTERS) : mark;
    if (source_of(t, x)) return of_element(t, x, source_of(t, x));
    if (zli_primitive_of(x))
        return zli_ir_shuffle(ir, ir_argument(x, 0), taint_of(t, ir_argument(x, 1)), ir_argument(x, 2));
    if (LLVMTypeOf(x) == ir->i1 && (opcode == LLVMAnd || opcode == LLVMOr)) return of_logic(t, x);
    if (opcode == LLVMSelect && LLVMTypeOf(LLVMGetOperand(x, 0)) == ir->i1) {
        value condition = LLVMGetOperand(x, 0);
        value chosen =
            ir_select(ir, condition, taint_of(t, LLVMGetOperand(x, 1)), taint_of(t, LLVMGetOperand(x, 2)));
        return either(ir, taint_of(t, condition), chosen);
    }
    value found = ir_i32(ir, 0);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(x); i++) {
        // A vector that is only copied may be a struct with padding.
        value operand = LLVMGetOperand(x, i), copied = source_of(t, ir_without_bitcasts(operand));
        found = either(ir, found, taint_of(t, opcode == LLVMInsertElement && copied ? copied : operand));
    }
    return found;
}

static void derive_all(tracker *t, const graph *g) {
    builder *ir = t->ir;
    for (const node *at = g->nodes; at < g->nodes + g->count; at++) {
        EACH_REMOVABLE(each, at->block) {
            if (zli_recall(t->taints, each) != 1) continue;
            if (LLVMIsAPHINode(each))
                ir_move_before(ir, each);
            else
                ir_move_after(ir, each);
            value made = LLVMIsAPHINode(each) ? LLVMBuildPhi(ir->at, ir->i32, "") : derive(t, each);
            zli_remember(ir, t->taints, each, (uintptr_t)made);
        }
    }
    for (size_t i = 0; i < t->count; i++) {
        value phi = LLVMIsAPHINode(t->reached[i]);
        for (unsigned k = 0; phi && k < LLVMCountIncoming(phi); k++)
            LLVMAddIncoming(taint_of(t, phi), (value[]){taint_of(t, LLVMGetIncomingValue(phi, k))},
                            (block[]){LLVMGetIncomingBlock(phi, k)}, 1);
    }
}

static void hand_over(builder *ir, value mark, value taint) {
    if (LLVMIsNull(taint)) return;
    LLVMSetOperand(mark, 1 + WATCH_TAINT, taint);
    site_of(ir, mark)->facts.flags |= ZLI_SITE_HAS_TAINTS;
}

static void find_uses_in(const tracker *t, const node *at) {
    builder *ir = t->ir;
    EACH_INSTRUCTION(each, at->block) {
        zli_site *site = is_mark(each) ? &site_of(ir, each)->facts : NULL;
        if (!site || (site->event != ZLI_EVENT_WRITE && site->event != ZLI_EVENT_UPDATE)) continue;
        if (!(site->flags & (ZLI_SITE_GLOBAL | ZLI_SITE_SHARED))) continue;
        value access = zli_access_after(ir, each), stored = NULL;
        if (site->flags & ZLI_SITE_HAS_VALUES) stored = ir_argument(each, WATCH_VALUE);
        if (access && LLVMIsAAtomicRMWInst(access)) stored = LLVMGetOperand(access, 1);
        ir_move_before(ir, each);
        value taint = taint_of(t, ir_argument(each, WATCH_ADDRESS));
        hand_over(ir, each, stored ? either(ir, taint, taint_of(t, stored)) : taint);
    }
    value condition = zli_condition_of(at);
    if (!condition || LLVMIsNull(taint_of(t, condition))) return;
    ir_move_before(ir, LLVMGetBasicBlockTerminator(at->block));
    value mark = zli_ir_mark_event(ir, (watched_site){{.event = ZLI_EVENT_USE}}, NULL, NULL);
    hand_over(ir, mark, taint_of(t, condition));
}

void zli_track_taints(builder *ir, value function) {
    if (!zli_watches(ir)->array_count) return;
    tracker t = {ir, zli_new_map(ir), zli_new_map(ir)};
    find_sources(&t, function);
    if (!t.count) return;
    graph g = zli_build_graph(ir, function);
    derive_all(&t, &g);
    for (const node *at = g.nodes; at < g.nodes + g.count; at++) find_uses_in(&t, at);
}
