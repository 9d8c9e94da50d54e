// The basic blocks of a function, and the edges between them.
#include "zl/flow.h"

#include "parser/bounds.h"
#include "parser/outline.h"
#include "support/memory.h"

struct zl_flow {
    zl_block_info *blocks;
    size_t block_count;
    ZLI_VECTOR(uint32_t) edges; // Every block's successors, and then every block's predecessors.
};

typedef struct transfer { // Where an instruction can send control, besides to the next.
    const zli_operand *targets;
    uint32_t target_count;
    bool leaves;
} transfer;

static transfer transfer_of(const zli_instruction *instruction) {
    static const char *const leaving[] = {"ret", "exit", "trap", "brkpt"};
    const char *opcode = instruction->mnemonic->opcode;
    if (strcmp(opcode, "bra") == 0) return (transfer){instruction->operands, 1};
    if (strcmp(opcode, "brx") == 0)
        return (transfer){instruction->operands[1].elements, instruction->operands[1].index};
    for (size_t i = 0; i < ZLI_COUNT(leaving); i++)
        if (strcmp(opcode, leaving[i]) == 0) return (transfer){.leaves = true};
    return (transfer){0};
}

// Sets `starts` to 1 where a block starts, and counts the most edges that there can be.
static size_t mark_starts(const zli_function *function, uint32_t *starts) {
    size_t edge_count = 0;
    starts[0] = 1;
    for (uint32_t i = 0; i < function->instruction_count && edge_count <= MAX_EDGES; i++) {
        transfer each = transfer_of(&function->instructions[i]);
        for (uint32_t j = 0; j < each.target_count; j++)
            starts[function->labels[each.targets[j].index].instruction] = 1;
        if (each.target_count || each.leaves) starts[i + 1] = 1;
        edge_count += each.target_count;
    }
    return edge_count;
}

// Then `starts` holds the index of the block that starts there.
static bool cut_blocks(zl_flow *flow, const zli_function *function, uint32_t *starts) {
    for (uint32_t i = 0; i < function->instruction_count; i++) flow->block_count += starts[i];
    flow->blocks = zli_calloc(flow->block_count + 1, sizeof *flow->blocks);
    if (!flow->blocks) return false;
    for (uint32_t i = 0, count = 0; i < function->instruction_count; i++) {
        if (starts[i]) flow->blocks[count++] = (zl_block_info){sizeof(zl_block_info), .first_instruction = i};
        flow->blocks[count - 1].instruction_count++;
        starts[i] = count - 1;
    }
    starts[function->instruction_count] = (uint32_t)flow->block_count;
    return true;
}

// `last_from` has for each block 1 + the last block that got an edge to it.
static void add_edge(zl_flow *flow, uint32_t from, uint32_t to, uint32_t *last_from) {
    flow->blocks[from].leaves |= to == flow->block_count;
    if (to == flow->block_count || last_from[to] == from + 1) return;
    last_from[to] = from + 1;
    flow->edges.items[flow->edges.count++] = to;
    flow->blocks[from].successor_count++;
    flow->blocks[to].predecessor_count++;
}

static void find_successors(zl_flow *flow, const zli_function *function, const uint32_t *block_at,
                            uint32_t *last_from) {
    for (uint32_t i = 0; i < flow->block_count; i++) {
        zl_block_info *block = &flow->blocks[i];
        const zli_instruction *last =
            &function->instructions[block->first_instruction + block->instruction_count - 1];
        transfer end = transfer_of(last);
        block->successors = flow->edges.items + flow->edges.count;
        block->leaves = end.leaves;
        for (uint32_t j = 0; j < end.target_count; j++)
            add_edge(flow, i, block_at[function->labels[end.targets[j].index].instruction], last_from);
        if (last->guard || (!end.target_count && !end.leaves)) add_edge(flow, i, i + 1, last_from);
    }
}

static void find_predecessors(zl_flow *flow) {
    for (size_t i = 0; i < flow->block_count; i++) {
        flow->blocks[i].predecessors = flow->edges.items + flow->edges.count;
        flow->edges.count += flow->blocks[i].predecessor_count;
        flow->blocks[i].predecessor_count = 0;
    }
    for (uint32_t i = 0; i < flow->block_count; i++)
        for (uint32_t j = 0; j < flow->blocks[i].successor_count; j++) {
            zl_block_info *to = &flow->blocks[flow->blocks[i].successors[j]];
            ((uint32_t *)to->predecessors)[to->predecessor_count++] = i;
        }
}

static zl_status connect(zl_flow *flow, const zli_function *function, uint32_t *scratch, zl_error **error) {
    size_t edge_count = mark_starts(function, scratch);
    if (edge_count > MAX_EDGES)
        return zli_fail(error, ZL_ERROR_LIMIT,
                        "the branches of %.200s have more targets than the limit of %d", function->name,
                        MAX_EDGES);
    if (!cut_blocks(flow, function, scratch) ||
        !ZLI_RESERVE(&flow->edges, 2 * (edge_count + flow->block_count) + 1))
        return zli_out_of_memory(error);
    find_successors(flow, function, scratch, scratch + function->instruction_count + 1);
    find_predecessors(flow);
    return ZL_OK;
}

zl_status zl_function_flow(const zl_module *module, uint32_t function, zl_flow **flow, zl_error **error) {
    if (!flow) return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_function_flow needs a place for the graph");
    *flow = NULL;
    zl_function_info info = {.size = sizeof info};
    zl_status status = zl_module_function(module, function, &info, error);
    if (status) return status;
    if (module->is_outline) return zli_refuse_outline(module, error);
    zl_flow *made = zli_calloc(1, sizeof *made);
    uint32_t *scratch = zli_calloc((size_t)info.instruction_count + 1, 2 * sizeof *scratch);
    status = made && scratch ? connect(made, &module->functions[function], scratch, error)
                             : zli_out_of_memory(error);
    free(scratch);
    if (status)
        zl_flow_free(made);
    else
        *flow = made;
    return status;
}

const zl_block_info *zl_flow_block(const zl_flow *flow, size_t index) {
    return flow && index < flow->block_count ? &flow->blocks[index] : NULL;
}

void zl_flow_free(zl_flow *flow) {
    if (!flow) return;
    free(flow->blocks);
    free(flow->edges.items);
    free(flow);
}
