// Finds a CUDA C++ compiler, its version and its headers.
#include "source/source.h"

#include "os/environment.h"
#include "os/path.h"
#include "support/log.h"
#include "support/memory.h"

enum { NEWEST_CLANG = 30, OLDEST_CLANG = 14 };

const char *zli_compiler_name(zli_compiler_kind kind) {
    return kind == ZLI_NVRTC ? "NVRTC" : kind == ZLI_NVCC ? "nvcc" : "clang";
}

static const char *chosen_compiler(const zli_request *request) {
    const char *given = request->options.compiler;
    return given && *given ? given : zli_trusted_setting("ZL_CUDA_COMPILER");
}

bool zli_compiler_is_chosen(const zli_request *request) { return chosen_compiler(request) != NULL; }

// A toolkit that the user names is the only one looked at. NULL if the variable names none.
static const char *named_toolkit(void) {
    const char *home = zli_trusted_setting("CUDA_HOME");
    return home ? home : zli_trusted_setting("CUDA_PATH");
}

static const char *toolkit(size_t index) {
    if (named_toolkit()) return index ? NULL : named_toolkit();
    const char *const usual[] = {"/usr/local/cuda", "/opt/cuda", zli_trusted_setting("CONDA_PREFIX")};
    return index < ZLI_COUNT(usual) ? usual[index] : NULL;
}

static void add_headers_with(zli_request *request, zli_compiler *compiler, const char *folder,
                             const char *header) {
    char real[ZLI_PATH_BYTES];
    if (zli_path_exists(zli_request_format(request, "%s/%s", folder, header)) &&
        zli_path_resolve(folder, real))
        zli_request_push(request, &compiler->headers, zli_request_format(request, "%s", real));
}

// A toolkit and CUDA 13's wheels have one folder of headers. CUDA 12's wheels have one each.
static void find_headers(zli_request *request, zli_compiler *compiler) {
    static const char *const places[][2] = {
        {"../include", "cuda_fp16.h"},
        {"../include/cccl", "cuda/std"},
        {"../../cuda_runtime/include", "cuda_fp16.h"},
        {"../../cuda_cccl/include", "cuda/std"},
    };
    char real[ZLI_PATH_BYTES];
    const char *folder =
        zli_request_folder_of(request, zli_path_resolve(compiler->path, real) ? real : compiler->path);
    for (size_t i = 0; compiler->kind != ZLI_CLANG && i < ZLI_COUNT(places); i++)
        add_headers_with(request, compiler, zli_request_format(request, "%s/%s", folder, places[i][0]),
                         places[i][1]);
    if (compiler->kind == ZLI_NVRTC) return;
    zli_request_push(request, &compiler->headers, "/usr/local/include");
    zli_request_push(request, &compiler->headers, "/usr/include");
}

static bool is_passed_over(const zli_request *request, const char *path) {
    for (size_t i = 0; i < request->passed_over.count; i++)
        if (!strcmp(request->passed_over.items[i], path)) return true;
    return false;
}

static bool try_nvrtc(zli_request *request, const char *name, zli_compiler *found) {
    const char *reason = zli_nvrtc_open(request, name, found);
    if (reason) zli_log(ZL_LOG_DEBUG, "no NVRTC: %s", reason);
    return !reason && !is_passed_over(request, found->path);
}

static bool find_nvrtc(zli_request *request, zli_compiler *found) {
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                        "libnvrtc.so"};
    const char *given = request->options.nvrtc_library;
    if (!given || !*given) given = zli_trusted_setting("ZL_NVRTC_LIBRARY");
    if (given && try_nvrtc(request, given, found)) return true;
    for (size_t i = 0; i < ZLI_COUNT(names); i++) {
        if (!named_toolkit() && try_nvrtc(request, names[i], found)) return true;
        for (size_t t = 0; toolkit(t); t++)
            if (try_nvrtc(request, zli_request_format(request, "%s/lib64/%s", toolkit(t), names[i]), found) ||
                try_nvrtc(request, zli_request_format(request, "%s/lib/%s", toolkit(t), names[i]), found))
                return true;
    }
    return false;
}

