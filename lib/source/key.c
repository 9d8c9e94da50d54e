// The cache's key for a compilation: the text, the options, the compiler and its environment.
#include "source/inputs.h"

#include "os/environment.h"
#include "os/folder.h"
#include "os/text.h"
#include "source/supplied.h"
#include "support/memory.h"

// nvcc takes each variable of its profile from the environment, so the names are matched loosely.
static bool is_for_compilers(const char *variable) {
    static const char *const parts[] = {"INCLUDE", "CPATH", "_FLAGS", "NVCC",   "NVVM", "NVRTC",
                                        "CICC",    "CCC_",  "CLANG",  "CUDAFE", "GCC_", "COMPILER_PATH"};
    size_t length = strcspn(variable, "=");
    for (size_t i = 0; !zli_starts_with(variable, "ZL_") && i < ZLI_COUNT(parts); i++)
        if (zli_find_bytes(variable, length, parts[i], strlen(parts[i]))) return true;
    return false;
}

// Gives whether any such variable is set. Their order does not count.
static bool hash_environment(zli_hash *key) {
    zli_hash sum = {0};
    for (const char *const *each = zli_environment(); *each; each++) {
        zli_hash one = {0};
        if (is_for_compilers(*each)) zli_hash_add_string(&one, *each);
        sum.low += one.low;
        sum.high += one.high;
    }
    zli_hash_add(key, &sum, sizeof sum);
    return sum.low || sum.high;
}

// Such a flag may bring in files, or more flags.
static bool has_indirect_flag(const zli_request *request) {
    static const char *const starts[] = {
        "i",   "I",         "@",     "X",       "Wp,",     "opt",    "pre-include",
        "pch", "compiler-", "ccbin", "sysroot", "use-pch", "config", "system-include"};
    for (size_t i = 0; i < request->flags.count; i++) {
        const char *flag = request->flags.items[i] + strspn(request->flags.items[i], "-");
        if (strpbrk(flag, "/ \t")) return true;
        for (size_t s = 0; s < ZLI_COUNT(starts); s++)
            if (zli_starts_with(flag, starts[s])) return true;
    }
    return false;
}

// A script, or a program of another name such as ccache, may do anything before it runs the compiler.
static bool is_wrapper(const zli_compiler *compiler) {
    char real[ZLI_PATH_BYTES];
    return !zli_path_resolve(compiler->path, real) ||
           !zli_starts_with(zli_path_name(real), zli_compiler_name(compiler->kind)) ||
           !zli_path_is_binary(real);
}

static void hash_words(zli_hash *key, const char *const *words, size_t count) {
    zli_hash_add_number(key, count);
    for (size_t i = 0; i < count; i++) zli_hash_add_string(key, words[i] ? words[i] : "");
}

static void hash_request(zli_hash *key, const zli_request *request) {
    char working_folder[ZLI_PATH_BYTES]; // Line information has it in its paths.
    const char *const settings[] = {request->text, request->folder, request->architecture,
                                    request->flags.count ? zli_folder_current(working_folder) : ""};
    hash_words(key, settings, ZLI_COUNT(settings));
    zli_hash_add_number(key, request->options.relocatable);
    hash_words(key, request->flags.items, request->flags.count);
    hash_words(key, request->include_paths.items, request->include_paths.count);
    hash_words(key, request->options.name_expressions, request->options.name_expression_count);
}

static void hash_compiler(zli_hash *key, const zli_compiler *compiler) {
    const char *const settings[] = {"CUDA C++ with notes and watches",
                                    zl_version(),
                                    compiler->path,
                                    compiler->version,
                                    zli_supplied_hash,
                                    compiler->kind == ZLI_NVCC ? getenv("PATH") : ""}; // It runs gcc.
    hash_words(key, settings, ZLI_COUNT(settings));
    hash_words(key, compiler->headers.items, compiler->headers.count);
    zli_watch_hash(key, (zli_watch){.path = compiler->path});
}

bool zli_source_key(zli_request *request, const zli_compiler *compiler, zli_hash *key,
                    const char **commands) {
    *key = (zli_hash){0};
    *commands = NULL;
    hash_request(key, request);
    hash_compiler(key, compiler);
    bool has_variables = hash_environment(key);
    if (compiler->kind == ZLI_NVRTC) return !has_indirect_flag(request);
    if (!has_variables && !has_indirect_flag(request) && !is_wrapper(compiler)) return true;
    *commands = zli_spawned_dry_run(request, compiler);
    if (*commands) zli_hash_add_string(key, *commands);
    return *commands;
}
