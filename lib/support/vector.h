// An array on the heap that grows.
#ifndef ZLI_VECTOR_H
#define ZLI_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/// All zero is an empty vector.
#define ZLI_VECTOR(type)                                                                                     \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

/// Makes room for `extra` more items. False when memory is out, and the vector is then as it was.
#define ZLI_RESERVE(vector, extra)                                                                           \
    ((vector)->capacity - (vector)->count >= (extra) ||                                                      \
     zli_vector_grow((void *)&(vector)->items, &(vector)->capacity, (vector)->count + (extra),               \
                     sizeof *(vector)->items))

/// Appends an item. False when memory is out.
#define ZLI_PUSH(vector, ...)                                                                                \
    (ZLI_RESERVE(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

#define ZLI_VECTOR_FREE(vector)                                                                              \
    (free((void *)(vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

bool zli_vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

#endif
