// Frees a stream or an event with its last reference, which a wait that the host interrupted may hold.
#include "exec/device/device.h"

#include <stdlib.h>

void zli_stream_let_go(zl_stream *stream) {
    if (!stream || stream->sharers-- != 0) return;
    if (!stream->borrowed) stream->device->backend->stream_free(stream);
    free(stream);
}

void zli_event_destroy(zl_event *event) {
    if (event->sharers-- != 0) return;
    event->device->backend->event_free(event);
    zli_stream_let_go(event->stream);
    free(event->recorder);
    free(event);
}
