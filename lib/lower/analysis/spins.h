// Loops that wait for another thread to write memory.
#ifndef ZLI_SPINS_H
#define ZLI_SPINS_H

#include "lower/analysis/graph.h"

/// Whether an instruction reads memory that another thread may be writing.
bool zli_is_poll(value instruction);

/// Whether a thread may stay in the loop until some other thread has had its turn.
bool zli_is_spin(builder *ir, const graph *g, const node *header);

#endif
