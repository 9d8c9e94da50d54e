/* Checked mode, on the CPU: how a kernel tells the device what its threads do. lib/exec/check judges it.
 *
 * The kernel imports zli_watch_begin, which each block calls first, and zli_watch_event, which it calls
 * before every access and around every wait. One call speaks for a group: up to 32 threads of one warp, with
 * consecutive numbers. If a check fails, the call ends the block and does not return. */
#ifndef ZLI_WATCH_H
#define ZLI_WATCH_H

#include <stdint.h>

typedef enum zli_watched_event {
    ZLI_EVENT_READ,
    ZLI_EVENT_WRITE,
    ZLI_EVENT_UPDATE,   // An atomic one.
    ZLI_EVENT_OBSERVE,  // Follows a volatile or atomic access whose result is used.
    ZLI_EVENT_ALLOCATE, // Follows malloc. The operand is the size.
    ZLI_EVENT_USE,      // A branch, which has a taint.
    ZLI_EVENT_STEP,     // Follows each place at which the lanes of a warp wait for each other.
    ZLI_EVENT_FENCE,
    ZLI_EVENT_ARRIVE, // At a barrier. The operand is its id, and above eight bits its count of threads.
    ZLI_EVENT_DEPART,
    ZLI_EVENT_PASS, // The threads are where a barrier leads to, and can no longer come to it.
    ZLI_EVENT_CLUSTER_ARRIVE,
    ZLI_EVENT_CLUSTER_DEPART,
    ZLI_EVENT_COMMIT_COPIES,
    ZLI_EVENT_AWAIT_COPIES, // The operand is the count of groups that may stay in flight.
    ZLI_EVENT_AWAIT_ALL_COPIES,
} zli_watched_event;

enum {
    ZLI_SITE_GLOBAL = 1, // The spaces that the address may lie in.
    ZLI_SITE_SHARED = 2,
    ZLI_SITE_LOCAL = 4,
    ZLI_SITE_ARGUMENTS = 8,
    ZLI_SITE_SPACES = 15,
    ZLI_SITE_STRONG = 1 << 4,        // Volatile or atomic.
    ZLI_SITE_BLOCK_SCOPE = 1 << 5,   // Of that, or of a fence.
    ZLI_SITE_NEVER_SIGNALS = 1 << 6, // Only volatile, in a kernel with no spin and no fence.
    ZLI_SITE_MAY_SIGNAL = 1 << 7,    // A plain store in a kernel with both.
    ZLI_SITE_ASYNCHRONOUS = 1 << 8,  // The store of a cp.async.
    ZLI_SITE_MODIFIES = 1 << 9,      // It stores what was computed from a load of the same address.
    ZLI_SITE_TRACKED = 1 << 10,      // A load whose result has a taint.
    ZLI_SITE_BY_ELEMENT = 1 << 11,   // And each of its elements has one.
    ZLI_SITE_HAS_OPERANDS = 1 << 12, // Which arrays of zli_lanes are filled in.
    ZLI_SITE_HAS_TAINTS = 1 << 13,
    ZLI_SITE_HAS_VALUES = 1 << 14,
    ZLI_SITE_PARTIAL = 1 << 15,  // A barrier that need not be for the whole block.
    ZLI_SITE_ALIGNED = 1 << 16,  // One that a warp must come to as a whole.
    ZLI_SITE_IMPLICIT = 1 << 17, // A step that only lockstep makes.
    ZLI_SITE_DIRECT = 1 << 18,   // An access that a thread makes by itself, and not as a part of its warp's.
};

enum { ZLI_SITE_BITS = 18, ZLI_MOST_VALUE_BYTES = 32 };

/// A place in the kernel at which an event happens.
typedef struct zli_site {
    const char *file, *ptx_file; // The first is the .loc directive's, or else the same as the second.
    uint32_t line, ptx_line;
    uint32_t event, flags;
    uint32_t number;           // Among the kernel's accesses. For ARRIVE and PASS: 0, or 1 + the barrier's.
    uint32_t bytes, alignment; // With 0 bytes, the operand is the size.
    uint32_t lead, unused;     // A load's result leaves so many bytes unused at its start, and in all.
    uint32_t array;            // 0, or 1 + the index of the shared array that the address counts from.
    uint32_t argument;         // 0, or 1 + the offset of the kernel's argument that it counts from.
    uint32_t padding;
} zli_site;

typedef struct zli_shared_array {
    const char *name;
    uint32_t offset, bytes; // The dynamic one has zeros.
} zli_shared_array;

typedef struct zli_watched_kernel {
    const zli_shared_array *arrays;
    const uint32_t *targets; // The offsets of the arguments through which it writes global memory.
    uint32_t array_count, target_count;
    uint32_t writes_anywhere; // Not only through those.
    uint32_t access_count, barrier_count;
} zli_watched_kernel;

/* A taint says that a value was computed from shared memory that nobody had written. It is 0 if not. Its low
 * bits tell which quarters of a load were such, and the others name the load. Of two taints the greater
 * stands for both. */
enum { ZLI_TAINT_QUARTERS = 15, ZLI_TAINT_SHIFT = 4 };

/// What a call has for each lane. zli_cpu_block.watcher points to one.
typedef struct zli_lanes {
    uint64_t addresses[32]; // If the step is ZLI_SCATTERED.
    uint32_t operands[32], taints[32];
    uint8_t values[32 * ZLI_MOST_VALUE_BYTES]; // What is stored, with no gaps.
} zli_lanes;

enum { ZLI_SCATTERED = -1 };

/// `window` is where shared addresses count from, and `stride` leads from one block of a cluster to the next.
void zli_watch_begin(zli_lanes *lanes, const zli_watched_kernel *kernel, uint64_t window,
                     uint32_t static_bytes, uint32_t dynamic_bytes, uint32_t stride, uint32_t cluster_blocks);
/// Lane n is thread `first + n`, takes part if `mask` has that bit, and has the address `address + n * step`.
/// The step is not negative. It gives each lane's taint.
const uint32_t *zli_watch_event(zli_lanes *lanes, const zli_site *site, uint64_t address, int32_t step,
                                uint32_t first, uint32_t mask);

#endif
