/* Runs a kernel's blocks. A block that spins yields, and is then parked so that its worker can run another.
 *
 * At first a kernel has as many blocks in progress as there are workers. That limit doubles whenever all of
 * them have been waiting for a while, up to what a large GPU holds. So a barrier over the grid gets all its
 * blocks, and a chain in which the first block never waits, such as a scan's, stays small. */
#include "exec/backends/cpu/cpu.h"

#include "exec/check/check.h"
#include "os/thread.h"
#include "support/memory.h"

#include <stdio.h>
#include <string.h>

enum { // Of the largest NVIDIA GPU, rounded up.
    GPU_MULTIPROCESSORS = 192,
    GPU_BLOCKS_EACH = 32,
    GPU_THREADS_EACH = 2048,
    GPU_SHARED_BYTES_EACH = ZLI_CPU_SHARED_BYTES,
};

enum {
    RUN_NANOSECONDS = 10000,  // A worker takes blocks in runs about this long, to touch the counter seldom.
    SPIN_NANOSECONDS = 20000, // How long a block spins before it is parked, if no other is.
    SHORT_SPIN_NANOSECONDS = 1000,
    STALL_NANOSECONDS = 250000, // How long all must wait before the limit doubles, with the next for each.
    STALL_NANOSECONDS_EACH = 5000,
    SILENT_NANOSECONDS = 100000000, // If no block ends for so long, those that never yield count as waiting.
    COURTESY_NANOSECONDS = 1000000, // How often a worker that only spins lets the system run another thread.
    GRACE_NANOSECONDS = 2000000000, // How long a kernel may go on waiting after another's fault.
    MOST_SPARE_FIBRES = 256,
};

uint32_t zli_blocks_at_once(uint32_t threads, size_t shared_bytes, uint32_t threads_each) {
    uint64_t blocks = zli_min(GPU_BLOCKS_EACH, threads_each / zli_align(threads, 32));
    return (uint32_t)zli_min(blocks, GPU_SHARED_BYTES_EACH / zli_max(shared_bytes, 1));
}

static uint32_t threads_of(const zli_launch *launch) {
    return launch->block[0] * launch->block[1] * launch->block[2];
}

static uint32_t most_resident(const zli_cpu *cpu, const zli_task *task) {
    const zli_launch *launch = &task->launch;
    size_t shared_bytes = (size_t)launch->variant->entry.shared_bytes + launch->shared_bytes;
    uint64_t each = zli_blocks_at_once(threads_of(launch), shared_bytes, GPU_THREADS_EACH);
    return (uint32_t)zli_min(task->piece_count, each * zli_max(GPU_MULTIPROCESSORS, cpu->worker_count));
}

void zli_blocks_plan(const zli_cpu *cpu, zli_task *task) {
    const zli_launch *launch = &task->launch;
    const zli_entry *entry = &launch->variant->entry;
    zli_grid *grid = &task->grid;
    grid->stack_bytes = entry->local_bytes;
    if (entry->needs & ZLI_NEEDS_STACK) grid->stack_bytes += zl_device_limit(cpu->device, ZL_LIMIT_STACK);
    grid->frame_bytes = entry->frame_bytes * zli_align(threads_of(launch), 32);
    grid->resident_limit = launch->cooperative ? most_resident(cpu, task)
                                               : (uint32_t)zli_min(task->piece_count, cpu->worker_count);
}

// ---- Fibres

static zli_fibre *take_spare(zli_worker *worker) {
    zli_cpu *cpu = worker->cpu;
    zli_fibre *fibre = worker->spare;
    worker->spare = NULL;
    if (fibre || !cpu->spare_fibres) return fibre;
    fibre = cpu->spare_fibres;
    cpu->spare_fibres = fibre->next;
    cpu->spare_fibre_count--;
    return fibre;
}

static void keep_spare(zli_cpu *cpu, zli_fibre *fibre) {
    if (!fibre || cpu->spare_fibre_count == MOST_SPARE_FIBRES) {
        zli_fibre_free(fibre);
        return;
    }
    fibre->next = cpu->spare_fibres;
    cpu->spare_fibres = fibre;
    cpu->spare_fibre_count++;
}

