// Lowered code in memory: what a module offers, and the objects that hold its kernels for each target.
#ifndef ZLI_CODE_H
#define ZLI_CODE_H

#include "abi/abi.h"
#include "support/arena.h"
#include "support/error.h"
#include "zl/code.h"

#include <stdatomic.h>

typedef struct zli_parameter {
    const char *name;
    const char *type; // PTX's name for one element, without the dot.
    uint32_t offset, size, alignment;
    bool is_array;
} zli_parameter;

typedef struct zli_signature {
    const char *name;
    const zli_parameter *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t required_block[3];   // .reqntid, or zeros.
    uint32_t max_threads;         // The product of .maxntid, or 0.
    const char *note;             // On its parameters (support/note.h), or NULL.
    uint32_t address;             // By which other kernels launch it, or 0 if the module never takes it.
    uint32_t required_cluster[3]; // .reqnctapercluster, or zeros.
    uint32_t max_cluster_blocks;  // .maxclusterrank, or 0.
    bool needs_cluster;           // .explicitcluster
    bool grid_counts_clusters;    // .blocksareclusters
} zli_signature;

/// Which launches a kernel's code is for.
typedef enum zli_variant_kind {
    ZLI_VARIANT_PLAIN,   // Those whose dynamic shared memory fits the chip.
    ZLI_VARIANT_BACKED,  // Those with more.
    ZLI_VARIANT_CLUSTER, // Those with clusters of several blocks.
    ZLI_VARIANT_KINDS
} zli_variant_kind;

/// Whether the kernel can only run as a ZLI_VARIANT_CLUSTER.
static inline bool zli_requires_clusters(const zli_signature *kernel) {
    return (kernel->required_cluster[0] | kernel->required_cluster[1] | kernel->required_cluster[2]) > 1;
}

/// `size` bytes at `offset` in the state get (the state's address + addend) >> shift when a program loads.
typedef struct zli_fixup {
    uint64_t offset;
    int64_t addend;
    uint8_t size, shift;
    bool is_managed; // It points to a managed variable, so zli_state.managed stands for the state's address.
} zli_fixup;

typedef struct zli_global {
    const char *name;
    const char *type;
    uint64_t offset, size; // In the state.
    bool is_constant, is_managed;
    const uint8_t *initial; // The first initial_size bytes. The rest is zero.
    uint64_t initial_size;
    const char *note; // On its type (support/note.h), or NULL.
} zli_global;

/// One kernel of an object, whose symbol is the kernel's name.
typedef struct zli_entry {
    uint32_t kernel;       // In the code's kernels.
    uint32_t block[3];     // The only block that it may be launched with, or zeros for any.
    uint32_t needs;        // ZLI_NEEDS_*
    uint32_t shared_bytes; // Static, with zl's own, padded to where the dynamic part starts.
    uint32_t local_bytes;  // A thread's fixed stack. With ZLI_NEEDS_STACK, it needs stack_bytes on top.
    uint32_t frame_bytes;  // On the CPU: what a thread keeps while it waits.
    uint32_t vector_registers, scalar_registers;
    bool never_spins;      // No loop of it waits for memory to change. False if that is unknown.
    const char *slow_path; // Why its threads are run by a scheduler, or NULL.
    uint8_t kind;          // A zli_variant_kind.
    bool ignores_clusters; // It cannot tell which blocks are in its cluster. False if that is unknown.
    bool tells_explicit;   // It reads %is_explicit_cluster, which a plain variant takes from the PTX alone.
    uint32_t backed_bytes; // With ZLI_NEEDS_PLACEMENT: static. Then shared_bytes is all that is on the chip.
    uint32_t extents[ZLI_EXTENTS]; // With ZLI_NEEDS_EXTENTS: 1 + the offset of each one's argument, or 0.
    uint32_t vector_spills, scalar_spills;
    uint32_t occupancy, max_occupancy; // On AMD: waves for each SIMD. 0 if that is unknown.
} zli_entry;

static inline uint32_t zli_static_shared_bytes(const zli_entry *entry) {
    return entry->needs & ZLI_NEEDS_PLACEMENT ? entry->backed_bytes : entry->shared_bytes;
}

/// The threads that the hardware starts for a block of so many.
static inline uint32_t zli_launched_threads(const zli_entry *entry, uint32_t threads) {
    return entry->needs & ZLI_NEEDS_WAVE_PER_WARP ? (threads + 31) / 32 * 64 : threads;
}

/// What is known of a kernel before it is compiled.
typedef struct zli_forecast {
    bool is_large;      // It is not worth compiling just to answer a question.
    bool ignores_block; // Nor is a variant for a particular block worth compiling.
    bool may_overflow;  // A launch with much dynamic shared memory needs ZLI_VARIANT_BACKED.
    uint32_t wave_size;
    zli_entry most; // No variant has more shared memory or registers. local_bytes is what the PTX declares.
} zli_forecast;

#define ZLI_TARGET_ALL "all" // Every processor.
#define ZLI_TARGET_PTX "ptx" // The module itself, as an object with no entries.

/// An AMD code object, an x86-64 ELF object, or PTX with a NUL at its end.
typedef struct zli_object {
    const char *target;   // "gfx1100", "cpu", "cpu:x86-64-v3" or "sm_80".
    const char *features; // On the CPU, what the machine must have, as in "+avx2,+fma". Otherwise "".
    uint32_t wave_size;   // 32 or 64 on AMD, and otherwise 32.
    const zli_entry *entries;
    uint32_t entry_count;
    const uint8_t *data;
    size_t size;
} zli_object;

struct zl_code {
    atomic_uint references;
    zli_arena arena;    // Holds all that the fields point to.
    const char *module; // A hash that tells which module it was lowered from. The JIT leaves it out.
    uint32_t ptx_version, ptx_architecture;
    const zli_signature *kernels;
    const zli_global *globals;
    const zli_fixup *fixups;
    const zli_object *objects;
    uint32_t kernel_count, global_count, fixup_count, object_count;
    uint64_t state_bytes;     // At least ZLI_VARIABLES_OFFSET.
    uint32_t state_alignment; // At least 256.
    // Where the managed variables start, after all others. If it is 0, any that exist may lie anywhere.
    uint64_t managed_offset;
};

/// Empty code with one owner, or NULL. zl_code_free takes an owner away.
struct zl_code *zli_code_create(void);
struct zl_code *zli_code_retain(const struct zl_code *code);

/// The object for ZLI_TARGET_PTX, or NULL.
const zli_object *zli_carried_ptx(const struct zl_code *code);

/// Whether it is for x86-64, at any level.
bool zli_is_for_cpu(const zli_object *object);

#endif
