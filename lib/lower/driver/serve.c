// The worker's side of isolation. Whatever goes wrong, it says so if it can, and ends.
#include "lower/driver/lower.h"
#include "lower/driver/protocol.h"
#include "lower/driver/threads.h"
#include "lower/import/import.h"
#include "os/child.h"
#include "os/memory.h"
#include "support/memory.h"

#include <llvm-c/ErrorHandling.h>
#include <stdlib.h>

// A worker waits this many times as long as its module took to read, so reading again never dominates.
enum { PATIENCE_FACTOR = 10, IMPORT_PATIENCE_SECONDS = 10 };

// LLVM's C API has no handler for a lack of memory, so these are its C++ functions, by their symbols.
void install_bad_alloc_handler(void (*handler)(void *user, const char *reason, bool diagnose), void *user) //
    __asm__("_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_");
void treat_failed_new_as_bad_alloc(void) __asm__("_ZN4llvm33install_out_of_memory_new_handlerEv");

typedef struct subject { // What the jobs work on. It lives as long as the process.
    zli_order_kind kind;
    zl_module *module;
    zl_code *description;
    zli_text ir;
} subject;

static zli_part_store parts;
static zli_outcome_kind lack_of_memory = OUTCOME_NO_MEMORY;

static void reply(zli_outcome_kind outcome, const void *data, size_t size) {
    zli_reply_head head = {outcome, size};
    bool is_sent = zli_parent_send(&head, sizeof head) && zli_parent_send(data, size);
    if (!is_sent || outcome > OUTCOME_REFUSED) _Exit(1);
}

static _Noreturn void run_out_of_memory(void) {
    reply(lack_of_memory, NULL, 0);
    _Exit(1);
}

static void on_bad_alloc(void *user, const char *reason, bool diagnose) {
    (void)user, (void)reason, (void)diagnose;
    run_out_of_memory();
}

static void on_fatal_error(const char *reason) { reply(OUTCOME_FATAL, reason, strlen(reason)); }

static void refuse(zl_error *error) {
    zli_text packed = {0};
    zli_error_pack(error, &packed);
    if (zl_error_status(error) == ZL_ERROR_MEMORY || packed.failed) run_out_of_memory();
    reply(OUTCOME_REFUSED, packed.data, packed.size);
    zli_text_free(&packed);
    zl_error_free(error);
}

static void receive(void *data, size_t size) {
    if (!zli_parent_receive(data, size)) _Exit(1);
}

static zli_text receive_string(void) {
    uint64_t size;
    zli_text text = {0};
    receive(&size, sizeof size);
    zli_text_reserve(&text, size);
    zli_text_append(&text, NULL, size);
    if (text.failed) run_out_of_memory();
    receive(text.data, size);
    return text;
}

static zl_status receive_and_parse(zl_module **module, zl_error **error) {
    zli_text name = receive_string(), text = receive_string();
    zl_parse_options options = {sizeof options, zli_text_string(&name)};
    zl_status status = zl_parse(text.data, text.size, &options, module, error);
    zli_text_free(&name);
    zli_text_free(&text);
    return status;
}

static zl_status receive_and_link(zl_module *const *earlier, size_t part_count, zl_module **module,
                                  zl_error **error) {
    const zl_module **parts = (const zl_module **)zli_calloc(part_count, sizeof(zl_module *));
    if (!parts) run_out_of_memory();
    for (size_t i = 0; i < part_count; i++) {
        uint64_t place;
        receive(&place, sizeof place);
        parts[i] = earlier[place];
    }
    zl_status status = zl_link(parts, part_count, module, error);
    free((void *)parts);
    return status;
}

static zl_status receive_modules(zl_module **whole, zl_error **error) {
    ZLI_VECTOR(zl_module *) modules = {0};
    zl_status status = ZL_OK;
    for (zli_module_head head = {0}; !status && !head.is_last;) {
        receive(&head, sizeof head);
        status = modules.count && head.part_count
                     ? receive_and_link(modules.items, head.part_count, whole, error)
                     : receive_and_parse(whole, error);
        if (!ZLI_PUSH(&modules, *whole)) run_out_of_memory();
    }
    ZLI_VECTOR_FREE(&modules);
    return status;
}

