// The sections in which nvcc puts fat binaries, in ELF files and in archives of them.
#include "image/image.h"

#include <elf.h>
#include <stdlib.h>

typedef struct elf {
    zli_span file;
    Elf64_Ehdr header;
} elf;

static bool read_header(const elf *from, uint64_t index, Elf64_Shdr *section) {
    return from->header.e_shoff <= from->file.size && index <= UINT32_MAX &&
           zli_span_read(from->file, from->header.e_shoff + index * sizeof *section, section,
                         sizeof *section);
}

static bool read_section(const elf *from, uint64_t index, Elf64_Shdr *section, zli_span *contents) {
    *contents = (zli_span){"", 0};
    if (!read_header(from, index, section)) return false;
    return section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL ||
           zli_span_slice(from->file, section->sh_offset, section->sh_size, contents);
}

// "" if it does not lie whole in the table.
static const char *string_at(zli_span table, uint64_t offset) {
    return offset < table.size && memchr(table.data + offset, 0, table.size - offset) ? table.data + offset
                                                                                      : "";
}

static zl_status add_libraries(zl_image *image, zli_span dynamic, zli_span strings, zl_error **error) {
    Elf64_Dyn entry;
    for (size_t at = 0; zli_span_read(dynamic, at, &entry, sizeof entry) && entry.d_tag; at += sizeof entry) {
        const char *name = string_at(strings, entry.d_un.d_val);
        if (entry.d_tag != DT_NEEDED) continue;
        const char *copy = zli_arena_copy(&image->arena, name, strnlen(name, 4096));
        if (!copy || !ZLI_PUSH(&image->libraries, copy)) return zli_out_of_memory(error);
    }
    return ZL_OK;
}

static zl_status add_sections(zl_image *image, const elf *from, uint64_t count, zli_span names,
                              zl_error **error) {
    static const char registration[] = "__cudaRegisterFatBinary";
    bool registers = false, imports_registration = false;
    zl_status status = ZL_OK;
    for (uint64_t i = 0; !status && i < count; i++) {
        Elf64_Shdr section, linked;
        zli_span contents, strings;
        if (!read_section(from, i, &section, &contents))
            return zli_image_damaged(image, "a section runs past the end of the file", error);
        const char *name = string_at(names, section.sh_name);
        bool relocatable = strcmp(name, "__nv_relfatbin") == 0;
        registers |= strcmp(name, ".nvFatBinSegment") == 0;
        if (relocatable || strcmp(name, ".nv_fatbin") == 0)
            status = zli_image_add_containers(image, contents, relocatable, error);
        if (status || section.sh_type != SHT_DYNAMIC ||
            !read_section(from, section.sh_link, &linked, &strings))
            continue;
        imports_registration = memmem(strings.data, strings.size, registration, sizeof registration);
        status = add_libraries(image, contents, strings, error);
    }
    image->info.static_runtime |= registers && !imports_registration && from->header.e_type != ET_REL;
    return status;
}

zl_status zli_image_add_elf(zl_image *image, zli_span file, zl_error **error) {
    elf from = {.file = file};
    if (!zli_span_read(file, 0, &from.header, sizeof from.header))
        return zli_image_damaged(image, "its ELF header is cut short", error);
    if (from.header.e_ident[EI_CLASS] != ELFCLASS64 || from.header.e_ident[EI_DATA] != ELFDATA2LSB)
        return zli_fail(error, ZL_ERROR_UNSUPPORTED, "%s is not for a 64-bit, little-endian machine",
                        image->name);
    image->info.has_device_code |= from.header.e_machine == EM_CUDA;
    image->is_for_amd |= from.header.e_machine == EM_AMDGPU;
    if (from.header.e_machine == EM_CUDA || !from.header.e_shoff) return ZL_OK;
    // A file with very many sections keeps these two numbers in the first one.
    Elf64_Shdr first, names_header;
    zli_span names;
    if (!read_header(&from, 0, &first) ||
        !read_section(&from, from.header.e_shstrndx == SHN_XINDEX ? first.sh_link : from.header.e_shstrndx,
                      &names_header, &names))
        return zli_image_damaged(image, "its table of sections runs past the end of the file", error);
    return add_sections(image, &from, from.header.e_shnum ? from.header.e_shnum : first.sh_size, names,
                        error);
}

zl_status zli_image_add_archive(zl_image *image, zli_span file, zl_error **error) {
    enum { HEADER_BYTES = 60, SIZE_AT = 48, SIZE_DIGITS = 10 };
    zl_status status = ZL_OK;
    for (uint64_t at = strlen(ZLI_ARCHIVE_MAGIC); !status && at < file.size;) {
        char digits[SIZE_DIGITS + 1] = "";
        zli_span member;
        if (!zli_span_read(file, at + SIZE_AT, digits, SIZE_DIGITS) ||
            !zli_span_slice(file, at + HEADER_BYTES, strtoull(digits, NULL, 10), &member))
            return zli_image_damaged(image, "a member runs past the end of the archive", error);
        if (zli_span_starts(member, ZLI_ELF_MAGIC)) status = zli_image_add_elf(image, member, error);
        at += HEADER_BYTES + member.size + member.size % 2;
    }
    return status;
}
