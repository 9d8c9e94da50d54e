// The cpu device's streams: which task may start, by CUDA's rules, and waiting for tasks to end.
#include "exec/devices/cpu.h"

#include "support/memory.h"

#include <sched.h>
#include <string.h>

enum {
    WATCH_NANOSECONDS = 50000, // Several times what it costs to sleep and be woken.
    MOST_TASKS = 4096,         // As on a GPU, a host that runs far ahead is held back.
};

void zli_signal_wait(zli_pool *pool, zli_signal *signal) {
    unsigned seen = signal->changes;
    signal->watchers++;
    pthread_mutex_unlock(&pool->lock);
    uint64_t end = zli_cpu_nanoseconds() + WATCH_NANOSECONDS;
    while (signal->changes == seen && zli_cpu_nanoseconds() < end) sched_yield();
    pthread_mutex_lock(&pool->lock);
    signal->watchers--;
    if (signal->changes == seen) pthread_cond_wait(&signal->condition, &pool->lock);
}

void zli_signal_raise(zli_signal *signal, bool to_all) {
    signal->changes++;
    if (to_all)
        pthread_cond_broadcast(&signal->condition);
    else if (!signal->watchers)
        pthread_cond_signal(&signal->condition);
}

static bool is_reached(const zli_pool *pool, zli_point point) {
    for (const zli_queue *each = pool->busy; each; each = each->next_busy)
        if (each->id == point.queue) return each->first->number > point.number;
    return true;
}

// Whether a task of that number in that queue has to wait for an earlier one. With no queue, any counts.
static bool is_held_up(const zli_pool *pool, const zli_queue *queue, uint64_t number) {
    const zli_queue *own = &pool->own_queue;
    for (const zli_queue *each = pool->busy; each; each = each->next_busy) {
        bool ordered = !queue || each == queue || (queue == own && !each->independent) ||
                       (each == own && !queue->independent);
        if (ordered && each->first->number < number) return true;
    }
    return false;
}

// A kernel that has begun comes first, because its blocks may be waiting for the rest.
zli_task *zli_pool_take(zli_pool *pool) {
    zli_task *best = NULL;
    for (const zli_queue *each = pool->busy; each; each = each->next_busy) {
        zli_task *task = each->first;
        if (task->next_piece >= task->piece_count) continue;
        if (task->worker_count) return task;
        if ((!best || task->number < best->number) && !is_held_up(pool, each, task->number) &&
            is_reached(pool, task->after))
            best = task;
    }
    return best;
}

void zli_mark_release(zli_mark *mark) {
    if (--mark->owners == 0) free(mark);
}

void zli_pool_finish(zli_pool *pool, zli_task *task) {
    zli_queue *queue = task->queue;
    if (task->kind == TASK_MARK) {
        if (task->mark->point.number == task->number) task->mark->nanoseconds = zli_cpu_nanoseconds();
        zli_mark_release(task->mark);
    }
    queue->first = task->next;
    task->next = pool->spare;
    pool->spare = task;
    pool->task_count--;
    if (!queue->first) {
        zli_queue **link = &pool->busy;
        while (*link != queue) link = &(*link)->next_busy;
        *link = queue->next_busy;
        if (queue->orphaned) free(queue);
    }
    zli_signal_raise(&pool->progress, true);
}

// Gives a task with room for the arguments, which stays in the list of spare ones.
static zli_task *spare_task(zli_pool *pool, size_t argument_bytes) {
    if (!pool->spare) pool->spare = zli_calloc(1, sizeof *pool->spare);
    zli_task *task = pool->spare;
    if (!task || argument_bytes + 63 <= task->buffer_bytes) return task;
    size_t bytes = zli_align(argument_bytes + 63, 256);
    void *buffer = zli_realloc(task->buffer, bytes);
    if (!buffer) return NULL;
    task->buffer = buffer;
    task->buffer_bytes = bytes;
    return task;
}

static zl_status append(zli_pool *pool, zli_queue *queue, const zli_task *wanted, zl_error **error) {
    size_t argument_bytes = wanted->kind == TASK_KERNEL ? wanted->launch.argument_bytes : 0;
    zli_task *task = spare_task(pool, argument_bytes);
    if (!task) return zli_out_of_memory(error);
    pool->spare = task->next;
    memcpy(task, wanted, offsetof(zli_task, buffer));
    task->queue = queue;
    task->number = ++pool->last_number;
    if (task->kind == TASK_KERNEL) {
        task->launch.arguments = (char *)task->buffer + (-(uintptr_t)task->buffer & 63);
        memcpy(task->launch.arguments, wanted->launch.arguments, argument_bytes);
    }
    if (task->kind == TASK_MARK) {
        task->mark->owners++;
        task->mark->point = (zli_point){queue->id, task->number};
    }
    pool->task_count++;
    if (queue->first) {
        queue->last = queue->last->next = task;
        return ZL_OK;
    }
    queue->first = queue->last = task;
    queue->next_busy = pool->busy;
    pool->busy = queue;
    if (task->kind == TASK_MARK && !is_held_up(pool, queue, task->number))
        zli_pool_finish(pool, task); // Waking a worker would only make the time late.
    else
        zli_signal_raise(&pool->work, false);
    return ZL_OK;
}

zl_status zli_pool_submit(zli_pool *pool, zli_queue *queue, const zli_task *task, zl_error **error) {
    pthread_mutex_lock(&pool->lock);
    while (pool->restarting || (pool->task_count >= MOST_TASKS && queue->first))
        zli_signal_wait(pool, &pool->progress);
    zl_status status = pool->started_count ? ZL_OK : zli_workers_start(pool, error);
    if (!status) status = append(pool, queue, task, error);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void zli_pool_wait(zli_pool *pool, const zli_queue *queue, bool *done) {
    pthread_mutex_lock(&pool->lock);
    uint64_t number = pool->last_number + 1;
    if (done) *done = !is_held_up(pool, queue, number);
    while (!done && is_held_up(pool, queue, number)) zli_signal_wait(pool, &pool->progress);
    pthread_mutex_unlock(&pool->lock);
}

void zli_pool_wait_for_mark(zli_pool *pool, const zli_mark *mark, bool *done) {
    pthread_mutex_lock(&pool->lock);
    zli_point point = mark->point;
    if (done) *done = is_reached(pool, point);
    while (!done && !is_reached(pool, point)) zli_signal_wait(pool, &pool->progress);
    pthread_mutex_unlock(&pool->lock);
}
