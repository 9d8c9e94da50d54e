/* The kernel of a reduction. The elements of each result are cut into parts, and a block joins one part of a
 * few results. The threads that share a result are its lanes. Each joins a short run, and a tree in shared
 * memory then joins the lanes. If there are several parts, a later pass reduces their results in the same
 * way. */
#ifndef ZLI_OPS_REDUCE_H
#define ZLI_OPS_REDUCE_H

#include "ops/elements/form.h"

enum { MOST_UNROLL = 8 };

static inline unsigned lanes_of(const form *f) { return f->block[!f->lanes_along_x]; }
static inline unsigned results_of_block(const form *f) { return f->block[f->lanes_along_x]; }
/// The elements that a result's lanes take in one iteration.
static inline unsigned chunk_of(const form *f) { return lanes_of(f) * f->unroll * f->width; }

void zli_write_reduction(const void *of, zli_text *ptx);

#endif
