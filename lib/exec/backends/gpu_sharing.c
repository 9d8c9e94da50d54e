// Sharing memory and events with other processes, on the hip and cuda devices.
#include "exec/backends/gpu.h"

enum { // Both runtimes use these numbers.
    RESULT_INVALID_VALUE = 1,
    RESULT_INVALID_CONTEXT = 201,
    RESULT_MAP_FAILED = 205,
    RESULT_INVALID_HANDLE = 400,
    OPEN_WITH_PEER_ACCESS = 1,
    EVENT_UNTIMED_AND_SHARED = 6,
};

static zl_status share_memory(zl_device *device, void *start, size_t bytes, zl_ticket *ticket,
                              zl_error **error) {
    (void)bytes;
    ZLI_GPU_RETURN(device, "share memory", error, zli_gpu_calls_of(device)->memory_share(ticket, start));
}

// Gives the status that memory.h promises for a ticket that cannot be opened.
static zl_status leave_opening(const zl_device *device, intptr_t previous, int result, zl_error **error) {
    bool is_own = result == RESULT_INVALID_CONTEXT;
    if (is_own) zli_gpu_forget(device, result);
    if (result == RESULT_MAP_FAILED || result == RESULT_INVALID_HANDLE) result = RESULT_INVALID_VALUE;
    zl_status status = zli_gpu_leave(device, previous, is_own ? 0 : result, "open the ticket", error);
    return is_own ? zli_fail(error, ZL_ERROR_UNSUPPORTED, "a process cannot open its own ticket") : status;
}

static int open_and_measure(const zli_gpu_calls *call, const zl_ticket *ticket, void **start, size_t *bytes) {
    int result = call->memory_open(start, *ticket, OPEN_WITH_PEER_ACCESS);
    if (result) return result;
    void *base = NULL;
    result = call->allocation_of(&base, bytes, *start);
    if (result)
        call->memory_close(*start);
    else
        *bytes -= (size_t)((char *)*start - (char *)base);
    return result;
}

static zl_status open_memory(zl_device *device, const zl_ticket *ticket, void **start, size_t *bytes,
                             zl_error **error) {
    intptr_t previous;
    int result;
    if (zli_gpu_enter(device, &previous, &result))
        result = open_and_measure(zli_gpu_calls_of(device), ticket, start, bytes);
    return leave_opening(device, previous, result, error);
}

static void close_memory(zl_device *device, void *start, size_t bytes) {
    (void)bytes;
    zli_gpu_dispose(device, zli_gpu_calls_of(device)->memory_close, start);
}

static zl_status create_event(zl_event *event, const zl_ticket *ticket, zl_error **error) {
    const zl_device *device = event->device;
    if (!ticket)
        ZLI_GPU_RETURN(device, "create an event", error,
                       zli_gpu_calls_of(device)->event_create(&event->native, EVENT_UNTIMED_AND_SHARED));
    intptr_t previous;
    int result;
    if (zli_gpu_enter(device, &previous, &result))
        result = zli_gpu_calls_of(device)->event_open(&event->native, *ticket);
    return leave_opening(device, previous, result, error);
}

static zl_status share_event(zl_event *event, zl_ticket *ticket, zl_error **error) {
    ZLI_GPU_RETURN(event->device, "share the event", error,
                   zli_gpu_calls_of(event->device)->event_share(ticket, event->native));
}

const zli_sharing_backend zli_gpu_sharing = {share_memory, open_memory, close_memory,
                                             create_event, share_event, NULL};
