// Reads and writes whole files, and tells whether two paths are one file.
#include "cli.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_READ_BYTES = 1 << 16, LARGEST_PIPE_BYTES = 1 << 30, MOST_LINKS = 40 };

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

// Gives where a file would be made, with no link left in the path, or NULL if its folder is absent.
static char *place_of(const char *path, int links_left) {
    const char *name = basename(path);
    char *given = format_text("%.*s.", (int)(name - path), path), *folder = realpath(given, NULL);
    free(given);
    if (!folder) return NULL;
    char *place = format_text("%s/%s", folder, name), target[PATH_MAX] = {0};
    if (links_left && readlink(place, target, sizeof target - 1) > 0) {
        char *next = *target == '/' ? format_text("%s", target) : format_text("%s/%s", folder, target);
        free(place);
        place = place_of(next, links_left - 1);
        free(next);
    }
    free(folder);
    return place;
}

bool is_same_file(const char *a, const char *b) {
    if (!strcmp(a, "-") || !strcmp(b, "-")) return false;
    struct stat first, second;
    if (stat(a, &first) == 0)
        return S_ISREG(first.st_mode) && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
               first.st_ino == second.st_ino;
    if (stat(b, &second) == 0) return false;
    char *one = place_of(a, MOST_LINKS), *other = place_of(b, MOST_LINKS);
    bool same = one && other && !strcmp(one, other);
    free(one);
    free(other);
    return same;
}

// Gives 0 or an errno.
static int obstacle_to_writing(const char *path) {
    struct stat facts;
    if (stat(path, &facts) == 0) return S_ISDIR(facts.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    char *place = *path && errno == ENOENT ? place_of(path, MOST_LINKS) : NULL;
    if (!place) return errno;
    strrchr(place, '/')[1] = '\0';
    int number = access(place, W_OK) == 0 ? 0 : errno;
    free(place);
    return number;
}

bool can_write(const char *path) {
    int number = strcmp(path, "-") ? obstacle_to_writing(path) : 0;
    return !number || fail("cannot write %s: %s", path, strerror(number));
}

bool write_file(const char *path, const void *head, size_t head_size, const void *data, size_t size) {
    fflush(stdout); // The path may lead to it.
    if (path && strcmp(path, "-"))
        return succeeds(
            zl_file_write(path, (const void *[]){head, data}, (size_t[]){head_size, size}, 2, ERROR));
    bool ok = (!head || fwrite(head, 1, head_size, stdout) == head_size) &&
              fwrite(data, 1, size, stdout) == size && fflush(stdout) == 0;
    return ok || fail("cannot write the standard output: %s", strerror(errno));
}
