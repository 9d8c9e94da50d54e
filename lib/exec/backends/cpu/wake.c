// Which ready task needs a worker, and waking the threads that wait.
#include "exec/backends/cpu/cpu.h"

#include "os/thread.h"

enum { WATCH_NANOSECONDS = 50000 }; // Several times what it costs to sleep and be woken.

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

// A parked block that may now get further comes before a new one.
bool zli_task_may_start_block(const zli_task *task) {
    const zli_grid *grid = &task->grid;
    uint32_t stalled_count = grid->seen_epoch == grid->epoch ? grid->stalled_count : 0;
    return task->next_piece < task->piece_count && grid->resident_count < grid->resident_limit &&
           stalled_count >= grid->parked_count;
}

bool zli_task_needs_worker(const zli_task *task) {
    if (task->kind != TASK_KERNEL) return !task->next_piece;
    return task->grid.first_parked || zli_task_may_start_block(task);
}

// A replaced worker's place goes only to a task that has none. At most one task a worker is passed over.
zli_task *zli_pool_choose(const zli_pool *pool) {
    if (pool->pauses || pool->busy_count - pool->replaced_count >= pool->worker_count) return NULL;
    zli_task *task;
    for (task = pool->ready.first; task; task = task->ready.next)
        if (!task->worker_count || (pool->busy_count < pool->worker_count && zli_task_needs_worker(task)))
            break;
    return task;
}

bool zli_pool_is_starving(const zli_pool *pool) {
    const zli_task *task;
    for (task = pool->ready.first; task; task = task->ready.next)
        if (!task->worker_count) return true;
    return false;
}

void zli_workers_call(zli_pool *pool, bool all) {
    if (zli_pool_choose(pool))
        zli_signal_raise(&pool->work, all);
    else if (!pool->monitor_watches && zli_pool_is_starving(pool))
        zli_condition_wake_one(&pool->starving);
}
