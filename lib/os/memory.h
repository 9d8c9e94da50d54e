// How much memory the machine has, and how much the process may take.
#ifndef ZLI_OS_MEMORY_H
#define ZLI_OS_MEMORY_H

#include <stdint.h>

/// What is left under `ulimit -v` and `ulimit -d`. UINT64_MAX if there is no limit.
uint64_t zli_room_bytes(void);

// These give 0 if the system does not say.

/// The address space in use.
uint64_t zli_mapped_bytes(void);
uint64_t zli_system_bytes(void);
/// It counts the caches that the system would give up.
uint64_t zli_system_free_bytes(void);
uint64_t zli_level2_cache_bytes(void);

#endif
