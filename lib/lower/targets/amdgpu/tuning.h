// The last passes over a function. They choose, among equal forms, those that the back end does best with.
// LLVM's optimiser would undo them, so none of it may follow.
#ifndef ZLI_AMDGPU_TUNING_H
#define ZLI_AMDGPU_TUNING_H

#include "lower/analysis/graph.h"

/// Runs them all. The function must be reducible.
void zli_amdgpu_tune(builder *ir, value function);

/// Whether the module does better without the back end's optional passes.
bool zli_amdgpu_wants_brief_backend(builder *ir);

/// Has a kernel read its first arguments all at once.
void zli_amdgpu_gather_arguments(builder *ir, value kernel);
/// Puts addresses into the forms that take the fewest instructions.
void zli_amdgpu_shape_addresses(builder *ir, value function);
/// Moves exchanges between lanes out of loops, and makes one of those that differ by a constant.
void zli_amdgpu_hoist_exchanges(builder *ir, const graph *g);
/// Finds the majority of three words, however it is spelled.
void zli_amdgpu_shorten_logic(builder *ir, value function);
/// Makes the conditional part of an `if` the branch's true side.
void zli_amdgpu_orient_branches(builder *ir, const graph *g);
/// Has a kernel's barriers order only shared memory, where there is nothing else to order.
void zli_amdgpu_narrow_barriers(builder *ir, const graph *g);

#endif
