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

CUresult zli_submit(CUstream stream, const work *item) {
    CUcontext context = stream->head.context;
    if (stream->capture.graph) return zli_capture_work(stream, item);
    TRY(zli_capture_forbid(stream));
    switch (item->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return zli_check(context, queue_kernel(stream->zl, item));
    case CU_GRAPH_NODE_TYPE_MEMCPY: return zli_check(context, queue_copy(stream->zl, item));
    case CU_GRAPH_NODE_TYPE_MEMSET: return zli_check(context, queue_fill(stream->zl, item));
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return zli_check(context, zl_stream_after(stream->zl, item->event->zl, &zli_error));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        item->event->is_recorded = true;
        free(item->event->capture);
        item->event->capture = NULL;
        return zli_check(context, zl_event_record(item->event->zl, stream->zl, &zli_error));
    default:
        return zli_check(context,
                         zl_stream_call(stream->zl, item->host.function, item->host.user, &zli_error));
    }
}
