// Memory that is handed out piece by piece and freed all at once.
#ifndef ZLI_ARENA_H
#define ZLI_ARENA_H

#include "support/text.h"

typedef struct zli_arena { // All zero is an empty arena.
    struct zli_chunk *chunks;
    char *next;
    size_t left, reserved;
} zli_arena;

/// Zeroed memory for `count` items, aligned to 8 bytes. NULL when memory is out or the product overflows.
void *zli_arena_allocate(zli_arena *arena, size_t count, size_t size);
/// A copy of `size` bytes with a NUL after them, or NULL.
char *zli_arena_copy(zli_arena *arena, const void *data, size_t size);
ZLI_PRINTF(2, 0) char *zli_arena_format_list(zli_arena *arena, const char *format, va_list arguments);
/// Moves all that `other` holds into `arena`.
void zli_arena_adopt(zli_arena *arena, zli_arena *other);
void zli_arena_free(zli_arena *arena);

#endif
