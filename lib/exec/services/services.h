// The host's half of what kernels get from zl at run time: failures, printf, the heap, checks and grid sync.
#ifndef ZLI_SERVICES_H
#define ZLI_SERVICES_H

#include "abi/texture.h"
#include "code/code.h"
#include "os/lock.h"
#include "support/vector.h"
#include "zl/launch.h"

#define ZLI_STACK_LIMIT_ADVICE                                                                               \
    "the device's limit: zl run --stack, device.stack_bytes in Python, ZL_LIMIT_STACK in C"

struct zli_launch;
struct zli_variant;

typedef struct zli_ranges { // What checked kernels may use. The two lists run in parallel.
    ZLI_VECTOR(zli_range) ranges;
    ZLI_VECTOR(const char *) names; // Such as "the variable table".
    zli_arena arena;
    uint64_t changes; // The device's count when they were listed.
} zli_ranges;

// When the first and the last of some kernels that can fail were queued, by `clock` below. A report does not
// name its stream, so these tell whose a failure may be. `first` is 0 if there are none.
typedef struct zli_suspects {
    atomic_uint_least64_t first, last;
} zli_suspects;

// It stays until the device closes, since a free waits for all the streams.
typedef struct zli_backing {
    struct zli_backing *next;
    char *memory;
    size_t bytes;
    zl_event *done; // After its last use.
} zli_backing;

typedef struct zli_services { // Each part is made when a kernel first needs it.
    // Guards the collecting of news and the next three fields. It comes before every other lock, and a fork
    // does not take it: the host's print function may be waiting for a lock that the forking thread holds.
    zli_lock news_lock;
    zl_print_function print;
    void *print_user;
    uint64_t print_dropped;

    zli_lock lock;
    atomic_size_t limits[ZL_LIMIT_LAUNCHES + 1];

    zl_stream *stream;               // For zl's own copies, which must not wait for the host's work.
    _Atomic(zli_runtime *) runtime;  // In the device's memory.
    _Atomic(atomic_uint *) doorbell; // Pinned, so that a wait with no news costs one read.
    char *print_ring, *heap;
    uint64_t print_bytes, heap_bytes;
    zli_texture *textures;           // The table of descriptors, in the device's memory.
    ZLI_VECTOR(uint32_t) free_slots; // Of that table, among the first `used_slots` after slot 0.
    uint32_t used_slots;
    atomic_bool prints_at_exit;
    bool needs_stack;
    uint32_t largest_local_bytes; // Among the variants that need a stack.
    zl_event *grid_sync_done;
    zli_backing *backings;
    zli_facts facts; // The backend sets them when it opens the device.
    zli_ranges checked;
    struct zli_children *children;
    _Atomic(zl_error *)
        family_error; // Why the host stopped launching a kernel's children. Not yet collected.

    atomic_uint_least64_t clock; // Ticks when a failure is collected, and at a wait for the whole device.
    atomic_uint_least64_t drained_at;
    atomic_uint_least64_t failed_after, failed_by; // The last failure's kernel was queued between these.
    atomic_bool unreported;                        // No wait has returned it yet.
    uint32_t last_kind;
    zli_report last_report;
    zl_error *last_family_error; // In place of those two, or NULL.
} zli_services;

void zli_services_init(zl_device *device);
/// Lets the work finish, hands on what is left of the output, and frees every part.
void zli_services_close(zl_device *device);
/// In the child of a fork: drops the output that is the parent's to hand on.
void zli_services_forget(zl_device *device);

/// Makes `runtime`, unless it exists.
zl_status zli_services_runtime(zl_device *device, zl_error **error);
/// Makes what a variant needs before it first runs.
zl_status zli_services_provide(zl_device *device, const struct zli_variant *variant, uint32_t max_threads,
                               zl_error **error);
