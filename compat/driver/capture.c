#include "driver/capture.h"

#include "driver/calls.h"
#include "driver/context.h"
#include "driver/failure.h"
#include "driver/graph.h"
#include "driver/stream.h"

#include <stdlib.h>

typedef bool (*stream_test)(CUstream stream, CUcontext context);

// Whether any capturing stream passes the test.
static bool find_captures(stream_test test, CUcontext context, bool invalidate) {
    bool found = false;
    if (!zli_capture_count) return false;
    zli_driver_lock();
    for (object *at = zli_objects(KIND_STREAM); at; at = at->next) {
        CUstream stream = (CUstream)at;
        if (!zl_capture_describe(stream->zl) || !test(stream, context)) continue;
        found = true;
        if (invalidate) zl_capture_invalidate(stream->zl);
    }
    zli_driver_unlock();
    return found;
}

static bool is_in(CUstream stream, CUcontext context) { return stream->head.context == context; }
static bool is_blocking_in(CUstream stream, CUcontext context) {
    return is_in(stream, context) && !stream->flags;
}

static bool restricts_this_thread(CUstream stream, CUcontext context) {
    (void)context;
    if (!stream->captured || stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    return pthread_equal(stream->capture_thread, pthread_self()) ||
           (stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            zli_thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUresult check_implicit(CUstream stream, bool invalidate) {
    CUcontext context = stream->head.context;
    if (stream != context->legacy_stream || !find_captures(is_blocking_in, context, invalidate))
        return CUDA_SUCCESS;
    return FAIL(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for one that is capturing");
}

CUresult zli_capture_forbid_implicit(CUstream stream) { return check_implicit(stream, true); }

CUresult zli_capture_forbid(CUstream stream) {
    if (!zl_capture_describe(stream->zl)) return check_implicit(stream, true);
    zl_capture_invalidate(stream->zl);
    return FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call cannot be captured");
}

CUresult zli_capture_forbid_all(CUcontext context) {
    if (!find_captures(is_in, context, true)) return CUDA_SUCCESS;
    return FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream of the context is capturing");
}

CUresult zli_capture_forbid_unsafe(void) {
    if (zli_thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        !find_captures(restricts_this_thread, NULL, true))
        return CUDA_SUCCESS;
    return FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "only the relaxed mode allows this call in a capture");
}

static CUresult check_mode(CUstreamCaptureMode mode) {
    REQUIRE_THAT(mode >= 0 && mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "the mode %d is unknown", mode);
    return CUDA_SUCCESS;
}

CUresult zli_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    REQUIRE(mode);
    TRY(check_mode(*mode));
    CUstreamCaptureMode before = zli_thread.capture_mode;
    zli_thread.capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

// ---- Beginning and ending

static CUresult begin(CUstream stream, CUgraph graph, const CUgraphNode *after, size_t count,
                      CUstreamCaptureMode mode, bool owns_graph) {
    TRY(check_mode(mode));
    TRY(zli_stream(stream, &stream));
    if (stream == stream->head.context->legacy_stream)
        return FAIL(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    zl_node **earlier = NULL;
    TRY(zli_node_list(after, count, &earlier));
    zl_status status = zl_capture_begin(stream->zl, graph->zl, earlier, count, &zli_error);
    free((void *)earlier);
    TRY(zli_check(NULL, status));
    zli_driver_lock();
    stream->captured = graph;
    stream->owns_captured = owns_graph;
    stream->capture_mode = mode;
    stream->capture_thread = pthread_self();
    graph->origin = stream;
    zli_capture_count++;
    zli_driver_unlock();
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                         const CUgraphEdgeData *edges, size_t count,
                                         CUstreamCaptureMode mode) {
    (void)edges;
    REQUIRE_GRAPH(graph);
    return begin(stream, graph, after, count, mode, false);
}

CUresult zli_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    CUgraph graph;
    TRY(zli_cuGraphCreate(&graph, 0));
    CUresult result = begin(stream, graph, NULL, 0, mode, true);
    if (result) zli_object_free(graph);
    return result;
}

CUresult zli_cuStreamBeginCapture(CUstream stream) {
    return zli_cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult zli_cuStreamEndCapture(CUstream stream, CUgraph *captured) {
    TRY(zli_stream(stream, &stream));
    CUgraph graph = stream->captured;
    CUresult result = zli_check(NULL, zl_capture_end(stream->zl, &zli_error));
    if (!graph) return result;
    if (!result && stream->capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(stream->capture_thread, pthread_self()))
        result = FAIL(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    if (captured) *captured = result ? NULL : graph;
    zli_capture_detach(stream, !result && captured);
    return result;
}

// ---- A capture in progress

// The list only grows, so that one which the caller holds outlasts a second query.
static CUresult list_last_nodes(CUstream stream, const zl_capture_info *capture, const CUgraphNode **nodes) {
    if (capture->last_count > stream->last_capacity) {
        void *grown = realloc((void *)stream->last_nodes, capture->last_count * sizeof *stream->last_nodes);
        if (!grown) return NO_HOST_MEMORY();
        stream->last_nodes = (CUgraphNode *)grown;
        stream->last_capacity = capture->last_count;
    }
    for (size_t i = 0; i < capture->last_count; i++)
        stream->last_nodes[i] = zli_node_handle(capture->last_nodes[i]);
    *nodes = capture->last_count ? stream->last_nodes : NULL;
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                       CUgraph *captured, const CUgraphNode **last_nodes,
                                       const CUgraphEdgeData **edges, size_t *last_count) {
    REQUIRE(status);
    TRY(zli_stream(stream, &stream));
    TRY(check_implicit(stream, false));
    const zl_capture_info *capture = zl_capture_describe(stream->zl);
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!capture) return CUDA_SUCCESS;
    *status = capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id) *id = capture->id;
    if (captured) *captured = zl_graph_describe(capture->graph)->user;
    if (last_nodes) TRY(list_last_nodes(stream, capture, last_nodes));
    if (last_count) *last_count = capture->last_count;
    if (!edges) return CUDA_SUCCESS;
    free(stream->edges);
    *edges = stream->edges = calloc(capture->last_count + 1, sizeof **edges);
    return *edges ? CUDA_SUCCESS : NO_HOST_MEMORY();
}

CUresult zli_cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                       CUgraph *captured, const CUgraphNode **last_nodes,
                                       size_t *last_count) {
    return zli_cuStreamGetCaptureInfo_v3(stream, status, id, captured, last_nodes, NULL, last_count);
}

CUresult zli_cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
    return zli_cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}

CUresult zli_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return zli_cuStreamGetCaptureInfo(stream, status, NULL);
}

CUresult zli_cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count,
                                               unsigned flags) {
    REQUIRE_THAT(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, "the flags 0x%x are unknown", flags);
    TRY(zli_stream(stream, &stream));
    zl_node **earlier = NULL;
    if (zl_capture_describe(stream->zl)) TRY(zli_node_list(nodes, count, &earlier));
    zl_status status = zl_capture_depend(stream->zl, earlier, count, flags, &zli_error);
    free((void *)earlier);
    return zli_check(NULL, status);
}

CUresult zli_cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *nodes,
                                                  const CUgraphEdgeData *edges, size_t count,
                                                  unsigned flags) {
    (void)edges;
    return zli_cuStreamUpdateCaptureDependencies(stream, nodes, count, flags);
}