static void park(zli_grid *grid, zli_fibre *fibre) {
    fibre->next = NULL;
    *(grid->first_parked ? &grid->last_parked->next : &grid->first_parked) = fibre;
    grid->last_parked = fibre;
    grid->parked_count++;
}

static zli_fibre *unpark(zli_grid *grid) {
    zli_fibre *fibre = grid->first_parked;
    grid->first_parked = fibre->next;
    grid->parked_count--;
    return fibre;
}

// ---- Failures

void zli_blocks_stop(zli_cpu *cpu, zli_task *task) {
    zli_grid *grid = &task->grid;
    grid->stopped = true;
    if (task->check) zli_check_stop(task->check);
    task->next_piece = task->piece_count;
    for (; grid->first_parked; grid->resident_count--) keep_spare(cpu, unpark(grid));
}

zli_fault *zli_note_fault(zli_cpu *cpu, zli_task *task, zli_fault_kind kind) {
    task->faulted = true;
    cpu->faulted_at = zli_clock_nanoseconds();
    cpu->last_number_at_fault = cpu->last_number;
    if (cpu->fault_unreported) return NULL;
    cpu->fault_unreported = true;
    cpu->fault = (zli_fault){kind};
    return &cpu->fault;
}

static zli_fault *begin_fault(zli_cpu *cpu, zli_task *task) {
    zli_blocks_stop(cpu, task);
    if (!zli_note_fault(cpu, task, ZLI_FAULT_NO_MEMORY)) return NULL;
    zli_report *report = &cpu->fault.report;
    snprintf(report->kernel, sizeof report->kernel, "%s", task->launch.variant->signature->name);
    return &cpu->fault;
}

// A kernel that faults cannot send the signal that another may be waiting for.
static bool waits_in_vain(const zli_cpu *cpu, const zli_task *task, uint64_t now) {
    return (cpu->fault_unreported || task->number <= cpu->last_number_at_fault) &&
           now > zli_max(cpu->faulted_at, task->grid.first_parked_at) + GRACE_NANOSECONDS;
}

static bool holds_failure(const zli_runtime *runtime) {
    return runtime && __atomic_load_n(&runtime->failure, __ATOMIC_ACQUIRE);
}

// Another kernel's failure must not stop this one: its host may never hear of it.
static bool has_failed(const zli_task *task, const zli_runtime *runtime) {
    if (task->check && zli_check_has_stopped(task->check)) return true;
    return task->grid.stopped || (holds_failure(runtime) && !task->grid.failed_before &&
                                  strncmp(runtime->report.kernel, task->launch.variant->signature->name,
                                          sizeof runtime->report.kernel - 1) == 0);
}

// An earlier kernel's negative index into a variable may have hit the head of the program's state.
static void mend_state(const zli_launch *launch, const zli_runtime *runtime) {
    zli_state *state;
    size_t offset = zli_align(launch->variant->signature->parameter_bytes, sizeof(void *));
    memcpy((void *)&state, (char *)launch->arguments + offset, sizeof(void *));
    if (state->runtime != (uintptr_t)runtime) state->runtime = (uintptr_t)runtime;
}

// ---- Running, without the lock

typedef struct turn {
    zli_worker *worker;
    zli_task *task;
    zli_fibre *fibre;
    const zli_runtime *runtime; // NULL if the kernel has no use for it.
    uint64_t run, run_began;    // The length of the last run of blocks, and its time.
    uint64_t epoch;             // The kernel's, before the block last looked at what it waits for.
    uint64_t yielded_at;
} turn;

static void find_index(zli_fibre *fibre, const uint32_t grid[3]) {
    uint64_t row = fibre->piece / grid[0];
    fibre->index[0] = (uint32_t)(fibre->piece % grid[0]);
    fibre->index[1] = (uint32_t)(row % grid[1]);
    fibre->index[2] = (uint32_t)(row / grid[1]);
}

static bool claim_run(turn *in) {
    zli_task *task = in->task;
    uint64_t total = task->piece_count, now = total > 1 ? zli_clock_nanoseconds() : 0;
    uint64_t longest = task->grid.waits ? 1 : (total - in->fibre->end) / 2 / in->worker->cpu->worker_count;
    in->run = now - in->run_began < RUN_NANOSECONDS ? in->run * 2 : in->run / 2;
    in->run = zli_max(1, zli_min(in->run, longest));
    in->run_began = now;
    uint64_t first = atomic_fetch_add(&task->next_piece, in->run);
    if (first >= total) return false;
    in->fibre->piece = first;
    in->fibre->end = zli_min(first + in->run, total);
    find_index(in->fibre, task->launch.grid);
    return true;
}

