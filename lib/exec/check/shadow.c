/* Shadow memory: for each byte, the last write and two other accesses. A new access races with one of those
 * that it conflicts with and does not come after. So the order in which the threads ran does not matter.
 *
 * One cell serves a whole line for as long as groups access it whole. The cells of a block's own shared
 * memory are an array. All others lie in pages, each with a lock, under a tree that is indexed by the
 * address. */
#include "exec/check/watcher.h"

#include "os/thread.h"
#include "support/memory.h"

#include <string.h>

#define HAS_PARTS UINT32_MAX
#define MEMORY(address) ((uint8_t *)(uintptr_t)(address)) // NOLINT(performance-no-int-to-ptr)

enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS, TABLE_BITS = 9, TABLE_LEVELS = 5, WORD_BYTES = 4 };

typedef struct page {
    atomic_bool is_locked;
    cell lines[PAGE_BYTES / LINE_BYTES];
} page;

typedef struct visit { // A touch, at one cell.
    watcher *w;
    const touch *t;
    const warp *warp;
    stamp now;
    uint64_t at;
    unsigned bytes;
} visit;

HOT uint32_t block_of(stamp of) { return of.where >> SPREAD_BITS; }
HOT uint32_t spread_of(stamp of) { return of.where % (1 << SPREAD_BITS); }
HOT uint32_t thread_of(stamp of) { return of.what % (1 << THREAD_BITS); }
HOT uint32_t warp_number(stamp of) { return thread_of(of) / WARP_LANES; }
HOT strength strength_of(stamp of) { return (of.what >> THREAD_BITS) % (1 << STRENGTH_BITS); }
HOT bool is_write(stamp of) { return of.what & STAMP_WRITES; }
HOT bool is_repeated(stamp of) { return of.what & STAMP_REPEATED; }
HOT uint32_t site_number(stamp of) { return of.what >> SITE_SHIFT; }

// For a cell of `bytes`, whose first is that thread's.
HOT stamp for_threads(stamp access, uint32_t thread, uint32_t spread, unsigned bytes) {
    return (stamp){access.time,
                   block_of(access) << SPREAD_BITS | ((uint64_t)bytes >> spread > 1 ? spread : ONE_THREAD),
                   access.what - thread_of(access) + thread};
}

HOT bool is_before(const visit *v, stamp old) {
    if (block_of(old) == block_of(v->now) && old.time != IN_FLIGHT) {
        if (old.time < v->w->barrier_time) return true;
        if (warp_number(old) == warp_number(v->now))
            return old.time < v->warp->time ||
                   (thread_of(old) == thread_of(v->now) && spread_of(old) == spread_of(v->now));
    }
    const zli_history *known = v->warp->known;
    return known && (old.time < zli_history_time(known, history_key(block_of(old), MOST_WARPS)) ||
                     old.time < zli_history_time(known, history_key(block_of(old), warp_number(old))));
}

HOT bool conflicts(stamp one, stamp other) {
    if (!is_write(one) && !is_write(other)) return false;
    if (strength_of(one) == PLAIN || strength_of(other) == PLAIN) return true;
    if (strength_of(one) == STRONG_IN_BLOCK || strength_of(other) == STRONG_IN_BLOCK)
        return block_of(one) != block_of(other);
    return strength_of(one) == VOLATILE && strength_of(other) == VOLATILE;
}

HOT bool races(const visit *v, stamp old) { return old.time && conflicts(old, v->now) && !is_before(v, old); }

static uint32_t thread_at(stamp of, unsigned byte) { return thread_of(of) + (byte >> spread_of(of)); }
static const zli_site *site_of(const watcher *w, stamp of) { return w->check->sites[site_number(of)]; }

// The first byte that the two do not access from one thread, or else the last.
static unsigned disputed_byte(stamp now, stamp old, unsigned bytes) {
    unsigned byte = 0;
    while (byte + 1 < bytes && thread_at(old, byte) == thread_at(now, byte)) byte++;
    return byte;
}

