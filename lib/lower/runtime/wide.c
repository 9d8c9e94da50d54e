// 128-bit atomics for GPUs that have none: one lock on the device guards them all.
#include "lower/runtime/runtime.h"

typedef uint32_t zli_wide __attribute__((vector_size(16)));

// The lanes of a wave go one at a time, so that none spins on a lock that a masked-off neighbour holds.
zli_wide zli_wide_swap(zli_thread *thread, volatile zli_wide *address, zli_wide expected, zli_wide wanted,
                       uint32_t compares, uint32_t thread_number) {
    uint32_t *lock = &((zli_runtime *)zli_pointer(thread, POINTER_RUNTIME))->wide_lock;
    zli_wide old = {0};
    for (uint32_t turn = 0; turn < 64; turn++) {
        if (turn == thread_number % 64) {
            while (__scoped_atomic_exchange_n(lock, 1, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE))
                zli_sleep(thread, 0);
            old = *address;
            if (!compares || !__builtin_reduce_or(old ^ expected)) *address = wanted;
            __scoped_atomic_store_n(lock, 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
        }
        zli_sleep(thread, 0); // It is convergent, so LLVM keeps the iterations apart.
    }
    return old;
}
