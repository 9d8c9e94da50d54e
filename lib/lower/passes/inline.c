// Brings every waiting point into the kernel's own function, where the analysis can see it and a cut reach
// it.
#include "lower/analysis/spins.h"
#include "lower/ir.h"
#include "lower/passes/passes.h"
#include "lower/plan.h"
#include "lower/primitives.h"

enum { MAX_INLINED_INSTRUCTIONS = 4000000, POLLS = 1, WAITS = 2 };

typedef struct inliner {
    builder *ir;
    zli_map *marks; // From a function to POLLS or WAITS, for it and its callees.
    zli_map *sizes;
    value *marked;
    size_t count;
    struct cycle { // Recursion that can wait.
        value *members;
        size_t count;
    } *cycles;
    size_t cycle_count;
} inliner;

static void mark(inliner *in, value function, uintptr_t level) {
    if (zli_recall(in->marks, function) >= level) return;
    zli_remember(in->ir, in->marks, function, level);
    APPEND(in->ir, in->marked, in->count, function);
}

static void mark_functions(inliner *in) {
    EACH_FUNCTION(function, in->ir->module) {
        EACH_BLOCK(b, function) {
            EACH_INSTRUCTION(each, b) {
                if (zli_primitive_of(each) >= PRIMITIVE_SHUFFLE) mark(in, function, WAITS);
                if (zli_is_poll(each)) mark(in, function, POLLS);
            }
        }
    }
    for (size_t i = 0; i < in->count; i++) {
        value callee = in->marked[i];
        EACH_USE(use, callee) mark(in, ir_function_of(LLVMGetUser(use)), zli_recall(in->marks, callee));
    }
}

// Recursion that only polls keeps the machine's stack, unless the poll can be part of a wait.
static bool has_spin(builder *ir, value function, const zli_map *marks, const zli_map *cycle) {
    if (!zli_is_reducible(ir, function)) return true;
    zli_run_function_passes(ir, function, "instsimplify,simplifycfg,loop-simplify");
    graph g = zli_build_graph(ir, function);
    for (const node *each = g.nodes; each < g.nodes + g.count; each++) {
        if (each->loop == each && zli_is_spin(ir, &g, each)) return true;
        EACH_INSTRUCTION(call, each->block)
        if (ir_callee(call) && zli_recall(marks, ir_callee(call)) && !zli_recall(cycle, ir_callee(call)))
            return true;
    }
    return false;
}

static void treat_cycle(inliner *in, uint32_t cycle) {
    builder *ir = in->ir;
    value *members = NULL;
    size_t count = 0;
    zli_map *is_member = zli_new_map(ir);
    for (size_t i = 0; i < ir->plan->function_count; i++) {
        if (ir->plan->functions[i].cycle != cycle) continue;
        APPEND(ir, members, count, ir->plan->functions[i].function);
        zli_remember(ir, is_member, ir->plan->functions[i].function, 1);
    }
    bool waits = false;
    for (size_t i = 0; i < count; i++)
        waits = waits || zli_recall(in->marks, members[i]) == WAITS ||
                has_spin(ir, members[i], in->marks, is_member);
    for (size_t i = 0; i < count && !waits; i++) zli_remember(ir, in->marks, members[i], 0);
    if (waits) APPEND(ir, in->cycles, in->cycle_count, (struct cycle){members, count});
}

// A chain of functions that each call the next twice would double at every step.
static uint64_t inlined_size(inliner *in, value function, int depth) {
    uint64_t size = zli_recall(in->sizes, function);
    if (size) return size;
    if (depth > 1000) return MAX_INLINED_INSTRUCTIONS;
    zli_remember(in->ir, in->sizes, function, 1);
    EACH_BLOCK(b, function) {
        EACH_INSTRUCTION(each, b) {
            value callee = ir_callee(each);
            size += callee && zli_recall(in->marks, callee) ? inlined_size(in, callee, depth + 1) : 1;
        }
    }
    size = zli_min(size, MAX_INLINED_INSTRUCTIONS);
    zli_remember(in->ir, in->sizes, function, size);
    return size;
}

bool zli_inline_waiting(builder *ir, value body) {
    inliner in = {.ir = ir, .marks = zli_new_map(ir), .sizes = zli_new_map(ir)};
    mark_functions(&in);
    if (!zli_recall(in.marks, body)) return false;
    for (size_t i = 0; i < ir->plan->function_count; i++) {
        const planned_function *each = &ir->plan->functions[i];
        if (each->cycle == i + 1 && zli_recall(in.marks, each->function)) treat_cycle(&in, each->cycle);
    }
    if (inlined_size(&in, body, 0) >= MAX_INLINED_INSTRUCTIONS)
        zli_refuse(
            ir, ZL_ERROR_LIMIT,
            "with the functions that synchronise inlined, the kernel %s passes the limit of %d instructions",
            ir->kernel->name, MAX_INLINED_INSTRUCTIONS);
    bool inlines = false;
    for (size_t i = 0; i < in.count; i++) {
        if (in.marked[i] == body || !zli_recall(in.marks, in.marked[i])) continue;
        zli_ir_attribute(ir, in.marked[i], "alwaysinline", NULL);
        inlines = true;
    }
    for (size_t i = 0; i < in.cycle_count; i++)
        zli_remove_recursion(ir, in.cycles[i].members, in.cycles[i].count);
    if (!inlines) return true;
    zli_run_passes(ir, "always-inline");
    zli_recover_pointers(ir);
    return true;
}
