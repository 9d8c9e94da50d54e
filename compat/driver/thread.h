// What the driver keeps for each thread.
#ifndef ZLI_DRIVER_THREAD_H
#define ZLI_DRIVER_THREAD_H

#include "api/driver.h"

enum { MAX_CONTEXT_DEPTH = 128 };

typedef struct thread_state {
    const char *call; // For messages.
    bool per_thread_stream;
    CUstreamCaptureMode capture_mode;
    size_t depth;
    CUcontext contexts[MAX_CONTEXT_DEPTH];
} thread_state;
extern _Thread_local thread_state zli_thread;

static inline CUcontext zli_current(void) {
    return zli_thread.depth ? zli_thread.contexts[zli_thread.depth - 1] : NULL;
}

#endif