// What a program is comes from what it says of itself, not from its name.
static bool try_program(zli_request *request, const char *path, zli_compiler *found) {
    if (is_passed_over(request, path) || !zli_path_is_program(path)) return false;
    zli_text output = {0};
    bool ran = false;
    zl_status status = zli_compiler_run((const char *[]){path, "--version", NULL}, NULL, &output, &ran, NULL);
    request->out_of_memory |= status == ZL_ERROR_MEMORY;
    const char *nvcc = strstr(zli_text_string(&output), "Cuda compilation tools");
    const char *version = nvcc ? strstr(nvcc, ", V") : strstr(zli_text_string(&output), "clang version ");
    ran = ran && !status && version;
    if (ran) {
        version += strlen(nvcc ? ", V" : "clang version ");
        *found = (zli_compiler){
            nvcc ? ZLI_NVCC : ZLI_CLANG, path,
            .version = zli_request_format(request, "%.*s", (int)strcspn(version, " \r\n"), version)};
    }
    zli_text_free(&output);
    return ran;
}

static bool search_path(zli_request *request, const char *name, zli_compiler *found) {
    for (const char *rest = zli_program_folders(); *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        if (length && try_program(request, zli_request_format(request, "%.*s/%s", length, rest, name), found))
            return true;
        rest += length;
    }
    return false;
}

static bool find_kind(zli_request *request, zli_compiler_kind kind, zli_compiler *found) {
    if (kind == ZLI_NVRTC) return find_nvrtc(request, found);
    if (kind == ZLI_NVCC) {
        for (size_t t = 0; toolkit(t); t++)
            if (try_program(request, zli_request_format(request, "%s/bin/nvcc", toolkit(t)), found))
                return true;
        return search_path(request, "nvcc", found);
    }
    for (int release = NEWEST_CLANG; release >= OLDEST_CLANG; release--)
        if (search_path(request, zli_request_format(request, "clang-%d", release), found)) return true;
    return search_path(request, "clang", found);
}

static zl_status find_chosen(zli_request *request, const char *name, zli_compiler *found, zl_error **error) {
    for (zli_compiler_kind kind = ZLI_NVRTC; kind < ZLI_COMPILER_KINDS; kind++) {
        if (!zli_equals_ignoring_case(name, zli_compiler_name(kind))) continue;
        if (find_kind(request, kind, found)) return ZL_OK;
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_UNSUPPORTED, "%s was asked for, and is not on this machine",
                                 zli_compiler_name(kind)),
                        "give its path, or %s", ZLI_INSTALL_ADVICE);
    }
    const char *reason = "it is not a program, or is neither nvcc nor clang";
    if (strstr(zli_path_name(name), "libnvrtc"))
        reason = zli_nvrtc_open(request, name, found);
    else if (strchr(name, '/') ? try_program(request, name, found) : search_path(request, name, found))
        reason = NULL;
    if (!reason && is_passed_over(request, found->path)) reason = "it does not work";
    if (!reason) return ZL_OK;
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_UNSUPPORTED, "cannot use \"%s\" to compile CUDA C++: %s", name, reason),
        "the compiler is nvrtc, nvcc or clang, or the path of one of them");
}

zl_status zli_compiler_find(zli_request *request, zli_compiler_kind first, zli_compiler *found,
                            zl_error **error) {
    *found = (zli_compiler){0};
    const char *chosen = chosen_compiler(request);
    zl_error *reason = NULL;
    zl_status status = chosen ? find_chosen(request, chosen, found, &reason) : ZL_ERROR_UNSUPPORTED;
    for (zli_compiler_kind kind = first; !chosen && status && kind < ZLI_COMPILER_KINDS; kind++)
        if (find_kind(request, kind, found)) status = ZL_OK;
    if (!status) find_headers(request, found);
    if (request->out_of_memory || !error) {
        zl_error_free(reason);
        return request->out_of_memory ? zli_out_of_memory(error) : status;
    }
    if (reason) *error = reason;
    if (reason || !status) return status;
    return zli_hint(
        error,
        zli_fail(error, status, "there is no CUDA C++ compiler: NVRTC, nvcc and clang were looked for"), "%s",
        ZLI_INSTALL_ADVICE);
}
