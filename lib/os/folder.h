// Folders. A function that gives an int gives 0 or an errno.
#ifndef ZLI_OS_FOLDER_H
#define ZLI_OS_FOLDER_H

#include "os/path.h"

/// "" if it cannot be named.
const char *zli_folder_current(char path[ZLI_PATH_BYTES]);
/// Makes it and any parents that it lacks, for this user alone. A folder that is there is no failure.
int zli_folder_make(const char *path);
/// Makes a new folder for this user alone. `path` ends in XXXXXX, which becomes the rest of its name.
int zli_folder_make_unique(char *path);
/// Removes it and all that it holds, as far as it can. It follows no link.
void zli_folder_remove(const char *path);

/// An open folder stays the same one, whatever becomes of its path. Close it as a file.
int zli_folder_open(const char *path, zli_file *folder);
/// Visits the names in the order of their bytes, without "." and "..".
int zli_folder_list(zli_file folder, void (*visit)(void *user, const char *name), void *user);

// These never follow an entry that is a link.

bool zli_folder_examine_entry(zli_file folder, const char *name, zli_file_facts *facts);
/// For reading. It does not wait, even if the entry is a pipe.
int zli_folder_open_entry(zli_file folder, const char *name, zli_file *file);
/// For reading and writing. An entry that is absent is made, for this user alone.
int zli_folder_update_entry(zli_file folder, const char *name, zli_file *file);
/// Replaces it in one step with a file for this user alone, and does not wait for the disk.
int zli_folder_replace_entry(zli_file folder, const char *name, const void *data, size_t size);
/// An entry that is absent is no failure.
int zli_folder_remove_entry(zli_file folder, const char *name);

#endif
