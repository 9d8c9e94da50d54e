// Events.
#include "driver/driver.h"

#include <stdlib.h>

static void destroy_event(void *self) {
    CUevent event = self;
    zl_event_free(event->zl);
    free(event->capture);
}

CUresult zli_cuEventCreate(CUevent *event, unsigned flags) {
    REQUIRE(event && flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
    REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || (flags & CU_EVENT_DISABLE_TIMING));
    CUcontext context = zli_current();
    CUevent made = zli_object_new(KIND_EVENT, sizeof *made, context, destroy_event);
    if (!made) return CUDA_ERROR_OUT_OF_MEMORY;
    made->flags = flags;
    zl_event_options options = {sizeof options, .untimed = flags & CU_EVENT_DISABLE_TIMING};
    CUresult result = zli_check(context, zl_event_create(context->gpu->zl, &options, &made->zl, &zli_error));
    if (result) zli_object_free(made);
    if (!result) *event = made;
    return result;
}

static CUresult check_event(CUevent event) {
    REQUIRE_A(event, KIND_EVENT);
    return zli_usable(event->head.context);
}

CUresult zli_cuEventDestroy_v2(CUevent event) {
    TRY(check_event(event));
    zli_object_free(event);
    return CUDA_SUCCESS;
}

CUresult zli_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    TRY(check_event(event));
    TRY(zli_stream(stream, &stream));
    if (event->head.context != stream->head.context) return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture.graph && !flags) return zli_capture_record(stream, event);
    return zli_submit(stream, &(work){CU_GRAPH_NODE_TYPE_EVENT_RECORD, event->head.id, .event = event});
}

CUresult zli_cuEventRecord(CUevent event, CUstream stream) {
    return zli_cuEventRecordWithFlags(event, stream, 0);
}

CUresult zli_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
    TRY(check_event(event));
    TRY(zli_stream(stream, &stream));
    if ((event->capture || stream->capture.graph) && !flags) return zli_capture_wait(stream, event);
    return zli_submit(stream, &(work){CU_GRAPH_NODE_TYPE_WAIT_EVENT, event->head.id, .event = event});
}

CUresult zli_cuEventQuery(CUevent event) {
    bool done = false;
    TRY(check_event(event));
    if (event->capture) return zli_capture_forbid_event(event);
    TRY(zli_check(event->head.context, zl_event_is_done(event->zl, &done, &zli_error)));
    return done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult zli_cuEventSynchronize(CUevent event) {
    TRY(check_event(event));
    if (event->capture) return zli_capture_forbid_event(event);
    return zli_check(event->head.context, zl_event_wait(event->zl, &zli_error));
}

static CUresult check_timed(CUevent event) {
    TRY(check_event(event));
    if (!event->is_recorded || (event->flags & CU_EVENT_DISABLE_TIMING)) return CUDA_ERROR_INVALID_HANDLE;
    return zli_cuEventQuery(event);
}

CUresult zli_cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end) {
    double elapsed = 0;
    REQUIRE(milliseconds);
    TRY(check_timed(start));
    TRY(check_timed(end));
    TRY(zli_check(end->head.context, zl_event_elapsed(start->zl, end->zl, &elapsed, &zli_error)));
    *milliseconds = (float)elapsed;
    return CUDA_SUCCESS;
}