__attribute__((cold, noinline)) static bool report_race(watcher *w, const zli_site *site, uint64_t at,
                                                        unsigned bytes, stamp now, stamp old) {
    bool is_own_block = block_of(old) == block_of(now) && old.time != IN_FLIGHT;
    unsigned byte = is_own_block ? disputed_byte(now, old, bytes) : 0;
    zli_find_missed_barrier(w);
    if (w->missed.waiter.site) return zli_report_missed_barrier(w);
    return zli_report_race(w, at + byte, (party){site, block_of(now), thread_at(now, byte)},
                           (party){site_of(w, old), block_of(old), thread_at(old, byte)},
                           old.time == IN_FLIGHT);
}

HOT bool report(const visit *v, stamp old) {
    return report_race(v->w, v->t->site, v->at, v->bytes, v->now, old);
}

__attribute__((cold, noinline)) static void keep_trusted(watcher *w, const zli_site *site, uint64_t at,
                                                         unsigned bytes, stamp now, stamp old) {
    if (strength_of(old) != PLAIN || strength_of(now) != PLAIN || (!is_write(old) && !is_write(now))) return;
    if (!(site->flags & site_of(w, old)->flags & ZLI_SITE_DIRECT)) return;
    unsigned byte = disputed_byte(now, old, bytes);
    w->trusted.later = (party){site, w->number, thread_at(now, byte)};
    w->trusted.earlier = (party){site_of(w, old), w->number, thread_at(old, byte)};
    w->trusted.address = at + byte;
    w->seeks_trusted = false;
}

// For an access that does not race with the new one. It may be another lane's, with only lockstep between.
HOT void note_lockstep(const visit *v, stamp old) {
    if (old.time >= v->warp->synchronized && old.time < v->warp->time && v->w->seeks_trusted &&
        block_of(old) == block_of(v->now) && warp_number(old) == warp_number(v->now) &&
        thread_of(old) != thread_of(v->now))
        keep_trusted(v->w, v->t->site, v->at, v->bytes, v->now, old);
}

HOT unsigned distance(stamp one, stamp other) {
    if (block_of(one) != block_of(other)) return 2;
    return warp_number(one) != warp_number(other);
}

/* Of accesses in no order it keeps the two that are furthest apart. Whoever comes after both by barriers
 * comes after them all. A plain access conflicts with more than a strong one, and so is kept rather. */
HOT void keep(const visit *v, cell *c, stamp access) {
    stamp *first = &c->others[0], *second = &c->others[1];
    if (!first->time || (strength_of(access) <= strength_of(*first) && is_before(v, *first)))
        *first = access;
    else if (!second->time || strength_of(access) < strength_of(*second) ||
             distance(access, *first) > distance(*second, *first) || is_before(v, *second))
        *second = access;
}

// A thread may read what it and others have all stored.
HOT bool is_own_repeat(const visit *v, stamp write) {
    return is_repeated(write) && v->warp->written_sites >> site_number(write) % 64 & 1;
}

HOT bool read_cell(const visit *v, cell *c) {
    if (races(v, c->write) && !is_own_repeat(v, c->write)) return report(v, c->write);
    for (int i = 0; strength_of(c->write) != PLAIN && !is_repeated(c->write) && i < 2; i++)
        if (races(v, c->others[i])) return report(v, c->others[i]);
    if (!is_repeated(c->write)) note_lockstep(v, c->write);
    keep(v, c, v->now);
    return true;
}

HOT bool stores_the_same(const visit *v, stamp old) {
    const zli_site *site = v->t->site;
    if (site->event != ZLI_EVENT_WRITE || site->flags & ZLI_SITE_MODIFIES) return false;
    if (site_of(v->w, old)->event != ZLI_EVENT_WRITE) return false;
    if (!v->t->value) return site_number(old) == site_number(v->now);
    return memcmp(MEMORY(v->at), v->t->value + (v->at - v->t->from), v->bytes) == 0;
}

// The warp has just made such an update, and nobody has used the bytes in another way since.
HOT bool is_repeated_update(const visit *v, const cell *c) {
    stamp last = c->write, now = v->now;
    return strength_of(now) >= STRONG && strength_of(last) == strength_of(now) && last.time == now.time &&
           block_of(last) == block_of(now) && warp_number(last) == warp_number(now) &&
           (strength_of(c->others[0]) == strength_of(now) || c->others[0].time < v->w->barrier_time) &&
           (strength_of(c->others[1]) == strength_of(now) || c->others[1].time < v->w->barrier_time) &&
           !v->warp->known;
}

