// Compiles through NVIDIA's NVRTC, which is opened at run time.
#include "source/supplied.h"

#include "os/library.h"
#include "os/path.h"

typedef struct nvrtc_program *program;
enum { NVRTC_OK = 0, NVRTC_OUT_OF_MEMORY = 1 };

#define NVRTC_FUNCTIONS(X)                                                                                   \
    X(int, Version, (int *, int *))                                                                          \
    X(const char *, GetErrorString, (int))                                                                   \
    X(int, CreateProgram,                                                                                    \
      (program *, const char *, const char *, int, const char *const *, const char *const *))                \
    X(int, DestroyProgram, (program *))                                                                      \
    X(int, AddNameExpression, (program, const char *))                                                       \
    X(int, CompileProgram, (program, int, const char *const *))                                              \
    X(int, GetLoweredName, (program, const char *, const char **))                                           \
    X(int, GetProgramLogSize, (program, size_t *))                                                           \
    X(int, GetProgramLog, (program, char *))                                                                 \
    X(int, GetPTXSize, (program, size_t *))                                                                  \
    X(int, GetPTX, (program, char *))

typedef struct functions {
#define DECLARE(result, name, parameters) result(*name) parameters;
    NVRTC_FUNCTIONS(DECLARE)
} functions;

static bool look_up(void *library, functions *nvrtc) {
    bool complete = true;
#define LOOK_UP(result, name, parameters)                                                                    \
    nvrtc->name = (result(*) parameters)zli_library_symbol(library, "nvrtc" #name);                          \
    complete = complete && nvrtc->name;
    NVRTC_FUNCTIONS(LOOK_UP)
    return complete;
}

// NVRTC takes long to start, so it is never closed.
const char *zli_nvrtc_open(zli_request *request, const char *name, zli_compiler *compiler) {
    zli_library_failure failure = {.reason = ""};
    void *library = *name ? zli_library_open(name, ZLI_LIBRARY_LOAD, &failure) : NULL;
    if (!library) return zli_request_format(request, "%s", failure.reason);
    functions nvrtc;
    const char *path = zli_library_path(library);
    int major = 0, minor = 0;
    if (!look_up(library, &nvrtc) || nvrtc.Version(&major, &minor)) {
        zli_library_close(library);
        return zli_request_format(request, "%s lacks NVRTC's functions", name);
    }
    *compiler = (zli_compiler){ZLI_NVRTC, path, zli_request_format(request, "%d.%d", major, minor),
                               .library = library};
    // NVRTC opens this by its name alone, which fails in a wheel unless it is loaded already.
    const char *builtins = zli_request_format(request, "%s/libnvrtc-builtins.so.%s",
                                              zli_request_folder_of(request, path), compiler->version);
    if (*builtins) zli_library_open(builtins, ZLI_LIBRARY_LOAD, NULL);
    return NULL;
}

static int fetch(program compiled, int (*get_size)(program, size_t *), int (*get)(program, char *),
                 zli_text *to) {
    size_t size = 0;
    int result = get_size(compiled, &size);
    if (result) return result;
    zli_text_append(to, NULL, size + 1);
    if (to->failed) return NVRTC_OUT_OF_MEMORY;
    result = get(compiled, to->data);
    to->size = strlen(to->data);
    return result;
}

static int compile(const functions *nvrtc, program compiled, const zl_source_options *options,
                   const zli_words *arguments, zli_outcome *outcome) {
    int result = NVRTC_OK;
    for (size_t i = 0; !result && i < options->name_expression_count; i++)
        result = nvrtc->AddNameExpression(compiled, options->name_expressions[i]);
    if (result) return result;
    result = nvrtc->CompileProgram(compiled, (int)arguments->count, arguments->items);
    int log_result = fetch(compiled, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog, &outcome->log);
    if (log_result || result) return log_result ? log_result : result;
    for (size_t i = 0; i < options->name_expression_count; i++) {
        const char *lowered = NULL;
        if ((result = nvrtc->GetLoweredName(compiled, options->name_expressions[i], &lowered))) return result;
        zli_text_append(&outcome->names, lowered, strlen(lowered) + 1);
    }
    return fetch(compiled, nvrtc->GetPTXSize, nvrtc->GetPTX, &outcome->ptx);
}

static void add_paths(zli_request *request, const zli_words *paths, zli_words *arguments) {
    for (size_t i = 0; i < paths->count; i++)
        zli_request_push(request, arguments, zli_request_format(request, "-I%s", paths->items[i]));
}

// NVRTC takes a header in memory before any file, so one that the caller has is left out.
static void list_headers(zli_request *request, zli_words *names, zli_words *texts) {
    const zli_supplied *each;
    for (size_t cursor = 0; (each = zli_supplied_next(ZLI_NVRTC, &cursor));) {
        bool is_hidden = strchr(each->name, '.') &&
                         zli_path_is_file(zli_request_format(request, "%s/%s", request->folder, each->name));
        for (size_t i = 0; !is_hidden && i < request->include_paths.count; i++)
            is_hidden = zli_path_is_file(
                zli_request_format(request, "%s/%s", request->include_paths.items[i], each->name));
        if (is_hidden) continue;
        zli_request_push(request, names, each->name);
        zli_request_push(request, texts, each->text);
    }
}

zl_status zli_nvrtc_compile(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                            zl_error **error) {
    functions nvrtc;
    look_up(compiler->library, &nvrtc);
    zli_words arguments = {0}, names = {0}, texts = {0};
    zli_request_push(request, &arguments,
                     zli_request_format(request, "-arch=compute_%s", request->architecture));
    add_paths(request, &request->include_paths, &arguments);
    add_paths(request, &compiler->headers, &arguments);
    if (request->has_implicit_header) {
        list_headers(request, &names, &texts);
        zli_request_push(request, &arguments, "--pre-include=" ZLI_IMPLICIT_HEADER);
        if (request->has_references)
            zli_request_push(request, &arguments, "--pre-include=" ZLI_REFERENCES_HEADER);
        zli_request_push(request, &arguments, "-default-device");
    }
    zli_request_add_flags(request, ZLI_NVRTC, &arguments);
    // NVRTC looks for quoted headers in the folder that the program's name has, and takes a dash for an
    // option.
    const char *name = zli_request_format(request, "%s%s/zl-source.cu", *request->folder == '-' ? "./" : "",
                                          request->folder);

    program compiled = NULL;
    int result = request->out_of_memory ? NVRTC_OUT_OF_MEMORY
                                        : nvrtc.CreateProgram(&compiled, request->text, name,
                                                              (int)names.count, texts.items, names.items);
    if (!result) result = compile(&nvrtc, compiled, &request->options, &arguments, outcome);
    if (compiled) nvrtc.DestroyProgram(&compiled);
    ZLI_VECTOR_FREE(&arguments);
    ZLI_VECTOR_FREE(&names);
    ZLI_VECTOR_FREE(&texts);
    if (result == NVRTC_OUT_OF_MEMORY) return zli_out_of_memory(error);
    outcome->accepted = !result;
    if (result && !outcome->log.size) zli_text_add(&outcome->log, nvrtc.GetErrorString(result));
    return ZL_OK;
}
