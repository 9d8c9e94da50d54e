// Whether two lanes of a warp can use the same bytes, in two accesses of one function.
#ifndef ZLI_ADDRESSES_H
#define ZLI_ADDRESSES_H

#include "lower/analysis/graph.h"

typedef struct address_analysis address_analysis;

typedef struct footprint {
    value pointer;
    uint32_t bytes;
    const node *home;
} footprint;

typedef struct overlap {
    enum { OVERLAP_NEVER, OVERLAP_POSSIBLE, OVERLAP_CERTAIN } kind;
    bool shares_base;    // Both are offsets from one pointer.
    bool has_same_terms; // So LLVM may see that they differ within each thread, and reorder them.
} overlap;

/// The function must be in loop-simplify form.
address_analysis *zli_analyze_addresses(builder *ir, const graph *g);

/// `carrier` is the header of a loop in an earlier iteration of which `first` runs, or NULL. Without
/// `wants_doubts`, an overlap that is only possible is given as none.
overlap zli_find_overlap(address_analysis *a, footprint first, footprint second, const node *carrier,
                         bool wants_doubts);

#endif
