// Tells zl's own forks from the host's.
#ifndef ZLI_FORK_H
#define ZLI_FORK_H

#include <stdbool.h>
#include <sys/types.h>

/// Forks a child that uses no device, so the fork need not wait for a device's work.
pid_t zli_fork_helper(void);
/// For a handler of pthread_atfork: whether this thread is in zli_fork_helper.
bool zli_is_forking_helper(void);

#endif
