// What the handler of faults needs from the code that switches stacks.
#ifndef ZLI_OS_POSIX_CURRENT_H
#define ZLI_OS_POSIX_CURRENT_H

#include "os/context.h"

/// NULL on a thread that is no worker. A signal handler may call it.
zli_context *zli_context_current(void);
/// Changes a signal handler's ucontext_t, so that the block ends as BLOCK_FAULTED when the handler returns.
void zli_context_abandon(zli_context *context, void *interrupted);

#endif
