// Shared libraries that are loaded at run time.
#ifndef ZLI_OS_LIBRARY_H
#define ZLI_OS_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

typedef enum zli_library_mode {
    ZLI_LIBRARY_LOAD,
    ZLI_LIBRARY_KEEP,      ///< It stays in memory even when it is closed.
    ZLI_LIBRARY_IF_LOADED, ///< Only if the process has it already.
} zli_library_mode;

typedef struct zli_library_failure {
    const char *reason; ///< Lent until this thread's next use of a library. Never NULL.
    bool is_absent;     ///< There is no such file, as opposed to one that cannot be loaded.
} zli_library_failure;

/// A bare name is searched for as the system does. Its symbols stay private. `failure` may be NULL.
void *zli_library_open(const char *path, zli_library_mode mode, zli_library_failure *failure);
void zli_library_close(void *library);
/// NULL if it has none of that name.
void *zli_library_symbol(void *library, const char *name);
/// Lent while it is loaded. "" if it is not known.
const char *zli_library_path(void *library);

typedef struct zli_build_identity {
    uint64_t words[8];
} zli_build_identity;

/// Tells this build of the file that holds zl from any other: by the linker's id, or else by size and time.
bool zli_library_identify_own(zli_build_identity *identity);

#endif
