// The public calls: chooses a compiler, asks the cache, compiles, and keeps the result.
#include "source/inputs.h"

#include "cache/cache.h"
#include "os/text.h"
#include "support/compiling.h"
#include "support/file.h"
#include "support/log.h"
#include "support/memory.h"

enum { MOST_REWRITES = 16 }; // A compiler stops after so many errors, so a long file takes several.
enum { PART_PTX, PART_WARNINGS, PART_FIRST_NAME };

struct zl_compilation {
    zli_text parts; // Each ends with a NUL. In the cache they follow the watches.
    zli_arena arena;
    zli_words inputs;
    bool was_cached;
};

static const char *part(const zl_compilation *compilation, size_t index) {
    if (!compilation || !compilation->parts.size) return NULL;
    const char *at = compilation->parts.data, *end = at + compilation->parts.size;
    for (; index && at < end; index--) at += strlen(at) + 1;
    return at < end ? at : NULL;
}

static zl_status keep_outcome(const zli_outcome *outcome, zl_compilation *made, zl_error **error) {
    zli_text_append(&made->parts, outcome->ptx.data, strlen(zli_text_string(&outcome->ptx)));
    zli_text_append(&made->parts, NULL, 1);
    zli_source_add_messages(&made->parts, zli_text_string(&outcome->log),
                            strlen(zli_text_string(&outcome->log)));
    zli_text_append(&made->parts, NULL, 1);
    zli_text_append(&made->parts, outcome->names.data, outcome->names.size);
    return made->parts.failed ? zli_out_of_memory(error) : ZL_OK;
}

static bool keep_inputs(const zli_inputs *inputs, zl_compilation *made) {
    for (size_t i = 0; i < inputs->watches.count; i++) {
        zli_watch each = inputs->watches.items[i];
        if (!(each.kinds & ZLI_WATCH_READ)) continue;
        const char *path = zli_arena_copy(&made->arena, each.path, strlen(each.path));
        if (!path || !ZLI_PUSH(&made->inputs, path)) return false;
    }
    return true;
}

static bool recall(zli_hash key, zli_inputs *inputs, zl_compilation *made) {
    zli_text entry = {0};
    size_t start = zli_cache_get(key, &entry) ? zli_watch_load(inputs, &entry) : 0;
    if (start) zli_text_append(&made->parts, entry.data + start, entry.size - start);
    zli_text_free(&entry);
    if (part(made, PART_WARNINGS + inputs->request->options.name_expression_count)) return true;
    zli_text_free(&made->parts);
    zli_inputs_free(inputs);
    return false;
}

// The key is taken again, since the compiler or its options may have changed while it ran.
static void remember(zli_hash key, zli_inputs *inputs, const zl_compilation *made) {
    zli_hash key_now;
    const char *commands;
    zli_text entry = {0};
    if (!inputs->is_unsure && zli_source_key(inputs->request, inputs->compiler, &key_now, &commands) &&
        !memcmp(&key, &key_now, sizeof key) && zli_watch_save(inputs, &entry)) {
        zli_text_append(&entry, made->parts.data, made->parts.size);
        if (!entry.failed && !inputs->request->out_of_memory) zli_cache_put(key, entry.data, entry.size);
    } else {
        zli_log(ZL_LOG_INFO, "%s: not cached, as zl cannot be sure of all that it depends on",
                inputs->request->name);
    }
    zli_text_free(&entry);
}

static zl_status compile_and_watch(zli_inputs *inputs, zli_outcome *outcome, zl_error **error) {
    zli_request *request = inputs->request;
    const zli_compiler *compiler = inputs->compiler;
    zli_watch_flags(inputs);
    request->has_implicit_header = false;
    if (compiler->kind == ZLI_NVRTC) zli_watch_headers(inputs);
    request->inputs = inputs;
    zl_status status = zli_compile_with_notes(request, compiler, outcome, error);
    request->inputs = NULL;
    if (!status && outcome->accepted && (compiler->kind != ZLI_NVRTC || request->has_implicit_header))
        zli_watch_headers(inputs);
    if (!status &&
        (request->out_of_memory || outcome->ptx.failed || outcome->log.failed || outcome->names.failed))
        status = zli_out_of_memory(error);
    return status;
}

