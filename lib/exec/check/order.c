// What orders the accesses of different threads: waits within a warp, barriers, fences and signals.
#include "exec/check/watcher.h"

#include "support/memory.h"

#include <string.h>

enum { ID_BITS = 8 };

// A block that runs out of time has its accesses count as ordered from then on.
void zli_take_time(watcher *w, warp *of) {
    if (w->now < IN_FLIGHT - 2)
        w->now++;
    else
        w->barrier_time = w->now + 1;
    of->time = w->now;
    of->accessed = 0;
}

// The lanes that waited together go on one group after another, in rising order. The first takes the time.
static void step(watcher *w, warp *of, const zli_site *site, uint32_t lanes) {
    if (site != of->resumed || (lanes & -lanes) <= of->resumed_lanes || lanes & of->accessed)
        zli_take_time(w, of);
    if (!(site->flags & ZLI_SITE_IMPLICIT)) of->synchronized = of->time;
    of->resumed = site;
    of->resumed_lanes = lanes;
}

// ---- Fences and signals

// Makes `for_block` all that the warp has done and knows of.
static bool sum_up(watcher *w, warp *of) {
    unsigned height = w->check->history_height;
    return zli_history_join(&of->for_block, of->known) &&
           zli_history_raise(&of->for_block, height, history_key(w->number, MOST_WARPS), w->barrier_time) &&
           zli_history_raise(&of->for_block, height, history_key(w->number, (uint32_t)(of - w->warps)),
                             of->time + 1);
}

static bool fence(watcher *w, warp *of, bool is_for_device) {
    if (!sum_up(w, of)) return zli_report_no_memory(w);
    zli_take_time(w, of);
    of->synchronized = of->time;
    return !is_for_device ||
           (zli_history_join(&of->for_device, of->for_block) &&
            zli_history_join(&w->for_device, of->for_device)) ||
           zli_report_no_memory(w);
}

