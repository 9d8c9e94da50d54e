// The address table: one record for each range of memory that a device knows.
#ifndef ZLI_TABLE_H
#define ZLI_TABLE_H

#include "zl/memory.h"

typedef struct zli_allocation {
    char *start, *device_start;
    size_t bytes;
    uint64_t id;
    zl_memory_kind kind;
    const zl_code *variables; // Of ZL_MEMORY_VARIABLES: `start` is the state.
    const char *parameter;    // The one that zl_run made it for, or NULL.
    char name[48];            // From zl_memory_set_name.
    void *user;
    uint64_t user_flags;

    zl_memory_pool *pool;      // That it came from, or NULL.
    bool is_released;          // Its pool has it back, so the host cannot free it.
    bool has_ticket;           // zl_memory_share has been called for it.
    bool is_graphs;            // An allocation node holds it, so the host cannot free it.
    void *record;              // Its pool's, its ticket's, or its zl_physical.
    uint64_t readers, writers; // Of a mapping: a bit for each device, by index.
    /// Optional. Called after the memory has been freed.
    void (*forget)(const struct zli_allocation *freed);
} zli_allocation;

/// Goes up whenever memory of any device is taken out of the table or loses an access. It is never 0.
extern atomic_uint_least64_t zli_memory_losses;

/// Enters an allocation, which then keeps the device alive.
zl_status zli_memory_add(zl_device *device, zli_allocation allocation, zl_error **error);
/// Takes out the allocation of that kind at `start`. The caller must then call zl_device_free.
bool zli_memory_remove(zl_device *device, const void *start, unsigned kind_bits, zli_allocation *removed);
bool zli_memory_look_up(zl_device *device, const void *address, zli_allocation *found);
/// Looks in every open device, and gives the one that has the address, or NULL.
zl_device *zli_memory_owner(const void *address, zli_allocation *found);

/// The device's first allocation that starts above `address`.
bool zli_memory_next(zl_device *device, const void *address, zli_allocation *found);

/// Device memory that a GPU's host cannot touch.
static inline bool zli_is_device_memory(zl_memory_kind kind) {
    return kind != ZL_MEMORY_PINNED && kind != ZL_MEMORY_MANAGED && kind != ZL_MEMORY_REGISTERED;
}

// These want the device's lock held.
/// The record that holds the address, or NULL.
zli_allocation *zli_memory_entry(const zl_device *device, const void *address);
/// Visits the allocations in the order of their addresses, until `visit` gives false.
bool zli_memory_each(const zl_device *device, bool (*visit)(void *context, const zli_allocation *each),
                     void *context);
/// An allocation's id. No two are the same.
uint64_t zli_memory_new_id(void);

#endif
