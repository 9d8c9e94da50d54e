// The address table. Each device has its part, under its own lock.
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/sized.h"

#include <stdio.h>

typedef struct record {
    zli_tree_node by_start;
    zli_allocation allocation;
} record;

atomic_uint_least64_t zli_memory_losses = 1;

// One of those that overlap the range, or NULL.
static record *find(const zl_device *device, const void *start, size_t bytes) {
    uintptr_t first = (uintptr_t)start, last = first + zli_min(zli_max(bytes, 1) - 1, UINTPTR_MAX - first);
    record *found = (record *)zli_tree_at_most(&device->allocations, last);
    if (!found) return NULL;
    uintptr_t its_first = found->by_start.key;
    return its_first >= first || first - its_first < found->allocation.bytes ? found : NULL;
}

zli_allocation *zli_memory_entry(const zl_device *device, const void *address) {
    record *found = find(device, address, 1);
    return found ? &found->allocation : NULL;
}

static zl_status insert(zl_device *device, const zli_allocation *added, zl_error **error) {
    if (find(device, added->start, added->bytes))
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "the %zu bytes at %p overlap memory that is registered or allocated already",
                        added->bytes, (void *)added->start);
    record *copy = zli_malloc(sizeof *copy);
    if (!copy) return zli_out_of_memory(error);
    copy->allocation = *added;
    zli_tree_insert(&device->allocations, &copy->by_start, (uintptr_t)added->start);
    device->allocation_changes++;
    return ZL_OK;
}

static bool visit_in_order(const zli_tree_node *node, bool (*visit)(void *, const zli_allocation *),
                           void *context) {
    if (!node) return true;
    return visit_in_order(node->below, visit, context) &&
           visit(context, &((const record *)node)->allocation) && visit_in_order(node->above, visit, context);
}

bool zli_memory_each(const zl_device *device, bool (*visit)(void *context, const zli_allocation *each),
                     void *context) {
    return visit_in_order(device->allocations.root, visit, context);
}

uint64_t zli_memory_new_id(void) {
    static atomic_uint_least64_t last_id;
    return ++last_id;
}

zl_status zli_memory_add(zl_device *device, zli_allocation allocation, zl_error **error) {
    allocation.id = zli_memory_new_id();
    if (!allocation.device_start) allocation.device_start = allocation.start;
    zli_lock_acquire(&device->lock);
    zl_status status = insert(device, &allocation, error);
    zli_lock_release(&device->lock);
    if (!status) zli_device_retain(device);
    return status;
}

bool zli_memory_remove(zl_device *device, const void *start, unsigned kind_bits, zli_allocation *removed) {
    zli_lock_acquire(&device->lock);
    record *entry = find(device, start, 1);
    bool found = entry && entry->allocation.start == start && kind_bits >> entry->allocation.kind & 1;
    if (found) {
        *removed = entry->allocation;
        zli_tree_remove(&device->allocations, &entry->by_start);
        free(entry);
        zli_memory_losses++;
        device->allocation_changes++;
    }
    zli_lock_release(&device->lock);
    return found;
}

bool zli_memory_look_up(zl_device *device, const void *address, zli_allocation *found) {
    zli_lock_acquire(&device->lock);
    const zli_allocation *entry = zli_memory_entry(device, address);
    bool known = entry;
    if (known) *found = *entry;
    zli_lock_release(&device->lock);
    return known;
}

typedef struct search {
    const void *address;
    zli_allocation *found;
} search;

static bool has_address(zl_device *device, void *context) {
    const search *wanted = context;
    return zli_memory_look_up(device, wanted->address, wanted->found);
}

zl_device *zli_memory_owner(const void *address, zli_allocation *found) {
    return zli_device_search(has_address, &(search){address, found});
}

zl_status zl_memory_set_name(zl_device *device, const void *address, const char *name, zl_error **error) {
    if (!device || !name) return zli_null("the device or the name", error);
    zli_lock_acquire(&device->lock);
    zli_allocation *found = zli_memory_entry(device, address);
    bool known = found;
    if (known) snprintf(found->name, sizeof found->name, "%s", name);
    device->allocation_changes += known;
    zli_lock_release(&device->lock);
    return known ? ZL_OK
                 : zli_fail(error, ZL_ERROR_ARGUMENT, "%p is in no allocation of %s", address, device->name);
}

zl_status zl_memory_set_user(const void *address, void *user, uint64_t user_flags, zl_error **error) {
    zli_allocation found;
    zl_device *device = zli_memory_owner(address, &found);
    if (!device) return zli_fail(error, ZL_ERROR_ARGUMENT, "%p is in no allocation", address);
    zli_lock_acquire(&device->lock);
    zli_allocation *entry = zli_memory_entry(device, address);
    if (entry) {
        entry->user = user;
        entry->user_flags = user_flags;
    }
    zli_lock_release(&device->lock);
    return ZL_OK;
}

static bool describe(zl_device *device, const zli_allocation *found, zl_memory_info *info) {
    zl_memory_info whole = {sizeof whole, device,    found->kind, found->start, found->device_start,
                            found->bytes, found->id, found->pool, found->user,  found->user_flags};
    return !info || zli_write_facts(ZLI_SIZED(zl_memory_info, id), info, &whole, NULL) == ZL_OK;
}

bool zl_memory_find(const void *address, zl_memory_info *info) {
    zli_allocation found;
    zl_device *device = zli_memory_owner(address, &found);
    return device && describe(device, &found, info);
}

bool zli_memory_next(zl_device *device, const void *address, zli_allocation *found) {
    zli_lock_acquire(&device->lock);
    const record *nearest = (record *)zli_tree_after(&device->allocations, (uintptr_t)address);
    bool exists = nearest;
    if (exists) *found = nearest->allocation;
    zli_lock_release(&device->lock);
    return exists;
}

bool zl_memory_next(zl_device *device, const void *address, zl_memory_info *info) {
    zli_allocation found;
    return device && zli_memory_next(device, address, &found) && describe(device, &found, info);
}
