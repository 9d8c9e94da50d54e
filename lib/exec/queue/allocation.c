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

// The address table has only the bytes that some node asked for, so that an overrun is still found.
static void publish(const zli_graph_memory *memory, size_t asked_bytes, bool is_held) {
    zl_device *device = memory->device;
    zli_lock_acquire(&device->lock);
    zli_allocation *entry = zli_memory_entry(device, memory->start);
    entry->bytes = entry->is_graphs ? zli_max(entry->bytes, asked_bytes) : asked_bytes;
    entry->is_graphs = is_held;
    device->allocation_changes++;
    zli_lock_release(&device->lock);
}

static zl_status create(zl_device *device, size_t bytes, zli_graph_memory **memory, zl_error **error) {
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

// A block cannot grow, as its address is out. So a large one gets room for a slightly larger successor, and
// blocks that replace each other grow geometrically, which bounds their sum.
static size_t with_room(size_t bytes, const zli_graph_memory *outgrown) {
    enum { LARGE_BYTES = 1 << 20 };
    size_t roomy = bytes < LARGE_BYTES ? bytes : zli_max(bytes, bytes + bytes / 32);
    return outgrown ? zli_max(roomy, outgrown->bytes + outgrown->bytes / 2) : roomy;
}

zl_status zli_graph_memory_take(zl_device *device, size_t bytes, zli_graph_memory *spare,
                                zli_graph_memory **memory, zl_error **error) {
    if (!device || !bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "an allocation needs a device and a size");
    zl_status status = ZL_OK;
    if (spare && spare->bytes >= bytes) {
        spare->references++;
        *memory = spare;
    } else {
        size_t roomy = with_room(bytes, spare);
        if (roomy == bytes || create(device, roomy, memory, NULL))
            status = create(device, bytes, memory, error);
    }
    if (!status) publish(*memory, bytes, true);
    return status;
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

static void destroy(void *handle) {
    zli_graph_memory *memory = handle;
    publish(memory, 0, false);
    zl_memory_free(memory->start, NULL);
    free(memory);
}

// Freeing it now would wait for all the device's work, which may itself be waiting for this thread.
static void give_back(zli_graph_memory *memory) {
    zl_device *device = zli_device_retain(memory->device);
    zli_defer(device, destroy, memory);
    if (!zli_in_callback()) zli_deferred_run_if_idle(device);
    zl_device_free(device);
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
    if (is_last) give_back(memory);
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
