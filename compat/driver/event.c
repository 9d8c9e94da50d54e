#include "driver/event.h"

#include "driver/calls.h"
#include "driver/context.h"
#include "driver/failure.h"
#include "driver/stream.h"
#include "driver/work.h"

static void destroy_event(void *self) { zl_event_free(((CUevent)self)->zl); }

CUresult zli_event_adopt(zl_event *adopted, unsigned flags, CUevent *event) {
    CUevent made = zli_object_new(KIND_EVENT, sizeof *made, zli_current(), destroy_event);
    if (!made) {
        zl_event_free(adopted);
        return NO_HOST_MEMORY();
    }
    made->zl = adopted;
    made->flags = flags;
    *event = made;
    return CUDA_SUCCESS;
}

CUresult zli_cuEventCreate(CUevent *event, unsigned flags) {
    REQUIRE(event);
    REQUIRE_THAT(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS),
                 "the flags 0x%x are unknown", flags);
    REQUIRE_THAT(!(flags & CU_EVENT_INTERPROCESS) || (flags & CU_EVENT_DISABLE_TIMING),
                 "an event for other processes must be untimed");
    const gpu *on = zli_current()->gpu;
    zl_event_options options = {sizeof options, .untimed = flags & CU_EVENT_DISABLE_TIMING};
    zl_event *made = NULL;
    // On a device that cannot share, the event still serves this process.
    bool is_shared = flags & CU_EVENT_INTERPROCESS && on->info->shares_memory;
    TRY(zli_check(zli_current(), is_shared ? zl_event_create_shared(on->zl, &made, &zli_error)
                                           : zl_event_create(on->zl, &options, &made, &zli_error)));
    return zli_event_adopt(made, flags, event);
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

CUresult zli_event_command(zl_command_kind kind, const CUevent *event, zl_command *command) {
    TRY(check_event(*event));
    *command = (zl_command){sizeof *command, kind, .event = (*event)->zl, .note = (const void *)event,
                            .note_bytes = sizeof(CUevent)};
    return CUDA_SUCCESS;
}

// In a capture, an event only carries dependencies between its streams, unless it is external to it.
static CUresult use_in_stream(zl_command_kind kind, CUevent event, CUstream stream, bool is_external) {
    zl_command command;
    TRY(zli_event_command(kind, &event, &command));
    TRY(zli_stream(stream, &stream));
    if (kind == ZL_COMMAND_RECORD && event->head.context != stream->head.context)
        return FAIL(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    bool is_capturing = zl_capture_describe(stream->zl);
    if (is_external && !is_capturing) {
        if (kind == ZL_COMMAND_AFTER) // An event from a capture has an error of its own.
            TRY(zli_check(event->head.context, zl_event_is_done(event->zl, &(bool){false}, &zli_error)));
        return FAIL(CUDA_ERROR_ILLEGAL_STATE, "an event can be external only to a capture");
    }
    if (is_external || !is_capturing) return zli_submit(stream, &command);
    return zli_check(NULL, kind == ZL_COMMAND_RECORD ? zl_event_record(event->zl, stream->zl, &zli_error)
                                                     : zl_stream_after(stream->zl, event->zl, &zli_error));
}

CUresult zli_cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    REQUIRE_THAT(flags <= CU_EVENT_RECORD_EXTERNAL, "the flags 0x%x are unknown", flags);
    return use_in_stream(ZL_COMMAND_RECORD, event, stream, flags);
}

CUresult zli_cuEventRecord(CUevent event, CUstream stream) {
    return use_in_stream(ZL_COMMAND_RECORD, event, stream, false);
}

CUresult zli_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    REQUIRE_THAT(flags <= CU_EVENT_WAIT_EXTERNAL, "the flags 0x%x are unknown", flags);
    return use_in_stream(ZL_COMMAND_AFTER, event, stream, flags);
}

CUresult zli_cuEventQuery(CUevent event) {
    bool done = false;
    TRY(check_event(event));
    TRY(zli_check(event->head.context, zl_event_is_done(event->zl, &done, &zli_error)));
    return done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult zli_cuEventSynchronize(CUevent event) {
    TRY(check_event(event));
    return zli_check(event->head.context, zl_event_wait(event->zl, &zli_error));
}

static CUresult check_timed(CUevent event) {
    TRY(check_event(event));
    if (!zl_event_is_recorded(event->zl) || (event->flags & CU_EVENT_DISABLE_TIMING))
        return FAIL(CUDA_ERROR_INVALID_HANDLE, "an event is untimed, or was never recorded");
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
