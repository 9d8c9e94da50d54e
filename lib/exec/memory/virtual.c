/* Virtual memory. Each mapping is a record in the address table of the device that has its memory. A
 * reservation is no memory, so it lies in a tree of its own, with the device that made it. */
#include "exec/device/device.h"

#include "support/memory.h"
#include "support/sized.h"

#include <inttypes.h>

enum { MOST_DEVICES = 64 }; // A mapping has a bit for each.

typedef struct range {
    char *start;
    size_t bytes;
} range;

static char *end_of(const zli_allocation *mapping) { return mapping->start + mapping->bytes; }

static uint64_t bit_of(const zl_device *device) {
    return device->info.index < MOST_DEVICES ? UINT64_C(1) << device->info.index : 0;
}

static zl_status check_device(const zl_device *device, zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (device->info.mapping_granularity && bit_of(device)) return ZL_OK;
    return zli_hint(error, zli_fail(error, ZL_ERROR_UNSUPPORTED, "%s has no virtual memory", device->name),
                    "an AMD GPU needs HIP 6.1 or later, and a driver that supports it");
}

static zl_status check_range(const zl_device *device, const void *address, size_t bytes, zl_error **error) {
    zl_status status = check_device(device, error);
    if (status) return status;
    uint64_t granularity = device->info.mapping_granularity;
    if (bytes && ((uintptr_t)address | bytes) % granularity == 0 && bytes <= UINTPTR_MAX - (uintptr_t)address)
        return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "the size, %zu, and the address must be multiples of %" PRIu64 ", and the size not 0",
                    bytes, granularity);
}

// ---- Reservations

typedef struct reservation {
    zli_tree_node node; // By start.
    range range;
} reservation;

// It wants the lock held.
static reservation *reservation_at(const zl_device *device, const char *address) {
    reservation *found = (reservation *)zli_tree_at_most(&device->reservations, (uintptr_t)address);
    return found && (uintptr_t)address - found->node.key < found->range.bytes ? found : NULL;
}

// Replaces the range with the reservation that holds its start.
static bool has_reservation(zl_device *device, void *context) {
    range *wanted = context;
    zli_lock_acquire(&device->lock);
    const reservation *found = reservation_at(device, wanted->start);
    bool exists = found;
    if (exists) *wanted = found->range;
    zli_lock_release(&device->lock);
    return exists;
}

static zl_device *find_reservation(const void *address, range *found) {
    *found = (range){(char *)address, 1};
    return zli_device_search(has_reservation, found);
}

bool zl_address_find(const void *address, void **start, size_t *bytes) {
    range found;
    if (!find_reservation(address, &found)) return false;
    if (start) *start = found.start;
    if (bytes) *bytes = found.bytes;
    return true;
}

// The range may span reservations that touch. It gives the device of the first.
static zl_status check_reserved(char *address, size_t bytes, zl_device **device, zl_error **error) {
    range found;
    *device = find_reservation(address, &found);
    zl_status status = *device ? check_range(*device, address, bytes, error) : ZL_OK;
    if (status) return status;
    const zl_device *each = *device;
    while (each && each->backend == (*device)->backend) {
        if (found.start + found.bytes >= address + bytes) return ZL_OK;
        each = find_reservation(found.start + found.bytes, &found);
    }
    zli_fail(error, ZL_ERROR_ARGUMENT, "the %zu bytes at %p are not all reserved", bytes, (void *)address);
    return ZL_ERROR_ARGUMENT;
}

