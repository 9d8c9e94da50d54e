/* Real programs let the lanes of a warp talk through memory with no __syncwarp. They trust converged lanes to
 * run each access together, and the warp to reconverge where the PTX does. This pass finds the hazards: two
 * accesses with no barrier between, one of them a write, in which different lanes may use the same bytes. It
 * puts a lockstep between the two, and leaves all other code free to be optimised thread by thread.
 *
 * An overlap that is not disproved is a hazard in shared memory, and between strong accesses. Plain accesses
 * to global memory must also be offsets from one pointer, and show a sign that lanes talk through it. */
#include "lower/analysis/accesses.h"
#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"
#include "lower/translate/instructions/bulk.h"
#include "lower/translate/plan.h"

// How far a search goes back, in blocks and accesses. Past that, a hazard is assumed where doubts count.
enum { SHORT_SEARCH = 600, LONG_SEARCH = 2000, COMPARISON_COST = 25 };

typedef struct event {
    memory_access access;
    bool is_barrier;         // Every lane of the warp arrives at one before any goes on.
    bool follows_step;       // The lanes that come here have all run what is before it.
    ptrdiff_t earlier_write; // Only reads lie between that event of its block and this one. It may be -1.
} event;

typedef struct block_events {
    event *events;
    size_t count;
    bool starts_in_step, ends_in_step;
    size_t search; // The last that came here.
} block_events;

typedef struct hazards {
    builder *ir;
    bool runs_apart; // Lanes run one after another, or may fall behind, unless a lockstep holds them.
    graph g;
    address_analysis *addresses;
    block_events *blocks;
    unsigned written; // The spaces that the function writes.
    const node **work;
    size_t searches;
} hazards;

typedef struct search { // Back from one access, for an earlier one that it has a hazard with.
    const event *later;
    const node *start;   // The block of `later`, or the latch of `carrier`.
    const node *carrier; // The loop whose earlier iterations are searched, or NULL.
    long budget;
    bool has_doubts; // It has compared an access that is known to be to the same array.
    const node *found;
} search;

static bool doubts_count(const memory_access *access) {
    return access->flags & (ACCESS_SHARED | ACCESS_STRONG | ACCESS_FENCE);
}

// On a GPU's fast path only LLVM can break the order: by copying code into the arms of a branch, or by moving
// one access past another whose address it can tell apart.
static bool keeps_order(const hazards *p, const search *s, const node *earlier) {
    return !p->runs_apart && zli_dominates(earlier, s->start) && zli_is_in_loop(s->start, earlier->loop);
}

// A kernel that only writes an array, or updates each element in place, does not talk through it.
static bool shows_talk(const hazards *p, const memory_access *earlier, const memory_access *later,
                       relation related) {
    unsigned both = earlier->flags & later->flags, either = earlier->flags | later->flags;
    if (related.known_bits == UINT32_MAX) return true; // Any overlap is certain.
    if (related.shares_base && (either & ACCESS_STRONG || p->ir->plan->has_fence)) return true;
    return related.shares_argument && !(both & ACCESS_WRITES) &&
           earlier->footprint.pointer != later->footprint.pointer;
}

static bool is_hazard(hazards *p, search *s, const memory_access *earlier) {
    const memory_access *later = &s->later->access;
    unsigned both = earlier->flags & later->flags, either = earlier->flags | later->flags;
    bool is_ordered = keeps_order(p, s, earlier->footprint.home);
    if (later->flags & ACCESS_FENCE && earlier->flags & ACCESS_GLOBAL) return !is_ordered;
    if (!(either & ACCESS_WRITES) || !(both & (ACCESS_SHARED | ACCESS_GLOBAL))) return false;
    if (zli_updates_commute(earlier->instruction, later->instruction)) return false;
    bool is_trusted = both & (ACCESS_SHARED | ACCESS_STRONG);
    if (!earlier->footprint.pointer || !later->footprint.pointer) // A call.
        return !is_ordered && (is_trusted || either & ACCESS_STRONG || p->ir->plan->has_fence);
    if (is_ordered && both & ACCESS_STRONG) return false;
    relation related = zli_relate(p->addresses, earlier->footprint, later->footprint, s->carrier);
    if (is_ordered && !related.has_same_terms) return false;
    if (is_ordered && !is_trusted && !(either & ACCESS_STRONG) &&
        zli_update_neighbours(earlier->instruction, later->instruction))
        return false;
    if (!is_trusted && !shows_talk(p, earlier, later, related)) return false;
    s->budget -= COMPARISON_COST;
    s->has_doubts |= !(both & ACCESS_WRITES);
    return zli_lanes_overlap(p->addresses, earlier->footprint, later->footprint, related.known_bits);
}

