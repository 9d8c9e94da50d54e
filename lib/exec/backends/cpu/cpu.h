// The parts of the cpu device: its queues, workers and blocks, its memory, its loader, and the processor.
#ifndef ZLI_CPU_H
#define ZLI_CPU_H

#include "exec/backends/cpu/ring.h"
#include "exec/backends/cpu/values.h"
#include "exec/device/device.h"
#include "os/context.h"
#include "os/lock.h"
#include "os/pages.h"
#include "os/shared.h"
#include "os/thread.h"
#include "support/list.h"

enum { ZLI_CPU_GRANULARITY = 2 << 20 }; // Smaller mappings would soon use up vm.max_map_count.

typedef struct zli_size_class {
    ZLI_LIST(struct zli_chunk) open; // The chunks that have a free slot.
    size_t used;                     // Slots.
} zli_size_class;

typedef struct zli_allocator {
    zli_lock lock;
    zli_tree chunks;
    zli_size_class classes[2][8 * 24]; // The second are for device memory, whose chunks may be shared.
    ZLI_LIST(struct zli_chunk) shared;
    ZLI_LIST(struct zli_chunk) idle; // Empty chunks, the oldest first.
    size_t idle_count, idle_bytes, mapped_bytes;
    atomic_size_t
        promised_bytes; // To the live allocations. The system gives a page only when it is first touched.
} zli_allocator;

typedef struct zli_queue { // A stream's tasks. It outlives the stream until they are done.
    struct zli_task *first, *last;
    atomic_size_t task_count;
    bool independent, orphaned;
    bool faulted; // One of its tasks, or one that it follows, has a fault that no wait has returned.
} zli_queue;

// Tasks are used again and never freed, so a point is reached when its task no longer has that number.
typedef struct zli_point {
    struct zli_task *task;
    uint64_t number;
} zli_point;

typedef struct zli_mark { // An event.
    zli_point point;
    uint64_t nanoseconds;
    size_t owners;   // The event, and the tasks that will time it.
    bool faulted;    // Its queue's `faulted`, when it was reached.
    zli_ring *ring;  // If it is shared with other processes.
    zli_shared name; // Of the ring.
    bool owns_name;
} zli_mark;

typedef struct zli_fibre { // The memory in which blocks run, one after another.
    struct zli_fibre *next;
    zli_pages pages; // They begin with the stack.
    size_t stack_bytes, frame_bytes;
    zli_cpu_block *block;     // In the pages.
    uint32_t index[3];        // Of the block, where the kernel cannot overwrite it.
    uint64_t piece, end;      // The range of blocks that it has claimed. It is running `piece`.
    void *yielded;            // Its stack pointer, if it is in the middle of that block.
    uint64_t counted_stalled; // 1 + the kernel's `epoch` when it was last counted as stalled.
    bool lacks_memory;        // To check its block.
} zli_fibre;

typedef struct zli_grid { // How far a kernel's blocks have got.
    size_t stack_bytes, frame_bytes;
    zli_fibre *first_parked, *last_parked;
    atomic_uint parked_count;
    uint32_t resident_count, resident_limit; // Of fibres, running or parked.
    uint32_t stalled_count;                  // Those that have yielded in this epoch.
    atomic_uint_least64_t epoch;             // Advances when a block ends, and when the limit grows.
    uint64_t seen_epoch, stalled_since, first_parked_at;
    atomic_bool waits;   // A block has been parked.
    atomic_bool stopped; // It failed, so no block of it goes on.
    bool failed_before;  // The device held a failure already when it began.
} zli_grid;

typedef enum zli_task_kind {
    TASK_AFTER,
    TASK_KERNEL,
    TASK_WRITE,
    TASK_CALL,
    TASK_MARK,
    TASK_VALUE
} zli_task_kind;

typedef struct zli_task {
    zli_task_kind kind;
    union {
        zli_launch launch;
        zli_rows rows;
        struct {
            zl_host_function function;
            void *user;
        } call;
        struct {
            zl_value_step step;
            zli_mark *mark; // The shared event whose counter it is, or NULL.
        } value;
        zli_mark *mark; // To reach, or with TASK_AFTER to wait for.
    };
    uint64_t piece_count; // A kernel's blocks, or 1.
    atomic_uint_least64_t next_piece;
    zli_grid grid;
    struct zli_check *check; // Of a checked kernel.

    zli_queue *queue;
    uint64_t number;       // Tasks are numbered as they are queued, across all queues. 0 once it is done.
    struct zli_task *next; // In its queue, or among the spare ones.
    ZLI_LINK(struct zli_task) unfinished, ready;
    struct zli_task *first_follower, *next_follower; // The TASK_AFTER that wait for a TASK_MARK.
    bool follows, released, faulted;
    bool continues_batch;  // It was queued in one call with the kernel before it.
    uint32_t worker_count; // The workers that are running it now.

    void *buffer; // For the arguments. It stays with the task when that is used again.
    size_t buffer_bytes;
} zli_task;

