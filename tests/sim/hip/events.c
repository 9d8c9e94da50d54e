// Events, within a process and between processes.
#include "runtime.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EVENT_DISABLE_TIMING = 2, EVENT_INTERPROCESS = 4, EVENT_MAGIC = 0x657674, RING = 256 };

typedef struct ring { // In a file. Records are numbered from 1, and each is reached when its slot is that
                      // high.
    atomic_uint_least64_t latest, slots[RING];
} ring;

typedef struct shared_marks {
    ring *ring;
    int descriptor;
    size_t users; // The event and its tasks.
} shared_marks;

typedef struct event {
    struct event *next;
    uint64_t stream_id, number, cycles; // Of its last record. Number 0: never recorded.
    bool timed, reached, queried;
    shared_marks *shared;
} event;

static event *events;

// It takes the descriptor. NULL on failure.
static shared_marks *map_marks(int descriptor) {
    shared_marks *marks = malloc(sizeof *marks);
    void *view =
        marks ? mmap(NULL, sizeof(ring), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
    if (view != MAP_FAILED) {
        *marks = (shared_marks){view, descriptor, 1};
        return marks;
    }
    free(marks);
    if (descriptor >= 0) close(descriptor);
    return NULL;
}

static void let_go(shared_marks *marks) {
    if (!marks || --marks->users) return;
    munmap(marks->ring, sizeof(ring));
    close(marks->descriptor);
    free(marks);
}

static void finish_shared(const task *work) { let_go(work->shared.marks); }

static hipError_t perform_shared_record(const task *work) {
    work->shared.marks->ring->slots[work->shared.record % RING] = work->shared.record;
    return hipSuccess;
}

static bool is_record_reached(const task *work) {
    return device_fault || work->shared.marks->ring->slots[work->shared.record % RING] >= work->shared.record;
}

static task latest_record(shared_marks *marks) {
    return (task){.is_ready = is_record_reached, .shared = {marks, marks->ring->latest}};
}

static hipError_t submit_shared(stream *handle, task work) {
    work.finish = finish_shared;
    work.shared.marks->users++;
    hipError_t status = submit(handle, work);
    work.shared.marks->users -= status != hipSuccess;
    return noted(status);
}

static event **link_to(const event *handle) {
    event **link = &events;
    while (*link && *link != handle) link = &(*link)->next;
    return link;
}

static hipError_t add_event(event **created, bool timed, shared_marks *shared) {
    event *mark = malloc(sizeof *mark);
    if (!mark) let_go(shared);
    REQUIRE(mark, hipErrorOutOfMemory);
    *mark = (event){.next = events, .timed = timed, .reached = true, .shared = shared};
    *created = events = mark;
    return hipSuccess;
}

HIP_API hipError_t hipEventCreateWithFlags(event **created, unsigned flags) {
    ENTER;
    REQUIRE(created && !(flags & 0x1ffffff8), hipErrorInvalidValue);
    if (!(flags & EVENT_INTERPROCESS)) return add_event(created, !(flags & EVENT_DISABLE_TIMING), NULL);
    REQUIRE(flags & EVENT_DISABLE_TIMING, hipErrorInvalidValue);
    shared_marks *shared = map_marks(file_create(sizeof(ring)));
    return shared ? add_event(created, false, shared) : noted(hipErrorOutOfMemory);
}

HIP_API hipError_t hipIpcGetEventHandle(ipc_handle *handle, event *mark) {
    ENTER;
    REQUIRE(handle && *link_to(mark) && mark->shared, hipErrorInvalidValue);
    file_name(mark->shared->descriptor, EVENT_MAGIC, handle);
    return hipSuccess;
}

HIP_API hipError_t hipIpcOpenEventHandle(event **opened, ipc_handle handle) {
    ENTER;
    REQUIRE(opened, hipErrorInvalidValue);
    int descriptor = -1;
    hipError_t status = file_open(&handle, EVENT_MAGIC, &descriptor);
    REQUIRE(!status, status);
    shared_marks *shared = map_marks(descriptor);
    return shared ? add_event(opened, false, shared) : noted(hipErrorOutOfMemory);
}

HIP_API hipError_t hipEventCreate(event **created) { return hipEventCreateWithFlags(created, 0); }

HIP_API hipError_t hipEventDestroy(event *mark) {
    ENTER_TO_FREE;
    event **link = link_to(mark);
    REQUIRE(*link, hipErrorInvalidHandle);
    *link = mark->next;
    let_go(mark->shared);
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
    if (mark->shared)
        return submit_shared(handle, (task){perform_shared_record, .is_prompt = true,
                                            .shared = {mark->shared, ++mark->shared->ring->latest}});
    hipError_t status = submit(handle, (task){perform_record, .event = mark});
    REQUIRE(!status, status);
    *mark = (event){mark->next, .timed = mark->timed};
    locate_end(handle, &mark->stream_id, &mark->number);
    return hipSuccess;
}

// HIP 5.7 and 6.2 read the stream of the event's last record, and so read freed memory if it is gone.
static hipError_t check_event(const event *mark) {
    if (!*link_to(mark)) return hipErrorInvalidHandle;
    if (stream_exists(mark->stream_id) || gpu.hip_version >= HIP_7) return hipSuccess;
    return report(hipErrorContextIsDestroyed, "an event is used after its stream was destroyed");
}

static bool is_point_reached(const task *work) {
    return try_through(work->wait.stream_id, work->wait.number);
}

// A task that is blocked until the event's present record is reached.
static task wait_task(const event *mark) {
    if (mark->shared) return latest_record(mark->shared);
    return (task){.is_ready = is_point_reached, .wait = {mark->stream_id, mark->number}};
}

HIP_API hipError_t hipEventSynchronize(event *mark) {
    ENTER;
    hipError_t status = check_event(mark);
    REQUIRE(!status, status);
    task goal = wait_task(mark);
    wait_until(goal.is_ready, &goal);
    return noted(device_fault);
}

HIP_API hipError_t hipEventQuery(event *mark) {
    ENTER;
    REQUIRE(*link_to(mark), hipErrorInvalidHandle);
    task goal = wait_task(mark);
    if ((mark->reached || mark->queried) && goal.is_ready(&goal)) return hipEventSynchronize(mark);
    if (mark->queried) run_all_unblocked();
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

HIP_API hipError_t hipStreamWaitEvent(stream *handle, event *mark, unsigned flags) {
    ENTER;
    hipError_t status = check_event(mark);
    REQUIRE(!status, status);
    REQUIRE(!flags, hipErrorInvalidValue);
    return mark->shared ? submit_shared(handle, wait_task(mark)) : noted(submit(handle, wait_task(mark)));
}

size_t zl_sim_count_handles(void) {
    size_t count = memory_count() + stream_count() + virtual_count();
    for (const event *each = events; each; each = each->next) count++;
    return count;
}
