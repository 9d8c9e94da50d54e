#include "support/file.h"

#include "support/error.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

zl_status zli_file_fail(const char *verb, const char *path, int number, zl_error **error) {
    char buffer[128];
    return zli_fail(error, ZL_ERROR_IO, "cannot %s %s: %s", verb, path,
                    strerror_r(number, buffer, sizeof buffer));
}

// A pipe is read on after memory has run out, since the limit is the better reason to give.
zl_status zli_file_read_open(int file, const char *path, size_t limit_bytes, zli_text *contents,
                             zl_error **error) {
    struct stat facts;
    size_t known_bytes = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
    if (known_bytes <= limit_bytes) zli_text_reserve(contents, known_bytes);
    for (size_t bytes = 0; zli_max(bytes, known_bytes) <= limit_bytes;) {
        char piece[1 << 14];
        ssize_t size = known_bytes && contents->failed ? 0 : read(file, piece, sizeof piece);
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return zli_file_fail("read", path, errno, error);
        zli_text_append(contents, piece, (size_t)size);
        bytes += (size_t)size;
        if (size) continue;
        if (!contents->failed) return ZL_OK;
        return zli_fail(error, ZL_ERROR_MEMORY, "cannot read the %zu bytes of %s: out of memory",
                        (size_t)zli_max(bytes, known_bytes), path);
    }
    return zli_fail(error, ZL_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit_bytes);
}

zl_status zli_file_read(const char *path, size_t limit_bytes, zli_text *contents, zl_error **error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return zli_file_fail("read", path, errno, error);
    zl_status status = zli_file_read_open(file, path, limit_bytes, contents, error);
    close(file);
    return status;
}

bool zli_file_is_guarded(const struct stat *facts) {
    return (facts->st_uid == geteuid() || facts->st_uid == 0) && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}
