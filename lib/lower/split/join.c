/* Makes one relocatable ELF object of the parts' objects. Symbols are not matched by name: whatever refers
 * to a stand-in's section gets the true function's section instead. Only the sections of debug information
 * are merged, since tools read one of each name. */
#include "lower/split/part.h"
#include "support/elf.h"

enum { SYMBOLS = 1, STRINGS }; // The sections that are made here come first.

typedef struct input {
    const part *from;
    bool is_kernel;
    elf_view elf;
    Elf64_Shdr symbols;
    uint16_t *sections; // The number that each has in the output, or 0.
    uint64_t *starts;   // Where it starts in that.
    uint32_t *numbers;  // The number of each symbol in the output.
    uint16_t function_section;
} input;

typedef struct section {
    Elf64_Shdr header;
    const void *content;
    size_t capacity; // Of the content, once it is merged from several.
} section;

typedef struct joiner {
    builder *ir;
    input *inputs;
    section *sections;
    Elf64_Sym *symbols;
    const char **strings;
    zli_map *merged; // From a name to its section.
    size_t section_count, symbol_count, string_count, string_bytes;
} joiner;

static _Noreturn void refuse(const joiner *j, const char *why) {
    zli_refuse(j->ir, ZL_ERROR_COMPILE, "cannot join the kernel's parts: %s", why);
}

static uint32_t add_string(joiner *j, const char *text) {
    size_t offset = j->string_bytes;
    APPEND(j->ir, j->strings, j->string_count, text);
    j->string_bytes += strlen(text) + 1;
    return (uint32_t)offset;
}

static uint16_t add_section(joiner *j, const char *name, Elf64_Shdr header, const void *content) {
    if (j->section_count >= SHN_LORESERVE / 2) refuse(j, "they have too many sections");
    header.sh_name = add_string(j, name);
    APPEND(j->ir, j->sections, j->section_count, (section){header, content});
    return (uint16_t)(j->section_count - 1);
}

static const char *name_of(const input *in, const Elf64_Shdr *header) {
    return elf_string(&in->elf, in->elf.section_names, header->sh_name);
}

static bool is_stand_in(const input *in, size_t index) {
    Elf64_Shdr header = elf_section(&in->elf, index);
    return zli_starts_with(name_of(in, &header), STAND_IN_SECTION_PREFIX);
}

static bool is_merged(const char *name) { return strstr(name, ".debug_") || strstr(name, ".eh_frame"); }

// Each part of such a section is padded already, and a gap would be read as a record.
static uint16_t merge_section(joiner *j, const char *name, Elf64_Shdr header, const void *content,
                              uint64_t *start) {
    const uintptr_t *known = zli_map_find(j->merged, name, strlen(name));
    if (!known) {
        uint16_t number = add_section(j, name, header, content);
        zli_check_memory(j->ir, zli_map_put(j->merged, name, strlen(name), number));
        return number;
    }
    section *whole = &j->sections[*known];
    *start = whole->header.sh_size;
    whole->header.sh_size += header.sh_size;
    if (whole->header.sh_size > whole->capacity) {
        whole->capacity = 2 * whole->header.sh_size;
        whole->content = memcpy(zli_allocate(j->ir, whole->capacity, 1), whole->content, *start);
    }
    if (header.sh_size) memcpy((char *)whole->content + *start, content, header.sh_size);
    return (uint16_t)*known;
}

// Only the kernel's notes describe the whole.
static void take_sections(joiner *j, input *in) {
    if (!elf_open((const uint8_t *)in->from->object.data, in->from->object.size, &in->elf))
        refuse(j, "one is not an ELF file");
    in->sections = zli_allocate(j->ir, in->elf.section_count, sizeof *in->sections);
    in->starts = zli_allocate(j->ir, in->elf.section_count, sizeof *in->starts);
    for (size_t i = 1; i < in->elf.section_count; i++) {
        Elf64_Shdr header = elf_section(&in->elf, i);
        const char *name = name_of(in, &header);
        if (header.sh_type == SHT_SYMTAB) in->symbols = header;
        if (header.sh_type != SHT_RELA && is_merged(name)) {
            in->sections[i] =
                merge_section(j, name, header, in->elf.bytes + header.sh_offset, &in->starts[i]);
            continue;
        }
        if (!(header.sh_flags & SHF_ALLOC) || (header.sh_type == SHT_NOTE && !in->is_kernel)) continue;
        size_t callee = zli_number_after(name, STAND_IN_SECTION_PREFIX);
        in->sections[i] = callee == SIZE_MAX ? add_section(j, name, header, in->elf.bytes + header.sh_offset)
                                             : j->inputs[in->from->callees[callee]].function_section;
        if (strcmp(name, PART_SECTION) == 0) in->function_section = in->sections[i];
    }
    if (!in->is_kernel && !in->function_section) refuse(j, "one has no function");
    in->numbers = zli_allocate(j->ir, in->symbols.sh_size / sizeof(Elf64_Sym), sizeof *in->numbers);
}

