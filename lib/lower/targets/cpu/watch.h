// Checked mode: completes the marks of translate/watch.h, and turns them into calls of the device's checker.
#ifndef ZLI_CPU_WATCH_H
#define ZLI_CPU_WATCH_H

#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"
#include "lower/translate/watch.h"

static inline bool is_mark(value instruction) { return zli_primitive_of(instruction) == PRIMITIVE_WATCH; }
/// It moves when a site is added.
static inline watched_site *site_of(builder *ir, value mark) {
    return &zli_watches(ir)->sites[ir_constant_argument(mark, WATCH_SITE)];
}

// watch.c
void zli_cpu_watch(builder *ir);
/// The load, store or update that a mark is for, or NULL.
value zli_access_after(builder *ir, value mark);

// watch_taints.c
void zli_track_taints(builder *ir, value function);
// watch_waits.c
void zli_mark_waits(builder *ir, value body);

// watch_calls.c
typedef struct watched_group { // What a mark has, for one lane or as vectors.
    value address, step;       // A pointer and an i32.
    value addresses;           // NULL unless the step may be ZLI_SCATTERED.
    value operands, taints, values;
    value mask;
    unsigned lanes;
} watched_group;
/// Gives the taints.
value zli_call_checker(builder *ir, value mark, const watched_group *group);
value zli_resolve_mark(builder *ir, value mark);
/// Goes at the start of the entry point.
void zli_begin_watching(builder *ir);

#endif