HOT bool write_cell(const visit *v, cell *c) {
    stamp last = c->write;
    if (is_repeated_update(v, c)) return true;
    bool is_concurrent = last.time && !is_before(v, last), clashes = is_concurrent && conflicts(last, v->now);
    bool repeats = (clashes || is_repeated(last)) && stores_the_same(v, last);
    if (clashes && !repeats) return report(v, last);
    for (int i = 0; !repeats && i < 2; i++) {
        if (races(v, c->others[i])) return report(v, c->others[i]);
        if (!is_write(c->others[i])) note_lockstep(v, c->others[i]);
    }
    if (is_concurrent || (last.time && strength_of(last) < strength_of(v->now))) keep(v, c, last);
    c->write = (stamp){v->now.time, v->now.where, v->now.what | (repeats ? STAMP_REPEATED : 0)};
    return true;
}

// The strong writes whose effect the thread has seen lie behind it, though nothing else of their threads
// does.
HOT void observe_cell(const visit *v, cell *c) {
    stamp *all[] = {&c->write, &c->others[0], &c->others[1]};
    for (size_t i = 0; i < ZLI_COUNT(all); i++)
        if (is_write(*all[i]) && strength_of(*all[i]) >= STRONG && !is_before(v, *all[i])) all[i]->time = 0;
}

HOT bool apply(visit *v, cell *c, uint64_t at, unsigned bytes) {
    const touch *t = v->t;
    v->at = at;
    v->bytes = bytes;
    v->now = for_threads(t->stamp, t->thread + (uint32_t)((at - t->from) >> t->shift), t->shift, bytes);
    if (t->kind == TOUCH_READ) return read_cell(v, c);
    if (t->kind == TOUCH_WRITE) return write_cell(v, c);
    if (t->kind == TOUCH_OBSERVE) observe_cell(v, c);
    if (t->kind == TOUCH_FORGET) *c = (cell){0};
    if (t->kind != TOUCH_LAND) return true;
    stamp *all[] = {&c->write, &c->others[0], &c->others[1]};
    for (size_t i = 0; i < ZLI_COUNT(all); i++)
        if (all[i]->time == IN_FLIGHT && block_of(*all[i]) == block_of(v->now) &&
            warp_number(*all[i]) == t->thread / WARP_LANES)
            all[i]->time = v->now.time;
    return true;
}

static stamp part_of(stamp whole, unsigned byte, unsigned bytes) {
    return for_threads(whole, thread_at(whole, byte), spread_of(whole), bytes);
}

static bool split(watcher *w, cell *c, uint64_t at, unsigned bytes, unsigned part_bytes) {
    cell *parts =
        zli_store_take(is_private(w, at) ? &w->block_memory : &w->memory, bytes / part_bytes * sizeof *parts);
    if (!parts) return zli_report_no_memory(w);
    bool is_empty = !c->write.time && !c->others[0].time && !c->others[1].time;
    for (unsigned byte = 0, i = 0; !is_empty && byte < bytes; byte += part_bytes, i++) {
        parts[i].write = part_of(c->write, byte, part_bytes);
        for (int k = 0; k < 2; k++) parts[i].others[k] = part_of(c->others[k], byte, part_bytes);
    }
    c->mark = HAS_PARTS;
    c->parts = parts;
    return true;
}

HOT bool is_whole(const touch *t, const cell *c, uint64_t at, unsigned bytes) {
    return c->mark != HAS_PARTS && at >= t->from && at + bytes <= t->to;
}

// The cells of 2^bits bytes each that start at `start`.
static bool visit_cells(watcher *w, const touch *t, cell *cells, uint64_t start, uint64_t end,
                        unsigned bits) {
    visit v = {w, t, warp_of(w, t->thread), t->stamp};
    unsigned bytes = 1U << bits, part_bits = bytes > WORD_BYTES ? 2 : bits - 1;
    end = zli_min(end, t->to);
    for (uint64_t at = zli_max(start, t->from & -(uint64_t)bytes); at < end; at += bytes) {
        cell *c = &cells[(at - start) >> bits];
        if (is_whole(t, c, at, bytes)) {
            if (!apply(&v, c, at, bytes)) return false;
            continue;
        }
        if (c->mark != HAS_PARTS && !split(w, c, at, bytes, 1U << part_bits)) return false;
        if (!visit_cells(w, t, c->parts, at, at + bytes, part_bits)) return false;
    }
    return true;
}

