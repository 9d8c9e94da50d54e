/* The state of a shared event, which every process that has the event maps. Its records are numbered, and a
 * record is reached when its slot holds at least its number. So recording the event is a write of a value,
 * and waiting for it a wait for one. */
#ifndef ZLI_CPU_RING_H
#define ZLI_CPU_RING_H

#include "os/liveness.h"
#include "os/pages.h"

#include <stdatomic.h>

enum { ZLI_RING_SLOTS = 511 };

typedef struct zli_slot {
    atomic_uint_least64_t reached;
    atomic_uint_least64_t queued, recorder; // The slot's latest record, and the identity of its process.
} zli_slot;

typedef struct zli_ring {
    atomic_uint_least64_t latest, unused[2];
    zli_slot slots[ZLI_RING_SLOTS];
} zli_ring;

_Static_assert(sizeof(zli_ring) % ZLI_PAGE_BYTES == 0, "it is mapped as whole pages");

static inline zli_slot *zli_ring_slot(zli_ring *ring, uint64_t record) {
    return &ring->slots[record % ZLI_RING_SLOTS];
}

static inline uint64_t zli_ring_add_record(zli_ring *ring) {
    uint64_t recorder = zli_own_identity(), record = ++ring->latest;
    zli_slot *slot = zli_ring_slot(ring, record);
    slot->recorder = recorder;
    slot->queued = record; // After the recorder, so that no wait judges by the slot's previous one.
    return record;
}

/// Whether the process that queued the record has ended without reaching it.
static inline bool zli_ring_is_abandoned(zli_ring *ring, uint64_t record) {
    const zli_slot *slot = zli_ring_slot(ring, record);
    if (slot->reached >= record || slot->queued < record || !zli_has_ended(slot->recorder)) return false;
    return slot->reached < record; // It may have got there just before it ended.
}

#endif
