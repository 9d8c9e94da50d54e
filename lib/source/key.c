/* The cache's key for a compilation. NVRTC cannot say which headers it read, so zl finds them itself, and
 * errs on the side of too many: it follows every #include whatever the #if around it, into every folder that
 * has the file. That also notices a new header which hides an old one. */
#include "source/source.h"

#include "source/prelude.h"
#include "support/file.h"
#include "support/map.h"
#include "support/memory.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct header {
    const char *path;
    bool is_system;
} header;

typedef struct scan {
    zli_request *request;
    const zli_compiler *compiler;
    zli_hash *key;
    zli_map seen;
    ZLI_VECTOR(header) found;
    bool is_known; // Every header that the compiler can read has been found.
} scan;

static bool is_first_sight(scan *state, const char *text) {
    if (zli_map_find(&state->seen, text, strlen(text))) return false;
    const char *kept = zli_request_format(state->request, "%s", text);
    state->is_known &= zli_map_put(&state->seen, kept, strlen(kept), 1);
    return true;
}

static void try_folder(scan *state, const char *folder, const char *name, bool is_system) {
    char path[PATH_MAX], real[PATH_MAX];
    struct stat facts;
    if (snprintf(path, sizeof path, "%s/%s", *name == '/' ? "" : folder, name) >= (int)sizeof path ||
        stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return;
    zli_hash_add_string(state->key, path);
    // Only the folder is resolved: a header that is a link includes from beside the link.
    char *slash = strrchr(path, '/');
    *slash = '\0';
    state->is_known &= realpath(*path ? path : "/", real) != NULL;
    const char *whole = state->is_known ? zli_request_format(state->request, "%s/%s", real, slash + 1) : "";
    if (is_first_sight(state, whole)) state->is_known &= ZLI_PUSH(&state->found, (header){whole, is_system});
}

static void follow(scan *state, const char *folder, const char *spelling, bool is_system) {
    char name[PATH_MAX];
    size_t length = strcspn(spelling + 1, *spelling == '"' ? "\"\n" : ">\n");
    if (length + 2 > sizeof name) return;
    snprintf(name, sizeof name, "<%.*s", (int)length, spelling + 1);
    if (*spelling == '"') try_folder(state, folder, name + 1, is_system);
    if (*spelling == '"' && !is_system) try_folder(state, state->request->folder, name + 1, false);
    if (!is_first_sight(state, name)) return;
    const zli_words *given = &state->request->include_paths, *own = &state->compiler->headers;
    for (size_t i = 0; i < given->count; i++) try_folder(state, given->items[i], name + 1, false);
    for (size_t i = 0; i < own->count; i++) try_folder(state, own->items[i], name + 1, true);
}

static bool is_directive(const char *text, const char *word) {
    while (word > text && strchr(" \t", word[-1])) word--;
    return word > text && word[-1] == '#';
}

// A name that a macro gives cannot be followed. The system's headers use that only to choose among
// themselves.
static void scan_text(scan *state, const char *folder, const char *text, bool is_system) {
    zli_hash_add_string(state->key, text);
    for (const char *word = text; (word = strstr(word, "include")); word++) {
        const char *name = word + strlen(zli_starts_with(word, "include_next") ? "include_next" : "include");
        name += strspn(name, " \t("); // The bracket is that of __has_include.
        if (*name == '"' || *name == '<')
            follow(state, folder, name, is_system);
        else if (!is_system && is_directive(text, word))
            state->is_known = false;
    }
    if (!is_system && (strstr(text, "__TIME") || strstr(text, "__DATE__") || strstr(text, "#embed")))
        state->is_known = false;
}

static void scan_headers(scan *state) {
    scan_text(state, state->request->folder, state->request->text, false);
    for (size_t i = 0; state->is_known && i < state->found.count; i++) {
        header next = state->found.items[i];
        zli_text contents = {0};
        state->is_known = !zli_file_read(next.path, ZLI_LARGEST_SOURCE_BYTES, &contents, NULL);
        zli_hash_add(state->key, zli_text_string(&contents), contents.size);
        scan_text(state, zli_request_folder_of(state->request, next.path), zli_text_string(&contents),
                  next.is_system);
        zli_text_free(&contents);
    }
}

// These bring in files, or more flags, by ways that the scan does not follow.
static bool has_hidden_input(const zli_request *request, zli_compiler_kind kind) {
    static const char *const variables[] = {"CPATH", "CPLUS_INCLUDE_PATH", "NVCC_PREPEND_FLAGS",
                                            "NVCC_APPEND_FLAGS", "NVCC_CCBIN"};
    static const char *const starts[] = {
        "i",         "@",     "X",       "Wp,",   "opt", "pre-include", "system-include",
        "compiler-", "ccbin", "sysroot", "config"};
    for (size_t i = 0; kind != ZLI_NVRTC && i < ZLI_COUNT(variables); i++)
        if (getenv(variables[i]) && *getenv(variables[i])) return true;
    for (size_t i = 0; i < request->flags.count; i++) {
        const char *flag = request->flags.items[i] + strspn(request->flags.items[i], "-");
        for (size_t s = 0; s < ZLI_COUNT(starts); s++)
            if (zli_starts_with(flag, starts[s])) return true;
    }
    return false;
}

static void hash_words(zli_hash *key, const char *const *words, size_t count) {
    zli_hash_add_number(key, count);
    for (size_t i = 0; i < count; i++) zli_hash_add_string(key, words[i]);
}

bool zli_source_key(zli_request *request, const zli_compiler *compiler, zli_hash *key) {
    struct stat facts;
    if (has_hidden_input(request, compiler->kind) || stat(compiler->path, &facts) != 0) return false;
    *key = (zli_hash){0};
    const char *const settings[] = {"CUDA C++ with types", zl_version(),
                                    compiler->path,        compiler->version,
                                    request->architecture, compiler->kind == ZLI_CLANG ? zli_prelude : ""};
    hash_words(key, settings, ZLI_COUNT(settings));
    zli_hash_add_number(key, (uint64_t)facts.st_size); // NVRTC's version leaves out its patch level.
    zli_hash_add_number(key, (uint64_t)facts.st_mtime);
    zli_hash_add_number(key, request->options.relocatable);
    hash_words(key, request->flags.items, request->flags.count);
    hash_words(key, request->include_paths.items, request->include_paths.count);
    hash_words(key, request->options.name_expressions, request->options.name_expression_count);

    scan state = {request, compiler, key, .is_known = true};
    scan_headers(&state);
    zli_map_free(&state.seen);
    ZLI_VECTOR_FREE(&state.found);
    return state.is_known && !request->out_of_memory;
}