typedef struct zli_worker {
    struct zli_cpu *cpu;
    zli_os_thread thread;
    zli_pages signal_stack;
    zli_context context;
    zli_fibre *spare;     // The one that it used last, whose memory is in its cache.
    uint64_t given_up_at; // When it last let the system run another thread.
    bool busy;
    bool replaced; // Its turn is so long that another worker runs in its place.
} zli_worker;

typedef struct zli_signal { // A condition that is watched for a moment before a thread sleeps on it.
    zli_condition condition;
    atomic_uint changes;
    uint32_t watchers;
} zli_signal;

typedef ZLI_LIST(struct zli_task) zli_tasks;

enum { ZLI_MOST_EXTRA_WORKERS = 256 };

typedef struct zli_cpu { // A device's `native`: its allocator, queues and worker threads.
    zl_device *device;
    zli_allocator allocator;
    zli_lock lock; // Guards the rest, and the queues, marks and tasks.
    zli_signal work, progress;
    zli_queue own_queue;
    zli_tasks ordered, independent; // The unfinished tasks of each kind of queue, by number.
    zli_tasks ready;                // Those that wait for no other, in the order in which they get a turn.
    zli_tasks blocked;              // Those that wait for a value.
    uint64_t recorders_checked_at;  // When it last looked for records that will never be reached.
    zli_task *spare;
    uint64_t last_number;
    size_t writer_count; // Unfinished kernels, copies and fills.

    zli_worker *workers;   // With room for the extra ones.
    uint32_t worker_count; // How many are meant to run at once.
    uint32_t started_count, busy_count, replaced_count;
    uint64_t turn_count;
    zli_os_thread monitor;
    zli_condition starving;
    bool has_monitor, monitor_watches;
    zli_fibre *spare_fibres;
    uint32_t spare_fibre_count;

    zli_fault fault;             // The first since a wait last returned one.
    _Atomic uint64_t faulted_at; // The time of the latest, or 0.
    uint64_t last_number_at_fault;
    bool fault_unreported;
    atomic_uint pauses;        // While there are any, no kernel or copy starts.
    atomic_uint direct_copies; // Those that the host's threads are making themselves.
    bool stopping, forking;
    bool lost_work; // This process was forked while work was unfinished.
} zli_cpu;

// queue.c. These take zli_cpu's lock.
zl_status zli_cpu_submit(zli_cpu *cpu, zli_queue *queue, const zli_task *task, zl_error **error);
zl_status zli_cpu_launch_batch(zl_stream *stream, const zli_launch *const *launches, size_t *count,
                               zl_error **error);
/// Waits until the queue's next task could start; with `done`, it only asks. With no queue, for all tasks.
zl_status zli_cpu_wait(zli_cpu *cpu, const zli_queue *queue, bool *done, zl_error **error);
zl_status zli_cpu_wait_for_mark(zli_cpu *cpu, const zli_mark *mark, bool *done, zl_error **error);
bool zli_cpu_reach(zli_goal *goal, uint64_t nanoseconds);
/// Lets the work finish, if that does not take long, and leaves the lock held.
void zli_cpu_before_fork(zli_cpu *cpu);
/// Returns when no kernel or copy is running, and starts none until zli_cpu_resume. The lock is held in
/// between.
void zli_cpu_pause(zli_cpu *cpu);
void zli_cpu_resume(zli_cpu *cpu);
/// The caller holds the lock.
void zli_cpu_after_fork(zli_cpu *cpu, bool in_child);

// workers.c. The first two want the lock held.
zl_status zli_workers_start(zli_cpu *cpu, zl_error **error);
/// With `join` false, the threads are gone already, as in the child of a fork.
void zli_workers_stop(zli_cpu *cpu, bool join);
void zli_cpu_write(const zli_rows *rows);

// order.c. These want the lock held.
zl_status zli_cpu_append(zli_cpu *cpu, zli_queue *queue, const zli_task *wanted, zl_error **error);
bool zli_is_reached(zli_point point);
bool zli_cpu_is_held_up(const zli_cpu *cpu, const zli_queue *queue, uint64_t number);
void zli_cpu_finish(zli_cpu *cpu, zli_task *task);
/// Ends the waits whose values have come, or never will. False if there are none.
bool zli_cpu_poll(zli_cpu *cpu);
bool zli_task_writes(const zli_task *task);
void zli_mark_release(zli_mark *mark);

