// Allocations, and the table that knows them by address.
#include "exec/device.h"

#include "support/memory.h"
#include "support/sized.h"

#include <stdio.h>
#include <string.h>

// The count of allocations that start at or before the address.
static size_t position(const zl_device *device, const void *address) {
    size_t low = 0, high = device->allocations.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)device->allocations.items[middle].start <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const zli_allocation *allocation, const void *address) {
    return (uintptr_t)address - (uintptr_t)allocation->start < allocation->bytes;
}

static zl_status insert(zl_device *device, const zli_allocation *added, zl_error **error) {
    if (!ZLI_RESERVE(&device->allocations, 1)) return zli_out_of_memory(error);
    size_t at = position(device, added->start), count = device->allocations.count;
    zli_allocation *items = device->allocations.items;
    if ((at && holds(&items[at - 1], added->start)) || (at < count && holds(added, items[at].start)))
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "the %zu bytes at %p overlap memory that is registered or "
                        "allocated already",
                        added->bytes, (void *)added->start);
    memmove(&items[at + 1], &items[at], (count - at) * sizeof *items);
    items[at] = *added;
    device->allocations.count++;
    device->allocation_changes++;
    return ZL_OK;
}

zl_status zli_memory_add(zl_device *device, zli_allocation allocation, zl_error **error) {
    static atomic_uint_least64_t last_id;
    allocation.id = ++last_id;
    if (!allocation.device_start) allocation.device_start = allocation.start;
    pthread_mutex_lock(&device->lock);
    zl_status status = insert(device, &allocation, error);
    pthread_mutex_unlock(&device->lock);
    if (!status) zli_device_retain(device);
    return status;
}

bool zli_memory_remove(zl_device *device, const void *start, unsigned kind_bits, zli_allocation *removed) {
    pthread_mutex_lock(&device->lock);
    size_t at = position(device, start);
    zli_allocation *items = device->allocations.items;
    bool found = at && items[at - 1].start == start && kind_bits >> items[at - 1].kind & 1;
    if (found) {
        *removed = items[at - 1];
        memmove(&items[at - 1], &items[at], (device->allocations.count-- - at) * sizeof *items);
        device->allocation_changes++;
    }
    pthread_mutex_unlock(&device->lock);
    return found;
}

bool zli_memory_look_up(zl_device *device, const void *address, zli_allocation *found) {
    pthread_mutex_lock(&device->lock);
    size_t at = position(device, address);
    bool known = at && holds(&device->allocations.items[at - 1], address);
    if (known) *found = device->allocations.items[at - 1];
    pthread_mutex_unlock(&device->lock);
    return known;
}

zl_status zli_memory_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, const char *parameter,
                              void **memory, zl_error **error) {
    *memory = NULL;
    if (!bytes) return ZL_OK;
    void *start = NULL;
    zl_status status = device->backend->allocate(device, kind, bytes, &start, error);
    if (status) return status;
    status = zli_memory_add(
        device, (zli_allocation){start, .bytes = bytes, .kind = kind, .parameter = parameter}, error);
    if (status)
        device->backend->release(device, kind, start);
    else
        *memory = start;
    return status;
}

zl_status zl_memory_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, void **memory,
                             zl_error **error) {
    if (memory) *memory = NULL;
    if (!device || !memory) return zli_null("the device or the output", error);
    if ((unsigned)kind > ZL_MEMORY_MANAGED)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "memory of kind %d cannot be allocated", (int)kind);
    return zli_memory_allocate(device, kind, bytes, NULL, memory, error);
}

typedef struct search {
    const void *address;
    zli_allocation found;
} search;

static bool take_allocation(zl_device *device, void *context) {
    search *wanted = context;
    unsigned kinds = 1U << ZL_MEMORY_DEVICE | 1U << ZL_MEMORY_PINNED | 1U << ZL_MEMORY_MANAGED;
    return zli_memory_remove(device, wanted->address, kinds, &wanted->found);
}

