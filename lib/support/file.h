// Whole files, read and written.
#ifndef ZLI_FILE_H
#define ZLI_FILE_H

#include "os/file.h"
#include "support/text.h"

/// Appends the file to `contents`, which the caller frees after a failure too. Pipes work.
zl_status zli_file_read(const char *path, size_t limit_bytes, zli_text *contents, zl_error **error);
/// The same for an open file. `path` is for messages.
zl_status zli_file_read_open(zli_file file, const char *path, size_t limit_bytes, zli_text *contents,
                             zl_error **error);
/// Makes the error "cannot VERB PATH" for an errno.
zl_status zli_file_fail(const char *verb, const char *path, int number, zl_error **error);
/// zl_file_write for one part.
zl_status zli_file_write(const char *path, const void *data, size_t size, zl_error **error);

#endif
