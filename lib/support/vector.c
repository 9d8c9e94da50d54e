#include "support/vector.h"

#include "support/memory.h"

#include <string.h>

bool zli_vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size) {
    size_t count = zli_max(zli_max(wanted, *capacity * 2), 8), bytes;
    if (__builtin_mul_overflow(count, item_size, &bytes)) return false;
    void *items;
    memcpy((void *)&items, items_address, sizeof items);
    items = zli_realloc(items, bytes);
    if (!items) return false;
    memcpy(items_address, (void *)&items, sizeof items);
    *capacity = count;
    return true;
}