// `commands` is the dry run, if the key needed one.
static void start_watching(zli_inputs *inputs, const char *commands) {
    zli_watch_start(inputs);
    if (inputs->compiler->kind == ZLI_NVRTC) return;
    if (!commands) commands = zli_spawned_dry_run(inputs->request, inputs->compiler);
    if (commands) zli_watch_commands(inputs, commands);
    inputs->is_unsure |= !commands;
}

// If the outcome is not accepted, it is the caller's to report.
static zl_status compile_with(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                              zl_compilation *made, zl_error **error) {
    zli_hash key;
    const char *commands = NULL;
    zli_inputs inputs = {request, .compiler = compiler};
    bool cached =
        !request->options.uncached && zli_cache_is_on() && zli_source_key(request, compiler, &key, &commands);
    outcome->accepted = made->was_cached = cached && recall(key, &inputs, made);
    zli_log(ZL_LOG_INFO, "%s: %s %s %s", request->name,
            made->was_cached ? "in the cache, from" : "compiling with", zli_compiler_name(compiler->kind),
            compiler->version);
    zl_status status = ZL_OK;
    if (!made->was_cached) {
        if (cached) start_watching(&inputs, commands);
        status = compile_and_watch(&inputs, outcome, error);
        if (!status && outcome->accepted) status = keep_outcome(outcome, made, error);
        if (!status && outcome->accepted && cached) remember(key, &inputs, made);
    }
    if (!status && outcome->accepted && (request->out_of_memory || !keep_inputs(&inputs, made)))
        status = zli_out_of_memory(error);
    zli_inputs_free(&inputs);
    return status;
}

static void empty_compilation(zl_compilation *compilation) {
    zli_text_free(&compilation->parts);
    zli_arena_free(&compilation->arena);
    ZLI_VECTOR_FREE(&compilation->inputs);
}

// Compiles an empty kernel with no options. `*fault` is NULL if that works, and otherwise says why not.
static zl_status try_out(zli_request *request, const zli_compiler *compiler, const char **fault,
                         zl_error **error) {
    static const char kernel[] = "__global__ void f() {}";
    zl_source_options options = {sizeof options, "zl-trial.cu", .uncached = request->options.uncached};
    zli_request trial;
    zli_outcome outcome = {0};
    zl_compilation made = {0};
    zl_error *rejection = NULL;
    zl_status status = zli_request_start(&trial, &options, error);
    if (!status) status = zli_request_set_source(&trial, "/dev/null", kernel, strlen(kernel), error);
    if (!status) status = compile_with(&trial, compiler, &outcome, &made, error);
    *fault = NULL;
    if (!status && !(outcome.accepted && strstr(part(&made, PART_PTX), ".entry"))) {
        const char *log = zli_text_string(&outcome.log);
        zli_source_rejected(&trial, compiler, log, &rejection);
        const char *words = zl_error_line(rejection) ? zl_error_message(rejection)
                            : *log                   ? log
                                                     : "it writes no PTX";
        *fault = zli_request_format(request, "%s %s (%s) cannot compile an empty kernel: %.*s",
                                    zli_compiler_name(compiler->kind), compiler->version, compiler->path,
                                    (int)strcspn(words, "\n"), words);
    }
    zl_error_free(rejection);
    empty_compilation(&made);
    zli_outcome_free(&outcome);
    zli_request_free(&trial);
    return status;
}

/* Finds the first compiler, from the kind `first` on, that works. One that accepts the request does, so only
 * a rejection costs a trial. Without an outcome to fill, every compiler is tried. */
