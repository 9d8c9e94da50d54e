/* The disk cache's store: bytes under a key, in one folder that processes share. An entry is written whole or
 * not at all, and has a checksum. Trouble with the folder only costs time, so getting and putting cannot
 * fail. */
#ifndef ZLI_CACHE_H
#define ZLI_CACHE_H

#include "support/error.h"
#include "support/hash.h"

/// Fills empty `contents`, which the caller frees after a miss too. False if the entry is absent, damaged,
/// or open to other users.
bool zli_cache_get(zli_hash key, zli_text *contents);
/// Makes room by removing the entries that were used longest ago.
void zli_cache_put(zli_hash key, const void *data, size_t size);
/// The same, for a caller that must know whether the entry was written.
zl_status zli_cache_store(zli_hash key, const void *data, size_t size, zl_error **error);

bool zli_cache_is_on(void);
/// Makes the folder, and says why if entries cannot be written there.
zl_status zli_cache_check_writable(zl_error **error);

#endif
