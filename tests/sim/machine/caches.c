// A read is stale if a cache holds its line from before a write that the cache does not see. That is a fault
// only if the reader is entitled to the write, or waits for it: in a plain race the old value is a legal
// result. The tables are direct-mapped, so a collision can hide a fault and never invents one.
#include "isa/bits.h"
#include "wave.h"
#include <inttypes.h>

enum {
    LINE_WORDS = TRACKED_LINE_BYTES / 4,
    TABLE_LINES = 1 << 15,
    BATCHES = 1 << 16,
    IDLE_ROUNDS = 2, // A compare-and-swap that only retries has at most one.
    WGP_MODE = 1 << 29,
};

// The last change to a word.
typedef struct change {
    uint64_t time;
    uint64_t released; // What a reader of this word learns: see `knowledge`.
    uint32_t block, batch;
    uint8_t wave, bytes;
    bool stays_in_l2; // Until its batch is written back.
} change;

typedef struct written_line {
    uint64_t line, launch;
    uint16_t changed_words;
    change words[LINE_WORDS];
} written_line;

// When each cache filled a line, or 0. The scalar cache serves several blocks, and is listed as block 0.
typedef struct held_line {
    uint64_t line, scalar, inner[2], outer;
    uint32_t block;
} held_line;

static written_line written_lines[TABLE_LINES];
static held_line held_lines[TABLE_LINES];
static uint64_t batch_closed[BATCHES];
static uint32_t last_batch, last_serial;

// Neighbouring lines get neighbouring places, so that a small launch touches few of the host's pages.
static size_t place_of(uint64_t line, uint32_t block) {
    return (line + (((line >> 10 ^ (uint64_t)block << 36) * 0x9e3779b97f4a7c15) >> 40)) % TABLE_LINES;
}

static written_line *find_written(const wave *w, uint64_t address, bool create) {
    uint64_t line = address / TRACKED_LINE_BYTES;
    written_line *entry = &written_lines[place_of(line, 0)];
    if (entry->line == line && entry->launch == w->dispatch->started) return entry;
    if (!create) return NULL;
    entry->line = line;
    entry->launch = w->dispatch->started;
    entry->changed_words = 0;
    return entry;
}

static held_line *find_held(uint64_t line, uint32_t block) {
    held_line *entry = &held_lines[place_of(line, block)];
    if (entry->line != line || entry->block != block) *entry = (held_line){.line = line, .block = block};
    return entry;
}

static held_line *vector_line(const wave *w, uint64_t address) {
    return find_held(address >> gpu.chip->line_bits, w->block->caches.serial);
}

// In WGP mode a block's waves are spread over two compute units.
static unsigned unit_of(const wave *w, unsigned index) {
    return gpu.chip->generation > 9 && w->dispatch->launch->kernel->descriptor.resources1 & WGP_MODE
               ? index % 2
               : 0;
}

static bool is_forgotten(uint32_t batch) { return last_batch - batch >= BATCHES; }

// When a fence of the writer's block followed the store, or 0.
static uint64_t release_time(const change *write) {
    return write->batch && !is_forgotten(write->batch) ? batch_closed[write->batch % BATCHES] : 0;
}

static bool is_waiting(const wave *w) { return w->caches.poll.idle_rounds >= IDLE_ROUNDS; }

static bool is_own_block(const wave *w, const change *write) {
    return write->block == w->block->caches.serial;
}

static bool was_announced(const wave *w, const change *write) {
    const message *awaited = &w->caches.known.awaited;
    return awaited->block == write->block && write->time < awaited->time;
}

static bool is_entitled(const wave *w, const change *write) {
    const knowledge *known = &w->caches.known;
    if (is_own_block(w, write)) return write->wave == w->index || write->time < known->block_acquired;
    uint64_t released = release_time(write);
    return (released && released <= known->released) || write->time < known->acquired ||
           was_announced(w, write);
}

static const char *cache_name(unsigned cache) {
    if (cache == CACHE_SCALAR) return "scalar";
    if (cache == CACHE_INNER) return gpu.chip->generation > 9 ? "L0" : "L1";
    return gpu.chip->generation > 9 ? "GL1" : "L2";
}

// The cache that serves a read, and since when it has held the line.
typedef struct hit {
    unsigned cache;
    uint64_t filled, invalidated;
} hit;

static bool sees(const wave *w, unsigned cache, const change *write) {
    if (cache == CACHE_SCALAR || !is_own_block(w, write)) return false;
    return cache == CACHE_OUTER || unit_of(w, write->wave) == unit_of(w, w->index);
}

