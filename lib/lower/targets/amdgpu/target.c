/* AMD GPUs. A zli_thread points past the kernel's own arguments. Shared addresses are plain numbers: the
 * kernel declares how much LDS it has, and LLVM places nothing there itself. */
#include "code/occupancy.h"
#include "lower/driver/generator.h"
#include "lower/ir/ir.h"
#include "lower/ir/placement.h"
#include "lower/passes/passes.h"
#include "lower/runtime/bitcode.h"
#include "lower/targets/amdgpu/amdgpu.h"
#include "lower/targets/amdgpu/link.h"
#include "lower/targets/amdgpu/matrix.h"
#include "lower/targets/amdgpu/tuning.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/plan.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

// HIP before 6.3 loads no later version than 5, and only 6 can name a generic target.
enum { CODE_OBJECT_VERSION = 500, GENERIC_CODE_OBJECT_VERSION = 600, STACK_MARGIN_BYTES = 512 };

static const char *list(size_t index) { return index < zli_chip_count ? zli_chips[index].name : NULL; }

static bool find(const char *name, processor *found) {
    const zli_chip *chip = zli_chip_named(name);
    if (!chip) return false;
    snprintf(found->name, sizeof found->name, "%s", chip->name);
    found->model = (unsigned)(chip - zli_chips);
    found->wave_size = zli_chip_has(chip, CHIP_WAVE32) ? 32 : 64;
    found->other_wave_size = found->wave_size == 32 && zli_chip_has(chip, CHIP_WAVE64) ? 64 : 0;
    found->max_shared_bytes = chip->lds_kibibytes * 1024U;
    return true;
}

// With halves of registers as registers of their own, LLVM 22 crashes on a copy from a scalar one's high
// half. v_mad_mix flushes subnormal f16 numbers, and LLVM also skips a rounding to use it.
static const char *features(builder *ir, bool promotes) {
    return zli_format(ir, "+wavefrontsize%u,-mad-mix-insts%s%s", ir->processor.wave_size,
                      promotes ? "" : ",-promote-alloca", chip_has(ir, CHIP_TRUE16) ? ",-real-true16" : "");
}

static void start_backend(void) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUDisassembler();
}

static LLVMTargetMachineRef create_machine(builder *ir) {
    return zli_create_machine(ir, ir->processor.name, features(ir, true));
}

static void describe_launch(builder *ir, value entry) {
    uint32_t most = zli_launched_threads(&ir->entry, zli_max_block_threads(ir));
    zli_ir_attribute(ir, entry, "amdgpu-flat-work-group-size",
                     zli_format(ir, "%u,%u", zli_block_threads(ir) ? most : 1, most));
    zli_ir_attribute(ir, entry, "uniform-work-group-size", "true");
    if (!zli_block_threads(ir)) return;
    value sizes[3];
    bool is_one_row = ir->entry.needs & ZLI_NEEDS_WAVE_PER_WARP;
    for (int i = 0; i < 3; i++) sizes[i] = ir_i32(ir, !is_one_row ? ir->options.block[i] : i ? 1 : most);
    LLVMGlobalSetMetadata(entry, zli_ir_metadata_kind(ir, "reqd_work_group_size"),
                          LLVMValueAsMetadata(LLVMMDNodeInContext(ir->context, sizes, 3)));
}

void zli_amdgpu_set_version(builder *ir) {
    const char *flag = "amdhsa_code_object_version";
    int version = chip_of(ir)->members ? GENERIC_CODE_OBJECT_VERSION : CODE_OBJECT_VERSION;
    LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorError, flag, strlen(flag),
                      LLVMValueAsMetadata(ir_i32(ir, version)));
}

