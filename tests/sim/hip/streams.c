// Streams and events. Work is deferred until the host waits for it, and then only what it depends on runs.
#include "runtime.h"
#include <stdlib.h>

enum { NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2, MAX_QUEUED_TASKS = 4096, CYCLES_PER_TASK = 1000 };
#define LEGACY_STREAM ((stream *)1)
#define PER_THREAD_STREAM ((stream *)2)

struct stream {
    stream *next;
    task *first, *last;
    uint64_t id, queried; // The task that a query last found unfinished.
    bool blocking;
};

typedef struct event {
    struct event *next;
    uint64_t stream_id, number, cycles; // Of its last record. Number 0: never recorded.
    bool timed, reached, queried;
} event;

static stream null_stream;
static event *events;
static uint64_t tasks_submitted, tasks_queued, streams_created;

static stream *resolve(stream *handle) {
    if (!handle || handle == LEGACY_STREAM || handle == PER_THREAD_STREAM) return &null_stream;
    stream *known = null_stream.next;
    while (known && known != handle) known = known->next;
    return known;
}

bool is_stream(stream *handle) { return resolve(handle); }

// The null stream and the blocking streams wait for each other's earlier work.
static stream *earlier_dependency(const stream *queue, uint64_t number) {
    for (stream *other = &null_stream; other; other = other->next) {
        bool ordered = queue == &null_stream ? other->blocking : queue->blocking && other == &null_stream;
        if (ordered && other->first && other->first->number < number) return other;
    }
    return NULL;
}

static void run_through(stream *queue, uint64_t number) {
    while (queue->first && queue->first->number <= number) {
        task *work = queue->first;
        stream *before = earlier_dependency(queue, work->number);
        if (before) {
            run_through(before, work->number);
            continue;
        }
        queue->first = work->next;
        tasks_queued--;
        gpu.cycles += CYCLES_PER_TASK;
        hipError_t status = work->perform(work);
        if (!device_fault) device_fault = status;
        free(work->owned);
        free(work);
    }
}

// A stream that is gone has finished its work.
static void run_through_id(uint64_t stream_id, uint64_t number) {
    for (stream *queue = &null_stream; queue; queue = queue->next)
        if (queue->id == stream_id) run_through(queue, number);
}

hipError_t finish_stream(stream *handle) {
    stream *queue = resolve(handle);
    if (!queue) return hipErrorContextIsDestroyed;
    run_through(queue, tasks_submitted);
    for (stream *other; queue == &null_stream && (other = earlier_dependency(queue, UINT64_MAX));)
        run_through(other, tasks_submitted);
    return device_fault;
}

// The stream with the newest work goes first, which is the worst order for a program that forgot to wait.
hipError_t finish_device(void) {
    while (tasks_queued) {
        stream *newest = &null_stream;
        for (stream *queue = null_stream.next; queue; queue = queue->next)
            if (queue->first && (!newest->first || queue->last->number > newest->last->number))
                newest = queue;
        run_through(newest, tasks_submitted);
    }
    return device_fault;
}

hipError_t submit(stream *handle, task work) {
    stream *queue = resolve(handle);
    if (tasks_queued >= MAX_QUEUED_TASKS) finish_device();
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
    return hipSuccess;
}

HIP_API hipError_t hipStreamCreateWithFlags(stream **created, unsigned flags) {
    ENTER;
    REQUIRE(created && flags <= NON_BLOCKING, hipErrorInvalidValue);
    stream *queue = malloc(sizeof *queue);
    REQUIRE(queue, hipErrorOutOfMemory);
    *queue = (stream){.next = null_stream.next, .id = ++streams_created, .blocking = !flags};
    *created = null_stream.next = queue;
    return hipSuccess;
}

HIP_API hipError_t hipStreamCreate(stream **created) { return hipStreamCreateWithFlags(created, 0); }

HIP_API hipError_t hipStreamCreateWithPriority(stream **created, unsigned flags, int priority) {
    (void)priority;
    return hipStreamCreateWithFlags(created, flags);
}

