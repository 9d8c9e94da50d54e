// The state of one lowering, and what an instruction's lowering is given.
#ifndef ZLI_BUILDER_H
#define ZLI_BUILDER_H

#include "code/code.h"
#include "lower/runtime/runtime.h"
#include "parser/module.h"
#include "support/memory.h"
#include "zl/lower.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <setjmp.h>

typedef LLVMValueRef value;
typedef LLVMTypeRef type;
typedef LLVMBasicBlockRef block;

typedef struct processor { // What a target's name resolves to.
    const struct target *target;
    char name[32];      // As saved code records it.
    unsigned model;     // 0x90a for gfx90a, 80 for sm_80. On the CPU: the x86-64 level, or 0 for this one.
    unsigned wave_size; // Threads that share a program counter. 1 on the CPU.
    unsigned other_wave_size; // The other that it can run with, or 0.
    unsigned max_shared_bytes;
} processor;

typedef struct request {
    const zl_module *module;
    const zl_code *description;
    zl_lower_options options;
    processor processor;
    bool standalone;
} request;

typedef struct owned_map {
    zli_map map;
    struct owned_map *previous;
} owned_map;

/// Every kernel is lowered into an LLVM context and module of its own, with a copy of each function it
/// reaches.
typedef struct builder {
    const zl_module *ptx;
    const zl_code *description;
    const zli_function *kernel;
    zl_lower_options options; // `block` is complete if the kernel is specialised, and otherwise zeros.
    processor processor;
    const struct target *target;
    bool standalone; // The code must run without zl: its variables are its own, and it has no state.
    struct plan *plan;
    zli_entry entry;    // Filled in as the lowering learns it.
    bool flushes_f32;   // The whole kernel runs with the hardware flushing f32 denormals.
    unsigned cpu_lanes; // The threads that the CPU's code runs at once, or 0 if it was not widened.

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef at, at_entry;
    LLVMTargetMachineRef machine;
    bool is_brief;                                            // The machine leaves out its optional passes.
    type none, i1, i8, i16, i32, i64, f16, f32, f64, pointer; // `pointer` is generic.

    struct translation *translation;    // The function being translated.
    const zli_function *function;       // Where a refusal points.
    const zli_instruction *instruction; // Likewise, or NULL.
    value thread;                       // The current function's zli_thread.
    value carry;                        // The address of its i1 carry flag.

    value barrier_sum;     // The shared address at which barriers count, once one does.
    value reserved_shared; // Likewise for %reserved_smem_offset_begin.

    zli_arena arena;
    owned_map *maps;
    zli_map *strings;
    struct matrix_helper *matrix_helpers;
    zli_text diagnostics; // LLVM's errors.
    zli_text output;      // What the target made.
    const char *hint;     // For the next refusal.
    jmp_buf refused;
    zl_status status;
    zl_error **error;
} builder;

/* The caller deals with the guard, loads the sources and stores the results, by the names in the row.
 *   A source has the type that zli_ir_type gives. `!p` is already negated; a video `-a` is not.
 *   A list is an LLVM vector. Elements that are packed themselves (f16x2) are integers in it.
 *   An address is a pointer in the target's address space.
 *   A result may have any type of the right width. A wider register is extended by the operand's sign.
 *   An absent operand is NULL, and an absent result or a sink is dropped. */
typedef struct operands {
    const zli_mnemonic *mnemonic;
    zli_type type;   // The first that is written.
    zli_space space; // Of the address `a`. A function's own .param variables are SPACE_LOCAL.
    union {
        struct {
            value d, p, q, a, b, c, e, f, members, ignored;
        };
        value values[ROLE_COUNT];
    };
    const zli_operand *written[ROLE_COUNT]; // As parsed, or NULL.
} operands;

typedef void lowering(builder *ir, operands *op);

static inline bool op_has(const operands *op, zli_modifier modifier) {
    return zli_has(op->mnemonic, modifier);
}
static inline bool type_is_signed(zli_type of) { return zli_types[of].kind == CLASS_SIGNED; }
static inline bool op_is_signed(const operands *op) { return type_is_signed(op->type); }

typedef void job(builder *ir, void *user);
/// Runs a job with a new builder, and frees all that the builder holds whether the job ends or refuses.
zl_status zli_with_builder(const request *asked, job *run, void *user, zl_error **error);
/// The same on a thread of its own, since the caller's stack may be too small for LLVM.
zl_status zli_with_builder_on_worker(const request *asked, job *run, void *user, zl_error **error);

/// Gives the builder its LLVM context.
void zli_start_llvm(builder *ir);

/// Ends the lowering with an error at the current instruction, or at the function's name. It jumps out, so
/// memory that is held across it must come from zli_allocate.
_Noreturn ZLI_PRINTF(3, 4) void zli_refuse(builder *ir, zl_status status, const char *format, ...);
/// Zeroed memory that lives as long as the builder. Refuses when there is none.
void *zli_allocate(builder *ir, size_t count, size_t size);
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
/// The most threads that a block of this kernel can have.
uint32_t zli_max_block_threads(const builder *ir);

#endif
