// Compiles through nvcc or clang, on files in a temporary folder.
#include "source/inputs.h"

#include "os/environment.h"
#include "os/folder.h"
#include "source/supplied.h"
#include "support/file.h"
#include "support/memory.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

enum { LARGEST_PTX_BYTES = INT_MAX, FOLDER_DEPTH = 12 };

#define NAME_MARKER "zl_name_expression_"
#define SOURCE_FILE "zl-source.cu"
#define PRELUDE_FILE "zl-prelude.cuh"
#define PTX_FILE "zl-source.ptx"
#define RULE_FILE "zl-source.d"

typedef struct job {
    zli_request *request;
    const zli_compiler *compiler;
    const char *root;   // The private folder.
    const char *folder; // Deep inside it, so that #include "../x.h" does not find what others put in /tmp.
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
    char real[ZLI_PATH_BYTES];
    const char *link =
        zli_request_format(work->request, "%s/path%zu.link", work->folder, work->aliases.count);
    if (zli_path_resolve(path, real)) work->request->out_of_memory |= zli_path_link(real, link) == ENOMEM;
    zli_request_push(work->request, &work->aliases, link);
    zli_request_push(work->request, &work->aliases, path);
    return link;
}

static void add_nvcc_arguments(job *work) {
    zli_request *request = work->request;
    add(work, "-ptx");
    add(work,
        zli_request_format(request, "-Xcompiler=-Xpreprocessor,-v,-MD,-MF,%s", in_folder(work, RULE_FILE)));
    add(work, "-Wno-deprecated-gpu-targets");
    add(work, zli_request_format(request, "-arch=compute_%s", request->architecture));
    add(work, zli_request_format(request, "-Xcompiler=-iquote,%s", plain_path(work, request->folder)));
    for (size_t i = 0; i < request->include_paths.count; i++)
        add(work, zli_request_format(request, "-I%s", plain_path(work, request->include_paths.items[i])));
    add(work, zli_request_format(request, "-I%s", work->folder));
}

// Any toolkit is ignored, so that clang behaves the same on every machine, and zl's headers stand in for it.
static void add_clang_arguments(job *work) {
    static const char *const fixed[] = {"-x",
                                        "cuda",
                                        "--cuda-device-only",
                                        "-nocudainc",
                                        "-nocudalib",
                                        "-Xclang",
                                        "-v",
                                        "-S",
                                        "-O3",
                                        "-std=c++17",
                                        "-Wno-unknown-cuda-version",
                                        "-Wno-c++11-narrowing", // These three are errors in clang alone.
                                        "-Wno-register",
                                        "-Wno-reserved-user-defined-literal",
                                        "-fno-color-diagnostics",
                                        "-fno-crash-diagnostics",
                                        "-Xclang",
                                        "-target-feature",
                                        "-Xclang"};
    zli_request *request = work->request;
    for (size_t i = 0; i < ZLI_COUNT(fixed); i++) add(work, fixed[i]);
    long architecture = strtol(request->architecture, NULL, 10);
    add(work, architecture <= 86 ? "+ptx71" : architecture <= 90 ? "+ptx80" : "+ptx88");
    add(work, "-Xclang"); // A lane may pass on a value that it never set, as nvcc allows.
    add(work, strtol(work->compiler->version, NULL, 10) == 14 ? "-disable-noundef-analysis"
                                                              : "-no-enable-noundef-analysis");
    add(work, "-MD");
    add(work, zli_request_format(request, "-MF%s", in_folder(work, RULE_FILE)));
    add(work, zli_request_format(request, "--cuda-gpu-arch=sm_%s", request->architecture));
    add(work, zli_request_format(request, "--cuda-path=%s", work->folder));
    add(work, zli_request_format(request, "-iquote%s", request->folder));
    for (size_t i = 0; i < request->include_paths.count; i++)
        add(work, zli_request_format(request, "-I%s", request->include_paths.items[i]));
    add(work, zli_request_format(request, "-isystem%s", work->folder));
    add(work, "-include");
    add(work, in_folder(work, PRELUDE_FILE));
}

