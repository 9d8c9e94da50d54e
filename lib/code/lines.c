#include "code/lines.h"

#include "support/memory.h"

enum { LNS_EXTENDED, LNS_COPY, LNS_ADVANCE_PC, LNS_ADVANCE_LINE, LNS_SET_FILE };
enum { LNS_CONST_ADD_PC = 8, LNS_FIXED_ADVANCE_PC, LNE_END_SEQUENCE = 1, LNE_SET_ADDRESS };

typedef struct reader {
    const elf_view *elf;
    const uint8_t *start, *at, *end; // The first is the section's.
    Elf64_Shdr relocations;
} reader;

typedef struct unit {
    unsigned address_step, line_range, first_special;
    int line_base;
    const uint8_t *operand_counts, *folders, *files;
} unit;

// Past the end, everything reads as zero.
static uint64_t take(reader *in, size_t bytes) {
    uint64_t number = 0;
    for (size_t i = 0; i < bytes && in->at < in->end; i++) number |= (uint64_t)*in->at++ << 8 * (i % 8);
    return number;
}

static uint64_t take_leb(reader *in, bool is_signed) {
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do {
        byte = take(in, 1);
        number |= (byte & 127) << shift % 64;
        shift += 7;
    } while (byte & 128);
    return is_signed && byte & 64 ? number | UINT64_MAX << shift % 64 : number;
}

static const char *take_text(reader *in) {
    const uint8_t *text = in->at, *nul = memchr(text, 0, (size_t)(in->end - text));
    in->at = nul ? nul + 1 : in->end;
    return nul ? (const char *)text : "";
}

static void name_file(reader in, const unit *head, uint64_t number, zli_line *row) {
    uint64_t folder = 0;
    for (in.at = head->files; number-- && *(row->file = take_text(&in));) {
        folder = take_leb(&in, false);
        take_leb(&in, false); // Its time and size.
        take_leb(&in, false);
    }
    row->folder = "";
    for (in.at = head->folders; folder-- && *(row->folder = take_text(&in));) continue;
}

static void set_address(reader *in, zli_line *row) {
    uint64_t place = (uint64_t)(in->at - in->start), address = take(in, 8);
    Elf64_Rela each;
    for (size_t i = 0; elf_entry(in->elf, &in->relocations, i, &each, sizeof each); i++) {
        if (each.r_offset != place) continue;
        Elf64_Shdr symbols = elf_section(in->elf, in->relocations.sh_link);
        Elf64_Sym symbol = {0};
        elf_entry(in->elf, &symbols, ELF64_R_SYM(each.r_info), &symbol, sizeof symbol);
        row->section = symbol.st_shndx;
        row->offset = symbol.st_value + (uint64_t)each.r_addend;
        return;
    }
    for (uint32_t i = 0; i < in->elf->section_count; i++) {
        Elf64_Shdr section = elf_section(in->elf, i);
        if (!(section.sh_flags & SHF_EXECINSTR) || address - section.sh_addr >= section.sh_size) continue;
        row->section = i;
        row->offset = address - section.sh_addr;
    }
}

static bool read_head(reader *in, unit *head) {
    if (take(in, 2) != 4) return false;
    uint64_t bytes = take(in, 4);
    if (bytes > (size_t)(in->end - in->at)) return false;
    reader rest = {.at = in->at, .end = in->at + bytes};
    in->at = rest.end;
    head->address_step = (unsigned)take(&rest, 1);
    take(&rest, 2);
    head->line_base = (int8_t)take(&rest, 1);
    head->line_range = (unsigned)take(&rest, 1);
    head->first_special = (unsigned)take(&rest, 1);
    head->operand_counts = rest.at - 1;
    take(&rest, zli_max(head->first_special, 1) - 1);
    head->folders = rest.at;
    while (*take_text(&rest)) continue;
    head->files = rest.at;
    return head->line_range && rest.at < rest.end;
}

// Runs one opcode, and tells whether it makes a row.
static bool step(reader *in, const unit *head, zli_line *row, bool *ends) {
    unsigned opcode = (unsigned)take(in, 1);
    if (opcode >= head->first_special || opcode == LNS_CONST_ADD_PC) {
        bool is_special = opcode >= head->first_special;
        unsigned steps = (is_special ? opcode : 255) - head->first_special;
        row->offset += (uint64_t)(steps / head->line_range) * head->address_step;
        if (is_special) row->line += (uint32_t)head->line_base + steps % head->line_range;
        return is_special;
    }
    switch (opcode) {
    case LNS_EXTENDED: {
        uint64_t bytes = take_leb(in, false);
        const uint8_t *next = in->at + zli_min(bytes, (size_t)(in->end - in->at));
        uint64_t extended = take(in, 1);
        if (extended == LNE_SET_ADDRESS) set_address(in, row);
        in->at = next;
        return *ends = extended == LNE_END_SEQUENCE;
    }
    case LNS_ADVANCE_PC: row->offset += take_leb(in, false) * head->address_step; break;
    case LNS_ADVANCE_LINE: row->line += (uint32_t)take_leb(in, true); break;
    case LNS_SET_FILE: name_file(*in, head, take_leb(&(reader){.at = in->at, .end = in->end}, false), row);
    // Falls through.
    default:
        for (unsigned i = 0; i < head->operand_counts[opcode]; i++) take_leb(in, false);
        break;
    case LNS_FIXED_ADVANCE_PC: row->offset += take(in, 2); break;
    }
    return opcode == LNS_COPY;
}

static bool read_unit(reader in, zli_lines *rows) {
    unit head;
    if (!read_head(&in, &head)) return true;
    while (in.at < in.end) {
        zli_line row = {.line = 1};
        name_file(in, &head, 1, &row);
        for (bool ends = false; !ends && in.at < in.end;) {
            if (!step(&in, &head, &row, &ends)) continue;
            if (ends) row.line = 0;
            if (!ZLI_PUSH(rows, row)) return false;
        }
    }
    return true;
}

bool zli_read_lines(const elf_view *elf, zli_lines *rows) {
    reader in = {.elf = elf};
    const uint8_t *end = NULL;
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = elf_section(elf, i);
        const char *name = elf_string(elf, elf->section_names, section.sh_name);
        if (strcmp(name, ".rela.debug_line") == 0) in.relocations = section;
        if (strcmp(name, ".debug_line") != 0 || !elf_has_content(&section)) continue;
        in.start = in.at = elf->bytes + section.sh_offset;
        end = in.start + section.sh_size;
    }
    for (; in.at != end; in.at = in.end) {
        in.end = end;
        uint64_t bytes = take(&in, 4);
        in.end = in.at + zli_min(bytes, (size_t)(end - in.at));
        if (!read_unit(in, rows)) return false;
    }
    return true;
}
