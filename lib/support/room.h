// How much memory the process may still take, where `ulimit -v` or `ulimit -d` limits it.
#ifndef ZLI_ROOM_H
#define ZLI_ROOM_H

#include <stdint.h>

/// UINT64_MAX if there is no limit.
uint64_t zli_room_bytes(void);
/// The address space in use, or 0 without /proc.
uint64_t zli_mapped_bytes(void);

#endif
