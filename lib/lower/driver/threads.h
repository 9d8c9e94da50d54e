// Threads that are fit to run LLVM, which recurses deeply, while a host's threads may have small stacks.
#ifndef ZLI_DRIVER_THREADS_H
#define ZLI_DRIVER_THREADS_H

#include <stddef.h>

/// Runs `work` on up to `wanted` threads, at most one a core, and waits. Gives how many could be started.
size_t zli_run_threads(size_t wanted, void *(*work)(void *), void *user);

#endif
