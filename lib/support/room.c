#include "support/room.h"

#include "support/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIELD_MAPPED = 0, FIELD_DATA = 5 }; // Of /proc/self/statm.

static uint64_t used_bytes(int field) {
    char sizes[160] = "", *rest = sizes;
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    (void)!read(file, sizes, sizeof sizes - 1);
    close(file);
    uint64_t pages = 0;
    for (int i = 0; i <= field; i++) pages = strtoull(rest, &rest, 10);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t room_under(int resource, int field) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
    return limit.rlim_cur - zli_min(limit.rlim_cur, used_bytes(field));
}

uint64_t zli_room_bytes(void) {
    return zli_min(room_under(RLIMIT_AS, FIELD_MAPPED), room_under(RLIMIT_DATA, FIELD_DATA));
}

uint64_t zli_mapped_bytes(void) { return used_bytes(FIELD_MAPPED); }
