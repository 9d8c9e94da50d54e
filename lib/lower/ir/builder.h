// The state of one lowering, its memory and its refusals.
#ifndef ZLI_BUILDER_H
#define ZLI_BUILDER_H

#include "code/code.h"
#include "lower/runtime/runtime.h"
#include "parser/module.h"
#include "support/memory.h"
#include "zl/lower.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef LLVMValueRef value;
typedef LLVMTypeRef type;
typedef LLVMBasicBlockRef block;

typedef struct processor { // What a target's name resolves to.
    const struct target *target;
    char name[32];            // As saved code records it.
    unsigned model;           // For its target alone: a row of zli_chips, 80 for sm_80, or the x86-64 level.
    unsigned wave_size;       // Threads that share a program counter. 1 on the CPU.
    unsigned other_wave_size; // The other that it can run with, or 0.
    unsigned max_shared_bytes;
} processor;

typedef struct request {
    const zl_module *module;
    const zl_code *description;
    zl_lower_options options;
    processor processor;
    bool standalone;
    zli_variant_kind kind;
    const uint8_t *wanted_kinds;  // For each kernel, a bit for each kind to lower it for. NULL means all.
    struct zli_part_store *store; // Of large functions that are compiled apart. NULL keeps each kernel whole.
} request;

/* Every kernel is lowered into an LLVM context and module of its own, with a copy of each function it
 * reaches. The last fields are opaque here: only those who include the header that defines one can touch it.
 */
typedef struct builder {
    // What was asked. It is fixed before the first pass.
    const zl_module *ptx;
    const zl_code *description;
    const zli_function *kernel;
    zl_lower_options options; // `block` is complete if the kernel is specialised, and otherwise zeros.
    processor processor;
    const struct target *target;
    bool standalone; // The code must run without zl: its variables are its own, and it has no state.
    struct zli_part_store *store;

    // For all who build IR.
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef at;
    value thread;                                             // The current function's zli_thread.
    type none, i1, i8, i16, i32, i64, f16, f32, f64, pointer; // `pointer` is generic.

    // What the lowering has learnt about the kernel.
    zli_entry entry;
    bool flushes_f32;     // The whole kernel runs with the hardware flushing f32 denormals.
    bool *overflows_chip; // Set before a refusal that backing the shared memory would avoid.

    // For the next refusal.
    const zli_function *function;       // Where it points, or NULL for the kernel.
    const zli_instruction *instruction; // Likewise, or NULL.
    const char *hint;
    zl_error **error;

    struct plan *plan;               // translate/plan.h
    struct translation *translation; // translate/function.h
    struct pipeline *pipeline;       // passes/pass.h
    struct generator *generator;     // driver/generator.h
    struct parts *parts;             // split/split.c
    struct lines *lines;             // ir/lines.c
    struct resources *resources;     // ir/resources.h
} builder;

typedef void job(builder *ir, void *user);
/// Runs a job with a new builder, and frees all that the builder holds whether the job ends or refuses.
zl_status zli_with_builder(const request *asked, job *run, void *user, zl_error **error);
/// The same on a thread of its own, since the caller's stack may be too small for LLVM.
zl_status zli_with_builder_on_thread(const request *asked, job *run, void *user, zl_error **error);

/// Gives the builder its LLVM context.
void zli_start_llvm(builder *ir);

/// Ends the lowering with an error at the current instruction, or at the function's name. It jumps out, so
/// memory that is held across it must come from zli_allocate.
_Noreturn ZLI_PRINTF(3, 4) void zli_refuse(builder *ir, zl_status status, const char *format, ...);
/// Refuses, for a table or a switch that has no entry for `key`. That is a fault in zl.
_Noreturn void zli_missing_case(builder *ir, const char *what, unsigned key);
/// Zeroed memory that lives as long as the builder. Refuses when there is none.
void *zli_allocate(builder *ir, size_t count, size_t size);
/// The arena that such memory comes from.
zli_arena *zli_arena_of(builder *ir);
/// Jump out likewise, after a failed allocation or a call that set `*ir->error`.
void zli_check_memory(builder *ir, bool allocated);
void zli_check_status(builder *ir, zl_status status);
/// Appends to an array from zli_allocate, which may start as NULL.
#define APPEND(ir, items, count, ...)                                                                        \
    ((items) = (count) & ((count) - 1) ? (items)                                                             \
                                       : (__typeof__(items))zli_grow(ir, (const void *)(items), count,       \
                                                                     sizeof(__typeof__(*(items)))),          \
     (items)[count] = (__VA_ARGS__), (count)++)
void *zli_grow(builder *ir, const void *items, size_t count, size_t size);
/// A map that lives as long as the builder.
zli_map *zli_new_map(builder *ir);
void zli_remember(builder *ir, zli_map *map, const void *key, uintptr_t number);
/// 0 for a key that is absent.
static inline uintptr_t zli_recall(const zli_map *map, const void *key) {
    const uintptr_t *found = zli_map_find_pointer(map, key);
    return found ? *found : 0;
}
static inline void *zli_recall_pointer(const zli_map *map, const void *key) {
    return (void *)zli_recall(map, key); // NOLINT(performance-no-int-to-ptr)
}
ZLI_PRINTF(2, 3) const char *zli_format(builder *ir, const char *format, ...);

/// The threads of the block that the kernel is specialised on, or 0.
static inline uint32_t zli_block_threads(const builder *ir) {
    return ir->options.block[0] * ir->options.block[1] * ir->options.block[2];
}
/// How many of a block's threads share a program counter.
static inline unsigned zli_wave_threads(const builder *ir) {
    return ir->entry.needs & ZLI_NEEDS_WAVE_PER_WARP ? 32 : ir->processor.wave_size;
}
/// The most threads that a block of this kernel can have.
uint32_t zli_max_block_threads(const builder *ir);

#endif
