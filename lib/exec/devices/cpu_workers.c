// The cpu device's threads: their memory, their life, and how they run tasks and a kernel's blocks.
#include "exec/devices/cpu.h"

#include "support/memory.h"

#include <errno.h>
#include <fenv.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    GUARD_BYTES = 64 << 10,
    STACK_MARGIN_BYTES = 2 << 20, // For libc, host callbacks, and the host's thread-local variables.
    LEAST_BYTES = 1 << 20,
    LARGEST_BYTES = 960 << 20, // Of the stack and of the frames, which together must stay under 2 GiB.
    RUN_NANOSECONDS = 10000,   // A worker takes blocks in runs about this long, to touch the counter seldom.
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

static bool holds_failure(const zli_runtime *runtime) {
    return runtime && __atomic_load_n(&runtime->failure, __ATOMIC_ACQUIRE);
}

// Another kernel's failure must not stop this one: its host may never hear of it.
static bool has_failed(const zli_task *task, const zli_runtime *runtime) {
    return holds_failure(runtime) && !task->failed_before &&
           strncmp(runtime->report.kernel, task->launch.variant->signature->name,
                   sizeof runtime->report.kernel - 1) == 0;
}

static void run_blocks(zli_task *task, zli_cpu_block *block, uint64_t first, uint64_t end,
                       const zli_runtime *runtime) {
    zli_cpu_kernel kernel;
    memcpy((void *)&kernel, (const void *)&task->launch.variant->function, sizeof kernel);
    uint32_t *index = block->index;
    uint64_t row = first / block->grid[0];
    index[0] = (uint32_t)(first % block->grid[0]);
    index[1] = (uint32_t)(row % block->grid[1]);
    index[2] = (uint32_t)(row / block->grid[1]);
    for (; first < end; first++) {
        if (has_failed(task, runtime)) {
            task->next_piece = task->piece_count;
            return;
        }
        kernel(block);
        if (++index[0] < block->grid[0]) continue;
        index[0] = 0;
        if (++index[1] < block->grid[1]) continue;
        index[1] = 0;
        index[2]++;
    }
}

static void run_kernel(zli_worker *worker, zli_task *task) {
    const zli_launch *launch = &task->launch;
    zli_cpu_block block = worker->block;
    block.arguments = launch->arguments;
    block.argument_bytes = (uint32_t)launch->argument_bytes;
    block.launch_number = (uint32_t)task->number;
    block.dynamic_shared_bytes = launch->shared_bytes;
    memcpy(block.grid, launch->grid, sizeof block.grid);
    memcpy(block.block, launch->block, sizeof block.block);
    const zli_runtime *runtime = launch->variant->entry.needs ? worker->pool->device->services.runtime : NULL;
    uint64_t total = task->piece_count, run = 1, began = total > 1 ? zli_cpu_nanoseconds() : 0;
    for (uint64_t first; (first = atomic_fetch_add(&task->next_piece, run)) < total;) {
        uint64_t end = zli_min(first + run, total);
        run_blocks(task, &block, first, end, runtime);
        if (end == total) break;
        uint64_t now = zli_cpu_nanoseconds();
        run = now - began < RUN_NANOSECONDS ? run * 2 : run / 2;
        run = zli_max(1, zli_min(run, (total - end) / 2 / block.worker_count));
        began = now;
    }
}

static void run_task(zli_worker *worker, zli_task *task) {
    if (task->kind == TASK_KERNEL) run_kernel(worker, task);
    if (task->kind == TASK_WRITE) zli_cpu_write(&task->rows);
    if (task->kind != TASK_CALL) return;
    task->call.function(task->call.user);
    fesetenv(FE_DFL_ENV);
}