static zl_status use_working_compiler(zli_request *request, zli_compiler_kind first, zli_compiler *compiler,
                                      zli_outcome *outcome, zl_compilation *made, zl_error **error) {
    for (const char *first_fault = NULL, *fault = NULL;;) {
        zl_status status = zli_compiler_find(request, first, compiler, first_fault ? NULL : error);
        if (status && first_fault)
            return status == ZL_ERROR_MEMORY ? zli_out_of_memory(error)
                                             : zli_hint(error, zli_fail(error, status, "%s", first_fault),
                                                        "repair it, or " ZLI_INSTALL_ADVICE);
        if (!status && outcome) status = compile_with(request, compiler, outcome, made, error);
        if (status || (outcome && outcome->accepted)) return status;
        status = try_out(request, compiler, &fault, error);
        if (status || !fault) return status;
        zli_log(ZL_LOG_WARNING, "%s", fault);
        if (!first_fault) first_fault = fault;
        zli_request_push(request, &request->passed_over, compiler->path);
        ZLI_VECTOR_FREE(&compiler->headers);
        if (outcome) zli_outcome_free(outcome);
    }
}

/* When both reject the source, this only chooses whose words are shown. NVRTC's hide the real cause if it
 * stopped at a header of the system's, and clang's do if it stopped at one of CUDA's headers. */
static bool explains_better(const char *next_log, const char *nvrtc_log) {
    return strstr(nvrtc_log, "open source file") && !strstr(next_log, "file not found");
}

// NVRTC has only a part of the C and C++ libraries, and takes little host code.
static zl_status try_next_compiler(zli_request *request, zli_compiler *compiler, zli_outcome *outcome,
                                   zl_compilation *made, zl_error **error) {
    zli_compiler next;
    zli_outcome next_outcome = {0};
    zl_error *failure = NULL;
    zl_status status = use_working_compiler(request, ZLI_NVCC, &next, &next_outcome, made, &failure);
    bool better = !status && (next_outcome.accepted || explains_better(zli_text_string(&next_outcome.log),
                                                                       zli_text_string(&outcome->log)));
    zli_outcome_free(better ? outcome : &next_outcome);
    ZLI_VECTOR_FREE(better ? &compiler->headers : &next.headers);
    if (better) {
        *compiler = next;
        *outcome = next_outcome;
    }
    // If there is no next one, or it cannot run, NVRTC's rejection stands.
    if (status && status != ZL_ERROR_UNSUPPORTED)
        zli_log(ZL_LOG_WARNING, "the compiler after NVRTC could not run: %s", zl_error_message(failure));
    zl_error_free(failure);
    return status == ZL_ERROR_MEMORY ? zli_out_of_memory(error) : ZL_OK;
}

static bool shares_first_error(const char *earlier_log, const zli_outcome *outcome) {
    const char *log = zli_text_string(&outcome->log), *marker = strstr(log, "): error"), *line = marker;
    if (!marker) return true;
    while (line > log && line[-1] != '\n') line--;
    return zli_find_bytes(earlier_log, strlen(earlier_log), line, strcspn(line, "\n"));
}

/* Takes out host code for NVRTC, or rewrites nvcc's dialect for clang. It comes last, since a template kernel
 * that only host code launches is then not instantiated. */
static zl_status try_rewritten(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                               zl_compilation *made, zl_error **error) {
    bool (*rewrite)(zli_request *, const char *) =
        compiler->kind == ZLI_NVRTC ? zli_host_code_remove : zli_dialect_rewrite;
    zl_status status = ZL_OK;
    const char *first_log = NULL;
    for (int round = 0; !status && !outcome->accepted && round < MOST_REWRITES; round++) {
        if (!rewrite(request, zli_text_string(&outcome->log))) break;
        zli_log(ZL_LOG_DEBUG, "%s: compiling again, with what %s rejects rewritten", request->name,
                zli_compiler_name(compiler->kind));
        if (!round) first_log = zli_request_format(request, "%s", outcome->log.data);
        zli_outcome_free(outcome);
        status = compile_with(request, compiler, outcome, made, error);
    }
    // A kernel may have needed what was taken out, such as a struct with a mistake in it.
    if (!status && !outcome->accepted && first_log && !shares_first_error(first_log, outcome)) {
        zli_outcome_free(outcome);
        zli_text_add(&outcome->log, first_log);
    }
    return status;
}

