// Finds reads that a cache could have served stale. Memory itself stays sequentially consistent: the caches
// hold no data, only the time at which each line was filled. docs/simulator.md gives the rules.
#pragma once
#include "machine.h"

struct wave;
struct instruction;

// The inner cache is a compute unit's. The outer one is GL1 on gfx10 and gfx11, and an L2 on gfx942.
enum { CACHE_SCALAR = 1, CACHE_INNER = 2, CACHE_OUTER = 4, VECTOR_CACHES = CACHE_INNER | CACHE_OUTER };
enum { TRACKED_LINE_BYTES = 64 };

// Where an instruction ran. It outlives the wave.
typedef struct position {
    const struct module *code;
    uint64_t offset;
    uint32_t block[3], wave;
} position;

// A read of what another block wrote, which may have told the reader that earlier writes are done.
typedef struct message {
    uint64_t time; // Of the write.
    uint32_t block;
} message;

// The writes that a wave is entitled to see. A barrier shares this among the waves of a block.
typedef struct knowledge {
    uint64_t released;       // Writes that a fence of their own block had followed by this time.
    uint64_t acquired;       // Writes before the wave's last fence at device scope.
    uint64_t block_acquired; // Its block's writes before its last barrier or fence.
    message awaited;         // The sender's writes before a message that was polled for, or acquired.
} knowledge;

// A wave waits if it repeats one read, with no other access between, and finds nothing new.
typedef struct polling {
    const struct instruction *read;
    uint64_t address, since, previous, latest;
    unsigned idle_rounds;
    bool saw_change;
} polling;

typedef struct wave_caches {
    knowledge known;
    message last_message;
    polling poll;
} wave_caches;

// Any two blocks may run far apart, so each has vector caches of its own.
typedef struct block_caches {
    uint32_t serial;
    uint32_t batch;    // Names its stores since its last fence, or is 0 if there are none.
    uint64_t released; // When a fence last closed a batch.
    uint64_t scalar_invalidated, inner_invalidated[2], outer_invalidated;
    knowledge arriving, passed; // Of the barrier that is filling, and of the last one that opened.
    uint64_t owed_address;      // A store that another block waits for, and that is not yet written back.
    position owed_to;
} block_caches;

void caches_start_block(block_caches *caches);
/// Faults if the block of `w`, its last wave, ends without a write-back that another block waited for.
void caches_end_block(const struct wave *w);
void caches_arrive(struct wave *w);
void caches_open_barrier(block_caches *caches);
void caches_leave_barrier(struct wave *w);
/// An invalidation or a write-back. One at device scope is taken as a fence.
void caches_control(struct wave *w, unsigned invalidated, bool writes_back, bool device_scope);

/// One lane's read by the wave's current instruction. Returns whether the launch has written to its line.
bool caches_read(struct wave *w, uint64_t address, unsigned size);
/// One lane's write. `difference` has the bits that it changed.
void caches_write(struct wave *w, uint64_t address, unsigned size, uint64_t difference);