zl_status zl_address_reserve(zl_device *device, size_t bytes, size_t alignment, void *wanted, void **address,
                             zl_error **error) {
    if (address) *address = NULL;
    if (!device || !address) return zli_null("the device or the output", error);
    zl_status status = check_range(device, wanted, bytes, error);
    if (status) return status;
    if (alignment & (alignment - 1))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the alignment, %zu, is not a power of two", alignment);
    reservation *added = zli_malloc(sizeof *added);
    if (!added) return zli_out_of_memory(error);
    void *start = NULL;
    alignment = zli_max(alignment, device->info.mapping_granularity);
    status = device->backend->mapping->reserve(device, bytes, alignment, wanted, &start, error);
    if (status) {
        free(added);
        return status;
    }
    added->range = (range){start, bytes};
    zli_lock_acquire(&device->lock);
    zli_tree_insert(&device->reservations, &added->node, (uintptr_t)start);
    zli_lock_release(&device->lock);
    zli_device_retain(device);
    *address = start;
    return ZL_OK;
}

typedef struct search {
    range within;
    zl_device *owner;
    zli_allocation *found;
} search;

static bool note_lowest_mapping(zl_device *device, void *context) {
    search *wanted = context;
    range *within = &wanted->within;
    zli_allocation each;
    bool exists =
        zli_memory_look_up(device, within->start, &each) ||
        (zli_memory_next(device, within->start, &each) && each.start < within->start + within->bytes);
    if (exists && each.kind == ZL_MEMORY_MAPPED && (!wanted->owner || each.start < wanted->found->start)) {
        wanted->owner = device;
        *wanted->found = each;
    }
    return false;
}

// The lowest mapping, of any device, that overlaps the addresses from `start` up to `end`.
static zl_device *first_mapping(char *start, const char *end, zli_allocation *found) {
    search wanted = {{start, (size_t)(end - start)}, .found = found};
    if (start < end) zli_device_search(note_lowest_mapping, &wanted);
    return wanted.owner;
}

zl_status zl_address_free(void *address, size_t bytes, zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    range found;
    zli_allocation mapping;
    zl_device *device = find_reservation(address, &found);
    if (!device || found.start != address || found.bytes != bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "no reservation of %zu bytes starts at %p", bytes, address);
    if (first_mapping(found.start, found.start + bytes, &mapping))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "memory is still mapped at %p", (void *)mapping.start);
    zli_lock_acquire(&device->lock);
    reservation *removed = reservation_at(device, address);
    if (removed) zli_tree_remove(&device->reservations, &removed->node);
    zli_lock_release(&device->lock);
    if (!removed) return zli_fail(error, ZL_ERROR_ARGUMENT, "another thread has freed %p", address);
    free(removed);
    device->backend->mapping->unreserve(device, address, bytes);
    zl_device_free(device);
    return ZL_OK;
}

// ---- Physical memory

// It imports the descriptor, unless that is negative.
static zl_status make_physical(zl_physical_info info, int descriptor, zl_physical **physical,
                               zl_error **error) {
    zl_physical *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_physical){info, .references = 1};
    const zli_mapping_backend *backend = info.device->backend->mapping;
    zl_status status =
        descriptor < 0 ? backend->create(made, error) : backend->import(made, descriptor, error);
    if (status) {
        free(made);
        return status;
    }
    zli_device_retain(info.device);
    *physical = made;
    return ZL_OK;
}

zl_status zl_physical_create(zl_device *device, size_t bytes, const zl_physical_options *options,
                             zl_physical **physical, zl_error **error) {
    if (physical) *physical = NULL;
    if (!device || !physical) return zli_null("the device or the output", error);
    zl_physical_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_physical_options, exportable), options, &chosen, error);
    if (!status) status = check_range(device, NULL, bytes, error);
    if (status) return status;
    if (bytes > device->info.memory_bytes)
        return zli_fail(error, ZL_ERROR_MEMORY,
                        "cannot allocate %zu bytes on %s, which has %" PRIu64 " in all", bytes, device->name,
                        device->info.memory_bytes);
    zl_physical_info info = {sizeof info, device, bytes, chosen.exportable};
    return make_physical(info, -1, physical, error);
}

