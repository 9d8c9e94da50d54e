// What the other services build on: their locks and limits, and copies to and from their memory.
#include "exec/device/device.h"

#include "support/memory.h"

#include <string.h>

enum { HEAP_BYTES = 8 << 20, PRINT_BYTES = 8 << 20, PENDING_LAUNCHES = 2048 };

// The host's print function runs with it held, and may set another.
static void init_news_lock(zli_services *services) {
    zli_lock_init(&services->news_lock, ZLI_LOCK_RECURSIVE);
}

void zli_services_init(zl_device *device) {
    zli_services *services = &device->services;
    zli_lock_init(&services->lock, ZLI_LOCK_PLAIN);
    init_news_lock(services);
    services->limits[ZL_LIMIT_STACK] = device->backend->default_stack_bytes;
    services->limits[ZL_LIMIT_HEAP] = HEAP_BYTES;
    services->limits[ZL_LIMIT_PRINTF] = PRINT_BYTES;
    services->limits[ZL_LIMIT_LAUNCHES] = PENDING_LAUNCHES;
}

zl_status zli_transfer_in(zl_stream *stream, void *to, const void *from, size_t bytes, zl_error **error) {
    if (!bytes) return ZL_OK;
    const zl_device *device = stream->device;
    zli_rows rows = {to, from, bytes, bytes, bytes, 1, .pattern_bytes = !from, .unknown_memory = true};
    zl_status status = device->backend->write(stream, &rows, error);
    return status ? status : device->backend->stream_wait(stream, NULL, error);
}

zl_status zli_transfer(zl_device *device, void *to, const void *from, size_t bytes, zl_error **error) {
    return zli_transfer_in(device->services.stream, to, from, bytes, error);
}

size_t zl_device_limit(const zl_device *device, zl_limit limit) {
    return device && (unsigned)limit < ZLI_COUNT(device->services.limits) ? device->services.limits[limit]
                                                                          : 0;
}

void zli_services_forget(zl_device *device) {
    zli_services *services = &device->services;
    zli_runtime *runtime = services->runtime;
    init_news_lock(services);
    services->children = NULL;                                         // Its thread is gone.
    if (!device->backend->uses_host_memory) services->doorbell = NULL; // Pinned memory is not inherited.
    if (!device->backend->uses_host_memory || !runtime) return;
    zli_print_ring *ring = &runtime->print;
    if (ring->admitted != ring->tail) memset(services->print_ring, 0, ring->bytes);
    ring->admitted = ring->head = ring->tail;
    services->print_dropped = ring->dropped;
    *services->doorbell = runtime->failure != 0; // A failed kernel left half a result in the child too.
}

zl_status zli_services_event(zl_device *device, bool is_timed, zl_event **event, zl_error **error) {
    zl_event *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    made->device = device;
    made->untimed = !is_timed;
    zl_status status = device->backend->event_create(made, error);
    if (status)
        free(made);
    else
        *event = made;
    return status;
}

void zli_services_release(zl_event *event, const zl_stream *stream) {
    if (!event || event->stream != stream) return;
    event->device->backend->event_wait(event, NULL,
                                       NULL); // A device that cannot says so again at the next wait.
    event->recorded = false;
}
