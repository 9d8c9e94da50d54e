// The steps between a kernel's first IR and its machine code.
#ifndef ZLI_PASSES_H
#define ZLI_PASSES_H

#include "lower/ir/builder.h"

/// LLVM's own passes, in the notation of `opt -passes`.
void zli_run_passes(builder *ir, const char *pipeline);
void zli_run_function_passes(builder *ir, value function, const char *pipeline);
/// Gives every cycle one entry.
void zli_make_reducible(builder *ir, value function);
/// The short pipeline for GPUs. PTX is already optimised, so this mostly cleans up after the translation.
void zli_optimize_for_gpu(builder *ir);

/// Puts registers into SSA form, and turns arithmetic on addresses back into offsets from pointers.
void zli_recover_pointers(builder *ir);

/// Puts a lockstep wherever lanes may talk through memory, in `only` or else in every function. `runs_apart`:
/// no hardware keeps the lanes together, as on the CPU and under a scheduler.
void zli_keep_lanes_in_step(builder *ir, value only, bool runs_apart);

/// For a function that will be cut: adds the locksteps that keep lanes from starting a loop's next iteration
/// before the others, or from reading the active mask without them. Tells whether it has any lockstep.
bool zli_complete_steps(builder *ir, value function);

/// Inlines into `body` every function that can wait or poll. False if there is nothing of the kind.
bool zli_inline_waiting(builder *ir, value body);
/// Turns functions that call each other into one loop with a stack of its own, so that they can be inlined.
void zli_remove_recursion(builder *ir, const value *functions, size_t count);

/// Makes the variables of a function with an isolated entry fit to outlive its regions.
void zli_fix_stack(builder *ir, value function);

/// These go before and after the optimiser, and keep its time linear in the cases of a switch.
void zli_hide_selectors(builder *ir);
void zli_reveal_selectors(builder *ir);
/// Keeps the constants of one side of a branch inside the loops around it, where hundreds of cases would make
/// them all live at once.
void zli_mark_as_rare(builder *ir, value branch, bool side, size_t loop_depth);

size_t zli_count_instructions(value function);
/// The 32-bit registers that an instruction's value takes. 0 for a predicate, a structure or a variable's
/// address.
size_t zli_register_words(builder *ir, value instruction);
/// Splits very long blocks, until the next simplifycfg joins them. It goes before SROA has many variables.
void zli_shorten_blocks(builder *ir, value function);
/// Splits for good each long block in which at least so many words are live. Only the back end may follow.
void zli_split_crowded_blocks(builder *ir, value function, size_t words);

/// Links the functions of runtime/ that the module calls.
void zli_link_runtime(builder *ir);

#endif
