#include "profile/timing.h"

#include "exec/device/observer.h"
#include "os/hooks.h"
#include "support/map.h"
#include "support/memory.h"

struct zli_timing {
    zli_timing *next;
    zl_event *start, *end;
    uint64_t queued_at, number;
};

typedef struct timeline { // Of one device.
    struct timeline *next;
    zl_device *device;
    zli_timing *first, **end; // The work that has no time yet, in the order queued.
    zli_timing *spares;
    zli_map tracks; // From a native stream.
    // Times are measured from this event. A GPU gives them as floats, so it moves on every second.
    zl_event *anchor;
    uint64_t anchor_time, latest_time;
} timeline;

static zli_lock lock; // It comes before a backend's locks and that of the records.
static timeline *timelines;

// The parent's events mean nothing here, and are not freed.
static void in_child(void) {
    zli_lock_init(&lock, ZLI_LOCK_PLAIN);
    timelines = NULL;
}

static void watch_forks(void) { zli_on_fork(NULL, NULL, in_child); }

static timeline **place_of(const zl_device *device) {
    timeline **place = &timelines;
    while (*place && (*place)->device != device) place = &(*place)->next;
    return place;
}

static void settle_all(void *unused) {
    (void)unused;
    uint64_t end = zli_records_end(), deadline = zli_clock_nanoseconds() + ZLI_EXIT_PATIENCE;
    while (!zli_timings_settle(end) && zli_clock_nanoseconds() < deadline - ZLI_SECOND)
        zli_clock_sleep(ZLI_MILLISECOND);
}

static void settle_at_exit(void) {
    if (zli_running_profiles) zli_ends_in_time(settle_all, NULL);
}

// Exit handlers run newest first, and each runtime's own must come after ours.
static timeline *timeline_of(zl_device *device) {
    static bool is_set[ZL_DEVICE_CUDA + 1];
    if (!is_set[device->info.kind]) is_set[device->info.kind] = atexit(settle_at_exit) == 0;
    timeline **place = place_of(device);
    if (!*place && (*place = zli_malloc(sizeof **place)))
        **place = (timeline){.device = device, .end = &(*place)->first};
    return *place;
}

static uint32_t track_of(timeline *line, const zl_stream *stream) {
    if (stream->native == line->device->stream.native) return 0;
    const uintptr_t *known = zli_map_find_pointer(&line->tracks, stream->native);
    if (known) return (uint32_t)*known;
    if (!zli_map_put_pointer(&line->tracks, stream->native, 1 + line->tracks.count)) zli_record_lose();
    return (uint32_t)line->tracks.count;
}

static void destroy(zli_timing *timing) {
    if (timing->start) zli_event_destroy(timing->start);
    if (timing->end) zli_event_destroy(timing->end);
    free(timing);
}

static void keep_spare(timeline *line, zli_timing *timing) {
    zl_event *events[] = {timing->start, timing->end};
    for (int i = 0; i < 2; i++)
        if (events[i]) zli_stream_let_go(atomic_exchange(&events[i]->stream, NULL));
    timing->next = line->spares;
    line->spares = timing;
}

static bool measure(zl_event *from, zl_event *to, int64_t *nanoseconds) {
    double milliseconds = 0;
    bool is_measured = !from->device->backend->event_elapsed(from, to, &milliseconds, NULL);
    *nanoseconds = (int64_t)(milliseconds * (double)ZLI_MILLISECOND);
    return is_measured;
}

// No work starts before it is queued. So the device's clock is moved forward whenever some would seem to.
static void place(timeline *line, zli_timing *timing) {
    int64_t duration = 0, offset = 0;
    if (!measure(timing->start, timing->end, &duration)) return;
    bool has_offset = line->anchor && measure(line->anchor, timing->start, &offset);
    uint64_t seeming = has_offset ? line->anchor_time + (uint64_t)offset : line->latest_time;
    uint64_t start = zli_max(seeming, timing->queued_at);
    line->anchor_time += start - seeming;
    if (duration < 0) duration = 0;
    line->latest_time = zli_max(line->latest_time, start + (uint64_t)duration);
    zli_record_set_time(timing->number, start, (uint64_t)duration);
    if (has_offset && offset < (int64_t)ZLI_SECOND) return;
    zl_event *old = line->anchor;
    line->anchor = timing->start;
    line->anchor_time = start;
    timing->start = old;
}

