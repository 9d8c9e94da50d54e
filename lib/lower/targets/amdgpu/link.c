/* Turns one relocatable object into a shared one that AMD's loader takes. Sections are never merged: each
 * that is loaded gets an address, in one of three segments, and every symbol keeps its number. Debug
 * information follows them, with its addresses counted from 0. */
#include "lower/targets/amdgpu/link.h"

#include "support/elf.h"
#include "support/memory.h"

#include <stdlib.h>

typedef enum relocation_kind { // From "Relocation Records" in LLVM's AMDGPU guide.
    RELOCATION_NONE = 0,
    RELOCATION_ABS32_LO = 1,
    RELOCATION_ABS32_HI = 2,
    RELOCATION_ABS64 = 3,
    RELOCATION_REL32 = 4,
    RELOCATION_REL64 = 5,
    RELOCATION_ABS32 = 6,
    RELOCATION_GOTPCREL32_LO = 8,
    RELOCATION_GOTPCREL32_HI = 9,
    RELOCATION_REL32_LO = 10,
    RELOCATION_REL32_HI = 11,
    RELOCATION_RELATIVE64 = 13,
} relocation_kind;

// The sections that the linker makes. The object's own follow them in the list, but not in the file.
enum { DYNSYM, HASH, DYNSTR, RELA, DYNAMIC, GOT, SYMTAB, STRTAB, SHSTRTAB, MADE_COUNT };
enum { READ_ONLY, CODE, WRITABLE, ZEROED, NOT_LOADED }; // In the order of the file.
enum { PAGE_BYTES = 0x1000, DYNAMIC_TAG_COUNT = 9, MAX_SEGMENTS = 6 };
#define MAX_SECTION_BYTES (1ULL << 40)

typedef struct section {
    Elf64_Shdr header; // SHT_NULL if it is dropped.
    const char *name;
    const void *content; // NULL for zeros, and for what is written once the addresses are known.
    uint16_t number;     // In the output.
} section;

typedef struct linker {
    elf_view in;
    Elf64_Shdr symbols;
    size_t symbol_count;
    section *sections;
    size_t section_count;
    uint32_t *got_slots; // By symbol: 0, or 1 + its slot.
    size_t got_count, export_count, dynamic_count;
    zli_text exported_names, section_names;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint16_t segment_count, output_count;
    uint64_t file_bytes;
    uint8_t *out;
    zl_error **error;
} linker;

static zl_status refuse(linker *link, const char *why) {
    return zli_fail(link->error, ZL_ERROR_COMPILE, "cannot link the AMD object: %s", why);
}

static section *input_section(linker *link, size_t index) {
    bool is_kept = index < link->in.section_count && link->sections[MADE_COUNT + index].header.sh_type;
    return is_kept ? &link->sections[MADE_COUNT + index] : NULL;
}

static Elf64_Sym input_symbol(const linker *link, size_t index) {
    Elf64_Sym symbol = {0};
    elf_entry(&link->in, &link->symbols, index, &symbol, sizeof symbol);
    return symbol;
}

static const char *symbol_name(const linker *link, const Elf64_Sym *symbol) {
    return elf_string(&link->in, link->symbols.sh_link, symbol->st_name);
}

