// Between zl's nanoseconds and the system's times.
#ifndef ZLI_OS_POSIX_TIMESPEC_H
#define ZLI_OS_POSIX_TIMESPEC_H

#include "os/clock.h"

#include <time.h>

static inline uint64_t zli_from_timespec(struct timespec time) {
    return (uint64_t)time.tv_sec * ZLI_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec zli_to_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / ZLI_SECOND), (long)(nanoseconds % ZLI_SECOND)};
}

/// For the waits whose monotonic form the thread sanitizer does not know.
struct timespec zli_to_calendar_time(uint64_t deadline);

#endif
