// The cpu device's streams: submitting tasks, and waiting for them to end.
#include "exec/backends/cpu/cpu.h"

#include "os/thread.h"
#include "support/memory.h"

enum {
    FORK_NANOSECONDS = 2000000000, // A fork cannot wait without end: a kernel may be waiting for the host.
    MOST_TASKS = 4096,             // In a queue. As on a GPU, a host that runs far ahead is held back.
};

static zl_status check_whole(const zli_pool *pool, zl_error **error) {
    if (!pool->lost_work) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_NO_DEVICE,
                             "this process was forked while cpu had unfinished work, so its memory may hold "
                             "half a result"),
                    "wait for the device before the fork, or start the child afresh (\"spawn\" in Python)");
}

static zl_status make_ready(zli_pool *pool, const zli_queue *queue, zl_error **error) {
    while (pool->forking || queue->task_count >= MOST_TASKS)
        zli_signal_wait(pool, &pool->progress, ZLI_NO_DEADLINE);
    zl_status status = check_whole(pool, error);
    return status || pool->has_monitor ? status : zli_workers_start(pool, error);
}

zl_status zli_pool_submit(zli_pool *pool, zli_queue *queue, const zli_task *task, zl_error **error) {
    zli_lock_acquire(&pool->lock);
    zl_status status = make_ready(pool, queue, error);
    if (!status) status = zli_pool_append(pool, queue, task, error);
    zli_lock_release(&pool->lock);
    return status;
}

zl_status zli_pool_launch_batch(zl_stream *stream, const zli_launch *const *launches, size_t *count,
                                zl_error **error) {
    zli_pool *pool = stream->device->native;
    zli_queue *queue = stream->native;
    zli_task task = {.kind = TASK_KERNEL};
    zli_lock_acquire(&pool->lock);
    zl_status status = make_ready(pool, queue, error);
    *count = zli_min(*count, MOST_TASKS - queue->task_count);
    for (size_t i = 0; i < *count && !status; i++) {
        task.launch = *launches[i];
        task.continues_batch = i > 0;
        task.piece_count = (uint64_t)task.launch.grid[0] * task.launch.grid[1] * task.launch.grid[2];
        status = zli_pool_append(pool, queue, &task, error);
    }
    zli_lock_release(&pool->lock);
    return status;
}

// ---- Waiting

zl_status zli_pool_wait(zli_pool *pool, const zli_queue *queue, bool *done, zl_error **error) {
    zli_lock_acquire(&pool->lock);
    uint64_t number = pool->last_number + 1;
    if (done) *done = !zli_pool_is_held_up(pool, queue, number);
    while (!done && zli_pool_is_held_up(pool, queue, number))
        zli_signal_wait(pool, &pool->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&pool->lock);
    return check_whole(pool, error);
}

zl_status zli_pool_wait_for_mark(zli_pool *pool, const zli_mark *mark, bool *done, zl_error **error) {
    zli_lock_acquire(&pool->lock);
    zli_point point = mark->point;
    if (done) *done = zli_is_reached(point);
    while (!done && !zli_is_reached(point)) zli_signal_wait(pool, &pool->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&pool->lock);
    return check_whole(pool, error);
}

// One call may queue a few tasks, and none of them should then have to wait for room.
static bool has_room(const zli_queue *queue) { return queue->task_count < MOST_TASKS - 16; }

static bool is_at_goal(const zli_pool *pool, const zli_goal *goal) {
    if (goal->event) return zli_is_reached(((const zli_mark *)goal->event->native)->point);
    const zli_queue *queue = goal->stream ? goal->stream->native : NULL;
    return queue && goal->room ? has_room(queue) : !zli_pool_is_held_up(pool, queue, goal->number);
}

bool zli_pool_reach(zli_goal *goal, uint64_t nanoseconds) {
    if (goal->room && has_room(goal->stream->native)) return true;
    zli_pool *pool = goal->device->native;
    zli_lock_acquire(&pool->lock);
    if (!goal->number) goal->number = pool->last_number + 1;
    bool reached = is_at_goal(pool, goal);
    for (uint64_t deadline = reached ? 0 : zli_clock_nanoseconds() + nanoseconds;
         !reached && zli_clock_nanoseconds() < deadline; reached = is_at_goal(pool, goal))
        zli_signal_wait(pool, &pool->progress, deadline);
    zli_lock_release(&pool->lock);
    return reached;
}

// ---- Pausing

static bool is_writing(const zli_pool *pool) {
    for (const zli_task *each = pool->ready.first; each; each = each->ready.next)
        if (zli_task_writes(each) && each->worker_count) return true;
    return pool->direct_copies;
}

// It keeps the lock, since the writes of values need only that.
void zli_pool_pause(zli_pool *pool) {
    zli_lock_acquire(&pool->lock);
    pool->pauses++;
    while (is_writing(pool))
        zli_signal_wait(pool, &pool->progress, zli_clock_nanoseconds() + ZLI_MILLISECOND);
}

void zli_pool_resume(zli_pool *pool) {
    pool->pauses--;
    zli_workers_call(pool, true);
    zli_lock_release(&pool->lock);
}

// ---- Fork

// A value that is written in the child might be taken for the parent's. Each step becomes a wait that is
// over.
static void cancel_values(zli_pool *pool, const zli_tasks *tasks) {
    static uint64_t zero;
    for (zli_task *each = tasks->first; each; each = each->unfinished.next) {
        if (each->kind != TASK_VALUE) continue;
        pool->lost_work |= !each->value.step.waits && !each->value.mark;
        each->value.step = (zl_value_step){&zero, sizeof zero, 0, true, ZL_COMPARISON_EQUAL};
    }
}

void zli_pool_before_fork(zli_pool *pool) {
    zli_lock_acquire(&pool->lock);
    pool->forking = true;
    uint64_t deadline = zli_clock_nanoseconds() + FORK_NANOSECONDS;
    while (pool->writer_count && zli_clock_nanoseconds() < deadline)
        zli_signal_wait(pool, &pool->progress, deadline);
}

// Callbacks that are still queued are the parent's to run.
void zli_pool_after_fork(zli_pool *pool, bool in_child) {
    pool->forking = false;
    zli_signal_raise(&pool->progress, true);
    if (!in_child) return;
    pool->lost_work |= pool->writer_count != 0;
    pool->pauses = pool->direct_copies = 0;
    cancel_values(pool, &pool->ordered);
    cancel_values(pool, &pool->independent);
    zli_pool_poll(pool);
    for (zli_task *task; (task = pool->ready.first);) {
        zli_blocks_stop(pool, task);
        zli_pool_finish(pool, task);
    }
    zli_workers_stop(pool, false);
}
