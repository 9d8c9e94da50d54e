// What differs between the machines that zl lowers for. All else is written once.
#ifndef ZLI_TARGET_H
#define ZLI_TARGET_H

#include "lower/ir/primitives.h"
#include "lower/translate/operands.h"

typedef enum memory_scope { SCOPE_WARP, SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_SYSTEM, SCOPE_COUNT } memory_scope;

typedef struct machine_code { // An object or assembly text in the builder's memory, followed by a NUL.
    char *data;
    size_t size;
} machine_code;

/* One const instance a target. Shared code asks these fields, and never which target it has. A target states
 * every field that is not marked optional, false ones too: tests/build/test_sources.py checks both rules. */
typedef struct target {
    const char *triple;
    const struct zli_bitcode *runtime; // The files of runtime/, compiled for it.
    const struct target_math *math;

    // Its own parts of the pipeline. driver/pipeline.c shows where each goes.
    const struct pass *kernel_passes;  // Make the entry point, while primitives are still calls.
    const struct pass *module_passes;  // Optimise the finished module, and IR that is handed back.
    const struct pass *backend_passes; // Optional: leave IR that only the back end may follow.
    const struct splitter *splitter;   // Optional: how it compiles a function apart from its callers.

    // How threads run.
    /// Hardware runs a warp's lanes together, and they can read each other's registers. Otherwise each warp
    /// operation and lockstep ends a region, and words are exchanged through memory.
    bool has_waves;
    /// A block's threads take turns on one OS thread, and switch only where they wait. So every kernel is cut
    /// at its barriers, shared atomics cannot race, and a vectorised group of threads lies within one row.
    bool runs_block_serially;
    bool reads_device_facts; // Its clocks and %smid need zli_facts.
    bool has_float_mode;     // A mode of the whole kernel flushes f32 subnormals, which makes .ftz free.
    /// Optional: how the names of intrinsics start that may give each lane another result for one argument.
    const char *lane_intrinsics;

    // Memory.
    unsigned address_space[SPACE_COUNT];
    unsigned alloca_address_space;   // As its data layout has it.
    const char *scopes[SCOPE_COUNT]; // LLVM's names.
    bool has_warp_scope;             // SCOPE_WARP is narrower than SCOPE_BLOCK, and not another name for it.
    bool has_shared_window; // Shared memory is ordinary memory: its addresses count from POINTER_SHARED.
    bool has_32_bit_local_addresses; // Otherwise a 32-bit one is completed from the zli_thread's address.
    bool has_half_atomics;           // atomicrmw works on f16 and bf16, alone or in pairs.
    bool has_128_bit_atomics;        // Without them zl takes a lock.
    unsigned max_access_alignment;   // LLVM is told no more than this, even where PTX promises more.
    unsigned recursion_bytes;        // A thread's room for the frames of recursion that waits.

    /// Optional: where one block's shared memory is too large, a pass of its own moves only the excess.
    bool backs_only_excess;
    /// Optional: a pass of its own completes the atomics that are marked ZLI_MAY_FLUSH.
    bool guards_atomics;

    // What it makes.
    bool has_checked_mode;     // runtime/check.c can see the host's table of allocations.
    bool can_stand_alone;      // Another loader than zl's can run its objects.
    bool loads_assembly;       // Its devices take text, not an object.
    bool hoists_constants;     // Its back end keeps a register for each integer constant in a loop.
    bool can_reuse_machines;   // False if an LLVM target machine grows with each module that it compiles.
    const char *kernel_prefix; // Comes before a kernel's name in its symbol.
    LLVMVisibility variable_visibility; // Of the variables of code that stands alone.

    /// Registers LLVM's back end, once in a process.
    void (*start_backend)(void);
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

    /// Optional: a generic pointer to the last argument, which is the state's address. Code that finds it so
    /// is the same whatever the kernel's other arguments are.
    value (*state_argument)(builder *ir);
    /// Optional: the most registers that any variant of the planned kernel can take.
    void (*bound_registers)(builder *ir, zli_entry *most);
    /// Optional: whether code generation should leave out its optional passes. There may be no module yet.
    bool (*wants_brief_backend)(builder *ir);
    /// Optional: generates the module's code, where one call of zli_run_backend is not enough.
    machine_code (*emit)(builder *ir, LLVMCodeGenFileType kind);
    /// Optional: once the back end has complained, refuses code that passes one of the processor's limits.
    void (*check_limits)(builder *ir, machine_code code, LLVMCodeGenFileType kind);
    /// Optional: the hardware for matrix products of this type that works on 32 or on 64 lanes, or NULL. It
    /// needs has_waves and permute_bytes.
    const struct matrix_unit *(*matrix_unit)(builder *ir, zli_type element, unsigned lanes);
    /// Optional: whether its bitcode has a zli_image_2d that the processor can run.
    bool (*has_image_instructions)(const builder *ir);
    /// Optional: the features beyond the processor's name that the code relies on, as in "+avx2,+fma".
    const char *(*required_features)(const builder *ir);
    /// Optional, with required_features: makes the processor the one that such a list stands for.
    void (*assume_features)(processor *found, const char *features);
    /// Optional: orders memory among lanes that are together, if an exchange of words does not.
    void (*warp_fence)(builder *ir);
    /// Optional: tells the back end what PTX promises of an atomic instruction in that space.
    void (*annotate_atomic)(builder *ir, zli_space space, value instruction);
    /// Optional: stops the instruction scheduler here, for a back end that merges split blocks again.
    void (*scheduling_barrier)(builder *ir);
    /// Optional: refuses a kernel's or a variable's name that the back end cannot write.
    void (*check_exported_name)(builder *ir, const char *name);
    /// Optional: refuses initialisers that the back end cannot write, in code that stands alone.
    void (*check_initializers)(builder *ir);
    /// Optional: for a disassembled branch whose last operand is `operand`, the bytes from its end to its
    /// target. False for any other instruction.
    bool (*read_branch)(const char *mnemonic, int64_t operand, int64_t *distance);
    /// Optional, for speed only. False: use the row's lowering.
    bool (*override)(builder *ir, operands *op);
} target;

