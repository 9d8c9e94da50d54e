/* What lowered code and the devices agree on. Saved code depends on it, so a released layout only grows at
 * its end. Device-side helpers include this file too.
 *
 * A kernel takes its PTX parameters, packed as CUDA packs them. One that has ZLI_NEEDS_STATE takes one more,
 * at the next multiple of 8 bytes: the address of its program's state. The state is one allocation, with a
 * zli_state at its start and the module's .global and .const variables from ZLI_VARIABLES_OFFSET on. Managed
 * variables come last, and a GPU keeps them in an allocation of their own. */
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
    ZLI_NEEDS_ALLOCATIONS = 32, // It was lowered in checked mode, and has its accesses checked.
    ZLI_NEEDS_GRID_SYNC = 64,   // It reads the workspace of a cooperative launch.
    ZLI_NEEDS_MANAGED = 128,    // It finds managed variables through zli_state.managed.
    ZLI_NEEDS_FACTS = 256,      // It reads zli_runtime.facts.
    ZLI_NEEDS_TEXTURES = 512,   // It reads zli_runtime.textures.
    ZLI_NEEDS_PLACEMENT = 1024, // It takes a zli_placement, and has shared memory in global memory.
    ZLI_NEEDS_CHILDREN = 2048,  // It uses zli_runtime.children.
    ZLI_NEEDS_EXTENTS = 4096,   // It takes a zli_extents, and has no placement.
    ZLI_NEEDS_WAVE_PER_WARP = 8192, // It is launched with a row of 64 lanes for each warp of its block.
};

/* A kernel takes this after the state's address. For some of its arguments, which its entry names, it has the
 * 4-byte words of the GPU's own memory from that address on: at most INT32_MAX, and 0 if zl does not know. */
enum { ZLI_EXTENTS = 6 };
typedef struct zli_extents {
    uint32_t words[ZLI_EXTENTS];
} zli_extents;

typedef enum zli_failure_kind {
    ZLI_FAILURE_NONE,
    ZLI_FAILURE_TRAP,
    ZLI_FAILURE_ASSERT,
    ZLI_FAILURE_STACK,
    ZLI_FAILURE_CALL,     // Through a pointer that is no function of that signature.
    ZLI_FAILURE_DEADLOCK, // Every thread of a block waits for another.
    ZLI_FAILURE_ADDRESS,
    ZLI_FAILURE_NO_GRID, // A trap in a kernel that can synchronise the grid, in a plain launch.
    ZLI_FAILURE_SURFACE, // An access outside it.
    ZLI_FAILURE_TENSOR_MAP,
    ZLI_FAILURE_SURFACE_ALIGNMENT,
    ZLI_FAILURE_HANDLE,        // Of a texture, past the table. Its report is empty.
    ZLI_FAILURE_RACE_OF_LANES, // From here on, the host's checker makes the report.
    ZLI_FAILURE_RACE_OF_WARPS,
    ZLI_FAILURE_RACE_OF_BLOCKS,
    ZLI_FAILURE_RACE_WITH_COPY,
    ZLI_FAILURE_UNWRITTEN,
    ZLI_FAILURE_OVERRUN,
    ZLI_FAILURE_MISSED_BARRIER,
    ZLI_FAILURE_NO_SHADOW,
} zli_failure_kind;

typedef enum zli_access { // What ZLI_FAILURE_ADDRESS was about.
    ZLI_ACCESS_UNKNOWN,
    ZLI_ACCESS_READ,
    ZLI_ACCESS_WRITE,
    ZLI_ACCESS_FREE,
} zli_access;

typedef enum zli_region { // Where an address should have been.
    ZLI_REGION_GLOBAL,    // The host finds the nearest allocation.
    ZLI_REGION_SHARED,
    ZLI_REGION_LOCAL,
    ZLI_REGION_ARGUMENTS,
    ZLI_REGION_HEAP,
} zli_region;

typedef struct zli_report { // Of the first failure. Its strings are cut to fit, and end in a NUL.
    uint32_t block[3], thread[3];
    uint32_t line;
    uint32_t access, region; // zli_access and zli_region.
    uint32_t bytes;
    uint32_t misalignment; // The alignment that the address lacks, or 0.
    uint32_t padding;
    uint64_t address, region_start, region_bytes;
    char kernel[1024], file[512], function[1024], message[1024];
} zli_report;

/* A ring of records, each a multiple of 8 bytes: its size as a uint64_t, which is written last, the format,
 * then each argument as 8 bytes, or as a string for %s. A string has a NUL and is padded to 8 bytes. The
 * counters are in bytes and never wrap. The host zeroes what it has read. */
