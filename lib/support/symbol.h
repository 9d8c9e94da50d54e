// The names that symbols have in C++ source, and finding a symbol by one.
#ifndef ZLI_SYMBOL_H
#define ZLI_SYMBOL_H

#include "support/arena.h"
#include "support/error.h"

/// "space::sum<float>" for the symbol of `void space::sum<float>(float *)`. Any other than a C++ symbol is
/// its own name. The result is `symbol` or lies in the arena, and is NULL if memory runs out.
const char *zli_symbol_source_name(zli_arena *arena, const char *symbol);

/// Appends a symbol that PTX can spell, for a name in LLVM IR that it cannot. That name is then its spelling.
void zli_symbol_escape(const char *name, size_t length, zli_text *symbol);

/// Each length takes in more of `text`: "sum", "sum<float>", "sum<float>(float*)".
typedef struct zli_spelling {
    const char *text;
    size_t bare, instance, whole;
} zli_spelling;

/// Any other than a C++ symbol is its own spelling, with all three lengths alike. False if memory runs out.
bool zli_symbol_spell(zli_arena *arena, const char *symbol, zli_spelling *made);
/// Copies the next of a list of parameters or template arguments, and steps past it. It gives "" at the
/// closing bracket, and NULL if memory runs out.
const char *zli_symbol_next_item(zli_arena *arena, const char **list);

typedef struct zli_symbols {
    const char *owner, *kind; // For messages: "the program" and "kernel".
    const void *list;
    size_t count;
    const char *(*at)(const void *list, size_t index); // NULL for one to pass over.
} zli_symbols;

/// Finds the one symbol that `name` stands for in C++. The template arguments and the parameters may be left
/// out, and spaces do not count. It reads every symbol, so look for the exact one first.
zl_status zli_symbol_find(const zli_symbols *symbols, const char *name, size_t *index, zl_error **error);

#endif
