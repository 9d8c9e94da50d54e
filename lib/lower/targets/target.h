// What differs between the machines that zl lowers for. All else is written once.
#ifndef ZLI_TARGET_H
#define ZLI_TARGET_H

#include "lower/ir/primitives.h"
#include "lower/translate/operands.h"

typedef enum target_family { FAMILY_AMDGPU, FAMILY_CPU, FAMILY_NVPTX, FAMILY_COUNT } target_family;
typedef enum memory_scope { SCOPE_WARP, SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_SYSTEM, SCOPE_COUNT } memory_scope;

typedef struct machine_code { // An object or assembly text in the builder's memory, followed by a NUL.
    char *data;
    size_t size;
} machine_code;

typedef struct target { // One const instance a target.
    target_family family;
    const char *triple;
    unsigned address_space[SPACE_COUNT];
    bool reads_device_facts;         // Its clocks and %smid need zli_facts.
    bool has_shared_window;          // Shared addresses count from POINTER_SHARED.
    const char *scopes[SCOPE_COUNT]; // LLVM's names.
    const struct target_math *math;

    // Its own parts of the pipeline. driver/pipeline.c shows where each goes.
    const struct pass
        *kernel_passes; // Make the entry point around the body, while primitives are still calls.
    const struct pass *module_passes;  // Optimise the finished module, and IR that is handed back.
    const struct pass *backend_passes; // Optional: leave IR that only the back end may follow.

    /// The name of a processor by index, or NULL past the end.
    const char *(*list)(size_t index);
    /// Fills in the processor, or returns false for a name of another target.
    bool (*find)(const char *name, processor *found);
    LLVMTargetMachineRef (*create_machine)(builder *ir);
    /// The value of a call to a primitive, or NULL if it has none. The builder stands just before the call.
    value (*resolve)(builder *ir, primitive which, value call);
    /// The i32 address at which static shared memory starts.
    value (*shared_start)(builder *ir);
    /// The i32 bytes of stack in use now, beyond the kernel's own fixed variables.
    value (*stack_used)(builder *ir);
    /// Whether a generic pointer lies in SPACE_SHARED or SPACE_LOCAL.
    value (*is_in_space)(builder *ir, zli_space space, value pointer);
    /// Gives a function of the finished module the target's attributes.
    void (*prepare_function)(builder *ir, value function);
    /// Turns what LLVM emitted into what a device loads, in ir->generator->output, and fills in the entries'
    /// resources.
    void (*finish)(builder *ir, const uint8_t *emitted, size_t size, zli_entry *entries, size_t count);

    /// Optional: whether code generation should leave out its optional passes. There may be no module yet.
    bool (*wants_brief_backend)(builder *ir);
    /// Optional: generates the module's code, where one call of zli_run_backend is not enough.
    machine_code (*emit)(builder *ir, LLVMCodeGenFileType kind);
    /// Optional: the hardware for matrix products of this type, or NULL.
    const struct matrix_unit *(*matrix_unit)(builder *ir, zli_type element);
    /// Optional, for speed only. False: use the row's lowering.
    bool (*override)(builder *ir, operands *op);
} target;

extern const target zli_amdgpu_target, zli_cpu_target, zli_nvptx_target;

/// Resolves the target and the wave size of the options.
zl_status zli_find_processor(const zl_lower_options *options, processor *found, zl_error **error);
/// The features that code for the CPU relies on, as in "+avx2,+fma".
const char *zli_cpu_features(builder *ir);
/// The highest x86-64 level that such a list covers.
unsigned zli_cpu_level(const char *features);

LLVMTargetMachineRef zli_create_machine(builder *ir, const char *processor_name, const char *features);
/// Runs LLVM's code generator, which changes the module so that it cannot be compiled again.
machine_code zli_run_backend(builder *ir, LLVMModuleRef module, LLVMCodeGenFileType kind);
/// The kernel's entry point, with PTX's parameters and then the state's. An array is passed as a pointer in
/// `array_space`, with LLVM's attribute `array_attribute`.
value zli_declare_entry(builder *ir, unsigned array_space, const char *array_attribute);
value zli_add_entry(builder *ir, const char *name, const type *parameters, size_t count);
/// Refuses a kernel's or variable's name that the target cannot write.
void zli_check_exported_name(builder *ir, const char *name);
/// Ends the entry point with the kernel's body, which will be inlined.
void zli_run_body(builder *ir, value body, value thread);

/// LLVM's number for a scope, for atomics and fences.
unsigned zli_ir_scope(builder *ir, memory_scope scope);
value zli_ir_fence(builder *ir, LLVMAtomicOrdering ordering, memory_scope scope);

#endif
