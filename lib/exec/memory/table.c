// The address table. Each device has its part, under its own lock.
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/sized.h"

#include <search.h>
#include <stdio.h>

// Ranges that overlap are equal.
static int by_address(const void *a, const void *b) {
    const zli_allocation *left = a, *right = b;
    uintptr_t left_start = (uintptr_t)left->start, right_start = (uintptr_t)right->start;
    if (left_start < right_start) return right_start - left_start < left->bytes ? 0 : -1;
    return left_start - right_start >= right->bytes;
}

zli_allocation *zli_memory_entry(const zl_device *device, const void *address) {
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
    zli_allocation *entry = zli_memory_entry(device, start);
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

typedef struct successor {
    uintptr_t address;
    const zli_allocation **nearest;
} successor;

// It never finds a match, so the search goes down to a leaf, and passes the nearest record on its way.
static int note_nearest(const void *key, const void *entry) {
    const successor *wanted = key;
    if ((uintptr_t)((const zli_allocation *)entry)->start <= wanted->address) return 1;
    *wanted->nearest = entry;
    return -1;
}

bool zl_memory_next(zl_device *device, const void *address, zl_memory_info *info) {
    if (!device) return false;
    const zli_allocation *nearest = NULL;
    zli_lock_acquire(&device->lock);
    (void)tfind(&(successor){(uintptr_t)address, &nearest}, &device->allocations, note_nearest);
    bool found = nearest && describe(device, nearest, info);
    zli_lock_release(&device->lock);
    return found;
}
