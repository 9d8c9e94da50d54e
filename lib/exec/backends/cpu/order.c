/* Which of the cpu device's tasks may start, by CUDA's rules. The end of a task releases just those that
 * waited for it, so the time does not grow with the count of busy streams. */
#include "exec/backends/cpu/cpu.h"

#include "support/memory.h"

#include <string.h>

bool zli_is_reached(zli_point point) { return !point.task || point.task->number != point.number; }
static bool comes_before(const zli_task *task, uint64_t number) { return task && task->number < number; }

// Whether a task of that number in that queue has to wait for an earlier one. With no queue, any counts.
bool zli_pool_is_held_up(const zli_pool *pool, const zli_queue *queue, uint64_t number) {
    if (!queue && comes_before(pool->independent.first, number)) return true;
    if (!queue || queue == &pool->own_queue) return comes_before(pool->ordered.first, number);
    return comes_before(queue->first, number) ||
           (!queue->independent && comes_before(pool->own_queue.first, number));
}

static zli_tasks *list_of(zli_pool *pool, const zli_queue *queue) {
    return queue->independent ? &pool->independent : &pool->ordered;
}

bool zli_task_writes(const zli_task *task) { return task->kind == TASK_KERNEL || task->kind == TASK_WRITE; }

// A task that has nothing to run goes in `ended`: waking a worker would only make an event's time late.
static void release(zli_pool *pool, zli_task *task, zli_tasks *ended) {
    if (!task || task->released || task->follows || zli_pool_is_held_up(pool, task->queue, task->number))
        return;
    task->released = true;
    zli_tasks *list = zli_task_writes(task) || task->kind == TASK_CALL ? &pool->ready : ended;
    if (task->kind == TASK_VALUE && task->value.step.waits && !zli_value_is_there(&task->value.step)) {
        list = &pool->blocked;
        zli_condition_wake_one(&pool->starving); // The monitor polls.
    }
    ZLI_LIST_APPEND(list, task, ready);
}

void zli_mark_release(zli_mark *mark) {
    if (--mark->owners) return;
    if (mark->ring) zli_pages_unmap(&(zli_pages){mark->ring, .bytes = ZLI_PAGE_BYTES});
    if (mark->owns_name) zli_shared_close(mark->name.descriptor);
    free(mark);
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
    if (task->kind == TASK_VALUE && !task->value.step.waits) zli_value_write(&task->value.step);
    if (task->kind == TASK_VALUE && task->value.mark) zli_mark_release(task->value.mark);
    ZLI_LIST_REMOVE(list_of(pool, queue), task, unfinished);
    pool->writer_count -= zli_task_writes(task);
    queue->first = task->next;
    queue->task_count--;
    task->number = 0;
    task->next = pool->spare;
    pool->spare = task;
    release_after(pool, queue, ended);
    if (queue->orphaned && !queue->first) free(queue);
}

static void unblock(zli_pool *pool, zli_tasks *ended) {
    for (zli_task *each = pool->blocked.first, *next; each; each = next) {
        next = each->ready.next;
        if (!zli_value_is_there(&each->value.step)) continue;
        ZLI_LIST_REMOVE(&pool->blocked, each, ready);
        ZLI_LIST_APPEND(ended, each, ready);
    }
}

static void retire_all(zli_pool *pool, zli_tasks *ended) {
    if (!ended->first) return;
    for (zli_task *task; (task = ended->first);) {
        ZLI_LIST_REMOVE(ended, task, ready);
        bool may_unblock = zli_task_writes(task) || task->kind == TASK_VALUE;
        retire(pool, task, ended);
        if (may_unblock) unblock(pool, ended);
    }
    zli_signal_raise(&pool->progress, true);
}

void zli_pool_finish(zli_pool *pool, zli_task *task) {
    zli_tasks ended = {0};
    ZLI_LIST_REMOVE(&pool->ready, task, ready);
    ZLI_LIST_APPEND(&ended, task, ready);
    retire_all(pool, &ended);
}

bool zli_pool_poll(zli_pool *pool) {
    zli_tasks ended = {0};
    unblock(pool, &ended);
    if (!ended.first) return false;
    retire_all(pool, &ended);
    zli_workers_call(pool, true);
    return true;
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
    task->follows = !zli_is_reached(mark->point);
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
    if (task->kind == TASK_VALUE && task->value.mark) task->value.mark->owners++;
    if (task->kind == TASK_AFTER) follow(task, task->mark);
}

zl_status zli_pool_append(zli_pool *pool, zli_queue *queue, const zli_task *wanted, zl_error **error) {
    zli_task *task = spare_task(pool, wanted->kind == TASK_KERNEL ? wanted->launch.argument_bytes : 0);
    if (!task) return zli_out_of_memory(error);
    pool->spare = task->next;
    memcpy(task, wanted, offsetof(zli_task, buffer));
    task->queue = queue;
    task->number = ++pool->last_number;
    fill_in(pool, task);
    pool->writer_count += zli_task_writes(task);
    ZLI_LIST_APPEND(list_of(pool, queue), task, unfinished);
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    queue->task_count++;
    zli_tasks ended = {0};
    release(pool, task, &ended);
    if (task->released && !ended.first) zli_workers_call(pool, false);
    retire_all(pool, &ended);
    if (wanted->kind == TASK_VALUE) zli_workers_call(pool, true); // It may have ended another stream's wait.
    return ZL_OK;
}
