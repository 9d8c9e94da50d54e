// What lies at a path.
#ifndef ZLI_OS_PATH_H
#define ZLI_OS_PATH_H

#include "os/file.h"

enum { ZLI_PATH_BYTES = 4096 }; ///< Holds any path that the system accepts.

/// Follows links. False, with facts that are all zero, if nothing is there.
bool zli_path_examine(const char *path, zli_file_facts *facts);
/// The same, but for a link it gives the link's own facts.
bool zli_path_examine_link(const char *path, zli_file_facts *facts);
bool zli_path_exists(const char *path);
/// Whether it is a regular file, or a link to one.
bool zli_path_is_file(const char *path);
/// Whether it is a file that this user may run.
bool zli_path_is_program(const char *path);
/// False for a script.
bool zli_path_is_binary(const char *path);
/// Gives 0 if this user may read and write the device, or else an errno. With EACCES, `group` gets the name
/// of an ordinary group that owns it, if there is one. `group` may be NULL.
int zli_path_check_device(const char *path, char *group, size_t group_bytes);

/// Reads the start of a small file as a string, which is "" if it cannot be read. Allocates nothing.
const char *zli_path_read_start(const char *path, char *text, size_t size);

/// The part after the last separator.
const char *zli_path_name(const char *path);
/// Makes it absolute and free of links. False if nothing is there.
bool zli_path_resolve(const char *path, char real[ZLI_PATH_BYTES]);
/// Gives 0 or an errno.
int zli_path_link(const char *target, const char *link);

#endif
