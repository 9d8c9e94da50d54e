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

typedef enum memory_backing {
    BACKING_HEAP,
    BACKING_SHARED, // It was moved to a file, for other processes.
    BACKING_OPENED, // Another process's file.
    BACKING_MAPPED, // A file of hipMemCreate.
} memory_backing;

typedef struct allocation {
    uint64_t address, size;
    uint8_t *bytes;
    memory_kind kind;
    unsigned flags;
    int device; // That has it, for MEMORY_DEVICE.
    memory_backing backing;
    int descriptor;            // Of BACKING_SHARED.
    unsigned readers, writers; // Of BACKING_MAPPED: a bit for each GPU.
    struct module *module;     // The module whose image this is.
} allocation;

/// Holds garbage. NULL when memory is short.
allocation *memory_allocate(memory_kind kind, uint64_t size);
allocation *memory_register(void *bytes, uint64_t size);
/// Addresses that no allocation will get. 0 if there are too few.
uint64_t memory_reserve(uint64_t size, uint64_t alignment);
/// Device memory over a file that has the slack too. NULL on failure.
allocation *memory_map_file(uint64_t address, uint64_t size, int descriptor, memory_backing backing);
/// Moves an allocation's bytes to a file that has the slack too, and keeps the descriptor.
bool memory_move_to_file(allocation *block, int descriptor);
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

static inline bool may_read(const allocation *block, int device) {
    if (block->backing == BACKING_MAPPED) return block->readers >> device & 1;
    return block->kind != MEMORY_DEVICE || block->device == device || gpu.peers[device] >> block->device & 1;
}

static inline bool is_read_only(const allocation *block, int device) {
    return block->backing == BACKING_MAPPED && !(block->writers >> device & 1);
}
