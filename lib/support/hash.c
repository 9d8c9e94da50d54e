#include "support/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#define XXH_NO_INLINE_HINTS 1
#include <xxhash.h>

void zli_hash_add(zli_hash *hash, const void *data, size_t size) {
    XXH128_hash_t piece = XXH3_128bits(size ? data : "", size);
    uint64_t chain[] = {hash->low, hash->high, piece.low64, piece.high64};
    XXH128_hash_t joined = XXH3_128bits(chain, sizeof chain);
    *hash = (zli_hash){joined.low64, joined.high64};
}

void zli_hash_add_string(zli_hash *hash, const char *string) {
    zli_hash_add(hash, string, string ? strlen(string) : 0);
}

void zli_hash_add_number(zli_hash *hash, uint64_t number) { zli_hash_add(hash, &number, sizeof number); }
