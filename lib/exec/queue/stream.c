// Streams and events.
#include "exec/device/device.h"

#include "exec/device/observer.h"
#include "support/memory.h"
#include "support/sized.h"

zl_status zli_capture_fail(zl_error **error, zl_capture_fault fault, const char *message) {
    zl_status status = zli_fail(error, ZL_ERROR_ARGUMENT, "%s", message);
    if (error) zli_error_set_detail(*error, fault);
    return status;
}

zl_capture_fault zl_error_capture_fault(const zl_error *error) {
    return (zl_capture_fault)zli_error_detail(error);
}

static zl_status make_stream(zl_device *device, const zl_stream_options *options, void *native,
                             zl_stream **stream, zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    zl_stream *made = zli_malloc(sizeof *made);
    if (!made) return zli_out_of_memory(error);
    *made = (zl_stream){device, native, .borrowed = !options};
    zl_status status = options ? device->backend->stream_create(made, options, error) : ZL_OK;
    if (status) {
        free(made);
        return status;
    }
    zli_device_retain(device);
    *stream = made;
    return ZL_OK;
}

zl_status zl_stream_create(zl_device *device, const zl_stream_options *options, zl_stream **stream,
                           zl_error **error) {
    if (stream) *stream = NULL;
    if (!device || !stream) return zli_null("the device or the output", error);
    zl_stream_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_stream_options, independent), options, &chosen, error);
    return status ? status : make_stream(device, &chosen, NULL, stream, error);
}

zl_status zl_stream_wrap(zl_device *device, void *native, zl_stream **stream, zl_error **error) {
    if (stream) *stream = NULL;
    if (!device || !stream) return zli_null("the device or the output", error);
    if (native && device->info.kind == ZL_DEVICE_CPU)
        return zli_fail(error, ZL_ERROR_UNSUPPORTED, "the cpu device cannot use a GPU's stream");
    return make_stream(device, NULL, native ? native : device->stream.native, stream, error);
}

void *zl_stream_native(const zl_stream *stream) {
    return stream && stream->device->info.kind != ZL_DEVICE_CPU ? stream->native : NULL;
}

static void free_stream(void *stream) { zl_stream_free(stream); }

void zl_stream_free(zl_stream *stream) {
    if (!stream || stream == &stream->device->stream) return;
    zl_device *device = stream->device;
    if (zli_in_callback()) {
        zli_defer(device, free_stream, stream);
        return;
    }
    if (stream->recorder) stream->recorder->leave(stream);
    if (stream->borrowed && zl_stream_native(stream)) {
        zli_services_leave(stream);
        zli_observe_leaving(device, stream);
    }
    zli_stream_let_go(stream);
    zl_device_free(device);
}

// HIP waits for a stream's work when it destroys the stream. The limit is for a host that never waits for the
// whole device.
void zli_stream_retire(zl_stream *stream) {
    enum { MOST_DEFERRED = 64 };
    if (!stream) return;
    zl_device *device = stream->device;
    bool is_done = device->info.kind != ZL_DEVICE_HIP || device->deferred_count >= MOST_DEFERRED;
    if (!is_done && !zli_in_callback()) device->backend->stream_wait(stream, &is_done, NULL);
    if (is_done || !zli_defer(device, free_stream, stream)) zl_stream_free(stream);
}

static zl_status wait_for_stream(zl_stream *stream, bool *done, zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    if (stream->recorder) return stream->recorder->refuse(stream, NULL, error);
    zl_device *device = stream->device;
    zl_status status = done ? zli_refuse_in_callback(error) : zli_await(&(zli_goal){device, stream}, error);
    if (status) return status;
    zli_suspects *suspects = &stream->suspects;
    uint64_t first = atomic_exchange(&suspects->first, 0); // A launch meanwhile sets it anew.
    status = device->backend->stream_wait(stream, done, error);
    if (status || (done && !*done)) {
        zli_suspects_add(&device->services, suspects, first, suspects->last);
        return status;
    }
    // The device's own stream is ordered with the others, and what a host's stream follows is unknown.
    bool takes_any = stream->borrowed || device->stream.suspects.first;
    status = zli_failure_report(device, first, suspects->last, takes_any, error);
    if (!status) status = zli_fault_report(device, stream, NULL, error);
    if (!done) zli_deferred_run_if_idle(device);
    return status;
}

zl_status zl_stream_wait(zl_stream *stream, zl_error **error) { return wait_for_stream(stream, NULL, error); }

zl_status zl_stream_is_done(zl_stream *stream, bool *done, zl_error **error) {
    if (!done) return zli_null("the output", error);
    *done = false;
    return wait_for_stream(stream, done, error);
}

zl_status zl_stream_call(zl_stream *stream, zl_host_function function, void *user, zl_error **error) {
    if (!stream || !function) return zli_null("the stream or the function", error);
    if (stream->recorder)
        return stream->recorder->add(
            stream, &(zl_command){sizeof(zl_command), ZL_COMMAND_CALL, .function = function, .user = user},
            error);
    zl_status status = zli_await_room(stream, error);
    return status ? status : zli_observe_call(stream, function, user, error);
}

