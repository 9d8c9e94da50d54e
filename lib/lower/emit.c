/* Output for other tools, with all kernels in one module; and LLVM IR that comes back from them. The IR
 * carries its description in `!zl.code`, as saved code with an empty object. */
#include "lower/ir.h"
#include "lower/isolate.h"
#include "lower/lower.h"
#include "lower/machine.h"
#include "lower/passes/passes.h"
#include "lower/pipeline.h"
#include "lower/standalone.h"
#include "lower/target.h"
#include "lower/workers.h"
#include "support/sized.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <stdlib.h>
#include <string.h>

static const char DESCRIPTION[] = "zl.code";

typedef struct emission {
    request *asked;
    zl_format format;
    size_t count;
    zli_text *modules; // As bitcode, since each was made in a context of its own.
    zli_entry *entries;
    zl_code *description;
    zl_bytes **output;
} emission;

static void append_bitcode(builder *ir, zli_text *text) {
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(ir->module);
    zli_text_append(text, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    zli_check_memory(ir, !text->failed);
}

static void keep_module(builder *ir, size_t position, void *user) {
    emission *e = user;
    e->entries[position] = ir->entry;
    append_bitcode(ir, &e->modules[position]);
}

static void attach_description(builder *ir, const emission *e) {
    zli_text_append(&ir->output, NULL, 1);
    zli_check_memory(ir, !ir->output.failed);
    zli_object object = zli_copy_object(ir, e->entries, e->count, &ir->arena);
    zli_text_free(&ir->output);
    zl_bytes *saved;
    e->description->objects = &object;
    e->description->object_count = 1;
    zl_status status = zl_code_save(e->description, &saved, ir->error);
    e->description->objects = NULL;
    e->description->object_count = 0;
    zli_check_status(ir, status);
    LLVMMetadataRef text = LLVMMDStringInContext2(ir->context, zl_bytes_data(saved), zl_bytes_size(saved));
    zl_bytes_free(saved);
    LLVMAddNamedMetadataOperand(
        ir->module, DESCRIPTION,
        LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, &text, 1)));
}

static void join_and_emit(builder *ir, void *user) {
    emission *e = user;
    zli_start_llvm(ir);
    zli_create_module(ir);
    for (size_t i = 0; i < e->count; i++)
        if (LLVMLinkModules2(ir->module, zli_read_module(ir, e->modules[i].data, e->modules[i].size)))
            zli_refuse(ir, ZL_ERROR_COMPILE, "cannot join the kernels: %s",
                       zli_text_string(&ir->diagnostics));
    if (ir->standalone) zli_define_variables(ir);
    if (e->format <= ZL_FORMAT_ASSEMBLY)
        zli_compile_module(ir, e->format == ZL_FORMAT_OBJECT ? e->entries : NULL, e->count);
    else
        attach_description(ir, e);
    if (e->format == ZL_FORMAT_LLVM_BITCODE) append_bitcode(ir, &ir->output);
    if (e->format == ZL_FORMAT_LLVM_TEXT) {
        char *text = LLVMPrintModuleToString(ir->module);
        zli_text_add(&ir->output, text);
        LLVMDisposeMessage(text);
    }
    zli_check_status(ir, zli_text_finish(&ir->output, e->output, ir->error));
}

typedef struct lone_job {
    const request *asked;
    job *run;
    void *user;
    zl_error **error;
    zl_status status;
} lone_job;

static void *run_lone_job(void *user) {
    lone_job *own = user;
    own->status = zli_with_builder(own->asked, own->run, own->user, own->error);
    return NULL;
}

// The caller's stack may be too small for LLVM.
static zl_status run_on_worker(const request *asked, job *run, void *user, zl_error **error) {
    lone_job own = {asked, run, user, error};
    if (zli_is_isolated() || !zli_run_workers(1, run_lone_job, &own)) run_lone_job(&own);
    return own.status;
}

static zl_status emit_all(const request *asked, emission *e, zl_error **error) {
    e->count = zli_count_kernels(asked);
    if (!e->count)
        return zli_fail(error, ZL_ERROR_NOT_FOUND, "%s has no kernels", asked->module->source->name);
    e->modules = zli_arena_allocate(&e->description->arena, e->count, sizeof *e->modules);
    e->entries = zli_arena_allocate(&e->description->arena, e->count, sizeof *e->entries);
    if (!e->modules || !e->entries) return zli_out_of_memory(error);
    zl_status status = zli_for_each_kernel(asked, keep_module, e, error);
    if (!status) status = run_on_worker(asked, join_and_emit, e, error);
    for (size_t i = 0; i < e->count; i++) zli_text_free(&e->modules[i]);
    return status;
}

