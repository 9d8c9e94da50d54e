/* Decides whether to vectorise a kernel's body, and vectorises its control flow. The blocks are laid out in a
 * line, in which each runs under a mask, and is skipped with all that it dominates if no lane reaches it.
 * Edges and phis go through variables, which SROA then dissolves. Unlike LLVM's loop vectoriser this copes
 * with inner loops, and what is the same for a whole group stays a scalar, across barriers too. */
#include "lower/analysis/accesses.h"
#include "lower/ir/primitives.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/targets/cpu/cpu.h"
#include "lower/targets/cpu/vectorizer.h"
#include "lower/translate/plan.h"
#include "support/log.h"

// Vector code takes longer to compile, and needs a copy of each variable for each lane.
enum { MAX_INSTRUCTIONS = 8000, MAX_BLOCKS = 500, MAX_LOCAL_BYTES = 1024, MIN_LANES = 4 };
enum { SCHEDULER_COST = 100 }; // In instructions, for each time that a thread stops.

typedef struct place {
    value reached, mask; // Variables.
    value given;         // The mask that its edges so far have had, unless `is_mixed`.
    bool is_mixed;
    const node *child, *following; // What is laid out inside its test, and what comes after it there.
} place;

typedef struct linearizer {
    vectorizer *w;
    place *places;
    zli_map *variables; // Of the phis.
    size_t open_edges;  // That have been laid out, and whose targets have not. A return stays open.
} linearizer;

#define EACH_PHI(each, of)                                                                                   \
    for (value each = LLVMGetFirstInstruction(of); LLVMIsAPHINode(each);                                     \
         (each) = LLVMGetNextInstruction(each))

static type mask_type(const vectorizer *w) { return vector_type_for(w, w->ir->i1); }

static type phi_type(const vectorizer *w, value phi) {
    return is_exact(w, phi) ? LLVMTypeOf(phi) : vector_type_for(w, LLVMTypeOf(phi));
}

static void reset(linearizer *l, const node *at) {
    builder *ir = l->w->ir;
    ir_store(ir, ir_bool(ir, false), l->places[at->index].reached);
    ir_store(ir, LLVMConstNull(mask_type(l->w)), l->places[at->index].mask);
    EACH_PHI(phi, at->block)
        ir_store(ir, LLVMGetPoison(phi_type(l->w, phi)), zli_recall_pointer(l->variables, phi));
}

static void pass_values(linearizer *l, const node *from, const node *to, value mask) {
    vectorizer *w = l->w;
    builder *ir = w->ir;
    EACH_PHI(phi, to->block) {
        unsigned edge = 0;
        while (LLVMGetIncomingBlock(phi, edge) != from->block) edge++;
        value x = LLVMGetIncomingValue(phi, edge), variable = zli_recall_pointer(l->variables, phi);
        x = is_exact(w, phi) ? made_of(w, x) : zli_vector_of(w, x);
        if (w->divergence.joins[to->index] && !is_exact(w, phi)) {
            value others = ir_load(ir, LLVMTypeOf(x), variable);
            x = ir_select(ir, zli_repeat_each(ir, mask, ir_lanes(LLVMTypeOf(phi))), x, others);
        }
        ir_store(ir, x, variable);
    }
}

// Only a join can be reached by several edges, or several times. Elsewhere the last edge that ran decides.
static void take_edge(linearizer *l, const node *from, const node *to) {
    vectorizer *w = l->w;
    builder *ir = w->ir;
    place *target = &l->places[to->index];
    value condition = zli_condition_of(from), taken = ir_bool(ir, true), mask = w->mask;
    bool diverges = condition && !is_uniform(w, condition);
    if (condition) {
        taken = diverges ? zli_vector_of(w, condition) : made_of(w, condition);
        if (LLVMGetSuccessor(LLVMGetBasicBlockTerminator(from->block), 0) != to->block)
            taken = ir_not(ir, taken);
        mask =
            diverges ? ir_masked(ir, mask, taken) : ir_select(ir, taken, mask, LLVMConstNull(mask_type(w)));
        if (diverges) taken = ir_is_nonzero(ir, ir_as_int(ir, mask));
    }
    target->is_mixed |= diverges || (target->given && target->given != w->mask);
    target->given = w->mask;
    pass_values(l, from, to, mask);
    if (w->divergence.joins[to->index]) {
        taken = ir_or(ir, taken, ir_load(ir, ir->i1, target->reached));
        mask = ir_or(ir, mask, ir_load(ir, mask_type(w), target->mask));
    }
    ir_store(ir, taken, target->reached);
    ir_store(ir, mask, target->mask);
    l->open_edges++;
}