typedef struct zli_print_ring {
    uint64_t start, bytes; // `bytes` is a power of two.
    uint64_t admitted;     // Records that fit, and for a moment those that turn out not to.
    uint64_t head;         // Where the next record goes.
    uint64_t tail;         // Up to here the host has read.
    uint64_t dropped;      // Records.
} zli_print_ring;

/* The heap is an array of 16-byte units. A block's first unit holds the size that was asked for. Two bitmaps
 * have a bit for each unit: whether it is taken, and whether a block starts there. */
enum { ZLI_HEAP_UNIT_BYTES = 16 };
typedef struct zli_heap {
    uint64_t start, unit_count; // `unit_count` is a multiple of 64.
    uint64_t taken, starts;     // The addresses of the bitmaps.
    uint64_t cursor;            // Modulo unit_count, where the next search starts.
    uint64_t used;              // Units.
} zli_heap;

typedef struct zli_range {
    uint64_t start, bytes;
} zli_range;

enum { ZLI_RATE_FRACTION_BITS = 32, ZLI_MOST_MULTIPROCESSORS = 1024 };
typedef struct zli_facts {                  // What an AMD GPU's kernels cannot learn from the hardware.
    uint64_t tick_nanoseconds, tick_cycles; // For each tick of the steady counter, in fixed point.
    uint32_t multiprocessors;
} zli_facts;

/// One for each device, in its memory.
typedef struct zli_runtime {
    uint32_t failure;  // A zli_failure_kind, set when `report` is whole. It stays until the host has read it.
    uint32_t reporter; // Not 0 once a thread has taken `report`.
    uint64_t grid_sync;    // The address of `workspace` in a cooperative launch, or 0.
    uint32_t stack_bytes;  // For each thread.
    uint32_t range_count;  // For checked mode: what kernels may use, in the order of their addresses.
    uint64_t ranges;       // The address of that many zli_range.
    uint64_t doorbell;     // The address of a uint32_t in pinned memory: 1 says that the host has news here.
    uint32_t workspace[2]; // Cooperative groups': a size, and the grid's barrier.
    zli_print_ring print;
    zli_heap heap;
    zli_report report;
    uint32_t wide_lock; // Held by a thread in a 128-bit atomic, on a GPU that has none.
    zli_facts facts;
    uint32_t
        multiprocessor_keys[ZLI_MOST_MULTIPROCESSORS]; // For each %smid, 1 + the hardware's number, or 0.
    uint64_t textures; // The address of ZLI_TEXTURE_SLOTS descriptors (texture.h).
    uint64_t children; // The address of a zli_child_queue (children.h).
} zli_runtime;

typedef struct zli_state {
    uint64_t runtime; // The address of the device's zli_runtime.
    uint64_t managed; // A managed variable lies at this plus its offset.
} zli_state;

enum { ZLI_MOST_CLUSTER_BLOCKS = 16, ZLI_BACKED_SHARED_BYTES = 256 << 10, ZLI_BACKING_ALIGNMENT = 1024 };

typedef struct zli_cluster_barrier { // Zero when the cluster starts. lower/runtime/cluster.c uses it.
    uint64_t counts;
    uint64_t padding[15];
    uint32_t reached[ZLI_MOST_CLUSTER_BLOCKS], exited[ZLI_MOST_CLUSTER_BLOCKS];
} zli_cluster_barrier;

/* A kernel that has ZLI_NEEDS_PLACEMENT takes this after the state's address. Its grid is launched in parts,
 * each a box of whole clusters. A cluster's slot is its number in the box, x first. */
typedef struct zli_placement {
    uint64_t shared;             // The address of `stride` bytes for each block of each slot.
    uint64_t barriers;           // The address of a zli_cluster_barrier for each slot.
    uint32_t grid[3], origin[3]; // The whole grid, and the box's first block in it.
    uint32_t cluster[3];         // In blocks.
    uint32_t row_slots, layer_slots;
    uint32_t stride; // In a ZLI_VARIANT_CLUSTER, a power of two.
    uint32_t dynamic_shared_bytes;
    uint32_t padding;
} zli_placement;

/* Code for the CPU imports clock_gettime and sched_yield. On any host the loader supplies them in Linux's
 * form: the first takes this clock's number, and fills two 64-bit words with seconds and nanoseconds. */
enum { ZLI_CPU_MONOTONIC_CLOCK = 1 };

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
    uint32_t argument_bytes;
    uint32_t launch_number; // %gridid
    void *watcher;          // In checked mode: see watch.h.
} zli_cpu_block;

enum { ZLI_CPU_SHARED_BYTES = 256 << 10 }; // For a block. More than any NVIDIA GPU gives.

/// Its symbol is this and then its name, so that a kernel may be called memcpy.
#define ZLI_CPU_SYMBOL_PREFIX "kernel."
typedef void (*zli_cpu_kernel)(const zli_cpu_block *block);

#endif