extern const target zli_amdgpu_target, zli_cpu_target, zli_nvptx_target;

/// Calls start_backend of every target.
void zli_start_backends(void);
/// Resolves the target and the wave size of the options.
zl_status zli_find_processor(const zl_lower_options *options, processor *found, zl_error **error);

LLVMTargetMachineRef zli_create_machine(builder *ir, const char *processor_name, const char *features);
/// Runs LLVM's code generator, which changes the module so that it cannot be compiled again.
machine_code zli_run_backend(builder *ir, LLVMModuleRef module, LLVMCodeGenFileType kind);
/// The same for the builder's optimised module, with all that the target does before and after it.
machine_code zli_generate(builder *ir, LLVMCodeGenFileType kind);
/// The kernel's entry point, with PTX's parameters and then the state's. An array is passed as a pointer in
/// `array_space`, with LLVM's attribute `array_attribute`.
value zli_declare_entry(builder *ir, unsigned array_space, const char *array_attribute);
value zli_add_entry(builder *ir, const char *name, const type *parameters, size_t count);
/// Where the state's address lies among the arguments.
static inline uint64_t zli_state_argument_offset(const builder *ir) {
    return zli_align(ir->kernel->parameter_bytes, 8);
}
/// Ends the entry point with the kernel's body, which will be inlined.
void zli_run_body(builder *ir, value body, value thread);

/// LLVM's number for a scope, for atomics and fences.
unsigned zli_ir_scope(builder *ir, memory_scope scope);
value zli_ir_fence(builder *ir, LLVMAtomicOrdering ordering, memory_scope scope);

#endif
