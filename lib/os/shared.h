/* Memory that several processes can map. It lies in no folder, so it goes with the last descriptor or
 * mapping, whatever ends the processes. Calls that give an int give 0 or an errno. Sizes are multiples of the
 * page. */
#ifndef ZLI_OS_SHARED_H
#define ZLI_OS_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// With a copy of this, another process of the same user can open the memory, until it is closed here.
typedef struct zli_shared {
    uint64_t token[2]; // Random, so that a later descriptor with the same number is never taken for it.
    int32_t process, descriptor;
} zli_shared;

/// The memory holds zeros, and its size can never change.
int zli_shared_create(size_t bytes, zli_shared *made);
/// Whether this process made it, and not its parent or another.
bool zli_shared_is_own(const zli_shared *name);
int zli_shared_open(const zli_shared *name, int *descriptor);
int zli_shared_duplicate(int descriptor, int *copy);
/// 0 unless the descriptor is of such memory.
size_t zli_shared_size(int descriptor);
void zli_shared_close(int descriptor);
/// Adds to the counter at that offset, not atomically, and gives the sum. With 0 it only reads.
uint64_t zli_shared_count(int descriptor, size_t offset, uint64_t added);

/// Maps the memory for writing at `start`, in place of what was there.
int zli_shared_map(int descriptor, size_t offset, size_t bytes, void *start);
/// Maps again, at `start`, what is mapped at `view`, with the same protection. It needs no descriptor.
int zli_shared_alias(void *view, size_t bytes, void *start);
/// Copies private pages into new shared memory, whose start then takes their place.
int zli_shared_adopt(int descriptor, void *start, size_t bytes);

/// Copies the memory's first bytes to new private pages. NULL if the system refuses.
void *zli_shared_snapshot(int descriptor, size_t bytes);
/// Puts the snapshot in the place of the memory's mapping. Without one, the mapping becomes copy-on-write.
void zli_shared_make_private(int descriptor, void *snapshot, void *start, size_t bytes);

#endif