HIP_API hipError_t hipStreamDestroy(stream *handle) {
    ENTER_TO_FREE;
    REQUIRE(resolve(handle) != &null_stream, hipErrorInvalidHandle);
    REQUIRE(resolve(handle), hipErrorContextIsDestroyed);
    finish_stream(handle);
    stream *before = &null_stream;
    while (before->next != handle) before = before->next;
    before->next = handle->next;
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
    run_through(queue, tasks_submitted);
    return noted(device_fault);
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

static event **link_to(const event *handle) {
    event **link = &events;
    while (*link && *link != handle) link = &(*link)->next;
    return link;
}

HIP_API hipError_t hipEventCreateWithFlags(event **created, unsigned flags) {
    ENTER;
    REQUIRE(created && !(flags & 0x1ffffff8), hipErrorInvalidValue);
    event *mark = malloc(sizeof *mark);
    REQUIRE(mark, hipErrorOutOfMemory);
    *mark = (event){.next = events, .timed = !(flags & EVENT_DISABLE_TIMING), .reached = true};
    *created = events = mark;
    return hipSuccess;
}

HIP_API hipError_t hipEventCreate(event **created) { return hipEventCreateWithFlags(created, 0); }

HIP_API hipError_t hipEventDestroy(event *mark) {
    ENTER_TO_FREE;
    event **link = link_to(mark);
    REQUIRE(*link, hipErrorInvalidHandle);
    *link = mark->next;
    free(mark);
    return hipSuccess;
}

// The event may have been destroyed or recorded again since.
static hipError_t perform_record(const task *work) {
    event *mark = *link_to(work->event);
    if (mark && mark->number == work->number) {
        mark->reached = true;
        mark->cycles = gpu.cycles;
    }
    return hipSuccess;
}

HIP_API hipError_t hipEventRecord(event *mark, stream *handle) {
    ENTER;
    REQUIRE(*link_to(mark), hipErrorInvalidHandle);
    hipError_t status = submit(handle, (task){perform_record, .event = mark});
    REQUIRE(!status, status);
    *mark = (event){mark->next, resolve(handle)->id, tasks_submitted, .timed = mark->timed};
    return hipSuccess;
}

// HIP 5.7 and 6.2 read the stream of the event's last record, and so read freed memory if it is gone.
static hipError_t check_event(const event *mark) {
    if (!*link_to(mark)) return hipErrorInvalidHandle;
    for (const stream *queue = &null_stream; queue; queue = queue->next)
        if (queue->id == mark->stream_id) return hipSuccess;
    if (gpu.hip_version >= HIP_7) return hipSuccess;
    return report(hipErrorContextIsDestroyed, "an event is used after its stream was destroyed");
}

HIP_API hipError_t hipEventSynchronize(event *mark) {
    ENTER;
    hipError_t status = check_event(mark);
    REQUIRE(!status, status);
    run_through_id(mark->stream_id, mark->number);
    return noted(device_fault);
}

HIP_API hipError_t hipEventQuery(event *mark) {
    ENTER;
    REQUIRE(*link_to(mark), hipErrorInvalidHandle);
    if (mark->reached || mark->queried) return hipEventSynchronize(mark);
    mark->queried = true;
    return noted(hipErrorNotReady);
}

HIP_API hipError_t hipEventElapsedTime(float *milliseconds, event *start, event *stop) {
    ENTER;
    REQUIRE(milliseconds, hipErrorInvalidValue);
    REQUIRE(*link_to(start) && *link_to(stop), hipErrorInvalidHandle);
    REQUIRE(start->number && stop->number && start->timed && stop->timed, hipErrorInvalidHandle);
    REQUIRE(start->reached && stop->reached, hipErrorNotReady);
    *milliseconds = (float)(int64_t)(stop->cycles - start->cycles) / CLOCK_KHZ;
    return hipSuccess;
}

static hipError_t perform_wait(const task *work) {
    run_through_id(work->wait.stream_id, work->wait.number);
    return hipSuccess;
}

HIP_API hipError_t hipStreamWaitEvent(stream *handle, event *mark, unsigned flags) {
    ENTER;
    hipError_t status = check_event(mark);
    REQUIRE(!status, status);
    REQUIRE(!flags, hipErrorInvalidValue);
    return noted(submit(handle, (task){perform_wait, .wait = {mark->stream_id, mark->number}}));
}

size_t zl_sim_count_handles(void) {
    size_t count = memory_count();
    for (const stream *each = null_stream.next; each; each = each->next) count++;
    for (const event *each = events; each; each = each->next) count++;
    return count;
}
