/* The cpu device's streams: which task may start, by CUDA's rules, and waiting for tasks to end. The end of a
 * task releases just those that waited for it, so the time does not grow with the count of busy streams. */
#include "exec/backends/cpu/cpu.h"

#include "os/thread.h"
#include "support/memory.h"

#include <string.h>

enum {
    WATCH_NANOSECONDS = 50000,     // Several times what it costs to sleep and be woken.
    FORK_NANOSECONDS = 2000000000, // A fork cannot wait without end: a kernel may be waiting for the host.
    MOST_TASKS = 4096,             // In a queue. As on a GPU, a host that runs far ahead is held back.
};

void zli_signal_wait(zli_pool *pool, zli_signal *signal, uint64_t deadline) {
    unsigned seen = signal->changes;
    signal->watchers++;
    zli_lock_release(&pool->lock);
    uint64_t end = zli_clock_nanoseconds() + WATCH_NANOSECONDS;
    while (signal->changes == seen && zli_clock_nanoseconds() < end) zli_thread_yield();
    zli_lock_acquire(&pool->lock);
    signal->watchers--;
    if (signal->changes == seen) zli_condition_wait(&signal->condition, &pool->lock, deadline);
}

void zli_signal_raise(zli_signal *signal, bool to_all) {
    signal->changes++;
    if (to_all)
        zli_condition_wake_all(&signal->condition);
    else if (!signal->watchers)
        zli_condition_wake_one(&signal->condition);
}

// ---- Order

static bool is_reached(zli_point point) { return !point.task || point.task->number != point.number; }
static bool comes_before(const zli_task *task, uint64_t number) { return task && task->number < number; }

// Whether a task of that number in that queue has to wait for an earlier one. With no queue, any counts.
static bool is_held_up(const zli_pool *pool, const zli_queue *queue, uint64_t number) {
    if (!queue && comes_before(pool->independent.first, number)) return true;
    if (!queue || queue == &pool->own_queue) return comes_before(pool->ordered.first, number);
    return comes_before(queue->first, number) ||
           (!queue->independent && comes_before(pool->own_queue.first, number));
}

static zli_tasks *list_of(zli_pool *pool, const zli_queue *queue) {
    return queue->independent ? &pool->independent : &pool->ordered;
}

static bool writes(const zli_task *task) { return task->kind == TASK_KERNEL || task->kind == TASK_WRITE; }

// A task that has nothing to run goes in `ended`: waking a worker would only make an event's time late.
static void release(zli_pool *pool, zli_task *task, zli_tasks *ended) {
    if (!task || task->released || task->follows || is_held_up(pool, task->queue, task->number)) return;
    task->released = true;
    zli_tasks *list = writes(task) || task->kind == TASK_CALL ? &pool->ready : ended;
    ZLI_LIST_APPEND(list, task, ready);
}

void zli_mark_release(zli_mark *mark) {
    if (--mark->owners == 0) free(mark);
}

static void reach_mark(zli_pool *pool, zli_task *task, zli_tasks *ended) {
    if (task->mark->point.task == task) {
        task->mark->nanoseconds = zli_clock_nanoseconds();
        task->mark->faulted = task->queue->faulted;
    }
    zli_mark_release(task->mark);
    for (zli_task *each = task->first_follower; each; each = each->next_follower) {
        each->follows = false;
        each->faulted = task->queue->faulted;
        release(pool, each, ended);
    }
}

// After a task of the device's own queue, those of the other queues may go, up to its next.
static void release_after(zli_pool *pool, const zli_queue *queue, zli_tasks *ended) {
    release(pool, queue->first, ended);
    release(pool, pool->own_queue.first, ended);
    if (queue != &pool->own_queue) return;
    for (zli_task *each = pool->ordered.first; each != queue->first; each = each->unfinished.next)
        release(pool, each, ended);
}

// A block that faults while it writes a report would keep all later ones out.
static void free_report(const zli_pool *pool) {
    zli_runtime *runtime = pool->device->services.runtime;
    if (runtime && !pool->busy_count && !runtime->failure) runtime->reporter = 0;
}

static void retire(zli_pool *pool, zli_task *task, zli_tasks *ended) {
    zli_queue *queue = task->queue;
    queue->faulted |= task->faulted;
    if (task->faulted) free_report(pool);
    if (task->kind == TASK_MARK) reach_mark(pool, task, ended);
    ZLI_LIST_REMOVE(list_of(pool, queue), task, unfinished);
    pool->writer_count -= writes(task);
    queue->first = task->next;
    queue->task_count--;
    task->number = 0;
    task->next = pool->spare;
    pool->spare = task;
    release_after(pool, queue, ended);
    if (queue->orphaned && !queue->first) free(queue);
}

