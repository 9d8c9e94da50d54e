// Values that the cpu device's streams write and wait for. Nothing signals a change, so a wait polls.
#ifndef ZLI_CPU_VALUES_H
#define ZLI_CPU_VALUES_H

#include "zl/memory.h"

enum { ZLI_FIRST_POLL_NANOSECONDS = 20000, ZLI_LONGEST_POLL_NANOSECONDS = 1000000 };

static inline uint64_t zli_next_poll(uint64_t pause) {
    return pause < ZLI_LONGEST_POLL_NANOSECONDS / 2 ? 2 * pause : ZLI_LONGEST_POLL_NANOSECONDS;
}

static inline void zli_value_write(const zl_value_step *step) {
    if (step->bytes == 4)
        __atomic_store_n((uint32_t *)step->address, (uint32_t)step->value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint64_t *)step->address, step->value, __ATOMIC_RELEASE);
}

static inline bool zli_value_is_there(const zl_value_step *step) {
    bool is_narrow = step->bytes == 4;
    uint64_t found = is_narrow ? __atomic_load_n((uint32_t *)step->address, __ATOMIC_ACQUIRE)
                               : __atomic_load_n((uint64_t *)step->address, __ATOMIC_ACQUIRE);
    switch (step->comparison) {
    case ZL_COMPARISON_EQUAL: return found == step->value;
    case ZL_COMPARISON_AND: return found & step->value;
    case ZL_COMPARISON_NOR: return (found | step->value) != (is_narrow ? UINT32_MAX : UINT64_MAX);
    default: return is_narrow ? (int32_t)(found - step->value) >= 0 : (int64_t)(found - step->value) >= 0;
    }
}

#endif
