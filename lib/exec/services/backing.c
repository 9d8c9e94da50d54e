// The global memory that stands in for shared memory. A device keeps as much as its streams use at once.
#include "exec/device/device.h"

#include "support/memory.h"

static bool is_idle(const zli_backing *backing) {
    bool is_done = !backing->done->recorded;
    if (!is_done) backing->done->device->backend->event_wait(backing->done, &is_done, NULL);
    return is_done;
}

static zl_status add_backing(zl_device *device, size_t bytes, zli_backing **added, zl_error **error) {
    zli_backing *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zli_backing){device->services.backings, .bytes = bytes};
    zl_status status = zli_services_event(device, false, &made->done, error);
    if (!status)
        status =
            device->backend->allocate(device, ZLI_MEMORY_RUNTIME, made->bytes, (void **)&made->memory, error);
    if (status) {
        if (made->done) zli_event_destroy(made->done);
        free(made);
        return status;
    }
    *added = device->services.backings = made;
    return ZL_OK;
}

zl_status zli_backing_take(zl_stream *stream, size_t bytes, zli_backing **taken, zl_error **error) {
    zli_backing *first = stream->device->services.backings;
    for (*taken = first; *taken; *taken = (*taken)->next)
        if ((*taken)->bytes >= bytes && (*taken)->done->stream == stream) return ZL_OK;
    for (*taken = first; *taken; *taken = (*taken)->next)
        if ((*taken)->bytes >= bytes && is_idle(*taken)) return ZL_OK;
    return add_backing(stream->device, bytes, taken, error);
}

void zli_backing_leave(zl_stream *stream) {
    for (const zli_backing *each = stream->device->services.backings; each; each = each->next)
        zli_services_release(each->done, stream);
}

void zli_backing_close(zl_device *device) {
    for (zli_backing *each = device->services.backings, *next; each; each = next) {
        next = each->next;
        zli_event_destroy(each->done);
        device->backend->release(device, ZL_MEMORY_DEVICE, each->memory);
        free(each);
    }
}
