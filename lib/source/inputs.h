// The files that a compilation depends on, and the cache entry that is valid while they stay as they are.
#ifndef ZLI_INPUTS_H
#define ZLI_INPUTS_H

#include "os/clock.h"
#include "source/source.h"
#include "support/map.h"

typedef enum zli_watch_kind {
    ZLI_WATCH_READ = 1,     // The compiler read the file, or may have.
    ZLI_WATCH_CONTENTS = 2, // It is known by its bytes. Otherwise by its inode, size and times.
    ZLI_WATCH_TESTED = 4,   // __has_include looks for it, which no compiler reports.
} zli_watch_kind;

typedef struct zli_watch {
    const char *path; // A file, a folder, or a place where there is nothing.
    unsigned kinds;
} zli_watch;

typedef struct zli_inputs {
    zli_request *request;
    const zli_compiler *compiler;
    int64_t started; // As a file's time. Before any of the files was read.
    ZLI_VECTOR(zli_watch) watches;
    zli_map watch_index;
    zli_words folders; // Where headers are looked for.
    zli_words read;    // The headers that nvcc or clang reported.
    zli_words forced;  // The names that -include gives.
    bool is_unsure;    // Something may be missing, so the outcome must not be kept.
} zli_inputs;

// ---- watch.c

/// `path` must live as long as the request.
void zli_watch_add(zli_inputs *inputs, const char *path, unsigned kinds);
/// Sets `started`, and returns once a change to a file would get a later time than that.
void zli_watch_start(zli_inputs *inputs);
/// Appends the watches and the state of their files. False if a file has changed since the start.
bool zli_watch_save(const zli_inputs *inputs, zli_text *entry);
/// Takes the watches from the start of an entry, and gives their size. 0 if a file has changed.
size_t zli_watch_load(zli_inputs *inputs, const zli_text *entry);
void zli_watch_hash(zli_hash *hash, zli_watch watch);
/// Leaves the inputs empty, and fit for use.
void zli_inputs_free(zli_inputs *inputs);

// ---- headers.c

/// Watches every header, and every place where a new one would be found. For NVRTC it comes before the
/// compilation, and again after it if that needed zl's headers. For the others it comes after.
void zli_watch_headers(zli_inputs *inputs);

// ---- reports.c

/// Moves the compiler's list of search folders out of its messages.
void zli_report_take_folders(zli_request *request, zli_text *log, zli_words *folders);
/// Appends the files of a rule for make. False if the text is not one.
bool zli_report_read_rule(zli_request *request, const char *rule, zli_words *files);
/// Watches the files that the caller's flags name.
void zli_watch_flags(zli_inputs *inputs);
/// Watches the programs and the files that the commands of a dry run name.
void zli_watch_commands(zli_inputs *inputs, const char *commands);

// ---- spawned.c

/// Gives the commands that nvcc or clang would run, without the names of temporary files. NULL if it does not
/// say.
const char *zli_spawned_dry_run(zli_request *request, const zli_compiler *compiler);

// ---- key.c

/// Hashes all that the outcome depends on but files. False if that cannot be known. `*commands` is the dry
/// run, or NULL if none was needed.
bool zli_source_key(zli_request *request, const zli_compiler *compiler, zli_hash *key, const char **commands);

#endif
