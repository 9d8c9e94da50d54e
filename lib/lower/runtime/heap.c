/* malloc and free, over the bitmaps of zli_heap. Nothing here waits, because a lock would deadlock the lanes
 * of one wave. Threads take their starting points from a shared cursor, so they seldom want the same units.
 */
#include "report.h"

// The bits of `word` that lie in [first, end).
static uint64_t bits_within(uint64_t word, uint64_t first, uint64_t end) {
    uint64_t from = first > word * 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
    return end < word * 64 + 64 ? from & ~(UINT64_MAX << end % 64) : from;
}

static void release(const zli_heap *heap, uint64_t first, uint64_t end) {
    uint64_t *taken = (uint64_t *)heap->taken;
#pragma clang loop unroll(disable)
    for (uint64_t word = first / 64; word * 64 < end; word++)
        __atomic_fetch_and(&taken[word], ~bits_within(word, first, end), __ATOMIC_RELEASE);
}

// Takes [first, end) and gives 0, or takes nothing and gives the next unit that is worth trying.
static uint64_t claim(const zli_heap *heap, uint64_t first, uint64_t end) {
    uint64_t *taken = (uint64_t *)heap->taken;
    for (uint64_t word = first / 64; word * 64 < end; word++) {
        uint64_t wanted = bits_within(word, first, end),
                 clash = __atomic_load_n(&taken[word], __ATOMIC_RELAXED);
        while (!(clash & wanted) && !__atomic_compare_exchange_n(&taken[word], &clash, clash | wanted, false,
                                                                 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        }
        if (!(clash & wanted)) continue;
        if (word * 64 > first) release(heap, first, word * 64);
        uint32_t last = 63 - (uint32_t)__builtin_clzll(clash & wanted);
        uint64_t free_above = ~clash & UINT64_MAX << last;
        return word * 64 + (free_above ? (uint32_t)__builtin_ctzll(free_above) : 64);
    }
    return 0;
}

static uint64_t units_for(uint64_t size) {
    return 1 + (size + ZLI_HEAP_UNIT_BYTES - 1) / ZLI_HEAP_UNIT_BYTES;
}

// Searches from the cursor to the end, and then from the start. UINT64_MAX if there is no room.
static uint64_t find_room(zli_heap *heap, uint64_t units) {
    uint64_t origin = __atomic_fetch_add(&heap->cursor, units, __ATOMIC_RELAXED) % heap->unit_count;
    bool wrapped = false;
    for (uint64_t first = origin;;) {
        bool past_end = first + units > heap->unit_count;
        if (wrapped && (past_end || first >= origin)) return UINT64_MAX;
        wrapped |= past_end;
        if (past_end) first = 0;
        uint64_t next = claim(heap, first, first + units);
        if (next) {
            first = next;
            continue;
        }
        if (first != origin) __atomic_store_n(&heap->cursor, first + units, __ATOMIC_RELAXED);
        return first;
    }
}

// Takes more than it needs, and gives back what lies before and after the aligned part.
static uint64_t find_aligned_room(zli_heap *heap, uint64_t units, uint64_t alignment) {
    uint64_t spare = alignment > ZLI_HEAP_UNIT_BYTES ? alignment / ZLI_HEAP_UNIT_BYTES : 0;
    uint64_t first = find_room(heap, units + spare);
    if (!spare || first == UINT64_MAX) return first;
    uint64_t skipped =
        (-(heap->start + (first + 1) * ZLI_HEAP_UNIT_BYTES) & (alignment - 1)) / ZLI_HEAP_UNIT_BYTES;
    if (skipped) release(heap, first, first + skipped);
    release(heap, first + skipped + units, first + units + spare);
    return first + skipped;
}

void *zli_heap_allocate(zli_thread *thread, uint64_t size) {
    return zli_heap_allocate_aligned(thread, size, ZLI_HEAP_UNIT_BYTES);
}

void *zli_heap_allocate_aligned(zli_thread *thread, uint64_t size, uint64_t alignment) {
    zli_heap *heap = &((zli_runtime *)zli_pointer(thread, POINTER_RUNTIME))->heap;
    if (size > heap->unit_count * ZLI_HEAP_UNIT_BYTES || (alignment & (alignment - 1))) return NULL;
    uint64_t units = units_for(size ? size : 1);
    if (__atomic_load_n(&heap->used, __ATOMIC_RELAXED) + units > heap->unit_count) return NULL;
    uint64_t first = find_aligned_room(heap, units, alignment);
    if (first == UINT64_MAX) return NULL;
    __atomic_add_fetch(&heap->used, units, __ATOMIC_RELAXED);
    char *block = (char *)heap->start + first * ZLI_HEAP_UNIT_BYTES;
    *(uint64_t *)block = size;
    __atomic_fetch_or((uint64_t *)heap->starts + first / 64, 1ULL << first % 64, __ATOMIC_RELEASE);
    return block + ZLI_HEAP_UNIT_BYTES;
}

// Clears the mark of the block that starts at `offset`. False if none does.
static bool unmark(const zli_heap *heap, uint64_t offset) {
    uint64_t first = offset / ZLI_HEAP_UNIT_BYTES, bit = 1ULL << first % 64;
    return offset % ZLI_HEAP_UNIT_BYTES == 0 && first < heap->unit_count &&
           (__atomic_fetch_and((uint64_t *)heap->starts + first / 64, ~bit, __ATOMIC_ACQUIRE) & bit);
}

void zli_heap_free(zli_thread *thread, void *memory) {
    if (!memory) return;
    zli_heap *heap = &((zli_runtime *)zli_pointer(thread, POINTER_RUNTIME))->heap;
    uint64_t offset = (uint64_t)memory - ZLI_HEAP_UNIT_BYTES - heap->start;
    uint64_t first = offset / ZLI_HEAP_UNIT_BYTES, units = 0;
    if (unmark(heap, offset)) {
        uint64_t size = *(const uint64_t *)(heap->start + offset);
        units = units_for(size ? size : 1);
    }
    if (!units || units > heap->unit_count - first) {
        zli_report *report = zli_report_begin(thread, NULL, 0);
        if (!report) return;
        report->access = ZLI_ACCESS_FREE;
        report->address = (uint64_t)memory;
        zli_report_end(thread, ZLI_FAILURE_ADDRESS);
        return;
    }
    release(heap, first, first + units);
    // The cursor steps back over the newest block, and starts anew in an empty heap, so large gaps stay
    // whole.
    uint64_t newest = first + units;
    if (__atomic_sub_fetch(&heap->used, units, __ATOMIC_RELAXED) == 0)
        __atomic_store_n(&heap->cursor, 0, __ATOMIC_RELAXED);
    else
        __atomic_compare_exchange_n(&heap->cursor, &newest, first, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
