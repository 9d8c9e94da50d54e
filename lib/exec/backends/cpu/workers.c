/* The cpu device's threads. Workers take turns at the ready tasks. A turn may last for ever, as when a
 * callback blocks or a kernel never yields, so a monitor adds a worker when a task has been getting none. */
#include "exec/backends/cpu/cpu.h"

#include "os/text.h"
#include "support/memory.h"

#include <errno.h>
#include <fenv.h>
#include <string.h>

enum {
    STACK_BYTES = 3 << 20, // For host callbacks, and the host's thread-local variables.
    SIGNAL_STACK_BYTES = 256 << 10,
    STARVING_NANOSECONDS = 10000000,
};

static void fill_row(char *row, size_t bytes, uint32_t pattern, size_t pattern_bytes) {
    if (pattern_bytes == 1 || !pattern) {
        memset(row, (uint8_t)pattern, bytes);
        return;
    }
    memcpy(row, &pattern, pattern_bytes);
    for (size_t done = pattern_bytes, piece; done < bytes; done += piece) {
        piece = zli_min(zli_min(done, bytes - done), 16 << 10);
        memcpy(row + done, row, piece);
    }
}

void zli_cpu_write(const zli_rows *rows) {
    for (size_t i = 0; i < rows->row_count; i++) {
        char *to = (char *)rows->to + i * rows->to_pitch;
        if (rows->pattern_bytes)
            fill_row(to, rows->row_bytes, rows->pattern, rows->pattern_bytes);
        else
            memmove(to, (const char *)rows->from + i * rows->from_pitch, rows->row_bytes);
    }
}

static void run_on_host(zli_cpu *cpu, zli_task *task) {
    task->next_piece = 1;
    zli_workers_call(cpu, false);
    zli_lock_release(&cpu->lock);
    if (task->kind == TASK_WRITE) {
        zli_cpu_write(&task->rows);
    } else {
        zli_callback_enter();
        task->call.function(task->call.user);
        zli_callback_leave();
        fesetenv(FE_DFL_ENV);
    }
    zli_lock_acquire(&cpu->lock);
}

static void take_turn(zli_worker *worker, zli_task *task) {
    zli_cpu *cpu = worker->cpu;
    worker->busy = true;
    cpu->busy_count++;
    cpu->turn_count++;
    task->worker_count++;
    if (task->kind == TASK_KERNEL)
        zli_blocks_take_turn(worker, task);
    else
        run_on_host(cpu, task);
    task->worker_count--;
    cpu->busy_count--;
    cpu->replaced_count -= worker->replaced;
    worker->busy = worker->replaced = false;
    if (!task->worker_count && !zli_task_needs_worker(task)) zli_cpu_finish(cpu, task);
}

static void serve(void *argument) {
    zli_worker *worker = argument;
    zli_cpu *cpu = worker->cpu;
    zli_lock_acquire(&cpu->lock);
    while (!cpu->stopping) {
        zli_task *task = zli_cpu_choose(cpu);
        if (task)
            take_turn(worker, task);
        else
            zli_signal_wait(cpu, &cpu->work, ZLI_NO_DEADLINE);
    }
    zli_lock_release(&cpu->lock);
}

static void work(void *argument) {
    zli_worker *worker = argument;
    fesetenv(FE_DFL_ENV); // A thread inherits its maker's rounding and flushing.
    zli_context_serve(&worker->context, worker->signal_stack.start, worker->signal_stack.bytes, serve,
                      worker);
}

// Gives 0 or an errno.
static int start_worker(zli_cpu *cpu) {
    zli_worker *worker = &cpu->workers[cpu->started_count];
    *worker = (zli_worker){.cpu = cpu};
    if (!zli_pages_map_sparse(SIGNAL_STACK_BYTES, &worker->signal_stack)) return ENOMEM;
    int number = zli_thread_start(&worker->thread, "zl worker", STACK_BYTES, work, worker);
    if (number)
        zli_pages_unmap(&worker->signal_stack);
    else
        cpu->started_count++;
    return number;
}

