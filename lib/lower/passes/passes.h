// The steps between a kernel's first IR and its machine code.
#ifndef ZLI_PASSES_H
#define ZLI_PASSES_H

#include "lower/passes/pass.h"

/// LLVM's own passes, in the notation of `opt -passes`.
void zli_run_passes(builder *ir, const char *pipeline);
void zli_run_function_passes(builder *ir, value function, const char *pipeline);
/// Gives every cycle one entry.
void zli_make_reducible(builder *ir, value function);
/// The short pipeline for GPUs. PTX is already optimised, so this mostly cleans up after the translation.
void zli_optimize_for_gpu(builder *ir);

/// Inlines the calls of the maths library, but for a large function that has very many.
void zli_inline_math(builder *ir);

/// Puts registers into SSA form, and turns arithmetic on addresses back into offsets from pointers.
void zli_recover_pointers(builder *ir);

/// Gives a loop that only polls a header of its own, if it shares that of a loop around it.
void zli_nest_polls(builder *ir, value function);

/// Puts a lockstep wherever lanes may talk through memory.
void zli_insert_locksteps(builder *ir);
/// Adds those that a function needs when a scheduler, and no longer the hardware, keeps its lanes together.
void zli_insert_scheduled_locksteps(builder *ir, value function);

/// For a function that will be cut: adds the locksteps that keep lanes from starting a loop's next iteration
/// before the others, or from reading the active mask without them. Tells whether it has any lockstep.
bool zli_complete_steps(builder *ir, value function);

/// Inlines into the body every function that can wait or poll, and notes whether there is anything of the
/// kind.
void zli_inline_waiting(builder *ir);
/// For a target whose threads cannot wait for each other by themselves.
// clang-format off
#define WAITING_PASSES \
    {"inline-waiting", PASS_REQUIRED, "inlines the functions that wait or poll, recursive ones as loops", zli_inline_waiting}, \
    {"analyze-waiting", PASS_REQUIRED, "finds spins and divergent waits, and so whether the kernel needs a scheduler", zli_analyze_waiting}
// clang-format on
/// Turns those of the body's barriers that the hardware cannot do into spins on shared memory. Each warp must
/// come to them whole. False, with nothing changed, if one of them may have to know which warps have exited.
bool zli_expand_barriers(builder *ir, value body, const value *barriers, size_t count);
/// Gives a shared pointer to a new zli_wave_barriers, which is ready after the next barrier.
value zli_start_wave_barriers(builder *ir, uint32_t count);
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

/// Takes from the bitcode the functions that the module declares, with all that they use. They become
/// linkonce.
void zli_link_declared(builder *ir, const char *bitcode, size_t size);
/// Links the functions of runtime/ that the module calls.
void zli_link_runtime(builder *ir);

#endif
