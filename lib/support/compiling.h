// Marks the stretches in which a thread compiles or loads code, for the profiler and for timers.
#ifndef ZLI_COMPILING_H
#define ZLI_COMPILING_H

#include <stdint.h>

typedef struct zli_compile_listener {
    void (*begin)(void); // Optional.
    /// `start` is a reading of the clock. `kernel` is a symbol, or NULL.
    void (*end)(uint64_t start, const char *verb, const char *kernel);
    struct zli_compile_listener *next;
} zli_compile_listener;

/// Adds a listener, once and for good.
void zli_listen_to_compiling(zli_compile_listener *listener);

typedef struct zli_compiling {
    const zli_compile_listener *listeners;
    uint64_t start;
} zli_compiling;

/// The caller holds none of a device's locks. Listeners hear only of the outermost stretch of a thread.
zli_compiling zli_compiling_begin(void);
void zli_compiling_end(zli_compiling stretch, const char *verb, const char *kernel);

#endif