static void vectorize_block(linearizer *l, const node *at) {
    vectorizer *w = l->w;
    EACH_PHI(phi, at->block) {
        value loaded = ir_load(w->ir, phi_type(w, phi), zli_recall_pointer(l->variables, phi));
        zli_remember(w->ir, w->made, phi, (uintptr_t)loaded);
    }
    if (at->loop == at) reset(l, at);
    for (const node *child = l->places[at->index].child; child; child = l->places[child->index].following)
        reset(l, child);
    EACH_INSTRUCTION(each, at->block) {
        if (LLVMIsAPHINode(each) || LLVMIsATerminatorInst(each)) continue;
        zli_remember(w->ir, w->made, each, (uintptr_t)zli_vectorize_instruction(w, each));
    }
    for (size_t i = 0; i < at->successor_count; i++) take_edge(l, at, at->successors[i]);
    l->open_edges += !at->successor_count;
}

static void lay_out(linearizer *l, const node *at, value mask);

// If no other edge has left the parent's blocks, all its lanes come here, and there is nothing to test.
static void lay_out_child(linearizer *l, const node *at, value parent_mask, size_t open_before_parent) {
    builder *ir = l->w->ir;
    const place *own = &l->places[at->index];
    l->open_edges -= at->predecessor_count - (at->loop == at);
    if (l->open_edges == open_before_parent) {
        lay_out(l, at, parent_mask);
        return;
    }
    block after = zli_ir_if(ir, ir_load(ir, ir->i1, own->reached));
    bool keeps_mask = !own->is_mixed && own->given == parent_mask;
    lay_out(l, at, keeps_mask ? parent_mask : ir_load(ir, mask_type(l->w), own->mask));
    zli_ir_end_if(ir, after);
}

static void lay_out(linearizer *l, const node *at, value mask) {
    vectorizer *w = l->w;
    builder *ir = w->ir;
    const place *own = &l->places[at->index];
    block head = NULL;
    if (at->loop == at) {
        head = zli_ir_block(ir);
        ir_jump(ir, head);
        ir_move_to(ir, head);
        if (w->divergence.loops[at->index]) mask = ir_load(ir, mask_type(w), own->mask);
    }
    size_t open_before = l->open_edges;
    w->mask = mask;
    vectorize_block(l, at);
    for (const node *child = own->child; child; child = l->places[child->index].following)
        lay_out_child(l, child, mask, open_before);
    if (!head) return;
    l->open_edges--;
    block after = zli_ir_block(ir);
    ir_branch(ir, ir_load(ir, ir->i1, own->reached), head, after);
    ir_move_to(ir, after);
}

// A block's parent is the nearest dominator that is in no loop which the block is outside of.
static linearizer plan_layout(vectorizer *w) {
    builder *ir = w->ir;
    linearizer l = {w, zli_allocate(ir, w->g.count, sizeof(place)), zli_new_map(ir), 0};
    for (size_t i = w->g.count; i-- > 1;) {
        const node *at = &w->g.nodes[i], *parent = at->dominator;
        while (!zli_is_in_loop(at, parent->loop)) parent = parent->dominator;
        l.places[i].following = l.places[parent->index].child;
        l.places[parent->index].child = at;
        l.places[i].reached = zli_ir_alloca(ir, ir->i1);
        l.places[i].mask = zli_ir_alloca(ir, mask_type(w));
        EACH_PHI(phi, at->block)
            zli_remember(ir, l.variables, phi, (uintptr_t)zli_ir_alloca(ir, phi_type(w, phi)));
    }
    return l;
}

static value lanes_in_row(vectorizer *w) {
    builder *ir = w->ir;
    if (ir->options.block[0] && ir->options.block[0] % w->lanes == 0) return LLVMConstAllOnes(mask_type(w));
    value ids = zli_ramp(w, zli_ir_id(ir, ID_THREAD), 1);
    return ir_ult(ir, ids, zli_ramp(w, zli_ir_id(ir, ID_BLOCK_SIZE), 0));
}

static value build_wide_body(vectorizer *w, value body) {
    builder *ir = w->ir;
    value wide =
        zli_ir_function(ir, zli_format(ir, "%s.wide", ir->kernel->name), ir->none, TYPES(ir->pointer));
    ir_begin(ir, wide);
    w->made = zli_new_map(ir);
    zli_remember(ir, w->made, LLVMGetFirstParam(body), (uintptr_t)ir->thread);
    linearizer l = plan_layout(w);
    lay_out(&l, w->g.nodes, lanes_in_row(w));
    LLVMBuildRetVoid(ir->at);
    zli_run_function_passes(ir, wide, "sroa,instsimplify,adce,simplifycfg");
    return wide;
}

