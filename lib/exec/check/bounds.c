// Finds what an address lies in.
#include "abi/children.h"
#include "exec/check/watcher.h"

#include <string.h>

#define POINTER(type, address) ((type *)(uintptr_t)(address)) // NOLINT(performance-no-int-to-ptr)

enum { NEAR_BYTES = 1 << 12 };

ptrdiff_t zli_find_range(const watcher *w, uint64_t address, uint64_t bytes) {
    const zli_ranges *listed = &w->check->device->services.checked;
    size_t low = 0, high = listed->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (listed->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && range_holds(listed->ranges.items[low - 1], address, bytes) ? (ptrdiff_t)low - 1 : -1;
}

// What the kernel only reads needs no shadow. An argument that points nowhere may have been an offset.
static bool may_be_written(const watcher *w, ptrdiff_t index) {
    for (uint32_t i = 0; i < w->kernel->target_count; i++) {
        uint64_t target;
        memcpy(&target, (const char *)w->check->launch->arguments + w->kernel->targets[i], sizeof target);
        ptrdiff_t found = zli_find_range(w, target, 1);
        if (found < 0 || found == index) return true;
    }
    return w->kernel->writes_anywhere;
}

// The last block that starts at or before an address in the heap. Its size is 0 if there is none.
static zli_range heap_block(const zli_heap *heap, uint64_t address) {
    const uint64_t *starts = POINTER(uint64_t, heap->starts);
    uint64_t unit = (address - heap->start) / ZLI_HEAP_UNIT_BYTES, word = unit / 64;
    uint64_t bits = __atomic_load_n(&starts[word], __ATOMIC_ACQUIRE) & UINT64_MAX >> (63 - unit % 64);
    while (!bits && word) bits = __atomic_load_n(&starts[--word], __ATOMIC_ACQUIRE);
    if (!bits) return (zli_range){0};
    uint64_t block = heap->start + (word * 64 + 63 - (uint32_t)__builtin_clzll(bits)) * ZLI_HEAP_UNIT_BYTES;
    return (zli_range){block + ZLI_HEAP_UNIT_BYTES, *POINTER(uint64_t, block)};
}

// That of the block in the cluster whose addresses are nearest.
static zli_range shared_range(const watcher *w, uint64_t address) {
    uint64_t rank = w->cluster_blocks == 1 || address < w->window ? 0 : (address - w->window) / w->stride;
    if (rank >= w->cluster_blocks) rank = w->cluster_blocks - 1;
    return (zli_range){w->window + rank * w->stride, w->shared_bytes};
}

static place locate_global(watcher *w, const zli_site *site, uint64_t address) {
    const zli_services *services = &w->check->device->services;
    const zli_runtime *runtime = services->runtime;
    if (address - runtime->heap.start < runtime->heap.unit_count * ZLI_HEAP_UNIT_BYTES)
        return (place){ZLI_REGION_HEAP, heap_block(&runtime->heap, address), true};
    zli_range workspace = {(uintptr_t)runtime->workspace, sizeof runtime->workspace};
    if (range_holds(workspace, address, 1)) return (place){ZLI_REGION_GLOBAL, workspace, true};
    const zli_child_queue *queue =
        POINTER(zli_child_queue, runtime->children); // It has children's arguments.
    if (queue && address - queue->records < queue->record_bytes)
        return (place){ZLI_REGION_GLOBAL, {queue->records, queue->record_bytes}, true};
    ptrdiff_t index = zli_find_range(w, address, 1);
    if (index < 0) return (place){ZLI_REGION_GLOBAL};
    return w->recent[site->number % RECENT_RANGES] =
               (place){ZLI_REGION_GLOBAL, services->checked.ranges.items[index], may_be_written(w, index)};
}

static place nearest(watcher *w, const zli_site *site, uint64_t address) {
    uint32_t spaces = site->flags & ZLI_SITE_SPACES;
    const place *recent = &w->recent[site->number % RECENT_RANGES];
    if (spaces & ZLI_SITE_GLOBAL && range_holds(recent->range, address, 1)) return *recent;
    zli_range shared = shared_range(w, address);
    bool is_near = address + NEAR_BYTES - shared.start < shared.bytes + 2 * (uint64_t)NEAR_BYTES;
    if (spaces == ZLI_SITE_SHARED || (spaces & ZLI_SITE_SHARED && is_near))
        return (place){ZLI_REGION_SHARED, shared, true};
    zli_range local = {w->block->local_start, w->block->local_bytes};
    if (spaces == ZLI_SITE_LOCAL || (spaces & ZLI_SITE_LOCAL && range_holds(local, address, 1)))
        return (place){ZLI_REGION_LOCAL, local};
    zli_range arguments = {(uintptr_t)w->block->arguments, w->block->argument_bytes};
    if (spaces == ZLI_SITE_ARGUMENTS || (spaces & ZLI_SITE_ARGUMENTS && range_holds(arguments, address, 1)))
        return (place){ZLI_REGION_ARGUMENTS, arguments};
    return locate_global(w, site, address);
}

bool zli_locate(watcher *w, const zli_site *site, uint64_t address, uint64_t bytes, place *found) {
    *found = nearest(w, site, address);
    return range_holds(found->range, address, bytes);
}
