// Kernels that pass data through the caches, rightly and wrongly. See test_caches.py.
// A handshake fixes the order of the steps, so no result depends on how the waves interleave.
#include "assembly.h"

#define DEVICE __device__ static inline __attribute__((always_inline))
#define FENCE(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define NOTHING (void)0

// Each word has a cache line to itself.
struct words {
    alignas(128) u32 result;
    alignas(128) u32 data;
    u32 neighbour;
    alignas(128) u32 ready;
    alignas(128) u32 flag;
};

// In assembly, so that the compiler neither merges loads nor chooses their kind.
#define LOAD(name, instruction, result, address, wait)                                                       \
    DEVICE u32 name(const u32 *at) {                                                                         \
        u32 value;                                                                                           \
        asm volatile(instruction "\n" wait : result(value) : address(at) : "memory");                        \
        return value;                                                                                        \
    }
LOAD(vector, GLOBAL_LOAD " %0, %1, off", "=&v", "v", WAIT_VECTOR(0))
LOAD(scalar, SCALAR_LOAD " %0, %1, 0", "=&s", "s", WAIT_SCALAR(0))
DEVICE u32 coherent(u32 *at) { return __scoped_atomic_load_n(at, RELAXED); }
DEVICE u32 block_coherent(u32 *at) { return __scoped_atomic_load_n(at, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP); }
DEVICE u32 no_read(u32 *) { return 0; }

DEVICE void plain_store(u32 *at) {
    *at = 7;
    asm volatile("" : : : "memory");
}
DEVICE void coherent_store(u32 *at) { __scoped_atomic_store_n(at, 7, RELAXED); }
DEVICE void atomic_store(u32 *at) { __scoped_atomic_fetch_add(at, 7, RELAXED); }
DEVICE void neighbour_store(u32 *at) { plain_store(at + 1); }
DEVICE void high_byte_store(u32 *at) { ((volatile char *)at)[3] = 7; }
DEVICE u32 low_byte(u32 *at) {
    asm volatile("" : : : "memory");
    return ((unsigned char *)at)[threadIdx.x];
}

DEVICE void wait_for(u32 *at) {
    while (!coherent(at)) {}
    asm volatile("" : : : "memory");
}

// Lets time pass with no access to memory, so that the other side gets far ahead.
DEVICE void pause() {
    for (u32 i = 0; i < 200; i++) __builtin_amdgcn_s_sleep(1);
}

DEVICE void wait_for_ready(words *w) {
    wait_for(&w->ready);
    pause();
}

// The flag is read once, after it is set. That alone promises nothing of the data.
DEVICE void glance_at(u32 *at) {
    for (u32 i = 0; i < 10; i++) pause();
    if (!coherent(at)) __builtin_trap();
    asm volatile("" : : : "memory");
}

// Block 0 reads the data before and after block 1 writes it.
#define MESSAGE(name, warm, store, release, receive, acquire, read)                                          \
    KERNEL name(words *w) {                                                                                  \
        if (blockIdx.x) {                                                                                    \
            wait_for_ready(w);                                                                               \
            store(&w->data);                                                                                 \
            release;                                                                                         \
            coherent_store(&w->flag);                                                                        \
            return;                                                                                          \
        }                                                                                                    \
        u32 before = warm(&w->data);                                                                         \
        __scoped_atomic_store_n(&w->ready, before + 1, RELAXED);                                             \
        receive(&w->flag);                                                                                   \
        acquire;                                                                                             \
        w->result = read(&w->data);                                                                          \
    }
#define RELEASE FENCE(RELEASE, "agent")
#define ACQUIRE FENCE(ACQUIRE, "agent")
#define FULL FENCE(SEQ_CST, "agent")
MESSAGE(released_and_acquired, vector, plain_store, RELEASE, wait_for, ACQUIRE, vector)
MESSAGE(coherent_both_ways, vector, coherent_store, NOTHING, wait_for, NOTHING, coherent)
MESSAGE(cold_line, no_read, plain_store, RELEASE, wait_for, NOTHING, vector)
MESSAGE(other_word, vector, neighbour_store, RELEASE, wait_for, NOTHING, vector)
MESSAGE(other_byte, low_byte, high_byte_store, RELEASE, wait_for, NOTHING, low_byte)
MESSAGE(plain_race, vector, plain_store, NOTHING, glance_at, NOTHING, vector)
MESSAGE(race_with_atomic, vector, atomic_store, FULL, glance_at, NOTHING, vector)
MESSAGE(no_acquire, vector, plain_store, RELEASE, wait_for, NOTHING, vector)
MESSAGE(no_acquire_after_glance, vector, plain_store, FULL, glance_at, NOTHING, vector)
MESSAGE(block_acquire, vector, plain_store, RELEASE, wait_for, FENCE(ACQUIRE, "workgroup"), vector)
MESSAGE(block_load, vector, plain_store, RELEASE, wait_for, NOTHING, block_coherent)
MESSAGE(no_release, no_read, plain_store, NOTHING, wait_for, ACQUIRE, vector)
MESSAGE(block_release, no_read, plain_store, FENCE(RELEASE, "workgroup"), glance_at, ACQUIRE, coherent)
MESSAGE(scalar_after_acquire, scalar, plain_store, RELEASE, glance_at, ACQUIRE, scalar)
MESSAGE(scalar_invalidated, scalar, plain_store, RELEASE, wait_for, asm volatile("s_dcache_inv"), scalar)
#if defined(__gfx942__)
MESSAGE(only_l1_invalidated, vector, plain_store, RELEASE, wait_for, asm volatile("buffer_inv sc0"), vector)
#endif

