/* Takes a kernel's events, and checks each access: its bounds, its races and what it reads.
 *
 * Most reads of shared memory are of what was written before the last barrier, and nothing writes it until
 * the next. Those are only listed. The shadow hears of them if a write comes near, and a barrier drops the
 * list. */
#include "exec/check/watcher.h"

#include "os/context.h"
#include "support/memory.h"

#include <string.h>

enum { MOST_DEFERRED = 1 << 16 };

static const uint32_t no_taints[WARP_LANES];

// ---- The shadow

static touch begin_touch(watcher *w, const zli_site *site, touch_kind kind, uint32_t time, strength is) {
    _Atomic(const zli_site *) *known = &w->check->sites[site->number];
    if (kind <= TOUCH_WRITE && !atomic_load_explicit(known, memory_order_relaxed)) *known = site;
    uint32_t what = site->number << SITE_SHIFT | (kind == TOUCH_WRITE ? STAMP_WRITES : 0) | is << THREAD_BITS;
    return (touch){kind, site, {time, w->number << SPREAD_BITS, what}};
}

static bool touch_lanes(watcher *w, const group *g, touch t) { return zli_touch_lanes(w, g, &t); }

static bool flush_deferred(watcher *w) {
    for (const deferred_read *each = w->deferred.items; each < w->deferred.items + w->deferred.count;
         each++) {
        group g = {each->site, w->window + (uint64_t)(int32_t)each->offset, each->step, each->first,
                   each->mask};
        if (!touch_lanes(w, &g, begin_touch(w, each->site, TOUCH_READ, each->time, PLAIN))) return false;
    }
    w->deferred.count = w->deferred_high = 0;
    w->deferred_low = UINT32_MAX;
    return true;
}

// ---- Deferred reads

static inline bool is_settled(const uint8_t *states, uint32_t bytes) {
    uint64_t all = UINT64_MAX, word;
    if (bytes < sizeof word) { // The array has room for this.
        memcpy(&word, states, sizeof word);
        all = word | UINT64_MAX << 8 * bytes;
    } else {
        memcpy(&all, states + bytes - sizeof all, sizeof all);
        for (uint32_t at = 0; at + sizeof word < bytes; at += sizeof word) {
            memcpy(&word, states + at, sizeof word);
            all &= word;
        }
    }
    return !(~all & UINT64_MAX / UINT8_MAX * BYTE_SETTLED);
}

// False if it takes more than that.
HOT bool defer(watcher *w, const zli_site *site, uint64_t address, uint32_t step, uint32_t first,
               uint32_t mask) {
    uint64_t offset = address - w->window, low = offset + (uint64_t)step * first_lane(mask);
    uint64_t span = (uint64_t)step * (last_lane(mask) - first_lane(mask)) + site->bytes;
    if (step > UINT16_MAX || w->deferred.count == w->deferred.capacity) return false;
    if (!range_holds(w->arrays[site->array], low, span) || (low | step) & (site->alignment - 1)) return false;
    if (!w->is_all_settled && step <= site->bytes && !is_settled(w->states + low, (uint32_t)span))
        return false;
    EACH_LANE(lane, !w->is_all_settled && step > site->bytes ? mask : 0)
        if (!is_settled(w->states + (offset + (uint64_t)step * lane), site->bytes)) return false;
    warp *by = warp_of(w, first);
    by->accessed |= mask << first % WARP_LANES;
    w->deferred.items[w->deferred.count++] =
        (deferred_read){site, (uint32_t)offset, mask, by->time, (uint16_t)step, (uint16_t)first};
    w->deferred_low = (uint32_t)zli_min(w->deferred_low, low);
    w->deferred_high = (uint32_t)zli_max(w->deferred_high, low + span);
    return true;
}

static inline bool may_defer(const watcher *w, const zli_site *site) {
    return site->event == ZLI_EVENT_READ && w->defers && !w->has_flushed && site->bytes &&
           (site->flags & (ZLI_SITE_SHARED | ZLI_SITE_STRONG)) == ZLI_SITE_SHARED;
}

// Gives the lanes that are left.
static uint32_t defer_scattered(watcher *w, const group *g) {
    uint32_t mask = g->mask;
    while (mask) {
        uint32_t lane = first_lane(mask), run = 1U << lane;
        const uint64_t *addresses = w->lanes.addresses;
        uint64_t step = mask & run << 1 ? addresses[lane + 1] - addresses[lane] : 0;
        if (step > UINT16_MAX) step = 0;
        for (uint32_t next = lane + 1;
             next < WARP_LANES && mask >> next & 1 && addresses[next] == addresses[next - 1] + step; next++)
            run |= 1U << next;
        if (!defer(w, g->site, addresses[lane] - lane * step, (uint32_t)step, g->first, run)) break;
        mask &= ~run;
    }
    return mask;
}

// ---- Accesses