static void *work(void *argument) {
    zli_worker *worker = argument;
    zli_pool *pool = worker->pool;
    fesetenv(FE_DFL_ENV); // A thread inherits its maker's rounding and flushing.
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        zli_task *task = zli_pool_take(pool);
        if (!task) {
            zli_signal_wait(pool, &pool->work);
            continue;
        }
        if (task->worker_count++ == 0) {
            task->failed_before = holds_failure(pool->device->services.runtime);
            if (task->piece_count > 1 || pool->busy->next_busy) zli_signal_raise(&pool->work, true);
        }
        if (task->kind != TASK_KERNEL) task->next_piece = 1;
        pthread_mutex_unlock(&pool->lock);
        run_task(worker, task);
        pthread_mutex_lock(&pool->lock);
        if (--task->worker_count == 0) zli_pool_finish(pool, task);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

// Gives 0 or an errno.
static int map_memory(zli_worker *worker, size_t stack_bytes, size_t frame_bytes) {
    size_t local_bytes = stack_bytes + frame_bytes;
    worker->mapping_bytes = local_bytes + ZLI_CPU_SHARED_BYTES + 3 * (size_t)GUARD_BYTES;
    char *mapping = mmap(NULL, worker->mapping_bytes, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return errno;
    worker->mapping = mapping;
    char *local = mapping + GUARD_BYTES, *shared = local + local_bytes + GUARD_BYTES;
    worker->block.local_start = (uintptr_t)local;
    worker->block.local_bytes = local_bytes;
    worker->block.frames = local + stack_bytes;
    worker->block.shared = shared;
    bool failed = mprotect(local, local_bytes, PROT_READ | PROT_WRITE) ||
                  mprotect(shared, ZLI_CPU_SHARED_BYTES, PROT_READ | PROT_WRITE);
    return failed ? errno : 0;
}

static int start_worker(zli_pool *pool, uint32_t index) {
    zli_worker *worker = &pool->workers[index];
    *worker = (zli_worker){pool, .block = {.worker = index, .worker_count = pool->worker_count}};
    size_t stack_bytes = zli_max(pool->stack_bytes, LEAST_BYTES) + STACK_MARGIN_BYTES;
    int number = map_memory(worker, stack_bytes, zli_max(pool->frame_bytes, LEAST_BYTES));
    pthread_attr_t attributes;
    if (!number) number = pthread_attr_init(&attributes);
    if (!number) {
        number = pthread_attr_setstack(&attributes, worker->mapping + GUARD_BYTES, stack_bytes);
        if (!number) number = pthread_create(&worker->thread, &attributes, work, worker);
        pthread_attr_destroy(&attributes);
    }
    if (!number) pthread_setname_np(worker->thread, "zl worker");
    if (number && worker->mapping) munmap(worker->mapping, worker->mapping_bytes);
    return number;
}

zl_status zli_workers_start(zli_pool *pool, zl_error **error) {
    sigset_t blocked, hosts; // The host's signals are for the host's threads. Faults stay with their cause.
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF};
    for (size_t i = 0; i < ZLI_COUNT(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &hosts);
    int number = 0;
    while (pool->started_count < pool->worker_count && !(number = start_worker(pool, pool->started_count)))
        pool->started_count++;
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    if (!number) return ZL_OK;
    zli_workers_stop(pool, true);
    char buffer[128];
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_MEMORY, "cannot start the cpu device's %u threads: %s",
                             pool->worker_count, strerror_r(number, buffer, sizeof buffer)),
                    "ZL_CPU_THREADS=N makes it use fewer");
}

void zli_workers_stop(zli_pool *pool, bool join) {
    if (join) {
        pool->stopping = pool->restarting = true;
        zli_signal_raise(&pool->work, true);
        pthread_mutex_unlock(&pool->lock);
        for (uint32_t i = 0; i < pool->started_count; i++) pthread_join(pool->workers[i].thread, NULL);
        pthread_mutex_lock(&pool->lock);
    }
    for (uint32_t i = 0; i < pool->started_count; i++)
        munmap(pool->workers[i].mapping, pool->workers[i].mapping_bytes);
    pool->started_count = 0;
    pool->stopping = pool->restarting = false;
    zli_signal_raise(&pool->progress, true);
}

static uint64_t grown(uint64_t present, uint64_t wanted) {
    uint64_t bytes = zli_max(present, LEAST_BYTES);
    while (bytes < wanted) bytes *= 2;
    return zli_min(bytes, LARGEST_BYTES);
}

// A thread cannot change its stack, so the workers finish what is queued and are started anew.
zl_status zli_workers_reserve(zl_device *device, uint64_t stack_bytes, uint64_t frame_bytes,
                              zl_error **error) {
    zli_pool *pool = device->native;
    stack_bytes *= 2; // An overflow is seen only after the frame that causes it.
    if (stack_bytes > LARGEST_BYTES || frame_bytes > LARGEST_BYTES)
        return zli_fail(error, ZL_ERROR_LIMIT,
                        "a block needs %" PRIu64 " bytes of local memory, and cpu allows %d",
                        zli_max(stack_bytes, frame_bytes), LARGEST_BYTES);
    zl_status status = ZL_OK;
    pthread_mutex_lock(&pool->lock);
    while (pool->restarting) zli_signal_wait(pool, &pool->progress);
    uint64_t old_stack_bytes = pool->stack_bytes, old_frame_bytes = pool->frame_bytes;
    if (stack_bytes > zli_max(old_stack_bytes, LEAST_BYTES) ||
        frame_bytes > zli_max(old_frame_bytes, LEAST_BYTES)) {
        pool->restarting = true;
        while (pool->busy) zli_signal_wait(pool, &pool->progress);
        zli_workers_stop(pool, true);
        pool->stack_bytes = grown(old_stack_bytes, stack_bytes);
        pool->frame_bytes = grown(old_frame_bytes, frame_bytes);
        status = zli_workers_start(pool, error);
    }
    if (status) {
        pool->stack_bytes = old_stack_bytes;
        pool->frame_bytes = old_frame_bytes;
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}
