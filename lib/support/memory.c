#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

void *zli_malloc(size_t size) { return malloc(size ? size : 1); }
void *zli_calloc(size_t count, size_t size) { return calloc(count ? count : 1, size ? size : 1); }
void *zli_realloc(void *memory, size_t size) { return realloc(memory, size ? size : 1); }

char *zli_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}
