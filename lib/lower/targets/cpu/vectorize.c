/* Vectorises the control flow of a kernel's body. The blocks are laid out in a
 * line, in which each runs under a mask, and is skipped with all that it dominates if no lane reaches it.
 * Edges and phis go through variables, which SROA then dissolves. Unlike LLVM's loop vectoriser this copes
 * with inner loops, and what is the same for a whole group stays a scalar, across barriers too. */
#include "lower/ir/lines.h"
#include "lower/ir/primitives.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/targets/cpu/cpu.h"
#include "lower/targets/cpu/routines.h"
#include "support/log.h"

enum { TURNS_OF_A_SEARCH = 16 }; // Between the yields of a loop that only may be waiting.

typedef struct place {
    value reached, mask; // Variables.
    value given;         // The mask that its edges so far have had, unless `is_mixed`.
    bool is_mixed;
    unsigned turns;                // Of a loop that spins: the iterations from one yield to the next.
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

static value vectorize_or_call(vectorizer *w, value instruction) {
    if (zli_has_warp_routine(w->ir, instruction)) return zli_call_matrix_routine(w, instruction);
    if (zli_has_access_routine(w, instruction)) return zli_call_access_routine(w, instruction);
    if (zli_is_in_expression(w, instruction)) return zli_call_expression_routine(w, instruction);
    return zli_vectorize_instruction(w, instruction);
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
    zli_plan_slots(w, at->block);
    EACH_INSTRUCTION(each, at->block) {
        zli_follow_line(w->ir, each);
        if (LLVMIsATerminatorInst(each) || zli_recall(w->made, each)) continue;
        if (zli_primitive_of(each) != PRIMITIVE_YIELD)
            zli_remember(w->ir, w->made, each, (uintptr_t)vectorize_or_call(w, each));
        else if (at->loop)
            l->places[at->loop->index].turns = ir_constant_argument(each, 0) ? TURNS_OF_A_SEARCH : 1;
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

// A warp lets the others run only if it has to go round again.
static void yield_at_times(builder *ir, unsigned turns, value count) {
    value next = ir_add(ir, ir_load(ir, ir->i32, count), ir_i32(ir, 1));
    ir_store(ir, next, count);
    block after = zli_ir_if(ir, ir_is_zero(ir, ir_urem(ir, next, ir_i32(ir, turns))));
    zli_ir_yield(ir, 0);
    zli_ir_end_if(ir, after);
}

static void lay_out(linearizer *l, const node *at, value mask) {
    vectorizer *w = l->w;
    builder *ir = w->ir;
    const place *own = &l->places[at->index];
    block head = NULL;
    value count = NULL;
    if (at->loop == at) {
        count = zli_ir_alloca(ir, ir->i32);
        ir_store(ir, ir_i32(ir, 0), count);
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
    block again = zli_ir_block(ir), after = zli_ir_block(ir);
    ir_branch(ir, ir_load(ir, ir->i1, own->reached), again, after);
    ir_move_to(ir, again);
    if (own->turns) yield_at_times(ir, own->turns, count);
    ir_jump(ir, head);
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
    zli_run_function_passes(ir, wide,
                            w->replaces_scheduler ? "adce,sroa,early-cse,adce,simplifycfg"
                                                  : "sroa,instsimplify,adce,simplifycfg");
    return wide;
}

static void compute_lane_ids(builder *ir, value body) {
    ir->thread = LLVMGetFirstParam(body);
    EACH_IN_FUNCTION(each, body) {
        if (zli_primitive_of(each) != PRIMITIVE_ID || ir_constant_argument(each, 0) != ID_LANE) continue;
        ir_move_before(ir, each);
        LLVMReplaceAllUsesWith(each, ir_and(ir, zli_ir_thread_in_block(ir), ir_i32(ir, 31)));
    }
}

static void analyze(vectorizer *w, value body) {
    w->g = zli_build_graph(w->ir, body);
    w->divergence = zli_find_poll_divergence(w->ir, &w->g, w->lanes); // One load serves all who poll a word.
    zli_find_shapes(w);
}

void zli_cpu_vectorize(builder *ir) {
    waiting *waits = &ir->pipeline->waits;
    value body = ir->pipeline->body;
    vectorizer w = {.ir = ir, .replaces_scheduler = waits->reason};
    w.lanes = zli_choose_lanes(&w, body);
    if (!w.lanes) return;
    if (w.lanes < WARP_LANES) compute_lane_ids(ir, body);
    zli_run_function_passes(ir, body,
                            "early-cse,instsimplify,simplifycfg,adce,lower-switch,unreachableblockelim");
    zli_make_reducible(ir, body);
    zli_run_function_passes(ir, body, "loop-simplify,lcssa");
    zone *zones = NULL;
    size_t zone_count = waits->spins ? zli_find_zones(ir, body, &(zone_causes){0}, &zones) : 0;
    analyze(&w, body);
    if (!zli_suits_vectors(&w, zones, zone_count)) return;
    if (zone_count) {
        zli_loop_zones(ir, body, zones, zone_count);
        analyze(&w, body);
    }
    zli_choose_driver(&w, body);
    if (w.shares_code) zli_find_expressions(&w);
    ir->pipeline->body = build_wide_body(&w, body);
    LLVMDeleteFunction(body);
    ir->pipeline->vector_lanes = w.lanes;
    zli_log(ZL_LOG_DEBUG, "%s runs %u threads at once", ir->kernel->name, w.lanes);
    waits->reason = NOT_SCHEDULED;
    if (w.lanes == WARP_LANES) waits->has_lockstep = false; // A group is then a warp.
}
