// Sorts a kernel: can its threads wait for each other by the machine's own means, or do they need a
// scheduler?
#ifndef ZLI_WAITING_H
#define ZLI_WAITING_H

#include "lower/ir/builder.h"

typedef struct waiting {
    bool has_barriers, has_lockstep;
    bool spins;            // A loop may wait for another thread.
    bool leaves_early;     // Some threads may exit while others go on to a barrier.
    bool lanes_part;       // The lanes of a warp may meet at different instructions.
    const char *reason;    // Why a scheduler is needed, or NULL.
    bool needs_only_warps; // On the CPU: a warp that runs in step would do in its place.
} waiting;

/// Fills in the pipeline's `waits`. Loops that spin get a yield, on the CPU only if there is a scheduler.
void zli_analyze_waiting(builder *ir);

#endif
