// An identity is a process ID in the low half, and the process's start time from /proc in the high half.
#include "os/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATE = 3, THREAD_COUNT = 20, START_TIME = 22 }; // Fields of /proc/PID/stat, counted from 1.

// The start time, or 0 if it cannot be read.
static uint32_t read_start(pid_t process, bool *is_zombie) {
    char path[32], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return 0;
    bool was_read = read(descriptor, text, sizeof text - 1) > 0;
    close(descriptor);
    const char *at = was_read ? strrchr(text, ')') : NULL; // The name before it may hold spaces.
    for (int field = STATE; at && (at = strchr(at + 1, ' ')); field++) {
        if (field == STATE) *is_zombie = at[1] == 'Z';
        // The state is the main thread's, and other threads may outlive it.
        if (field == THREAD_COUNT && strtoull(at, NULL, 10) > 1) *is_zombie = false;
        if (field == START_TIME) return (uint32_t)strtoull(at, NULL, 10);
    }
    return 0;
}

uint64_t zli_own_identity(void) {
    static _Atomic uint64_t cached;
    pid_t process = getpid();
    if ((pid_t)cached != process)
        cached = (uint64_t)read_start(process, &(bool){0}) << 32 | (uint32_t)process;
    return cached;
}

bool zli_has_ended(uint64_t identity) {
    if (identity == zli_own_identity()) return false;
    bool is_zombie = false;
    uint32_t start = read_start((pid_t)identity, &is_zombie), known_start = (uint32_t)(identity >> 32);
    if (!start) return kill((pid_t)identity, 0) != 0 && errno == ESRCH;
    return is_zombie || (known_start && start != known_start);
}