// A lockstep holds only the lanes that come to it, in the same iteration.
static bool holds_all(const search *s, const node *step) {
    return zli_dominates(step, s->start) && zli_is_in_loop(s->start, step->loop);
}

// Goes through a block's first `count` events, last first. Tells whether the search goes on above the block.
static bool search_block(hazards *p, search *s, const node *at, size_t count) {
    const block_events *here = &p->blocks[at->index];
    bool skips_reads = !(s->later->access.flags & (ACCESS_WRITES | ACCESS_FENCE));
    for (ptrdiff_t i = (ptrdiff_t)count - 1; i >= 0 && --s->budget > 0;
         i = skips_reads ? here->events[i].earlier_write : i - 1) {
        const event *each = &here->events[i];
        if (each->is_barrier) return false;
        if (is_hazard(p, s, &each->access)) s->found = at;
        if (s->found || (each->follows_step && holds_all(s, at))) return false;
    }
    return --s->budget > 0 && !(here->starts_in_step && holds_all(s, at));
}

// It does not follow the back edge of a loop that both accesses are in: that is another search, with a
// carrier.
static void search_back(hazards *p, search *s, size_t count) {
    size_t pending = 0;
    p->searches++;
    if (search_block(p, s, s->start, count)) p->work[pending++] = s->start;
    while (pending && !s->found && s->budget > 0) {
        const node *after = p->work[--pending];
        for (size_t i = 0; after != s->carrier && !s->found && i < after->predecessor_count; i++) {
            const node *at = after->predecessors[i];
            block_events *here = &p->blocks[at->index];
            if (here->search == p->searches || (at >= after && zli_is_in_loop(s->start, after))) continue;
            here->search = p->searches;
            if (here->ends_in_step && holds_all(s, at)) continue;
            if (search_block(p, s, at, here->count)) p->work[pending++] = at;
        }
    }
}

static long budget_for(const event *later) {
    return doubts_count(&later->access) ? LONG_SEARCH : SHORT_SEARCH;
}

static bool gave_up(const hazards *p, const search *s) {
    const memory_access *later = &s->later->access;
    bool may_conflict = later->flags & (ACCESS_WRITES | p->written);
    return s->budget <= 0 && (s->has_doubts || doubts_count(later)) && may_conflict;
}

// As early as all lanes have done with `earlier`: where they reconverge, and before the loops that follow.
static bool *place_between(hazards *p, const node *earlier, event *later) {
    const node *home = later->access.footprint.home, *place = NULL;
    for (const node *each = home; !zli_dominates(each, earlier); each = each->dominator)
        if (zli_is_in_loop(home, each->loop)) place = each;
    if (!place) return &later->follows_step;
    if (place->loop == place && place->dominator->successor_count == 1)
        return &p->blocks[place->dominator->index].ends_in_step;
    return &p->blocks[place->index].starts_in_step;
}

// A lockstep for one hazard may lie above the access of another, so it searches until none is left.
static void step_within_iteration(hazards *p, event *later, size_t position) {
    while (!later->follows_step) {
        search s = {later, later->access.footprint.home, .budget = budget_for(later)};
        search_back(p, &s, position);
        if (!s.found && !gave_up(p, &s)) return;
        bool *place = s.found ? place_between(p, s.found, later) : &later->follows_step;
        if (*place) place = &later->follows_step;
        *place = true;
    }
}

