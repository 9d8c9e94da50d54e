/* Stream capture. A graph runs its nodes in the order of capture, so it needs no edges. Streams and events
 * only count how much of each stream's work lies behind them, to tell at the end whether all of it was
 * joined. */
#include "driver/driver.h"

#include <stdlib.h>

static atomic_size_t captures_in_progress;

static CUresult spoil(CUgraph graph, CUresult result) {
    graph->is_invalidated = true;
    return result;
}

static CUresult enlist(CUgraph graph, CUstream stream) {
    if (stream == stream->head.context->legacy_stream)
        return spoil(graph, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (graph->stream_count == MAX_CAPTURE_STREAMS)
        return spoil(graph, REFUSE(CUDA_ERROR_NOT_SUPPORTED, "a capture can span only %d streams",
                                   MAX_CAPTURE_STREAMS));
    stream->capture = (capture_point){.graph = graph, .graph_id = graph->head.id};
    stream->capture_index = graph->stream_count;
    graph->streams[graph->stream_count++] = stream;
    return CUDA_SUCCESS;
}

static void disband(CUgraph graph) {
    for (size_t i = 0; i < graph->stream_count; i++)
        if (graph->streams[i]) graph->streams[i]->capture.graph = NULL;
    graph->stream_count = 0;
    captures_in_progress--;
}

CUresult zli_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    REQUIRE(mode >= 0 && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    TRY(zli_stream(stream, &stream));
    if (stream == stream->head.context->legacy_stream) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture.graph) return CUDA_ERROR_ILLEGAL_STATE;
    CUgraph graph = zli_graph_new(NULL);
    if (!graph) return CUDA_ERROR_OUT_OF_MEMORY;
    graph->is_relaxed = mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    graph->thread = pthread_self();
    captures_in_progress++;
    return enlist(graph, stream);
}

static CUresult judge(const struct CUgraph_st *graph) {
    if (graph->is_invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (!graph->is_relaxed && !pthread_equal(graph->thread, pthread_self()))
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    for (size_t i = 0; i < graph->stream_count; i++)
        if (graph->streams[0]->capture.seen[i] != graph->added[i]) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamEndCapture(CUstream stream, CUgraph *captured) {
    TRY(zli_stream(stream, &stream));
    CUgraph graph = stream->capture.graph;
    if (!graph) return CUDA_ERROR_ILLEGAL_STATE;
    if (stream->capture_index) return spoil(graph, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    zli_lock();
    CUresult result = judge(graph);
    disband(graph);
    zli_unlock();
    if (captured) *captured = result ? NULL : graph;
    if (result || !captured) zli_object_free(graph);
    return result;
}

void zli_capture_leave(CUstream stream) {
    CUgraph graph = stream->capture.graph;
    if (!graph) return;
    zli_lock();
    graph->streams[stream->capture_index] = NULL;
    if (!stream->capture_index) disband(graph);
    zli_unlock();
    if (!stream->capture_index) zli_object_free(graph);
}

CUresult zli_capture_work(CUstream stream, const work *item) {
    CUgraph graph = stream->capture.graph;
    work node = *item;
    zli_lock();
    for (size_t i = 0; i < graph->stream_count; i++) node.ancestor_count += stream->capture.seen[i];
    CUresult result =
        graph->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : zli_graph_add(graph, &node);
    stream->capture.seen[stream->capture_index] = ++graph->added[stream->capture_index];
    zli_unlock();
    return result ? spoil(graph, result) : CUDA_SUCCESS;
}

CUresult zli_capture_record(CUstream stream, CUevent event) {
    if (!event->capture) event->capture = malloc(sizeof *event->capture);
    if (!event->capture) return spoil(stream->capture.graph, CUDA_ERROR_OUT_OF_MEMORY);
    *event->capture = stream->capture;
    return CUDA_SUCCESS;
}

static bool is_in_progress(const capture_point *point) {
    return is_a(point->graph, KIND_GRAPH) && point->graph->head.id == point->graph_id &&
           point->graph->stream_count;
}

CUresult zli_capture_forbid_event(CUevent event) {
    if (is_in_progress(event->capture)) event->capture->graph->is_invalidated = true;
    return CUDA_ERROR_CAPTURED_EVENT;
}

static CUresult join(CUstream stream, const capture_point *point) {
    CUgraph graph = point->graph;
    REQUIRE(is_in_progress(point));
    if (!stream->capture.graph) TRY(enlist(graph, stream));
    if (stream->capture.graph != graph)
        return spoil(graph, spoil(stream->capture.graph, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    for (size_t i = 0; i < graph->stream_count; i++)
        if (point->seen[i] > stream->capture.seen[i]) stream->capture.seen[i] = point->seen[i];
    return CUDA_SUCCESS;
}

CUresult zli_capture_wait(CUstream stream, CUevent event) {
    if (!event->capture)
        return event->is_recorded ? spoil(stream->capture.graph, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                                  : CUDA_SUCCESS;
    zli_lock();
    CUresult result = join(stream, event->capture);
    zli_unlock();
    return result;
}

static CUgraph find_capture(CUcontext context, bool with_non_blocking) {
    CUgraph found = NULL;
    if (!captures_in_progress) return NULL;
    zli_lock();
    for (object *at = zli_objects(KIND_STREAM); at && !found; at = at->next)
        if (at->context == context && (with_non_blocking || !((CUstream)at)->flags))
            found = ((CUstream)at)->capture.graph;
    zli_unlock();
    return found;
}

// The capture in a stream that runs in order with this one, if this is the legacy stream.
static CUgraph implicit_capture(CUstream stream) {
    return stream == stream->head.context->legacy_stream ? find_capture(stream->head.context, false) : NULL;
}

CUresult zli_capture_forbid_all(CUcontext context) {
    CUgraph graph = find_capture(context, true);
    return graph ? spoil(graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : CUDA_SUCCESS;
}

CUresult zli_capture_forbid(CUstream stream) {
    if (stream->capture.graph) return spoil(stream->capture.graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUgraph implicit = implicit_capture(stream);
    return implicit ? spoil(implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult zli_cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                       CUgraph *captured, const CUgraphNode **last_nodes,
                                       const CUgraphEdgeData **edges, size_t *last_node_count) {
    REQUIRE(status);
    TRY(zli_stream(stream, &stream));
    if (implicit_capture(stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    CUgraph graph = stream->capture.graph;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!graph) return CUDA_SUCCESS;
    *status = graph->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    size_t count = graph->recording->count;
    if (id) *id = graph->head.id;
    if (captured) *captured = graph;
    if (last_nodes) *last_nodes = count ? &graph->recording->nodes[count - 1] : NULL;
    if (edges) *edges = NULL;
    if (last_node_count) *last_node_count = count > 0;
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                       CUgraph *captured, const CUgraphNode **last_nodes,
                                       size_t *last_node_count) {
    return zli_cuStreamGetCaptureInfo_v3(stream, status, id, captured, last_nodes, NULL, last_node_count);
}

CUresult zli_cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
    return zli_cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}

CUresult zli_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return zli_cuStreamGetCaptureInfo(stream, status, NULL);
}

// The strict modes forbid calls, such as cuMemAlloc, that do no harm to a capture here.
CUresult zli_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    REQUIRE(mode && *mode >= 0 && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode before = zli_thread.capture_mode;
    zli_thread.capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
