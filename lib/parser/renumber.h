// Making functions and variables fit a module with other contents, as aliases, linking and extracting do.
#ifndef ZLI_RENUMBER_H
#define ZLI_RENUMBER_H

#include "parser/module.h"

typedef struct zli_numbering { // The new index for each old one. NULL keeps them.
    const uint32_t *functions, *variables;
} zli_numbering;

/// Whether a call to one could be a call to the other. Unless `exactly`, types of one size count as the same.
bool zli_signatures_agree(const zli_function *a, const zli_function *b, bool exactly);

// These copy into `arena` what they change, and leave the old memory as it was. False when memory is out.
bool zli_renumber_function(zli_arena *arena, zli_function *function, zli_numbering numbering);
bool zli_renumber_variable(zli_arena *arena, zli_variable *variable, zli_numbering numbering);
/// Leaves out the DWARF, which no longer describes the module. Line numbers stay.
bool zli_drop_dwarf(zli_arena *arena, struct zl_module *module);
/// Leaves out what points into the sections of the module that the function came from.
bool zli_drop_inlining(zli_arena *arena, zli_function *function);

static inline bool zli_is_section(const zli_directive *directive) {
    return directive->kind >= DIRECTIVE_STRINGS;
}

#endif
