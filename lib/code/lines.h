// Reads the line table of an object that zl made: DWARF 4, linked or relocatable.
#ifndef ZLI_CODE_LINES_H
#define ZLI_CODE_LINES_H

#include "support/elf.h"
#include "support/vector.h"

typedef struct zli_line {      // It holds from its offset up to the next row's.
    uint32_t section, line;    // Line 0 is none.
    uint64_t offset;           // In that section.
    const char *folder, *file; // They lie in the object. The folder is "", or the file's own.
} zli_line;

typedef ZLI_VECTOR(zli_line) zli_lines;

/// Adds the rows, which are in order within each function. It passes over what is damaged. False if memory
/// runs out.
bool zli_read_lines(const elf_view *elf, zli_lines *rows);

#endif
