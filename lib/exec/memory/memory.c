// Allocating, registering and freeing memory.
#include "exec/device/device.h"

enum { MOST_DEFERRED = 64 }; // So that a host that frees only in callbacks does not fill a GPU.

zl_status zli_memory_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, const char *parameter,
                              void **memory, zl_error **error) {
    *memory = NULL;
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!bytes) return ZL_OK;
    void *start = NULL;
    if (device->deferred_count >= MOST_DEFERRED) zl_device_try_drain(device, NULL);
    bool may_retry = device->deferred_count; // The frees that were put off may make room.
    zl_status status = device->backend->allocate(device, kind, bytes, &start, may_retry ? NULL : error);
    if (status && may_retry) {
        zl_device_try_drain(device, NULL);
        status = device->backend->allocate(device, kind, bytes, &start, error);
    }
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

static bool has_allocation(zl_device *device, void *context) {
    search *wanted = context;
    return zli_memory_look_up(device, wanted->address, &wanted->found) &&
           wanted->found.start == wanted->address && wanted->found.kind <= ZL_MEMORY_MANAGED &&
           !wanted->found.is_released;
}

static void release_idle(zl_device *device, const zli_allocation *allocation) {
    device->backend->release(device, allocation->kind, allocation->start);
    if (allocation->forget) allocation->forget(allocation);
    zl_device_free(device);
}

void zli_memory_free_idle(zl_device *device, void *memory) {
    zli_allocation removed;
    if (zli_memory_remove(device, memory, 1U << ZL_MEMORY_DEVICE, &removed)) release_idle(device, &removed);
}

static void release(zl_device *device, const zli_allocation *allocation) {
    zl_device_drain(device);
    release_idle(device, allocation);
}

typedef struct remaining {
    zl_device_kind kind;
    uint64_t taken[4]; // A bit for each device, by index.
} remaining;

// The list of open devices is locked, and guards the references.
static bool take_remaining(zl_device *device, void *context) {
    remaining *left = context;
    uint64_t *word = &left->taken[device->info.index / 64 % 4], bit = UINT64_C(1) << device->info.index % 64;
    if (device->info.kind != left->kind || *word & bit) return false;
    *word |= bit;
    device->references++;
    return true;
}

bool zli_drain_kind(zl_device_kind kind) {
    remaining left = {.kind = kind};
    bool may_wait = true;
    for (zl_device *each; may_wait && (each = zli_device_search(take_remaining, &left));) {
        may_wait = !zli_must_defer_free(each);
        if (may_wait) zl_device_drain(each);
        zl_device_free(each);
    }
    return may_wait;
}

static void free_memory(void *memory) { zl_memory_free(memory, NULL); }

void zli_memory_free_later(zl_device *device, void *memory) {
    if (memory) zli_defer(device, free_memory, memory);
}

zl_status zl_memory_free(void *memory, zl_error **error) {
    if (!memory) return ZL_OK;
    search wanted = {.address = memory};
    zl_device *device = zli_device_search(has_allocation, &wanted);
    if (device && wanted.found.is_graphs)
        return zli_hint(error, zli_fail(error, ZL_ERROR_ARGUMENT, "a node of a graph allocates %p", memory),
                        "free it with ZL_COMMAND_FREE");
    if (device && zli_must_defer_free(device)) {
        zli_memory_free_later(device, memory);
        return ZL_OK;
    }
    unsigned kinds = 1U << ZL_MEMORY_DEVICE | 1U << ZL_MEMORY_PINNED | 1U << ZL_MEMORY_MANAGED;
    if (!device || !zli_memory_remove(device, memory, kinds, &wanted.found))
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "%p is not an address from zl_memory_allocate, or it was freed already", memory);
    release(device, &wanted.found);
    return ZL_OK;
}

zl_status zl_memory_register(zl_device *device, void *host, size_t bytes, void **device_address,
                             zl_error **error) {
    if (device_address) *device_address = NULL;
    if (!device || !host) return zli_null("the device or the memory", error);
    if (!bytes || bytes > UINTPTR_MAX - (uintptr_t)host)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%zu bytes at %p cannot be registered", bytes, host);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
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
    zli_lock_acquire(&device->lock);
    zli_allocation *added = zli_memory_entry(device, host);
    if (added) added->device_start = address;
    zli_lock_release(&device->lock);
    if (device_address) *device_address = address;
    return ZL_OK;
}

zl_status zl_memory_unregister(zl_device *device, void *host, zl_error **error) {
    if (!device) return zli_null("the device", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (zli_must_defer_free(device))
        return zli_fail(error, ZL_ERROR_INTERRUPTED, "the wait was interrupted, and %p is still registered",
                        host);
    zli_allocation removed;
    if (!zli_memory_remove(device, host, 1U << ZL_MEMORY_REGISTERED, &removed))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "no registered memory starts at %p", host);
    release(device, &removed);
    return ZL_OK;
}
