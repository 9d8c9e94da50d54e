// Compiles through nvcc or clang, on files in a temporary folder.
#include "source/source.h"

#include "source/prelude.h"
#include "support/file.h"
#include "support/memory.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_PTX_BYTES = INT_MAX, OPEN_FOLDERS = 8 };

#define NAME_MARKER "zl_name_expression_"

typedef struct job {
    zli_request *request;
    const char *folder;
    zli_words arguments;
    zli_words aliases; // Pairs: a link in the folder, and the path that it stands for.
} job;

static void add(job *work, const char *argument) {
    zli_request_push(work->request, &work->arguments, argument);
}

static const char *in_folder(job *work, const char *name) {
    return zli_request_format(work->request, "%s/%s", work->folder, name);
}

static zl_status write_in_folder(job *work, const char *name, const char *text, zl_error **error) {
    const char *path = in_folder(work, name);
    return *path ? zli_file_write(path, text, strlen(text), error) : zli_out_of_memory(error);
}

// nvcc splits its arguments at commas and hands them to a shell, so it only ever sees paths like these.
static bool is_plain(const char *path) {
    return *path != '-' &&
           !path[strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./")];
}

// A path that does not exist gets no link, and then no header is found under it, as it should be.
static const char *plain_path(job *work, const char *path) {
    if (is_plain(path)) return path;
    char real[PATH_MAX];
    const char *link =
        zli_request_format(work->request, "%s/path%zu.link", work->folder, work->aliases.count);
    if (realpath(path, real) && symlink(real, link) != 0) work->request->out_of_memory |= errno == ENOMEM;
    zli_request_push(work->request, &work->aliases, link);
    zli_request_push(work->request, &work->aliases, path);
    return link;
}

static void add_nvcc_arguments(job *work) {
    zli_request *request = work->request;
    add(work, "-ptx");
    add(work, "-Wno-deprecated-gpu-targets");
    add(work, zli_request_format(request, "-arch=compute_%s", request->architecture));
    add(work, zli_request_format(request, "-Xcompiler=-iquote,%s", plain_path(work, request->folder)));
    for (size_t i = 0; i < request->include_paths.count; i++)
        add(work, zli_request_format(request, "-I%s", plain_path(work, request->include_paths.items[i])));
}

// Any toolkit is ignored, so that clang behaves the same on every machine, and the prelude stands in for it.
static zl_status add_clang_arguments(job *work, zl_error **error) {
    static const char *const fixed[] = {
        "-x",
        "cuda",
        "--cuda-device-only",
        "-nocudainc",
        "-nocudalib",
        "-Xclang", // A lane may pass on a value that it never set, as nvcc allows.
        "-no-enable-noundef-analysis",
        "-S",
        "-O3",
        "-std=c++17",
        "-Wno-unknown-cuda-version",
        "-fno-color-diagnostics",
        "-fno-crash-diagnostics",
        "-Xclang",
        "-target-feature",
        "-Xclang"};
    static const char *const empty_headers[] = {"cuda.h", "cuda_runtime.h", "device_launch_parameters.h"};
    zli_request *request = work->request;
    for (size_t i = 0; i < ZLI_COUNT(fixed); i++) add(work, fixed[i]);
    long architecture = strtol(request->architecture, NULL, 10);
    add(work, architecture <= 86 ? "+ptx71" : architecture <= 90 ? "+ptx80" : "+ptx88");
    add(work, zli_request_format(request, "--cuda-gpu-arch=sm_%s", request->architecture));
    add(work, zli_request_format(request, "--cuda-path=%s", work->folder));
    add(work, zli_request_format(request, "-iquote%s", request->folder));
    for (size_t i = 0; i < request->include_paths.count; i++)
        add(work, zli_request_format(request, "-I%s", request->include_paths.items[i]));
    add(work, zli_request_format(request, "-isystem%s", work->folder));
    add(work, "-include");
    add(work, in_folder(work, "zl-prelude.cuh"));
    zl_status status = write_in_folder(work, "zl-prelude.cuh", zli_prelude, error);
    for (size_t i = 0; !status && i < ZLI_COUNT(empty_headers); i++)
        status = write_in_folder(work, empty_headers[i], "", error);
    return status;
}

// A variable that points to each named kernel instantiates it, and the PTX then spells out its symbol.
static zl_status write_source(job *work, const char *path, zl_error **error) {
    const zl_source_options *options = &work->request->options;
    zli_text text = {0};
    zli_text_format(&text, "%s#line 1 \"name expression\"\n", work->request->text);
    for (size_t i = 0; i < options->name_expression_count; i++)
        zli_text_format(&text, "__device__ const void *" NAME_MARKER "%zu = (const void *)(%s);\n", i,
                        options->name_expressions[i]);
    zl_status status =
        text.failed ? zli_out_of_memory(error) : zli_file_write(path, text.data, text.size, error);
    zli_text_free(&text);
    return status;
}

// Reads `... marker = symbol;` or `= generic(symbol);`, and blanks that line.
static bool take_name(job *work, size_t index, zli_outcome *outcome) {
    const char *marker = zli_request_format(work->request, " " NAME_MARKER "%zu = ", index);
    char *start = *marker ? strstr(outcome->ptx.data, marker) : NULL;
    if (!start) return false;
    const char *symbol = start + strlen(marker);
    if (zli_starts_with(symbol, "generic(")) symbol += strlen("generic(");
    zli_text_append(&outcome->names, symbol, strcspn(symbol, ");\n"));
    zli_text_append(&outcome->names, NULL, 1);
    while (start > outcome->ptx.data && start[-1] != '\n') start--;
    memset(start, ' ', strcspn(start, "\n"));
    return !strchr("0123456789{", *symbol);
}

static void replace_all(zli_text *text, const char *old, const char *new) {
    if (!*old || !strstr(zli_text_string(text), old)) return;
    zli_text changed = {.failed = text->failed};
    const char *rest = text->data;
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old)) {
        zli_text_append(&changed, rest, (size_t)(at - rest));
        zli_text_add(&changed, new);
    }
    zli_text_add(&changed, rest);
    zli_text_free(text);
    *text = changed;
}