static bool is_exported(linker *link, const Elf64_Sym *symbol) {
    unsigned visibility = ELF64_ST_VISIBILITY(symbol->st_other);
    return ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && input_section(link, symbol->st_shndx) &&
           (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
}

static Elf64_Sym placed_symbol(linker *link, size_t index) {
    Elf64_Sym symbol = input_symbol(link, index);
    const section *home = input_section(link, symbol.st_shndx);
    if (home) symbol.st_value += home->header.sh_addr;
    if (symbol.st_shndx != SHN_UNDEF) symbol.st_shndx = home ? home->number : SHN_ABS;
    return symbol;
}

static zl_status take_sections(linker *link) {
    for (size_t i = 1; i < link->in.section_count; i++) {
        Elf64_Shdr header = elf_section(&link->in, i);
        if (header.sh_type == SHT_SYMTAB) link->symbols = header;
        if (header.sh_type == SHT_REL) return refuse(link, "it has relocations without addends");
        const char *name = elf_string(&link->in, link->in.section_names, header.sh_name);
        if (!(header.sh_flags & SHF_ALLOC) && !zli_starts_with(name, ".debug_")) continue;
        if (header.sh_addralign > MAX_SECTION_BYTES >> 16 ||
            header.sh_addralign & (header.sh_addralign - 1) || header.sh_size > MAX_SECTION_BYTES)
            return refuse(link, "a section's size or alignment is out of range");
        link->sections[MADE_COUNT + i] = (section){
            .header = {.sh_type = header.sh_type,
                       .sh_flags = header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR),
                       .sh_size = header.sh_size,
                       .sh_addralign = zli_max(header.sh_addralign, 1)},
            .name = name,
            .content = header.sh_type == SHT_NOBITS ? NULL : link->in.bytes + header.sh_offset,
        };
    }
    link->symbol_count = link->symbols.sh_size / sizeof(Elf64_Sym);
    if (!link->symbol_count || elf_section(&link->in, link->symbols.sh_link).sh_type != SHT_STRTAB)
        return refuse(link, "it has no symbol table");
    link->got_slots = zli_calloc(link->symbol_count, sizeof *link->got_slots);
    return link->got_slots ? ZL_OK : zli_out_of_memory(link->error);
}

typedef zl_status relocation_visitor(linker *link, const section *target, const Elf64_Rela *relocation);

static zl_status each_relocation(linker *link, relocation_visitor *visit) {
    for (size_t i = 1; i < link->in.section_count; i++) {
        Elf64_Shdr table = elf_section(&link->in, i);
        const section *target = table.sh_type == SHT_RELA ? input_section(link, table.sh_info) : NULL;
        Elf64_Rela relocation;
        for (size_t j = 0; target && elf_entry(&link->in, &table, j, &relocation, sizeof relocation); j++) {
            zl_status status = ELF64_R_TYPE(relocation.r_info) ? visit(link, target, &relocation) : ZL_OK;
            if (status) return status;
        }
    }
    return ZL_OK;
}

static size_t field_bytes(relocation_kind kind) {
    return kind == RELOCATION_ABS64 || kind == RELOCATION_REL64 ? 8 : 4;
}

// Checks a relocation, and counts the room that it needs in the tables.
static zl_status scan_relocation(linker *link, const section *target, const Elf64_Rela *relocation) {
    relocation_kind kind = (relocation_kind)ELF64_R_TYPE(relocation->r_info);
    size_t index = ELF64_R_SYM(relocation->r_info);
    if (index >= link->symbol_count || !target->content ||
        !elf_fits(relocation->r_offset, field_bytes(kind), target->header.sh_size))
        return refuse(link, "a relocation is out of range");
    Elf64_Sym symbol = input_symbol(link, index);
    bool is_absolute = symbol.st_shndx == SHN_ABS || !index;
    if (!is_absolute && !input_section(link, symbol.st_shndx))
        return zli_fail(link->error, ZL_ERROR_UNSUPPORTED, "%s is used but not defined",
                        symbol_name(link, &symbol));
    bool is_loaded = target->header.sh_flags & SHF_ALLOC;
    if (!is_loaded && (kind == RELOCATION_ABS32 || kind == RELOCATION_ABS64)) return ZL_OK;
    switch (kind) {
    case RELOCATION_ABS64: link->dynamic_count += !is_absolute; return ZL_OK;
    case RELOCATION_GOTPCREL32_LO:
    case RELOCATION_GOTPCREL32_HI:
        if (!link->got_slots[index]) link->got_slots[index] = (uint32_t)++link->got_count;
        // Falls through.
    case RELOCATION_REL32:
    case RELOCATION_REL64:
    case RELOCATION_REL32_LO:
    case RELOCATION_REL32_HI:
        if (!is_absolute) return ZL_OK;
        break;
    case RELOCATION_ABS32:
    case RELOCATION_ABS32_LO:
    case RELOCATION_ABS32_HI:
        if (is_absolute) return ZL_OK;
        break;
    default: break;
    }
    return zli_fail(link->error, ZL_ERROR_UNSUPPORTED, "cannot link a relocation of type %u against %s",
                    (unsigned)kind, symbol_name(link, &symbol));
}

