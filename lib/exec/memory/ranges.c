// The list of memory that checked kernels may use. They run only on the CPU, and so read it where it lies.
#include "exec/device/device.h"

#include "support/memory.h"

#include <stdio.h>

static bool add(zli_ranges *checked, const void *start, uint64_t bytes, const char *what, const char *name) {
    char text[256];
    size_t length = zli_min((size_t)snprintf(text, sizeof text, "%s%s", what, name), sizeof text - 1);
    const char *copy = *name ? zli_arena_copy(&checked->arena, text, length) : what;
    return !bytes || (copy && ZLI_PUSH(&checked->ranges, (zli_range){(uintptr_t)start, bytes}) &&
                      ZLI_PUSH(&checked->names, copy));
}

static int by_offset(const void *a, const void *b) {
    uint64_t first = ((const zli_global *)a)->offset, second = ((const zli_global *)b)->offset;
    return (first > second) - (first < second);
}

static bool add_variables(zli_ranges *checked, const char *state, const zl_code *code) {
    zli_global *sorted = zli_calloc(code->global_count, sizeof *sorted);
    if (!sorted) return false;
    for (uint32_t i = 0; i < code->global_count; i++) sorted[i] = code->globals[i];
    qsort(sorted, code->global_count, sizeof *sorted, by_offset);
    bool whole = true;
    for (uint32_t i = 0; i < code->global_count && whole; i++)
        whole = add(checked, state + sorted[i].offset, sorted[i].size, "the variable ", sorted[i].name);
    free(sorted);
    return whole;
}

// Mappings that touch are one range to a kernel.
static bool add_mapping(zli_ranges *checked, const zli_allocation *each) {
    static const char what[] = "mapped memory";
    if (!each->readers) return true;
    size_t count = checked->ranges.count;
    zli_range *last =
        count && checked->names.items[count - 1] == what ? &checked->ranges.items[count - 1] : NULL;
    if (!last || last->start + last->bytes != (uintptr_t)each->start)
        return add(checked, each->start, each->bytes, what, "");
    last->bytes += each->bytes;
    return true;
}

static bool add_allocation(void *context, const zli_allocation *each) {
    zli_ranges *checked = context;
    if (each->kind == ZL_MEMORY_MAPPED) return add_mapping(checked, each);
    if (each->variables) return add_variables(checked, each->start, each->variables);
    if (*each->name) return add(checked, each->start, each->bytes, "the array ", each->name);
    if (each->parameter) return add(checked, each->start, each->bytes, "the array for ", each->parameter);
    return add(checked, each->start, each->bytes,
               each->kind == ZL_MEMORY_REGISTERED ? "a host array" : "a buffer", "");
}

void zli_ranges_free(zli_ranges *checked) {
    ZLI_VECTOR_FREE(&checked->ranges);
    ZLI_VECTOR_FREE(&checked->names);
    zli_arena_free(&checked->arena);
}

bool zli_ranges_list(zl_device *device, zli_ranges *listed) {
    zli_lock_acquire(&device->lock);
    listed->changes = device->allocation_changes;
    bool whole = zli_memory_each(device, add_allocation, listed);
    zli_lock_release(&device->lock);
    return whole;
}

zl_status zli_ranges_await(zl_device *device, zl_error **error) {
    zli_lock_acquire(&device->services.lock);
    bool stale = device->allocation_changes != device->services.checked.changes;
    zli_lock_release(&device->services.lock);
    return stale ? zli_await(&(zli_goal){device}, error) : ZL_OK;
}

zl_status zli_ranges_update(zl_device *device, zl_error **error) {
    zli_services *services = &device->services;
    if (device->allocation_changes == services->checked.changes) return ZL_OK;
    zli_ranges listed = {0};
    bool whole = zli_ranges_list(device, &listed);
    // Running kernels read the old list. No checked one can be queued meanwhile, as that takes the lock.
    zl_status status = whole ? device->backend->drain(device, error) : zli_out_of_memory(error);
    zli_ranges_free(status ? &listed : &services->checked);
    if (status) return status;
    services->checked = listed;
    services->runtime->ranges = (uintptr_t)listed.ranges.items;
    services->runtime->range_count = (uint32_t)listed.ranges.count;
    return ZL_OK;
}
