/* Shared memory that nobody has written. Kernels read it all the time, for padding and for the edges of
 * tiles. So a read only gives a taint, which the kernel carries along with the value, and a use of that is
 * the error. */
#include "exec/check/watcher.h"

#include "support/memory.h"

#include <string.h>

enum { RING_READS = 1 << 16, QUARTERS = 4 };

static uint32_t quarters_without_data(const uint8_t *states, uint32_t bytes, uint8_t *seen) {
    uint32_t quarters = ZLI_TAINT_QUARTERS;
    for (uint32_t i = 0; i < bytes; i++) {
        *seen |= states[i];
        if (states[i] & BYTE_DEFINED) quarters &= bytes < QUARTERS ? 0 : ~(1U << i * QUARTERS / bytes);
    }
    return quarters;
}

static uint32_t read_states(watcher *w, const zli_site *site, uint32_t thread, uint64_t address,
                            uint32_t bytes) {
    uint32_t offset = (uint32_t)(address - w->window);
    bool by_element = site->flags & ZLI_SITE_BY_ELEMENT;
    uint8_t seen = 0;
    uint32_t quarters = quarters_without_data(w->states + offset, bytes, &seen);
    if (!quarters || (!by_element && quarters != ZLI_TAINT_QUARTERS)) return 0;
    // A byte has no room to say where its taint came from, so the last that was stored stands for all.
    if (seen & BYTE_TAINTED && w->stored_taint)
        return (w->stored_taint & ~(uint32_t)ZLI_TAINT_QUARTERS) | quarters;
    uint32_t index = w->unwritten_count++ % RING_READS;
    unwritten_read read = {site, offset, thread};
    if (index < w->unwritten.count)
        w->unwritten.items[index] = read;
    else if (index > w->unwritten.count || !ZLI_PUSH(&w->unwritten, read))
        return 0; // With no memory to spare, it goes unnoticed.
    return index << ZLI_TAINT_SHIFT | quarters;
}

static void note_written(watcher *w, zli_range range) {
    w->is_all_settled = false;
    w->written_low = (uint32_t)zli_min(w->written_low, range.start - w->window);
    w->written_high = (uint32_t)zli_max(w->written_high, range.start - w->window + range.bytes);
}

void zli_define_bytes(watcher *w, zli_range range) {
    memset(w->states + (range.start - w->window), BYTE_DEFINED, range.bytes);
    note_written(w, range);
}

static bool has_taint(const watcher *w, const group *g) {
    uint32_t any = 0;
    if (g->site->flags & ZLI_SITE_HAS_TAINTS && w->unwritten_count)
        EACH_LANE(lane, g->mask) any |= w->lanes.taints[lane];
    return any;
}

void zli_update_states(watcher *w, const group *g, zli_range span) {
    const zli_site *site = g->site;
    bool is_tracked = site->flags & ZLI_SITE_TRACKED && w->check->checks & CHECKS_UNWRITTEN;
    bool writes = site->event != ZLI_EVENT_READ, is_tainted = has_taint(w, g);
    if (!writes && !is_tracked) return;
    uint32_t run = g->mask >> first_lane(g->mask);
    if (site->event == ZLI_EVENT_WRITE && g->step == (int32_t)site->bytes && !(run & (run + 1)) &&
        !is_tainted) {
        zli_define_bytes(w, span);
        return;
    }
    if (writes) note_written(w, span);
    const group own = *g; // A store of a byte might change any other.
    uint8_t *all_states = w->states;
    uint32_t by_element = site->flags & ZLI_SITE_BY_ELEMENT, fixed_bytes = site->bytes;
    EACH_LANE(lane, own.mask) {
        uint64_t address = address_of(w, &own, lane);
        uint32_t bytes = fixed_bytes ? fixed_bytes : w->lanes.operands[lane], taint = 0;
        uint8_t *states = all_states + (address - w->window);
        if (is_tracked && (by_element || !(*states & BYTE_DEFINED))) {
            w->taints[lane] = taint = read_states(w, site, own.first + lane, address, bytes);
            w->has_taints |= taint != 0;
        }
        if (!writes) continue;
        if (is_tainted) taint = (uint32_t)zli_max(taint, w->lanes.taints[lane]);
        if (taint) w->stored_taint = taint;
        if (bytes == sizeof(uint32_t) && !taint)
            memset(states, BYTE_DEFINED, sizeof(uint32_t));
        else
            memset(states, taint ? BYTE_TAINTED : BYTE_DEFINED, bytes);
    }
}

void zli_settle_states(watcher *w) {
    const uint64_t each_byte = UINT64_MAX / UINT8_MAX;
    uint64_t all = each_byte;
    for (uint32_t at = w->written_low & -8U; w->defers && at < w->written_high; at += 8) {
        uint64_t states;
        memcpy(&states, w->states + at, sizeof states);
        all &= states;
        states |= (states & each_byte * BYTE_DEFINED) * BYTE_SETTLED;
        memcpy(w->states + at, &states, sizeof states);
    }
    w->is_all_settled |=
        w->defers && all == each_byte && !w->written_low && w->written_high == w->shared_bytes;
    w->written_low = UINT32_MAX;
    w->written_high = 0;
}

void zli_use_taints(watcher *w, const group *g) {
    if (w->misuse.read.site || !has_taint(w, g)) return;
    EACH_LANE(lane, g->mask) {
        uint32_t taint = w->lanes.taints[lane], index = taint >> ZLI_TAINT_SHIFT;
        if (!taint || index >= w->unwritten.count) continue;
        w->misuse.read = w->unwritten.items[index];
        w->misuse.use = (unwritten_read){g->site, .thread = g->first + lane};
        return;
    }
}
