// Figures from the process's limits and from /proc.
#include "os/memory.h"

#include "os/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIELD_MAPPED = 0, FIELD_DATA = 5 }; // Of /proc/self/statm.

static uint64_t system_figure(int name) {
    long figure = sysconf(name);
    return figure > 0 ? (uint64_t)figure : 0;
}

static uint64_t used_bytes(int field) {
    char sizes[160], *rest = sizes;
    zli_path_read_start("/proc/self/statm", sizes, sizeof sizes);
    uint64_t pages = 0;
    for (int i = 0; i <= field; i++) pages = strtoull(rest, &rest, 10);
    return pages * system_figure(_SC_PAGESIZE);
}

static uint64_t room_under(int resource, int field) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
    uint64_t used = used_bytes(field);
    return used < limit.rlim_cur ? limit.rlim_cur - used : 0;
}

uint64_t zli_room_bytes(void) {
    uint64_t addresses = room_under(RLIMIT_AS, FIELD_MAPPED), data = room_under(RLIMIT_DATA, FIELD_DATA);
    return addresses < data ? addresses : data;
}

uint64_t zli_mapped_bytes(void) { return used_bytes(FIELD_MAPPED); }
uint64_t zli_system_bytes(void) { return system_figure(_SC_PHYS_PAGES) * system_figure(_SC_PAGESIZE); }
uint64_t zli_level2_cache_bytes(void) { return system_figure(_SC_LEVEL2_CACHE_SIZE); }

uint64_t zli_system_free_bytes(void) {
    static const char key[] = "\nMemAvailable:";
    char text[512];
    const char *line = strstr(zli_path_read_start("/proc/meminfo", text, sizeof text), key);
    if (line) return strtoull(line + strlen(key), NULL, 10) * 1024;
    return system_figure(_SC_AVPHYS_PAGES) * system_figure(_SC_PAGESIZE);
}
