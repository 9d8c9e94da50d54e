#include "support/arena.h"

#include "support/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK_BYTES = 4096, LARGEST_CHUNK_BYTES = 1 << 20 };

typedef struct zli_chunk {
    struct zli_chunk *previous;
} chunk;

static char *add_chunk(zli_arena *arena, size_t bytes) {
    chunk *added = zli_calloc(1, sizeof *added + bytes);
    if (!added) return NULL;
    added->previous = arena->chunks;
    arena->chunks = added;
    arena->reserved += bytes;
    return (char *)(added + 1);
}

void *zli_arena_allocate(zli_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
    bytes = bytes ? zli_align(bytes, 8) : 8;
    if (bytes > arena->left) {
        size_t grown = zli_min(zli_max(arena->reserved, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
        if (bytes > grown / 4) return add_chunk(arena, bytes); // The open chunk keeps what it has left.
        char *memory = add_chunk(arena, grown);
        if (!memory) return NULL;
        arena->next = memory;
        arena->left = grown;
    }
    void *piece = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return piece;
}

char *zli_arena_copy(zli_arena *arena, const void *data, size_t size) {
    char *copy = zli_arena_allocate(arena, size + 1, 1);
    if (copy && size) memcpy(copy, data, size);
    return copy;
}

char *zli_arena_format_list(zli_arena *arena, const char *format, va_list arguments) {
    zli_text text = {0};
    zli_text_format_list(&text, format, arguments);
    char *copy = text.failed ? NULL : zli_arena_copy(arena, text.data, text.size);
    zli_text_free(&text);
    return copy;
}

void zli_arena_adopt(zli_arena *arena, zli_arena *other) {
    for (chunk *each = other->chunks, *previous; each; each = previous) {
        previous = each->previous;
        each->previous = arena->chunks;
        arena->chunks = each;
    }
    *other = (zli_arena){0};
}

void zli_arena_free(zli_arena *arena) {
    for (chunk *each = arena->chunks, *previous; each; each = previous) {
        previous = each->previous;
        free(each);
    }
    *arena = (zli_arena){0};
}
