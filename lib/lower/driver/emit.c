// Output for other tools, with all kernels in one module.
#include "lower/driver/generator.h"
#include "lower/driver/isolate.h"
#include "lower/driver/lower.h"
#include "lower/driver/pipeline.h"
#include "lower/ir/ir.h"
#include "lower/ir/lines.h"
#include "lower/lift/lift.h"
#include "lower/math/library.h"
#include "lower/targets/target.h"
#include "lower/translate/standalone.h"
#include "support/sized.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>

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
    zli_text_append(&ir->generator->output, NULL, 1);
    zli_check_memory(ir, !ir->generator->output.failed);
    zli_object object = zli_copy_object(ir, e->entries, e->count, zli_arena_of(ir));
    zli_text_free(&ir->generator->output);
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
        ir->module, ZLI_DESCRIPTION_NODE,
        LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, &text, 1)));
}

void zli_emit_module(builder *ir, zl_format format, zli_entry *entries, size_t count, zl_bytes **output) {
    if (format <= ZL_FORMAT_ASSEMBLY)
        zli_compile_module(ir, format == ZL_FORMAT_OBJECT ? entries : NULL, count);
    else
        zli_settle_lines(ir, false);
    if (format == ZL_FORMAT_LLVM_BITCODE || format == ZL_FORMAT_NVVM_BITCODE)
        append_bitcode(ir, &ir->generator->output);
    if (format == ZL_FORMAT_LLVM_TEXT || format == ZL_FORMAT_NVVM_TEXT) {
        char *text = LLVMPrintModuleToString(ir->module);
        zli_text_add(&ir->generator->output, text);
        LLVMDisposeMessage(text);
    }
    zli_check_status(ir, zli_text_finish(&ir->generator->output, output, ir->error));
}

static void join_and_emit(builder *ir, void *user) {
    emission *e = user;
    zli_start_llvm(ir);
    zli_create_module(ir);
    for (size_t i = 0; i < e->count; i++)
        if (LLVMLinkModules2(ir->module, zli_read_module(ir, e->modules[i].data, e->modules[i].size)))
            zli_refuse(ir, ZL_ERROR_COMPILE, "cannot join the kernels: %s",
                       zli_text_string(&ir->generator->diagnostics));
    if (ir->standalone) zli_define_variables(ir);
    if (e->format > ZL_FORMAT_ASSEMBLY) attach_description(ir, e);
    zli_emit_module(ir, e->format, e->entries, e->count, e->output);
}

static zl_status emit_all(const request *asked, emission *e, zl_error **error) {
    e->count = zli_count_kernels(asked);
    if (!e->count)
        return zli_fail(error, ZL_ERROR_NOT_FOUND, "%s has no kernels", asked->module->source->name);
    e->modules = zli_arena_allocate(&e->description->arena, e->count, sizeof *e->modules);
    e->entries = zli_arena_allocate(&e->description->arena, e->count, sizeof *e->entries);
    if (!e->modules || !e->entries) return zli_out_of_memory(error);
    zl_status status = zli_for_each_kernel(asked, keep_module, e, error);
    if (!status) status = zli_with_builder_on_thread(asked, join_and_emit, e, error);
    for (size_t i = 0; i < e->count; i++) zli_text_free(&e->modules[i]);
    return status;
}

static zl_status describe_and_emit(emission *e, zl_error **error) {
    zl_module *linked;
    zl_status status = zli_link_math(e->asked->module, &linked, error);
    e->asked->module = linked;
    if (!status) status = zli_describe_to_save(linked, &e->description, error);
    e->asked->description = e->description;
    if (!status) status = emit_all(e->asked, e, error);
    zl_code_free(e->description);
    zl_module_free(linked);
    return status;
}

static void lift_and_emit(builder *ir, void *user) {
    const emission *e = user;
    zli_start_llvm(ir);
    zli_create_module(ir);
    zli_lift(ir);
    zli_emit_module(ir, e->format, NULL, 0, e->output);
}

// Leaves out the options that choose or shape a target's code.
static zl_status make_lifting_request(const zl_module *module, const zl_lower_options *options, request *made,
                                      zl_error **error) {
    zl_lower_options given;
    zl_status status =
        zli_read_options(ZLI_SIZED(zl_lower_options, memory_limit_bytes), options, &given, error);
    zl_lower_options kept = {sizeof kept,
                             ZLI_LIFTING_TARGET,
                             given.kernel,
                             .isolated = given.isolated,
                             .time_limit_milliseconds = given.time_limit_milliseconds,
                             .memory_limit_bytes = given.memory_limit_bytes,
                             .lines = given.lines};
    return status ? status : zli_make_request(module, &kept, made, error);
}

zl_status zli_check_stands_alone(const processor *chosen, zl_error **error) {
    if (chosen->target->can_stand_alone) return ZL_OK;
    return zli_hint(error, zli_fail(error, ZL_ERROR_UNSUPPORTED, "code for the CPU cannot stand alone"),
                    "name a GPU as the target, or save it as zl's own code (--emit code)");
}

zl_status zli_emit(const zl_module *module, const zl_lower_options *options, zli_variant_kind kind,
                   zl_format format, zl_bytes **output, zl_error **error) {
    if ((unsigned)format > ZL_FORMAT_NVVM_BITCODE)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "unknown format %d", (int)format);
    request asked;
    bool lifts = format >= ZL_FORMAT_NVVM_TEXT;
    zl_status status = (lifts ? make_lifting_request : zli_make_request)(module, options, &asked, error);
    if (status) return status;
    asked.kind = kind;
    asked.standalone = format == ZL_FORMAT_OBJECT;
    if (asked.standalone) status = zli_check_stands_alone(&asked.processor, error);
    if (status) return status;
    if (zli_needs_isolation(&asked.options))
        return zli_order_bytes(
            &(zli_order){ORDER_EMIT, &asked.options, module, .format = format, .variant_kind = kind}, output,
            error);
    emission wanted = {&asked, format, .output = output};
    return lifts ? zli_with_builder_on_thread(&asked, lift_and_emit, &wanted, error)
                 : describe_and_emit(&wanted, error);
}

zl_status zl_emit(const zl_module *module, const zl_lower_options *options, zl_format format,
                  zl_bytes **output, zl_error **error) {
    if (!output) return zli_fail(error, ZL_ERROR_ARGUMENT, "the place for the output is NULL");
    *output = NULL;
    return zli_emit(module, options, ZLI_VARIANT_PLAIN, format, output, error);
}