static void *child_of(watcher *w, _Atomic(void *) *slot, size_t bytes) {
    void *found = atomic_load_explicit(slot, memory_order_acquire);
    if (found) return found;
    void *made = zli_store_take(&w->memory, bytes);
    return !made || atomic_compare_exchange_strong(slot, &found, made) ? made : found;
}

static page *find_page(watcher *w, uint64_t number) {
    struct recent_page *recent = &w->pages[number % RECENT_RANGES];
    if (recent->number == number && recent->page) return recent->page;
    _Atomic(void *) *slot = &w->check->pages;
    for (unsigned level = TABLE_LEVELS; level-- > 0;) {
        _Atomic(void *) *table = child_of(w, slot, sizeof *slot << TABLE_BITS);
        if (!table) return NULL;
        slot = &table[number >> TABLE_BITS * level & ((1 << TABLE_BITS) - 1)];
    }
    *recent = (struct recent_page){number, child_of(w, slot, sizeof(page))};
    return recent->page;
}

// NULL after a failure.
static page *take_page(watcher *w, uint64_t number) {
    enum { SPINS_BETWEEN_YIELDS = 256 };
    page *p = find_page(w, number);
    if (!p) zli_report_no_memory(w);
    for (unsigned spins = 1; p && atomic_exchange_explicit(&p->is_locked, true, memory_order_acquire);
         spins++) {
        if (w->check->stopped) return NULL;
        if (spins % SPINS_BETWEEN_YIELDS == 0) zli_thread_yield();
    }
    return p;
}

static void unlock_page(page *p) { atomic_store_explicit(&p->is_locked, false, memory_order_release); }

/* The next writer compares its value with the memory's, which may be before the kernel has made this store.
 * So a store that no other thread may be waiting for is made here already. */
static bool visit_lines(watcher *w, const touch *t, cell *lines, uint64_t start, uint64_t end) {
    if (!visit_cells(w, t, lines, start, end, ONE_THREAD)) return false;
    uint64_t from = zli_max(start, t->from);
    if (t->value && strength_of(t->stamp) < STRONG)
        memcpy(MEMORY(from), t->value + (from - t->from), zli_min(end, t->to) - from);
    return true;
}

bool zli_touch(watcher *w, const touch *t) {
    if (is_private(w, t->from)) return visit_lines(w, t, w->shared_cells, w->window, t->to);
    for (uint64_t number = t->from >> PAGE_BITS; number << PAGE_BITS < t->to; number++) {
        page *p = take_page(w, number);
        if (!p) return false;
        bool passes = visit_lines(w, t, p->lines, number << PAGE_BITS, (number + 1) << PAGE_BITS);
        unlock_page(p);
        if (!passes) return false;
    }
    return true;
}

static void aim(const watcher *w, const group *g, uint32_t lane, uint32_t count, touch *t) {
    const zli_site *site = g->site;
    t->from = address_of(w, g, lane) + site->lead;
    t->to = t->from + (uint64_t)count * bytes_of(w, g, lane) - site->unused;
    t->thread = g->first + lane;
    t->shift = count > 1 ? (uint32_t)__builtin_ctz(site->bytes) : NO_SHIFT;
    t->value = site->flags & ZLI_SITE_HAS_VALUES ? w->lanes.values + (size_t)lane * site->bytes : NULL;
}

// Keeps the lock of a page for as long as the lanes stay in it. NULL after a failure.
HOT cell *find_line(watcher *w, uint64_t address, bool is_own, struct recent_page *held) {
    if (is_own) return &w->shared_cells[(address - w->window) / LINE_BYTES];
    if (!held->page || held->number != address >> PAGE_BITS) {
        if (held->page) unlock_page(held->page);
        held->number = address >> PAGE_BITS;
        held->page = take_page(w, held->number);
    }
    return held->page ? &held->page->lines[address % PAGE_BYTES / LINE_BYTES] : NULL;
}

