#include "support/file.h"

#include "os/text.h"
#include "support/error.h"
#include "support/memory.h"

#include <errno.h>

zl_status zli_file_fail(const char *verb, const char *path, int number, zl_error **error) {
    return zli_fail(error, ZL_ERROR_IO, "cannot %s %s: %s", verb, path, zli_reason_of(number).text);
}

// A pipe is read on after memory has run out, since the limit is the better reason to give.
zl_status zli_file_read_open(zli_file file, const char *path, size_t limit_bytes, zli_text *contents,
                             zl_error **error) {
    zli_file_facts facts;
    size_t known_bytes = zli_file_examine(file, &facts) && facts.is_regular ? facts.bytes : 0;
    if (known_bytes <= limit_bytes) zli_text_reserve(contents, known_bytes);
    for (size_t bytes = 0; zli_max(bytes, known_bytes) <= limit_bytes;) {
        char piece[1 << 14];
        size_t size = 0;
        int number =
            known_bytes && contents->failed ? 0 : zli_file_read_some(file, piece, sizeof piece, &size);
        if (number) return zli_file_fail("read", path, number, error);
        zli_text_append(contents, piece, size);
        bytes += size;
        if (size) continue;
        if (!contents->failed) return ZL_OK;
        return zli_fail(error, ZL_ERROR_MEMORY, "cannot read the %zu bytes of %s: out of memory",
                        (size_t)zli_max(bytes, known_bytes), path);
    }
    return zli_fail(error, ZL_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit_bytes);
}

zl_status zli_file_read(const char *path, size_t limit_bytes, zli_text *contents, zl_error **error) {
    zli_file file;
    int number = zli_file_open(path, &file);
    if (number) return zli_file_fail("read", path, number, error);
    zl_status status = zli_file_read_open(file, path, limit_bytes, contents, error);
    zli_file_close(file);
    return status;
}

zl_status zl_file_write(const char *path, const void *const *parts, const size_t *sizes, size_t count,
                        zl_error **error) {
    if (!path || (count && (!parts || !sizes)))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the path, the parts or their sizes are NULL");
    for (size_t i = 0; i < count; i++)
        if (!parts[i] && sizes[i]) return zli_fail(error, ZL_ERROR_ARGUMENT, "part %zu is NULL", i);
    bool had_file;
    int number = zli_file_replace(path, parts, sizes, count, &had_file);
    if (!number) return ZL_OK;
    zl_status status = zli_file_fail("write", path, number, error);
    if (!had_file || (number != EACCES && number != EPERM && number != EBUSY)) return status;
    return zli_hint(error, status,
                    "the file is replaced by a new one, so choose a folder in which you can do that");
}

zl_status zli_file_write(const char *path, const void *data, size_t size, zl_error **error) {
    return zl_file_write(path, &data, &size, 1, error);
}
