// Writes files so that no failure, crash or reader meets half of one: a new file is filled, and then renamed.
#include "os/file.h"
#include "os/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    KEPT_NAME_BYTES = 200, // With its suffix, a temporary file's name must fit in NAME_MAX.
    MOST_LINKS = 40,
    LARGEST_ACL_BYTES = 4096,
};
static const char ACL[] = "system.posix_acl_access";

typedef struct contents {
    const void *const *parts;
    const size_t *sizes;
    size_t count;
    bool is_private;
    const char *old_path; // The file whose owner and permissions it takes, or NULL.
    struct stat old;
} contents;

// The functions that give an int give 0 or an errno.

static int write_parts(int file, const contents *new) {
    int number = 0;
    for (size_t i = 0; i < new->count && !number; i++)
        number = zli_file_write_all(file, new->parts[i], new->sizes[i]);
    return number;
}

// Some file systems have no owners or modes, so a refusal is no failure: the file then stays private.
static void copy_permissions(int file, const contents *new) {
    bool same_group =
        fchown(file, new->old.st_uid, new->old.st_gid) == 0 || fchown(file, (uid_t)-1, new->old.st_gid) == 0;
    char acl[LARGEST_ACL_BYTES];
    ssize_t acl_bytes = getxattr(new->old_path, ACL, acl, sizeof acl);
    if (acl_bytes > 0)
        fsetxattr(file, ACL, acl, (size_t)acl_bytes, 0);
    else
        fremovexattr(file, ACL);
    mode_t mode = new->old.st_mode & 0777;
    // Another group gets only what everyone had.
    fchmod(file, same_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

static int fill(int file, const contents *new) {
    int number = write_parts(file, new);
    if (new->old_path) copy_permissions(file, new);
    if (!number && new->old_path && fsync(file) != 0 && errno != EINVAL) number = errno;
    return number;
}

static mode_t first_mode(const contents *new) { return new->is_private || new->old_path ? 0600 : 0666; }

// A file that has no name until it is whole leaves nothing behind if the process is killed. ENOTSUP if the
// file system has no such files.
static int create_unnamed(int folder, const char *name, const contents *new) {
    int file = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, first_mode(new));
    if (file < 0) return ENOTSUP;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", file);
    int number = fill(file, new);
    if (!number && linkat(AT_FDCWD, self, folder, name, AT_SYMLINK_FOLLOW) != 0) number = ENOTSUP;
    close(file);
    return number;
}

static int create_named(int folder, const char *name, const contents *new) {
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(new));
    if (file < 0) return errno;
    int number = fill(file, new);
    if (close(file) != 0 && !number) number = errno;
    if (number) unlinkat(folder, name, 0);
    return number;
}

static int replace(int folder, const char *name, const contents *new) {
    static atomic_uint writes;
    char temporary[NAME_MAX + 1];
    int number;
    do {
        snprintf(temporary, sizeof temporary, "%.*s.%d-%u.part", KEPT_NAME_BYTES, name, (int)getpid(),
                 writes++);
        number = create_unnamed(folder, temporary, new);
        if (number == ENOTSUP) number = create_named(folder, temporary, new);
    } while (number == EEXIST);
    if (number || renameat(folder, temporary, folder, name) == 0) return number;
    number = errno;
    unlinkat(folder, temporary, 0);
    return number;
}

int zli_folder_replace_entry(zli_file folder, const char *name, const void *data, size_t size) {
    return replace((int)folder, name, &(contents){&data, &size, 1, .is_private = true});
}

// Opening a redirected /dev/stdout anew would lose its position, and with it what was written before.
static int write_through(const char *path, const contents *new) {
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++) {
        struct stat facts;
        if (fstat(standard, &facts) == 0 && facts.st_dev == new->old.st_dev &&
            facts.st_ino == new->old.st_ino && (S_ISREG(facts.st_mode) || S_ISSOCK(facts.st_mode)))
            return write_parts(standard, new);
    }
    int file = open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
    if (file < 0) return errno;
    int number = write_parts(file, new);
    return close(file) != 0 && !number ? errno : number;
}

// Moves `*folder` to the folder of `path`, which starts from it, and leaves the last name in `name`.
static int enter(int *folder, char *path, char name[NAME_MAX + 1]) {
    char *last = basename(path);
    if (!*last) return *path ? EISDIR : ENOENT;
    if (snprintf(name, NAME_MAX + 1, "%s", last) > NAME_MAX) return ENAMETOOLONG;
    *last = '\0';
    int inner = openat(*folder, *path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (inner < 0) return errno;
    if (*folder >= 0) close(*folder);
    *folder = inner;
    return 0;
}

// The links are followed one by one, because the last may lead to no file yet, or be a descriptor in /proc.
static int replace_behind_links(const char *path, const contents *new) {
    char next[PATH_MAX], name[NAME_MAX + 1];
    int folder = AT_FDCWD;
    int number = snprintf(next, sizeof next, "%s", path) < (int)sizeof next ? enter(&folder, next, name)
                                                                            : ENAMETOOLONG;
    bool is_descriptor = false;
    for (int links = 0; !number; links++) {
        struct statfs system;
        is_descriptor = fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
        ssize_t length = is_descriptor ? -1 : readlinkat(folder, name, next, sizeof next - 1);
        if (length < 0) break;
        next[length] = '\0';
        number = links < MOST_LINKS ? enter(&folder, next, name) : ELOOP;
    }
    if (!number) number = is_descriptor ? write_through(path, new) : replace(folder, name, new);
    if (folder >= 0) close(folder);
    return number;
}

static int write_path(const char *path, contents *new) {
    // This also has the kernel apply its rules on whose links may be followed.
    if (stat(path, &new->old) != 0) return errno == ENOENT ? replace_behind_links(path, new) : errno;
    if (!S_ISREG(new->old.st_mode)) return write_through(path, new);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return errno;
    new->old_path = path;
    return replace_behind_links(path, new);
}

int zli_file_replace(const char *path, const void *const *parts, const size_t *sizes, size_t count,
                     bool *had_file) {
    contents new = {parts, sizes, .count = count};
    int number = write_path(path, &new);
    *had_file = new.old_path;
    return number;
}
