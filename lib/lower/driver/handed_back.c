// Compiles LLVM IR that zl_emit wrote and another tool has changed.
#include "lower/driver/isolate.h"
#include "lower/driver/machine.h"
#include "lower/driver/pipeline.h"
#include "lower/ir/ir.h"
#include "lower/passes/pass.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"
#include "os/lock.h"
#include "support/sized.h"

#include <llvm-c/Support.h>
#include <string.h>

typedef struct handed_back {
    const void *data;
    size_t size;
    zl_lower_options options;
    zl_format format;
    zl_bytes **output; // For that format, or NULL for code.
    zl_code *code;
} handed_back;

static void read_description(builder *ir, zl_code **code) {
    value node = NULL, text = NULL;
    if (LLVMGetNamedMetadataNumOperands(ir->module, ZLI_DESCRIPTION_NODE) == 1)
        LLVMGetNamedMetadataOperands(ir->module, ZLI_DESCRIPTION_NODE, &node);
    if (node && LLVMGetMDNodeNumOperands(node) == 1) LLVMGetMDNodeOperands(node, &text);
    unsigned size = 0;
    const char *saved = text ? LLVMGetMDString(text, &size) : NULL;
    ir->hint = "start from the IR of `zl compile --emit llvm` or zl_emit, and keep its metadata; NVVM IR is "
               "for zl_parse_ir";
    if (saved) zli_check_status(ir, zl_code_open(saved, size, code, ir->error));
    if (!saved || (*code)->object_count != 1)
        zli_refuse(ir, ZL_ERROR_ARGUMENT, "the LLVM IR must have one !%s, which describes its kernels",
                   ZLI_DESCRIPTION_NODE);
    const zli_object *object = (*code)->objects;
    zli_check_status(
        ir, zli_find_processor(&(zl_lower_options){.target = object->target, .wave_size = object->wave_size},
                               &ir->processor, ir->error));
    ir->target = ir->processor.target;
    if (ir->target->assume_features) ir->target->assume_features(&ir->processor, object->features);
    if (strcmp(LLVMGetTarget(ir->module), ir->target->triple) != 0)
        zli_refuse(ir, ZL_ERROR_TARGET, "the LLVM IR is for %s, but its kernels were lowered for %s",
                   LLVMGetTarget(ir->module), object->target);
    ir->hint = NULL;
    ir->description = *code;
}

// What a toolchain linked in gets the kernels' target, so that it can be inlined; only the kernels stay
// visible.
static void adopt_functions(builder *ir, const zli_object *object) {
    zli_map *kernels = zli_new_map(ir);
    for (uint32_t i = 0; i < object->entry_count; i++) {
        const char *name = ir->description->kernels[object->entries[i].kernel].name;
        value entry =
            LLVMGetNamedFunction(ir->module, zli_format(ir, "%s%s", ir->target->kernel_prefix, name));
        if (!entry || LLVMIsDeclaration(entry))
            zli_refuse(ir, ZL_ERROR_NOT_FOUND, "the LLVM IR has lost the kernel %s", name);
        zli_remember(ir, kernels, entry, 1);
    }
    EACH_FUNCTION(each, ir->module) {
        if (LLVMIsDeclaration(each) || zli_recall(kernels, each)) continue;
        LLVMSetLinkage(each, LLVMInternalLinkage);
        ir->target->prepare_function(ir, each);
    }
    for (value each = LLVMGetFirstGlobal(ir->module); each; each = LLVMGetNextGlobal(each))
        if (!LLVMIsDeclaration(each) && LLVMGetLinkage(each) != LLVMAppendingLinkage)
            LLVMSetLinkage(each, LLVMInternalLinkage);
}

static void refuse_needs(builder *ir, const zli_object *object) {
    zli_check_status(ir, zli_check_stands_alone(&ir->processor, ir->error));
    ir->hint = "save it as zl's own code (--emit code), or change the NVVM IR instead (--emit nvvm)";
    for (uint32_t i = 0; i < object->entry_count; i++)
        if (object->entries[i].needs)
            zli_refuse(ir, ZL_ERROR_UNSUPPORTED,
                       "in this IR the kernel %s takes hidden arguments from zl, so it cannot stand alone",
                       ir->description->kernels[object->entries[i].kernel].name);
    ir->hint = NULL;
    ir->standalone = true;
}