static strength strength_of(const warp *by, const zli_site *site, uint32_t lanes, bool is_shared) {
    if (site->flags & ZLI_SITE_MAY_SIGNAL && by->fenced & lanes) return STRONG;
    if (!(site->flags & ZLI_SITE_STRONG)) return PLAIN;
    if (site->flags & ZLI_SITE_NEVER_SIGNALS && is_shared) return VOLATILE;
    return site->flags & ZLI_SITE_BLOCK_SCOPE && !is_shared ? STRONG_IN_BLOCK : STRONG;
}

static bool signal_lanes(watcher *w, const group *g, bool (*signal)(watcher *, warp *, uint64_t)) {
    uint64_t last = 0;
    EACH_LANE(lane, g->mask) {
        uint64_t address = address_of(w, g, lane);
        if (address != last && !signal(w, warp_of(w, g->first), address)) return false;
        last = address;
    }
    return true;
}

static bool begin_copies(watcher *w, const group *g) {
    if (!w->copies && !(w->copies = zli_calloc(MOST_WARPS, sizeof *w->copies)))
        return zli_report_no_memory(w);
    copies *own = &w->copies[g->first / WARP_LANES];
    EACH_LANE(lane, g->mask) {
        uint16_t in_warp = (g->first + lane) % WARP_LANES;
        copy_in_flight made = {address_of(w, g, lane), own->commits[in_warp], (uint16_t)g->site->bytes,
                               in_warp};
        if (!ZLI_PUSH(&own->in_flight, made)) return zli_report_no_memory(w);
        memset(w->states + (made.address - w->window), 0, made.bytes);
    }
    return true;
}

static bool await_copies(watcher *w, const group *g) {
    copies *own = &w->copies[g->first / WARP_LANES];
    uint32_t lanes = g->mask << g->first % WARP_LANES, allowed = w->lanes.operands[first_lane(g->mask)];
    touch t = begin_touch(w, g->site, TOUCH_LAND, warp_of(w, g->first)->time, PLAIN);
    size_t kept = 0;
    for (size_t i = 0; i < own->in_flight.count; i++) {
        copy_in_flight each = own->in_flight.items[i];
        bool is_due =
            g->site->event == ZLI_EVENT_AWAIT_ALL_COPIES || own->commits[each.lane] - each.group > allowed;
        if (!is_due || !(lanes >> each.lane & 1)) {
            own->in_flight.items[kept++] = each;
            continue;
        }
        t.from = each.address;
        t.to = t.from + each.bytes;
        t.thread = (g->first & -(uint32_t)WARP_LANES) + each.lane;
        t.shift = NO_SHIFT;
        if (!zli_touch(w, &t)) return false;
        zli_define_bytes(w, (zli_range){each.address, each.bytes});
    }
    own->in_flight.count = kept;
    return true;
}

// The lanes' addresses all lie in `span`, and that in `in`.
static bool watch_access(watcher *w, const group *g, const place *in, zli_range span) {
    const zli_site *site = g->site;
    bool is_shared = in->region == ZLI_REGION_SHARED, writes = site->event != ZLI_EVENT_READ;
    if (in->region == ZLI_REGION_LOCAL || in->region == ZLI_REGION_ARGUMENTS) return true;
    if (!writes && (!in->may_be_written || (site->unused && site->unused == site->bytes))) return true;
    if (!is_shared) zli_use_taints(w, g);
    if (is_shared) zli_update_states(w, g, span);
    if (!(w->check->checks & CHECKS_RACES)) return true;

    warp *by = warp_of(w, g->first);
    uint32_t lanes = g->mask << g->first % WARP_LANES, time = by->time;
    strength is = strength_of(by, site, lanes, is_shared);
    by->accessed |= lanes;
    if (!writes) return touch_lanes(w, g, begin_touch(w, site, TOUCH_READ, time, is));
    by->fenced &= ~lanes;
    by->written_sites |= 1ULL << site->number % 64;
    uint64_t offset = span.start - w->window;
    bool is_near_reads = is_shared && offset < w->deferred_high && offset + span.bytes > w->deferred_low;
    w->has_flushed |= is_near_reads;
    if (is_near_reads && !flush_deferred(w)) return false;
    if (is >= STRONG && (by->for_block || by->for_device) && !signal_lanes(w, g, zli_release)) return false;
    if (site->flags & ZLI_SITE_ASYNCHRONOUS) {
        if (!begin_copies(w, g)) return false;
        time = IN_FLIGHT;
    }
    return touch_lanes(w, g, begin_touch(w, site, TOUCH_WRITE, time, is));
}

// Gives the bytes from the lowest that a lane accesses to the highest, and all the bits of their addresses.
static zli_range span_of(const watcher *w, const group *g, uint64_t *bits) {
    uint64_t low = address_of(w, g, first_lane(g->mask)), high = address_of(w, g, last_lane(g->mask));
    *bits = low | (low == high ? 0 : (uint32_t)g->step);
    if (g->step == ZLI_SCATTERED) {
        *bits = 0;
        EACH_LANE(lane, g->mask) {
            *bits |= w->lanes.addresses[lane];
            low = zli_min(low, w->lanes.addresses[lane]);
            high = zli_max(high, w->lanes.addresses[lane]);
        }
    }
    uint64_t distance = zli_min(high - low, INT64_MAX);
    return (zli_range){low, distance + bytes_of(w, g, first_lane(g->mask))};
}

