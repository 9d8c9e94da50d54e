/* What lowered code and the devices agree on. Saved code depends on it, so a released layout only grows at
 * its end. Device-side helpers include this file too.
 *
 * A kernel takes its PTX parameters, packed as CUDA packs them. One that has ZLI_NEEDS_STATE takes one more,
 * at the next multiple of 8 bytes: the address of its program's state. The state is one allocation, with a
 * zli_state at its start and the module's .global and .const variables from ZLI_VARIABLES_OFFSET on. */
#ifndef ZLI_ABI_H
#define ZLI_ABI_H

#include <stdint.h>

enum { ZLI_ABI_VERSION = 1, ZLI_VARIABLES_OFFSET = 256 };

enum { // What a kernel needs of its device. Each of the others implies the state.
    ZLI_NEEDS_STATE = 1,
    ZLI_NEEDS_FAILURE = 2, // It can report a failure: a trap, an assertion, a stack overflow, a check.
    ZLI_NEEDS_PRINT = 4,
    ZLI_NEEDS_HEAP = 8,
    ZLI_NEEDS_STACK = 16,       // It recurses or uses alloca, and may take zli_runtime.stack_bytes for that.
    ZLI_NEEDS_ALLOCATIONS = 32, // It was lowered in checked mode, and looks its addresses up.
    ZLI_NEEDS_GRID_SYNC = 64,   // It reads the workspace of a cooperative launch.
};

typedef enum zli_failure_kind {
    ZLI_FAILURE_NONE,
    ZLI_FAILURE_TRAP,
    ZLI_FAILURE_ASSERT,
    ZLI_FAILURE_STACK,
    ZLI_FAILURE_CALL,     // Through a pointer that is no function of that signature.
    ZLI_FAILURE_DEADLOCK, // Every thread of a block waits for another.
    ZLI_FAILURE_ADDRESS,
} zli_failure_kind;

/// One for each device, in its memory.
typedef struct zli_runtime {
    uint32_t failure;     // A zli_failure_kind. The first failure stays until the host has read it.
    uint32_t stack_bytes; // For each thread.
    uint64_t grid_sync;   // The address of cooperative groups' workspace in a cooperative launch, or 0.
} zli_runtime;

typedef struct zli_state {
    uint64_t runtime; // The address of the device's zli_runtime.
} zli_state;

/* On the CPU a kernel is a function that runs one whole block. Its stack and `frames` lie in one range of
 * less than 2 GiB, which is what PTX calls local memory. */
typedef struct zli_cpu_block {
    const void *arguments; // Packed, aligned to 64 bytes.
    void *shared;          // Static, then dynamic, aligned to 1,024 bytes.
    void *frames; // frame_bytes for each thread, their count rounded up to 32. Aligned to 1,024 bytes.
    uint64_t local_start, local_bytes;
    uint32_t grid[3], block[3], index[3];
    uint32_t dynamic_shared_bytes;
    uint32_t worker, worker_count;
} zli_cpu_block;

typedef void (*zli_cpu_kernel)(const zli_cpu_block *block);

#endif