// Whether nothing on the way from a loop's header to an access in it already holds the lanes together.
static bool is_exposed(const hazards *p, const event *later, size_t position, const node *header) {
    const node *at = later->access.footprint.home;
    if (later->follows_step) return false;
    for (long budget = LONG_SEARCH; budget > 0; budget--) {
        const block_events *here = &p->blocks[at->index];
        for (ptrdiff_t i = (ptrdiff_t)position - 1; i >= 0 && --budget > 0; i = here->events[i].earlier_write)
            if (here->events[i].is_barrier || (here->events[i].follows_step && at->loop == header))
                return false;
        if (here->starts_in_step && at->loop == header) return false;
        if (at == header) break;
        at = at->dominator;
        position = p->blocks[at->index].count;
    }
    return true;
}

static void step_between_iterations(hazards *p, event *later, size_t position) {
    for (const node *loop = later->access.footprint.home->loop; loop; loop = loop->outer) {
        block_events *latch = &p->blocks[loop->latch->index];
        if (latch->ends_in_step || !is_exposed(p, later, position, loop)) continue;
        search s = {later, loop->latch, loop, budget_for(later)};
        search_back(p, &s, latch->count);
        latch->ends_in_step = s.found || gave_up(p, &s);
    }
}

static void search_from_block(hazards *p, const node *at, void (*search_from)(hazards *, event *, size_t)) {
    block_events *here = &p->blocks[at->index];
    ptrdiff_t earlier_write = -1;
    for (size_t i = 0; i < here->count; i++) {
        event *each = &here->events[i];
        each->earlier_write = earlier_write;
        if (each->access.flags) search_from(p, each, i);
        if (each->is_barrier || each->follows_step || each->access.flags & ACCESS_WRITES)
            earlier_write = (ptrdiff_t)i;
    }
}

// On a GPU a shuffle or a vote orders no memory. On the CPU it ends a region, and so it does.
static bool is_barrier(builder *ir, value instruction) {
    primitive called = zli_primitive_of(instruction);
    if (called < PRIMITIVE_SHUFFLE || called > PRIMITIVE_BARRIER) return false;
    if (called == PRIMITIVE_BARRIER) return true;
    bool orders_memory = called == PRIMITIVE_WARP_SYNC || !ir->target->has_waves;
    return orders_memory && (called == PRIMITIVE_EXCHANGE || ir_argument(instruction, 0) == ir_i32(ir, -1));
}

static void collect_events(hazards *p, const zli_map *functions, const node *at) {
    block_events *here = &p->blocks[at->index];
    EACH_INSTRUCTION(each, at->block) {
        event made = {zli_describe_access(p->ir, functions, each), is_barrier(p->ir, each),
                      zli_is_lockstep(each), (ptrdiff_t)here->count - 1};
        if (!made.access.flags && !made.is_barrier && !made.follows_step) continue;
        made.access.footprint.home = at;
        // A GPU runs a callee for the lanes that are there, so under a scheduler they must all come first.
        bool talks = made.access.flags & ACCESS_WRITES &&
                     made.access.flags & (ACCESS_SHARED | ACCESS_STRONG | ACCESS_LOCKSTEP);
        made.follows_step |= talks && LLVMIsACallInst(each) && p->runs_apart && p->ir->target->has_waves;
        if (made.access.flags & ACCESS_WRITES)
            p->written |= made.access.flags & (ACCESS_SHARED | ACCESS_GLOBAL);
        APPEND(p->ir, here->events, here->count, made);
    }
}

static void step_before(builder *ir, value instruction) {
    value previous = LLVMGetPreviousInstruction(instruction);
    primitive called = previous ? zli_primitive_of(previous) : PRIMITIVE_NONE;
    if (called == PRIMITIVE_LOCKSTEP || called == PRIMITIVE_YIELD) return;
    ir_move_before(ir, instruction);
    zli_ir_lockstep(ir);
}

