#include "os/library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

void *zli_library_open(const char *path, zli_library_mode mode, zli_library_failure *failure) {
    static const int flags[] = {[ZLI_LIBRARY_KEEP] = RTLD_NODELETE, [ZLI_LIBRARY_IF_LOADED] = RTLD_NOLOAD};
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags[mode]);
    if (library) return library;
    const char *reason = dlerror(); // Taken even if nobody asks, or the host would find it.
    if (!failure) return NULL;
    failure->reason = reason ? reason : "";
    // The message starts with the file that is missing, which may be one that this library needs.
    failure->is_absent =
        !reason || (strncmp(reason, path, strlen(path)) == 0 && strstr(reason, "No such file"));
    return NULL;
}

void zli_library_close(void *library) { dlclose(library); }
void *zli_library_symbol(void *library, const char *name) { return dlsym(library, name); }

const char *zli_library_path(void *library) {
    struct link_map *map = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "";
}
