/* Which of the cpu device's tasks may start, by CUDA's rules. The end of a task releases just those that
 * waited for it, so the time does not grow with the count of busy streams. */
#include "exec/backends/cpu/cpu.h"

#include "exec/check/check.h"
#include "support/memory.h"

#include <string.h>

bool zli_is_reached(zli_point point) { return !point.task || point.task->number != point.number; }
static bool comes_before(const zli_task *task, uint64_t number) { return task && task->number < number; }

// Whether a task of that number in that queue has to wait for an earlier one. With no queue, any counts.
bool zli_cpu_is_held_up(const zli_cpu *cpu, const zli_queue *queue, uint64_t number) {
    if (!queue && comes_before(cpu->independent.first, number)) return true;
    if (!queue || queue == &cpu->own_queue) return comes_before(cpu->ordered.first, number);
    return comes_before(queue->first, number) ||
           (!queue->independent && comes_before(cpu->own_queue.first, number));
}

static zli_tasks *list_of(zli_cpu *cpu, const zli_queue *queue) {
    return queue->independent ? &cpu->independent : &cpu->ordered;
}

bool zli_task_writes(const zli_task *task) { return task->kind == TASK_KERNEL || task->kind == TASK_WRITE; }

// A task that has nothing to run goes in `ended`: waking a worker would only make an event's time late.
static void release(zli_cpu *cpu, zli_task *task, zli_tasks *ended) {
    if (!task || task->released || task->follows || zli_cpu_is_held_up(cpu, task->queue, task->number))
        return;
    task->released = true;
    zli_tasks *list = zli_task_writes(task) || task->kind == TASK_CALL ? &cpu->ready : ended;
    if (task->kind == TASK_VALUE && task->value.step.waits && !zli_value_is_there(&task->value.step)) {
        list = &cpu->blocked;
        zli_condition_wake_one(&cpu->starving); // The monitor polls.
    }
    ZLI_LIST_APPEND(list, task, ready);
}

void zli_mark_release(zli_mark *mark) {
    if (--mark->owners) return;
    if (mark->ring) zli_pages_unmap(&(zli_pages){(char *)mark->ring, .bytes = sizeof(zli_ring)});
    if (mark->owns_name) zli_shared_close(mark->name.descriptor);
    free(mark);
}

static void reach_mark(zli_cpu *cpu, zli_task *task, zli_tasks *ended) {
    if (task->mark->point.task == task) {
        task->mark->nanoseconds = zli_clock_nanoseconds();
        task->mark->faulted = task->queue->faulted;
    }
    zli_mark_release(task->mark);
    for (zli_task *each = task->first_follower; each; each = each->next_follower) {
        each->follows = false;
        each->faulted = task->queue->faulted;
        release(cpu, each, ended);
    }
}

// After a task of the device's own queue, those of the other queues may go, up to its next.
static void release_after(zli_cpu *cpu, const zli_queue *queue, zli_tasks *ended) {
    release(cpu, queue->first, ended);
    release(cpu, cpu->own_queue.first, ended);
    if (queue != &cpu->own_queue) return;
    for (zli_task *each = cpu->ordered.first; each != queue->first; each = each->unfinished.next)
        release(cpu, each, ended);
}

// A block that faults while it writes a report would keep all later ones out.
static void free_report(const zli_cpu *cpu) {
    zli_runtime *runtime = cpu->device->services.runtime;
    if (runtime && !cpu->busy_count && !runtime->failure) runtime->reporter = 0;
}

static void retire(zli_cpu *cpu, zli_task *task, zli_tasks *ended) {
    zli_queue *queue = task->queue;
    queue->faulted |= task->faulted;
    if (task->faulted) free_report(cpu);
    if (task->check) zli_check_free(task->check);
    if (task->kind == TASK_MARK) reach_mark(cpu, task, ended);
    if (task->kind == TASK_VALUE && !task->value.step.waits) zli_value_write(&task->value.step);
    if (task->kind == TASK_VALUE && task->value.mark) zli_mark_release(task->value.mark);
    ZLI_LIST_REMOVE(list_of(cpu, queue), task, unfinished);
    cpu->writer_count -= zli_task_writes(task);
    queue->first = task->next;
    queue->task_count--;
    task->number = 0;
    task->next = cpu->spare;
    cpu->spare = task;
    release_after(cpu, queue, ended);
    if (queue->orphaned && !queue->first) free(queue);
}

