#include "lower/analysis/graph.h"

#include "lower/ir/ir.h"

static void order_blocks(builder *ir, graph *g, value function) {
    size_t total = LLVMCountBasicBlocks(function), depth = 1;
    struct {
        block block;
        unsigned left;
    } *path = zli_allocate(ir, total, sizeof *path);
    block *finished = zli_allocate(ir, total, sizeof(block));
    path[0].block = LLVMGetEntryBasicBlock(function);
    path[0].left = LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(path[0].block));
    while (depth) {
        if (!path[depth - 1].left) {
            finished[g->count++] = path[--depth].block;
            continue;
        }
        block next =
            LLVMGetSuccessor(LLVMGetBasicBlockTerminator(path[depth - 1].block), --path[depth - 1].left);
        if (zli_recall(g->numbers, next)) continue;
        zli_remember(ir, g->numbers, next, 1);
        path[depth].block = next;
        path[depth++].left = LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(next));
    }
    g->nodes = zli_allocate(ir, g->count, sizeof *g->nodes);
    for (size_t i = 0; i < g->count; i++) {
        g->nodes[i] = (node){.block = finished[g->count - 1 - i], .index = i};
        zli_remember(ir, g->numbers, g->nodes[i].block, i + 1);
    }
}

static void connect(builder *ir, graph *g) {
    for (node *from = g->nodes; from < g->nodes + g->count; from++) {
        value terminator = LLVMGetBasicBlockTerminator(from->block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
            node *to = zli_node_of(g, LLVMGetSuccessor(terminator, i));
            if (to->predecessor_count && to->predecessors[to->predecessor_count - 1] == from) continue;
            APPEND(ir, from->successors, from->successor_count, to);
            APPEND(ir, to->predecessors, to->predecessor_count, from);
        }
    }
}

// In a reducible graph one pass is enough, as back edges decide nothing.
static void find_dominators(graph *g) {
    for (node *each = g->nodes + 1; each < g->nodes + g->count; each++) {
        for (size_t i = each->predecessor_count; i-- > 0;) {
            node *other = each->predecessors[i];
            if (other->index >= each->index) continue;
            while (each->dominator && each->dominator != other) {
                node **lower = other->index > each->dominator->index ? &other : &each->dominator;
                *lower = (*lower)->dominator;
            }
            each->dominator = other;
        }
    }
}

// Walks back from the latches. Inner loops are already known, and are stepped over by their headers.
static void find_loop(node *header, node **work) {
    size_t count = 0;
    for (size_t i = 0; i < header->predecessor_count; i++)
        if (header->predecessors[i]->index >= header->index)
            work[count++] = header->latch = header->predecessors[i];
    if (count) header->loop = header;
    while (count) {
        node *member = work[--count];
        if (member->loop) member = member->loop;
        while (member->outer) member = member->outer;
        if (member->index <= header->index) continue;
        *(member->loop ? &member->outer : &member->loop) = header;
        for (size_t i = 0; i < member->predecessor_count; i++)
            if (member->predecessors[i]->index < member->index) work[count++] = member->predecessors[i];
    }
}

static void find_loops(builder *ir, graph *g) {
    size_t edges = 0;
    for (size_t i = 0; i < g->count; i++) edges += g->nodes[i].predecessor_count;
    node **work = zli_allocate(ir, edges, sizeof(node *));
    for (size_t i = g->count; i-- > 0;) find_loop(&g->nodes[i], work);
    for (node *each = g->nodes; each < g->nodes + g->count; each++)
        for (node *loop = each->loop; loop; loop = loop->outer)
            APPEND(ir, loop->members, loop->member_count, each);
}

// A header takes a run of ranks for its whole loop out of the run of the loop around it.
static void rank_blocks(builder *ir, graph *g) {
    size_t *next_inside = zli_allocate(ir, g->count, sizeof(size_t)), next_outside = 0;
    for (node *each = g->nodes; each < g->nodes + g->count; each++) {
        const node *around = each->loop == each ? each->outer : each->loop;
        size_t *next = around ? &next_inside[around->index] : &next_outside;
        each->rank = *next;
        *next += each->loop == each ? each->member_count : 1;
        next_inside[each->index] = each->rank + 1;
    }
}

static graph without_loops(builder *ir, value function) {
    graph g = {.numbers = zli_new_map(ir)};
    order_blocks(ir, &g, function);
    connect(ir, &g);
    find_dominators(&g);
    return g;
}

graph zli_build_graph(builder *ir, value function) {
    graph g = without_loops(ir, function);
    find_loops(ir, &g);
    rank_blocks(ir, &g);
    return g;
}

bool zli_is_reducible(builder *ir, value function) {
    graph g = without_loops(ir, function);
    for (const node *from = g.nodes; from < g.nodes + g.count; from++)
        for (size_t i = 0; i < from->successor_count; i++)
            if (from->successors[i] <= from && !zli_dominates(from->successors[i], from)) return false;
    return true;
}

value zli_condition_of(const node *of) {
    if (of->successor_count < 2) return NULL;
    value terminator = LLVMGetBasicBlockTerminator(of->block);
    return LLVMIsASwitchInst(terminator) ? LLVMGetOperand(terminator, 0) : LLVMGetCondition(terminator);
}
