// Inlines the maths library early: a call would keep pointer results in memory, and a CPU kernel scalar.
#include "lower/ir/ir.h"
#include "lower/math/library.h"
#include "lower/passes/passes.h"
#include "lower/translate/plan.h"

#include <llvm-c/DebugInfo.h>

// Of PTX, in the further copies of one function. Past that, the time to compile counts for more.
enum { MOST_COPIED_INSTRUCTIONS = 6000, ALWAYS_INLINED_INSTRUCTIONS = 50, WRAPPER_INSTRUCTIONS = 20 };

// With no lines of its own it takes those of each call, where a breakpoint and a profile want them.
static void mark_for_inlining(builder *ir, value function) {
    EACH_IN_FUNCTION(each, function) LLVMInstructionSetDebugLoc(each, NULL);
    zli_ir_attribute(ir, function, "alwaysinline", NULL);
}

// Such as the `sin` that stands for libm's in a module from LLVM IR.
static bool wraps_library(const planned_function *each) {
    return each->ptx->linkage == LINK_WEAK && each->callee_count == 1 &&
           zli_is_from_math_library(each->callees[0]->ptx) && !each->cycle &&
           each->ptx->instruction_count <= WRAPPER_INSTRUCTIONS;
}

static void inline_wrappers(builder *ir) {
    bool inlines = false;
    for (size_t i = 1; i < ir->plan->function_count; i++) {
        const planned_function *each = &ir->plan->functions[i];
        if (!wraps_library(each) || each->is_noinline) continue;
        mark_for_inlining(ir, each->function);
        inlines = true;
    }
    if (inlines) zli_run_passes(ir, "always-inline");
}

void zli_inline_math(builder *ir) {
    inline_wrappers(ir); // First, so that the copies below are counted rightly.
    bool inlines = false;
    for (size_t i = 1; i < ir->plan->function_count; i++) {
        const planned_function *each = &ir->plan->functions[i];
        if (!zli_is_from_math_library(each->ptx) || each->callee_count) continue;
        uint64_t size = each->ptx->instruction_count, copied = 0;
        EACH_USE(use, each->function) copied += size;
        if (size > ALWAYS_INLINED_INSTRUCTIONS && copied > size + MOST_COPIED_INSTRUCTIONS) continue;
        zli_run_function_passes(ir, each->function, "sroa");
        mark_for_inlining(ir, each->function);
        inlines = true;
    }
    if (inlines) zli_run_passes(ir, "always-inline");
}