zl_status zl_physical_import(zl_device *device, int descriptor, zl_physical **physical, zl_error **error) {
    if (physical) *physical = NULL;
    if (!device || !physical) return zli_null("the device or the output", error);
    if (descriptor < 0) return zli_fail(error, ZL_ERROR_ARGUMENT, "%d is not a file descriptor", descriptor);
    zl_status status = check_device(device, error);
    zl_physical_info info = {sizeof info, .device = device};
    return status ? status : make_physical(info, descriptor, physical, error);
}

zl_status zl_physical_export(zl_physical *physical, int *descriptor, zl_error **error) {
    if (descriptor) *descriptor = -1;
    if (!physical || !descriptor) return zli_null("the memory or the output", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!physical->info.exportable)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the memory was not created as exportable");
    return physical->info.device->backend->mapping->export(physical, descriptor, error);
}

zl_status zl_physical_retain(const void *address, zl_physical **physical, zl_error **error) {
    if (!physical) return zli_null("the output", error);
    *physical = NULL;
    zli_allocation found;
    zl_device *owner = zli_memory_owner(address, &found);
    if (!owner || found.kind != ZL_MEMORY_MAPPED)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "nothing is mapped at %p", address);
    zli_device_retain(owner);
    *physical = found.record;
    (*physical)->references++;
    return ZL_OK;
}

const zl_physical_info *zl_physical_describe(const zl_physical *physical) {
    return physical ? &physical->info : NULL;
}

static void free_physical(void *physical) { zl_physical_free(physical); }

void zl_physical_free(zl_physical *physical) {
    if (!physical) return;
    zl_device *device = physical->info.device;
    if (zli_in_callback()) {
        zli_defer(device, free_physical, physical);
        return;
    }
    if (--physical->references == 0) {
        device->backend->mapping->destroy(physical);
        free(physical);
    }
    zl_device_free(device);
}

// ---- Mappings

zl_status zl_memory_map(void *address, size_t bytes, zl_physical *physical, zl_error **error) {
    if (!physical) return zli_null("the memory", error);
    zl_device *device = physical->info.device, *reserver = NULL;
    zl_status status = check_reserved(address, bytes, &reserver, error);
    if (status) return status;
    if (reserver->backend != device->backend)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "the addresses are reserved for %s, and the memory is on %s", reserver->name,
                        device->name);
    if (physical->info.bytes && bytes != physical->info.bytes)
        return zli_fail(error, ZL_ERROR_UNSUPPORTED, "cannot map %zu bytes of memory that has %zu", bytes,
                        physical->info.bytes);
    zli_allocation entry;
    if (first_mapping(address, (char *)address + bytes, &entry))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "memory is mapped at %p already", (void *)entry.start);
    entry = (zli_allocation){address, .bytes = bytes, .kind = ZL_MEMORY_MAPPED, .record = physical};
    status = zli_memory_add(device, entry, error);
    if (status) return status;
    physical->references++;
    status = device->backend->mapping->map(physical, address, bytes, error);
    if (status && zli_memory_remove(device, address, 1U << ZL_MEMORY_MAPPED, &entry))
        zl_physical_free(physical);
    return status;
}

static zl_status check_whole_mappings(char *start, size_t bytes, bool allows_gaps, zl_error **error) {
    zl_device *reserver = NULL;
    zl_status status = check_reserved(start, bytes, &reserver, error);
    if (status) return status;
    char *at = start, *end = start + bytes;
    for (zli_allocation each; first_mapping(at, end, &each); at = end_of(&each)) {
        if (each.start < start || end_of(&each) > end)
            return zli_fail(error, ZL_ERROR_ARGUMENT, "the range has only a part of the mapping at %p",
                            (void *)each.start);
        if (each.start != at && !allows_gaps) break;
    }
    if (at == end || allows_gaps) return ZL_OK;
    return zli_fail(error, ZL_ERROR_ARGUMENT, "nothing is mapped at %p", (void *)at);
}

