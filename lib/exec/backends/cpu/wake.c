// Which ready task needs a worker, and waking the threads that wait.
#include "exec/backends/cpu/cpu.h"

#include "os/thread.h"

enum { WATCH_NANOSECONDS = 50000 }; // Several times what it costs to sleep and be woken.

void zli_signal_wait(zli_cpu *cpu, zli_signal *signal, uint64_t deadline) {
    unsigned seen = signal->changes;
    signal->watchers++;
    zli_lock_release(&cpu->lock);
    uint64_t end = zli_clock_nanoseconds() + WATCH_NANOSECONDS;
    while (signal->changes == seen && zli_clock_nanoseconds() < end) zli_thread_yield();
    zli_lock_acquire(&cpu->lock);
    signal->watchers--;
    if (signal->changes == seen) zli_condition_wait(&signal->condition, &cpu->lock, deadline);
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
zli_task *zli_cpu_choose(const zli_cpu *cpu) {
    if (cpu->pauses || cpu->busy_count - cpu->replaced_count >= cpu->worker_count) return NULL;
    zli_task *task;
    for (task = cpu->ready.first; task; task = task->ready.next)
        if (!task->worker_count || (cpu->busy_count < cpu->worker_count && zli_task_needs_worker(task)))
            break;
    return task;
}

bool zli_cpu_is_starving(const zli_cpu *cpu) {
    const zli_task *task;
    for (task = cpu->ready.first; task; task = task->ready.next)
        if (!task->worker_count) return true;
    return false;
}

void zli_workers_call(zli_cpu *cpu, bool all) {
    if (zli_cpu_choose(cpu))
        zli_signal_raise(&cpu->work, all);
    else if (!cpu->monitor_watches && zli_cpu_is_starving(cpu))
        zli_condition_wake_one(&cpu->starving);
}
