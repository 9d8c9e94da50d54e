// What differs between the machines that zl lowers for. All else is written once.
#ifndef ZLI_TARGET_H
#define ZLI_TARGET_H

#include "lower/primitives.h"

typedef enum target_family { FAMILY_AMDGPU, FAMILY_CPU, FAMILY_NVPTX } target_family;
typedef enum memory_scope { SCOPE_WARP, SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_SYSTEM, SCOPE_COUNT } memory_scope;

typedef struct target { // One const instance a target.
    target_family family;
    const char *triple;
    unsigned address_space[SPACE_COUNT];
    unsigned stack_address_space;
    const char *scopes[SCOPE_COUNT]; // LLVM's names.

    /// Fills in the processor, or returns false for a name of another target.
    bool (*find)(const char *name, processor *found);
    LLVMTargetMachineRef (*create_machine)(builder *ir);
    /// Makes the kernel's entry point around `body`, which runs one thread and takes its zli_thread.
    void (*build_kernel)(builder *ir, value body);
    /// The value of a call to a primitive, or NULL if it has none. The builder stands just before the call.
    value (*resolve)(builder *ir, primitive which, value call);
    /// The i32 address at which static shared memory starts.
    value (*shared_start)(builder *ir);
    /// Whether a generic pointer lies in SPACE_SHARED or SPACE_LOCAL.
    value (*is_in_space)(builder *ir, zli_space space, value pointer);
    /// Gives a function of the finished module the target's attributes.
    void (*prepare_function)(builder *ir, value function);
    const char *late_passes; // They end the optimiser's pipeline.
    /// Turns what LLVM emitted into what a device loads, and fills in the entries' resources.
    void (*finish)(builder *ir, const uint8_t *emitted, size_t size, zli_object *object, zli_entry *entries);

    /// Optional, for speed only. False: use the row's lowering.
    bool (*override)(builder *ir, operands *op);
} target;

extern const target zli_amdgpu_target, zli_cpu_target, zli_nvptx_target;

/// LLVM's number for a scope, for atomics and fences.
unsigned zli_ir_scope(builder *ir, memory_scope scope);
value zli_ir_fence(builder *ir, LLVMAtomicOrdering ordering, memory_scope scope);

#endif
