// Threads of zl's own.
#ifndef ZLI_OS_THREAD_H
#define ZLI_OS_THREAD_H

#include "os/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/// It must stay in place until it is joined or detached.
typedef struct zli_os_thread {
    uintptr_t handle;
    void (*run)(void *user);
    void *user;
    atomic_bool has_started;
} zli_os_thread;

/// Gives 0 or an errno. The thread receives none of the host's signals, only its own faults and a profiler's
/// ticks. Debuggers show `name`, of up to 15 characters. A `stack_bytes` of 0 is the system's default.
int zli_thread_start(zli_os_thread *thread, const char *name, size_t stack_bytes, void (*run)(void *user),
                     void *user);
/// False if the deadline passes first. The thread must then still be joined or detached.
bool zli_thread_join(zli_os_thread *thread, uint64_t deadline);
void zli_thread_detach(zli_os_thread *thread);
/// Lets another thread have this core.
void zli_thread_yield(void);

/// Those that this process may use, and at least 1.
uint32_t zli_core_count(void);

#endif
