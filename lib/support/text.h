// Text, or any bytes, built up by appending. A failed append is remembered, so check once at the end.
#ifndef ZLI_TEXT_H
#define ZLI_TEXT_H

#include "zl/common.h"

#include <stdarg.h>
#include <string.h>

#define ZLI_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef struct zli_text { // All zero is empty text.
    char *data;           // NULL, or followed by a NUL.
    size_t size, capacity;
    bool failed;
} zli_text;

/// Appends `size` bytes, or zeros if `data` is NULL.
void zli_text_append(zli_text *text, const void *data, size_t size);
void zli_text_add(zli_text *text, const char *string);
/// Makes room for `size` more bytes in one step, so that a large text does not double past what memory has.
void zli_text_reserve(zli_text *text, size_t size);
ZLI_PRINTF(2, 3) void zli_text_format(zli_text *text, const char *format, ...);
ZLI_PRINTF(2, 0) void zli_text_format_list(zli_text *text, const char *format, va_list arguments);
void zli_text_free(zli_text *text);

static inline const char *zli_text_string(const zli_text *text) { return text->data ? text->data : ""; }

static inline bool zli_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/// Reads no further than the NUL, or than `most` bytes.
static inline size_t zli_length_within(const char *text, size_t most) {
    const char *end = memchr(text, '\0', most);
    return end ? (size_t)(end - text) : most;
}

/// For the letters of ASCII, whatever the locale.
bool zli_equals_ignoring_case(const char *a, const char *b);

/// Moves the text into a public handle. The text is empty afterwards, after a failure too.
zl_status zli_text_finish(zli_text *text, zl_bytes **bytes, zl_error **error);

#endif