static void add_arguments(job *work, bool is_dry_run) {
    bool is_nvcc = work->compiler->kind == ZLI_NVCC;
    add(work, work->compiler->path);
    if (is_dry_run) add(work, is_nvcc ? "-dryrun" : "-###");
    (is_nvcc ? add_nvcc_arguments : add_clang_arguments)(work);
    zli_request_add_flags(work->request, work->compiler->kind, &work->arguments);
    add(work, in_folder(work, SOURCE_FILE));
    add(work, "-o");
    add(work, in_folder(work, PTX_FILE));
    add(work, NULL);
}

static zl_status write_headers(job *work, zl_error **error) {
    zl_status status = ZL_OK;
    // Otherwise only the prelude's own headers are needed, and each file takes time to write.
    bool may_include = work->request->flags.count || work->request->has_implicit_header ||
                       strstr(work->request->source, "include");
    const zli_supplied *each;
    for (size_t cursor = 0; !status && (each = zli_supplied_next(work->compiler->kind, &cursor));) {
        if (!may_include && !zli_starts_with(each->name, "zl-") && strcmp(each->name, "cuda_runtime.h"))
            continue;
        // If that fails for a reason other than that it is there, so does the write.
        if (strchr(each->name, '/'))
            zli_folder_make(in_folder(work, zli_request_folder_of(work->request, each->name)));
        status = work->request->out_of_memory ? zli_out_of_memory(error)
                                              : write_in_folder(work, each->name, each->text, error);
    }
    if (status || work->compiler->kind != ZLI_CLANG) return status;
    return write_in_folder(work, PRELUDE_FILE, zli_supplied_prelude(work->request), error);
}

