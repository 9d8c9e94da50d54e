// Libraries through the dynamic loader, and the build id from its program headers.
#include "os/library.h"

#include "os/path.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

// Asked for a library that it has not loaded, the loader complains only if its search finds no such file.
static bool is_absent(const char *path) {
    if (strchr(path, '/')) return access(path, F_OK) != 0 && errno != EACCES;
    void *loaded = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded) dlclose(loaded);
    return dlerror() != NULL;
}

void *zli_library_open(const char *path, zli_library_mode mode, zli_library_failure *failure) {
    static const int flags[] = {[ZLI_LIBRARY_KEEP] = RTLD_NODELETE, [ZLI_LIBRARY_IF_LOADED] = RTLD_NOLOAD};
    if (failure) failure->is_absent = mode == ZLI_LIBRARY_IF_LOADED || is_absent(path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags[mode]);
    if (library) return library;
    const char *reason = dlerror(); // Taken even if nobody asks, or the host would find it.
    if (failure) failure->reason = reason ? reason : "";
    return NULL;
}

void zli_library_close(void *library) { dlclose(library); }
void *zli_library_symbol(void *library, const char *name) { return dlsym(library, name); }

const char *zli_library_path(void *library) {
    struct link_map *map = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "";
}

static bool copy_build_id(const char *notes, size_t bytes, zli_build_identity *identity) {
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, description = name + ((size_t)note.n_namesz + 3) / 4 * 4;
        at = description + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (at > bytes || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(notes + name, "GNU", 4) != 0 || note.n_descsz > sizeof *identity)
            continue;
        memcpy(identity, notes + description, note.n_descsz);
        return true;
    }
    return false;
}

// Gives 0 for another file, 1 for ours, and -1 if ours cannot be identified.
static int identify_if_ours(struct dl_phdr_info *file, size_t size, void *result) {
    (void)size;
    const Elf64_Phdr *end = file->dlpi_phdr + file->dlpi_phnum;
    bool is_ours = false;
    for (const Elf64_Phdr *each = file->dlpi_phdr; each < end; each++)
        is_ours |= each->p_type == PT_LOAD &&
                   (uintptr_t)identify_if_ours - file->dlpi_addr - each->p_vaddr < each->p_memsz;
    if (!is_ours) return 0;
    for (const Elf64_Phdr *each = file->dlpi_phdr; each < end; each++) {
        const char *start =
            (const char *)(file->dlpi_addr + each->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        if (each->p_type == PT_NOTE && copy_build_id(start, each->p_memsz, result)) return 1;
    }
    zli_file_facts facts;
    if (!zli_path_examine(*file->dlpi_name ? file->dlpi_name : "/proc/self/exe", &facts)) return -1;
    *(zli_build_identity *)result =
        (zli_build_identity){{facts.identity, facts.bytes, (uint64_t)facts.written}};
    return 1;
}

bool zli_library_identify_own(zli_build_identity *identity) {
    *identity = (zli_build_identity){0};
    return dl_iterate_phdr(identify_if_ours, identity) > 0;
}
