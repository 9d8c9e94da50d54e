/* Timers. While its thread compiles, a timer has an event in its stream on either side. The first is reached
 * when the earlier work has ended, so the time between the two is exactly that for which the stream stood
 * idle. */
#include "zl/profile.h"

#include "exec/device/device.h"
#include "os/hooks.h"
#include "support/compiling.h"
#include "support/memory.h"

struct zl_timer {
    zl_timer *next;
    zl_stream *stream; // NULL once it has stopped.
    const void *thread;
    ZLI_VECTOR(zl_event *) marks; // The start and the end of each stretch that counts.
    bool lacks_mark;
};

static zli_lock lock; // Guards the list, and the timers in it.
static zl_timer *running;
static _Thread_local char this_thread;

static zl_status mark(zl_timer *timer, zl_error **error) {
    if (!ZLI_RESERVE(&timer->marks, 1)) return zli_out_of_memory(error);
    zl_event *event = NULL;
    zl_status status = zl_event_create(timer->stream->device, NULL, &event, error);
    if (!status) status = zl_event_record(event, timer->stream, error);
    if (status)
        zl_event_free(event);
    else
        timer->marks.items[timer->marks.count++] = event;
    return status;
}

static bool is_counting(const zl_timer *timer) { return timer->marks.count % 2; }

// A capture would take the event for one of the graph's.
static void mark_own_timers(bool were_counting) {
    zli_lock_acquire(&lock);
    for (zl_timer *each = running; each; each = each->next)
        if (each->thread == &this_thread && is_counting(each) == were_counting && !each->stream->recorder)
            each->lacks_mark |= mark(each, NULL) != ZL_OK;
    zli_lock_release(&lock);
}

static void pause_timers(void) { mark_own_timers(true); }

static void resume_timers(uint64_t start, const char *verb, const char *kernel) {
    (void)start, (void)verb, (void)kernel;
    mark_own_timers(false);
}

static void in_child(void) {
    zli_lock_init(&lock, ZLI_LOCK_PLAIN);
    running = NULL;
}

static void listen(void) {
    static zli_compile_listener listener = {pause_timers, resume_timers};
    zli_listen_to_compiling(&listener);
    zli_on_fork(NULL, NULL, in_child);
}

zl_status zl_timer_start(zl_stream *stream, zl_timer **timer, zl_error **error) {
    if (timer) *timer = NULL;
    if (!stream || !timer) return zli_null("the stream or the output", error);
    static zli_once is_listening;
    zli_run_once(&is_listening, listen);
    zl_timer *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    made->stream = stream;
    made->thread = &this_thread;
    zl_status status = mark(made, error);
    if (status) {
        zl_timer_free(made);
        return status;
    }
    zli_lock_acquire(&lock);
    made->next = running;
    *timer = running = made;
    zli_lock_release(&lock);
    return ZL_OK;
}

static void unlist(const zl_timer *timer) {
    zli_lock_acquire(&lock);
    zl_timer **place = &running;
    while (*place && *place != timer) place = &(*place)->next;
    if (*place) *place = timer->next;
    zli_lock_release(&lock);
}

zl_status zl_timer_stop(zl_timer *timer, zl_error **error) {
    if (!timer) return zli_null("the timer", error);
    if (!timer->stream) return ZL_OK;
    unlist(timer);
    zl_status status = is_counting(timer) ? mark(timer, error) : ZL_OK;
    if (!status) timer->stream = NULL;
    return status;
}

zl_status zl_timer_elapsed(zl_timer *timer, double *milliseconds, zl_error **error) {
    if (!timer || !milliseconds) return zli_null("the timer or the output", error);
    *milliseconds = 0;
    if (timer->stream) return zli_fail(error, ZL_ERROR_ARGUMENT, "the timer has not been stopped");
    zl_status status = ZL_OK;
    for (size_t i = 0; i < timer->marks.count && !status; i += 2) {
        double part = 0;
        status = zl_event_elapsed(timer->marks.items[i], timer->marks.items[i + 1], &part, error);
        *milliseconds += part;
    }
    if (status || !timer->lacks_mark) return status;
    return zli_fail(error, ZL_ERROR_MEMORY, "the timer could not record an event around a compilation");
}

void zl_timer_free(zl_timer *timer) {
    if (!timer) return;
    if (timer->stream) unlist(timer);
    for (size_t i = 0; i < timer->marks.count; i++) zl_event_free(timer->marks.items[i]);
    ZLI_VECTOR_FREE(&timer->marks);
    free(timer);
}
