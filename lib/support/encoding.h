// Text as editors save it.
#ifndef ZLI_ENCODING_H
#define ZLI_ENCODING_H

#include <stddef.h>

/// Turns each CR that has no LF after it into one, or a comment would swallow what an editor shows below it.
/// The text has a NUL after it.
void zli_end_lines_alike(char *text, size_t size);

#endif