static bool has_address(zl_device *device, void *context) {
    search *wanted = context;
    return zli_memory_look_up(device, wanted->address, &wanted->found);
}

zl_device *zli_memory_owner(const void *address, zli_allocation *found) {
    search wanted = {.address = address};
    zl_device *device = zli_device_search(has_address, &wanted);
    *found = wanted.found;
    return device;
}

void zli_memory_free_idle(zl_device *device, void *memory) {
    zli_allocation removed;
    if (!zli_memory_remove(device, memory, 1U << ZL_MEMORY_DEVICE, &removed)) return;
    device->backend->release(device, removed.kind, memory);
    zl_device_free(device);
}

static void release(zl_device *device, const zli_allocation *allocation) {
    zl_device_drain(device);
    device->backend->release(device, allocation->kind, allocation->start);
    zl_device_free(device);
}

zl_status zl_memory_free(void *memory, zl_error **error) {
    if (!memory) return ZL_OK;
    search wanted = {.address = memory};
    zl_device *device = zli_device_search(take_allocation, &wanted);
    if (!device)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "%p is not an address from zl_memory_allocate, or it was freed "
                        "already",
                        memory);
    release(device, &wanted.found);
    return ZL_OK;
}

zl_status zl_memory_register(zl_device *device, void *host, size_t bytes, void **device_address,
                             zl_error **error) {
    if (device_address) *device_address = NULL;
    if (!device || !host) return zli_null("the device or the memory", error);
    if (!bytes || bytes > UINTPTR_MAX - (uintptr_t)host)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%zu bytes at %p cannot be registered", bytes, host);
    // The entry comes first, so that an overlap is refused in the same way on every device.
    zli_allocation entry = {host, .bytes = bytes, .kind = ZL_MEMORY_REGISTERED};
    zl_status status = zli_memory_add(device, entry, error);
    if (status) return status;
    void *address = NULL;
    status = device->backend->attach(device, host, bytes, &address, error);
    if (status) {
        if (zli_memory_remove(device, host, 1U << ZL_MEMORY_REGISTERED, &entry)) zl_device_free(device);
        return status;
    }
    pthread_mutex_lock(&device->lock);
    device->allocations.items[position(device, host) - 1].device_start = address;
    pthread_mutex_unlock(&device->lock);
    if (device_address) *device_address = address;
    return ZL_OK;
}

zl_status zl_memory_unregister(zl_device *device, void *host, zl_error **error) {
    if (!device) return zli_null("the device", error);
    zli_allocation removed;
    if (!zli_memory_remove(device, host, 1U << ZL_MEMORY_REGISTERED, &removed))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "no registered memory starts at %p", host);
    release(device, &removed);
    return ZL_OK;
}

zl_status zl_memory_set_name(zl_device *device, const void *address, const char *name, zl_error **error) {
    if (!device || !name) return zli_null("the device or the name", error);
    pthread_mutex_lock(&device->lock);
    size_t at = position(device, address);
    zli_allocation *found = at ? &device->allocations.items[at - 1] : NULL;
    bool known = found && holds(found, address);
    if (known) snprintf(found->name, sizeof found->name, "%s", name);
    device->allocation_changes += known;
    pthread_mutex_unlock(&device->lock);
    return known ? ZL_OK
                 : zli_fail(error, ZL_ERROR_ARGUMENT, "%p is in no allocation of %s", address, device->name);
}

bool zl_memory_find(const void *address, zl_memory_info *info) {
    zli_allocation found;
    zl_device *device = zli_memory_owner(address, &found);
    if (!device || !info) return device;
    zl_memory_info whole = {sizeof whole,       device,      found.kind, found.start,
                            found.device_start, found.bytes, found.id};
    return zli_write_facts(ZLI_SIZED(zl_memory_info, id), info, &whole, NULL) == ZL_OK;
}