void zli_amdgpu_add_entry(builder *ir) {
    zli_amdgpu_set_version(ir);
    value entry = zli_declare_entry(ir, ir->target->address_space[SPACE_PARAM], "byref");
    LLVMSetFunctionCallConv(entry, LLVMAMDGPUKERNELCallConv);
    LLVMSetVisibility(entry, LLVMProtectedVisibility);
    zli_ir_attribute(ir, entry, "norecurse", NULL);
    describe_launch(ir, entry);
    ir_begin(ir, entry);
    if (ir->entry.needs & ZLI_NEEDS_WAVE_PER_WARP) {
        block runs = zli_ir_block(ir), idles = zli_ir_block(ir);
        ir_branch(ir, zli_amdgpu_is_thread(ir), runs, idles);
        ir_move_to(ir, idles);
        LLVMBuildRetVoid(ir->at);
        ir_move_to(ir, runs);
    }
    value arguments = ir_call_plain(ir, "llvm.amdgcn.kernarg.segment.ptr", NO_VALUES);
    value end = ir_offset(ir, arguments, ir_i64(ir, (int64_t)zli_state_argument_offset(ir)));
    zli_run_body(ir, ir->pipeline->body, ir_cast_pointer(ir, end, ir->pointer));
}

static value state_argument(builder *ir) { return ir->thread; }

static void prepare_function(builder *ir, value function) {
    zli_ir_attribute(ir, function, "target-cpu", ir->processor.name);
    zli_ir_attribute(ir, function, "target-features", features(ir, true));
    // When LLVM 22 groups loads for XNACK, it can lose a vector that is live across a divergent loop.
    zli_ir_attribute(ir, function, "amdgpu-max-memory-clause", "1");
    zli_state_float_mode(ir, function);
    zli_amdgpu_budget_registers(ir, function);
    // In scalar registers, the thread leads to the module's constants by scalar loads. LLVM 22 would
    // pass it on top of the scratch buffer's descriptor, where there is one.
    if (zli_is_ptx_function(function) && chip_has(ir, CHIP_FLAT_SCRATCH))
        LLVMAddAttributeAtIndex(function, 1, zli_ir_known_attribute(ir, "inreg", 0));
    if (zli_amdgpu_is_kernel(function) && ir->entry.shared_bytes)
        zli_ir_attribute(ir, function, "amdgpu-lds-size", zli_format(ir, "%u", ir->entry.shared_bytes));
}

// Left to itself, the back end would move the kernel's remaining arrays to LDS, on top of the dynamic part.
void zli_amdgpu_keep_on_stack(builder *ir, value function) {
    zli_ir_attribute(ir, function, "target-features", features(ir, false));
}

static void finish(builder *ir, const uint8_t *emitted, size_t size, zli_entry *entries, size_t count) {
    for (zli_entry *entry = entries; entry < entries + count; entry++) {
        const char *name = ir->description->kernels[entry->kernel].name;
        zli_amdgpu_resources used;
        if (!zli_amdgpu_read_resources(emitted, size, name, &used))
            zli_refuse(ir, ZL_ERROR_COMPILE, "the code has no kernel %s", name);
        if (used.shared_bytes != entry->shared_bytes && ir->kernel)
            zli_refuse(ir, ZL_ERROR_COMPILE, "LLVM gave %s %u bytes of shared memory in place of %u", name,
                       used.shared_bytes, entry->shared_bytes);
        zli_amdgpu_check_resources(ir, name, &used);
        entry->shared_bytes = used.shared_bytes;
        // The check for overflow is made with a new frame already in place.
        entry->local_bytes = used.local_bytes + (entry->needs & ZLI_NEEDS_STACK ? STACK_MARGIN_BYTES : 0);
        entry->vector_registers = used.vector_registers;
        entry->scalar_registers = used.scalar_registers;
        entry->vector_spills += used.vector_spills; // To those of spill.c.
        entry->scalar_spills = used.scalar_spills;
        zli_find_occupancy(chip_of(ir), ir->processor.wave_size,
                           zli_usual_threads(&ir->description->kernels[entry->kernel], entry), entry);
    }
    zli_check_status(ir, zli_amdgpu_link(emitted, size, &ir->generator->output, ir->error));
}

static value shared_start(builder *ir) { return ir_i32(ir, 0); }

