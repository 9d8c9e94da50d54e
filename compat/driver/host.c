// Where the host meets a stream: waiting for it, and functions that run in its order.
#include "driver/calls.h"
#include "driver/capture.h"
#include "driver/context.h"
#include "driver/failure.h"
#include "driver/stream.h"
#include "driver/work.h"

#include <stdlib.h>

CUresult zli_cuStreamSynchronize(CUstream stream) {
    TRY(zli_stream(stream, &stream));
    TRY(zli_capture_forbid(stream));
    return zli_check(stream->head.context, zl_stream_wait(stream->zl, &zli_error));
}

CUresult zli_cuStreamQuery(CUstream stream) {
    bool done = false;
    TRY(zli_stream(stream, &stream));
    TRY(zli_capture_forbid(stream));
    TRY(zli_check(stream->head.context, zl_stream_is_done(stream->zl, &done, &zli_error)));
    return done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult zli_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *user) {
    REQUIRE(function);
    TRY(zli_stream(stream, &stream));
    return zli_submit(stream,
                      &(zl_command){sizeof(zl_command), ZL_COMMAND_CALL, .function = function, .user = user});
}

CUresult zli_cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *user, unsigned waiting) {
    REQUIRE_THAT(waiting <= 1, "the mode %u is unknown",
                 waiting); // Whether the thread that calls it should sleep or spin until then.
    return zli_cuLaunchHostFunc(stream, function, user);
}

typedef struct callback {
    CUstreamCallback function;
    CUstream handle;
    CUcontext context;
    void *user;
} callback;

static void call_back(void *self) {
    callback *pending = self;
    pending->function(pending->handle, pending->context->failure, pending->user);
    free(pending);
}

CUresult zli_cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *user, unsigned flags) {
    CUstream stream;
    REQUIRE(function);
    REQUIRE_THAT(!flags, "the flags must be 0");
    TRY(zli_stream(handle, &stream));
    TRY(zli_capture_forbid(stream));
    callback *pending = malloc(sizeof *pending);
    if (!pending) return NO_HOST_MEMORY();
    *pending = (callback){function, handle, stream->head.context, user};
    CUresult result = zli_cuLaunchHostFunc(handle, call_back, pending);
    if (result) free(pending);
    return result;
}
