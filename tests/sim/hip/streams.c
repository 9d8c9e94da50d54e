/* Streams. Work is deferred until the host waits for it, and then only what it depends on runs. Only work
 * whose result can be seen without a wait runs promptly. */
#include "runtime.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { NON_BLOCKING = 1, MAX_QUEUED_TASKS = 4096, CYCLES_PER_TASK = 1000 };
#define LEGACY_STREAM ((stream *)1)
#define PER_THREAD_STREAM ((stream *)2)

struct stream {
    stream *next;
    task *first, *last;
    uint64_t id, queried; // The task that a query last found unfinished.
    uint64_t last_prompt; // The number of its latest prompt task.
    int device;
    bool blocking, is_null;
};

static stream null_streams[MAX_GPUS], *streams;
static uint64_t tasks_submitted, tasks_queued, tasks_run, streams_created = MAX_GPUS;

static stream *resolve(stream *handle) {
    if (!handle || handle == LEGACY_STREAM || handle == PER_THREAD_STREAM) {
        stream *null = &null_streams[current_device];
        if (null->is_null) return null;
        *null = (stream){streams, .id = (uint64_t)current_device, .device = current_device, .is_null = true};
        return streams = null;
    }
    stream *known = streams;
    while (known && known != handle) known = known->next;
    return known;
}

static stream *with_id(uint64_t id) {
    stream *known = streams;
    while (known && known->id != id) known = known->next;
    return known;
}

bool is_stream(stream *handle) { return resolve(handle); }
bool stream_exists(uint64_t stream_id) { return stream_id < MAX_GPUS || with_id(stream_id); }

size_t stream_count(void) {
    size_t count = 0;
    for (const stream *each = streams; each; each = each->next) count += !each->is_null;
    return count;
}

void locate_end(stream *handle, uint64_t *stream_id, uint64_t *number) {
    *stream_id = resolve(handle)->id;
    *number = tasks_submitted;
}

// A GPU's null stream and its blocking streams wait for each other's earlier work.
static stream *earlier_dependency(const stream *queue, uint64_t number) {
    for (stream *other = streams; other; other = other->next) {
        bool ordered = queue->is_null ? other->blocking : queue->blocking && other->is_null;
        if (ordered && other->device == queue->device && other->first && other->first->number < number)
            return other;
    }
    return NULL;
}

static void run_first(stream *queue) {
    task *work = queue->first;
    queue->first = work->next;
    tasks_queued--;
    tasks_run++;
    gpu.cycles += CYCLES_PER_TASK;
    gpu.running = queue->device;
    hipError_t status = work->perform ? work->perform(work) : hipSuccess;
    if (!device_fault) device_fault = status;
    if (work->finish) work->finish(work);
    free(work->owned);
    free(work);
}

// False if a task is blocked.
static bool run_through(stream *queue, uint64_t number) {
    while (queue->first && queue->first->number <= number) {
        const task *work = queue->first;
        stream *before = earlier_dependency(queue, work->number);
        if (before && !run_through(before, work->number)) return false;
        if (before) continue;
        if (work->is_ready && !work->is_ready(work)) return false;
        run_first(queue);
    }
    return true;
}

// A stream that is gone has finished its work.
bool try_through(uint64_t stream_id, uint64_t number) {
    stream *queue = with_id(stream_id);
    return !queue || run_through(queue, number);
}

bool run_all_unblocked(void) {
    uint64_t before = tasks_run;
    for (stream *each = streams; each; each = each->next) run_through(each, tasks_submitted);
    return tasks_run != before;
}

void wait_until(bool (*is_done)(const task *goal), const task *goal) {
    while (!is_done(goal))
        if (!run_all_unblocked()) runtime_pause();
}

static bool is_stream_done(const task *goal) {
    stream *queue = with_id(goal->wait.stream_id);
    if (queue && !run_through(queue, goal->wait.number)) return false;
    for (stream *other;
         queue && queue->is_null && (other = earlier_dependency(queue, goal->wait.number + 1));)
        if (!run_through(other, goal->wait.number)) return false;
    return true;
}

hipError_t finish_stream(stream *handle) {
    stream *queue = resolve(handle);
    if (!queue) return hipErrorContextIsDestroyed;
    wait_until(is_stream_done, &(task){.wait = {queue->id, tasks_submitted}});
    return device_fault;
}

// The stream with the newest work goes first, which is the worst order for a program that forgot to wait.
static hipError_t finish_devices(unsigned device_bits) {
    for (uint64_t number = tasks_submitted;;) {
        const stream *newest = NULL;
        for (const stream *queue = streams; queue; queue = queue->next)
            if (device_bits >> queue->device & 1 && queue->first && queue->first->number <= number &&
                (!newest || queue->last->number > newest->last->number))
                newest = queue;
        if (!newest) return device_fault;
        wait_until(is_stream_done, &(task){.wait = {newest->id, number}});
    }
}

