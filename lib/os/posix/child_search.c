// Finds a program that was installed with zl.
#include "os/child.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct search {
    const char *name;
    uid_t installer; // The owner of the file that holds zl.
    char *found;
} search;

// A host may lie in a folder that anyone can write, such as /tmp.
static bool try_folder(const search *wanted, const char *folder) {
    char path[ZLI_PATH_BYTES];
    struct stat facts;
    if (snprintf(path, sizeof path, "%s/%s", folder, wanted->name) >= (int)sizeof path ||
        stat(path, &facts) != 0)
        return false;
    if (facts.st_uid != 0 && facts.st_uid != geteuid() && facts.st_uid != wanted->installer) return false;
    return realpath(folder, wanted->found) != NULL;
}

static bool try_library_folders(const search *wanted, struct link_map *holder) {
    Dl_serinfo sizes;
    Dl_serinfo *list = dlinfo(holder, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
    if (!list) return false;
    list->dls_size = sizes.dls_size;
    list->dls_cnt = sizes.dls_cnt;
    const Dl_serpath *folders = list->dls_serpath;
    unsigned count = dlinfo(holder, RTLD_DI_SERINFO, list) == 0 ? sizes.dls_cnt : 0;
    bool is_found = false;
    for (unsigned i = 0; i < count && !is_found; i++) is_found = try_folder(wanted, folders[i].dls_name);
    free(list);
    return is_found;
}

// A library may have been loaded by a relative path, and the host may have changed its folder since.
static bool find_holder(struct link_map *holder, char *path) {
    if (!*holder->l_name) return realpath("/proc/self/exe", path) != NULL;
    char origin[ZLI_PATH_BYTES], name[ZLI_PATH_BYTES], joined[2 * ZLI_PATH_BYTES];
    if (dlinfo(holder, RTLD_DI_ORIGIN, origin) != 0) return false;
    snprintf(name, sizeof name, "%s", holder->l_name);
    snprintf(joined, sizeof joined, "%s/%s", origin, basename(name));
    return realpath(joined, path) != NULL;
}

bool zli_child_find(const char *name, char folder[ZLI_PATH_BYTES]) {
    static const char anchor;
    struct link_map *holder = NULL;
    Dl_info symbol;
    if (!dladdr1(&anchor, &symbol, (void **)&holder, RTLD_DL_LINKMAP)) return false;
    search wanted = {.name = name};
    wanted.found = folder;
    char path[ZLI_PATH_BYTES];
    struct stat facts;
    if (find_holder(holder, path) && stat(path, &facts) == 0) {
        wanted.installer = facts.st_uid;
        if (try_folder(&wanted, dirname(path))) return true;
    }
    return try_library_folders(&wanted, holder);
}
