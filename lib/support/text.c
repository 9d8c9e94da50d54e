#include "support/text.h"

#include "support/error.h"
#include "support/memory.h"
#include "support/vector.h"

#include <stdio.h>
#include <string.h>

struct zl_bytes {
    zli_text text;
};

// Room for `size` more bytes, with the NUL in place after them.
static char *extend(zli_text *text, size_t size) {
    if (size > SIZE_MAX / 2) text->failed = true;
    if (text->failed) return NULL;
    size_t wanted = text->size + size + 1;
    if (wanted > text->capacity && !zli_vector_grow((void *)&text->data, &text->capacity, wanted, 1)) {
        text->failed = true;
        return NULL;
    }
    text->size += size;
    text->data[text->size] = 0;
    return text->data + text->size - size;
}

void zli_text_reserve(zli_text *text, size_t size) {
    if (!extend(text, size)) return;
    text->size -= size;
    text->data[text->size] = 0;
}

void zli_text_append(zli_text *text, const void *data, size_t size) {
    char *room = extend(text, size);
    if (room && data) memcpy(room, data, size);
    if (room && !data) memset(room, 0, size);
}

void zli_text_add(zli_text *text, const char *string) { zli_text_append(text, string, strlen(string)); }

void zli_text_format_list(zli_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    char *room = extend(text, (size_t)size); // A negative size fails as too large.
    if (room) vsnprintf(room, (size_t)size + 1, format, again);
    va_end(again);
}

void zli_text_format(zli_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    zli_text_format_list(text, format, arguments);
    va_end(arguments);
}

void zli_text_free(zli_text *text) {
    free(text->data);
    *text = (zli_text){0};
}

zl_status zli_text_finish(zli_text *text, zl_bytes **bytes, zl_error **error) {
    *bytes = text->failed ? NULL : zli_malloc(sizeof **bytes);
    if (!*bytes) {
        zli_text_free(text);
        return zli_out_of_memory(error);
    }
    (*bytes)->text = *text;
    *text = (zli_text){0};
    return ZL_OK;
}

const char *zl_bytes_data(const zl_bytes *bytes) { return bytes ? zli_text_string(&bytes->text) : ""; }
size_t zl_bytes_size(const zl_bytes *bytes) { return bytes ? bytes->text.size : 0; }

void zl_bytes_free(zl_bytes *bytes) {
    if (bytes) zli_text_free(&bytes->text);
    free(bytes);
}

static int to_lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

bool zli_equals_ignoring_case(const char *a, const char *b) {
    size_t i = 0;
    while (a[i] && to_lower(a[i]) == to_lower(b[i])) i++;
    return !a[i] && !b[i];
}
