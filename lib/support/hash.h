// The 128-bit hash behind checksums and the disk cache's keys. It finds accidents, not forgeries.
#ifndef ZLI_HASH_H
#define ZLI_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct zli_hash { // All zero is the hash of nothing.
    uint64_t low, high;
} zli_hash;

/// The order of the pieces counts, and so does where one ends and the next starts.
void zli_hash_add(zli_hash *hash, const void *data, size_t size);
void zli_hash_add_string(zli_hash *hash, const char *string);
void zli_hash_add_number(zli_hash *hash, uint64_t number);

#endif