/// Launches a kernel that looks up allocations or synchronises its grid or takes a placement, or any
/// cooperative one.
zl_status zli_services_launch(zl_stream *stream, const struct zli_launch *launch, zl_error **error);
/// Work that is queued between these two calls runs alone among all such work. They want `lock` held
/// throughout.
zl_status zli_turn_begin(zl_stream *stream, zl_error **error);
zl_status zli_turn_end(zl_stream *stream, zl_error **error);
/// Puts a descriptor into a free slot of the device's table.
zl_status zli_descriptor_add(zl_device *device, const zli_texture *descriptor, uint32_t *slot,
                             zl_error **error);
/// No queued work may use it.
void zli_descriptor_remove(zl_device *device, uint32_t slot);
/// An untimed event that does not keep its device alive.
zl_status zli_services_event(zl_device *device, bool is_timed, zl_event **event, zl_error **error);

// placement.c
/// Sets `slots` to how many of its clusters the device runs at once, for a launch with ZLI_NEEDS_PLACEMENT.
zl_status zli_placement_count(zl_device *device, const struct zli_launch *launch, uint32_t *slots,
                              zl_error **error);
/// The memory that such a launch needs for its `slots`.
size_t zli_placement_bytes(const struct zli_launch *launch);
/// Queues it in that memory, in as many parts as it takes.
zl_status zli_placement_queue(zl_stream *stream, const struct zli_launch *launch, char *memory,
                              zl_error **error);
/// The same in the device's own memory. It wants `lock` held.
zl_status zli_placement_launch(zl_stream *stream, const struct zli_launch *launch, zl_error **error);

// backing.c. These want `lock` held.
/// Gives memory that the stream's next work may use without waiting for another stream.
zl_status zli_backing_take(zl_stream *stream, size_t bytes, zli_backing **taken, zl_error **error);
void zli_backing_leave(zl_stream *stream);
void zli_backing_close(zl_device *device);

/// Waits for the event, and forgets its record, if that was in the stream. The event may be NULL.
void zli_services_release(zl_event *event, const zl_stream *stream);
/// Ends zl's own use of a stream that the host may now destroy.
void zli_services_leave(zl_stream *stream);
#define ZLI_EXIT_PATIENCE (5 * ZLI_SECOND)
/// For an exit handler. A kernel may never end, and exit may have been called under one of zl's locks, so
/// another thread does the job. False if it takes longer than ZLI_EXIT_PATIENCE.
bool zli_ends_in_time(void (*job)(void *), void *context);
/// After a wait: hands on the output, and keeps a kernel's failure for zli_failure_report.
zl_status zli_services_collect(zl_device *device, zl_error **error);

/// Copies, or zeroes if `from` is NULL, and waits for only that. The runtime must exist.
zl_status zli_transfer(zl_device *device, void *to, const void *from, size_t bytes, zl_error **error);
/// The same in another stream of zl's own.
zl_status zli_transfer_in(zl_stream *stream, void *to, const void *from, size_t bytes, zl_error **error);

/// Adds kernels that were queued from `first` to `last`.
void zli_suspects_add(const zli_services *services, zli_suspects *suspects, uint64_t first, uint64_t last);
/// After a wait: hands on the output, and returns a failure that the suspects from `first` to `last` may have
/// had. With `takes_any`, it also returns one that no wait has.
zl_status zli_failure_report(zl_device *device, uint64_t first, uint64_t last, bool takes_any,
                             zl_error **error);

/// Has the output that is pending when the process exits handed on then.
zl_status zli_print_at_exit(zl_device *device, zl_error **error);
/// Wants only `news_lock` held.
zl_status zli_print_collect(zl_device *device, zl_error **error);
/// Wants `lock` held.
zl_status zli_ranges_update(zl_device *device, zl_error **error);

/// Does the waiting that zli_ranges_update would, where the host can interrupt it. It wants no lock held.
zl_status zli_ranges_await(zl_device *device, zl_error **error);
/// False when memory is out.
bool zli_ranges_list(zl_device *device, zli_ranges *listed);
void zli_ranges_free(zli_ranges *checked);

#endif
