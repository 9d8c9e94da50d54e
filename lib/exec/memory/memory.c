// Allocations, and the table that knows them by address.
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/sized.h"

#include <search.h>
#include <stdio.h>

enum { MOST_DEFERRED = 64 }; // So that a host that frees only in callbacks does not fill a GPU.

// Ranges that overlap are equal.
static int by_address(const void *a, const void *b) {
    const zli_allocation *left = a, *right = b;
    uintptr_t left_start = (uintptr_t)left->start, right_start = (uintptr_t)right->start;
    if (left_start < right_start) return right_start - left_start < left->bytes ? 0 : -1;
    return left_start - right_start >= right->bytes;
}

// The allocation that holds the address, or NULL.
static zli_allocation *find(const zl_device *device, const void *address) {
    zli_allocation key; // The rest is never read.
    key.start = (char *)address;
    key.bytes = 1;
    zli_allocation **node = (zli_allocation **)tfind(&key, &device->allocations, by_address);
    return node ? *node : NULL;
}

static zl_status insert(zl_device *device, const zli_allocation *added, zl_error **error) {
    zli_allocation *copy = zli_malloc(sizeof *copy);
    if (!copy) return zli_out_of_memory(error);
    *copy = *added;
    zli_allocation **node = (zli_allocation **)tsearch(copy, &device->allocations, by_address);
    if (node && *node == copy) {
        device->allocation_changes++;
        return ZL_OK;
    }
    free(copy);
    if (!node) return zli_out_of_memory(error);
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "the %zu bytes at %p overlap memory that is registered or allocated already",
                    added->bytes, (void *)added->start);
}

typedef struct walk {
    bool (*visit)(void *context, const zli_allocation *each);
    void *context;
    bool goes_on;
} walk;

static void visit_node(const void *node, VISIT when, void *context) {
    walk *in = context;
    if (in->goes_on && (when == postorder || when == leaf))
        in->goes_on = in->visit(in->context, *(const zli_allocation *const *)node);
}

bool zli_memory_each(const zl_device *device, bool (*visit)(void *context, const zli_allocation *each),
                     void *context) {
    walk all = {visit, context, true};
    twalk_r(device->allocations, visit_node, &all);
    return all.goes_on;
}

zl_status zli_memory_add(zl_device *device, zli_allocation allocation, zl_error **error) {
    static atomic_uint_least64_t last_id;
    allocation.id = ++last_id;
    if (!allocation.device_start) allocation.device_start = allocation.start;
    zli_lock_acquire(&device->lock);
    zl_status status = insert(device, &allocation, error);
    zli_lock_release(&device->lock);
    if (!status) zli_device_retain(device);
    return status;
}

bool zli_memory_remove(zl_device *device, const void *start, unsigned kind_bits, zli_allocation *removed) {
    zli_lock_acquire(&device->lock);
    zli_allocation *entry = find(device, start);
    bool found = entry && entry->start == start && kind_bits >> entry->kind & 1;
    if (found) {
        *removed = *entry;
        tdelete(entry, &device->allocations, by_address);
        free(entry);
        device->allocation_changes++;
    }
    zli_lock_release(&device->lock);
    return found;
}

bool zli_memory_look_up(zl_device *device, const void *address, zli_allocation *found) {
    zli_lock_acquire(&device->lock);
    const zli_allocation *entry = find(device, address);
    bool known = entry;
    if (known) *found = *entry;
    zli_lock_release(&device->lock);
    return known;
}

zl_status zli_memory_allocate(zl_device *device, zl_memory_kind kind, size_t bytes, const char *parameter,
                              void **memory, zl_error **error) {
    *memory = NULL;
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!bytes) return ZL_OK;
    void *start = NULL;
    if (device->deferred_count >= MOST_DEFERRED) zl_device_try_drain(device, NULL);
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

static bool has_address(zl_device *device, void *context) {
    search *wanted = context;
    return zli_memory_look_up(device, wanted->address, &wanted->found);
}

static bool has_allocation(zl_device *device, void *context) {
    const search *wanted = context;
    return has_address(device, context) && wanted->found.start == wanted->address &&
           wanted->found.kind <= ZL_MEMORY_MANAGED;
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

static void free_memory(void *memory) { zl_memory_free(memory, NULL); }

void zli_memory_free_later(zl_device *device, void *memory) {
    if (memory) zli_defer(device, free_memory, memory);
}

zl_status zl_memory_free(void *memory, zl_error **error) {
    if (!memory) return ZL_OK;
    search wanted = {.address = memory};
    zl_device *device = zli_device_search(has_allocation, &wanted);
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
    zli_allocation *added = find(device, host);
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

zl_status zl_memory_set_name(zl_device *device, const void *address, const char *name, zl_error **error) {
    if (!device || !name) return zli_null("the device or the name", error);
    zli_lock_acquire(&device->lock);
    zli_allocation *found = find(device, address);
    bool known = found;
    if (known) snprintf(found->name, sizeof found->name, "%s", name);
    device->allocation_changes += known;
    zli_lock_release(&device->lock);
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