zl_status zl_stream_after(zl_stream *stream, zl_event *event, zl_error **error) {
    if (!stream || !event) return zli_null("the stream or the event", error);
    const zli_recorder *recorder = stream->recorder ? stream->recorder : event->recorder;
    if (recorder) return recorder->after(stream, event, error);
    zl_status status = zli_await_room(stream, error);
    if (status || !event->recorded) return status;
    const zli_backend *backend = event->device->backend;
    if (backend != stream->device->backend) { // Only the host can wait for it.
        status = zli_await(&(zli_goal){event->device, .event = event}, error);
        return status ? status : backend->event_wait(event, NULL, error);
    }
    if (event->device == stream->device)
        zli_suspects_add(&stream->device->services, &stream->suspects, event->suspects.first,
                         event->suspects.last);
    return backend->stream_after(stream, event, error);
}

zl_status zl_event_create(zl_device *device, const zl_event_options *options, zl_event **event,
                          zl_error **error) {
    if (event) *event = NULL;
    if (!device || !event) return zli_null("the device or the output", error);
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    zl_event_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_event_options, untimed), options, &chosen, error);
    if (status) return status;
    zl_event *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    made->device = device;
    made->untimed = chosen.untimed;
    status = device->backend->event_create(made, error);
    if (status) {
        free(made);
        return status;
    }
    zli_device_retain(device);
    *event = made;
    return ZL_OK;
}

zl_status zl_event_record(zl_event *event, zl_stream *stream, zl_error **error) {
    if (!event) return zli_null("the event", error);
    zl_device *device = event->device;
    if (stream && stream->device != device)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the event belongs to %s, and the stream to %s",
                        device->name, stream->device->name);
    if (!stream) stream = &device->stream;
    if (stream->recorder) return stream->recorder->record(stream, event, error);
    return zli_event_queue(event, stream, error);
}

zl_status zli_event_queue(zl_event *event, zl_stream *stream, zl_error **error) {
    zl_device *device = event->device;
    if (event->recorder) free(atomic_exchange(&event->recorder, NULL));
    zl_status status = zli_await_room(stream, error);
    if (!status) status = device->backend->event_record(event, stream, error);
    if (status) return status;
    event->suspects.first = stream->suspects.first;
    event->suspects.last = stream->suspects.last;
    event->in_own_stream = stream == &device->stream;
    event->recorded = true;
    stream->sharers++;
    zli_stream_let_go(atomic_exchange(&event->stream, stream));
    return ZL_OK;
}

static zl_status wait_for_event(zl_event *event, bool *done, zl_error **error) {
    if (!event) return zli_null("the event", error);
    if (event->recorder) return event->recorder->refuse(NULL, event, error);
    if (done) *done = !event->recorded;
    zl_status status = done || !event->recorded
                           ? zli_refuse_in_callback(error)
                           : zli_await(&(zli_goal){event->device, .event = event}, error);
    if (!status && event->recorded) status = event->device->backend->event_wait(event, done, error);
    if (status || (done && !*done)) return status;
    zli_suspects *own = &event->device->stream.suspects;
    status = zli_failure_report(event->device, atomic_exchange(&event->suspects.first, 0),
                                event->suspects.last, event->in_own_stream || own->first, error);
    // Code that never made a stream is told once, whichever way it waits.
    if (status && event->in_own_stream && own->last <= event->device->services.failed_by) own->first = 0;
    return status ? status : zli_fault_report(event->device, NULL, event, error);
}

bool zl_event_is_recorded(const zl_event *event) { return event && (event->recorded || event->recorder); }

zl_status zl_event_wait(zl_event *event, zl_error **error) { return wait_for_event(event, NULL, error); }

zl_status zl_event_is_done(zl_event *event, bool *done, zl_error **error) {
    if (!done) return zli_null("the output", error);
    *done = false;
    return wait_for_event(event, done, error);
}

zl_status zl_event_elapsed(zl_event *start, zl_event *end, double *milliseconds, zl_error **error) {
    if (!start || !end || !milliseconds) return zli_null("an event or the output", error);
    *milliseconds = 0;
    if (start->device != end->device)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the events belong to different devices");
    if (start->untimed || end->untimed) return zli_fail(error, ZL_ERROR_ARGUMENT, "an event is untimed");
    if (!zl_event_is_recorded(start) || !zl_event_is_recorded(end))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "an event was never recorded");
    zl_status status = zl_event_wait(start, error);
    if (!status) status = zl_event_wait(end, error);
    return status ? status : start->device->backend->event_elapsed(start, end, milliseconds, error);
}

static void free_event(void *event) { zl_event_free(event); }

void zl_event_free(zl_event *event) {
    if (!event) return;
    zl_device *device = event->device;
    if (zli_in_callback()) {
        zli_defer(device, free_event, event);
        return;
    }
    if (event->holders-- != 0) return;
    zli_event_destroy(event);
    zl_device_free(device);
}
