// Loads an ELF code object by the rules of AMD's loader: segments for the image, sections for all else.
#include "isa/instruction.h"
#include "module.h"
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum { OS_ABI_HSA = 64, ABI_VERSION_4 = 2, ABI_VERSION_6 = 4, NOTE_METADATA = 32 };
enum { ABS32_LO = 1, ABS32_HI = 2, ABS64 = 3, ABS32 = 6, RELATIVE64 = 13 };
enum { FEATURE_OFF = 2, FEATURE_ON = 3, MAX_FILE_BYTES = 1 << 30 };

// HIP is given no size, so it takes the file to end with its section headers or its last section. The
// caller's bytes may lie at any alignment, so each record is copied out.
typedef struct elf {
    const char *bytes;
    uint64_t size;
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
} elf;

static bool within(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

static Elf64_Shdr section(const elf *file, size_t index) {
    Elf64_Shdr header = {0};
    if (index < file->header.e_shnum)
        memcpy(&header, file->bytes + file->header.e_shoff + index * sizeof header, sizeof header);
    return header;
}

static Elf64_Phdr segment(const elf *file, size_t index) {
    Elf64_Phdr header;
    memcpy(&header, file->bytes + file->header.e_phoff + index * sizeof header, sizeof header);
    return header;
}

static Elf64_Sym symbol_at(const elf *file, const Elf64_Shdr *table, size_t index) {
    Elf64_Sym entry = {0};
    if (index < table->sh_size / sizeof entry)
        memcpy(&entry, file->bytes + table->sh_offset + index * sizeof entry, sizeof entry);
    return entry;
}

static const char *read_header(elf *file) {
    const Elf64_Ehdr *header = &file->header;
    if (strncmp(file->bytes, ELFMAG, SELFMAG) != 0) return "it is not an ELF file";
    memcpy(&file->header, file->bytes, sizeof file->header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_AMDGPU)
        return "it is not code for an AMD GPU";
    if (header->e_ident[EI_OSABI] != OS_ABI_HSA) return "its OS ABI is not HSA";
    if (header->e_ident[EI_ABIVERSION] < ABI_VERSION_4 || header->e_ident[EI_ABIVERSION] > ABI_VERSION_6)
        return "its code object version is not 4, 5 or 6";
    if (header->e_ident[EI_ABIVERSION] == ABI_VERSION_6 && gpu.hip_version < HIP_6_3)
        return "its code object version is 6, which needs HIP 6.3";
    if (header->e_type != ET_DYN) return "it is not linked: its type is not ET_DYN";
    if (!header->e_shnum || header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff > MAX_FILE_BYTES)
        return "it has no section headers";
    file->size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr part = section(file, i);
        if (part.sh_type == SHT_NOBITS) continue;
        if (!within(part.sh_offset, part.sh_size, MAX_FILE_BYTES)) return "a section lies outside the file";
        if (part.sh_offset + part.sh_size > file->size) file->size = part.sh_offset + part.sh_size;
        if (part.sh_type == SHT_SYMTAB) file->symbols = part;
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr) ||
        !within(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), file->size))
        return "its program headers lie outside the file";
    return file->symbols.sh_size ? NULL : "it has no .symtab";
}

static bool suits_chip(uint32_t flags) {
    unsigned xnack = flags >> 8 & 3, sramecc = flags >> 10 & 3;
    unsigned made_for = flags & 0xff, generic_version = flags >> 24;
    bool is_generic =
        made_for == gpu.chip->generic_elf_machine && generic_version && gpu.hip_version >= HIP_6_4;
    return (made_for == gpu.chip->elf_machine || is_generic) && xnack != FEATURE_ON && sramecc != FEATURE_OFF;
}

static const char *load_segments(const elf *file, module *code) {
    uint64_t end = 0;
    for (size_t i = 0; i < file->header.e_phnum; i++) {
        Elf64_Phdr part = segment(file, i);
        if (part.p_type != PT_LOAD) continue;
        if (end ? part.p_vaddr < end : part.p_vaddr != 0) return "its segments do not rise from address 0";
        if (part.p_filesz > part.p_memsz || !within(part.p_offset, part.p_filesz, file->size) ||
            !within(part.p_vaddr, part.p_memsz, DEVICE_MEMORY_BYTES))
            return "a segment lies outside the file";
        end = part.p_vaddr + part.p_memsz;
        if (!(part.p_flags & PF_X)) continue;
        if (!code->code_end) code->code_start = part.p_vaddr & ~3ULL;
        code->code_end = end;
    }
    if (!end) return "it has no loadable segment";
    code->image = memory_allocate(MEMORY_INTERNAL, end);
    code->decoded = (instruction **)calloc((code->code_end - code->code_start) / 4 + 1, sizeof(void *));
    if (!code->image || !code->decoded) return "memory is short";
    code->image->module = code;
    memset(code->image->bytes, 0, end);
    for (size_t i = 0; i < file->header.e_phnum; i++) {
        Elf64_Phdr part = segment(file, i);
        if (part.p_type == PT_LOAD)
            memcpy(code->image->bytes + part.p_vaddr, file->bytes + part.p_offset, part.p_filesz);
    }
    return NULL;
}