static void check_cache(const wave *w, const hit *from, const change *write, uint64_t address) {
    if (!from->cache || from->filled > write->time || sees(w, from->cache, write)) return;
    bool waits = is_waiting(w) && from->invalidated < w->caches.poll.since;
    if (!waits && !is_entitled(w, write)) return;
    const char *writer = !is_own_block(w, write)   ? "another block"
                         : write->wave == w->index ? "this wave"
                                                   : "another wave";
    fault(w, hipErrorLaunchFailure,
          "stale read at 0x%" PRIx64 ": the %s cache may hold the line from before a write by %s, %s",
          address, cache_name(from->cache), writer,
          waits ? "which the wave waits for" : "which the read must see");
}

static _Noreturn void not_written_back(dispatch *run, const position *reader, uint64_t address) {
    fault_at(run, reader, hipErrorLaunchFailure,
             "stale read at 0x%" PRIx64 ": another block's store may stay in its own L2 cache, as it has no "
             "sc1 and no write-back follows it",
             address);
}

// A writer that still runs may yet write back, so a wait for its store is judged when it ends.
static void check_other_l2(const wave *w, const change *write, uint64_t address) {
    if (!write->stays_in_l2 || is_own_block(w, write) || is_forgotten(write->batch) || release_time(write))
        return;
    position reader = position_of(w);
    if (was_announced(w, write)) not_written_back(w->dispatch, &reader, address);
    if (!is_waiting(w) || write->time < w->caches.poll.previous) return;
    for (unsigned i = 0; i < w->dispatch->wave_count; i++) {
        block_caches *writer = &w->dispatch->waves[i]->block->caches;
        if (writer->serial != write->block) continue;
        writer->owed_address = address;
        writer->owed_to = reader;
        return;
    }
    not_written_back(w->dispatch, &reader, address);
}

// A read that passes a cache by also drops the line there.
static void look_up(hit *found, unsigned cache, uint64_t *filled, uint64_t invalidated, unsigned bypassed) {
    if (found->cache) return;
    if (bypassed & cache)
        *filled = 0;
    else if (*filled > invalidated)
        *found = (hit){cache, *filled, invalidated};
    else
        *filled = gpu.cycles;
}

static hit pass_through_caches(const wave *w, uint64_t address, unsigned bypassed) {
    const block_caches *caches = &w->block->caches;
    hit found = {0};
    if (w->current->class == CLASS_SMEM) {
        uint64_t invalidated = MAX(caches->scalar_invalidated, w->dispatch->started);
        look_up(&found, CACHE_SCALAR, &find_held(address / TRACKED_LINE_BYTES, 0)->scalar, invalidated,
                bypassed);
        return found;
    }
    held_line *held = vector_line(w, address);
    unsigned unit = unit_of(w, w->index);
    look_up(&found, CACHE_INNER, &held->inner[unit], caches->inner_invalidated[unit], bypassed);
    if (gpu.chip->outer_cache)
        look_up(&found, CACHE_OUTER, &held->outer, caches->outer_invalidated, bypassed);
    return found;
}

// The first lane's address stands for the instruction's.
static void follow_polling(wave *w, uint64_t address) {
    polling *poll = &w->caches.poll;
    if (poll->latest == gpu.cycles) return;
    if (poll->read == w->current && poll->address == address) {
        poll->idle_rounds = poll->saw_change ? 0 : poll->idle_rounds + 1;
        poll->previous = poll->latest;
        poll->saw_change = false;
    } else {
        *poll = (polling){w->current, address, .since = gpu.cycles, .previous = gpu.cycles};
    }
    poll->latest = gpu.cycles;
}

static void receive(wave *w, const change *write) {
    wave_caches *caches = &w->caches;
    caches->known.released = MAX(caches->known.released, write->released);
    if (is_own_block(w, write)) return;
    caches->last_message = (message){write->time, write->block};
    if (is_waiting(w) && write->time >= caches->poll.previous) caches->known.awaited = caches->last_message;
}

static bool read_line(wave *w, uint64_t address, unsigned size) {
    unsigned bypassed = w->current->memory.bypassed;
    hit from = pass_through_caches(w, address, bypassed);
    const written_line *written = find_written(w, address, false);
    if (!written) return false;
    for (uint64_t word = address & ~3ULL; word < address + size; word += 4) {
        unsigned index = word / 4 % LINE_WORDS;
        const change *write = &written->words[index];
        uint64_t first = MAX(word, address), end = MIN(word + 4, address + size);
        unsigned bytes = low_bits(end - first) << first % 4;
        if (!(written->changed_words >> index & 1) || !(write->bytes & bytes)) continue;
        check_cache(w, &from, write, first);
        check_other_l2(w, write, first);
        w->caches.poll.saw_change |= write->time >= w->caches.poll.previous;
        if ((bypassed & VECTOR_CACHES) == VECTOR_CACHES) receive(w, write);
    }
    return true;
}

