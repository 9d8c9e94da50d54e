#include "support/file.h"

#include "support/error.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEPT_NAME_BYTES = 200 }; // With its suffix, a temporary file's name must fit in NAME_MAX.

static zl_status fail(const char *verb, const char *path, int number, zl_error **error) {
    char buffer[128];
    return zli_fail(error, ZL_ERROR_IO, "cannot %s %s: %s", verb, path,
                    strerror_r(number, buffer, sizeof buffer));
}

// A pipe is read on after memory has run out, since the limit is the better reason to give.
static zl_status read_all(int file, const char *path, size_t limit_bytes, zli_text *contents,
                          zl_error **error) {
    struct stat facts;
    size_t known_bytes = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
    if (known_bytes <= limit_bytes) zli_text_reserve(contents, known_bytes);
    for (size_t bytes = 0; zli_max(bytes, known_bytes) <= limit_bytes;) {
        char piece[1 << 14];
        ssize_t size = known_bytes && contents->failed ? 0 : read(file, piece, sizeof piece);
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) return fail("read", path, errno, error);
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
    if (file < 0) return fail("read", path, errno, error);
    zl_status status = read_all(file, path, limit_bytes, contents, error);
    close(file);
    return status;
}

// Gives 0 or an errno.
static int write_all(const char *path, mode_t mode, const char *data, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode), number = 0;
    if (file < 0) return errno;
    for (size_t done = 0; done < size && !number;) {
        ssize_t written = write(file, data + done, size - done);
        if (written >= 0) done += (size_t)written;
        if (written < 0 && errno != EINTR) number = errno;
    }
    return close(file) != 0 && !number ? errno : number;
}

zl_status zli_file_write(const char *path, const void *data, size_t size, zl_error **error) {
    static atomic_uint writes;
    struct stat facts;
    int number;
    bool exists = lstat(path, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode)) { // A link, pipe or device must stay what it is.
        number = write_all(path, 0666, data, size);
    } else {
        zli_text temporary = {0};
        const char *name = basename(path);
        int kept = (int)(name - path) + (int)strnlen(name, KEPT_NAME_BYTES);
        zli_text_format(&temporary, "%.*s.%d-%u.part", kept, path, (int)getpid(), writes++);
        if (temporary.failed) return zli_out_of_memory(error);
        number = write_all(temporary.data, exists ? facts.st_mode & 0777 : 0666, data,
                           size); // A private file stays so.
        if (!number && rename(temporary.data, path) != 0) number = errno;
        if (number) unlink(temporary.data);
        zli_text_free(&temporary);
    }
    return number ? fail("write", path, number, error) : ZL_OK;
}
