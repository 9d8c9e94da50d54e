// Whole files, read and written.
#ifndef ZLI_FILE_H
#define ZLI_FILE_H

#include "support/text.h"

#include <sys/stat.h>

/// Appends the file to `contents`, which the caller frees after a failure too. Pipes work.
zl_status zli_file_read(const char *path, size_t limit_bytes, zli_text *contents, zl_error **error);
/// The same for a descriptor. `path` is for messages.
zl_status zli_file_read_open(int file, const char *path, size_t limit_bytes, zli_text *contents,
                             zl_error **error);
/// Makes the error "cannot VERB PATH" for an errno.
zl_status zli_file_fail(const char *verb, const char *path, int number, zl_error **error);
/// Whether only this user and root can change the file or folder.
bool zli_file_is_guarded(const struct stat *facts);

// ---- replace.c

/// zl_file_write for one part.
zl_status zli_file_write(const char *path, const void *data, size_t size, zl_error **error);
/// Replaces whatever has that name in the open folder with a file that only its owner can use. It follows no
/// link, and does not wait for the disk. Gives 0 or an errno.
int zli_file_write_private(int folder, const char *name, const void *data, size_t size);
/// Writes all the bytes to a descriptor, and raises no signal. Gives 0 or an errno.
int zli_file_write_open(int file, const void *data, size_t size);

#endif