// LLVM's readers verify IR that has debug information, and end the process if it is invalid.
static void leave_verifying_to_zl(void) {
    LLVMParseCommandLineOptions(2, (const char *[]){"zl", "-disable-auto-upgrade-debug-info"}, "");
}

static void compile_handed_back(builder *ir, void *user) {
    handed_back *given = user;
    static zli_once once;
    zli_start_llvm(ir);
    zli_run_once(&once, leave_verifying_to_zl);
    ir->module = zli_read_module(ir, given->data, given->size);
    read_description(ir, &given->code);
    zli_verify_module(ir, "the LLVM IR is not valid");
    zli_check_status(ir, zli_check_pass_names(&ir->options, &ir->processor, ir->error));
    zli_take_machine(ir);
    zli_object *object = (zli_object *)given->code->objects;
    if (given->output && given->format == ZL_FORMAT_OBJECT) refuse_needs(ir, object);
    adopt_functions(ir, object);
    zli_run_passes(ir, "always-inline,globaldce");
    zli_run_pass_list(ir, ir->target->module_passes);
    if (given->output) {
        zli_emit_module(ir, given->format, (zli_entry *)object->entries, object->entry_count, given->output);
        return;
    }
    zli_compile_module(ir, (zli_entry *)object->entries, object->entry_count);
    *object = zli_copy_object(ir, object->entries, object->entry_count, &given->code->arena);
}

static zl_status lower_handed_back(handed_back *given, zl_code **code, zl_error **error) {
    zl_status status =
        zli_with_builder_on_thread(&(request){.options = given->options}, compile_handed_back, given, error);
    if (status || !code)
        zl_code_free(given->code);
    else
        *code = given->code;
    return status;
}

static zl_status read_options(const zl_lower_options *options, zl_lower_options *chosen, zl_error **error) {
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_lower_options, memory_limit_bytes), options, chosen, error);
    if (status) return status;
    if (chosen->target || chosen->kernel || chosen->block[0] || chosen->block[1] || chosen->block[2] ||
        chosen->wave_size || chosen->unoptimized || chosen->checked || chosen->lines)
        return zli_hint(
            error,
            zli_fail(error, ZL_ERROR_ARGUMENT, "LLVM IR takes only the options for isolation and for passes"),
            "give the others to zl_emit");
    return ZL_OK;
}

zl_status zl_lower_llvm(const void *ir, size_t size, const zl_lower_options *options, zl_code **code,
                        zl_error **error) {
    if (code) *code = NULL;
    if (!ir || !code) return zli_fail(error, ZL_ERROR_ARGUMENT, "the IR or the place for the code is NULL");
    zl_lower_options chosen;
    zl_status status = read_options(options, &chosen, error);
    if (status) return status;
    if (zli_needs_isolation(&chosen))
        return zli_order_code(&(zli_order){ORDER_LOWER_LLVM, &chosen, .ir = ir, .ir_size = size}, code,
                              error);
    return lower_handed_back(&(handed_back){ir, size, chosen}, code, error);
}

zl_status zl_emit_llvm(const void *ir, size_t size, const zl_lower_options *options, zl_format format,
                       zl_bytes **output, zl_error **error) {
    if (output) *output = NULL;
    if (!ir || !output)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the IR or the place for the output is NULL");
    if ((unsigned)format > ZL_FORMAT_LLVM_BITCODE)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a target's IR cannot become the format %d", (int)format);
    zl_lower_options chosen;
    zl_status status = read_options(options, &chosen, error);
    if (status) return status;
    if (zli_needs_isolation(&chosen))
        return zli_order_bytes(
            &(zli_order){ORDER_EMIT_LLVM, &chosen, .format = format, .ir = ir, .ir_size = size}, output,
            error);
    return lower_handed_back(&(handed_back){ir, size, chosen, format, output}, NULL, error);
}
