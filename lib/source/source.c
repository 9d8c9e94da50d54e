// The public calls: chooses a compiler, asks the cache, compiles, and keeps the result.
#include "source/source.h"

#include "cache/cache.h"
#include "support/file.h"
#include "support/log.h"
#include "support/memory.h"

enum { PART_PTX, PART_WARNINGS, PART_FIRST_NAME };

struct zl_compilation {
    zli_text parts; // Each ends with a NUL. This is also the cache's entry.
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

// NVRTC has no C or C++ library and takes no host code, both of which most .cu files have.
static bool needs_whole_compiler(const zli_compiler *compiler, const char *log) {
    return compiler->kind == ZLI_NVRTC && (strstr(log, "open source file") || strstr(log, "JIT mode"));
}

// If the outcome is not accepted, it is the caller's to report.
static zl_status compile_with(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                              zl_compilation *made, zl_error **error) {
    zli_hash key, key_afterwards;
    bool cached = !request->options.uncached && zli_source_key(request, compiler, &key);
    outcome->accepted = made->was_cached = cached && zli_cache_get(key, &made->parts) &&
                                           part(made, PART_WARNINGS + request->options.name_expression_count);
    zli_log(ZL_LOG_INFO, "%s: %s %s %s", request->name,
            made->was_cached ? "in the cache, from" : "compiling with", zli_compiler_name(compiler->kind),
            compiler->version);
    if (made->was_cached) return ZL_OK;

    zli_text_free(&made->parts);
    zl_status status = zli_compile_with_notes(request, compiler, outcome, error);
    if (!status &&
        (request->out_of_memory || outcome->ptx.failed || outcome->log.failed || outcome->names.failed))
        status = zli_out_of_memory(error);
    if (status || !outcome->accepted) return status;
    status = keep_outcome(outcome, made, error);
    // A header that was saved during the compilation must not leave its PTX under the old key.
    if (!status && cached && zli_source_key(request, compiler, &key_afterwards) &&
        !memcmp(&key, &key_afterwards, sizeof key))
        zli_cache_put(key, made->parts.data, made->parts.size);
    return status;
}

// Replaces the compiler and its outcome with the next one's, unless that lacks a header too: clang has none
// of CUDA's, and its complaint about them would hide the real cause.
static zl_status try_next_compiler(zli_request *request, zli_compiler *compiler, zli_outcome *outcome,
                                   zl_compilation *made, zl_error **error) {
    zli_compiler next;
    zli_outcome next_outcome = {0};
    bool found = !zli_compiler_find(request, ZLI_NVCC, &next, NULL);
    zl_status status = found ? compile_with(request, &next, &next_outcome, made, error) : ZL_OK;
    bool better =
        found && (next_outcome.accepted || !strstr(zli_text_string(&next_outcome.log), "file not found"));
    zli_outcome_free(better ? outcome : &next_outcome);
    ZLI_VECTOR_FREE(better ? &compiler->headers : &next.headers);
    if (better) {
        *compiler = next;
        *outcome = next_outcome;
    }
    return status;
}

static zl_status compile(zli_request *request, zl_compilation *made, zl_error **error) {
    zli_compiler compiler;
    zli_outcome outcome = {0};
    zl_status status = zli_compiler_find(request, ZLI_NVRTC, &compiler, error);
    if (!status) status = compile_with(request, &compiler, &outcome, made, error);
    if (!status && !outcome.accepted && !zli_compiler_is_chosen(request) &&
        needs_whole_compiler(&compiler, zli_text_string(&outcome.log)))
        status = try_next_compiler(request, &compiler, &outcome, made, error);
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
    zli_request request;
    zl_status status = zli_request_start(&request, options, error);
    if (!status) status = zli_request_set_source(&request, path, text, size, error);
    if (!status) status = compile(&request, made, error);
    zli_request_free(&request);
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
    if (!status) status = zli_compiler_find(&request, ZLI_NVRTC, &compiler, error);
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

bool zl_compilation_was_cached(const zl_compilation *compilation) {
    return compilation && compilation->was_cached;
}

void zl_compilation_free(zl_compilation *compilation) {
    if (!compilation) return;
    zli_text_free(&compilation->parts);
    free(compilation);
}
