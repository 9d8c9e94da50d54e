// Sharing memory and events with other processes.
#include "exec/device/device.h"

#include "support/hash.h"
#include "support/memory.h"

#include <string.h>

typedef struct opened { // A ticket's memory. The device's lock guards these, and its tree of them.
    zli_tree_node node; // By a hash of the ticket.
    zl_ticket ticket;
    void *start;
    size_t count;
} opened;

static uint64_t key_of(const zl_ticket *ticket) {
    zli_hash hash = {0};
    zli_hash_add(&hash, ticket, sizeof *ticket);
    return hash.low;
}

static opened *with_key(const zl_device *device, uint64_t key) {
    opened *found = (opened *)zli_tree_at_most(&device->tickets, key);
    return found && found->node.key == key ? found : NULL;
}

static zl_status check_device(const zl_device *device, zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (device->info.shares_memory) return ZL_OK;
    return zli_fail(error, ZL_ERROR_UNSUPPORTED, "the runtime of %s cannot share with other processes",
                    device->name);
}

zl_status zl_memory_share(const void *address, zl_ticket *ticket, zl_error **error) {
    if (!ticket) return zli_null("the output", error);
    *ticket = (zl_ticket){0};
    zli_allocation found;
    zl_device *device = zli_memory_owner(address, &found);
    if (!device || found.kind != ZL_MEMORY_DEVICE || found.is_released)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%p is not in an allocation of device memory", address);
    zl_status status = check_device(device, error);
    if (status) return status;
    zli_lock_acquire(&device->lock);
    zli_allocation *entry = zli_memory_entry(device, found.start);
    if (entry) entry->has_ticket = true;
    zli_lock_release(&device->lock);
    return device->backend->sharing->share_memory(device, found.start, found.bytes, ticket, error);
}

static void *open_again(zl_device *device, const zl_ticket *ticket) {
    zli_lock_acquire(&device->lock);
    opened *found = with_key(device, key_of(ticket));
    void *start = found && memcmp(&found->ticket, ticket, sizeof *ticket) == 0 ? found->start : NULL;
    if (start) found->count++;
    zli_lock_release(&device->lock);
    return start;
}

// A record whose key is taken stays out of the tree. Its ticket's next open then gets another address.
static zl_status enter(zl_device *device, const zl_ticket *ticket, void *start, size_t bytes,
                       zl_error **error) {
    opened *record = zli_malloc(sizeof *record);
    if (!record) return zli_out_of_memory(error);
    *record = (opened){.ticket = *ticket, .start = start, .count = 1};
    zli_allocation entry = {start, .bytes = bytes, .kind = ZL_MEMORY_OPENED, .record = record};
    zl_status status = zli_memory_add(device, entry, error);
    if (status) {
        free(record);
        return status;
    }
    zli_lock_acquire(&device->lock);
    uint64_t key = key_of(ticket);
    if (!with_key(device, key)) zli_tree_insert(&device->tickets, &record->node, key);
    zli_lock_release(&device->lock);
    return ZL_OK;
}

zl_status zl_memory_open(zl_device *device, const zl_ticket *ticket, void **memory, zl_error **error) {
    if (memory) *memory = NULL;
    if (!device || !ticket || !memory) return zli_null("the device, the ticket or the output", error);
    zl_status status = check_device(device, error);
    if (status) return status;
    *memory = open_again(device, ticket);
    if (*memory) return ZL_OK;
    const zli_sharing_backend *backend = device->backend->sharing;
    void *start = NULL;
    size_t bytes = 0;
    status = backend->open_memory(device, ticket, &start, &bytes, error);
    if (status) return status;
    status = enter(device, ticket, start, bytes, error);
    if (status)
        backend->close_memory(device, start, bytes);
    else
        *memory = start;
    return status;
}

// Gives true if no other open is left.
static bool leave(zl_device *device, opened *record) {
    zli_lock_acquire(&device->lock);
    bool is_last = --record->count == 0;
    if (is_last && with_key(device, key_of(&record->ticket)) == record)
        zli_tree_remove(&device->tickets, &record->node);
    zli_lock_release(&device->lock);
    return is_last;
}

static void finish_closing(void *memory) {
    zli_allocation found;
    zl_device *device = zli_memory_owner(memory, &found);
    if (!device || !zli_memory_remove(device, memory, 1U << ZL_MEMORY_OPENED, &found)) return;
    free(found.record);
    if (!zli_drain_kind(device->info.kind)) zl_device_drain(device);
    device->backend->sharing->close_memory(device, found.start, found.bytes);
    zl_device_free(device);
}

zl_status zl_memory_close(void *memory, zl_error **error) {
    if (!memory) return ZL_OK;
    zli_allocation found;
    zl_device *device = zli_memory_owner(memory, &found);
    if (!device || found.start != memory || found.kind != ZL_MEMORY_OPENED ||
        !((opened *)found.record)->count)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "%p is not an address from zl_memory_open, or it was closed already", memory);
    if (!leave(device, found.record)) return ZL_OK;
    if (zli_must_defer_free(device))
        zli_defer(device, finish_closing, memory);
    else
        finish_closing(memory);
    return ZL_OK;
}

// ---- Events

static zl_status make_event(zl_device *device, const zl_ticket *ticket, zl_event **event, zl_error **error) {
    if (event) *event = NULL;
    if (!device || !event) return zli_null("the device or the output", error);
    zl_status status = check_device(device, error);
    if (status) return status;
    zl_event *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    // Another process may record it at any time, so only the backend knows whether it is reached.
    *made = (zl_event){device, .untimed = true, .is_shared = true, .recorded = true};
    status = device->backend->sharing->create_event(made, ticket, error);
    if (status) {
        free(made);
        return status;
    }
    zli_device_retain(device);
    *event = made;
    return ZL_OK;
}

zl_status zl_event_create_shared(zl_device *device, zl_event **event, zl_error **error) {
    return make_event(device, NULL, event, error);
}

zl_status zl_event_open(zl_device *device, const zl_ticket *ticket, zl_event **event, zl_error **error) {
    if (event) *event = NULL;
    return ticket ? make_event(device, ticket, event, error) : zli_null("the ticket", error);
}

zl_status zl_event_share(zl_event *event, zl_ticket *ticket, zl_error **error) {
    if (!event || !ticket) return zli_null("the event or the output", error);
    *ticket = (zl_ticket){0};
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!event->is_shared) return zli_fail(error, ZL_ERROR_ARGUMENT, "the event was not created as shared");
    return event->device->backend->sharing->share_event(event, ticket, error);
}
