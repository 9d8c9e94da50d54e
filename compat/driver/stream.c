// Streams, the default ones among them, and host functions that run in their order.
#include "driver/driver.h"

#include <stdlib.h>

static void destroy_stream(void *self) {
    zli_capture_leave(self);
    zl_stream_free(((CUstream)self)->zl);
}

CUresult zli_cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING);
    CUcontext context = zli_current();
    CUstream made = zli_object_new(KIND_STREAM, sizeof *made, context, destroy_stream);
    if (!made) return CUDA_ERROR_OUT_OF_MEMORY;
    made->flags = flags;
    made->priority = priority < 0 ? URGENT_PRIORITY : 0;
    zl_stream_options options = {sizeof options, made->priority,
                                 .independent = flags == CU_STREAM_NON_BLOCKING};
    CUresult result = zli_check(context, zl_stream_create(context->gpu->zl, &options, &made->zl, &zli_error));
    if (result) zli_object_free(made);
    if (!result) *stream = made;
    return result;
}

CUresult zli_cuStreamCreate(CUstream *stream, unsigned flags) {
    return zli_cuStreamCreateWithPriority(stream, flags, 0);
}

static bool is_threads_own(CUstream stream, CUcontext context) {
    return stream->head.context == context && stream->is_per_thread &&
           pthread_equal(stream->thread, pthread_self());
}

// The stream of a thread that has ended passes to the next thread that gets its id.
static CUresult per_thread_stream(CUcontext context, CUstream *stream) {
    static _Thread_local CUstream last; // A dead object stays readable.
    zli_lock();
    *stream = is_a(last, KIND_STREAM) && is_threads_own(last, context) ? last : NULL;
    for (object *at = zli_objects(KIND_STREAM); at && !*stream; at = at->next)
        if (is_threads_own((CUstream)at, context)) *stream = (CUstream)at;
    CUresult result = *stream ? CUDA_SUCCESS : zli_cuStreamCreate(stream, 0);
    if (!result) {
        (*stream)->is_per_thread = true;
        (*stream)->thread = pthread_self();
        last = *stream;
    }
    zli_unlock();
    return result;
}

static bool is_default(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

CUresult zli_stream(CUstream handle, CUstream *stream) {
    if (!is_default(handle)) {
        REQUIRE_A(handle, KIND_STREAM);
        *stream = handle;
        return zli_usable(handle->head.context);
    }
    CUcontext context = zli_current();
    TRY(zli_usable(context));
    if (handle == CU_STREAM_PER_THREAD || (!handle && zli_thread.per_thread_stream))
        return per_thread_stream(context, stream);
    *stream = context->legacy_stream;
    return CUDA_SUCCESS;
}

CUresult zli_cuStreamDestroy_v2(CUstream stream) {
    if (is_default(stream)) return CUDA_ERROR_INVALID_HANDLE;
    TRY(zli_stream(stream, &stream));
    zli_object_free(stream);
    return CUDA_SUCCESS;
}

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

#define GETTER(call, type, value)                                                                            \
    CUresult call(CUstream stream, type result) {                                                            \
        REQUIRE(result);                                                                                     \
        TRY(zli_stream(stream, &stream));                                                                    \
        *result = (value);                                                                                   \
        return CUDA_SUCCESS;                                                                                 \
    }
GETTER(zli_cuStreamGetFlags, unsigned *, stream->flags)
GETTER(zli_cuStreamGetPriority, int *, stream->priority)
GETTER(zli_cuStreamGetId, unsigned long long *, stream->head.id)
GETTER(zli_cuStreamGetDevice, CUdevice *, stream->head.context->gpu->ordinal)
GETTER(zli_cuStreamGetCtx, CUcontext *, stream->head.context)

CUresult zli_cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    if (green) *green = NULL;
    return zli_cuStreamGetCtx(stream, context);
}

CUresult zli_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *user) {
    REQUIRE(function);
    TRY(zli_stream(stream, &stream));
    return zli_submit(stream, &(work){CU_GRAPH_NODE_TYPE_HOST, .host = {function, user}});
}

CUresult zli_cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *user, unsigned waiting) {
    REQUIRE(waiting <= 1); // Whether the thread that calls it should sleep or spin until then.
    return zli_cuLaunchHostFunc(stream, function, user);
}

CUresult zli_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
    REQUIRE(flags <= 1); // The flag only allows the write to come early.
    return zli_cuMemsetD32Async(address, value, 1, stream);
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
    REQUIRE(function && !flags);
    TRY(zli_stream(handle, &stream));
    TRY(zli_capture_forbid(stream));
    callback *pending = malloc(sizeof *pending);
    if (!pending) return CUDA_ERROR_OUT_OF_MEMORY;
    *pending = (callback){function, handle, stream->head.context, user};
    CUresult result = zli_cuLaunchHostFunc(handle, call_back, pending);
    if (result) free(pending);
    return result;
}