static zl_status limit_memory(uint64_t added_bytes, zl_error **error) {
    uint64_t mapped_bytes = zli_mapped_bytes();
    if (added_bytes <= zli_room_bytes()) lack_of_memory = OUTCOME_PASSED_LIMIT;
    if (mapped_bytes && zli_limit_address_space(mapped_bytes + zli_min(added_bytes, INT64_MAX))) return ZL_OK;
    return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process cannot limit its memory without /proc");
}

static zl_status get_ready(subject *held, zl_error **error) {
    zli_greeting greeting;
    receive(&greeting, sizeof greeting);
    held->kind = (zli_order_kind)greeting.kind;
    zl_status status = ZL_OK;
    if (held->kind == ORDER_LOWER_LLVM || held->kind == ORDER_EMIT_LLVM)
        held->ir = receive_string();
    else if (held->kind != ORDER_IMPORT)
        status = receive_modules(&held->module, error);
    if (!status && held->kind == ORDER_KERNEL) status = zli_describe(held->module, &held->description, error);
    if (!status && greeting.memory_bytes) status = limit_memory(greeting.memory_bytes, error);
    return status;
}

static zl_status import(zl_bytes **ptx, zl_error **error) {
    zli_text message = receive_string();
    zl_status status = zli_import_here(message.data, message.size, on_fatal_error, ptx, error);
    zli_text_free(&message);
    return status;
}

static zl_status lower(const subject *held, const zli_job_head *job, zl_bytes **output, zl_error **error) {
    const zl_lower_options *options = &job->options;
    zl_code *code = NULL;
    zl_status status;
    switch (held->kind) {
    case ORDER_EMIT:
        return zli_emit(held->module, options, (zli_variant_kind)job->variant_kind, (zl_format)job->format,
                        output, error);
    case ORDER_EMIT_LLVM:
        return zl_emit_llvm(zli_text_string(&held->ir), held->ir.size, options, (zl_format)job->format,
                            output, error);
    case ORDER_IMPORT: return import(output, error);
    case ORDER_LOWER: status = zli_lower_for_processor(held->module, options, &code, error); break;
    case ORDER_KERNEL:
        status = zli_lower_kernel(held->module, held->description, &parts, options,
                                  (zli_variant_kind)job->variant_kind, &code, error);
        break;
    default: status = zl_lower_llvm(zli_text_string(&held->ir), held->ir.size, options, &code, error);
    }
    if (!status) status = zl_code_save(code, output, error);
    zl_code_free(code);
    return status;
}

static void do_job(const subject *held) {
    zli_job_head job;
    receive(&job, sizeof job);
    const char **strings[] = ZLI_OPTION_STRINGS(&job.options);
    zli_text texts[ZLI_COUNT(strings)] = {0};
    for (size_t i = 0; i < ZLI_COUNT(strings); i++) {
        if (!*strings[i]) continue;
        texts[i] = receive_string();
        *strings[i] = zli_text_string(&texts[i]);
    }
    zl_bytes *output = NULL;
    zl_error *error = NULL;
    if (lower(held, &job, &output, &error))
        refuse(error);
    else
        reply(OUTCOME_DONE, zl_bytes_data(output), zl_bytes_size(output));
    zl_bytes_free(output);
    for (size_t i = 0; i < ZLI_COUNT(texts); i++) zli_text_free(&texts[i]);
}

static void *serve(void *unused) {
    static subject held;
    zl_error *error = NULL;
    uint64_t start = zli_clock_nanoseconds();
    if (get_ready(&held, &error)) {
        refuse(error);
        return unused;
    }
    uint64_t patience = zli_max(PATIENCE_FACTOR * (zli_clock_nanoseconds() - start), ZLI_SECOND);
    if (held.kind == ORDER_IMPORT) patience = IMPORT_PATIENCE_SECONDS * ZLI_SECOND;
    reply(OUTCOME_DONE, NULL, 0);
    do do_job(&held);
    while (zli_parent_await(patience));
    return unused;
}

void zli_serve(const char *build) {
    if (strcmp(build, zli_build_stamp) != 0) return;
    zli_become_isolated();
    zl_log_set(ZL_LOG_OFF, NULL, NULL);
    if (!zli_parent_follow()) run_out_of_memory();
    LLVMInstallFatalErrorHandler(on_fatal_error);
    install_bad_alloc_handler(on_bad_alloc, NULL);
    treat_failed_new_as_bad_alloc();
    if (!zli_run_threads(1, serve, NULL)) serve(NULL);
    _Exit(0);
}
