/* Device-side C. Each file of this folder is compiled to bitcode for every target, and a function named
 * zli_FILE_* is linked from FILE.c into the kernels that call it. There is no libc here.
 *
 * Only the schedulers may use the warp primitives. All else is linked after the waiting points were found,
 * so it must never wait for a thread of its own wave or, on the CPU, of its own block. */
#ifndef ZLI_RUNTIME_H
#define ZLI_RUNTIME_H

#include "abi/abi.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct zli_thread zli_thread; // The running thread. What it points to is the target's own affair.

typedef enum zli_id_kind { // The first four have three dimensions: ID_THREAD + 1 is %tid.y.
    ID_THREAD = 0,
    ID_BLOCK_SIZE = 3,
    ID_BLOCK = 6,
    ID_GRID_SIZE = 9,
    ID_LANE = 12,
    ID_PROCESSOR,
    ID_PROCESSOR_COUNT,
    ID_LAUNCH,
    ID_STATIC_SHARED_BYTES,
    ID_DYNAMIC_SHARED_BYTES,
    ID_DYNAMIC_SHARED_ADDRESS,
    ID_CLUSTER_RANK, // ir/placement.c gives these four, on every target.
    ID_CLUSTER_BLOCKS,
    ID_CLUSTER_SLOT,
    ID_SHARED_STRIDE, // From a block's shared addresses to those of the next in its cluster.
} zli_id_kind;

typedef enum zli_pointer_kind {
    POINTER_ARGUMENTS,
    POINTER_STATE,       // The program's zli_state.
    POINTER_RUNTIME,     // The device's zli_runtime.
    POINTER_KERNEL_NAME, // A C string.
    POINTER_SHARED,      // Where shared memory is a window: what its addresses count from.
    POINTER_CPU_BLOCK,   // On the CPU only: the zli_cpu_block.
    POINTER_PUBLISHED,   // On the CPU only: what the warp last exchanged, as uint32_t[word][32].
    POINTER_PLACEMENT,   // With ZLI_NEEDS_PLACEMENT only: the zli_placement.
} zli_pointer_kind;

enum { MAX_EXCHANGED_WORDS = 64 }; // By each lane, in one matrix instruction.

// The target's primitives. `which` must be a constant in the compiled code.
uint32_t zli_id(zli_thread *thread, zli_id_kind which);
void *zli_pointer(zli_thread *thread, zli_pointer_kind which);
uint32_t zli_shuffle(zli_thread *thread, uint32_t members, uint32_t x, uint32_t from_lane);
uint32_t zli_ballot(zli_thread *thread, uint32_t members, uint32_t predicate);
void zli_sleep(zli_thread *thread, uint32_t nanoseconds);

// After a failure the lowered code ends the thread. `file` and `line` are the .loc
// directive's if there is one, and otherwise the PTX's.
void zli_failure_report(zli_thread *thread, zli_failure_kind kind, const char *file, uint32_t line);
void zli_failure_assert(zli_thread *thread, const char *message, const char *file, uint32_t line,
                        const char *function);

// The barrier of a cluster, counted in blocks.
uint32_t zli_cluster_next_phase(zli_thread *thread);
void zli_cluster_meet(zli_thread *thread, uint32_t phase);
void zli_cluster_exit(zli_thread *thread, uint32_t threads);
// The same, counted in threads. The top bit of `counts` is the parity of the phase.
void zli_cluster_count(zli_thread *thread, uint64_t *counts, uint32_t parity, uint32_t exits);

uint32_t zli_place_number(zli_thread *thread);

int32_t zli_print_format(zli_thread *thread, const char *format, const void *arguments);

void *zli_heap_allocate(zli_thread *thread, uint64_t size);
void *zli_heap_allocate_aligned(zli_thread *thread, uint64_t size, uint64_t alignment);
void zli_heap_free(zli_thread *thread, void *memory);

// Has the sign of a * b + c - nearest, taken exactly. `nearest` is that sum rounded, or 0.
double zli_round_residual(double a, double b, double c, double nearest);

#endif
