// A bounds-checked view of a 64-bit ELF file, which may lie at any alignment.
#ifndef ZLI_ELF_H
#define ZLI_ELF_H

#include "support/elf_format.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct elf_view {
    const uint8_t *bytes;
    size_t size;
    Elf64_Ehdr header;
    size_t section_count, section_names; // The second is the index of their string table.
} elf_view;

static inline bool elf_fits(uint64_t offset, uint64_t size, uint64_t within) {
    return offset <= within && size <= within - offset;
}

static inline bool elf_has_content(const Elf64_Shdr *section) {
    return section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS;
}

/// Zeros past the last.
static inline Elf64_Shdr elf_section(const elf_view *elf, size_t index) {
    Elf64_Shdr section = {0};
    if (index < elf->section_count)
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
        header->e_shentsize != sizeof(Elf64_Shdr) || !elf_fits(header->e_shoff, sizeof(Elf64_Shdr), size))
        return false;
    Elf64_Shdr first; // A file with very many sections keeps the next two numbers there.
    memcpy(&first, bytes + header->e_shoff, sizeof first);
    elf->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    elf->section_names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (elf->section_count > (size - header->e_shoff) / sizeof first) return false;
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = elf_section(elf, i);
        if (elf_has_content(&section) && !elf_fits(section.sh_offset, section.sh_size, size)) return false;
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
    if (!elf_has_content(table) || index >= table->sh_size / size) return false;
    memcpy(entry, elf->bytes + table->sh_offset + index * size, size);
    return true;
}

#endif