hipError_t finish_device(void) { return finish_devices(1U << current_device); }
hipError_t finish_all_devices(void) { return finish_devices(~0U); }

static bool run_prompt_tasks(void) {
    bool all_ran = true;
    for (stream *each = streams; each; each = each->next) all_ran &= run_through(each, each->last_prompt);
    return all_ran;
}

static bool is_watching;
static atomic_bool is_exiting;
static void note_exit(void) {
    is_exiting = true;
    ENTER_QUIETLY;
}

// What blocks a prompt task may end while the host makes no call.
static void *watch_prompt_tasks(void *unused) {
    ENTER_QUIETLY;
    while (!is_exiting && !run_prompt_tasks())
        if (!run_all_unblocked()) runtime_pause();
    is_watching = false;
    return unused;
}

static void start_watching(void) {
    static bool watches_exit;
    if (!watches_exit) watches_exit = atexit(note_exit) == 0;
    sigset_t all, hosts;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &hosts);
    pthread_t thread;
    is_watching = pthread_create(&thread, NULL, watch_prompt_tasks, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    if (is_watching) pthread_detach(thread);
}

hipError_t submit(stream *handle, task work) {
    stream *queue = resolve(handle);
    if (tasks_queued >= MAX_QUEUED_TASKS) run_all_unblocked();
    task *queued = queue && !device_fault ? malloc(sizeof *queued) : NULL;
    if (!queued) {
        free(work.owned);
        return !queue ? hipErrorContextIsDestroyed : device_fault ? device_fault : hipErrorOutOfMemory;
    }
    *queued = work;
    queued->number = ++tasks_submitted;
    *(queue->first ? &queue->last->next : &queue->first) = queued;
    queue->last = queued;
    tasks_queued++;
    if (!work.is_prompt) return hipSuccess;
    queue->last_prompt = tasks_submitted;
    if (!run_prompt_tasks() && !is_watching) start_watching();
    return hipSuccess;
}

HIP_API hipError_t hipStreamCreateWithFlags(stream **created, unsigned flags) {
    ENTER;
    REQUIRE(created && flags <= NON_BLOCKING, hipErrorInvalidValue);
    stream *queue = malloc(sizeof *queue);
    REQUIRE(queue, hipErrorOutOfMemory);
    *queue = (stream){streams, .id = ++streams_created, .device = current_device, .blocking = !flags};
    *created = streams = queue;
    return hipSuccess;
}

HIP_API hipError_t hipStreamCreate(stream **created) { return hipStreamCreateWithFlags(created, 0); }

HIP_API hipError_t hipStreamCreateWithPriority(stream **created, unsigned flags, int priority) {
    (void)priority;
    return hipStreamCreateWithFlags(created, flags);
}

HIP_API hipError_t hipStreamDestroy(stream *handle) {
    ENTER_TO_FREE;
    REQUIRE(resolve(handle), hipErrorContextIsDestroyed);
    REQUIRE(!resolve(handle)->is_null, hipErrorInvalidHandle);
    finish_stream(handle);
    stream **link = &streams;
    while (*link != handle) link = &(*link)->next;
    *link = handle->next;
    free(handle);
    return hipSuccess;
}

HIP_API hipError_t hipStreamSynchronize(stream *handle) {
    ENTER;
    return noted(finish_stream(handle));
}

// The first query finds work unfinished. The second runs it, so that polling ends.
HIP_API hipError_t hipStreamQuery(stream *handle) {
    ENTER;
    stream *queue = resolve(handle);
    REQUIRE(queue, hipErrorContextIsDestroyed);
    if (queue->first && queue->queried != queue->first->number) {
        queue->queried = queue->first->number;
        return noted(hipErrorNotReady);
    }
    if (run_through(queue, tasks_submitted)) return noted(device_fault);
    run_all_unblocked();
    return noted(hipErrorNotReady);
}

static hipError_t perform_callback(const task *work) {
    if (work->callback.with_status)
        work->callback.with_status(work->callback.handle, device_fault, work->callback.data);
    if (work->callback.plain && !device_fault) work->callback.plain(work->callback.data);
    return hipSuccess;
}

HIP_API hipError_t hipStreamAddCallback(stream *handle, void (*function)(stream *, hipError_t, void *),
                                        void *data, unsigned flags) {
    ENTER;
    REQUIRE(function && !flags, hipErrorInvalidValue);
    return noted(submit(handle, (task){perform_callback, .callback = {NULL, function, handle, data}}));
}

HIP_API hipError_t hipLaunchHostFunc(stream *handle, void (*function)(void *), void *data) {
    ENTER;
    REQUIRE(function, hipErrorInvalidValue);
    return noted(submit(handle, (task){perform_callback, .callback = {function, NULL, handle, data}}));
}
