// Entries are reached through their folder's descriptor, never by a whole path.
#include "os/folder.h"

#include "os/posix/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *zli_folder_current(char path[ZLI_PATH_BYTES]) { return getcwd(path, ZLI_PATH_BYTES) ? path : ""; }

static int make_one(const char *path) { return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : errno; }

int zli_folder_make(const char *path) {
    int number = make_one(path);
    if (number != ENOENT || !*path) return number;
    char parent[ZLI_PATH_BYTES];
    snprintf(parent, sizeof parent, "%s", path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        make_one(parent);
        *slash = '/';
    }
    return make_one(path);
}

int zli_folder_make_unique(char *path) { return mkdtemp(path) ? 0 : errno; }

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void zli_folder_remove(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

int zli_folder_open(const char *path, zli_file *folder) {
    return zli_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, folder);
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

int zli_folder_list(zli_file folder, void (*visit)(void *user, const char *name), void *user) {
    struct dirent **entries = NULL;
    int count = scandirat((int)folder, ".", &entries, NULL, by_name);
    if (count < 0) return errno;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) visit(user, name);
        free(entries[i]);
    }
    free((void *)entries);
    return 0;
}

bool zli_folder_examine_entry(zli_file folder, const char *name, zli_file_facts *facts) {
    return zli_examine_at(folder, name, AT_SYMLINK_NOFOLLOW, facts);
}

int zli_folder_open_entry(zli_file folder, const char *name, zli_file *file) {
    return zli_open_at(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, file);
}

int zli_folder_update_entry(zli_file folder, const char *name, zli_file *file) {
    return zli_open_at(folder, name, O_RDWR | O_CREAT | O_NOFOLLOW, file);
}

int zli_folder_remove_entry(zli_file folder, const char *name) {
    return unlinkat((int)folder, name, 0) == 0 || errno == ENOENT ? 0 : errno;
}
