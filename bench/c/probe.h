// What the measuring programs share.
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include "zl/zl.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec * 1e-9);
}

static inline _Noreturn void stop(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

/// Ends the program if the call, which takes an error last, fails.
#define MUST(function, ...)                                                                                  \
    do {                                                                                                     \
        zl_error *error = NULL;                                                                              \
        if (function(__VA_ARGS__, &error)) stop(zl_error_text(error));                                       \
    } while (0)

#endif