static const char *load_symbols(const elf *file, module *code) {
    Elf64_Shdr names = section(file, file->symbols.sh_link);
    size_t count = file->symbols.sh_size / sizeof(Elf64_Sym);
    if (names.sh_type != SHT_STRTAB) return "its .symtab has no names";
    code->names = calloc(names.sh_size + 1, 1);
    code->symbols = calloc(count + 1, sizeof(symbol));
    if (!code->names || !code->symbols) return "memory is short";
    memcpy(code->names, file->bytes + names.sh_offset, names.sh_size);
    for (size_t i = 1; i < count; i++) {
        Elf64_Sym entry = symbol_at(file, &file->symbols, i);
        unsigned type = ELF64_ST_TYPE(entry.st_info);
        bool exported = ELF64_ST_BIND(entry.st_info) != STB_LOCAL;
        if (type != STT_OBJECT && type != STT_FUNC) continue;
        if (entry.st_shndx == SHN_UNDEF) return "it uses a symbol that it does not define";
        if (entry.st_name >= names.sh_size || !within(entry.st_value, entry.st_size, code->image->size))
            return "a symbol lies outside the image";
        code->symbols[code->symbol_count++] =
            (symbol){code->names + entry.st_name, entry.st_value, entry.st_size, type == STT_FUNC, exported};
    }
    return NULL;
}

static const char *relocate(const elf *file, const Elf64_Shdr *table, const allocation *image) {
    Elf64_Shdr symbols = section(file, table->sh_link);
    for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela entry;
        memcpy(&entry, file->bytes + table->sh_offset + i * sizeof entry, sizeof entry);
        unsigned type = ELF64_R_TYPE(entry.r_info), size = type == ABS64 || type == RELATIVE64 ? 8 : 4;
        uint64_t value = image->address + entry.r_addend;
        if (size == 4 && type != ABS32_LO && type != ABS32_HI && type != ABS32)
            return "it has a kind of relocation that the loader does not know";
        if (type != RELATIVE64) {
            if (symbols.sh_type == SHT_NOBITS) return "its relocations have no symbol table";
            Elf64_Sym target = symbol_at(file, &symbols, ELF64_R_SYM(entry.r_info));
            if (target.st_shndx == SHN_UNDEF) return "it uses a symbol that it does not define";
            value += target.st_value;
        }
        if (type == ABS32_HI) value >>= 32;
        if (!within(entry.r_offset, size, image->size)) return "a relocation lies outside the image";
        memcpy(image->bytes + entry.r_offset, &value, size);
    }
    return NULL;
}

static const char *find_metadata(const elf *file, const Elf64_Shdr *notes, size_t *size) {
    static const char owner[] = "AMDGPU";
    Elf64_Nhdr note;
    for (uint64_t at = 0; within(at, sizeof note, notes->sh_size);) {
        const char *start = file->bytes + notes->sh_offset + at;
        memcpy(&note, start, sizeof note);
        uint64_t body = sizeof note + round_up(note.n_namesz, 4);
        if (!within(at + body, note.n_descsz, notes->sh_size)) break;
        *size = note.n_descsz;
        if (note.n_type == NOTE_METADATA && note.n_namesz == sizeof owner &&
            !memcmp(start + sizeof note, owner, sizeof owner))
            return start + body;
        at += body + round_up(note.n_descsz, 4);
    }
    return NULL;
}

static const char *load_sections(const elf *file, module *code) {
    const char *metadata = NULL, *problem = NULL;
    size_t metadata_size = 0;
    for (size_t i = 0; i < file->header.e_shnum && !problem; i++) {
        Elf64_Shdr part = section(file, i);
        if (part.sh_type == SHT_RELA && !part.sh_info) problem = relocate(file, &part, code->image);
        if (part.sh_type == SHT_NOTE && !metadata) metadata = find_metadata(file, &part, &metadata_size);
    }
    if (problem) return problem;
    return metadata ? read_metadata(code, metadata, metadata_size) : "it has no metadata note";
}

hipError_t module_load(const void *file, module **loaded) {
    elf parsed = {.bytes = file};
    const char *problem = read_header(&parsed);
    if (problem) return report(hipErrorInvalidImage, "code object refused: %s", problem);
    if (!suits_chip(parsed.header.e_flags))
        return report(hipErrorNoBinaryForGpu, "code object refused: its ELF flags %#x do not suit %s%s",
                      parsed.header.e_flags, gpu.chip->name, gpu.chip->features);
    module *code = calloc(1, sizeof *code);
    if (!code) return hipErrorOutOfMemory;
    problem = load_segments(&parsed, code);
    if (!problem) problem = load_symbols(&parsed, code);
    if (!problem) problem = load_sections(&parsed, code);
    if (problem) {
        module_free(code);
        return report(hipErrorSharedObjectInitFailed, "code object refused: %s", problem);
    }
    *loaded = code;
    return hipSuccess;
}

bool file_is_whole(const void *file, size_t size) {
    elf parsed = {.bytes = file};
    if (size < sizeof parsed.header) return false;
    memcpy(&parsed.header, file, sizeof parsed.header);
    if (!within(parsed.header.e_shoff, parsed.header.e_shnum * sizeof(Elf64_Shdr), size)) return false;
    read_header(&parsed);
    return parsed.size <= size;
}

void module_free(module *code) {
    for (size_t i = 0; code->decoded && i < (code->code_end - code->code_start) / 4; i++)
        instruction_free(code->decoded[i]);
    for (size_t i = 0; i < code->kernel_count; i++) {
        free(code->kernels[i].name);
        free(code->kernels[i].arguments);
    }
    memory_release(code->image);
    free((void *)code->decoded);
    free(code->kernels);
    free(code->symbols);
    free(code->names);
    free(code);
}

const symbol *module_variable(const module *code, const char *name) {
    for (const symbol *entry = code->symbols; entry < code->symbols + code->symbol_count; entry++)
        if (entry->is_exported && !entry->is_function && !strcmp(entry->name, name)) return entry;
    return NULL;
}
