// The system's monotonic clock, and the one that stamps files.
#include "os/posix/timespec.h"

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return zli_from_timespec(now);
}

uint64_t zli_clock_nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }

void zli_clock_sleep(uint64_t nanoseconds) {
    struct timespec length = zli_to_timespec(nanoseconds);
    nanosleep(&length, NULL);
}

// Files get their times from the coarse clock, which lags by up to a tick.
bool zli_clock_mark_file_time(int64_t *now) {
    enum { MOST_PAUSES = 100 };
    *now = (int64_t)read_clock(CLOCK_REALTIME);
    for (int i = 0; i < MOST_PAUSES; i++) {
        if ((int64_t)read_clock(CLOCK_REALTIME_COARSE) > *now) return true;
        zli_clock_sleep(ZLI_MILLISECOND / 2);
    }
    return false;
}

struct timespec zli_to_calendar_time(uint64_t deadline) {
    uint64_t now = zli_clock_nanoseconds();
    return zli_to_timespec(read_clock(CLOCK_REALTIME) + (deadline > now ? deadline - now : 0));
}
