// The steps between a kernel's first IR and its machine code.
#ifndef ZLI_PASSES_H
#define ZLI_PASSES_H

#include "lower/builder.h"

/// LLVM's own passes, in the notation of `opt -passes`.
void zli_run_passes(builder *ir, const char *pipeline);
void zli_run_function_passes(builder *ir, value function, const char *pipeline);
/// Gives every cycle one entry.
void zli_make_reducible(builder *ir, value function);
/// The short pipeline for GPUs. PTX is already optimised, so this mostly cleans up after the translation.
void zli_optimize_for_gpu(builder *ir);

/// Puts registers into SSA form, and turns arithmetic on addresses back into offsets from pointers.
void zli_recover_pointers(builder *ir);

/// Inlines into `body` every function that can wait or poll. False if there is nothing of the kind.
bool zli_inline_waiting(builder *ir, value body);
/// Turns functions that call each other into one loop with a stack of its own, so that they can be inlined.
void zli_remove_recursion(builder *ir, const value *functions, size_t count);

/// Makes the variables of a function with an isolated entry fit to outlive its regions.
void zli_fix_stack(builder *ir, value function);

/// Links the functions of runtime/ that the module calls.
void zli_link_runtime(builder *ir);

#endif
