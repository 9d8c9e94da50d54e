// The memory of graphs' allocation nodes.
#include "exec/queue/graph.h"

#include "support/memory.h"
#include "support/sized.h"

static zli_lock lock; // Guards the tree, and the devices' figures.
static zli_tree tree; // Of zli_graph_memory, by address.
static atomic_size_t tree_count;

static void enter(zli_graph_memory *memory) {
    zl_graph_memory_info *figures = &memory->device->graph_memory;
    zli_lock_acquire(&lock);
    zli_tree_insert(&tree, &memory->by_start, (uintptr_t)memory->start);
    tree_count++;
    figures->bytes += memory->bytes;
    figures->greatest_bytes = zli_max(figures->greatest_bytes, figures->bytes);
    zli_lock_release(&lock);
}

zl_status zli_graph_memory_create(zl_device *device, size_t bytes, zli_graph_memory **memory,
                                  zl_error **error) {
    if (!device || !bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "an allocation needs a device and a size");
    zli_graph_memory *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zli_graph_memory){.bytes = bytes, .device = device, .references = 1};
    zl_status status = zl_memory_allocate(device, ZL_MEMORY_DEVICE, bytes, &made->start, error);
    if (status) {
        free(made);
        return status;
    }
    enter(made);
    *memory = made;
    return ZL_OK;
}

zl_status zli_graph_memory_find(const void *start, zli_graph_memory **memory, zl_error **error) {
    zli_lock_acquire(&lock);
    zli_tree_node *node = zli_tree_at_most(&tree, (uintptr_t)start);
    bool found = node && node->key == (uintptr_t)start;
    *memory = found ? (zli_graph_memory *)node : NULL;
    if (found) (*memory)->references++;
    zli_lock_release(&lock);
    return found ? ZL_OK : zli_fail(error, ZL_ERROR_ARGUMENT, "no node of a graph allocates %p", start);
}

void zli_graph_memory_release(zli_graph_memory *memory) {
    if (!memory) return;
    zli_lock_acquire(&lock);
    bool is_last = --memory->references == 0;
    if (is_last) {
        zli_tree_remove(&tree, &memory->by_start);
        tree_count--;
        memory->device->graph_memory.bytes -= memory->bytes;
    }
    zli_lock_release(&lock);
    if (!is_last) return;
    zl_memory_free(memory->start, NULL);
    free(memory);
}

// The caller has a reference of its own, so this never drops the last.
bool zli_graph_memory_mark(zli_graph_memory *memory, bool is_allocated) {
    bool was_allocated = atomic_exchange(&memory->is_allocated, is_allocated);
    if (is_allocated && !was_allocated) memory->references++;
    if (was_allocated && !is_allocated) memory->references--;
    return was_allocated;
}

bool zl_is_graph_memory(const void *address) {
    zli_graph_memory *memory = NULL;
    if (!tree_count || zli_graph_memory_find(address, &memory, NULL)) return false;
    zli_graph_memory_release(memory);
    return true;
}

zl_status zl_graph_memory(zl_device *device, bool reset, zl_graph_memory_info *info, zl_error **error) {
    if (!device || !info) return zli_null("the device or the output", error);
    zli_lock_acquire(&lock);
    if (reset) device->graph_memory.greatest_bytes = device->graph_memory.bytes;
    zl_graph_memory_info figures = device->graph_memory;
    zli_lock_release(&lock);
    return zli_write_facts(ZLI_SIZED(zl_graph_memory_info, greatest_bytes), info, &figures, error);
}