// The data is its own flag.
#define POLL(name, store, then, each_round, read)                                                            \
    KERNEL name(words *w) {                                                                                  \
        if (blockIdx.x) {                                                                                    \
            wait_for_ready(w);                                                                               \
            store(&w->data);                                                                                 \
            pause();                                                                                         \
            then;                                                                                            \
            return;                                                                                          \
        }                                                                                                    \
        coherent_store(&w->ready);                                                                           \
        u32 value;                                                                                           \
        while (!(value = read(&w->data))) each_round;                                                        \
        w->result = value;                                                                                   \
    }
POLL(coherent_poll, coherent_store, NOTHING, NOTHING, coherent)
POLL(fenced_poll, coherent_store, NOTHING, ACQUIRE, vector)
POLL(late_release, plain_store, RELEASE, NOTHING, coherent)
POLL(cached_poll, coherent_store, NOTHING, NOTHING, vector)
POLL(scalar_poll, coherent_store, NOTHING, NOTHING, scalar)
POLL(poll_for_plain_store, plain_store, NOTHING, NOTHING, coherent)

// Within a block: the first wave reads before and after the second writes.
#define BARRIER(name, acquire, read)                                                                         \
    KERNEL name(words *w) {                                                                                  \
        bool reads = threadIdx.x == 0;                                                                       \
        u32 before = reads ? read(&w->data) : 0;                                                             \
        __builtin_amdgcn_s_barrier();                                                                        \
        if (threadIdx.x == __builtin_amdgcn_wavefrontsize()) plain_store(&w->data);                          \
        FENCE(RELEASE, "workgroup");                                                                         \
        __builtin_amdgcn_s_barrier();                                                                        \
        acquire;                                                                                             \
        if (reads) w->result = before + read(&w->data);                                                      \
    }
BARRIER(fenced_barrier, FENCE(ACQUIRE, "workgroup"), vector)
BARRIER(bare_barrier, NOTHING, vector)
BARRIER(scalar_after_barrier, FENCE(ACQUIRE, "workgroup"), scalar)

#define OWN_STORE(name, read)                                                                                \
    KERNEL name(words *w) {                                                                                  \
        if (blockIdx.x) return;                                                                              \
        u32 before = read(&w->data);                                                                         \
        plain_store(&w->data);                                                                               \
        w->result = before + read(&w->data);                                                                 \
    }
OWN_STORE(own_store, vector)
OWN_STORE(scalar_after_own_store, scalar)

// One thread of a block waits for the flag, and a barrier passes that on to the wave that reads.
#define RELAY(name, acquire)                                                                                 \
    KERNEL name(words *w) {                                                                                  \
        bool first = threadIdx.x == 0, reads = threadIdx.x == 64;                                            \
        if (blockIdx.x) {                                                                                    \
            if (!first) return;                                                                              \
            wait_for_ready(w);                                                                               \
            plain_store(&w->data);                                                                           \
            RELEASE;                                                                                         \
            coherent_store(&w->flag);                                                                        \
            return;                                                                                          \
        }                                                                                                    \
        if (reads) __scoped_atomic_store_n(&w->ready, vector(&w->data) + 1, RELAXED);                        \
        if (first) {                                                                                         \
            wait_for(&w->flag);                                                                              \
            acquire;                                                                                         \
        }                                                                                                    \
        __builtin_amdgcn_s_barrier();                                                                        \
        if (reads) w->result = vector(&w->data);                                                             \
    }
RELAY(relayed, ACQUIRE)
RELAY(relayed_without_acquire, NOTHING)

KERNEL next_launch(words *w) {
    if (blockIdx.x) return;
    w->result = scalar(&w->data);
    plain_store(&w->data);
}

// Races that real programs have on purpose: a guess before a compare-and-swap, and a search that may visit a
// node twice. The blocks then meet at a barrier over the grid, and go round again.
KERNEL benign_races(u32 *sums, u32 *levels, u32 *counters) {
    for (u32 round = 1; round <= 3; round++) {
        for (u32 i = 0; i < 8; i++) {
            u32 *sum = &sums[(threadIdx.x + i) % 4 * 8], guess = vector(sum);
            while (!__scoped_atomic_compare_exchange_n(sum, &guess, guess + 1, false, __ATOMIC_RELAXED, RELAXED)) {}
            u32 *level = &levels[(threadIdx.x * 7 + blockIdx.x * 131 + i * 61) % 1024];
            if (vector(level) == round) continue;
            *level = round;
            asm volatile("" : : "v"(__scoped_atomic_fetch_add(&counters[0], 1, RELAXED)));
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            FULL;
            __scoped_atomic_fetch_add(&counters[64], 1, RELAXED);
            while (coherent(&counters[64]) < round * gridDim.x) {}
            FULL;
        }
        __syncthreads();
    }
}
