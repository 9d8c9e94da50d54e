// Decides whether to vectorise a kernel's body, and how many threads make a group.
#include "lower/analysis/accesses.h"
#include "lower/passes/passes.h"
#include "lower/targets/cpu/vectorizer.h"
#include "lower/translate/matrix/helpers.h"
#include "lower/translate/plan.h"
#include "support/log.h"

// Vector code takes longer to compile, and needs a copy of each variable for each lane.
enum { MAX_INSTRUCTIONS = 8000, MAX_BLOCKS = 500, MAX_LOCAL_BYTES = 1024, MIN_LANES = 4 };
enum { SCHEDULED_ALLOWANCE = 8 }; // So many times more, where each lane would be scheduled.
enum { MOST_WITHOUT_ROUTINES = 400, MOST_IN_LOOPS = 3000 }; // Instructions.
enum { MAX_ZONE_STOPS = 8 };   // So many take a second to compile, and 20 take far longer.
enum { SCHEDULER_COST = 100 }; // In instructions, for each time that a thread stops.

static bool decline(const vectorizer *w, const char *reason) {
    if (w->replaces_scheduler) zli_log(ZL_LOG_DEBUG, "%s is not vectorised: %s", w->ir->kernel->name, reason);
    return false;
}

static size_t allowance(const vectorizer *w) { return w->replaces_scheduler ? SCHEDULED_ALLOWANCE : 1; }

static bool needs_own_thread(builder *ir, value instruction) {
    if (LLVMIsAAllocaInst(instruction))
        return ir_grows_stack(instruction) || LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0)) != 1;
    if (!calls_function(instruction)) return zli_primitive_of(instruction) == PRIMITIVE_STACK_FULL;
    return !ir_callee(instruction) || zli_checks_stack(ir);
}

// These run for one lane after another, and so are faster in a plain loop over the threads.
static bool is_slower_in_vectors(builder *ir, value instruction) {
    if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
        return LLVMGetOrdering(instruction) > LLVMAtomicOrderingMonotonic;
    primitive called = zli_primitive_of(instruction);
    return calls_function(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
           zli_ir_has_mark(ir, instruction, ZLI_UNCONTENDED) || called == PRIMITIVE_CLOCK ||
           called == PRIMITIVE_SLEEP;
}

static size_t count_results(value body) {
    size_t count = 0;
    EACH_IN_FUNCTION(each, body) count += LLVMGetFirstUse(each) || LLVMIsAStoreInst(each);
    return count;
}

static bool is_candidate(vectorizer *w, value body) {
    builder *ir = w->ir;
    const waiting *waits = &ir->pipeline->waits;
    if (waits->warps_diverge) return decline(w, "the lanes of a warp may wait at different places");
    if (waits->spins && !w->replaces_scheduler) return false;
    EACH_IN_FUNCTION(each, body) {
        if (needs_own_thread(ir, each)) return decline(w, "its stack grows");
        bool is_outweighed = ir->options.checked && ir_is_update(each); // By the checks.
        if (!w->replaces_scheduler && !is_outweighed && is_slower_in_vectors(ir, each)) return false;
        w->publishes |= zli_matrix_helper_of(ir, each) && !zli_has_warp_routine(ir, each);
    }
    if (count_results(body) > MAX_INSTRUCTIONS * allowance(w) ||
        ir->plan->local_bytes > MAX_LOCAL_BYTES * allowance(w))
        return decline(w, "it is too large");
    return true;
}

// A call of the checker serves a group, so wide ones pay. A group must lie within one warp.
static unsigned lanes_for_checks(builder *ir, value body, unsigned lanes) {
    unsigned row = ir->options.block[0];
    if (row == zli_block_threads(ir) && row < WARP_LANES) return row ? lanes : 0;
    lanes = count_results(body) <= MOST_WITHOUT_ROUTINES ? WARP_LANES : WARP_LANES / 2;
    while (row != zli_block_threads(ir) && row % lanes) lanes /= 2;
    return lanes;
}

// As many as a register has words, but no more than a row of the block can use.
unsigned zli_choose_lanes(vectorizer *w, value body) {
    builder *ir = w->ir;
    if (!has_avx2(ir)) return 0; // It has no masked loads and stores.
    unsigned row = ir->options.block[0], lanes = words_in_register(ir);
    while (row && lanes / 2 >= row) lanes /= 2;
    if (ir->options.checked) lanes = lanes_for_checks(ir, body, lanes);
    if (w->replaces_scheduler) {
        if (!row || (row % WARP_LANES && row != zli_block_threads(ir)))
            return decline(w, "its rows are not known to be whole warps");
        lanes = WARP_LANES;
    }
    return lanes >= MIN_LANES && is_candidate(w, body) ? lanes : 0;
}

static bool may_write(value instruction) {
    return LLVMIsAStoreInst(instruction) || ir_is_update(instruction) ||
           (calls_function(instruction) && !ir_calls(instruction, "zli_"));
}

// By index: the block, or one that can follow it, has such an instruction.
static bool *find_leading_to(const vectorizer *w, bool (*test)(value instruction)) {
    bool *leads = zli_allocate(w->ir, w->g.count, sizeof(bool));
    for (const node *at = w->g.nodes; at < w->g.nodes + w->g.count; at++)
        EACH_INSTRUCTION(each, at->block) leads[at->index] |= test(each);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = w->g.count; i-- > 0;)
            for (size_t k = 0; !leads[i] && k < w->g.nodes[i].successor_count; k++)
                if (leads[w->g.nodes[i].successors[k]->index]) leads[i] = changed = true;
    }
    return leads;
}

