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

// ---- Fork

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
    for (zli_task *task; (task = pool->ready.first);) {
        zli_blocks_stop(pool, task);
        zli_pool_finish(pool, task);
    }
    zli_workers_stop(pool, false);
}
