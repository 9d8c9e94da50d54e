// Loops that wait for another thread to write memory.
#ifndef ZLI_SPINS_H
#define ZLI_SPINS_H

#include "lower/analysis/graph.h"

/// Whether an instruction can be the sign of a loop that waits.
bool zli_may_poll(builder *ir, value instruction);

/// Whether a thread may stay in the loop until some other thread has had its turn. Weak loads that the loop
/// polls with are made volatile.
bool zli_is_spin(builder *ir, const graph *g, const node *header);

#endif