// A barrier waits for what lanes write on their way out, but that may be laid out after it.
static bool leaving_lanes_write(const vectorizer *w) {
    const bool *waits = find_leading_to(w, zli_is_barrier), *writes = find_leading_to(w, may_write);
    for (const node *at = w->g.nodes; at < w->g.nodes + w->g.count; at++) {
        if (at->successor_count != 2) continue;
        size_t one = at->successors[0]->index, other = at->successors[1]->index;
        bool diverges = w->divergence.branches[at->index];
        if (diverges && waits[one] != waits[other] && writes[waits[one] ? other : one]) return true;
    }
    return false;
}

static bool is_stop(value instruction) {
    primitive called = zli_primitive_of(instruction);
    return called >= PRIMITIVE_SHUFFLE;
}

static bool pays_off(const vectorizer *w) {
    uint64_t scalar_cost = w->replaces_scheduler ? w->lanes * SCHEDULER_COST : 0, wide_cost = 0;
    for (const node *at = w->g.nodes; at < w->g.nodes + w->g.count; at++) {
        uint64_t rounds = 1;
        bool some_idle = false;
        for (const node *loop = at->loop; loop && rounds < 1 << 20; loop = loop->outer) {
            rounds *= 8;
            some_idle |= w->divergence.loops[loop->index];
        }
        EACH_INSTRUCTION(each, at->block) {
            unsigned cost = LLVMIsATerminatorInst(each) ? 2 : zli_vector_cost(w, each);
            if (!cost) return decline(w, "a value has a type that no vector can hold");
            wide_cost += rounds * cost;
            bool is_dear = w->replaces_scheduler && (is_stop(each) || calls_function(each));
            is_dear |= zli_primitive_of(each) == PRIMITIVE_WATCH;
            scalar_cost += rounds * w->lanes * (is_dear ? SCHEDULER_COST : 1) / (some_idle ? 2 : 1);
        }
    }
    return wide_cost < scalar_cost || decline(w, "it would mostly gather");
}

bool zli_suits_vectors(const vectorizer *w, const zone *zones, size_t zone_count) {
    if (!zli_can_loop_zones(zones, zone_count))
        return decline(w, "some lanes of a warp may synchronise while others spin");
    for (const zone *z = zones; z < zones + zone_count; z++)
        if (z->stop_count > MAX_ZONE_STOPS) return decline(w, "it spins in too many places");
    if (w->g.count > MAX_BLOCKS * allowance(w)) return decline(w, "it is too large");
    if (leaving_lanes_write(w)) return decline(w, "lanes that leave before a barrier write memory");
    return pays_off(w);
}

// The scheduler gives callees their thread's ids and routines their slots, and needs only one copy of the
// code.
void zli_choose_driver(vectorizer *w, value body) {
    waiting *waits = &w->ir->pipeline->waits;
    if (!w->replaces_scheduler) return;
    size_t size = count_results(body);
    waits->schedules_whole_warps = waits->reason != SCHEDULED_WARP_OPERATIONS || waits->spins ||
                                   ir_has_any(body, calls_function) || size > MOST_IN_LOOPS;
    w->shares_code = waits->schedules_whole_warps && size > MOST_WITHOUT_ROUTINES;
}
