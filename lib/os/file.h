// Open files. A function that gives an int gives 0 or an errno. No program that zl starts inherits one.
#ifndef ZLI_OS_FILE_H
#define ZLI_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t zli_file;
enum { ZLI_NO_FILE = -1 }; ///< What a failed open leaves.

typedef struct zli_file_facts {
    bool is_regular, is_folder;
    bool is_ours;        ///< This user owns it.
    bool is_guarded;     ///< Only this user and the administrator can change it.
    bool guards_entries; ///< Nobody else can rename or remove what this user puts in the folder.
    uint64_t identity;   ///< Among the files of its disk.
    uint64_t bytes;
    int64_t written, changed; ///< Nanoseconds since 1970. A new name, owner or mode also counts as a change.
} zli_file_facts;

/// For reading.
int zli_file_open(const char *path, zli_file *file);
/// ZLI_NO_FILE does nothing.
void zli_file_close(zli_file file);
/// The facts are all zero after a failure.
bool zli_file_examine(zli_file file, zli_file_facts *facts);
/// Waits for at least one byte. `*done` is 0 at the end of the file, and after a failure.
int zli_file_read_some(zli_file file, void *data, size_t size, size_t *done);
/// Reads the start of a file and keeps the position. False if the file is shorter.
bool zli_file_peek(zli_file file, void *data, size_t size);
/// Raises no signal, not even for a closed pipe.
int zli_file_write_all(zli_file file, const void *data, size_t size);
/// Sets its time to now.
void zli_file_touch(zli_file file);
/// Keeps out other processes that ask for the lock. The system unlocks it if this one dies.
void zli_file_lock(zli_file file);
void zli_file_unlock(zli_file file);
/// Opens a file, which is made if it is missing and is not changed, and takes that lock if it is a regular
/// one. If another process has the lock, it sets `*is_taken` and gives no file.
int zli_file_claim(const char *path, zli_file *file, bool *is_taken);

typedef struct zli_file_view {
    const char *data;
    size_t bytes;
} zli_file_view;

/// Only the pages that are touched get read. Anything but a regular file appears empty.
int zli_file_map(const char *path, zli_file_view *view);
void zli_file_unmap(const zli_file_view *view);

/// Writes the parts so that no failure, crash or reader meets half of the file. It follows links, keeps the
/// old file's permissions, and writes straight to a device or a pipe. `*had_file` says that one was there.
int zli_file_replace(const char *path, const void *const *parts, const size_t *sizes, size_t count,
                     bool *had_file);

#endif