static bool each_lane(watcher *w, const group *g, bool (*take)(watcher *, const group *)) {
    group one = *g;
    EACH_LANE(lane, g->mask) {
        one.mask = 1U << lane;
        if (!take(w, &one)) return false;
    }
    return true;
}

// It tries all the lanes at once, and if they do not lie in one place, each by itself.
static bool check_access(watcher *w, const group *g) {
    const zli_site *site = g->site;
    bool is_alone = !(g->mask & (g->mask - 1));
    if (is_alone || site->bytes) {
        uint64_t bits;
        place in;
        zli_range span = span_of(w, g, &bits);
        bool is_inside = zli_locate(w, site, span.start, span.bytes, &in);
        bool is_sound = is_inside && !(bits & (site->alignment - 1));
        uint64_t offset = span.start - in.range.start;
        bool overruns = is_sound && in.region == ZLI_REGION_SHARED &&
                        !range_holds(w->arrays[site->array], offset, span.bytes);
        if (is_sound && !overruns) return watch_access(w, g, &in, span);
        if (is_alone)
            return overruns ? zli_report_overrun(w, g, first_lane(g->mask), (uint32_t)offset)
                            : zli_report_bounds(w, g, first_lane(g->mask), &in, is_inside);
    }
    return each_lane(w, g, check_access);
}

static bool observe(watcher *w, const group *g) {
    place in;
    if (!zli_locate(w, g->site, address_of(w, g, first_lane(g->mask)), 1, &in)) return true; // It was freed.
    if (!in.may_be_written && !g->step) return true;
    if (g->site->flags & ZLI_SITE_SHARED && g->site->flags & ZLI_SITE_GLOBAL && g->mask & (g->mask - 1))
        return each_lane(w, g, observe); // They may be in different spaces.
    if ((w->signals.histories.count || w->check->has_signals) && !signal_lanes(w, g, zli_acquire))
        return false;
    touch t = begin_touch(w, g->site, TOUCH_OBSERVE, warp_of(w, g->first)->time, STRONG);
    if (g->step != (int32_t)g->site->bytes) return zli_touch_lanes(w, g, &t);
    // The lanes that poll a row drop out one by one. Whole lines cost less, and at worst hide a race.
    t.from = address_of(w, g, first_lane(g->mask)) & -(uint64_t)LINE_BYTES;
    t.to = zli_align(address_of(w, g, last_lane(g->mask)) + g->site->bytes, LINE_BYTES);
    t.thread = g->first;
    t.shift = NO_SHIFT;
    return zli_touch(w, &t);
}

// What the last owner of a block from malloc did is over.
static bool forget(watcher *w, const group *g) {
    return !address_of(w, g, first_lane(g->mask)) ||
           touch_lanes(w, g, begin_touch(w, g->site, TOUCH_FORGET, 0, PLAIN));
}

static bool take_other(watcher *w, const group *g) {
    bool checks_races = w->check->checks & CHECKS_RACES;
    switch (g->site->event) {
    case ZLI_EVENT_OBSERVE: return !checks_races || observe(w, g);
    case ZLI_EVENT_ALLOCATE: return !checks_races || each_lane(w, g, forget);
    case ZLI_EVENT_USE: zli_use_taints(w, g); return true;
    case ZLI_EVENT_COMMIT_COPIES:
        if (w->copies)
            EACH_LANE(lane, g->mask)
                w->copies[g->first / WARP_LANES].commits[(g->first + lane) % WARP_LANES]++;
        return true;
    case ZLI_EVENT_AWAIT_COPIES:
    case ZLI_EVENT_AWAIT_ALL_COPIES: return !w->copies || await_copies(w, g);
    default: return zli_synchronize(w, g);
    }
}

// NULL after a failure.
__attribute__((noinline)) static const uint32_t *
take_event(watcher *w, const zli_site *site, uint64_t address, int32_t step, uint32_t first, uint32_t mask) {
    group g = {site, address, step, first, mask};
    if (site->event > ZLI_EVENT_UPDATE) return take_other(w, &g) ? no_taints : NULL;
    if (may_defer(w, site)) {
        if (w->deferred.count == w->deferred.capacity &&
            (w->deferred.count >= MOST_DEFERRED || !ZLI_RESERVE(&w->deferred, 1)) && !flush_deferred(w))
            return NULL;
        if (step == ZLI_SCATTERED) g.mask = defer_scattered(w, &g);
        if (!g.mask) return no_taints;
    }
    if (w->has_taints) memset(w->taints, 0, sizeof w->taints);
    w->has_taints = false;
    return check_access(w, &g) ? w->taints : NULL;
}

const uint32_t *zli_watch_event(zli_lanes *lanes, const zli_site *site, uint64_t address, int32_t step,
                                uint32_t first, uint32_t mask) {
    watcher *w = (watcher *)lanes;
    if (may_defer(w, site) && defer(w, site, address, (uint32_t)step, first, mask)) return no_taints;
    const uint32_t *taints = take_event(w, site, address, step, first, mask);
    if (!taints) zli_context_end();
    return taints;
}