// If no thread can be started now, the monitor's next round tries again.
static void replace_worker(zli_cpu *cpu) {
    zli_worker *worker = cpu->workers, *end = worker + cpu->started_count;
    while (worker < end && (!worker->busy || worker->replaced)) worker++;
    if (worker == end || cpu->replaced_count == ZLI_MOST_EXTRA_WORKERS) return;
    if (cpu->started_count == cpu->worker_count + cpu->replaced_count && start_worker(cpu)) return;
    worker->replaced = true;
    cpu->replaced_count++;
    zli_signal_raise(&cpu->work, false);
}

// Sleeps until the deadline or a wake. While tasks wait for values, it looks at those ever less often.
static void rest(zli_cpu *cpu, uint64_t deadline) {
    for (uint64_t pause = ZLI_FIRST_POLL_NANOSECONDS; cpu->blocked.first; pause = zli_next_poll(pause)) {
        uint64_t next = zli_min(zli_clock_nanoseconds() + pause, deadline);
        bool was_woken = zli_condition_wait(&cpu->starving, &cpu->lock, next);
        if (zli_cpu_poll(cpu) || was_woken || next == deadline || cpu->stopping) return;
        if (!cpu->blocked.first || (!cpu->monitor_watches && zli_cpu_is_starving(cpu))) return;
    }
    zli_condition_wait(&cpu->starving, &cpu->lock, deadline);
}

static void monitor(void *argument) {
    zli_cpu *cpu = argument;
    zli_lock_acquire(&cpu->lock);
    while (!cpu->stopping) {
        uint64_t turn_count = cpu->turn_count;
        cpu->monitor_watches = zli_cpu_is_starving(cpu);
        uint64_t deadline =
            cpu->monitor_watches ? zli_clock_nanoseconds() + STARVING_NANOSECONDS : ZLI_NO_DEADLINE;
        rest(cpu, deadline);
        if (deadline != ZLI_NO_DEADLINE && !cpu->stopping && turn_count == cpu->turn_count &&
            zli_cpu_is_starving(cpu) && !zli_cpu_choose(cpu))
            replace_worker(cpu);
    }
    zli_lock_release(&cpu->lock);
}

// Threads that did start stay, and the next call goes on from there.
zl_status zli_workers_start(zli_cpu *cpu, zl_error **error) {
    int number = zli_context_prepare();
    while (!number && cpu->started_count < cpu->worker_count) number = start_worker(cpu);
    if (!number) number = zli_thread_start(&cpu->monitor, "zl monitor", STACK_BYTES, monitor, cpu);
    cpu->has_monitor = !number;
    if (!number) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_MEMORY, "cannot start the cpu device's %u threads: %s",
                             cpu->worker_count, zli_reason_of(number).text),
                    "ZL_CPU_THREADS=N makes it use fewer");
}

static void join_threads(zli_cpu *cpu) {
    cpu->stopping = true;
    zli_signal_raise(&cpu->work, true);
    zli_condition_wake_one(&cpu->starving);
    zli_lock_release(&cpu->lock);
    if (cpu->has_monitor) zli_thread_join(&cpu->monitor, ZLI_NO_DEADLINE);
    for (uint32_t i = 0; i < cpu->started_count; i++)
        zli_thread_join(&cpu->workers[i].thread, ZLI_NO_DEADLINE);
    zli_lock_acquire(&cpu->lock);
}

void zli_workers_stop(zli_cpu *cpu, bool join) {
    if (join) join_threads(cpu);
    for (uint32_t i = 0; i < cpu->started_count; i++) {
        zli_pages_unmap(&cpu->workers[i].signal_stack);
        zli_fibre_free(cpu->workers[i].spare);
    }
    for (zli_fibre *fibre = cpu->spare_fibres, *next; fibre; fibre = next) {
        next = fibre->next;
        zli_fibre_free(fibre);
    }
    cpu->spare_fibres = NULL;
    cpu->started_count = cpu->busy_count = cpu->replaced_count = cpu->spare_fibre_count = 0;
    cpu->has_monitor = cpu->monitor_watches = false;
}
