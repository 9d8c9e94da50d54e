// %smid where the hardware's numbers for its multiprocessors have gaps.
#include "runtime.h"

/* Each multiprocessor claims a slot of an open-addressed hash table that has as many slots as the device has
 * multiprocessors, and the slot's index is its number. No thread waits, and a claim never changes. If the
 * device reports fewer multiprocessors than it has, the last to come share a number. */
uint32_t zli_place_number(zli_thread *thread) {
    zli_runtime *runtime = zli_pointer(thread, POINTER_RUNTIME);
    uint32_t key = zli_id(thread, ID_PROCESSOR) + 1, count = runtime->facts.multiprocessors;
    uint32_t slot = key % count;
    for (uint32_t tried = 0; tried < count; tried++) {
        uint32_t *claim = &runtime->multiprocessor_keys[slot];
        uint32_t owner = __scoped_atomic_load_n(claim, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
        if (!owner)
            __scoped_atomic_compare_exchange_n(claim, &owner, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                               __MEMORY_SCOPE_DEVICE);
        if (!owner || owner == key) break;
        slot = slot + 1 == count ? 0 : slot + 1;
    }
    return slot;
}
