/* The checker's own state. Its functions return false once they have reported a failure.
 *
 * Each block counts its own time. A warp takes a new time whenever its lanes have waited for each other, and
 * stamps its accesses with it. An access comes before another if a barrier of their block lies between them,
 * if they are of one thread, or of one warp at different times, or if the later one's history has it. */
#ifndef ZLI_WATCHER_H
#define ZLI_WATCHER_H

#include "exec/check/check.h"
#include "exec/check/history.h"
#include "support/map.h"

#define EACH_LANE(lane, mask)                                                                                \
    for (uint32_t left_ = (mask), lane; left_ && (lane = (uint32_t)__builtin_ctz(left_), true);              \
         left_ &= left_ - 1)

// For what each lane runs through. Its state then stays in registers.
#define HOT static inline __attribute__((always_inline))

enum { WARP_LANES = 32, MOST_WARPS = 32, BARRIERS = 24, LINE_BYTES = 32, RECENT_RANGES = 64 };
enum { CHECKS_RACES = 1, CHECKS_UNWRITTEN = 2, CHECKS_ARRAYS = 4, CHECKS_BARRIERS = 8, CHECKS_LANES = 16 };

typedef enum strength { PLAIN, VOLATILE, STRONG, STRONG_IN_BLOCK } strength;
enum { ONE_THREAD = 5 };
#define IN_FLIGHT (UINT32_MAX - 1) // The time of a cp.async that has not been waited for.

/* Of an access to all the bytes of a cell. It has no bit fields, since a compiler would write those a byte at
 * a time, and the load of the whole stamp would then stall. */
typedef struct stamp {
    uint32_t time;  // 0 if there was none.
    uint32_t where; // The block, above the spread: each 2^spread bytes are those of the next thread.
    uint32_t what;  // From the top: the site's number, the two flags, the strength and the thread.
} stamp;
enum { SPREAD_BITS = 3, THREAD_BITS = 10, STRENGTH_BITS = 2, SITE_SHIFT = 32 - ZLI_SITE_BITS };
enum {
    STAMP_WRITES = 1 << 12,
    STAMP_REPEATED = 1 << 13 /* Several threads stored this value, in no order. */
};

/// The shadow of a line, or if accesses tell its bytes apart, of a word, a half or a byte of it.
typedef union cell {
    struct {
        stamp write;     // The last.
        stamp others[2]; // Reads, and writes that the last does not stand for.
    };
    struct {
        uint32_t mark; // UINT32_MAX if it has parts.
        union cell *parts;
    };
} cell;

typedef struct store { // Zeroed memory that is freed as a whole.
    struct slab *slabs;
    char *next, *end;
} store;

typedef struct signals { // What has been released at each address.
    zli_map places;      // Into the vector.
    ZLI_VECTOR(zli_history *) histories;
} signals;

struct zli_check {
    zl_device *device;
    const zli_launch *launch;
    unsigned checks, history_height;
    uint32_t threads;
    atomic_bool stopped, has_signals;
    _Atomic(void *) pages;            // The tree of the global memory's shadow.
    _Atomic(const zli_site *) *sites; // By number, those that a stamp has named.

    zli_lock lock; // Guards the rest.
    struct watcher *all, *idle;
    signals signals;
    zli_map cluster_states; // From a cluster's window to the states of its bytes.
    store memory;
};

typedef struct party { // One access, or one thread at a barrier.
    const zli_site *site;
    uint32_t block, thread;
} party;

typedef struct copy_in_flight {
    uint64_t address;
    uint32_t group;
    uint16_t bytes, lane;
} copy_in_flight;

typedef struct warp {
    uint32_t time;
    uint32_t synchronized;   // The last time that it took for a reason other than lockstep.
    uint32_t accessed;       // The lanes that have made an access at that time.
    uint32_t fenced;         // Those whose last write came before their last fence.
    uint32_t resumed_lanes;  // The last to go on from a wait,
    const zli_site *resumed; // and where.
    uint64_t written_sites;  // A bit for the number of each, modulo 64.
    uint32_t cluster_phases; // The parity of each lane's.
    const zli_site *barrier; // The last of the whole block that it came to.
    zli_history *known;
    zli_history *for_block, *for_device; // What its fences have released.
} warp;

typedef struct copies { // A warp's.
    ZLI_VECTOR(copy_in_flight) in_flight;
    uint32_t commits[WARP_LANES];
} copies;

typedef struct barrier {
    uint32_t arrived[MOST_WARPS]; // The lanes that have, in this phase.
    zli_history *gathered, *completed;
} barrier;

typedef struct group { // The arguments of zli_watch_event.
    const zli_site *site;
    uint64_t address;
    int32_t step;
    uint32_t first, mask;
} group;

typedef struct deferred_read {
    const zli_site *site;
    uint32_t offset, mask, time;
    uint16_t step, first;
} deferred_read;

typedef struct unwritten_read {
    const zli_site *site;
    uint32_t offset, thread;
} unwritten_read;

typedef struct place { // What an address lies in.
    zli_region region;
    zli_range range;
    bool may_be_written; // By this launch.
} place;

// The state of a byte of shared memory.
enum { BYTE_DEFINED = 1, BYTE_SETTLED = 2 /* before the last barrier */, BYTE_TAINTED = 4 };