static zl_status compile(zli_request *request, zl_compilation *made, zl_error **error) {
    zli_compiler compiler;
    zli_outcome outcome = {0};
    zl_status status = use_working_compiler(request, ZLI_NVRTC, &compiler, &outcome, made, error);
    if (!status && !outcome.accepted && !zli_compiler_is_chosen(request) && compiler.kind == ZLI_NVRTC)
        status = try_next_compiler(request, &compiler, &outcome, made, error);
    if (!status && !outcome.accepted && compiler.kind != ZLI_NVCC)
        status = try_rewritten(request, &compiler, &outcome, made, error);
    if (!status && !outcome.accepted)
        status = request->out_of_memory
                     ? zli_out_of_memory(error)
                     : zli_source_rejected(request, &compiler, zli_text_string(&outcome.log), error);
    zli_outcome_free(&outcome);
    ZLI_VECTOR_FREE(&compiler.headers);
    return status;
}

static zl_status compile_text(const char *path, const char *text, size_t size,
                              const zl_source_options *options, zl_compilation **compilation,
                              zl_error **error) {
    zl_compilation *made = zli_calloc(1, sizeof *made);
    if (!made) return zli_out_of_memory(error);
    zli_compiling stretch = zli_compiling_begin();
    zli_request request;
    zl_status status = zli_request_start(&request, options, error);
    if (!status) status = zli_request_set_source(&request, path, text, size, error);
    if (!status) status = compile(&request, made, error);
    zli_request_free(&request);
    zli_compiling_end(stretch, "compile CUDA C++", NULL);
    if (status) zl_compilation_free(made);
    *compilation = status ? NULL : made;
    return status;
}

zl_status zl_source_compile(const char *text, size_t size, const zl_source_options *options,
                            zl_compilation **compilation, zl_error **error) {
    if (compilation) *compilation = NULL;
    if (!text || !compilation)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the source or the place for the result is NULL");
    return compile_text(NULL, text, size, options, compilation, error);
}

zl_status zl_source_compile_file(const char *path, const zl_source_options *options,
                                 zl_compilation **compilation, zl_error **error) {
    if (compilation) *compilation = NULL;
    if (!path || !compilation)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the path or the place for the result is NULL");
    zli_text text = {0};
    zl_status status = zli_file_read(path, ZLI_LARGEST_SOURCE_BYTES, &text, error);
    if (!status) status = compile_text(path, zli_text_string(&text), text.size, options, compilation, error);
    zli_text_free(&text);
    return status;
}

zl_status zl_source_compiler(const zl_source_options *options, zl_bytes **description, zl_error **error) {
    if (!description) return zli_fail(error, ZL_ERROR_ARGUMENT, "the place for the result is NULL");
    *description = NULL;
    zli_request request;
    zli_compiler compiler = {0};
    zl_status status = zli_request_start(&request, options, error);
    request.options.uncached = true;
    if (!status) status = use_working_compiler(&request, ZLI_NVRTC, &compiler, NULL, NULL, error);
    if (!status) {
        zli_text text = {0};
        zli_text_format(&text, "%s %s (%s)", zli_compiler_name(compiler.kind), compiler.version,
                        compiler.path);
        status = zli_text_finish(&text, description, error);
    }
    ZLI_VECTOR_FREE(&compiler.headers);
    zli_request_free(&request);
    return status;
}

const char *zl_compilation_ptx(const zl_compilation *compilation) {
    return compilation ? part(compilation, PART_PTX) : "";
}

const char *zl_compilation_warnings(const zl_compilation *compilation) {
    return compilation ? part(compilation, PART_WARNINGS) : "";
}

const char *zl_compilation_lowered_name(const zl_compilation *compilation, size_t index) {
    return index < SIZE_MAX - PART_FIRST_NAME ? part(compilation, PART_FIRST_NAME + index) : NULL;
}

const char *zl_compilation_input(const zl_compilation *compilation, size_t index) {
    return compilation && index < compilation->inputs.count ? compilation->inputs.items[index] : NULL;
}

bool zl_compilation_was_cached(const zl_compilation *compilation) {
    return compilation && compilation->was_cached;
}

void zl_compilation_free(zl_compilation *compilation) {
    if (!compilation) return;
    empty_compilation(compilation);
    free(compilation);
}
