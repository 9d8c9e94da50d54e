/* A vector clock: for each warp and block, the time before which all its accesses are known to have happened.
 * A grid may have millions of warps, so it is a trie whose nodes never change and are shared. Passing one on
 * then costs only what is new. NULL is the empty one. */
#ifndef ZLI_HISTORY_H
#define ZLI_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

typedef struct zli_history zli_history;

/// All those that are joined must have one height, which this gives for their largest key.
unsigned zli_history_height(uint64_t key);
uint32_t zli_history_time(const zli_history *of, uint64_t key);

// `*to` owns a share. These replace it, and the last two are false if memory runs out.
void zli_history_assign(zli_history **to, zli_history *other);
bool zli_history_raise(zli_history **to, unsigned height, uint64_t key, uint32_t time);
bool zli_history_join(zli_history **to, zli_history *other);

#endif
