// Whole files, read and written.
#ifndef ZLI_FILE_H
#define ZLI_FILE_H

#include "support/text.h"

/// Appends the file to `contents`, which the caller frees after a failure too. Pipes work.
zl_status zli_file_read(const char *path, size_t limit_bytes, zli_text *contents, zl_error **error);
/// Replaces a regular file in one step, so that no reader and no crash sees half of it.
zl_status zli_file_write(const char *path, const void *data, size_t size, zl_error **error);

#endif
