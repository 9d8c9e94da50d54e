// Which values are still needed after each of a set of places.
#ifndef ZLI_LIVENESS_H
#define ZLI_LIVENESS_H

#include "lower/analysis/graph.h"

/// A block that ends in a jump to `after`, which nothing else leads to.
typedef struct cut {
    block before, after;
    struct crossing {
        value x;
        bool is_fresh; // It may have been computed since the thread last passed a cut.
    } *crossings;
    size_t crossing_count;
} cut;

/// Fills in the crossings. What the entry block makes is not counted: it lasts throughout.
void zli_find_crossings(builder *ir, const graph *g, cut *cuts, size_t count);

#endif