// Calls and ordered accesses need threads to run one at a time.
static bool needs_own_thread(value instruction) {
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
        return LLVMGetOrdering(instruction) > LLVMAtomicOrderingMonotonic;
    if (LLVMIsAAllocaInst(instruction))
        return ir_grows_stack(instruction) || LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0)) != 1;
    if (!LLVMIsACallInst(instruction)) return LLVMIsAAtomicCmpXchgInst(instruction);
    primitive called = zli_primitive_of(instruction);
    if (called == PRIMITIVE_BARRIER || called == PRIMITIVE_LOCKSTEP) return false;
    if (called) return called > PRIMITIVE_POINTER && !is_warp_primitive(instruction);
    return !ir_callee(instruction) || !LLVMGetIntrinsicID(ir_callee(instruction));
}

static bool is_candidate(builder *ir, value body) {
    size_t count = 0;
    EACH_IN_FUNCTION(each, body) {
        if (needs_own_thread(each)) return false;
        if (zli_ir_has_mark(ir, each, ZLI_UNCONTENDED)) return false; // Lane by lane it takes twice as long.
        count += LLVMGetFirstUse(each) || LLVMIsAStoreInst(each);
    }
    return count <= MAX_INSTRUCTIONS && ir->plan->local_bytes <= MAX_LOCAL_BYTES;
}

static void compute_lane_ids(builder *ir, value body) {
    ir->thread = LLVMGetFirstParam(body);
    EACH_IN_FUNCTION(each, body) {
        if (zli_primitive_of(each) != PRIMITIVE_ID || ir_constant_argument(each, 0) != ID_LANE) continue;
        ir_move_before(ir, each);
        LLVMReplaceAllUsesWith(each, ir_and(ir, zli_ir_thread_in_block(ir), ir_i32(ir, 31)));
    }
}

static bool pays_off(const vectorizer *w) {
    uint64_t scalar_cost = 0, wide_cost = 0;
    for (const node *at = w->g.nodes; at < w->g.nodes + w->g.count; at++) {
        uint64_t rounds = 1;
        bool some_idle = false;
        for (const node *loop = at->loop; loop && rounds < 1 << 20; loop = loop->outer) {
            rounds *= 8;
            some_idle |= w->divergence.loops[loop->index];
        }
        EACH_INSTRUCTION(each, at->block) {
            unsigned cost = LLVMIsATerminatorInst(each) ? 2 : zli_vector_cost(w, each);
            if (!cost) return false;
            wide_cost += rounds * cost;
            scalar_cost +=
                rounds * w->lanes * (is_warp_primitive(each) ? SCHEDULER_COST : 1) / (some_idle ? 2 : 1);
        }
    }
    return wide_cost < scalar_cost;
}

// As many as a register has words, but no more than a row of the block can use.
static unsigned choose_lanes(const builder *ir, bool needs_warps) {
    if (!has_avx2(ir)) return 1; // It has no masked loads and stores.
    unsigned row = ir->options.block[0], lanes = words_in_register(ir);
    if (needs_warps) return row && (row % WARP_LANES == 0 || row == zli_block_threads(ir)) ? WARP_LANES : 1;
    while (row && lanes / 2 >= row) lanes /= 2;
    return lanes;
}

void zli_cpu_vectorize(builder *ir) {
    waiting *waits = &ir->pipeline->waits;
    value body = ir->pipeline->body;
    // A group has no way to leave some of its threads at a barrier, or to let the others run while it spins.
    if ((waits->reason && !waits->needs_only_warps) || waits->leaves_early || waits->spins) return;
    vectorizer w = {.ir = ir, .lanes = choose_lanes(ir, waits->needs_only_warps)};
    if (w.lanes < MIN_LANES || !is_candidate(ir, body)) return;
    compute_lane_ids(ir, body);
    zli_run_function_passes(ir, body,
                            "early-cse,instsimplify,simplifycfg,adce,lower-switch,unreachableblockelim");
    zli_make_reducible(ir, body);
    zli_run_function_passes(ir, body, "loop-simplify,lcssa");
    w.g = zli_build_graph(ir, body);
    if (w.g.count > MAX_BLOCKS) return;
    w.divergence = zli_find_divergence(ir, &w.g, w.lanes);
    zli_find_shapes(&w);
    if (!pays_off(&w)) return;
    ir->pipeline->body = build_wide_body(&w, body);
    LLVMDeleteFunction(body);
    ir->pipeline->vector_lanes = w.lanes;
    zli_log(ZL_LOG_DEBUG, "%s runs %u threads at once", ir->kernel->name, w.lanes);
    waits->reason = NOT_SCHEDULED;
    if (w.lanes == WARP_LANES) waits->has_lockstep = false; // A group is then a warp.
}