static void step_index(zli_fibre *fibre, const uint32_t grid[3]) {
    fibre->piece++;
    if (++fibre->index[0] == grid[0]) find_index(fibre, grid);
}

// Most waits are over in a moment, and parking takes the lock.
static zli_outcome spin(turn *in) {
    zli_context *context = &in->worker->context;
    uint64_t end = zli_clock_nanoseconds();
    end += in->task->grid.parked_count ? SHORT_SPIN_NANOSECONDS : SPIN_NANOSECONDS;
    zli_outcome outcome;
    do outcome = zli_context_resume(context, context->yielded);
    while (outcome == BLOCK_YIELDED && (in->yielded_at = zli_clock_nanoseconds()) < end);
    return outcome;
}

static zli_outcome run_block(turn *in) {
    zli_context *context = &in->worker->context;
    zli_fibre *fibre = in->fibre;
    zli_outcome outcome = BLOCK_YIELDED;
    if (fibre->yielded) {
        context->yielded = fibre->yielded;
    } else {
        fibre->block->index[0] = fibre->index[0]; // A wider load would stall on the store just before it.
        memcpy(&fibre->block->index[1], &fibre->index[1], 2 * sizeof *fibre->index);
        fibre->lacks_memory = in->task->check && !zli_check_begin_block(in->task->check, fibre->block);
        if (fibre->lacks_memory) return BLOCK_FAULTED;
        outcome = zli_context_start(context, fibre->pages.start + fibre->stack_bytes,
                                    in->task->launch.variant->function, fibre->block);
    }
    if (outcome == BLOCK_YIELDED) outcome = spin(in);
    if (outcome == BLOCK_ENDED && in->task->check) zli_check_end_block(fibre->block);
    fibre->yielded = outcome == BLOCK_YIELDED ? context->yielded : NULL;
    return outcome;
}

// Parked blocks are older than those that have not begun, and so go first.
static zli_outcome run_blocks(turn *in) {
    zli_fibre *fibre = in->fibre;
    zli_grid *grid = &in->task->grid;
    while (fibre->piece < fibre->end || claim_run(in)) {
        if (has_failed(in->task, in->runtime)) {
            grid->stopped = true;
            break;
        }
        in->epoch = grid->epoch;
        zli_outcome outcome = run_block(in);
        if (outcome != BLOCK_ENDED) return outcome;
        step_index(fibre, in->task->launch.grid);
        if (grid->waits) grid->epoch++;
        if (fibre->piece == fibre->end && (grid->parked_count || fibre->end == in->task->piece_count)) break;
    }
    return BLOCK_ENDED;
}

// ---- The end of a turn

// The block may be waiting for those that were claimed with it, so they get a fibre of their own.
static bool split_run(const turn *in) {
    zli_fibre *fibre = in->fibre;
    if (fibre->piece + 1 == fibre->end) return true;
    zli_fibre *rest = zli_fibre_fit(take_spare(in->worker), in->task, in->worker);
    if (!rest) return false;
    rest->piece = fibre->piece + 1;
    rest->end = fibre->end;
    fibre->end = rest->piece;
    find_index(rest, in->task->launch.grid);
    park(&in->task->grid, rest);
    in->task->grid.resident_count++;
    return true;
}

