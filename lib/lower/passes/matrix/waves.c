// Where a wave of 64 may run with one of its warps masked off.
#include "lower/analysis/divergence.h"
#include "lower/passes/matrix/fuse.h"

typedef struct search {
    const graph *g;
    bool *partial;
    size_t *reached_in; // By index: the last search that came here.
    size_t number, pending;
} search;

// Lanes that have only to return keep nothing in their registers.
static void reach(search *s, const node *from, const node *to) {
    if (to <= from || s->reached_in[to->index] == s->number) return;
    if (LLVMIsAReturnInst(LLVMGetFirstInstruction(to->block))) return;
    s->reached_in[to->index] = s->number;
    s->pending++;
}

// Follows the paths that were reached until they have become one.
static void mark_until_joined(search *s, const node *start) {
    bool some_ended = false; // They may have run before or after the others.
    for (const node *each = start + 1; s->pending > (some_ended ? 0 : 1); each++) {
        if (s->reached_in[each->index] != s->number) continue;
        s->pending--;
        s->partial[each->index] = true;
        some_ended |= !each->successor_count;
        for (size_t i = 0; i < each->successor_count; i++) reach(s, each, each->successors[i]);
    }
    s->pending = 0;
    s->number++;
}

const bool *zli_find_partial_waves(builder *ir, const graph *g) {
    search s = {.g = g, .number = 1, .partial = zli_allocate(ir, g->count, sizeof(bool))};
    if (ir->processor.wave_size <= 32) return s.partial;
    s.reached_in = zli_allocate(ir, g->count, sizeof(size_t));
    divergence parts = zli_find_divergence(ir, g, ir->processor.wave_size);
    for (const node *each = g->nodes; each < g->nodes + g->count; each++) {
        for (size_t i = 0; parts.branches[each->index] && i < each->successor_count; i++)
            reach(&s, each, each->successors[i]);
        mark_until_joined(&s, each);
        for (size_t i = 0; parts.loops[each->index] && i < each->member_count; i++) {
            const node *member = each->members[i];
            s.partial[member->index] = true;
            for (size_t k = 0; k < member->successor_count; k++)
                if (!zli_is_in_loop(member->successors[k], each)) reach(&s, member, member->successors[k]);
        }
        mark_until_joined(&s, each);
    }
    return s.partial;
}
