// The cpu device's streams: submitting tasks, and waiting for them to end.
#include "exec/backends/cpu/cpu.h"

#include "os/thread.h"
#include "support/memory.h"

enum {
    FORK_NANOSECONDS = 2000000000, // A fork cannot wait without end: a kernel may be waiting for the host.
    MOST_TASKS = 4096,             // In a queue. As on a GPU, a host that runs far ahead is held back.
};

static zl_status check_whole(const zli_cpu *cpu, zl_error **error) {
    if (!cpu->lost_work) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_NO_DEVICE,
                             "this process was forked while cpu had unfinished work, so its memory may hold "
                             "half a result"),
                    "wait for the device before the fork, or start the child afresh (\"spawn\" in Python)");
}

static zl_status make_ready(zli_cpu *cpu, const zli_queue *queue, zl_error **error) {
    while (cpu->forking || queue->task_count >= MOST_TASKS)
        zli_signal_wait(cpu, &cpu->progress, ZLI_NO_DEADLINE);
    zl_status status = check_whole(cpu, error);
    return status || cpu->has_monitor ? status : zli_workers_start(cpu, error);
}

zl_status zli_cpu_submit(zli_cpu *cpu, zli_queue *queue, const zli_task *task, zl_error **error) {
    zli_lock_acquire(&cpu->lock);
    zl_status status = make_ready(cpu, queue, error);
    if (!status) status = zli_cpu_append(cpu, queue, task, error);
    zli_lock_release(&cpu->lock);
    return status;
}

zl_status zli_cpu_launch_batch(zl_stream *stream, const zli_launch *const *launches, size_t *count,
                               zl_error **error) {
    zli_cpu *cpu = stream->device->native;
    zli_queue *queue = stream->native;
    zli_task task = {.kind = TASK_KERNEL};
    zli_lock_acquire(&cpu->lock);
    zl_status status = make_ready(cpu, queue, error);
    *count = zli_min(*count, MOST_TASKS - queue->task_count);
    for (size_t i = 0; i < *count && !status; i++) {
        task.launch = *launches[i];
        task.continues_batch = i > 0;
        task.piece_count = (uint64_t)task.launch.grid[0] * task.launch.grid[1] * task.launch.grid[2];
        status = zli_cpu_append(cpu, queue, &task, error);
    }
    zli_lock_release(&cpu->lock);
    return status;
}

// ---- Waiting

zl_status zli_cpu_wait(zli_cpu *cpu, const zli_queue *queue, bool *done, zl_error **error) {
    zli_lock_acquire(&cpu->lock);
    uint64_t number = cpu->last_number + 1;
    if (done) *done = !zli_cpu_is_held_up(cpu, queue, number);
    while (!done && zli_cpu_is_held_up(cpu, queue, number))
        zli_signal_wait(cpu, &cpu->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&cpu->lock);
    return check_whole(cpu, error);
}

zl_status zli_cpu_wait_for_mark(zli_cpu *cpu, const zli_mark *mark, bool *done, zl_error **error) {
    zli_lock_acquire(&cpu->lock);
    zli_point point = mark->point;
    if (done) *done = zli_is_reached(point);
    while (!done && !zli_is_reached(point)) zli_signal_wait(cpu, &cpu->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&cpu->lock);
    return check_whole(cpu, error);
}

// One call may queue a few tasks, and none of them should then have to wait for room.
static bool has_room(const zli_queue *queue) { return queue->task_count < MOST_TASKS - 16; }

static bool is_at_goal(const zli_cpu *cpu, const zli_goal *goal) {
    if (goal->event) return zli_is_reached(((const zli_mark *)goal->event->native)->point);
    const zli_queue *queue = goal->stream ? goal->stream->native : NULL;
    return queue && goal->room ? has_room(queue) : !zli_cpu_is_held_up(cpu, queue, goal->number);
}

bool zli_cpu_reach(zli_goal *goal, uint64_t nanoseconds) {
    if (goal->room && has_room(goal->stream->native)) return true;
    zli_cpu *cpu = goal->device->native;
    zli_lock_acquire(&cpu->lock);
    if (!goal->number) goal->number = cpu->last_number + 1;
    bool reached = is_at_goal(cpu, goal);
    for (uint64_t deadline = reached ? 0 : zli_clock_nanoseconds() + nanoseconds;
         !reached && zli_clock_nanoseconds() < deadline; reached = is_at_goal(cpu, goal))
        zli_signal_wait(cpu, &cpu->progress, deadline);
    zli_lock_release(&cpu->lock);
    return reached;
}

// ---- Pausing

static bool is_writing(const zli_cpu *cpu) {
    for (const zli_task *each = cpu->ready.first; each; each = each->ready.next)
        if (zli_task_writes(each) && each->worker_count) return true;
    return cpu->direct_copies;
}

// It keeps the lock, since the writes of values need only that.
void zli_cpu_pause(zli_cpu *cpu) {
    zli_lock_acquire(&cpu->lock);
    cpu->pauses++;
    while (is_writing(cpu)) zli_signal_wait(cpu, &cpu->progress, zli_clock_nanoseconds() + ZLI_MILLISECOND);
}

void zli_cpu_resume(zli_cpu *cpu) {
    cpu->pauses--;
    zli_workers_call(cpu, true);
    zli_lock_release(&cpu->lock);
}

// ---- Fork

// A value that is written in the child might be taken for the parent's. Each step becomes a wait that is
// over.
static void cancel_values(zli_cpu *cpu, const zli_tasks *tasks) {
    static uint64_t zero;
    for (zli_task *each = tasks->first; each; each = each->unfinished.next) {
        if (each->kind != TASK_VALUE) continue;
        cpu->lost_work |= !each->value.step.waits && !each->value.mark;
        each->value.step = (zl_value_step){&zero, sizeof zero, 0, true, ZL_COMPARISON_EQUAL};
    }
}

void zli_cpu_before_fork(zli_cpu *cpu) {
    zli_lock_acquire(&cpu->lock);
    cpu->forking = true;
    uint64_t deadline = zli_clock_nanoseconds() + FORK_NANOSECONDS;
    while (cpu->writer_count && zli_clock_nanoseconds() < deadline)
        zli_signal_wait(cpu, &cpu->progress, deadline);
}

// Callbacks that are still queued are the parent's to run.
void zli_cpu_after_fork(zli_cpu *cpu, bool in_child) {
    cpu->forking = false;
    zli_signal_raise(&cpu->progress, true);
    if (!in_child) return;
    cpu->lost_work |= cpu->writer_count != 0;
    cpu->pauses = cpu->direct_copies = 0;
    cancel_values(cpu, &cpu->ordered);
    cancel_values(cpu, &cpu->independent);
    zli_cpu_poll(cpu);
    for (zli_task *task; (task = cpu->ready.first);) {
        zli_blocks_stop(cpu, task);
        zli_cpu_finish(cpu, task);
    }
    zli_workers_stop(cpu, false);
}
