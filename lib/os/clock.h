// Time. Every deadline in zl is a reading of zli_clock_nanoseconds.
#ifndef ZLI_OS_CLOCK_H
#define ZLI_OS_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define ZLI_MILLISECOND UINT64_C(1000000)
#define ZLI_SECOND UINT64_C(1000000000)
#define ZLI_NO_DEADLINE UINT64_MAX

/// Since some moment in the past. It never goes back.
uint64_t zli_clock_nanoseconds(void);
/// Gives the present as a file's time, and returns once any change to a file would get a later one. False if
/// that takes too long.
bool zli_clock_mark_file_time(int64_t *now);
/// May end early, if the thread gets a signal.
void zli_clock_sleep(uint64_t nanoseconds);

#endif