static const void *key_of(uint64_t address) {
    return (const void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static zli_history **find_signal(const signals *all, uint64_t address) {
    const uintptr_t *index = zli_map_find_pointer(&all->places, key_of(address));
    return index ? &all->histories.items[*index] : NULL;
}

static bool add_to_signal(signals *all, uint64_t address, zli_history *released) {
    zli_history **found = find_signal(all, address);
    if (found) return zli_history_join(found, released);
    if (!ZLI_PUSH(&all->histories, NULL)) return false;
    zli_history_assign(&all->histories.items[all->histories.count - 1], released);
    return zli_map_put_pointer(&all->places, key_of(address), all->histories.count - 1);
}

void zli_signals_free(signals *of) {
    for (size_t i = 0; i < of->histories.count; i++) zli_history_assign(&of->histories.items[i], NULL);
    ZLI_VECTOR_FREE(&of->histories);
    zli_map_free(&of->places);
    of->places = (zli_map){0};
}

bool zli_release(watcher *w, warp *by, uint64_t address) {
    zli_check *check = w->check;
    bool is_own = is_private(w, address), has_memory = true;
    if (by->for_block && (is_own || by->for_block != by->for_device))
        has_memory = add_to_signal(&w->signals, address, by->for_block);
    if (has_memory && by->for_device && !is_own) {
        zli_lock_acquire(&check->lock);
        check->has_signals = true;
        has_memory = add_to_signal(&check->signals, address, by->for_device);
        zli_lock_release(&check->lock);
    }
    return has_memory || zli_report_no_memory(w);
}

// One warp may fence for the device, and another of its block send the signal.
static bool learn_from_block(watcher *w, warp *by, zli_history *released) {
    zli_history_assign(&by->for_device, w->for_device);
    return zli_history_join(&by->known, released);
}

bool zli_acquire(watcher *w, warp *by, uint64_t address) {
    zli_check *check = w->check;
    zli_history **found = find_signal(&w->signals, address), *released = NULL;
    bool has_memory = !found || learn_from_block(w, by, *found);
    if (check->has_signals && !is_private(w, address)) {
        zli_lock_acquire(&check->lock);
        found = find_signal(&check->signals, address);
        if (found) zli_history_assign(&released, *found);
        zli_lock_release(&check->lock);
        has_memory &= zli_history_join(&by->known, released);
        zli_history_assign(&released, NULL);
    }
    return has_memory || zli_report_no_memory(w);
}

// A thread may arrive for the next phase before another has left this one, so two signals take turns.
static bool meet_cluster(watcher *w, warp *of, uint32_t lanes, bool arrives) {
    if (arrives) of->cluster_phases ^= lanes;
    uint64_t address = w->window - 1 - ((of->cluster_phases & lanes) != 0);
    return arrives ? zli_release(w, of, address) : zli_acquire(w, of, address);
}

// ---- Barriers

void zli_find_missed_barrier(watcher *w) {
    for (uint32_t i = 0; w->has_passers && !w->missed.waiter.site && i < warp_count(w); i++) {
        const zli_site *site = w->warps[i].barrier;
        uint32_t waiting = 0;
        EACH_LANE(id, w->used_barriers) waiting |= w->barriers[id].arrived[i];
        if (!site || !waiting || !w->passers[site->number].site) continue;
        w->missed.waiter = (party){site, w->number, i * WARP_LANES + first_lane(waiting)};
        w->missed.passer = w->passers[site->number];
    }
}

static bool has_arrived(const barrier *at, uint32_t thread) {
    return at->arrived[thread / WARP_LANES] >> thread % WARP_LANES & 1;
}

static bool complete_for_block(watcher *w, barrier *at) {
    zli_find_missed_barrier(w);
    w->missed.is_ahead |= w->missed.waiter.site && has_arrived(at, w->missed.waiter.thread) &&
                          !has_arrived(at, w->missed.passer.thread);
    if (w->missed.is_ahead && w->missed.has_followed) return zli_report_missed_barrier(w);
    if (w->misuse.read.site && w->cluster_blocks == 1) return zli_report_misuse(w);
    warp *first = w->warps, *end = first + warp_count(w);
    for (warp *each = first + 1; each < end; each++)
        if (each->known && !zli_history_join(&first->known, each->known)) return zli_report_no_memory(w);
    zli_take_time(w, first);
    w->barrier_time = (uint32_t)zli_max(w->barrier_time, w->now);
    for (warp *each = first; each < end; each++) {
        if (first->known) zli_history_assign(&each->known, first->known);
        if (w->for_device) zli_history_assign(&each->for_device, w->for_device);
        each->time = each->synchronized = w->now;
        each->resumed = each->barrier = NULL;
        at->arrived[each - first] = 0;
    }
    w->has_flushed = false;
    w->deferred.count = w->deferred_high = 0;
    w->deferred_low = UINT32_MAX;
    zli_settle_states(w);
    return true;
}

/* Several sets of warps may use one id in turn. If more have arrived than it waits for, their phases cannot
 * be told apart, and each warp that leaves then comes after all of them. */
static void complete_for_part(watcher *w, barrier *at, uint32_t threads, const warp *by, uint32_t lanes) {
    uint32_t warps = 0;
    for (uint32_t i = 0; i < warp_count(w); i++) warps += at->arrived[i] != 0;
    zli_history_assign(&at->completed, at->gathered);
    at->arrived[by - w->warps] &= ~lanes;
    if (!threads || warps <= (threads + WARP_LANES - 1) / WARP_LANES)
        memset(at->arrived, 0, sizeof at->arrived);
}

static bool arrive(watcher *w, warp *by, const zli_site *site, uint32_t id, uint32_t lanes) {
    barrier *at = &w->barriers[id];
    uint32_t number = (uint32_t)(by - w->warps), earlier = at->arrived[number];
    w->used_barriers |= 1U << id;
    at->arrived[number] |= lanes;
    if (site->flags & ZLI_SITE_PARTIAL)
        return (sum_up(w, by) && zli_history_join(&at->gathered, by->for_block)) || zli_report_no_memory(w);
    const zli_site *other = by->barrier;
    by->barrier = site;
    if (!earlier || !other || other == site || !(w->check->checks & CHECKS_BARRIERS)) return true;
    if (!(site->flags & other->flags & ZLI_SITE_ALIGNED)) return true;
    return zli_report_parted_warp(w, (party){site, w->number, number * WARP_LANES + first_lane(lanes)},
                                  (party){other, w->number, number * WARP_LANES + first_lane(earlier)});
}

// The first lanes to leave find themselves still counted, and complete the phase.
static bool depart(watcher *w, warp *by, const zli_site *site, uint32_t operand, uint32_t lanes) {
    barrier *at = &w->barriers[(operand & UINT8_MAX) % BARRIERS];
    bool completes = at->arrived[by - w->warps] & lanes;
    if (!(site->flags & ZLI_SITE_PARTIAL)) return !completes || complete_for_block(w, at);
    if (completes) complete_for_part(w, at, operand >> ID_BITS, by, lanes);
    step(w, by, site, lanes);
    return learn_from_block(w, by, at->completed) || zli_report_no_memory(w);
}

static bool pass(watcher *w, const group *g) {
    if (!(w->check->checks & CHECKS_BARRIERS)) return true;
    party *passer = &w->passers[g->site->number];
    if (!passer->site) *passer = (party){g->site, w->number, g->first + first_lane(g->mask)};
    w->has_passers = true;
    uint32_t lane = w->missed.waiter.thread - g->first;
    w->missed.has_followed |= g->site == w->missed.passer.site && lane < WARP_LANES && g->mask >> lane & 1;
    return !(w->missed.is_ahead && w->missed.has_followed) || zli_report_missed_barrier(w);
}

bool zli_synchronize(watcher *w, const group *g) {
    const zli_site *site = g->site;
    warp *by = warp_of(w, g->first);
    uint32_t lanes = g->mask << g->first % WARP_LANES, operand = w->lanes.operands[first_lane(g->mask)];
    switch (site->event) {
    case ZLI_EVENT_STEP: step(w, by, site, lanes); return true;
    case ZLI_EVENT_FENCE: by->fenced |= lanes; return fence(w, by, !(site->flags & ZLI_SITE_BLOCK_SCOPE));
    case ZLI_EVENT_ARRIVE: return arrive(w, by, site, (operand & UINT8_MAX) % BARRIERS, lanes);
    case ZLI_EVENT_DEPART: return depart(w, by, site, operand, lanes);
    case ZLI_EVENT_PASS: return pass(w, g);
    default: return meet_cluster(w, by, lanes, site->event == ZLI_EVENT_CLUSTER_ARRIVE);
    }
}

void zli_order_reset(watcher *w) {
    w->now = w->barrier_time = 1;
    for (warp *each = w->warps; each < w->warps + warp_count(w); each++) {
        zli_history_assign(&each->known, NULL);
        zli_history_assign(&each->for_block, NULL);
        zli_history_assign(&each->for_device, NULL);
        *each = (warp){.time = w->now, .synchronized = w->now};
    }
    EACH_LANE(id, w->used_barriers) {
        zli_history_assign(&w->barriers[id].gathered, NULL);
        zli_history_assign(&w->barriers[id].completed, NULL);
        w->barriers[id] = (barrier){0};
    }
    zli_history_assign(&w->for_device, NULL);
    if (w->signals.histories.count) zli_signals_free(&w->signals);
    if (w->has_passers) memset(w->passers, 0, (w->kernel->barrier_count + 1) * sizeof *w->passers);
    w->used_barriers = 0;
    w->has_passers = false;
    memset(&w->missed, 0, sizeof w->missed);
}
