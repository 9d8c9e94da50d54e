// Hashes everything that a module's code depends on: the text, the options, the processor and zl itself.
#include "jit/unit.h"

#include "exec/device/machine.h"
#include "os/lock.h"
#include "support/memory.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>

static zli_once build_examined;
static zli_hash build;
static bool build_is_known;

static bool hash_build_id(const char *notes, size_t bytes) {
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, description = name + zli_align(note.n_namesz, 4);
        at = description + zli_align(note.n_descsz, 4);
        if (at > bytes || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(notes + name, "GNU", 4) != 0)
            continue;
        zli_hash_add(&build, notes + description, note.n_descsz);
        return true;
    }
    return false;
}

static bool hash_file_identity(const char *path) {
    struct stat facts;
    if (stat(*path ? path : "/proc/self/exe", &facts) != 0) return false;
    uint64_t identity[] = {facts.st_ino, (uint64_t)facts.st_size, (uint64_t)facts.st_mtim.tv_sec,
                           (uint64_t)facts.st_mtim.tv_nsec};
    zli_hash_add(&build, identity, sizeof identity);
    return true;
}

// The file that holds this code is known by the id that the linker gave it, or else by its size and time.
static int examine_file(struct dl_phdr_info *file, size_t size, void *unused) {
    (void)size, (void)unused;
    const Elf64_Phdr *end = file->dlpi_phdr + file->dlpi_phnum;
    bool is_ours = false;
    for (const Elf64_Phdr *each = file->dlpi_phdr; each < end; each++)
        is_ours |=
            each->p_type == PT_LOAD && (uintptr_t)&build - file->dlpi_addr - each->p_vaddr < each->p_memsz;
    if (!is_ours) return 0;
    for (const Elf64_Phdr *each = file->dlpi_phdr; each < end && !build_is_known; each++)
        if (each->p_type == PT_NOTE) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            build_is_known = hash_build_id((const char *)(file->dlpi_addr + each->p_vaddr), each->p_memsz);
    if (!build_is_known) build_is_known = hash_file_identity(file->dlpi_name);
    return 1;
}

static void examine_build(void) {
    dl_iterate_phdr(examine_file, NULL);
    zli_hash_add_string(&build, zl_llvm_version());
}

// A source's name goes into the code, for the reports of failures.
static void hash_module(zli_hash *key, const zl_module *module) {
    zli_hash_add_number(key, module->part_count);
    for (size_t i = 0; i < module->part_count; i++) hash_module(key, module->parts[i]);
    if (module->part_count) return;
    zli_hash_add_string(key, module->source->name);
    zli_hash_add(key, module->source->text, module->source->size);
}

bool zli_unit_key(const zl_module *module, const zl_lower_options *options, zli_hash *key) {
    zli_run_once(&build_examined, examine_build);
    *key = build;
    uint64_t facts[] = {0, 0, options->wave_size, options->unoptimized, options->checked};
    if (strcmp(options->target, "cpu") == 0) zli_cpu_identity(facts);
    zli_hash_add(key, facts, sizeof facts);
    zli_hash_add(key, options->target,
                 strncmp(options->target, "gfx", 3) == 0 ? strcspn(options->target, ":")
                                                         : strlen(options->target));
    hash_module(key, module);
    return build_is_known;
}