static void unblock(zli_cpu *cpu, zli_tasks *ended) {
    for (zli_task *each = cpu->blocked.first, *next; each; each = next) {
        next = each->ready.next;
        if (!each->faulted && !zli_value_is_there(&each->value.step)) continue;
        ZLI_LIST_REMOVE(&cpu->blocked, each, ready);
        ZLI_LIST_APPEND(ended, each, ready);
    }
}

static void retire_all(zli_cpu *cpu, zli_tasks *ended) {
    if (!ended->first) return;
    for (zli_task *task; (task = ended->first);) {
        ZLI_LIST_REMOVE(ended, task, ready);
        bool may_unblock = zli_task_writes(task) || task->kind == TASK_VALUE;
        retire(cpu, task, ended);
        if (may_unblock) unblock(cpu, ended);
    }
    zli_signal_raise(&cpu->progress, true);
}

void zli_cpu_finish(zli_cpu *cpu, zli_task *task) {
    zli_tasks ended = {0};
    ZLI_LIST_REMOVE(&cpu->ready, task, ready);
    ZLI_LIST_APPEND(&ended, task, ready);
    retire_all(cpu, &ended);
}

// Asking the system about a process is slow, and the lock is held, so it is done seldom.
static void fail_abandoned_waits(zli_cpu *cpu) {
    uint64_t now = zli_clock_nanoseconds();
    if (now - cpu->recorders_checked_at < 50 * ZLI_MILLISECOND) return;
    cpu->recorders_checked_at = now;
    for (zli_task *each = cpu->blocked.first; each; each = each->ready.next) {
        if (!each->value.mark || !zli_ring_is_abandoned(each->value.mark->ring, each->value.step.value))
            continue;
        zli_note_fault(cpu, each, ZLI_FAULT_ABANDONED);
    }
}

bool zli_cpu_poll(zli_cpu *cpu) {
    fail_abandoned_waits(cpu);
    zli_tasks ended = {0};
    unblock(cpu, &ended);
    if (!ended.first) return false;
    retire_all(cpu, &ended);
    zli_workers_call(cpu, true);
    return true;
}

// ---- Queuing

// Gives a task with room for the arguments, which stays in the list of spare ones.
static zli_task *spare_task(zli_cpu *cpu, size_t argument_bytes) {
    if (!cpu->spare) cpu->spare = zli_calloc(1, sizeof *cpu->spare);
    zli_task *task = cpu->spare;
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

static void fill_in(const zli_cpu *cpu, zli_task *task) {
    if (task->kind == TASK_KERNEL) {
        task->launch.arguments = memcpy(task->buffer, task->launch.arguments, task->launch.argument_bytes);
        zli_blocks_plan(cpu, task);
    }
    if (task->kind == TASK_MARK) {
        task->mark->owners++;
        task->mark->point = (zli_point){task, task->number};
        task->mark->faulted = false;
    }
    if (task->kind == TASK_VALUE && task->value.mark) task->value.mark->owners++;
    if (task->kind == TASK_AFTER) follow(task, task->mark);
}

zl_status zli_cpu_append(zli_cpu *cpu, zli_queue *queue, const zli_task *wanted, zl_error **error) {
    zli_task *task = spare_task(cpu, wanted->kind == TASK_KERNEL ? wanted->launch.argument_bytes : 0);
    if (!task) return zli_out_of_memory(error);
    bool is_checked =
        wanted->kind == TASK_KERNEL && wanted->launch.variant->entry.needs & ZLI_NEEDS_ALLOCATIONS;
    zli_check *check = is_checked ? zli_check_create(cpu->device, &task->launch) : NULL;
    if (is_checked && !check) return zli_out_of_memory(error);
    cpu->spare = task->next;
    memcpy(task, wanted, offsetof(zli_task, buffer));
    task->check = check;
    task->queue = queue;
    task->number = ++cpu->last_number;
    fill_in(cpu, task);
    cpu->writer_count += zli_task_writes(task);
    ZLI_LIST_APPEND(list_of(cpu, queue), task, unfinished);
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    queue->task_count++;
    zli_tasks ended = {0};
    release(cpu, task, &ended);
    if (task->released && !ended.first) zli_workers_call(cpu, false);
    retire_all(cpu, &ended);
    if (wanted->kind == TASK_VALUE) zli_workers_call(cpu, true); // It may have ended another stream's wait.
    return ZL_OK;
}