static void retire_all(zli_pool *pool, zli_tasks *ended) {
    if (!ended->first) return;
    for (zli_task *task; (task = ended->first);) {
        ZLI_LIST_REMOVE(ended, task, ready);
        retire(pool, task, ended);
    }
    zli_signal_raise(&pool->progress, true);
}

void zli_pool_finish(zli_pool *pool, zli_task *task) {
    zli_tasks ended = {0};
    ZLI_LIST_REMOVE(&pool->ready, task, ready);
    ZLI_LIST_APPEND(&ended, task, ready);
    retire_all(pool, &ended);
}

// ---- Queuing

// Gives a task with room for the arguments, which stays in the list of spare ones.
static zli_task *spare_task(zli_pool *pool, size_t argument_bytes) {
    if (!pool->spare) pool->spare = zli_calloc(1, sizeof *pool->spare);
    zli_task *task = pool->spare;
    if (!task || argument_bytes < task->buffer_bytes) return task;
    size_t bytes = zli_align(argument_bytes + 1, 128);
    void *buffer = zli_realloc(task->buffer, bytes);
    if (!buffer) return NULL;
    task->buffer = buffer;
    task->buffer_bytes = bytes;
    return task;
}

static void follow(zli_task *task, const zli_mark *mark) {
    task->follows = !is_reached(mark->point);
    task->faulted = mark->faulted;
    if (!task->follows) return;
    task->next_follower = mark->point.task->first_follower;
    mark->point.task->first_follower = task;
}

static void fill_in(const zli_pool *pool, zli_task *task) {
    if (task->kind == TASK_KERNEL) {
        task->launch.arguments = memcpy(task->buffer, task->launch.arguments, task->launch.argument_bytes);
        zli_blocks_plan(pool, task);
    }
    if (task->kind == TASK_MARK) {
        task->mark->owners++;
        task->mark->point = (zli_point){task, task->number};
        task->mark->faulted = false;
    }
    if (task->kind == TASK_AFTER) follow(task, task->mark);
}

static zl_status append(zli_pool *pool, zli_queue *queue, const zli_task *wanted, zl_error **error) {
    zli_task *task = spare_task(pool, wanted->kind == TASK_KERNEL ? wanted->launch.argument_bytes : 0);
    if (!task) return zli_out_of_memory(error);
    pool->spare = task->next;
    memcpy(task, wanted, offsetof(zli_task, buffer));
    task->queue = queue;
    task->number = ++pool->last_number;
    fill_in(pool, task);
    pool->writer_count += writes(task);
    ZLI_LIST_APPEND(list_of(pool, queue), task, unfinished);
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    queue->task_count++;
    zli_tasks ended = {0};
    release(pool, task, &ended);
    if (task->released && !ended.first) zli_workers_call(pool, false);
    retire_all(pool, &ended);
    return ZL_OK;
}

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
    if (!status) status = append(pool, queue, task, error);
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
        task.piece_count = (uint64_t)task.launch.grid[0] * task.launch.grid[1] * task.launch.grid[2];
        status = append(pool, queue, &task, error);
    }
    zli_lock_release(&pool->lock);
    return status;
}

// ---- Waiting

zl_status zli_pool_wait(zli_pool *pool, const zli_queue *queue, bool *done, zl_error **error) {
    zli_lock_acquire(&pool->lock);
    uint64_t number = pool->last_number + 1;
    if (done) *done = !is_held_up(pool, queue, number);
    while (!done && is_held_up(pool, queue, number)) zli_signal_wait(pool, &pool->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&pool->lock);
    return check_whole(pool, error);
}

zl_status zli_pool_wait_for_mark(zli_pool *pool, const zli_mark *mark, bool *done, zl_error **error) {
    zli_lock_acquire(&pool->lock);
    zli_point point = mark->point;
    if (done) *done = is_reached(point);
    while (!done && !is_reached(point)) zli_signal_wait(pool, &pool->progress, ZLI_NO_DEADLINE);
    zli_lock_release(&pool->lock);
    return check_whole(pool, error);
}

// One call may queue a few tasks, and none of them should then have to wait for room.
static bool has_room(const zli_queue *queue) { return queue->task_count < MOST_TASKS - 16; }

static bool is_at_goal(const zli_pool *pool, const zli_goal *goal) {
    if (goal->event) return is_reached(((const zli_mark *)goal->event->native)->point);
    const zli_queue *queue = goal->stream ? goal->stream->native : NULL;
    return queue && goal->room ? has_room(queue) : !is_held_up(pool, queue, goal->number);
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