// Times the work at that place in the list and takes it out, if it has ended. On a device that has failed, it
// stays without a time.
static bool settle(timeline *line, zli_timing **at) {
    zli_timing *timing = *at;
    bool is_done = false;
    zl_status status = line->device->backend->event_wait(timing->end, &is_done, NULL);
    if (!status && !is_done) return false;
    if (!status) place(line, timing);
    *at = timing->next;
    if (!*at) line->end = at;
    keep_spare(line, timing);
    return true;
}

static bool record_in(zl_event **event, zl_stream *stream) {
    if (!*event && zli_services_event(stream->device, true, event, NULL)) return false;
    return !zli_event_queue(*event, stream, NULL);
}

zli_timing *zli_timing_begin(zl_stream *stream) {
    static zli_once is_watching;
    zli_run_once(&is_watching, watch_forks);
    zli_lock_acquire(&lock);
    timeline *line = timeline_of(stream->device);
    while (line && line->first && settle(line, &line->first)) continue;
    zli_timing *timing = line ? line->spares : NULL;
    if (timing) line->spares = timing->next;
    zli_lock_release(&lock);
    if (line && !timing) timing = zli_calloc(1, sizeof *timing);
    if (!timing) return NULL;
    timing->queued_at = zli_clock_nanoseconds();
    if (record_in(&timing->start, stream)) return timing;
    destroy(timing);
    return NULL;
}

void zli_timing_end(zli_timing *timing, zl_stream *stream, zli_record *record) {
    bool can_time = record && record_in(&timing->end, stream);
    zli_lock_acquire(&lock);
    timeline *line = *place_of(stream->device);
    if (record) {
        record->track = track_of(line, stream);
        record->start = timing->queued_at;
        timing->number = zli_record_add(record);
    }
    timing->next = NULL;
    if (can_time && timing->number != ZLI_NO_RECORD) {
        *line->end = timing;
        line->end = &timing->next;
    } else {
        keep_spare(line, timing);
    }
    zli_lock_release(&lock);
}

// Gives up at the first work below `end` that has not ended, if it is in that stream or none is given.
static bool settle_timeline(timeline *line, const zl_stream *only, uint64_t end) {
    for (zli_timing **at = &line->first; *at && (*at)->number < end;) {
        if (only && (*at)->end->stream != only)
            at = &(*at)->next;
        else if (!settle(line, at))
            return false;
    }
    return true;
}

bool zli_timings_settle(uint64_t end) {
    bool is_settled = true;
    zli_lock_acquire(&lock);
    for (timeline *line = timelines; line; line = line->next) is_settled &= settle_timeline(line, NULL, end);
    zli_lock_release(&lock);
    return is_settled;
}

static void free_timeline(timeline **place) {
    timeline *line = *place;
    *place = line->next;
    for (zli_timing *each; (each = line->spares); destroy(each)) line->spares = each->next;
    zli_map_free(&line->tracks);
    free(line);
}

void zli_timings_leave(zl_device *device, zl_stream *stream) {
    zli_lock_acquire(&lock);
    while (*place_of(device) && !settle_timeline(*place_of(device), stream, ZLI_NO_RECORD)) {
        zli_lock_release(&lock);
        zli_clock_sleep(ZLI_MILLISECOND / 10);
        zli_lock_acquire(&lock);
    }
    timeline **place = place_of(device), *line = *place;
    if (line && line->anchor && (!stream || line->anchor->stream == stream)) {
        zli_event_destroy(line->anchor);
        line->anchor = NULL;
    }
    if (line && !stream) free_timeline(place);
    zli_lock_release(&lock);
}
