// Telling the system's debugger and profiler of code that was made at run time.
#ifndef ZLI_OS_DEBUGGER_H
#define ZLI_OS_DEBUGGER_H

#include "os/file.h"

typedef struct zli_debug_object { // Its layout is that of an entry in GDB's JIT interface.
    struct zli_debug_object *next, *previous;
    const void *elf; // Each section has the address at which it is loaded.
    uint64_t bytes;
} zli_debug_object;

/// The object must stay until it is removed. With no debugger attached, these only keep a list.
void zli_debugger_add(zli_debug_object *object);
void zli_debugger_remove(zli_debug_object *object);

typedef struct zli_profiled_line {
    uint64_t address;
    uint32_t line;
    const char *folder, *file; // The folder may be "".
} zli_profiled_line;

typedef struct zli_profiled_function {
    const char *name;
    const void *start;
    size_t bytes;
    const zli_profiled_line *lines;
    size_t line_count;
} zli_profiled_function;

/// Adds a function to this process's perf map, or with `dump` to its jitdump, which has the lines too. Gives
/// 0 or an errno.
int zli_profiler_add(const zli_profiled_function *function, bool dump);

#endif