// A variable that points to each named kernel instantiates it, and the PTX then spells out its symbol.
static zl_status write_source(job *work, zl_error **error) {
    const zl_source_options *options = &work->request->options;
    zli_text text = {0};
    zli_text_format(&text, "%s#line 1 \"name expression\"\n", work->request->text);
    for (size_t i = 0; i < options->name_expression_count; i++)
        zli_text_format(&text, "__device__ const void *" NAME_MARKER "%zu = (const void *)(%s);\n", i,
                        options->name_expressions[i]);
    zl_status status =
        text.failed ? zli_out_of_memory(error) : write_in_folder(work, SOURCE_FILE, text.data, error);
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

// Gives the path that the caller knows, or NULL for a file of zl's own.
static const char *outside_path(job *work, const char *path) {
    for (size_t i = 0; i + 1 < work->aliases.count; i += 2)
        if (zli_starts_with(path, work->aliases.items[i]))
            return zli_request_format(work->request, "%s%s", work->aliases.items[i + 1],
                                      path + strlen(work->aliases.items[i]));
    return zli_starts_with(path, work->root) && !strstr(path, "/../") ? NULL : path;
}

static void move_paths(job *work, zli_words *from, zli_words *to) {
    for (size_t i = 0; to && i < from->count; i++) {
        const char *path = outside_path(work, from->items[i]);
        if (path) zli_request_push(work->request, to, path);
    }
    ZLI_VECTOR_FREE(from);
}

static void take_reports(job *work, zli_outcome *outcome) {
    zli_inputs *inputs = outcome->accepted ? work->request->inputs : NULL;
    zli_words folders = {0}, files = {0};
    zli_text rule = {0};
    zli_report_take_folders(work->request, &outcome->log, &folders);
    if (inputs)
        inputs->is_unsure |=
            !folders.count ||
            zli_file_read(in_folder(work, RULE_FILE), ZLI_LARGEST_SOURCE_BYTES, &rule, NULL) ||
            !zli_report_read_rule(work->request, zli_text_string(&rule), &files);
    move_paths(work, &folders, inputs ? &inputs->folders : NULL);
    move_paths(work, &files, inputs ? &inputs->read : NULL);
    zli_text_free(&rule);
}

static zl_status read_results(job *work, zli_outcome *outcome, zl_error **error) {
    const char *path = in_folder(work, PTX_FILE);
    const zl_source_options *options = &work->request->options;
    outcome->accepted = outcome->accepted && zli_path_exists(path);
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
    take_reports(work, outcome);
    restore_paths(work, outcome);
    return status;
}

static zl_status run(job *work, zli_text *output, bool *succeeded, zl_error **error) {
    if (work->request->out_of_memory) return zli_out_of_memory(error);
    return zli_compiler_run(work->arguments.items, work->folder, output, succeeded, error);
}

// Where others may rename a folder, they can put their own in its place.
static bool can_hold_private_folder(const char *path) {
    zli_file_facts facts;
    if (!path || *path != '/' || !is_plain(path)) return false;
    return !zli_path_examine(path, &facts) ||
           facts.guards_entries; // If it is absent, that is the error to give.
}

// Finish the job after a failure too.
static zl_status start_job(job *work, zl_error **error) {
    char root[ZLI_PATH_BYTES];
    const char *parent = zli_trusted_setting("TMPDIR");
    snprintf(root, sizeof root, "%s/zl-XXXXXX", can_hold_private_folder(parent) ? parent : "/tmp");
    char *kept = zli_arena_copy(&work->request->arena, root, strlen(root));
    if (!kept) return zli_out_of_memory(error);
    int number = zli_folder_make_unique(kept);
    if (!number) work->root = work->folder = kept;
    for (int depth = 0; !number && depth < FOLDER_DEPTH; depth++) {
        work->folder = in_folder(work, "_");
        if (!*work->folder) return zli_out_of_memory(error);
        number = zli_folder_make(work->folder);
    }
    if (!number) return ZL_OK;
    return zli_hint(error, zli_file_fail("make the folder", kept, number, error),
                    "set TMPDIR to a folder that can be written");
}

static void finish_job(job *work) {
    if (work->root) zli_folder_remove(work->root);
    ZLI_VECTOR_FREE(&work->arguments);
    ZLI_VECTOR_FREE(&work->aliases);
}

zl_status zli_spawned_compile(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                              zl_error **error) {
    job work = {request, .compiler = compiler};
    zl_status status = start_job(&work, error);
    if (!status) add_arguments(&work, false);
    if (!status) status = write_headers(&work, error);
    if (!status) status = write_source(&work, error);
    if (!status) status = run(&work, &outcome->log, &outcome->accepted, error);
    if (!status) status = read_results(&work, outcome, error);
    finish_job(&work);
    return status;
}

static void remove_digits_after(zli_text *text, const char *marker) {
    for (char *at = text->data; at && (at = strstr(at, marker));) {
        at += strlen(marker);
        size_t length = strspn(at, "0123456789abcdef");
        memmove(at, at + length, strlen(at + length) + 1);
        text->size -= length;
    }
}

const char *zli_spawned_dry_run(zli_request *request, const zli_compiler *compiler) {
    job work = {request, .compiler = compiler};
    zli_text output = {0};
    bool ran = false;
    zl_status status = start_job(&work, NULL);
    if (!status) add_arguments(&work, true);
    if (!status) status = write_in_folder(&work, SOURCE_FILE, "", NULL);
    if (!status) status = run(&work, &output, &ran, NULL);
    ran = ran && !status && strstr(zli_text_string(&output), compiler->kind == ZLI_NVCC ? "cicc" : "-cc1");
    if (ran) replace_all(&output, work.root, "/dev/null");
    remove_digits_after(&output, "tmpxft_");
    remove_digits_after(&output, "-cuid=");
    const char *commands = ran && !output.failed ? zli_request_format(request, "%s", output.data) : NULL;
    zli_text_free(&output);
    finish_job(&work);
    return commands;
}
