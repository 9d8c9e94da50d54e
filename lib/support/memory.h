// The one door to the heap, so that tests can make each allocation fail; and arithmetic on sizes.
#ifndef ZLI_MEMORY_H
#define ZLI_MEMORY_H

#include <stddef.h>
#include <stdint.h>

// As in libc. Release with free().
void *zli_malloc(size_t size);
void *zli_calloc(size_t count, size_t size);
void *zli_realloc(void *memory, size_t size);
char *zli_strdup(const char *text);

#define ZLI_COUNT(array) (sizeof(array) / sizeof *(array))

static inline uint64_t zli_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t zli_max(uint64_t a, uint64_t b) { return a > b ? a : b; }
/// Rounds up to a power of two.
static inline uint64_t zli_align(uint64_t size, uint64_t to) { return (size + to - 1) & ~(to - 1); }

#endif