// Only the kernel exports anything. ELF wants the local symbols first.
static void take_symbols(joiner *j, input *in, bool takes_local) {
    Elf64_Sym symbol;
    for (size_t i = 1; elf_entry(&in->elf, &in->symbols, i, &symbol, sizeof symbol); i++) {
        bool is_defined = symbol.st_shndx != SHN_UNDEF;
        if (!in->is_kernel && is_defined) symbol.st_info = ELF64_ST_TYPE(symbol.st_info);
        if ((ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) != takes_local) continue;
        const char *name = elf_string(&in->elf, in->symbols.sh_link, symbol.st_name);
        if (strcmp(name, PART_FUNCTION) == 0) name = in->from->name;
        if (is_defined && symbol.st_shndx < in->elf.section_count) {
            if (is_stand_in(in, symbol.st_shndx)) {
                symbol = (Elf64_Sym){.st_shndx = symbol.st_shndx};
                name = "";
            }
            symbol.st_shndx = in->sections[symbol.st_shndx] ? in->sections[symbol.st_shndx] : SHN_ABS;
        }
        symbol.st_name = add_string(j, name);
        in->numbers[i] = (uint32_t)j->symbol_count;
        APPEND(j->ir, j->symbols, j->symbol_count, symbol);
    }
}

// What describes a stand-in must not be taken for the true function, so it gets no address.
static Elf64_Rela move_relocation(const input *in, Elf64_Rela relocation, size_t target, bool describes) {
    size_t index = ELF64_R_SYM(relocation.r_info);
    Elf64_Sym symbol = {0};
    elf_entry(&in->elf, &in->symbols, index, &symbol, sizeof symbol);
    bool is_void = describes && is_stand_in(in, symbol.st_shndx);
    relocation.r_offset += in->starts[target];
    relocation.r_info = ELF64_R_INFO(is_void ? 0 : in->numbers[index], ELF64_R_TYPE(relocation.r_info));
    if (symbol.st_shndx < in->elf.section_count) relocation.r_addend += (int64_t)in->starts[symbol.st_shndx];
    return relocation;
}

static void take_relocations(joiner *j, const input *in) {
    for (size_t i = 1; i < in->elf.section_count; i++) {
        Elf64_Shdr table = elf_section(&in->elf, i);
        if (table.sh_type != SHT_RELA || !in->sections[table.sh_info] || is_stand_in(in, table.sh_info))
            continue;
        const char *name = name_of(in, &table);
        Elf64_Rela *copies = zli_allocate(j->ir, table.sh_size / sizeof *copies, sizeof *copies);
        for (size_t k = 0; k < table.sh_size / sizeof *copies; k++) {
            elf_entry(&in->elf, &table, k, &copies[k], sizeof *copies);
            copies[k] = move_relocation(in, copies[k], table.sh_info, is_merged(name));
        }
        table.sh_link = SYMBOLS;
        table.sh_info = in->sections[table.sh_info];
        if (is_merged(name))
            merge_section(j, name, table, copies, &(uint64_t){0});
        else
            add_section(j, name, table, copies);
    }
}

static void finish_tables(joiner *j) {
    char *strings = zli_allocate(j->ir, j->string_bytes, 1), *end = strings;
    for (size_t i = 0; i < j->string_count; i++) {
        size_t bytes = strlen(j->strings[i]) + 1;
        end = (char *)memcpy(end, j->strings[i], bytes) + bytes;
    }
    j->sections[STRINGS].content = strings;
    j->sections[STRINGS].header.sh_size = j->string_bytes;
    j->sections[SYMBOLS].content = j->symbols;
    j->sections[SYMBOLS].header.sh_size = j->symbol_count * sizeof *j->symbols;
}

static machine_code write_file(joiner *j, Elf64_Ehdr header) {
    size_t size = sizeof header;
    for (section *each = j->sections + 1; each < j->sections + j->section_count; each++) {
        size = each->header.sh_offset = zli_align(size, 8);
        if (elf_has_content(&each->header)) size += each->header.sh_size;
    }
    header.e_shoff = zli_align(size, 8);
    header.e_shnum = (uint16_t)j->section_count;
    header.e_shstrndx = STRINGS;
    size = header.e_shoff + j->section_count * sizeof(Elf64_Shdr);
    char *file = memcpy(zli_allocate(j->ir, size + 1, 1), &header, sizeof header);
    for (size_t i = 0; i < j->section_count; i++) {
        const section *each = &j->sections[i];
        memcpy(file + header.e_shoff + i * sizeof each->header, &each->header, sizeof each->header);
        if (elf_has_content(&each->header))
            memcpy(file + each->header.sh_offset, each->content, each->header.sh_size);
    }
    return (machine_code){file, size};
}

machine_code zli_join_parts(builder *ir, machine_code kernel) {
    if (!ir->parts) return kernel;
    size_t count = ir->parts->count;
    ir->parts->items[count - 1].object = kernel;
    joiner j = {ir, zli_allocate(ir, count, sizeof(input))};
    j.merged = zli_new_map(ir);
    add_section(&j, "", (Elf64_Shdr){0}, NULL);
    add_section(
        &j, ".symtab",
        (Elf64_Shdr){
            .sh_type = SHT_SYMTAB, .sh_link = STRINGS, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)},
        NULL);
    add_section(&j, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_addralign = 1}, NULL);
    APPEND(ir, j.symbols, j.symbol_count, (Elf64_Sym){0});
    for (size_t i = 0; i < count; i++) {
        j.inputs[i] = (input){&ir->parts->items[i], i == count - 1};
        take_sections(&j, &j.inputs[i]);
        take_symbols(&j, &j.inputs[i], true);
    }
    j.sections[SYMBOLS].header.sh_info = (uint32_t)j.symbol_count;
    for (size_t i = 0; i < count; i++) {
        take_symbols(&j, &j.inputs[i], false);
        take_relocations(&j, &j.inputs[i]);
    }
    finish_tables(&j);
    return write_file(&j, j.inputs[count - 1].elf.header);
}
