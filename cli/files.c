// Reads and writes whole files.
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_READ_BYTES = 1 << 16, LARGEST_PIPE_BYTES = 1 << 30 };

uint64_t file_bytes(const char *path) {
    struct stat facts;
    return strcmp(path, "-") && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size
                                                                                  : 0;
}

// Gives how many bytes there are, up to one past the limit. `*data` is NULL if they did not fit in memory.
static size_t read_stream(FILE *file, size_t capacity, size_t limit_bytes, char **data) {
    size_t size = 0;
    for (char *grown; (grown = realloc(*data, capacity + 1));) {
        *data = grown;
        size += fread(grown + size, 1, capacity - size, file);
        grown[size] = '\0';
        if (size < capacity || size > limit_bytes) return size;
        capacity = capacity > limit_bytes / 2 ? limit_bytes + 1 : 2 * capacity;
    }
    free(*data);
    *data = NULL;
    static char skipped[FIRST_READ_BYTES];
    while (size && size <= limit_bytes && !feof(file) && !ferror(file))
        size += fread(skipped, 1, sizeof skipped, file);
    return size;
}

bool read_file(const char *path, size_t limit_bytes, char **data, size_t *size) {
    *data = NULL;
    *size = file_bytes(path);
    FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
    if (!file) return fail("cannot read %s: %s", path, strerror(errno));
    if (!*size && limit_bytes > LARGEST_PIPE_BYTES) limit_bytes = LARGEST_PIPE_BYTES;
    if (*size <= limit_bytes)
        *size = read_stream(file, *size ? *size + 1 : FIRST_READ_BYTES, limit_bytes, data);
    bool ok = *size > limit_bytes
                  ? fail("%s is larger than the limit of %zu bytes", path, limit_bytes)
                  : (*data && feof(file)) || fail("cannot read %s: %s", path, strerror(errno));
    if (file != stdin) fclose(file);
    return ok;
}

bool write_file(const char *path, const void *head, size_t head_size, const void *data, size_t size) {
    bool standard = !path || !strcmp(path, "-");
    FILE *file = standard ? stdout : fopen(path, "wb");
    bool ok = file && (!head || fwrite(head, 1, head_size, file) == head_size) &&
              fwrite(data, 1, size, file) == size;
    if (file && (standard ? fflush(file) : fclose(file)) != 0) ok = false;
    return ok || fail("cannot write %s: %s", standard ? "the standard output" : path, strerror(errno));
}
