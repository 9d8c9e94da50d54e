// A builder's life: all that it holds is freed at once, whether its job ends or refuses.
#include "lower/driver/gate.h"
#include "lower/driver/generator.h"
#include "lower/driver/isolate.h"
#include "lower/driver/machine.h"
#include "lower/driver/threads.h"
#include "lower/ir/ir.h"
#include "lower/ir/resources.h"
#include "lower/passes/pass.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>

typedef struct whole_builder {
    builder ir;
    resources resources;
    generator generator;
    pipeline pipeline;
} whole_builder;

zli_arena *zli_arena_of(builder *ir) { return &ir->resources->arena; }

static void release(builder *ir) {
    if (ir->at) LLVMDisposeBuilder(ir->at);
    if (ir->resources->at_entry) LLVMDisposeBuilder(ir->resources->at_entry);
    if (ir->resources->debug) LLVMDisposeDIBuilder(ir->resources->debug);
    if (ir->context) LLVMContextDispose(ir->context); // With its modules.
    zli_return_machine(ir);
    if (ir->context) zli_leave_llvm();
    for (owned_map *each = ir->resources->maps; each; each = each->previous) zli_map_free(&each->map);
    zli_text_free(&ir->generator->diagnostics);
    zli_text_free(&ir->generator->output);
    zli_arena_free(zli_arena_of(ir));
}

zl_status zli_with_builder(const request *asked, job *run, void *user, zl_error **error) {
    whole_builder *whole = zli_calloc(1, sizeof *whole);
    if (!whole) return zli_out_of_memory(error);
    builder *ir = &whole->ir;
    ir->resources = &whole->resources;
    ir->generator = &whole->generator;
    ir->pipeline = &whole->pipeline;
    ir->ptx = asked->module;
    ir->description = asked->description;
    ir->options = asked->options;
    ir->processor = asked->processor;
    ir->target = asked->processor.target;
    ir->standalone = asked->standalone;
    ir->store = asked->store;
    ir->error = error;
    if (!setjmp(ir->resources->refused)) run(ir, user);
    zl_status status = ir->resources->status;
    release(ir);
    free(whole);
    return status;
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

zl_status zli_with_builder_on_thread(const request *asked, job *run, void *user, zl_error **error) {
    lone_job own = {asked, run, user, error};
    if (zli_is_isolated() || !zli_run_threads(1, run_lone_job, &own)) run_lone_job(&own);
    return own.status;
}

// Without a handler LLVM prints an error and exits. With one it goes on, and reports success.
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *user) {
    builder *ir = user;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError || ir->generator->diagnostics.size) return;
    char *message = LLVMGetDiagInfoDescription(diagnostic);
    const char *nowhere = "<unknown>:0:0: ",
               *text = message + (zli_starts_with(message, nowhere) ? strlen(nowhere) : 0);
    zli_text_append(&ir->generator->diagnostics, text, strcspn(text, "\n"));
    LLVMDisposeMessage(message);
}

void zli_start_llvm(builder *ir) {
    zli_check_status(ir, zli_enter_llvm(ir->error));
    LLVMContextRef context = ir->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, note_diagnostic, ir);
    ir->at = LLVMCreateBuilderInContext(context);
    ir->resources->at_entry = LLVMCreateBuilderInContext(context);
    ir->none = LLVMVoidTypeInContext(context);
    ir->i1 = ir_int_type(ir, 1);
    ir->i8 = ir_int_type(ir, 8);
    ir->i16 = ir_int_type(ir, 16);
    ir->i32 = ir_int_type(ir, 32);
    ir->i64 = ir_int_type(ir, 64);
    ir->f16 = LLVMHalfTypeInContext(context);
    ir->f32 = LLVMFloatTypeInContext(context);
    ir->f64 = LLVMDoubleTypeInContext(context);
    ir->pointer = LLVMPointerTypeInContext(context, 0);
    ir->resources->strings = zli_new_map(ir);
}

void zli_refuse(builder *ir, zl_status status, const char *format, ...) {
    const zli_function *function = ir->function ? ir->function : ir->kernel;
    zli_place place = {0};
    if (function)
        place =
            zli_source_place(function->source, ir->instruction ? ir->instruction->offset : function->offset);
    va_list arguments;
    va_start(arguments, format);
    ir->resources->status = zli_fail_at_list(ir->error, status, &place, format, arguments);
    va_end(arguments);
    if (ir->hint) ir->resources->status = zli_hint(ir->error, ir->resources->status, "%s", ir->hint);
    longjmp(ir->resources->refused, 1);
}

void zli_check_memory(builder *ir, bool allocated) {
    if (allocated) return;
    ir->resources->status = zli_out_of_memory(ir->error);
    longjmp(ir->resources->refused, 1);
}

void zli_check_status(builder *ir, zl_status status) {
    ir->resources->status = status;
    if (status) longjmp(ir->resources->refused, 1);
}

void zli_missing_case(builder *ir, const char *what, unsigned key) {
    zli_refuse(ir, ZL_ERROR_COMPILE, "there is no case for %s %u, which is a fault in zl", what, key);
}

void *zli_allocate(builder *ir, size_t count, size_t size) {
    void *memory = zli_arena_allocate(zli_arena_of(ir), count, size);
    zli_check_memory(ir, memory);
    return memory;
}

void *zli_grow(builder *ir, const void *items, size_t count, size_t size) {
    void *grown = zli_allocate(ir, count ? 2 * count : 1, size);
    if (count) memcpy(grown, items, count * size);
    return grown;
}

zli_map *zli_new_map(builder *ir) {
    owned_map *made = zli_allocate(ir, 1, sizeof *made);
    made->previous = ir->resources->maps;
    ir->resources->maps = made;
    return &made->map;
}

void zli_remember(builder *ir, zli_map *map, const void *key, uintptr_t number) {
    zli_check_memory(ir, zli_map_put_pointer(map, key, number));
}

const char *zli_format(builder *ir, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = zli_arena_format_list(zli_arena_of(ir), format, arguments);
    va_end(arguments);
    zli_check_memory(ir, text);
    return text;
}
