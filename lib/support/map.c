#include "support/map.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct zli_map_entry {
    const void *key; // NULL marks a free entry.
    uint32_t length, hash;
    uintptr_t value;
} entry;

static uint64_t mix(uint64_t x) {
    x *= 0x9e3779b97f4a7c15;
    return x ^ (x >> 32);
}

static uint32_t hash_name(const char *name, size_t length) {
    uint64_t hash = length, word;
    for (; length >= 8; name += 8, length -= 8) {
        memcpy(&word, name, 8);
        hash = mix(hash ^ word);
    }
    for (word = 0; length > 0; length--) word = word << 8 | (unsigned char)name[length - 1];
    return (uint32_t)mix(mix(hash ^ word));
}

// A pointer key has the length BY_ADDRESS, and is never read.
static const uint32_t BY_ADDRESS = UINT32_MAX;

static entry *locate(const zli_map *map, entry wanted) {
    for (size_t i = wanted.hash;; i++) {
        entry *at = &map->entries[i & (map->capacity - 1)];
        if (!at->key) return at;
        if (at->hash != wanted.hash || at->length != wanted.length) continue;
        if (at->key == wanted.key) return at;
        if (wanted.length != BY_ADDRESS && memcmp(at->key, wanted.key, wanted.length) == 0) return at;
    }
}

static uintptr_t *find(const zli_map *map, entry wanted) {
    entry *at = map->count ? locate(map, wanted) : NULL;
    return at && at->key ? &at->value : NULL;
}

static bool grow(zli_map *map) {
    zli_map grown = {.count = map->count, .capacity = zli_max(map->capacity * 2, 16)};
    grown.entries = zli_calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key) *locate(&grown, map->entries[i]) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

static bool put(zli_map *map, entry added) {
    if (map->count * 2 >= map->capacity && !grow(map)) return false;
    entry *at = locate(map, added);
    map->count += !at->key;
    *at = added;
    return true;
}

uintptr_t *zli_map_find(const zli_map *map, const char *name, size_t length) {
    return find(map, (entry){name, (uint32_t)length, hash_name(name, length), 0});
}

bool zli_map_put(zli_map *map, const char *name, size_t length, uintptr_t value) {
    return put(map, (entry){name, (uint32_t)length, hash_name(name, length), value});
}

uintptr_t *zli_map_find_pointer(const zli_map *map, const void *key) {
    return find(map, (entry){key, BY_ADDRESS, (uint32_t)mix((uintptr_t)key), 0});
}

bool zli_map_put_pointer(zli_map *map, const void *key, uintptr_t value) {
    return put(map, (entry){key, BY_ADDRESS, (uint32_t)mix((uintptr_t)key), value});
}

void zli_map_free(zli_map *map) {
    free(map->entries);
    *map = (zli_map){0};
}
