// The GPU's address space. Device addresses are mapped nowhere in the host, so reading one there crashes.
#pragma once
#include "machine.h"

#define DEVICE_MEMORY_BYTES (4ULL << 30)

// A scalar load may run this far past the end of an allocation: LLVM widens aligned ones.
enum { MEMORY_SLACK_BYTES = 64 };

typedef enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_INTERNAL, // Device memory of the runtime's own: a module or a launch's arguments.
    MEMORY_PINNED,
    MEMORY_MANAGED,
    MEMORY_REGISTERED,
} memory_kind;

typedef struct allocation {
    uint64_t address, size;
    uint8_t *bytes;
    memory_kind kind;
    unsigned flags;
    struct module *module; // The module whose image this is.
} allocation;

/// Holds garbage. NULL when memory is short.
allocation *memory_allocate(memory_kind kind, uint64_t size);
allocation *memory_register(void *bytes, uint64_t size);
void memory_release(allocation *block);
/// The allocation that holds `address`, or NULL.
allocation *memory_find(uint64_t address);
/// The last allocation that starts at or before `address`, or NULL.
allocation *memory_before(uint64_t address);
uint64_t memory_used_bytes(void);
size_t memory_count(void);
bool is_device_address(uint64_t address);

static inline bool holds(const allocation *block, uint64_t address, uint64_t size) {
    return address - block->address < block->size && size <= block->size - (address - block->address);
}