static void insert_steps(const hazards *p, const node *at) {
    const block_events *here = &p->blocks[at->index];
    value first = ir_skip_phis(LLVMGetFirstInstruction(at->block));
    if (here->starts_in_step) step_before(p->ir, first);
    for (const event *each = here->events; each < here->events + here->count; each++)
        if (each->follows_step && each->access.flags) step_before(p->ir, each->access.instruction);
    if (here->ends_in_step) step_before(p->ir, LLVMGetBasicBlockTerminator(at->block));
}

static bool has_write(builder *ir, const zli_map *functions, value function) {
    EACH_IN_FUNCTION(each, function)
        if (zli_describe_access(ir, functions, each).flags & ACCESS_WRITES) return true;
    return false;
}

static void keep_in_step(builder *ir, const zli_map *functions, value function, bool runs_apart) {
    if (zli_max_block_threads(ir) == 1 || zli_is_bulk_copy(function) || !has_write(ir, functions, function))
        return;
    zli_make_reducible(ir, function);
    zli_run_function_passes(ir, function, "loop-simplify");
    hazards p = {.ir = ir, .runs_apart = runs_apart, .g = zli_build_graph(ir, function)};
    const node *end = p.g.nodes + p.g.count;
    p.addresses = zli_analyze_addresses(ir, &p.g);
    p.blocks = zli_allocate(ir, p.g.count, sizeof *p.blocks);
    p.work = (const node **)zli_allocate(ir, p.g.count + 1, sizeof(node *));
    for (const node *at = p.g.nodes; at < end; at++) collect_events(&p, functions, at);
    for (const node *at = p.g.nodes; at < end; at++) search_from_block(&p, at, step_within_iteration);
    for (const node *at = p.g.nodes; at < end; at++) search_from_block(&p, at, step_between_iterations);
    ir->thread = LLVMGetFirstParam(function);
    for (const node *at = p.g.nodes; at < end; at++) insert_steps(&p, at);
}

void zli_insert_locksteps(builder *ir) {
    const zli_map *functions = zli_summarize_accesses(ir);
    EACH_FUNCTION(each, ir->module) keep_in_step(ir, functions, each, !ir->target->has_waves);
}

void zli_insert_scheduled_locksteps(builder *ir, value function) {
    keep_in_step(ir, zli_summarize_accesses(ir), function, true);
}

// The lanes that take the back edge come to a barrier before any lockstep, or have just left one together.
static bool is_bounded_by_barrier(builder *ir, const node *header) {
    size_t before = 0, after = 0;
    bool has_barrier = false;
    for (size_t i = 0; i < header->member_count; i++) {
        const node *at = header->members[i];
        bool is_in_every_iteration = at->loop == header && zli_dominates(at, header->latch);
        EACH_INSTRUCTION(each, at->block) {
            size_t *steps = has_barrier ? &after : &before;
            *steps += zli_needs_company(each);
            if (!is_in_every_iteration || !is_barrier(ir, each)) continue;
            has_barrier = true;
            after = 0;
        }
    }
    return has_barrier && (!before || !after);
}

bool zli_complete_steps(builder *ir, value function) {
    graph g = zli_build_graph(ir, function);
    bool *has_step = zli_allocate(ir, g.count, sizeof(bool)), has_any = false;
    for (const node *at = g.nodes; at < g.nodes + g.count; at++) {
        EACH_INSTRUCTION(each, at->block) {
            if (!zli_needs_company(each)) continue;
            if (!zli_is_lockstep(each) && ir->target->has_waves) step_before(ir, each); // It is no cut there.
            has_any = true;
            for (const node *loop = at->loop; loop; loop = loop->outer) has_step[loop->index] = true;
        }
    }
    for (const node *at = g.nodes; at < g.nodes + g.count; at++)
        if (has_step[at->index] && !is_bounded_by_barrier(ir, at))
            step_before(ir, LLVMGetBasicBlockTerminator(at->latch->block));
    return has_any;
}