zl_status zl_memory_unmap(void *address, size_t bytes, zl_error **error) {
    zl_status status = check_whole_mappings(address, bytes, true, error);
    if (status) return status;
    char *at = address, *end = at + bytes;
    zli_allocation each;
    const zl_device *first = first_mapping(at, end, &each);
    if (first && !zli_drain_kind(first->info.kind))
        return zli_fail(error, ZL_ERROR_INTERRUPTED, "the wait was interrupted, and nothing is unmapped");
    for (zl_device *owner; (owner = first_mapping(at, end, &each)); at = end_of(&each)) {
        if (!zli_memory_remove(owner, each.start, 1U << ZL_MEMORY_MAPPED, &each)) continue;
        owner->backend->mapping->unmap(owner, each.start, each.bytes);
        zl_physical_free(each.record);
    }
    return status;
}

static zl_access access_of(const zli_allocation *mapping, uint64_t bits) {
    if (mapping->writers & bits) return ZL_ACCESS_WRITE;
    return mapping->readers & bits ? ZL_ACCESS_READ : ZL_ACCESS_NONE;
}

static zl_status grant(zl_device *owner, const zli_allocation *mapping, zl_device *user, zl_access access,
                       zl_error **error) {
    if (owner->backend != user->backend)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%s cannot use the memory of %s", user->name, owner->name);
    uint64_t bit = bit_of(user);
    zl_access present = access_of(mapping, bit);
    if (access == present) return ZL_OK;
    zl_status status = access < present ? zl_device_try_drain(user, error) : ZL_OK;
    if (!status)
        status = owner->backend->mapping->set_access(user, mapping->start, mapping->bytes, access, error);
    if (status) return status;
    zli_lock_acquire(&owner->lock);
    zli_allocation *entry = zli_memory_entry(owner, mapping->start);
    if (entry) {
        entry->readers = (entry->readers & ~bit) | (access >= ZL_ACCESS_READ ? bit : 0);
        entry->writers = (entry->writers & ~bit) | (access == ZL_ACCESS_WRITE ? bit : 0);
    }
    owner->allocation_changes++;
    zli_memory_losses += access < present;
    zli_lock_release(&owner->lock);
    return ZL_OK;
}

zl_status zl_memory_set_access(void *address, size_t bytes, zl_device *device, zl_access access,
                               zl_error **error) {
    if (!device) return zli_null("the device", error);
    if ((unsigned)access > ZL_ACCESS_WRITE)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "there is no access of kind %d", (int)access);
    zl_status status = check_device(device, error);
    if (!status) status = check_whole_mappings(address, bytes, false, error);
    if (status) return status;
    char *at = address, *end = at + bytes;
    zli_allocation each;
    for (zl_device *owner; !status && (owner = first_mapping(at, end, &each)); at = end_of(&each))
        status = grant(owner, &each, device, access, error);
    return status;
}

zl_access zl_memory_access(const void *address, const zl_device *device) {
    zli_allocation found;
    const zl_device *owner = device ? zli_memory_owner(address, &found) : NULL;
    return owner && owner->backend == device->backend ? access_of(&found, bit_of(device)) : ZL_ACCESS_NONE;
}

zl_status zli_mappings_check(const zl_device *device, const void *address, size_t bytes, bool is_written,
                             zl_error **error) {
    zli_allocation each;
    for (const char *at = address, *end = at + bytes; at < end; at = end_of(&each)) {
        const zl_device *owner = zli_memory_owner(at, &each);
        if (!owner || each.kind != ZL_MEMORY_MAPPED)
            return zli_fail(error, ZL_ERROR_ARGUMENT, "the %zu bytes at %p run past the last mapping", bytes,
                            address);
        uint64_t bits = bit_of(owner) | (owner->backend == device->backend ? bit_of(device) : 0);
        if (access_of(&each, bits) < (is_written ? ZL_ACCESS_WRITE : ZL_ACCESS_READ))
            return zli_fail(error, ZL_ERROR_ARGUMENT, "%s has not been given access to %s the mapping at %p",
                            device->name, is_written ? "write" : "read", (void *)each.start);
    }
    return ZL_OK;
}
