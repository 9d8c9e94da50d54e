// Lets the profiler see the work that is queued, though this part does not link it.
#ifndef ZLI_OBSERVER_H
#define ZLI_OBSERVER_H

#include "exec/device/device.h"

/// Queues a launch, or a copy or fill.
typedef zl_status zli_launcher(zl_stream *stream, const zli_launch *launch, zl_error **error);
typedef zl_status zli_writer(zl_stream *stream, const zli_rows *rows, zl_error **error);

typedef struct zli_observer { // Its functions are called with no lock held.
    /// Each of these two calls `queue`, and gives its result.
    zl_status (*launch)(zli_launcher *queue, zl_stream *stream, const zli_launch *launch, zl_error **error);
    zl_status (*write)(zli_writer *queue, zl_stream *stream, const zli_rows *rows, zl_error **error);
    /// Queues a host function with the backend.
    zl_status (*call)(zl_stream *stream, zl_host_function function, void *user, zl_error **error);
    /// Precedes the end of a host's own stream or, if that is NULL, of the idle device.
    void (*leave)(zl_device *device, zl_stream *stream);
} zli_observer;

/// NULL until the first profile starts.
extern _Atomic(const zli_observer *) zli_work_observer;
/// While it is not 0, the observer sees each piece of work, and so a graph queues its kernels one by one.
extern atomic_uint zli_running_profiles;

static inline zl_status zli_observe_launch(zli_launcher *queue, zl_stream *stream, const zli_launch *launch,
                                           zl_error **error) {
    return zli_running_profiles ? zli_work_observer->launch(queue, stream, launch, error)
                                : queue(stream, launch, error);
}

static inline zl_status zli_observe_write(zli_writer *queue, zl_stream *stream, const zli_rows *rows,
                                          zl_error **error) {
    return zli_running_profiles ? zli_work_observer->write(queue, stream, rows, error)
                                : queue(stream, rows, error);
}

static inline zl_status zli_observe_call(zl_stream *stream, zl_host_function function, void *user,
                                         zl_error **error) {
    return (zli_running_profiles ? zli_work_observer->call
                                 : stream->device->backend->stream_call)(stream, function, user, error);
}

static inline void zli_observe_leaving(zl_device *device, zl_stream *stream) {
    const zli_observer *observer = zli_work_observer;
    if (observer) observer->leave(device, stream);
}

#endif
