// A hash table from names, or from pointers, to numbers. One table holds one kind of key.
#ifndef ZLI_MAP_H
#define ZLI_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct zli_map { // All zero is an empty map.
    struct zli_map_entry *entries;
    size_t count, capacity;
} zli_map;

/// The value under a name, or NULL. It stays valid until the next put.
uintptr_t *zli_map_find(const zli_map *map, const char *name, size_t length);
/// Adds or replaces. The name is borrowed for as long as the map lives. False when memory is out.
bool zli_map_put(zli_map *map, const char *name, size_t length, uintptr_t value);

uintptr_t *zli_map_find_pointer(const zli_map *map, const void *key);
bool zli_map_put_pointer(zli_map *map, const void *key, uintptr_t value);

void zli_map_free(zli_map *map);

#endif
