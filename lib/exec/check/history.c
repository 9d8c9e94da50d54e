#include "exec/check/history.h"

#include "support/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS };

typedef union content {
    zli_history *parts[DIGITS];
    uint32_t times[DIGITS]; // At height 0.
} content;

struct zli_history {
    atomic_uint owners; // 0 while it is being made.
    unsigned height;
    content has;
};

unsigned zli_history_height(uint64_t key) { return key < DIGITS ? 0 : 1 + zli_history_height(key / DIGITS); }

static unsigned digit_of(uint64_t key, unsigned height) { return key >> DIGIT_BITS * height & (DIGITS - 1); }

uint32_t zli_history_time(const zli_history *of, uint64_t key) {
    while (of && of->height) of = of->has.parts[digit_of(key, of->height)];
    return of ? of->has.times[digit_of(key, 0)] : 0;
}

static void hold(zli_history *node) {
    if (node) atomic_fetch_add_explicit(&node->owners, 1, memory_order_relaxed);
}

static void drop(zli_history *node) {
    if (!node || atomic_fetch_sub(&node->owners, 1) != 1) return;
    for (unsigned i = 0; node->height && i < DIGITS; i++) drop(node->has.parts[i]);
    free(node);
}

void zli_history_assign(zli_history **to, zli_history *other) {
    if (*to == other) return;
    hold(other);
    drop(*to);
    *to = other;
}

static zli_history *make(unsigned height, const content *has, bool *failed) {
    zli_history *made = zli_malloc(sizeof *made);
    for (unsigned i = 0; height && i < DIGITS; i++) hold(has->parts[i]);
    for (unsigned i = 0; !made && height && i < DIGITS; i++) drop(has->parts[i]);
    *failed |= !made;
    if (made) *made = (zli_history){.height = height, .has = *has};
    return made;
}

static zli_history *raised(const zli_history *node, unsigned height, uint64_t key, uint32_t time,
                           bool *failed) {
    content has = node ? node->has : (content){0};
    unsigned digit = digit_of(key, height);
    if (height)
        has.parts[digit] = raised(has.parts[digit], height - 1, key, time, failed);
    else
        has.times[digit] = time;
    return make(height, &has, failed);
}

bool zli_history_raise(zli_history **to, unsigned height, uint64_t key, uint32_t time) {
    bool failed = false;
    if (zli_history_time(*to, key) < time) zli_history_assign(to, raised(*to, height, key, time, &failed));
    return !failed;
}

// It gives one of the two wherever it can, which is what keeps them shared.
static zli_history *joined(zli_history *one, zli_history *other, bool *failed) {
    if (!one || !other || one == other) return other ? other : one;
    content has = one->has;
    for (unsigned i = 0; i < DIGITS; i++) {
        if (one->height)
            has.parts[i] = joined(has.parts[i], other->has.parts[i], failed);
        else
            has.times[i] = (uint32_t)zli_max(has.times[i], other->has.times[i]);
    }
    size_t bytes = one->height ? sizeof has.parts : sizeof has.times;
    if (memcmp(&has, &other->has, bytes) == 0) return other;
    return memcmp(&has, &one->has, bytes) == 0 ? one : make(one->height, &has, failed);
}

bool zli_history_join(zli_history **to, zli_history *other) {
    bool failed = false;
    zli_history_assign(to, joined(*to, other, &failed));
    return !failed;
}
