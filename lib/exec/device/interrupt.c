/* Waits that the host can interrupt. A call that may wait long first comes here, before it takes a lock or
 * changes anything, so an interruption leaves nothing half done.
 *
 * A GPU's runtime has no wait with a time limit. So a thread of zl's does the waiting, and is left behind if
 * the host gives up. */
#include "exec/device/device.h"

#include "os/clock.h"
#include "os/thread.h"
#include "support/memory.h"

enum {
    BRIEF_NANOSECONDS = 20000,
    FIRST_NANOSECONDS = 1000000,
    LATER_NANOSECONDS = 20000000,
    WATCHED_ROUNDS = 200, // Of yielding, before a thread sleeps: longer than it would take to wake it.
};

static _Thread_local struct {
    zl_interrupt_function function;
    void *user;
    bool running;
} asker;

void zl_interrupt_set(zl_interrupt_function function, void *user) {
    asker.function = function;
    asker.user = user;
}

static bool host_gives_up(void) {
    if (!asker.function) return false;
    asker.running = true;
    bool gives_up = asker.function(asker.user);
    asker.running = false;
    return gives_up;
}

static zl_status interrupted(const zl_device *device, zl_error **error) {
    return zli_fail(error, ZL_ERROR_INTERRUPTED, "the wait was interrupted, and the work on %s goes on",
                    device ? device->name : "the devices");
}

typedef struct zli_waiter {
    zli_semaphore asked, answered;
    zli_goal goal;       // With no device, the thread ends.
    atomic_bool settled; // The wait is over, or the host has given up. The second to learn it cleans up.
    zl_status status;
    zl_error *error;
} zli_waiter;

static zl_status wait_for(const zli_goal *goal, bool *done, zl_error **error) {
    const zli_backend *backend = goal->device->backend;
    if (goal->event) return backend->event_wait(goal->event, done, error);
    if (goal->stream) return backend->stream_wait(goal->stream, done, error);
    return done ? ZL_OK : backend->drain(goal->device, error);
}

static void retain(const zli_goal *goal) {
    zli_device_retain(goal->device)->abandoned_waits++;
    if (goal->event) goal->event->sharers++;
    if (goal->stream) goal->stream->sharers++;
}

static void let_go(const zli_goal *goal) {
    if (goal->event) zli_event_destroy(goal->event);
    zli_stream_let_go(goal->stream);
    goal->device->abandoned_waits--;
    zl_device_free(goal->device);
}

static bool is_posted_soon(zli_semaphore *semaphore) {
    for (int i = 0; i < WATCHED_ROUNDS; i++) {
        if (zli_semaphore_take(semaphore, 0)) return true;
        zli_thread_yield();
    }
    return false;
}

static void take(zli_semaphore *semaphore) {
    if (!is_posted_soon(semaphore)) zli_semaphore_take(semaphore, ZLI_NO_DEADLINE);
}

static void serve(void *argument) {
    zli_waiter *waiter = argument;
    for (take(&waiter->asked); waiter->goal.device; take(&waiter->asked)) {
        waiter->status = wait_for(&waiter->goal, NULL, &waiter->error);
        if (atomic_exchange(&waiter->settled, true)) {
            let_go(&waiter->goal);
            break;
        }
        zli_semaphore_post(&waiter->answered);
    }
    zl_error_free(waiter->error);
    free(waiter);
}

static zli_waiter *start_waiter(void) {
    zli_waiter *waiter = zli_calloc(1, sizeof *waiter);
    if (!waiter) return NULL;
    zli_semaphore_init(&waiter->asked);
    zli_semaphore_init(&waiter->answered);
    zli_os_thread thread;
    if (zli_thread_start(&thread, "zl waiter", 0, serve, waiter) != 0) {
        free(waiter);
        return NULL;
    }
    zli_thread_detach(&thread);
    return waiter;
}

void zli_waiter_end(zli_waiter *waiter) {
    if (!waiter) return;
    waiter->goal.device = NULL;
    zli_semaphore_post(&waiter->asked);
}

// False if the waiter is left to itself.
static bool hear_answer(zli_waiter *waiter, const zli_goal *goal) {
    if (is_posted_soon(&waiter->answered)) return true;
    for (uint64_t pause = FIRST_NANOSECONDS;
         !zli_semaphore_take(&waiter->answered, zli_clock_nanoseconds() + pause); pause = LATER_NANOSECONDS) {
        if (!host_gives_up()) continue;
        retain(goal);
        if (!atomic_exchange(&waiter->settled, true)) return false;
        let_go(goal);
        take(&waiter->answered);
        break;
    }
    return true;
}

// While another thread is stuck in the runtime, even a question may have to wait for it.
static zl_status await_on_thread(const zli_goal *goal, zl_error **error) {
    zl_device *device = goal->device;
    bool done = false;
    zl_status status = device->abandoned_waits ? ZL_OK : wait_for(goal, &done, error);
    if (status || done) return status;
    zli_waiter *waiter = atomic_exchange(&device->idle_waiter, NULL);
    if (!waiter) waiter = start_waiter();
    if (!waiter) return ZL_OK; // The caller's own wait follows.
    waiter->goal = *goal;
    waiter->settled = false;
    zli_semaphore_post(&waiter->asked);
    if (!hear_answer(waiter, goal)) return interrupted(device, error);
    status = waiter->status;
    if (status && error)
        *error = waiter->error;
    else
        zl_error_free(waiter->error);
    waiter->error = NULL;
    zli_waiter_end(atomic_exchange(&device->idle_waiter, waiter));
    return status;
}

zl_status zli_await(zli_goal *goal, zl_error **error) {
    if (zli_in_callback()) return zli_refuse_in_callback(error);
    if (!asker.function || asker.running) return ZL_OK;
    const zli_backend *backend = goal->device->backend;
    if (!backend->reach) return goal->room ? ZL_OK : await_on_thread(goal, error);
    for (uint64_t pause = FIRST_NANOSECONDS; !backend->reach(goal, pause); pause = LATER_NANOSECONDS)
        if (host_gives_up()) return interrupted(goal->device, error);
    return ZL_OK;
}

zl_status zli_await_room(zl_stream *stream, zl_error **error) {
    if (!stream->device->backend->reach) return zli_refuse_in_callback(error); // A GPU's queue is its own.
    return zli_await(&(zli_goal){stream->device, stream, .room = true}, error);
}

zl_status zli_await_briefly(const zl_device *device, zl_error **error) {
    zli_clock_sleep(BRIEF_NANOSECONDS);
    return !asker.running && host_gives_up() ? interrupted(device, error) : ZL_OK;
}

bool zli_must_defer_free(zl_device *device) {
    return zli_in_callback() || zli_await(&(zli_goal){device}, NULL) == ZL_ERROR_INTERRUPTED;
}

zl_status zl_device_try_drain(zl_device *device, zl_error **error) {
    if (!device) return zli_null("the device", error);
    zl_status status = zli_await(&(zli_goal){device}, error);
    uint64_t mark = device->deferred_mark;
    if (!status) status = device->backend->drain(device, error);
    if (!status) zli_deferred_run(device, mark);
    return status;
}
