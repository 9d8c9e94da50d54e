// Marks where threads wait for each other, and where a thread has gone past a barrier for good.
#include "lower/analysis/reconvergence.h"
#include "lower/passes/passes.h"
#include "lower/targets/cpu/watch.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/bulk.h"

enum { ID_BITS = 8 };

static bool is_warp_wait(value instruction) {
    primitive called = zli_primitive_of(instruction);
    return called >= PRIMITIVE_SHUFFLE && called != PRIMITIVE_BARRIER && called != PRIMITIVE_YIELD;
}

// One of the PTX, which may have marks of its own.
static bool calls_function(value instruction) {
    return ir_callee(instruction) && zli_is_ptx_function(ir_callee(instruction));
}

// Of several waits with nothing to watch between them, the last is enough, if it orders as much.
static bool is_last_wait(value wait) {
    for (value each = LLVMGetNextInstruction(wait); each; each = LLVMGetNextInstruction(each)) {
        if (zli_is_barrier(each) ||
            (is_warp_wait(each) && (zli_needs_company(wait) || !zli_needs_company(each))))
            return false;
        if (is_mark(each) || calls_function(each) || zli_calls_bulk_copy(each)) break;
    }
    return true;
}

// The compiler merges the store before an early return with the one at the kernel's end.
static bool is_merged(value mark) {
    value x = ir_argument(mark, WATCH_ADDRESS);
    while (LLVMIsAIntToPtrInst(x) || (ir_is_byte_offset(x) && LLVMIsConstant(LLVMGetOperand(x, 1))))
        x = LLVMGetOperand(x, 0);
    return LLVMIsAPHINode(x) && LLVMCountIncoming(x) > 1 &&
           LLVMGetInstructionParent(x) == LLVMGetInstructionParent(mark);
}

static bool is_work(builder *ir, value instruction) {
    if (!is_mark(instruction))
        return zli_is_barrier(instruction) || calls_function(instruction) ||
               ir_calls(instruction, "zli_print");
    const zli_site *site = &site_of(ir, instruction)->facts;
    return (site->event == ZLI_EVENT_WRITE || site->event == ZLI_EVENT_UPDATE) &&
           site->flags & (ZLI_SITE_GLOBAL | ZLI_SITE_SHARED) && !is_merged(instruction);
}

// Marks, by index, the nodes that one or more edges lead to from `start`, or with `backward` lead from to it.
static void spread(builder *ir, const graph *g, const node *start, bool backward, bool *marks) {
    const node **work = (const node **)zli_allocate(ir, g->count + 1, sizeof(node *));
    size_t pending = 0;
    for (work[pending++] = start; pending;) {
        const node *at = work[--pending];
        for (size_t i = 0; i < (backward ? at->predecessor_count : at->successor_count); i++) {
            const node *next = backward ? at->predecessors[i] : at->successors[i];
            if (!marks[next->index]) work[pending++] = next;
            marks[next->index] = true;
        }
    }
}

static bool *find_work_ahead(builder *ir, const graph *g) {
    bool *found = zli_allocate(ir, g->count, sizeof(bool));
    for (size_t i = g->count; i-- > 0;) {
        if (found[i]) continue;
        EACH_INSTRUCTION(each, g->nodes[i].block) found[i] |= is_work(ir, each);
        if (found[i]) spread(ir, g, &g->nodes[i], true, found);
    }
    return found;
}

// A thread that only exits from there does not count at the barrier, and so has not missed it.
static void mark_passes(builder *ir, const graph *g, const node *home, const bool *has_work,
                        uint32_t number) {
    bool *before = zli_allocate(ir, g->count, sizeof(bool)),
         *after = zli_allocate(ir, g->count, sizeof(bool));
    spread(ir, g, home, true, before);
    spread(ir, g, home, false, after);
    for (const node *at = g->nodes; at < g->nodes + g->count; at++) {
        if (!after[at->index] || before[at->index] || !has_work[at->index]) continue;
        bool is_entered = false;
        for (size_t i = 0; i < at->predecessor_count; i++) {
            size_t from = at->predecessors[i]->index;
            is_entered |= before[from] || (!after[from] && from != home->index);
        }
        if (!is_entered) continue;
        ir_move_before(ir, ir_skip_phis(LLVMGetFirstInstruction(at->block)));
        zli_ir_mark_event(ir, (watched_site){{.event = ZLI_EVENT_PASS, .number = number}}, NULL, NULL);
    }
}

// Gives its number, or 0 for one that no thread can be said to miss.
static uint32_t mark_barrier(builder *ir, value barrier) {
    unsigned flags = ir_constant_argument(barrier, 0);
    value note = LLVMGetMetadata(barrier, zli_ir_metadata_kind(ir, ZLI_BARRIER_SITE)), index = NULL;
    if (note) LLVMGetMDNodeOperands(note, &index);
    watched_site site = index ? zli_watches(ir)->sites[LLVMConstIntGetZExtValue(index)] : (watched_site){0};
    if (flags & (BARRIER_STATES_THREADS | BARRIER_ARRIVE_ONLY))
        site.facts.flags |= ZLI_SITE_PARTIAL;
    else if (index)
        site.facts.number = ++zli_watches(ir)->barrier_count;
    if (index && flags & BARRIER_ALIGNED) site.facts.flags |= ZLI_SITE_ALIGNED;
    ir_move_before(ir, barrier);
    value operand =
        ir_or(ir, ir_argument(barrier, 1), ir_shl(ir, ir_argument(barrier, 2), ir_i32(ir, ID_BITS)));
    site.facts.event = ZLI_EVENT_ARRIVE;
    zli_ir_mark_event(ir, site, NULL, operand);
    ir_move_after(ir, barrier);
    site.facts.event = ZLI_EVENT_DEPART;
    zli_ir_mark_event(ir, site, NULL, operand);
    return site.facts.number;
}

static void mark_barriers(builder *ir, value body) {
    zli_make_reducible(ir, body);
    zli_run_function_passes(ir, body, "loop-simplify,lcssa");
    graph g = zli_build_graph(ir, body);
    value *barriers = NULL;
    size_t count = 0;
    for (const node *at = g.nodes; at < g.nodes + g.count; at++)
        EACH_INSTRUCTION(each, at->block)
            if (zli_is_barrier(each)) APPEND(ir, barriers, count, each);
    divergence divergent = zli_find_divergence(ir, &g, WHOLE_BLOCK);
    reconvergence meeting = zli_check_reconvergence(ir, &g, &divergent, barriers, count);
    const bool *has_work = meeting.parting_count || meeting.leaves_early ? find_work_ahead(ir, &g) : NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = mark_barrier(ir, barriers[i]);
        if (number && has_work) mark_passes(ir, &g, zli_home_of(&g, barriers[i]), has_work, number);
    }
}

void zli_mark_waits(builder *ir, value body) {
    ir->thread = LLVMGetFirstParam(body);
    EACH_IN_FUNCTION(each, body) {
        if (!is_warp_wait(each) || !is_last_wait(each)) continue;
        ir_move_after(ir, each);
        zli_site step = {.event = ZLI_EVENT_STEP, .flags = zli_needs_company(each) ? ZLI_SITE_IMPLICIT : 0};
        zli_ir_mark_event(ir, (watched_site){step}, NULL, NULL);
    }
    if (ir_has_any(body, zli_is_barrier)) mark_barriers(ir, body);
}
