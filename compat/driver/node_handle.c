/* The handles of nodes. One holds its graph's slot in a table and the low bits of the node's id. No later
 * node gets that id, so a stale handle finds nothing, even when its slot has gone to another graph. */
#include "driver/failure.h"
#include "driver/graph.h"

#include <stdlib.h>

enum { SLOT_BITS = 24, MOST_SLOTS = 1 << SLOT_BITS };

typedef struct slot {
    CUgraph graph; // NULL if it is free.
    uint32_t next_free;
} slot;

static slot *slots; // The first is never used, so no handle is NULL.
static uint32_t slot_count, first_free;

static void add_slots(void) {
    uint32_t count = slot_count ? 2 * slot_count : 16;
    slot *grown = count <= MOST_SLOTS ? realloc(slots, count * sizeof *slots) : NULL;
    if (!grown) return;
    for (uint32_t i = slot_count; i < count; i++) grown[i] = (slot){.next_free = (i + 1) % count};
    first_free = slot_count ? slot_count : 1;
    slots = grown;
    slot_count = count;
}

bool zli_take_slot(CUgraph graph) {
    zli_driver_lock();
    if (!first_free) add_slots();
    graph->slot = first_free;
    if (graph->slot) {
        first_free = slots[graph->slot].next_free;
        slots[graph->slot].graph = graph;
    }
    zli_driver_unlock();
    return graph->slot;
}

void zli_free_slot(CUgraph graph) {
    if (!graph->slot) return;
    zli_driver_lock();
    slots[graph->slot] = (slot){.next_free = first_free};
    first_free = graph->slot;
    zli_driver_unlock();
}

CUgraphNode zli_node_handle(const zl_node *node) {
    if (!node) return NULL;
    const zl_node_info *info = zl_node_describe(node);
    CUgraph graph = zl_graph_describe(info->graph)->user;
    return as_pointer(info->id << SLOT_BITS | graph->slot);
}

// Ids rise from a graph's own through those of its nodes, so the bits that a handle lacks follow from the
// graph's.
static zl_node *find_node(const zl_graph *graph, uint64_t low_bits) {
    const zl_graph_info *info = zl_graph_describe(graph);
    uint64_t id = info->id + ((low_bits - info->id) & UINT64_MAX >> SLOT_BITS);
    for (size_t low = 0, high = info->node_count; low < high;) {
        size_t middle = (low + high) / 2;
        zl_node *node = zl_graph_node(graph, middle);
        uint64_t found = zl_node_describe(node)->id;
        if (found == id) return node;
        if (found < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

zl_node *zli_node(CUgraphNode handle) {
    uint64_t bits = as_address(handle), index = bits % MOST_SLOTS;
    zli_driver_lock();
    CUgraph graph = index < slot_count ? slots[index].graph : NULL;
    zl_node *node = graph ? find_node(graph->zl, bits >> SLOT_BITS) : NULL;
    zli_driver_unlock();
    return node;
}

CUresult zli_node_list(const CUgraphNode *handles, size_t count, zl_node ***nodes) {
    *nodes = NULL;
    if (!count) return CUDA_SUCCESS;
    REQUIRE_THAT(handles, "the list of nodes is NULL");
    zl_node **found = (zl_node **)calloc(count, sizeof *found);
    if (!found) return NO_HOST_MEMORY();
    for (size_t i = 0; i < count; i++) {
        found[i] = zli_node(handles[i]);
        if (found[i]) continue;
        free((void *)found);
        return FAIL(CUDA_ERROR_INVALID_VALUE, "node %zu of the list is NULL, destroyed, or no node", i);
    }
    *nodes = found;
    return CUDA_SUCCESS;
}