static void make(linker *link, int which, const char *name, uint32_t kind, uint64_t flags, size_t count,
                 size_t entry_bytes) {
    link->sections[which] = (section){.name = name,
                                      .header = {.sh_type = count ? kind : SHT_NULL,
                                                 .sh_flags = flags,
                                                 .sh_size = count * entry_bytes,
                                                 .sh_addralign = zli_min(entry_bytes, 8),
                                                 .sh_entsize = entry_bytes > 1 ? entry_bytes : 0}};
}

static zl_status make_sections(linker *link) {
    zli_text_append(&link->exported_names, NULL, 1);
    for (size_t i = 1; i < link->symbol_count; i++) {
        Elf64_Sym symbol = input_symbol(link, i);
        if (!is_exported(link, &symbol)) continue;
        const char *name = symbol_name(link, &symbol);
        zli_text_append(&link->exported_names, name, strlen(name) + 1);
        link->export_count++;
    }
    Elf64_Shdr strings = elf_section(&link->in, link->symbols.sh_link);
    size_t entries = link->export_count + 1;
    make(link, DYNSYM, ".dynsym", SHT_DYNSYM, SHF_ALLOC, entries, sizeof(Elf64_Sym));
    make(link, HASH, ".hash", SHT_HASH, SHF_ALLOC, 3 + entries, sizeof(uint32_t));
    make(link, DYNSTR, ".dynstr", SHT_STRTAB, SHF_ALLOC, link->exported_names.size, 1);
    make(link, RELA, ".rela.dyn", SHT_RELA, SHF_ALLOC, link->dynamic_count + link->got_count,
         sizeof(Elf64_Rela));
    make(link, DYNAMIC, ".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, DYNAMIC_TAG_COUNT, sizeof(Elf64_Dyn));
    make(link, GOT, ".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, link->got_count, sizeof(uint64_t));
    make(link, SYMTAB, ".symtab", SHT_SYMTAB, 0, link->symbol_count, sizeof(Elf64_Sym));
    make(link, STRTAB, ".strtab", SHT_STRTAB, 0, strings.sh_size, 1);
    make(link, SHSTRTAB, ".shstrtab", SHT_STRTAB, 0, 1, 1);

    zli_text_append(&link->section_names, NULL, 1);
    for (section *each = link->sections; each < link->sections + link->section_count; each++) {
        if (!each->header.sh_type) continue;
        each->header.sh_name = (uint32_t)link->section_names.size;
        zli_text_append(&link->section_names, each->name, strlen(each->name) + 1);
    }
    link->sections[DYNSTR].content = link->exported_names.data;
    link->sections[STRTAB].content = link->in.bytes + strings.sh_offset;
    link->sections[SHSTRTAB].content = link->section_names.data;
    link->sections[SHSTRTAB].header.sh_size = link->section_names.size;
    return link->exported_names.failed || link->section_names.failed ? zli_out_of_memory(link->error) : ZL_OK;
}

static int group_of(const Elf64_Shdr *header) {
    if (!(header->sh_flags & SHF_ALLOC)) return NOT_LOADED;
    if (header->sh_type == SHT_NOBITS) return ZEROED;
    if (header->sh_flags & SHF_EXECINSTR) return CODE;
    return header->sh_flags & SHF_WRITE ? WRITABLE : READ_ONLY;
}

static Elf64_Phdr *add_segment(linker *link, uint32_t kind, uint32_t flags, const Elf64_Shdr *covered) {
    link->segments[link->segment_count] = (Elf64_Phdr){kind,
                                                       flags,
                                                       covered->sh_offset,
                                                       covered->sh_addr,
                                                       covered->sh_addr,
                                                       covered->sh_size,
                                                       covered->sh_size,
                                                       covered->sh_addralign};
    return &link->segments[link->segment_count++];
}

// Lays a group's sections out at the end of the file, and of `segment` if they are loaded.
static void place_group(linker *link, int group, Elf64_Phdr *segment) {
    for (section *each = link->sections; each < link->sections + link->section_count; each++) {
        Elf64_Shdr *header = &each->header;
        if (!header->sh_type || group_of(header) != group) continue;
        each->number = link->output_count++;
        header->sh_offset = zli_align(link->file_bytes, header->sh_addralign);
        if (segment) {
            header->sh_addr = zli_align(segment->p_vaddr + segment->p_memsz, header->sh_addralign);
            segment->p_memsz = header->sh_addr + header->sh_size - segment->p_vaddr;
            if (group != ZEROED) segment->p_filesz = segment->p_memsz;
            header->sh_offset =
                segment->p_offset + zli_min(header->sh_addr - segment->p_vaddr, segment->p_filesz);
        }
        if (group != ZEROED) link->file_bytes = header->sh_offset + header->sh_size;
    }
}

// A segment starts on a new page of memory, but right after the last one in the file.
static Elf64_Phdr *start_segment(linker *link, uint32_t flags) {
    const Elf64_Phdr *last = &link->segments[link->segment_count - 1];
    uint64_t page = zli_align(last->p_vaddr + last->p_memsz, PAGE_BYTES);
    Elf64_Shdr start = {.sh_offset = link->file_bytes,
                        .sh_addr = page + link->file_bytes % PAGE_BYTES,
                        .sh_addralign = PAGE_BYTES};
    return add_segment(link, PT_LOAD, flags, &start);
}

static void place_sections(linker *link) {
    link->output_count = 1;
    link->file_bytes = sizeof(Elf64_Ehdr) + sizeof link->segments;
    Elf64_Shdr headers = {.sh_size = link->file_bytes, .sh_addralign = PAGE_BYTES};
    place_group(link, READ_ONLY, add_segment(link, PT_LOAD, PF_R, &headers));
    place_group(link, CODE, start_segment(link, PF_R | PF_X));
    Elf64_Phdr *data = start_segment(link, PF_R | PF_W);
    place_group(link, WRITABLE, data);
    place_group(link, ZEROED, data);
    place_group(link, NOT_LOADED, NULL);
    add_segment(link, PT_DYNAMIC, PF_R | PF_W, &link->sections[DYNAMIC].header);
    for (const section *each = link->sections; each < link->sections + link->section_count; each++)
        if (each->header.sh_type == SHT_NOTE && link->segment_count < MAX_SEGMENTS)
            add_segment(link, PT_NOTE, PF_R, &each->header);

    section *made = link->sections;
    made[DYNSYM].header.sh_link = made[DYNAMIC].header.sh_link = made[DYNSTR].number;
    made[HASH].header.sh_link = made[RELA].header.sh_link = made[DYNSYM].number;
    made[SYMTAB].header.sh_link = made[STRTAB].number;
    made[DYNSYM].header.sh_info = 1;
    made[SYMTAB].header.sh_info = link->symbols.sh_info;
    link->file_bytes = zli_align(link->file_bytes, 8);
}

static void put(linker *link, int table, size_t index, const void *entry, size_t size) {
    memcpy(link->out + link->sections[table].header.sh_offset + index * size, entry, size);
}

static void write_headers(linker *link) {
    Elf64_Ehdr header = link->in.header;
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = link->segment_count;
    header.e_shoff = link->file_bytes;
    header.e_shnum = link->output_count;
    header.e_shstrndx = link->sections[SHSTRTAB].number;
    memcpy(link->out, &header, sizeof header);
    memcpy(link->out + sizeof header, link->segments, sizeof link->segments);
    for (const section *each = link->sections; each < link->sections + link->section_count; each++) {
        if (!each->header.sh_type) continue;
        memcpy(link->out + header.e_shoff + each->number * sizeof each->header, &each->header,
               sizeof each->header);
        if (each->content) memcpy(link->out + each->header.sh_offset, each->content, each->header.sh_size);
    }
}

static void relocate_on_load(linker *link, uint64_t at, uint64_t address) {
    Elf64_Rela relocation = {at, ELF64_R_INFO(0, RELOCATION_RELATIVE64), (int64_t)address};
    put(link, RELA, link->dynamic_count++, &relocation, sizeof relocation);
}

static uint64_t got_address(const linker *link, size_t symbol) {
    return link->sections[GOT].header.sh_addr + (link->got_slots[symbol] - 1) * sizeof(uint64_t);
}

// The hash table has one bucket, whose chain runs from the last symbol to the first.
static void write_symbols(linker *link) {
    uint32_t exported = 0;
    uint32_t name_offset = 1;
    for (size_t i = 1; i < link->symbol_count; i++) {
        Elf64_Sym original = input_symbol(link, i);
        Elf64_Sym symbol = placed_symbol(link, i);
        put(link, SYMTAB, i, &symbol, sizeof symbol);
        if (link->got_slots[i]) relocate_on_load(link, got_address(link, i), symbol.st_value);
        if (!is_exported(link, &original)) continue;
        put(link, HASH, 4 + exported, &exported, sizeof exported);
        symbol.st_name = name_offset;
        name_offset += (uint32_t)strlen(symbol_name(link, &original)) + 1;
        put(link, DYNSYM, ++exported, &symbol, sizeof symbol);
    }
    uint32_t head[] = {1, exported + 1, exported};
    put(link, HASH, 0, head, sizeof head);
}

static void write_dynamic(linker *link) {
    const section *made = link->sections;
    Elf64_Dyn tags[DYNAMIC_TAG_COUNT] = {
        {DT_SYMTAB, {made[DYNSYM].header.sh_addr}},
        {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {made[DYNSTR].header.sh_addr}},
        {DT_STRSZ, {made[DYNSTR].header.sh_size}},
        {DT_HASH, {made[HASH].header.sh_addr}},
        {made[RELA].number ? DT_RELA : DT_NULL, {made[RELA].header.sh_addr}},
        {DT_RELASZ, {made[RELA].header.sh_size}},
        {DT_RELAENT, {sizeof(Elf64_Rela)}},
    };
    put(link, DYNAMIC, 0, tags, sizeof tags);
}

static zl_status apply_relocation(linker *link, const section *target, const Elf64_Rela *relocation) {
    relocation_kind kind = (relocation_kind)ELF64_R_TYPE(relocation->r_info);
    size_t index = ELF64_R_SYM(relocation->r_info);
    Elf64_Sym symbol = placed_symbol(link, index);
    bool through_got = kind == RELOCATION_GOTPCREL32_LO || kind == RELOCATION_GOTPCREL32_HI;
    uint64_t at = target->header.sh_addr + relocation->r_offset;
    uint64_t field =
        (through_got ? got_address(link, index) : symbol.st_value) + (uint64_t)relocation->r_addend;
    if (symbol.st_shndx != SHN_ABS && target->header.sh_flags & SHF_ALLOC) {
        if (kind == RELOCATION_ABS64) {
            relocate_on_load(link, at, field);
            return ZL_OK;
        }
        field -= at;
    }
    if (kind == RELOCATION_ABS32_HI || kind == RELOCATION_REL32_HI || kind == RELOCATION_GOTPCREL32_HI)
        field >>= 32;
    memcpy(link->out + target->header.sh_offset + relocation->r_offset, &field, field_bytes(kind));
    return ZL_OK;
}

static zl_status link_into(linker *link, zli_text *linked) {
    zl_status status = take_sections(link);
    if (!status) status = each_relocation(link, scan_relocation);
    if (!status) status = make_sections(link);
    if (status) return status;
    place_sections(link);

    size_t start = linked->size;
    zli_text_append(linked, NULL, link->file_bytes + link->output_count * sizeof(Elf64_Shdr));
    if (linked->failed) return zli_out_of_memory(link->error);
    link->out = (uint8_t *)linked->data + start;
    link->dynamic_count = 0;
    write_headers(link);
    write_symbols(link);
    write_dynamic(link);
    return each_relocation(link, apply_relocation);
}

zl_status zli_amdgpu_link(const uint8_t *object, size_t size, zli_text *linked, zl_error **error) {
    linker link = {.error = error};
    if (!elf_open(object, size, &link.in) || link.in.header.e_type != ET_REL ||
        link.in.header.e_machine != EM_AMDGPU || link.in.section_count >= SHN_LORESERVE - MADE_COUNT)
        return refuse(&link, "it is not a relocatable AMDGPU file");
    link.section_count = MADE_COUNT + link.in.section_count;
    link.sections = zli_calloc(link.section_count, sizeof *link.sections);
    zl_status status = link.sections ? link_into(&link, linked) : zli_out_of_memory(error);
    free(link.sections);
    free(link.got_slots);
    zli_text_free(&link.exported_names);
    zli_text_free(&link.section_names);
    return status;
}