// wake.c. These want the lock held.
/// It may return early.
void zli_signal_wait(zli_cpu *cpu, zli_signal *signal, uint64_t deadline);
void zli_signal_raise(zli_signal *signal, bool to_all);
bool zli_task_may_start_block(const zli_task *task);
bool zli_task_needs_worker(const zli_task *task);
/// The ready task that a free worker should take, or NULL.
zli_task *zli_cpu_choose(const zli_cpu *cpu);
/// Whether a ready task has no worker.
bool zli_cpu_is_starving(const zli_cpu *cpu);
/// Wakes whichever thread can do something for the ready tasks.
void zli_workers_call(zli_cpu *cpu, bool all);

// blocks.c
/// How many such blocks a multiprocessor with room for `threads_each` threads holds.
uint32_t zli_blocks_at_once(uint32_t threads, size_t shared_bytes, uint32_t threads_each);
// These want the lock held.
void zli_blocks_plan(const zli_cpu *cpu, zli_task *task);
/// Runs blocks until none is left or one has to wait. It lets go of the lock meanwhile.
void zli_blocks_take_turn(zli_worker *worker, zli_task *task);
void zli_blocks_stop(zli_cpu *cpu, zli_task *task);
/// Gives the report to fill in, or NULL if the device still holds an earlier one.
zli_fault *zli_note_fault(zli_cpu *cpu, zli_task *task, zli_fault_kind kind);

// fibres.c
zl_status zli_fibres_check_sizes(zl_device *device, uint64_t stack_bytes, uint64_t frame_bytes,
                                 zl_error **error);
/// Readies a fibre, which may be NULL or too small, for the task's blocks. NULL if there is no memory.
zli_fibre *zli_fibre_fit(zli_fibre *fibre, const zli_task *task, const zli_worker *worker);
void zli_fibre_describe_fault(const zli_fibre *fibre, const zli_task *task, const zli_context *context,
                              zli_fault *fault);
void zli_fibre_free(zli_fibre *fibre);

// memory.c
typedef struct zli_shared_place { // Where another process finds an allocation.
    zli_shared name;
    uint64_t offset;
    uint64_t generation_offset, generation; // The counter there has this value until the allocation is freed.
} zli_shared_place;

/// ZLI_MEMORY_RUNTIME has a mapping to itself. NULL if there is no memory.
void *zli_allocator_take(zli_allocator *allocator, size_t bytes, zl_memory_kind kind);
/// Counts pages that were mapped elsewhere as an allocation, which zli_allocator_give then unmaps.
bool zli_allocator_adopt(zli_allocator *allocator, zli_pages pages);
/// What is left of `total_bytes` for more allocations, if none of them is ever touched.
size_t zli_allocator_room(zli_allocator *allocator, size_t total_bytes);
/// What the system will have left once every allocation is touched.
size_t zli_allocator_free_bytes(zli_allocator *allocator);
void zli_allocator_give(zli_allocator *allocator, void *memory);
void zli_allocator_close(zli_allocator *allocator);
/// Moves the chunk that has the memory into shared memory, and gives 0 or an errno. Nothing may write
/// meanwhile.
int zli_allocator_share(zli_allocator *allocator, void *memory);
/// Whether that has been done. If so, it fills in the place.
bool zli_allocator_find_shared(zli_allocator *allocator, void *memory, zli_shared_place *place);
/// Makes the places that have been given out for the memory invalid. Freeing it does so too.
void zli_allocator_revoke(zli_allocator *allocator, void *memory);
/// It leaves the lock held until after the fork.
void zli_allocator_before_fork(zli_allocator *allocator);
void zli_allocator_after_fork(zli_allocator *allocator, bool in_child);

// virtual.c, sharing.c
extern const zli_mapping_backend zli_cpu_mapping;
extern const zli_sharing_backend zli_cpu_sharing;
/// Queues a new record of a shared event, or a wait for its latest.
zl_status zli_shared_event_queue(zl_stream *stream, zli_mark *mark, bool waits, zl_error **error);
zl_status zli_shared_event_wait(const zli_mark *mark, bool *done, zl_error **error);
/// Waits at most that long for a record to be reached or abandoned. If `*record` is 0 it becomes the latest.
bool zli_shared_event_reach(const zli_mark *mark, uint64_t *record, uint64_t nanoseconds);

// loader.c
zl_status zli_cpu_load(zl_device *device, const zli_object *object, void **module, zl_error **error);
void zli_cpu_unload(zl_device *device, void *module);
zl_status zli_cpu_find(zl_device *device, void *module, zli_variant *variant, zl_error **error);

// features.c
unsigned zli_cpu_rank(const zl_device *device, const zli_object *object, zli_text *lacking);
void zli_cpu_product(char name[49]);

#endif
