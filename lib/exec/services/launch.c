// Launches that need the host's help: those of checked kernels, and those whose blocks must run together.
#include "exec/device/device.h"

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

static zl_status launch_now(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    return launch->slots ? zli_placement_launch(stream, launch, error)
                         : stream->device->backend->launch(stream, launch, error);
}

zl_status zli_turn_begin(zl_stream *stream, zl_error **error) {
    zli_services *services = &stream->device->services;
    return services->grid_sync_done
               ? zl_stream_after(stream, services->grid_sync_done, error)
               : zli_services_event(stream->device, false, &services->grid_sync_done, error);
}

zl_status zli_turn_end(zl_stream *stream, zl_error **error) {
    zl_event *done = stream->device->services.grid_sync_done;
    zl_status status = zl_event_record(done, stream, error);
    if (!status) done->suspects.first = 0; // The next waits its turn, and uses no result.
    return status;
}

// One at a time: they share the workspace, and two that each held part of the device would wait for good.
static zl_status launch_alone(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    bool uses_workspace = launch->variant->entry.needs & ZLI_NEEDS_GRID_SYNC;
    zl_status status = zli_turn_begin(stream, error);
    if (!status && uses_workspace) status = queue_workspace(stream, launch->cooperative, error);
    if (!status) status = launch_now(stream, launch, error);
    // Parents and children do not come this way, and must find no workspace.
    if (!status && uses_workspace && launch->cooperative) status = queue_workspace(stream, false, error);
    return status ? status : zli_turn_end(stream, error);
}

zl_status zli_services_launch(zl_stream *stream, const zli_launch *launch, zl_error **error) {
    zl_device *device = stream->device;
    uint32_t needs = launch->variant->entry.needs;
    bool holds_clusters = launch->slots && launch->cluster[0] && !device->backend->parks_blocks;
    zli_lock_acquire(&device->services.lock);
    zl_status status = needs & ZLI_NEEDS_ALLOCATIONS ? zli_ranges_update(device, error) : ZL_OK;
    if (!status)
        status = launch->cooperative || holds_clusters || needs & ZLI_NEEDS_GRID_SYNC
                     ? launch_alone(stream, launch, error)
                     : launch_now(stream, launch, error);
    zli_lock_release(&device->services.lock);
    return status;
}
