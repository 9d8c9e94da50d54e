#include "exec/backends/cpu/announce.h"

#include "abi/abi.h"
#include "code/lines.h"
#include "os/text.h"
#include "support/environment.h"
#include "support/log.h"
#include "support/memory.h"
#include "support/symbol.h"

#include <stdio.h>

/* gdb relocates debug information itself, but not the unwind tables, whose entries give their code by a
 * 32-bit distance and then its size. One with no symbol describes code that was left out. */
static void relocate_unwinding(const elf_view *elf, const Elf64_Shdr *list, const uint64_t *addresses,
                               uint64_t base, uint8_t *copy) {
    Elf64_Shdr tables = elf_section(elf, list->sh_info), symbols = elf_section(elf, list->sh_link);
    Elf64_Rela each;
    for (size_t i = 0; tables.sh_type == SHT_X86_64_UNWIND && elf_entry(elf, list, i, &each, sizeof each);
         i++) {
        Elf64_Sym symbol = {0};
        elf_entry(elf, &symbols, ELF64_R_SYM(each.r_info), &symbol, sizeof symbol);
        if (symbol.st_shndx >= elf->section_count || !elf_fits(each.r_offset, 8, tables.sh_size)) continue;
        uint32_t fields[2] = {(uint32_t)(addresses[symbol.st_shndx] + symbol.st_value +
                                         (uint64_t)each.r_addend - base - each.r_offset)};
        memcpy(copy + tables.sh_offset + each.r_offset, fields, symbol.st_shndx ? 4 : 8);
    }
}

// In the copy, sections have their addresses, and kernels the names that their authors gave them.
static void adapt(const elf_view *elf, const uint64_t *addresses, uint8_t *copy) {
    uint64_t base = 0; // The tables are not loaded, but must seem to be near the code.
    for (size_t i = 0; i < elf->section_count && !base; i++) base = addresses[i];
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = elf_section(elf, i);
        if (section.sh_type == SHT_RELA) relocate_unwinding(elf, &section, addresses, base, copy);
        section.sh_addr = section.sh_type == SHT_X86_64_UNWIND ? base : addresses[i];
        if (!addresses[i]) section.sh_flags &= ~(uint64_t)SHF_ALLOC;
        memcpy(copy + elf->header.e_shoff + i * sizeof section, &section, sizeof section);
        Elf64_Sym symbol;
        for (size_t k = 0;
             section.sh_type == SHT_SYMTAB && elf_entry(elf, &section, k, &symbol, sizeof symbol); k++) {
            if (zli_starts_with(elf_string(elf, section.sh_link, symbol.st_name), ZLI_CPU_SYMBOL_PREFIX))
                symbol.st_name += sizeof ZLI_CPU_SYMBOL_PREFIX - 1;
            memcpy(copy + section.sh_offset + k * sizeof symbol, &symbol, sizeof symbol);
        }
    }
}

// "scale.step" for "_Z5scalePff.step".
static const char *readable(zli_arena *arena, const char *symbol) {
    size_t length = strcspn(symbol, ".");
    const char *name = zli_arena_copy(arena, symbol, length);
    if (name) name = zli_symbol_source_name(arena, name);
    char *whole = name ? zli_arena_allocate(arena, strlen(name) + strlen(symbol) + 1, 1) : NULL;
    if (whole) sprintf(whole, "%s%s", name, symbol + length);
    return whole;
}

// A profiler gives a row to the bytes up to the next one, so the last row is repeated at the end.
static size_t choose_lines(const zli_lines *rows, const Elf64_Sym *symbol, uint64_t base,
                           zli_profiled_line *lines) {
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const zli_line *row = &rows->items[i];
        if (row->line && row->section == symbol->st_shndx && row->offset - symbol->st_value < symbol->st_size)
            lines[count++] = (zli_profiled_line){base + row->offset, row->line, row->folder, row->file};
    }
    if (!count) return 0;
    lines[count] = lines[count - 1];
    lines[count].address = base + symbol->st_value + symbol->st_size;
    return count + 1;
}

static bool profile(const elf_view *elf, bool dump) {
    zli_arena arena = {0};
    zli_lines rows = {0};
    zli_profiled_line *lines = dump && !zli_read_lines(elf, &rows)
                                   ? NULL
                                   : zli_arena_allocate(&arena, rows.count + 1, sizeof *lines);
    Elf64_Shdr symbols = {0};
    for (size_t i = 0; i < elf->section_count && symbols.sh_type != SHT_SYMTAB; i++)
        symbols = elf_section(elf, i);
    Elf64_Sym symbol;
    int number = 0;
    for (size_t i = 0; lines && !number && elf_entry(elf, &symbols, i, &symbol, sizeof symbol); i++) {
        Elf64_Shdr home = elf_section(elf, symbol.st_shndx);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(home.sh_flags & SHF_ALLOC) ||
            !elf_fits(symbol.st_value, symbol.st_size, home.sh_size))
            continue;
        zli_profiled_function function = {
            readable(&arena, elf_string(elf, symbols.sh_link, symbol.st_name)),
            (const void *)(home.sh_addr + symbol.st_value), // NOLINT(performance-no-int-to-ptr)
            symbol.st_size, lines, choose_lines(&rows, &symbol, home.sh_addr, lines)};
        if (function.name)
            number = zli_profiler_add(&function, dump);
        else
            lines = NULL;
    }
    if (number)
        zli_log(ZL_LOG_ERROR, "ZL_PERF: cannot write perf's file in /tmp: %s", zli_reason_of(number).text);
    ZLI_VECTOR_FREE(&rows);
    zli_arena_free(&arena);
    return lines;
}

bool zli_announce(const elf_view *elf, const uint64_t *addresses, zli_announcement *made) {
    uint8_t *copy = zli_calloc(elf->size, 1);
    if (!copy) return false;
    adapt(elf, addresses, memcpy(copy, elf->bytes, elf->size));
    made->debug = (zli_debug_object){.elf = copy, .bytes = elf->size};
    zli_debugger_add(&made->debug);
    made->is_profiled = zli_switch_is_on("ZL_PERF", false);
    elf_view adapted;
    return !made->is_profiled || !elf_open(copy, elf->size, &adapted) ||
           profile(&adapted, zli_wants_jitdump());
}

void zli_retract(zli_announcement *made) {
    if (!made->debug.elf) return;
    zli_debugger_remove(&made->debug);
    free((void *)made->debug.elf);
}