static void count_stall(const turn *in) {
    const zli_cpu *cpu = in->worker->cpu;
    const uint64_t now = in->yielded_at;
    zli_fibre *fibre = in->fibre;
    zli_task *task = in->task;
    zli_grid *grid = &task->grid;
    uint64_t epoch = grid->epoch;
    if (!grid->waits) grid->first_parked_at = now;
    if (!grid->waits || epoch != grid->seen_epoch) {
        grid->seen_epoch = epoch;
        grid->stalled_count = 0;
        grid->stalled_since = now;
        grid->waits = true;
    }
    if (in->epoch != epoch) return;
    grid->stalled_count += fibre->counted_stalled != epoch + 1;
    fibre->counted_stalled = epoch + 1;
    uint64_t stalled = now - zli_min(now, grid->stalled_since);
    if (stalled > SILENT_NANOSECONDS)
        grid->stalled_count = zli_max(grid->stalled_count, grid->resident_count);
    if (grid->stalled_count < grid->resident_count || grid->resident_count < grid->resident_limit) return;
    if (stalled < STALL_NANOSECONDS + (uint64_t)STALL_NANOSECONDS_EACH * grid->resident_count) return;
    grid->resident_limit = (uint32_t)zli_min(2 * (uint64_t)grid->resident_count, most_resident(cpu, task));
    grid->epoch++;
}

// False if the kernel has stopped instead.
static bool park_block(const turn *in) {
    zli_cpu *cpu = in->worker->cpu;
    zli_task *task = in->task;
    if (!task->grid.stopped && !split_run(in)) begin_fault(cpu, task);
    if (task->grid.stopped) return false;
    count_stall(in);
    if (waits_in_vain(cpu, task, in->yielded_at)) {
        task->faulted = task->grid.stopped = true;
        return false;
    }
    park(&task->grid, in->fibre);
    ZLI_LIST_REMOVE(&cpu->ready, task, ready); // It may be waiting for another stream's work.
    ZLI_LIST_APPEND(&cpu->ready, task, ready);
    return true;
}

static void end_turn(const turn *in, zli_outcome outcome) {
    zli_worker *worker = in->worker;
    zli_task *task = in->task;
    if (outcome == BLOCK_YIELDED && park_block(in)) return;
    zli_fault *fault = outcome == BLOCK_FAULTED ? begin_fault(worker->cpu, task) : NULL;
    if (fault && in->fibre && !in->fibre->lacks_memory)
        zli_fibre_describe_fault(in->fibre, task, &worker->context, fault);
    if (task->grid.stopped) zli_blocks_stop(worker->cpu, task);
    task->grid.resident_count--;
    keep_spare(worker->cpu, worker->spare);
    worker->spare = in->fibre;
}

// The thread that the block waits for may have no core. The block is parked by now, so any worker can run it.
static void give_way(const turn *in) {
    zli_worker *worker = in->worker;
    zli_cpu *cpu = worker->cpu;
    bool has_choice = in->task->grid.parked_count > cpu->worker_count || zli_task_may_start_block(in->task);
    if (in->yielded_at - worker->given_up_at <
        (has_choice ? COURTESY_NANOSECONDS : COURTESY_NANOSECONDS / 16))
        return;
    zli_lock_release(&cpu->lock);
    zli_thread_yield();
    worker->given_up_at = zli_clock_nanoseconds();
    zli_lock_acquire(&cpu->lock);
}

static void catch_faults(zli_cpu *cpu) {
    if (zli_faults_are_caught()) return;
    zli_lock_acquire(&cpu->lock);
    zli_faults_catch();
    zli_lock_release(&cpu->lock);
}

void zli_blocks_take_turn(zli_worker *worker, zli_task *task) {
    zli_cpu *cpu = worker->cpu;
    zli_grid *grid = &task->grid;
    turn now = {worker, task,
                .runtime = task->launch.variant->entry.needs ? cpu->device->services.runtime : NULL};
    bool is_first = !grid->resident_count && !task->next_piece, starts = zli_task_may_start_block(task);
    if (is_first) grid->failed_before = holds_failure(now.runtime);
    if (is_first && now.runtime) mend_state(&task->launch, now.runtime);
    starts |= !grid->first_parked;
    now.fibre = starts ? take_spare(worker) : unpark(grid);
    grid->resident_count += starts;
    zli_workers_call(cpu, is_first);
    zli_lock_release(&cpu->lock);
    if (starts && !task->continues_batch)
        catch_faults(cpu); // Its system call is half of a small kernel's cost.
    if (starts) now.fibre = zli_fibre_fit(now.fibre, task, worker);
    zli_outcome outcome = now.fibre ? run_blocks(&now) : BLOCK_FAULTED;
    zli_lock_acquire(&cpu->lock);
    end_turn(&now, outcome);
    if (outcome == BLOCK_YIELDED) give_way(&now);
}
