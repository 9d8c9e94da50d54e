// What the functions on files, paths and folders share.
#ifndef ZLI_OS_POSIX_DESCRIPTOR_H
#define ZLI_OS_POSIX_DESCRIPTOR_H

#include "os/file.h"

/// Gives 0 or an errno. A file that it makes is for this user alone.
int zli_open_at(zli_file folder, const char *name, int flags, zli_file *file);
/// The flags are fstatat's.
bool zli_examine_at(zli_file folder, const char *name, int flags, zli_file_facts *facts);

#endif