static value is_in_space(builder *ir, zli_space space, value pointer) {
    return ir_call_plain(ir, space == SPACE_SHARED ? "llvm.amdgcn.is.shared" : "llvm.amdgcn.is.private",
                         VALUES(pointer));
}

// Only the backing of shared memory is known to be the GPU's own. atomics.c tests other addresses.
static void annotate_atomic(builder *ir, zli_space space, value instruction) {
    if (space == SPACE_SHARED && zli_has_shared_window(ir)) zli_amdgpu_promise_own_memory(ir, instruction);
    if (space == SPACE_SHARED) return;
    bool may_be_backing =
        space == SPACE_GENERIC && zli_is_backed(ir); // Shared memory keeps subnormal numbers.
    if (LLVMTypeOf(instruction) == ir->f32 && !may_be_backing)
        ir_mark(ir, instruction, "amdgpu.ignore.denormal.mode");
    if (space != SPACE_GENERIC) return;
    unsigned local = ir->target->address_space[SPACE_LOCAL];
    zli_ir_annotate(ir, instruction, "noalias.addrspace", VALUES(ir_i32(ir, local), ir_i32(ir, local + 1)));
}

static void scheduling_barrier(builder *ir) {
    ir_call_plain(ir, "llvm.amdgcn.sched.barrier", VALUES(ir_i32(ir, 0)));
}

static bool has_image_instructions(const builder *ir) { return chip_has(ir, CHIP_IMAGES); }

static bool read_branch(const char *mnemonic, int64_t operand, int64_t *distance) {
    *distance = 4 * (int64_t)(int16_t)operand;
    return zli_starts_with(mnemonic, "s_branch ") || zli_starts_with(mnemonic, "s_cbranch_");
}

const target zli_amdgpu_target = {
    .triple = "amdgcn-amd-amdhsa",
    .runtime = zli_amdgpu_bitcode,
    .address_space =
        {[SPACE_GLOBAL] = 1, [SPACE_SHARED] = 3, [SPACE_CONST] = 4, [SPACE_LOCAL] = 5, [SPACE_PARAM] = 4},
    .scopes = {"wavefront", "workgroup", "agent", ""},
    .math = &zli_amdgpu_math,
    .kernel_passes = zli_amdgpu_kernel_passes,
    .module_passes = zli_amdgpu_module_passes,
    .backend_passes = zli_amdgpu_backend_passes,
    .splitter = &zli_amdgpu_splitter,
    .has_waves = true,
    .runs_block_serially = false,
    .reads_device_facts = true,
    .has_float_mode = true,
    .lane_intrinsics = "llvm.amdgcn.",
    .alloca_address_space = 5,
    .has_warp_scope = true,
    .has_shared_window = false,
    .has_32_bit_local_addresses = true,
    .has_half_atomics = true,
    .has_128_bit_atomics = false,
    .max_access_alignment = UINT_MAX,
    .recursion_bytes = 4 << 10,
    .backs_only_excess = true,
    .guards_atomics = true,
    .has_checked_mode = false,
    .can_stand_alone = true,
    .loads_assembly = false,
    .hoists_constants = true,
    .can_reuse_machines = true,
    .kernel_prefix = "",
    .variable_visibility = LLVMProtectedVisibility,
    .start_backend = start_backend,
    .list = list,
    .find = find,
    .create_machine = create_machine,
    .resolve = zli_amdgpu_resolve,
    .shared_start = shared_start,
    .stack_used = zli_amdgpu_stack_used,
    .is_in_space = is_in_space,
    .prepare_function = prepare_function,
    .emit = zli_amdgpu_emit,
    .check_limits = zli_amdgpu_check_limits,
    .finish = finish,
    .state_argument = state_argument,
    .bound_registers = zli_amdgpu_bound_registers,
    .wants_brief_backend = zli_amdgpu_wants_brief_backend,
    .matrix_unit = zli_amdgpu_matrix_unit,
    .has_image_instructions = has_image_instructions,
    .warp_fence = zli_amdgpu_warp_fence,
    .annotate_atomic = annotate_atomic,
    .scheduling_barrier = scheduling_barrier,
    .read_branch = read_branch,
};
