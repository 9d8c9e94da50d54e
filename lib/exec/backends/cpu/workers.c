/* The cpu device's threads. Workers take turns at the ready tasks. A turn may last for ever, as when a
 * callback blocks or a kernel never yields, so a monitor adds a worker when a task has been getting none. */
#include "exec/backends/cpu/cpu.h"

#include "support/memory.h"

#include <errno.h>
#include <fenv.h>
#include <string.h>
#include <time.h>

enum {
    STACK_BYTES = 3 << 20, // For host callbacks, and the host's thread-local variables.
    SIGNAL_STACK_BYTES = 256 << 10,
    STARVING_NANOSECONDS = 10000000,
};

uint64_t zli_cpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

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

static bool needs_worker(const zli_task *task) {
    return task->kind == TASK_KERNEL ? zli_blocks_need_worker(task) : !task->next_piece;
}

// A replaced worker's place goes only to a task that has none. At most one task a worker is passed over.
static zli_task *choose(const zli_pool *pool) {
    if (pool->busy_count - pool->replaced_count >= pool->worker_count) return NULL;
    zli_task *task;
    TAILQ_FOREACH(task, &pool->ready, ready)
    if (!task->worker_count || (pool->busy_count < pool->worker_count && needs_worker(task))) break;
    return task;
}

static bool is_starving(const zli_pool *pool) {
    const zli_task *task;
    TAILQ_FOREACH(task, &pool->ready, ready)
    if (!task->worker_count) return true;
    return false;
}

void zli_workers_call(zli_pool *pool, bool all) {
    if (choose(pool))
        zli_signal_raise(&pool->work, all);
    else if (!pool->monitor_watches && is_starving(pool))
        pthread_cond_signal(&pool->starving);
}

static void run_on_host(zli_pool *pool, zli_task *task) {
    task->next_piece = 1;
    zli_workers_call(pool, false);
    pthread_mutex_unlock(&pool->lock);
    if (task->kind == TASK_WRITE) {
        zli_cpu_write(&task->rows);
    } else {
        zli_callback_enter();
        task->call.function(task->call.user);
        zli_callback_leave();
        fesetenv(FE_DFL_ENV);
    }
    pthread_mutex_lock(&pool->lock);
}

static void take_turn(zli_worker *worker, zli_task *task) {
    zli_pool *pool = worker->pool;
    worker->busy = true;
    pool->busy_count++;
    pool->turn_count++;
    task->worker_count++;
    if (task->kind == TASK_KERNEL)
        zli_blocks_take_turn(worker, task);
    else
        run_on_host(pool, task);
    task->worker_count--;
    pool->busy_count--;
    pool->replaced_count -= worker->replaced;
    worker->busy = worker->replaced = false;
    if (!task->worker_count && !needs_worker(task)) zli_pool_finish(pool, task);
}

static void serve(void *argument) {
    zli_worker *worker = argument;
    zli_pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        zli_task *task = choose(pool);
        if (task)
            take_turn(worker, task);
        else
            zli_signal_wait(pool, &pool->work, 0);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void *work(void *argument) {
    zli_worker *worker = argument;
    fesetenv(FE_DFL_ENV); // A thread inherits its maker's rounding and flushing.
    zli_context_adopt(&worker->context);
    zli_signals_run_with_stack(worker->signal_stack.start, worker->signal_stack.bytes, serve, worker);
    return NULL;
}

// These give 0 or an errno.
static int start_thread(pthread_t *thread, const char *name, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    int number = pthread_attr_init(&attributes);
    if (number) return number;
    sigset_t hosts;
    zli_signals_block_hosts(&hosts);
    number = pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (!number) number = pthread_create(thread, &attributes, function, argument);
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    pthread_attr_destroy(&attributes);
    if (!number) pthread_setname_np(*thread, name);
    return number;
}

static int start_worker(zli_pool *pool) {
    zli_worker *worker = &pool->workers[pool->started_count];
    *worker = (zli_worker){.pool = pool};
    if (!zli_pages_map_sparse(SIGNAL_STACK_BYTES, &worker->signal_stack)) return ENOMEM;
    int number = start_thread(&worker->thread, "zl worker", work, worker);
    if (number)
        zli_pages_unmap(&worker->signal_stack);
    else
        pool->started_count++;
    return number;
}

// If no thread can be started now, the monitor's next round tries again.
static void replace_worker(zli_pool *pool) {
    zli_worker *worker = pool->workers, *end = worker + pool->started_count;
    while (worker < end && (!worker->busy || worker->replaced)) worker++;
    if (worker == end || pool->replaced_count == ZLI_MOST_EXTRA_WORKERS) return;
    if (pool->started_count == pool->worker_count + pool->replaced_count && start_worker(pool)) return;
    worker->replaced = true;
    pool->replaced_count++;
    zli_signal_raise(&pool->work, false);
}

static void *monitor(void *argument) {
    zli_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        uint64_t turn_count = pool->turn_count;
        pool->monitor_watches = is_starving(pool);
        uint64_t deadline = pool->monitor_watches ? zli_cpu_nanoseconds() + STARVING_NANOSECONDS : 0;
        zli_pool_sleep(pool, &pool->starving, deadline);
        if (deadline && !pool->stopping && turn_count == pool->turn_count && is_starving(pool) &&
            !choose(pool))
            replace_worker(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

// Threads that did start stay, and the next call goes on from there.
zl_status zli_workers_start(zli_pool *pool, zl_error **error) {
    int number = zli_context_prepare();
    while (!number && pool->started_count < pool->worker_count) number = start_worker(pool);
    if (!number) number = start_thread(&pool->monitor, "zl monitor", monitor, pool);
    pool->has_monitor = !number;
    if (!number) return ZL_OK;
    char buffer[128];
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_MEMORY, "cannot start the cpu device's %u threads: %s",
                             pool->worker_count, strerror_r(number, buffer, sizeof buffer)),
                    "ZL_CPU_THREADS=N makes it use fewer");
}

static void join_threads(zli_pool *pool) {
    pool->stopping = true;
    zli_signal_raise(&pool->work, true);
    pthread_cond_signal(&pool->starving);
    pthread_mutex_unlock(&pool->lock);
    if (pool->has_monitor) pthread_join(pool->monitor, NULL);
    for (uint32_t i = 0; i < pool->started_count; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_mutex_lock(&pool->lock);
}

void zli_workers_stop(zli_pool *pool, bool join) {
    if (join) join_threads(pool);
    for (uint32_t i = 0; i < pool->started_count; i++) {
        zli_pages_unmap(&pool->workers[i].signal_stack);
        zli_fibre_free(pool->workers[i].spare);
    }
    for (zli_fibre *fibre = pool->spare_fibres, *next; fibre; fibre = next) {
        next = fibre->next;
        zli_fibre_free(fibre);
    }
    pool->spare_fibres = NULL;
    pool->started_count = pool->busy_count = pool->replaced_count = pool->spare_fibre_count = 0;
    pool->has_monitor = pool->monitor_watches = false;
}
