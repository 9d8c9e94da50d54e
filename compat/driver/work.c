// The one way into a stream, for direct calls and for graphs alike.
#include "driver/driver.h"

#include <stdlib.h>

static zl_status queue_kernel(zl_stream *stream, const work *item) {
    const zl_kernel *kernel = item->kernel.function->kernel;
    zl_launch_options options = item->kernel.options;
    options.stream = stream;
    if (item->kernel.pointers) return zl_launch_pointers(kernel, &options, item->kernel.pointers, &zli_error);
    return zl_launch_packed(kernel, &options, item->kernel.packed, item->kernel.packed_bytes, &zli_error);
}

static zl_status queue_copy(zl_stream *stream, const work *item) {
    rows size = item->copy.rows;
    if (size.count == 1)
        return zl_stream_copy(stream, item->copy.to, item->copy.from, size.bytes, &zli_error);
    return zl_stream_copy_2d(stream, item->copy.to, item->copy.to_pitch, item->copy.from,
                             item->copy.from_pitch, size.bytes, size.count, &zli_error);
}

static zl_status queue_fill(zl_stream *stream, const work *item) {
    rows size = item->fill.rows;
    if (size.count == 1)
        return zl_stream_fill(stream, item->fill.to, item->fill.pattern, item->fill.pattern_bytes, size.bytes,
                              &zli_error);
    return zl_stream_fill_2d(stream, item->fill.to, item->fill.pitch, item->fill.pattern,
                             item->fill.pattern_bytes, size.bytes, size.count, &zli_error);
}

typedef struct host_call {
    CUhostFn function;
    void *user;
} host_call;

static void run_host_call(void *self) {
    host_call call = *(host_call *)self;
    free(self);
    zli_thread.in_host_function = true;
    call.function(call.user);
    zli_thread.in_host_function = false;
}

static zl_status queue_host_call(zl_stream *stream, const work *item) {
    host_call *call = malloc(sizeof *call);
    if (!call) return ZL_ERROR_MEMORY;
    *call = (host_call){item->host.function, item->host.user};
    zl_status status = zl_stream_call(stream, run_host_call, call, &zli_error);
    if (status) free(call);
    return status;
}

static zl_status queue(zl_stream *stream, const work *item) {
    switch (item->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return queue_kernel(stream, item);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return queue_copy(stream, item);
    case CU_GRAPH_NODE_TYPE_MEMSET: return queue_fill(stream, item);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return zl_stream_after(stream, item->event->zl, &zli_error);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        item->event->is_recorded = true;
        free(item->event->capture);
        item->event->capture = NULL;
        return zl_event_record(item->event->zl, stream, &zli_error);
    default: return queue_host_call(stream, item);
    }
}

CUresult zli_submit(CUstream stream, const work *item) {
    if (stream->capture.graph) return zli_capture_work(stream, item);
    TRY(zli_capture_forbid(stream));
    zl_status status = queue(stream->zl, item);
    // NVIDIA too refuses a copy or a fill that is out of range. A launch's mistakes were found before.
    if (status == ZL_ERROR_ARGUMENT && item->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return zli_check(NULL, status);
    return zli_lose_work(stream->head.context, zli_check(NULL, status));
}
