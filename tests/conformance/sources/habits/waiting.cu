// Loops that wait for another lane, warp or block, and look as if they did not.
#include "common.h"

__device__ void add_under_lock(int *flags, int *out, int tries) {
    if (tries < PATIENCE) *(polled)out += 1;
    __threadfence();
    atomicExch(flags, 0);
}

KERNEL(lock_by_add, (1), (32)) {
    int seen, tries = 0;
    while ((seen = atomicAdd(flags, 1)) > 0 && ++tries < PATIENCE) __nanosleep(seen & 127);
    add_under_lock(flags, out, tries);
}

KERNEL(lock_by_add_with_a_bound, (1), (16)) {
    int seen, tries = 0;
    while ((seen = atomicAdd(flags, 2)) >= n - 31 && ++tries < PATIENCE) flags[8 + T] = 0 * seen + n;
    flags[8 + T] = 0;
    add_under_lock(flags, out, tries);
}

KERNEL(semaphore, (1), (8)) {
    int tries = 0;
    while (atomicAdd(flags, 1) - 1 >= 0 && ++tries < PATIENCE) {}
    add_under_lock(flags, out, tries);
}

KERNEL(tickets_in_turn, (2), (32)) {
    int ticket = atomicAdd(flags, 1), tries = 0;
    while (atomicAdd(flags + 1, 0) < ticket && ++tries < PATIENCE) {}
    *(polled)out += tries < PATIENCE;
    __threadfence();
    atomicAdd(flags + 1, 1);
}

KERNEL(lock_by_max, (1), (32)) {
    int tries = 0;
    while (atomicMax(flags, 1) && ++tries < PATIENCE) {}
    add_under_lock(flags, out, tries);
}

KERNEL(lock_in_one_of_many_slots, (1), (32)) {
    int tries = 0;
    while (atomicCAS(flags + (tries & 1), 0, 1) && ++tries < PATIENCE) {}
    add_under_lock(flags + (tries & 1), out + 1 + (tries & 1), tries);
    __syncthreads();
    if (T == 0) out[0] = out[1] + out[2], out[1] = out[2] = 0;
}

// The first warp waits, in the way that `poll` has, for a word that the second writes.
template <typename F> __device__ void watch(int *words, int *out, F poll) {
    if (T < 2) words[T] = 0;
    __syncthreads();
    if (T < 32) {
        int seen = 0;
        ROLLED for (int r = 0; !seen && r < PATIENCE; r++) seen = poll(r);
        out[T] = seen;
    } else if (T == 32) {
        words[1] = 42;
        __threadfence();
    }
}

KERNEL(fence_and_moving_address, (1), (64)) {
    __shared__ int words[2];
    watch(words, out, [&](int r) { return __threadfence_block(), words[r & 1]; });
}

KERNEL(fence_and_global_word, (1), (64)) {
    watch(flags, out, [&](int r) { return __threadfence(), flags[r & 1]; });
}

KERNEL(uncached_and_moving_address, (1), (64)) {
    watch(flags, out, [&](int r) {
        int x;
        asm volatile("ld.global.cg.s32 %0, [%1];" : "=r"(x) : "l"(flags + (r & 1)));
        return x;
    });
}

KERNEL(sleep_and_plain_load, (1), (64)) {
    __shared__ int words[2];
    watch(words, out, [&](int) {
        asm volatile("nanosleep.u32 20;" ::: "memory");
        return words[1];
    });
}

KERNEL(syncwarp_and_plain_load, (1), (64)) {
    __shared__ int words[2];
    watch(words, out, [&](int) { return __syncwarp(), words[1]; });
}

KERNEL(atomic_and_plain_load, (1), (64)) {
    __shared__ int words[3];
    watch(words, out, [&](int) { return atomicAdd(words + n / 16, 1), words[1]; });
}

KERNEL(poll_passed_through_shared, (1), (64)) {
    __shared__ int copies[64];
    watch(flags, out, [&](int) {
        copies[T] = *(polled)(flags + 1);
        return copies[T ^ (n - 32)];
    });
}

__device__ __noinline__ void copy_word(int *to, polled from) { *to = *from; }

KERNEL(poll_in_a_function, (1), (64)) {
    watch(flags, out, [&](int) { return copy_word(out + 64 + T, flags + 1), out[64 + T]; });
}

KERNEL(lanes_leave_a_syncwarp_loop, (1), (32)) {
    int tries = 0;
    while (*(polled)flags != 31 - T && ++tries < PATIENCE) __syncwarp();
    out[T] = tries < PATIENCE;
    atomicAdd(flags, 1);
}

KERNEL(exiting_lanes_raise_the_flag, (1), (32)) {
    if (T >= 16) {
        atomicExch(flags, 1);
        return;
    }
    int tries = 0;
    while (!__any_sync(~0u, *(polled)flags) && ++tries < PATIENCE) {}
    out[T] = tries < PATIENCE;
}

KERNEL(blocks_wait_at_a_barrier, (12), (64)) {
    __shared__ int arrived;
    if (T == 0) atomicAdd(flags, 1);
    int tries = 0;
    do {
        __syncthreads();
        if (T == 0) arrived = *(polled)flags;
        __syncthreads();
    } while (arrived < gridDim.x && ++tries < PATIENCE);
    out[blockIdx.x * 64 + T] = arrived;
}

KERNEL(blocks_wait_at_a_vote, (12), (64)) {
    if (T == 0) atomicAdd(flags, 1);
    int tries = 0;
    while (__syncthreads_or(*(polled)flags < gridDim.x) && ++tries < PATIENCE) {}
    out[blockIdx.x * 64 + T] = tries < PATIENCE;
}

KERNEL(fence_and_plain_flag, (2), (32)) {
    if (blockIdx.x == 1) {
        out[T] = in[T];
        __threadfence();
        flags[T] = 1;
        return;
    }
    int tries = 0;
    while (!((polled)flags)[T] && ++tries < PATIENCE) {}
    __threadfence();
    out[32 + T] = out[T];
}
