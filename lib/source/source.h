// What the files that drive CUDA C++ compilers share.
#ifndef ZLI_SOURCE_H
#define ZLI_SOURCE_H

#include "support/arena.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/vector.h"
#include "zl/source.h"

#include <string.h>

enum { ZLI_LARGEST_SOURCE_BYTES = 1 << 28 };

typedef ZLI_VECTOR(const char *) zli_words;

/// One call's input, in the form that every compiler is given, and the memory for that call's strings.
typedef struct zli_request {
    zli_arena arena;
    bool out_of_memory; // Remembered, and checked before anything is done with the strings.
    zl_source_options options;
    const char *name, *folder; // The folder is searched first for "quoted" headers.
    const char *architecture;  // "80" or "90a".
    const char *source;        // As the caller gave it, less a byte order mark.
    const char *text;          // The macros, a #line, and the source.
    size_t source_offset;      // In the text.
    bool has_implicit_header;  // For this run of the compiler (supplied.h).
    bool has_references;       // With that header: the templates texture and surface.
    zli_words include_paths, flags;
    zli_words passed_over;     // The paths of compilers that do not work.
    struct zli_inputs *inputs; // Gets the reports of nvcc and clang, unless it is NULL.
} zli_request;

typedef enum zli_compiler_kind { ZLI_NVRTC, ZLI_NVCC, ZLI_CLANG, ZLI_COMPILER_KINDS } zli_compiler_kind;

typedef struct zli_compiler {
    zli_compiler_kind kind;
    const char *path, *version;
    void *library;     // NVRTC's, which stays loaded.
    zli_words headers; // The folders of its own headers, and of the system's.
} zli_compiler;

typedef struct zli_outcome {
    bool accepted;
    zli_text ptx, log;
    zli_text names; // The lowered names, each with a NUL.
} zli_outcome;

// ---- request.c

zl_status zli_request_start(zli_request *request, const zl_source_options *options, zl_error **error);
/// `path` is NULL for text that has no file.
zl_status zli_request_set_source(zli_request *request, const char *path, const char *text, size_t size,
                                 zl_error **error);
void zli_request_free(zli_request *request);
/// Gives "" when memory is out.
ZLI_PRINTF(2, 3) const char *zli_request_format(zli_request *request, const char *format, ...);
void zli_request_push(zli_request *request, zli_words *words, const char *word);
const char *zli_request_folder_of(zli_request *request, const char *path);
/// Appends the caller's flags, spelled for this compiler.
void zli_request_add_flags(zli_request *request, zli_compiler_kind kind, zli_words *arguments);

// ---- find.c

#define ZLI_INSTALL_ADVICE                                                                                   \
    "install clang 14 or later (Debian and Ubuntu: apt install clang), or NVIDIA's NVRTC "                   \
    "(for Python: zl's extra nvrtc, or pip install nvidia-cuda-nvrtc); none of them needs a GPU"

/// Finds the compiler that was chosen, or else the first from the kind `first` on, among those that have
/// not been passed over. Free `found->headers`.
zl_status zli_compiler_find(zli_request *request, zli_compiler_kind first, zli_compiler *found,
                            zl_error **error);
bool zli_compiler_is_chosen(const zli_request *request);
const char *zli_compiler_name(zli_compiler_kind kind);

// ---- nvrtc.c and spawned.c. Source that is rejected is an outcome, and no failure.

/// Fills in the compiler if `name` loads as NVRTC, and otherwise gives the reason.
const char *zli_nvrtc_open(zli_request *request, const char *name, zli_compiler *compiler);
zl_status zli_nvrtc_compile(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                            zl_error **error);
zl_status zli_spawned_compile(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                              zl_error **error);

// ---- parameters.c

/// Calls one of those two, and adds what the compiler knows of each kernel's parameters to the PTX.
zl_status zli_compile_with_notes(zli_request *request, const zli_compiler *compiler, zli_outcome *outcome,
                                 zl_error **error);
void zli_outcome_free(zli_outcome *outcome);

// ---- host_code.c

/// Blanks, in the request's text, the host code that NVRTC's log has errors in. False if there is none.
bool zli_host_code_remove(zli_request *request, const char *log);

// ---- dialect.c

/// Rewrites, in the request's text, what nvcc takes and clang's log has errors in. False if there is none.
bool zli_dialect_rewrite(zli_request *request, const char *log);

// ---- process.c

/// Runs a program with no shell and no input, and collects both its outputs. `arguments` ends with NULL.
/// `temporary_folder` may be NULL.
zl_status zli_compiler_run(const char *const *arguments, const char *temporary_folder, zli_text *output,
                           bool *succeeded, zl_error **error);

// ---- messages.c

/// Makes the error for source that was rejected, from the compiler's output.
zl_status zli_source_rejected(zli_request *request, const zli_compiler *compiler, const char *log,
                              zl_error **error);
/// Appends the compiler's output without its closing count of errors, which names a temporary file.
void zli_source_add_messages(zli_text *to, const char *log, size_t size);

#endif