bool caches_read(wave *w, uint64_t address, unsigned size) {
    follow_polling(w, address);
    unsigned first = MIN(size, TRACKED_LINE_BYTES - address % TRACKED_LINE_BYTES);
    bool written = read_line(w, address, first);
    if (first < size) read_line(w, address + first, size - first);
    return written;
}

static uint32_t open_batch(block_caches *caches) {
    if (!caches->batch) {
        caches->batch = ++last_batch;
        batch_closed[caches->batch % BATCHES] = 0;
    }
    return caches->batch;
}

static void change_word(wave *w, uint64_t address, unsigned bytes) {
    const memory_fields *access = &w->current->memory;
    block_caches *caches = &w->block->caches;
    written_line *written = find_written(w, address, true);
    unsigned index = address / 4 % LINE_WORDS;
    change *write = &written->words[index];
    bool had_change = written->changed_words >> index & 1;
    if (had_change && write->time == gpu.cycles) bytes |= write->bytes;
    // An atomic passes on what the atomics before it announced.
    uint64_t released =
        had_change && access->atomic ? MAX(write->released, caches->released) : caches->released;
    bool on_device = w->last_used->kind == MEMORY_DEVICE || w->last_used->kind == MEMORY_INTERNAL;
    *write = (change){.time = gpu.cycles,
                      .released = released,
                      .block = caches->serial,
                      .batch = access->atomic ? 0 : open_batch(caches),
                      .wave = w->index,
                      .bytes = bytes,
                      .stays_in_l2 = gpu.chip->several_l2s && on_device && !(access->bypassed & CACHE_OUTER)};
    written->changed_words |= 1U << index;
}

void caches_write(wave *w, uint64_t address, unsigned size, uint64_t difference) {
    if (!w->current->result.kind) w->caches.poll.read = NULL;
    if (!difference) {
        // This leaves no record, yet the writer's caches must now agree with memory there.
        if (!find_written(w, address, false)) return;
        held_line *held = vector_line(w, address);
        held->inner[unit_of(w, w->index)] = held->outer = 0;
        return;
    }
    w->caches.poll.saw_change = true;
    for (unsigned bytes = low_bits(size) << address % 4; bytes; bytes >>= 4, address += 4)
        change_word(w, address, bytes & 15);
}

static void release(block_caches *caches) {
    if (!caches->batch) return;
    caches->released = gpu.cycles;
    if (!is_forgotten(caches->batch)) batch_closed[caches->batch % BATCHES] = gpu.cycles;
    caches->batch = 0;
    caches->owed_address = 0;
}

void caches_control(wave *w, unsigned invalidated, bool writes_back, bool device_scope) {
    block_caches *caches = &w->block->caches;
    knowledge *known = &w->caches.known;
    if (invalidated & CACHE_SCALAR) caches->scalar_invalidated = gpu.cycles;
    if (invalidated & CACHE_INNER) caches->inner_invalidated[unit_of(w, w->index)] = gpu.cycles;
    if (invalidated & CACHE_OUTER) caches->outer_invalidated = gpu.cycles;
    if (invalidated & VECTOR_CACHES) known->block_acquired = gpu.cycles;
    if (!device_scope) return;
    // With one L2 a release is only a wait, so a full fence is known by its invalidation.
    if (writes_back || !gpu.chip->several_l2s) release(caches);
    if (!invalidated) return;
    known->acquired = gpu.cycles;
    known->awaited = w->caches.last_message;
}

void caches_start_block(block_caches *caches) { *caches = (block_caches){.serial = ++last_serial}; }

void caches_end_block(const wave *w) {
    const block_caches *caches = &w->block->caches;
    if (caches->owed_address) not_written_back(w->dispatch, &caches->owed_to, caches->owed_address);
}

static void merge(knowledge *into, const knowledge *from) {
    into->released = MAX(into->released, from->released);
    into->acquired = MAX(into->acquired, from->acquired);
    into->block_acquired = MAX(into->block_acquired, from->block_acquired);
    if (from->awaited.time > into->awaited.time) into->awaited = from->awaited;
}

void caches_arrive(wave *w) { merge(&w->block->caches.arriving, &w->caches.known); }

void caches_open_barrier(block_caches *caches) {
    caches->passed = caches->arriving;
    caches->passed.block_acquired = gpu.cycles;
}

void caches_leave_barrier(wave *w) { merge(&w->caches.known, &w->block->caches.passed); }
