// The text that a module keeps for its messages.
#ifndef ZLI_PARSER_SOURCE_H
#define ZLI_PARSER_SOURCE_H

#include "parser/module.h"

/// Gives `module` its own copy of the text, with a NUL after it and with no byte-order mark. It refuses text
/// that is too long, and the other kinds of file that people mistake for PTX.
zl_status zli_source_keep(struct zl_module *module, const char *name, const char *text, size_t size,
                          zl_error **error);

typedef struct foreign_format {
    const char *magic;
    size_t length;
    const char *what, *hint;
} foreign_format;

/// The kind of file, such as a cubin or UTF-16 text, if it is one that people mistake for PTX or IR. Or NULL.
const foreign_format *zli_foreign_format(const char *text, size_t size);

/// Whether it starts as LLVM's bitcode does.
bool zli_is_bitcode(const void *data, size_t size);

#endif
