// A bounds-checked view of an AMDGPU ELF file, which may lie at any alignment.
#ifndef ZLI_AMDGPU_OBJECT_H
#define ZLI_AMDGPU_OBJECT_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct elf_view {
    const uint8_t *bytes;
    size_t size;
    Elf64_Ehdr header;
} elf_view;

static inline bool elf_fits(uint64_t offset, uint64_t size, uint64_t within) {
    return offset <= within && size <= within - offset;
}

static inline Elf64_Shdr elf_section(const elf_view *elf, size_t index) {
    Elf64_Shdr section = {0};
    if (index < elf->header.e_shnum)
        memcpy(&section, elf->bytes + elf->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

/// After this succeeds, the content of every section is known to lie inside the file.
static inline bool elf_open(const uint8_t *bytes, size_t size, elf_view *elf) {
    *elf = (elf_view){.bytes = bytes, .size = size};
    if (size < sizeof elf->header) return false;
    memcpy(&elf->header, bytes, sizeof elf->header);
    const Elf64_Ehdr *header = &elf->header;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_AMDGPU || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !elf_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
        return false;
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = elf_section(elf, i);
        if (section.sh_type != SHT_NOBITS && !elf_fits(section.sh_offset, section.sh_size, size))
            return false;
    }
    return true;
}

/// The string at an offset of a string table, or "" if there is none.
static inline const char *elf_string(const elf_view *elf, size_t table, size_t offset) {
    Elf64_Shdr strings = elf_section(elf, table);
    if (strings.sh_type != SHT_STRTAB || offset >= strings.sh_size) return "";
    const char *text = (const char *)elf->bytes + strings.sh_offset + offset;
    return memchr(text, 0, strings.sh_size - offset) ? text : "";
}

/// Copies entry `index` of a section that is a table. False past its end.
static inline bool elf_entry(const elf_view *elf, const Elf64_Shdr *table, size_t index, void *entry,
                             size_t size) {
    if (table->sh_type == SHT_NOBITS || index >= table->sh_size / size) return false;
    memcpy(entry, elf->bytes + table->sh_offset + index * size, size);
    return true;
}

#endif
