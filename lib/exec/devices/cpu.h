// The parts of the cpu device: its queues and workers, its loader, and what the processor offers.
#ifndef ZLI_CPU_H
#define ZLI_CPU_H

#include "exec/device.h"

typedef struct zli_queue { // A stream's tasks. It outlives the stream until they are done.
    struct zli_queue *next_busy;
    struct zli_task *first, *last;
    uint64_t id;
    bool independent, orphaned;
} zli_queue;

typedef struct zli_point { // It is reached when that queue has no task numbered up to `number`.
    uint64_t queue, number;
} zli_point;

typedef struct zli_mark { // An event.
    zli_point point;
    uint64_t nanoseconds;
    size_t owners; // The event, and the tasks that will time it.
} zli_mark;

typedef enum zli_task_kind { TASK_NOTHING, TASK_KERNEL, TASK_WRITE, TASK_CALL, TASK_MARK } zli_task_kind;

typedef struct zli_task {
    struct zli_task *next;
    zli_queue *queue;
    uint64_t number; // Tasks are numbered as they are queued, across all queues.
    zli_point after;
    zli_task_kind kind;
    union {
        zli_launch launch;
        zli_rows rows;
        struct {
            zl_host_function function;
            void *user;
        } call;
        zli_mark *mark;
    };
    uint64_t piece_count; // A kernel's blocks, or 1.
    atomic_uint_least64_t next_piece;
    uint32_t worker_count; // Those that are at it now.
    bool failed_before;    // The device held a failure already when this kernel began.
    void *buffer;          // For the arguments. It stays with the task when that is used again.
    size_t buffer_bytes;
} zli_task;

typedef struct zli_worker {
    struct zli_pool *pool;
    pthread_t thread;
    char *mapping; // A guard, the stack, the frames, a guard, shared memory, a guard.
    size_t mapping_bytes;
    zli_cpu_block block; // What is the same for every block is filled in.
} zli_worker;

typedef struct zli_signal { // A condition that is watched for a moment before a thread sleeps on it.
    pthread_cond_t condition;
    atomic_uint changes;
    uint32_t watchers;
} zli_signal;

typedef struct zli_pool {
    zl_device *device;
    pthread_mutex_t lock; // Guards all of this, and the queues, marks and tasks.
    zli_signal work, progress;
    zli_queue own_queue, *busy;
    zli_task *spare;
    uint64_t last_number, last_queue_id;
    size_t task_count;
    zli_worker *workers;
    uint32_t worker_count, started_count;
    uint64_t stack_bytes, frame_bytes; // What each worker has, or will have when it starts.
    bool restarting, stopping;
} zli_pool;

// cpu_queue.c. These take the pool's lock.
zl_status zli_pool_submit(zli_pool *pool, zli_queue *queue, const zli_task *task, zl_error **error);
/// Waits until the queue's next task could start; with `done`, it only asks. With no queue, for all tasks.
void zli_pool_wait(zli_pool *pool, const zli_queue *queue, bool *done);
void zli_pool_wait_for_mark(zli_pool *pool, const zli_mark *mark, bool *done);
// These want it held.
void zli_signal_wait(zli_pool *pool, zli_signal *signal);
void zli_signal_raise(zli_signal *signal, bool to_all);
zli_task *zli_pool_take(zli_pool *pool);
void zli_pool_finish(zli_pool *pool, zli_task *task);
void zli_mark_release(zli_mark *mark);

// cpu_workers.c. The first two want the lock held.
zl_status zli_workers_start(zli_pool *pool, zl_error **error);
/// With `join` false, the threads are gone already, as in the child of a fork.
void zli_workers_stop(zli_pool *pool, bool join);
zl_status zli_workers_reserve(zl_device *device, uint64_t stack_bytes, uint64_t frame_bytes,
                              zl_error **error);
void zli_cpu_write(const zli_rows *rows);
uint64_t zli_cpu_nanoseconds(void);

// cpu_loader.c
zl_status zli_cpu_load(zl_device *device, const zli_object *object, void **module, zl_error **error);
void zli_cpu_unload(zl_device *device, void *module);
zl_status zli_cpu_find(zl_device *device, void *module, zli_variant *variant, zl_error **error);

// cpu_features.c
unsigned zli_cpu_rank(const zl_device *device, const zli_object *object, zli_text *lacking);
void zli_cpu_product(char name[49]);

#endif
