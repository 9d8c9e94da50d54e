// Examines, resolves and reads paths.
#include "os/path.h"

#include "os/posix/descriptor.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(ZLI_PATH_BYTES >= PATH_MAX, "realpath fills that much");

bool zli_path_examine(const char *path, zli_file_facts *facts) {
    return zli_examine_at(AT_FDCWD, path, 0, facts);
}

bool zli_path_examine_link(const char *path, zli_file_facts *facts) {
    return zli_examine_at(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, facts);
}

bool zli_path_exists(const char *path) { return access(path, F_OK) == 0; }

bool zli_path_is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool zli_path_is_program(const char *path) { return zli_path_is_file(path) && access(path, X_OK) == 0; }

bool zli_path_is_binary(const char *path) {
    char start[SELFMAG + 1];
    return strcmp(zli_path_read_start(path, start, sizeof start), ELFMAG) == 0;
}

int zli_path_check_device(const char *path, char *group, size_t group_bytes) {
    struct stat facts;
    if (stat(path, &facts) != 0) return errno;
    int number = faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) != 0 ? errno : 0;
    // A file that nobody may use counts as denied for root too, which the kernel would let through.
    if (!number && !(facts.st_mode & 0666)) number = EACCES;
    char buffer[4096];
    struct group entry, *found = NULL;
    if (number == EACCES && group && facts.st_gid &&
        getgrgid_r(facts.st_gid, &entry, buffer, sizeof buffer, &found) == 0 && found)
        snprintf(group, group_bytes, "%s", found->gr_name);
    return number;
}

const char *zli_path_read_start(const char *path, char *text, size_t size) {
    zli_file file;
    size_t length = 0;
    if (zli_file_open(path, &file) == 0) zli_file_read_some(file, text, size - 1, &length);
    zli_file_close(file);
    text[length] = '\0';
    return text;
}

const char *zli_path_name(const char *path) { return basename(path); }
bool zli_path_resolve(const char *path, char real[ZLI_PATH_BYTES]) { return realpath(path, real); }
int zli_path_link(const char *target, const char *link) { return symlink(target, link) == 0 ? 0 : errno; }
