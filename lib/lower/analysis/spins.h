// Loops that wait for another thread to write memory.
#ifndef ZLI_SPINS_H
#define ZLI_SPINS_H

#include "lower/analysis/graph.h"

/// Whether an instruction can be the sign of a loop that waits.
bool zli_may_poll(builder *ir, value instruction);

/// In checked mode, the metadata of an access on which the end of a spin depends.
#define ZLI_POLLS "zl.polls"

typedef enum loop_kind {
    LOOP_ENDS,     // With no help from another thread.
    LOOP_MAY_WAIT, // It polls, but it also writes or moves on, as a search does.
    LOOP_WAITS,    // It does nothing but poll the same words.
} loop_kind;

/// Makes volatile the plain loads that a loop polls with, and tells what kind of loop it is.
loop_kind zli_settle_polls(builder *ir, const graph *g, const node *header);

#endif
