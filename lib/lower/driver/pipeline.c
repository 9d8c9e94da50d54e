#include "lower/driver/pipeline.h"

#include "lower/driver/generator.h"
#include "lower/driver/machine.h"
#include "lower/ir/ir.h"
#include "lower/ir/lines.h"
#include "lower/ir/placement.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/split/split.h"
#include "lower/targets/target.h"
#include "lower/translate/failures.h"
#include "lower/translate/function.h"
#include "lower/translate/instructions/memory.h"
#include "support/log.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <string.h>

void zli_create_module(builder *ir) {
    zli_take_machine(ir);
    ir->module = LLVMModuleCreateWithNameInContext("zl", ir->context);
    LLVMSetTarget(ir->module, ir->target->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(ir->generator->machine);
    LLVMSetModuleDataLayout(ir->module, layout);
    LLVMDisposeTargetData(layout);
}

static _Noreturn void refuse_with(builder *ir, const char *what, char *message) {
    zli_text_free(&ir->generator->diagnostics);
    zli_text_append(&ir->generator->diagnostics, message, zli_min(strlen(message), 2000));
    LLVMDisposeMessage(message);
    zli_refuse(ir, ZL_ERROR_COMPILE, "%s: %s", what, zli_text_string(&ir->generator->diagnostics));
}

void zli_verify_module(builder *ir, const char *complaint) {
    char *message = NULL;
    if (LLVMVerifyModule(ir->module, LLVMReturnStatusAction, &message)) refuse_with(ir, complaint, message);
    LLVMDisposeMessage(message);
}

// A kernel that states its block is always specialised on it.
static void settle_block(builder *ir) {
    const zli_signature *signature = &ir->description->kernels[ir->entry.kernel];
    uint32_t *sizes = ir->options.block;
    const uint32_t *required = signature->required_block;
    if (required[0] && sizes[0] && memcmp(sizes, required, sizeof ir->options.block) != 0)
        zli_refuse(ir, ZL_ERROR_ARGUMENT, "the kernel %s requires a block of %u,%u,%u", signature->name,
                   required[0], required[1], required[2]);
    if (zli_declared_threads(required) > 1024)
        zli_refuse(ir, ZL_ERROR_LIMIT, "the kernel %s requires %u threads, and a block has at most 1024",
                   signature->name, zli_declared_threads(required));
    if (required[0]) memcpy(sizes, required, sizeof ir->options.block);
    if (signature->max_threads && zli_block_threads(ir) > signature->max_threads)
        zli_refuse(ir, ZL_ERROR_ARGUMENT, "the block has %u threads, and the kernel %s allows %u",
                   zli_block_threads(ir), signature->name, signature->max_threads);
    memcpy(ir->entry.block, sizes, sizeof ir->entry.block);
}

static const char INVALID[] = "zl made invalid LLVM IR, which is a fault in zl";

// LLVM's passes may end the process over invalid IR, so it is always verified after the two steps that build
// most.
static void translate(builder *ir) {
    zli_translate(ir);
    zli_verify_module(ir, INVALID);
    ir->pipeline->body = ir->plan->functions[0].function;
    LLVMSetLinkage(ir->pipeline->body, LLVMExternalLinkage); // Nothing calls it yet, and no pass may drop it.
}

static void inline_body(builder *ir) {
    if (ir->pipeline->waits.reason || ir->pipeline->waits.zone_count || ir->target->runs_block_serially)
        zli_verify_module(ir, INVALID); // It has been cut.
    zli_run_passes(ir, "always-inline,globaldce");
    if (ir->options.unoptimized) zli_run_passes(ir, "function(sroa)");
}

static void set_attributes(builder *ir, value function) { ir->target->prepare_function(ir, function); }

// What had to be inlined is gone by now.
static void break_long_chains(builder *ir) {
    for (size_t i = 1; i < ir->plan->function_count; i++) {
        const planned_function *each = &ir->plan->functions[i];
        if (!each->is_noinline) continue;
        value function = LLVMGetNamedFunction(ir->module, zli_format(ir, "%s.func", each->ptx->name));
        if (function) zli_ir_attribute(ir, function, "noinline", NULL);
    }
}

// clang-format off
static const pass first_passes[] = {
    {"translate", PASS_REQUIRED, "turns each PTX instruction into IR over the primitives", translate},
    {"inline-math", PASS_OPTIMIZES, "inlines the functions of the maths library", zli_inline_math},
    {"recover-pointers", PASS_REQUIRED, "puts registers into SSA form, and turns integer addresses into offsets from pointers", zli_recover_pointers},
    {"nest-polls", PASS_OPTIMIZES, "parts a loop that polls from an outer loop with the same header", .on_function = zli_nest_polls},
    {"lockstep", PASS_CORRECTS, "marks where the lanes of a warp may talk through memory", zli_insert_locksteps},
    {0},
};

static const pass resolving_passes[] = {
    {"expand-atomics", PASS_REQUIRED, "completes the f32 atomic additions that flush subnormal numbers", zli_expand_flushing_atomics},
    {"link-runtime", PASS_REQUIRED, "links the device-side C that the kernel calls", zli_link_runtime},
    {"resolve-primitives", PASS_REQUIRED, "replaces each primitive by the target's own code", zli_resolve_primitives},
    {"set-attributes", PASS_REQUIRED, "gives each function the processor, its features and the float mode", .on_function = set_attributes},
    {"inline-body", PASS_REQUIRED, "inlines the body into the entry point", inline_body},
    {"break-chains", PASS_CORRECTS, "keeps the inliner out of very long chains of calls", break_long_chains},
    {"split-functions", PASS_OPTIMIZES, "compiles a large kernel's large functions apart, in parallel and once for all kernels", zli_split_functions},
    {0},
};
// clang-format on

enum { LISTS_BEFORE_BACKEND = 4, LIST_COUNT };

static const pass *list_at(const target *of, size_t index) {
    const pass *lists[LIST_COUNT] = {first_passes, of->kernel_passes, resolving_passes, of->module_passes,
                                     of->backend_passes};
    return lists[index];
}

const pass *zli_pass_at(const target *of, size_t index) {
    for (size_t i = 0; i < LIST_COUNT; i++)
        for (const pass *each = list_at(of, i); each && each->name; each++)
            if (index-- == 0) return each;
    return NULL;
}

void zli_build_module(builder *ir, const zli_function *kernel, uint32_t index) {
    ir->kernel = kernel;
    ir->entry.kernel = index;
    settle_block(ir);
    if (zli_is_backed(ir)) zli_need(ir, ZLI_NEEDS_PLACEMENT, "a cluster of several blocks");
    if (ir->options.checked) zli_need(ir, ZLI_NEEDS_FAILURE | ZLI_NEEDS_ALLOCATIONS, "checked mode");
    zli_plan(ir);
    zli_start_llvm(ir);
    zli_create_module(ir);
    for (size_t i = 0; i < LISTS_BEFORE_BACKEND; i++) zli_run_pass_list(ir, list_at(ir->target, i));
    ir->entry.local_bytes = (uint32_t)zli_min(ir->plan->local_bytes, INT32_MAX);
    ir->entry.ignores_clusters = !ir->plan->uses_clusters;
    ir->entry.never_spins = !ir->pipeline->waits.spins;
    ir->entry.slow_path = zli_scheduling_text(ir->pipeline->waits.reason);
    zli_log(ZL_LOG_INFO, "lowered %s for %s%s%s", kernel->name, ir->processor.name,
            ir->entry.slow_path ? ", with a scheduler: " : "",
            ir->entry.slow_path ? ir->entry.slow_path : "");
}

LLVMModuleRef zli_read_module(builder *ir, const void *data, size_t size) {
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(data, size, "IR");
    LLVMModuleRef module;
    char *message = NULL;
    if (LLVMParseIRInContext(ir->context, buffer, &module, &message))
        refuse_with(ir, "cannot read the LLVM IR", message);
    return module;
}

machine_code zli_run_backend(builder *ir, LLVMModuleRef module, LLVMCodeGenFileType kind) {
    LLVMMemoryBufferRef buffer;
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(ir->generator->machine, module, kind, &message, &buffer))
        refuse_with(ir, "LLVM", message);
    size_t size = LLVMGetBufferSize(buffer);
    char *data = zli_arena_copy(zli_arena_of(ir), LLVMGetBufferStart(buffer), size);
    LLVMDisposeMemoryBuffer(buffer);
    zli_check_memory(ir, data && !ir->generator->diagnostics.failed);
    machine_code code = {data, size};
    if (!ir->generator->diagnostics.size) return code;
    if (ir->target->check_limits) ir->target->check_limits(ir, code, kind);
    zli_refuse(ir, ZL_ERROR_COMPILE, "on %s: %s", ir->processor.name, ir->generator->diagnostics.data);
}

