// Proves deadlocks. A wave that comes back to the same state while memory stays the same will go round for
// as long as memory stays the same. Brent's method finds such a cycle of any length with one snapshot.
#include "wave.h"
#include <stdlib.h>
#include <string.h>

static size_t vector_bytes(const wave *w) {
    const register_counts *limits = &w->dispatch->limits;
    return (limits->agprs ? FIRST_AGPR + limits->agprs : limits->vgprs) * sizeof *w->vgpr;
}

static void take_snapshot(wave *w, uint64_t period) {
    spin_watch *watch = &w->watch;
    if (!watch->vgpr) watch->vgpr = malloc(vector_bytes(w));
    if (!watch->vgpr) fault(w, hipErrorOutOfMemory, "the host's memory is short");
    *watch =
        (spin_watch){gpu.changes, w->pc, w->block->barriers_passed, .period = period, .vgpr = watch->vgpr};
    memcpy(watch->sgpr, w->sgpr, sizeof w->sgpr);
    memcpy(watch->vgpr, w->vgpr, vector_bytes(w));
}

void watch_for_spin(wave *w) {
    spin_watch *watch = &w->watch;
    if (watch->changes != gpu.changes) {
        take_snapshot(w, 1);
    } else if (watch->verdict != SPIN_UNKNOWN) {
        w->budget = 0;
    } else if (watch->pc == w->pc && !memcmp(watch->sgpr, w->sgpr, sizeof w->sgpr) &&
               !memcmp(watch->vgpr, w->vgpr, vector_bytes(w))) {
        bool alone = watch->barriers_passed == w->block->barriers_passed;
        watch->verdict = alone ? SPIN_ALONE : SPIN_THROUGH_BARRIERS;
    } else if (++watch->visits == watch->period) {
        take_snapshot(w, 2 * watch->period);
    }
}

static bool spins(const wave *w) {
    return w->watch.changes == gpu.changes && w->watch.verdict != SPIN_UNKNOWN;
}

static bool waits_for_ever(const wave *w) {
    const dispatch *run = w->dispatch;
    if (!w->waiting || w->block->barriers_passed >= w->awaited_barrier) return false;
    for (unsigned i = 0; i < run->wave_count; i++) {
        const wave *other = run->waves[i];
        if (other->block == w->block && spins(other) && other->watch.verdict == SPIN_ALONE) return true;
    }
    return false;
}

const wave *find_deadlock(const dispatch *run) {
    const wave *spinning = NULL;
    for (unsigned i = 0; i < run->wave_count; i++) {
        if (spins(run->waves[i]))
            spinning = run->waves[i];
        else if (!waits_for_ever(run->waves[i]))
            return NULL;
    }
    return spinning;
}