static zl_status describe_and_emit(void *user, zl_bytes **output, zl_error **error) {
    emission *e = user;
    e->output = output;
    zl_status status = zli_describe(e->asked->module, &e->description, error);
    e->asked->description = e->description;
    if (!status) status = emit_all(e->asked, e, error);
    zl_code_free(e->description);
    return status;
}

zl_status zl_emit(const zl_module *module, const zl_lower_options *options, zl_format format,
                  zl_bytes **output, zl_error **error) {
    if (!output) return zli_fail(error, ZL_ERROR_ARGUMENT, "the place for the output is NULL");
    *output = NULL;
    if ((unsigned)format > ZL_FORMAT_LLVM_BITCODE)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "unknown format %d", (int)format);
    request asked;
    zl_status status = zli_make_request(module, options, &asked, error);
    if (status) return status;
    asked.standalone = format == ZL_FORMAT_OBJECT;
    if (asked.standalone && asked.processor.target->family == FAMILY_CPU)
        return zli_hint(error, zli_fail(error, ZL_ERROR_UNSUPPORTED, "code for the CPU cannot stand alone"),
                        "name a GPU as the target, or save it as zl's own code (--emit code)");
    return zli_make_bytes(&asked.options, describe_and_emit, &(emission){&asked, format}, output, error);
}

typedef struct handed_back {
    const void *data;
    size_t size;
    zl_code *code;
} handed_back;

static void read_description(builder *ir, zl_code **code) {
    value node = NULL, text = NULL;
    if (LLVMGetNamedMetadataNumOperands(ir->module, DESCRIPTION) == 1)
        LLVMGetNamedMetadataOperands(ir->module, DESCRIPTION, &node);
    if (node && LLVMGetMDNodeNumOperands(node) == 1) LLVMGetMDNodeOperands(node, &text);
    unsigned size = 0;
    const char *saved = text ? LLVMGetMDString(text, &size) : NULL;
    ir->hint = "start from the IR of `zl compile --emit llvm` or zl_emit, and keep its metadata";
    if (saved) zli_check_status(ir, zl_code_open(saved, size, code, ir->error));
    if (!saved || (*code)->object_count != 1)
        zli_refuse(ir, ZL_ERROR_ARGUMENT, "the LLVM IR must have one !%s, which describes its kernels",
                   DESCRIPTION);
    const zli_object *object = (*code)->objects;
    zli_check_status(
        ir, zli_find_processor(&(zl_lower_options){.target = object->target, .wave_size = object->wave_size},
                               &ir->processor, ir->error));
    ir->target = ir->processor.target;
    if (ir->target->family == FAMILY_CPU) ir->processor.model = zli_cpu_level(object->features);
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
        value entry = LLVMGetNamedFunction(
            ir->module,
            zli_format(ir, "%s%s", ir->target->family == FAMILY_CPU ? ZLI_CPU_SYMBOL_PREFIX : "", name));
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

static void compile_handed_back(builder *ir, void *user) {
    handed_back *given = user;
    zli_start_llvm(ir);
    ir->module = zli_read_module(ir, given->data, given->size);
    read_description(ir, &given->code);
    zli_verify_module(ir);
    zli_take_machine(ir);
    zli_object *object = (zli_object *)given->code->objects;
    adopt_functions(ir, object);
    zli_run_passes(ir, "always-inline,globaldce");
    ir->target->optimize(ir);
    zli_compile_module(ir, (zli_entry *)object->entries, object->entry_count);
    *object = zli_copy_object(ir, object->entries, object->entry_count, &given->code->arena);
}

static zl_status lower_handed_back(void *user, zl_code **code, zl_error **error) {
    handed_back *given = user;
    zl_status status = run_on_worker(&(request){0}, compile_handed_back, given, error);
    if (status)
        zl_code_free(given->code);
    else
        *code = given->code;
    return status;
}

zl_status zl_lower_llvm(const void *ir, size_t size, const zl_lower_options *options, zl_code **code,
                        zl_error **error) {
    if (code) *code = NULL;
    if (!ir || !code) return zli_fail(error, ZL_ERROR_ARGUMENT, "the IR or the place for the code is NULL");
    zl_lower_options chosen;
    zl_status status = zli_read_options(options, &chosen, sizeof chosen, error);
    if (status) return status;
    if (chosen.target || chosen.kernel || chosen.block[0] || chosen.block[1] || chosen.block[2] ||
        chosen.wave_size || chosen.unoptimized || chosen.checked)
        return zli_hint(
            error, zli_fail(error, ZL_ERROR_ARGUMENT, "LLVM IR takes no option but isolation and its limits"),
            "give the others to zl_emit");
    return zli_make_code(&chosen, lower_handed_back, &(handed_back){ir, size}, code, error);
}