typedef struct watcher { // Serves one block after another.
    zli_lanes lanes;
    uint32_t taints[WARP_LANES];
    bool has_taints; // Not all of those are 0.
    zli_check *check;
    struct watcher *next, *next_idle;
    const zli_watched_kernel *kernel;
    const zli_cpu_block *block;
    uint32_t number; // Of the block.

    uint32_t now, barrier_time;
    warp warps[MOST_WARPS];
    zli_history *for_device; // What all their fences have released.
    signals signals;         // Within the block.
    uint32_t used_barriers;  // A mask.
    barrier barriers[BARRIERS];
    party *passers; // By a barrier's number: the first thread to go past it, and where.
    bool has_passers;
    struct {
        party waiter, passer;
        bool has_followed; // The waiter has come the same way, so that was no early return.
        bool is_ahead;     // It has been at more barriers, so the passer did not make up for it at another.
    } missed;
    struct {
        party later, earlier;
        uint64_t address;
    } trusted; // The first conflict that only lockstep orders.
    bool seeks_trusted;
    copies *copies;

    uint64_t window;
    uint32_t shared_bytes, stride, cluster_blocks;
    zli_range *arrays; // By offset. The first is all of the block's shared memory.
    cell *shared_cells;
    uint8_t *states;
    uint32_t written_low, written_high; // The offsets that were written since the last barrier.
    bool defers, has_flushed;
    bool is_all_settled; // Known only after one phase has written from end to end.
    ZLI_VECTOR(deferred_read) deferred;
    uint32_t deferred_low, deferred_high;
    ZLI_VECTOR(unwritten_read) unwritten; // A ring, which taints index.
    uint32_t unwritten_count, stored_taint;
    struct {
        unwritten_read read, use;
    } misuse; // It waits for the next barrier, since a race may turn out to be its cause.

    place recent[RECENT_RANGES]; // By a site's number.
    struct recent_page {
        uint64_t number;
        struct page *page;
    } pages[RECENT_RANGES];
    store memory, block_memory;
} watcher;

static inline uint32_t first_lane(uint32_t mask) { return (uint32_t)__builtin_ctz(mask); }
static inline uint32_t last_lane(uint32_t mask) { return WARP_LANES - 1 - (uint32_t)__builtin_clz(mask); }
static inline warp *warp_of(watcher *w, uint32_t thread) { return &w->warps[thread / WARP_LANES]; }
static inline uint32_t warp_count(const watcher *w) {
    return (w->check->threads + WARP_LANES - 1) / WARP_LANES;
}
/// In a history. The block as a whole comes after its warps.
static inline uint64_t history_key(uint64_t block, uint32_t warp_number) {
    return block * (MOST_WARPS + 1) + warp_number;
}
static inline uint64_t address_of(const watcher *w, const group *g, uint32_t lane) {
    return g->step == ZLI_SCATTERED ? w->lanes.addresses[lane]
                                    : g->address + (uint64_t)lane * (uint32_t)g->step;
}
static inline uint32_t bytes_of(const watcher *w, const group *g, uint32_t lane) {
    return g->site->bytes ? g->site->bytes : w->lanes.operands[lane];
}
static inline bool range_holds(zli_range range, uint64_t address, uint64_t bytes) {
    return address - range.start < range.bytes && bytes <= range.bytes - (address - range.start);
}
/// Whether only this block can reach it.
static inline bool is_private(const watcher *w, uint64_t address) {
    return w->cluster_blocks == 1 && address - w->window < w->shared_bytes;
}

// store.c
/// NULL if there is no memory.
void *zli_store_take(store *from, size_t bytes);
/// Keeps the newest slab, zeroed.
void zli_store_clear(store *of);
void zli_store_free(store *of);

// report.c. Each report gives false.
bool zli_report_no_memory(watcher *w);
bool zli_report_bounds(watcher *w, const group *g, uint32_t lane, const place *near, bool is_misaligned);
bool zli_report_overrun(watcher *w, const group *g, uint32_t lane, uint32_t offset);
bool zli_report_race(watcher *w, uint64_t address, party later, party earlier, bool is_in_flight);
bool zli_report_misuse(watcher *w);
bool zli_report_missed_barrier(watcher *w);
bool zli_report_parted_warp(watcher *w, party one, party other);
/// Logs `trusted` as a warning, once in the process. It wants no lock held.
void zli_warn_of_lockstep(watcher *w);

// bounds.c
/// Finds what holds these bytes. If nothing does, it gives the one place where they could have been right.
bool zli_locate(watcher *w, const zli_site *site, uint64_t address, uint64_t bytes, place *found);
/// The index of the range that holds them among the device's, or -1.
ptrdiff_t zli_find_range(const watcher *w, uint64_t address, uint64_t bytes);

// shadow.c
typedef enum touch_kind { TOUCH_READ, TOUCH_WRITE, TOUCH_OBSERVE, TOUCH_LAND, TOUCH_FORGET } touch_kind;
typedef struct touch { // Of consecutive bytes.
    touch_kind kind;
    const zli_site *site;
    stamp stamp;
    uint64_t from, to;
    uint32_t thread, shift; // The thread of the first byte, and each 2^shift bytes on the next.
    const uint8_t *value;   // What is stored, or NULL.
} touch;
enum { NO_SHIFT = 32 };
bool zli_touch(watcher *w, const touch *t);
/// The same for each lane of a group. It fills in the touch's bytes, thread and value.
bool zli_touch_lanes(watcher *w, const group *g, touch *t);

// order.c
void zli_take_time(watcher *w, warp *of);
bool zli_release(watcher *w, warp *by, uint64_t address);
bool zli_acquire(watcher *w, warp *by, uint64_t address);
bool zli_synchronize(watcher *w, const group *g);
/// Fills in `missed`, if a thread waits at a barrier that another has gone past.
void zli_find_missed_barrier(watcher *w);
void zli_order_reset(watcher *w);
void zli_signals_free(signals *of);

// unwritten.c
/// For an access to shared memory within `span`. It gives the lanes that read their taints.
void zli_update_states(watcher *w, const group *g, zli_range span);
void zli_define_bytes(watcher *w, zli_range range);
void zli_settle_states(watcher *w);
void zli_use_taints(watcher *w, const group *g);

#endif