// The commonest case by far: the lanes go their own ways, and each takes a few whole words.
HOT bool touch_words(watcher *w, const group *g, uint32_t mask, touch *t, struct recent_page *held,
                     touch_kind kind, bool is_own) {
    bool writes = kind == TOUCH_WRITE;
    visit v = {w, t, warp_of(w, g->first), t->stamp, .bytes = WORD_BYTES};
    uint32_t bytes = g->site->bytes;
    bool stores = writes && g->site->flags & ZLI_SITE_HAS_VALUES;
    stamp base = t->stamp;
    base.what =
        writes ? base.what | STAMP_WRITES : base.what & ~(uint32_t)STAMP_WRITES; // Now it is a constant.
    t->value = NULL;
    t->shift = NO_SHIFT;
    EACH_LANE(lane, mask) {
        uint64_t address = t->from = address_of(w, g, lane);
        cell *c = find_line(w, address, is_own, held);
        if (!c || (c->mark != HAS_PARTS && !split(w, c, address, LINE_BYTES, WORD_BYTES))) return false;
        c = &c->parts[address % LINE_BYTES / WORD_BYTES];
        v.now = for_threads(base, g->first + lane, ONE_THREAD, WORD_BYTES);
        if (stores) t->value = w->lanes.values + (size_t)lane * bytes;
        for (v.at = address; v.at < address + bytes; v.at += WORD_BYTES, c++) {
            if (c->mark == HAS_PARTS) {
                t->to = address + bytes;
                t->thread = g->first + lane;
                if (!visit_cells(w, t, c->parts, v.at, v.at + WORD_BYTES, 1)) return false;
            } else if (kind == TOUCH_OBSERVE) {
                observe_cell(&v, c);
            } else if (!(writes ? write_cell(&v, c) : read_cell(&v, c))) {
                return false;
            }
            if (stores && strength_of(base) < STRONG)
                memcpy(MEMORY(v.at), t->value + (v.at - address), WORD_BYTES);
        }
    }
    return true;
}

static bool touch_each_lane(watcher *w, const group *g, uint32_t mask, touch *t) {
    struct recent_page held = {0};
    bool is_own = is_private(w, address_of(w, g, first_lane(mask))), passes;
    if (t->kind == TOUCH_OBSERVE)
        passes = touch_words(w, g, mask, t, &held, TOUCH_OBSERVE, is_own);
    else if (t->kind == TOUCH_WRITE)
        passes = touch_words(w, g, mask, t, &held, TOUCH_WRITE, is_own);
    else
        passes = touch_words(w, g, mask, t, &held, TOUCH_READ, is_own);
    if (held.page) unlock_page(held.page);
    return passes;
}

static uint32_t count_neighbours(const watcher *w, const group *g, uint32_t mask) {
    uint32_t lane = first_lane(mask), run = (uint32_t)__builtin_ctzll(~(uint64_t)(mask >> lane)), count = 1;
    if (g->step != ZLI_SCATTERED) return g->step == (int32_t)g->site->bytes ? run : 1;
    const uint64_t *addresses = w->lanes.addresses + lane;
    while (count < run && addresses[count] == addresses[count - 1] + g->site->bytes) count++;
    return count;
}

// Lanes whose bytes follow each other are one touch. Of those that read the same bytes, two stand for all.
bool zli_touch_lanes(watcher *w, const group *g, touch *t) {
    const zli_site *site = g->site;
    uint32_t mask = g->mask;
    bool may_join = site->bytes && site->alignment == site->bytes && !site->unused;
    if (!g->step && t->kind != TOUCH_WRITE) mask = 1U << first_lane(mask) | 1U << last_lane(mask);
    bool has_words =
        may_join && site->bytes >= WORD_BYTES && site->bytes < LINE_BYTES && t->kind <= TOUCH_OBSERVE;
    while (mask) {
        uint32_t lane = first_lane(mask), count = may_join ? count_neighbours(w, g, mask) : 1;
        uint64_t address = address_of(w, g, lane);
        bool is_split =
            is_private(w, address) && w->shared_cells[(address - w->window) / LINE_BYTES].mark == HAS_PARTS;
        if (has_words && (count * site->bytes < LINE_BYTES || is_split))
            return touch_each_lane(w, g, mask, t);
        aim(w, g, lane, count, t);
        if (!zli_touch(w, t)) return false;
        mask &= (uint32_t)(UINT64_MAX << (lane + count));
    }
    return true;
}
