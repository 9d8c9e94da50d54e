// A module as NVVM IR, which is for no target yet. lower/import takes it back.
#ifndef ZLI_LIFT_H
#define ZLI_LIFT_H

#include "lower/ir/builder.h"

/// The processor of the builder that lifts. Only its triple and its data layout count.
#define ZLI_LIFTING_TARGET "sm_80"

/// Fills the builder's empty module with all of ir->ptx, or with what options.kernel reaches.
void zli_lift(builder *ir);

#endif
