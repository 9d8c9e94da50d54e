// What the files of the printer share.
#ifndef ZLI_PRINT_H
#define ZLI_PRINT_H

#include "parser/names.h"

typedef struct trace { // A signature or an instruction that was printed.
    size_t printed_at;
    const zli_source *source; // Where it came from, or NULL if a builder added it.
    uint32_t offset;
} trace;

typedef struct printer {
    const struct zl_module *module;
    zli_text text;        // Its `failed` stands for every allocation of the printer.
    zli_map module_names; // No name in a function may hide one of these.
    zli_map files;        // From a source file's name to its number.
    zli_map file_numbers; // Those that are taken.
    uint32_t free_file;   // The lowest that is not.
    bool is_bare;         // See zli_module_print_bare.
    bool keeps_traces;
    ZLI_VECTOR(trace) traces;
} printer;

/// Leaves only the text and the traces to be freed.
void zli_print_module(printer *out);
/// ".param .align 8 .b8 name[16]"
void zli_print_variable(printer *out, const zli_variable *variable, const char *name);
/// Everything up to the body or the semicolon. `names` are those of its variables, or NULL for their own.
void zli_print_signature(printer *out, const zli_function *function, const char *const *names);
void zli_print_definition(printer *out, const zli_function *function);
void zli_print_one_instruction(printer *out, const zli_function *function,
                               const zli_instruction *instruction);
/// Notes that the current line came from a function's text. An offset of 0 means that it came from none.
void zli_print_trace(printer *out, const zli_function *function, uint32_t offset);
/// "+8", "+-8" or nothing.
void zli_print_offset(printer *out, int64_t offset);
void zli_print_constant(printer *out, zli_type type, uint64_t bits);
/// The number that .file gives a name, or that stands for no name.
uint32_t zli_print_file_number(const printer *out, const char *name);

#endif
