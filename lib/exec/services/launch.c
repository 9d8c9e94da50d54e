// Launches that need the host's help: those of checked kernels, and those that synchronise their grid.
#include "exec/device/device.h"

#include "support/memory.h"

static zl_status queue_word(zl_stream *stream, void *to, uint32_t value, zl_error **error) {
    zli_rows rows = {to, .row_bytes = 4, .row_count = 1, .pattern = value, .pattern_bytes = 4};
    return stream->device->backend->write(stream, &rows, error);
}

static zl_status queue_workspace(zl_stream *stream, bool cooperative, zl_error **error) {
    zli_runtime *runtime = stream->device->services.runtime;
    uint64_t address = cooperative ? (uintptr_t)runtime->workspace : 0;
    char *field = (char *)&runtime->grid_sync;
    zl_status status = queue_word(stream, field, (uint32_t)address, error);
    if (!status) status = queue_word(stream, field + 4, (uint32_t)(address >> 32), error);
    return status ? status : queue_word(stream, &runtime->workspace[1], 0, error);
}

static zl_status make_event(zl_device *device, zl_error **error) {
    zl_event *event = zli_calloc(1, sizeof *event);
    if (!event) return zli_out_of_memory(error);
    event->device = device;
    event->untimed = true;
    zl_status status = device->backend->event_create(event, error);
    if (status)
        free(event);
    else
        device->services.grid_sync_done = event;
    return status;
}

// One at a time: they share the workspace, and two that each held part of the device would wait for good.
static zl_status launch_alone(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zl_device *device = stream->device;
    zli_services *services = &device->services;
    zl_status status = services->grid_sync_done ? zl_stream_after(stream, services->grid_sync_done, error)
                                                : make_event(device, error);
    if (!status && launch->variant->entry.needs & ZLI_NEEDS_GRID_SYNC)
        status = queue_workspace(stream, launch->cooperative, error);
    if (!status) status = device->backend->launch(stream, launch, error);
    if (!status) status = zl_event_record(services->grid_sync_done, stream, error);
    if (!status) services->grid_sync_done->suspects.first = 0; // The next waits its turn, and uses no result.
    return status;
}

zl_status zli_services_launch(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zl_device *device = stream->device;
    uint32_t needs = launch->variant->entry.needs;
    zli_lock_acquire(&device->services.lock);
    zl_status status = needs & ZLI_NEEDS_ALLOCATIONS ? zli_ranges_update(device, error) : ZL_OK;
    if (!status)
        status = launch->cooperative || needs & ZLI_NEEDS_GRID_SYNC
                     ? launch_alone(stream, launch, error)
                     : device->backend->launch(stream, launch, error);
    zli_lock_release(&device->services.lock);
    return status;
}