machine_code zli_generate(builder *ir, LLVMCodeGenFileType kind) {
    zli_take_machine(ir);
    zli_run_pass_list(ir, ir->target->backend_passes);
    zli_settle_lines(ir, ir->target->loads_assembly);
    zli_add_stand_ins(ir);
    // Its comments name the file of each .loc.
    LLVMSetTargetMachineAsmVerbosity(ir->generator->machine,
                                     zli_has_lines(ir) && !ir->target->loads_assembly);
    return ir->target->emit ? ir->target->emit(ir, kind) : zli_run_backend(ir, ir->module, kind);
}

void zli_compile_module(builder *ir, zli_entry *entries, size_t count) {
    bool is_text = !entries || ir->target->loads_assembly;
    LLVMCodeGenFileType kind = is_text ? LLVMAssemblyFile : LLVMObjectFile;
    machine_code code = zli_join_parts(ir, zli_generate(ir, kind));
    if (entries)
        ir->target->finish(ir, (const uint8_t *)code.data, code.size, entries, count);
    else
        zli_text_append(&ir->generator->output, code.data, code.size);
    zli_check_memory(ir, !ir->generator->output.failed);
}

static void *copy(builder *ir, zli_arena *arena, const void *data, size_t size) {
    void *made = zli_arena_copy(arena, data, size);
    zli_check_memory(ir, made);
    return made;
}

zli_object zli_copy_object(builder *ir, const zli_entry *entries, size_t count, zli_arena *arena) {
    zli_entry *copies = copy(ir, arena, entries, count * sizeof *entries);
    for (size_t i = 0; i < count; i++)
        if (entries[i].slow_path)
            copies[i].slow_path = copy(ir, arena, entries[i].slow_path, strlen(entries[i].slow_path));
    return (zli_object){.target = copy(ir, arena, ir->processor.name, strlen(ir->processor.name)),
                        .features = ir->target->required_features ? ir->target->required_features(ir) : "",
                        .wave_size = ir->processor.wave_size == 64 ? 64 : 32,
                        .entries = copies,
                        .entry_count = (uint32_t)count,
                        .data = copy(ir, arena, ir->generator->output.data, ir->generator->output.size),
                        .size = ir->generator->output.size};
}
