/* PTX that was made from LLVM IR or by editing has comments that say where each part came from, and errors
 * name that place instead of the PTX's own. They only count in a text that has the first as its first line.
 *
 *     // zl.origins
 *     // zl.in kernel.cu                    the file from here on; if empty, the text's own name
 *     // zl.at 12:3 %y = fadd float %x, %x  the line, the column, and the line's text
 *
 * Where a source has no lines, as bitcode has none, the line is 0 and the text says where in words. What no
 * comment covers keeps its own place.
 *
 * lib/lower/import and lib/parser/draft.c write them, and lib/parser/source.c reads them. */
#ifndef ZLI_ORIGIN_H
#define ZLI_ORIGIN_H

#include "support/error.h"
#include "support/text.h"

#include <string.h>

#define ZLI_ORIGIN_START "// zl.origins\n"
#define ZLI_ORIGIN_PREFIX "// zl."
#define ZLI_ORIGIN_FILE ZLI_ORIGIN_PREFIX "in "
#define ZLI_ORIGIN_LINE ZLI_ORIGIN_PREFIX "at "

// A comment must stay on its line.
static inline void zli_origin_end_comment(zli_text *out, const char *text, size_t length) {
    size_t first = out->size;
    zli_text_append(out, text, length);
    for (size_t i = first; i < out->size; i++)
        if ((unsigned char)out->data[i] < ' ' && out->data[i] != '\t') out->data[i] = ' ';
    zli_text_add(out, "\n");
}

/// A file of NULL is the text's own name. `*file` is that of the last origin, and starts as NULL.
static inline void zli_origin_write(zli_text *out, zli_place place, const char **file) {
    if (place.file != *file) {
        *file = place.file;
        zli_text_add(out, ZLI_ORIGIN_FILE);
        zli_origin_end_comment(out, *file, *file ? strlen(*file) : 0);
    }
    zli_text_format(out, ZLI_ORIGIN_LINE "%u:%u ", place.line, place.column);
    zli_origin_end_comment(out, place.source_line, place.source_length);
}

#endif
