#include "os/posix/timespec.h"

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return zli_from_timespec(now);
}

uint64_t zli_clock_nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t zli_clock_file_nanoseconds(void) { return read_clock(CLOCK_REALTIME_COARSE); }

void zli_clock_sleep(uint64_t nanoseconds) {
    struct timespec length = zli_to_timespec(nanoseconds);
    nanosleep(&length, NULL);
}

struct timespec zli_to_calendar_time(uint64_t deadline) {
    uint64_t now = zli_clock_nanoseconds();
    return zli_to_timespec(read_clock(CLOCK_REALTIME) + (deadline > now ? deadline - now : 0));
}
