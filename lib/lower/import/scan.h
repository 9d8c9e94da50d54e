// Finds where the symbols and instructions of IR text stand, since LLVM's reader does not say.
#ifndef ZLI_IMPORT_SCAN_H
#define ZLI_IMPORT_SCAN_H

#include "lower/ir/builder.h"

typedef enum statement_kind {
    STATEMENT_SYMBOL,     // A variable, an alias or a declaration.
    STATEMENT_DEFINITION, // Of a function. Its instructions follow.
    STATEMENT_CALL,
    STATEMENT_LOAD,
    STATEMENT_STORE,
    STATEMENT_TERMINATOR,
    STATEMENT_OTHER,
} statement_kind;

typedef struct statement {
    const char *at;
    const char *name; // Without the @: of a symbol, or of the first that an instruction names.
    uint32_t line, name_length;
    statement_kind kind;
} statement;

typedef struct ir_text {
    statement *statements;
    size_t count;
    statement triple, layout; // Their names are the strings. Zeros if absent.
    statement assembly;       // The first `module asm`.
} ir_text;

/// The text has a NUL after it, and need not be valid.
ir_text zli_scan_ir(builder *ir, const char *text, size_t size);

#endif