// The temporary folder is gone by the time that anyone reads the messages or the PTX's .file lines.
static void restore_paths(job *work, zli_outcome *outcome) {
    for (size_t i = 0; i + 1 < work->aliases.count; i += 2) {
        const char *link = work->aliases.items[i], *path = work->aliases.items[i + 1];
        replace_all(&outcome->log, link, path);
        if (!strpbrk(path, "\"\\\r\n")) replace_all(&outcome->ptx, link, path);
    }
    replace_all(&outcome->log, in_folder(work, ""), "");
    replace_all(&outcome->ptx, in_folder(work, ""), "");
}

static zl_status read_results(job *work, const char *path, zli_outcome *outcome, zl_error **error) {
    const zl_source_options *options = &work->request->options;
    outcome->accepted = outcome->accepted && access(path, F_OK) == 0;
    zl_status status =
        outcome->accepted ? zli_file_read(path, LARGEST_PTX_BYTES, &outcome->ptx, error) : ZL_OK;
    outcome->accepted = outcome->accepted && !status && outcome->ptx.size;
    for (size_t i = 0; outcome->accepted && i < options->name_expression_count; i++) {
        outcome->accepted = take_name(work, i, outcome);
        if (!outcome->accepted)
            zli_text_format(
                &outcome->log,
                "name expression:%zu: error: \"%s\" is not the address of a kernel or a variable\n", i + 1,
                options->name_expressions[i]);
    }
    restore_paths(work, outcome);
    return status;
}

static zl_status compile(job *work, const zli_compiler *compiler, zli_outcome *outcome, zl_error **error) {
    const char *source = in_folder(work, "zl-source.cu"), *ptx = in_folder(work, "zl-source.ptx");
    zl_status status = ZL_OK;
    add(work, compiler->path);
    if (compiler->kind == ZLI_NVCC)
        add_nvcc_arguments(work);
    else
        status = add_clang_arguments(work, error);
    zli_request_add_flags(work->request, compiler->kind, &work->arguments);
    const char *const last[] = {source, "-o", ptx, NULL};
    for (size_t i = 0; i < ZLI_COUNT(last); i++) add(work, last[i]);
    if (!status && work->request->out_of_memory) return zli_out_of_memory(error);
    if (!status) status = write_source(work, source, error);
    if (!status)
        status =
            zli_process_run(work->arguments.items, work->folder, &outcome->log, &outcome->accepted, error);
    return status ? status : read_results(work, ptx, outcome, error);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

zl_status zli_spawned_compile(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                              zl_error **error) {
    char folder[PATH_MAX], buffer[128];
    const char *parent = secure_getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/zl-XXXXXX",
             parent && *parent == '/' && is_plain(parent) ? parent : "/tmp");
    if (!mkdtemp(folder))
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_IO, "cannot make the folder %s: %s", folder,
                                 strerror_r(errno, buffer, sizeof buffer)),
                        "set TMPDIR to a folder that can be written");
    job work = {request, .folder = folder};
    zl_status status = compile(&work, compiler, outcome, error);
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    ZLI_VECTOR_FREE(&work.arguments);
    ZLI_VECTOR_FREE(&work.aliases);
    return status;
}
