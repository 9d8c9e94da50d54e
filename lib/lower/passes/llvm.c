// Running LLVM's passes.
#include "lower/analysis/graph.h"
#include "lower/driver/generator.h"
#include "lower/ir/ir.h"
#include "lower/passes/passes.h"

#include <llvm-c/Transforms/PassBuilder.h>

static void run(builder *ir, value function, const char *pipeline) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = function
                               ? LLVMRunPassesOnFunction(function, pipeline, ir->generator->machine, options)
                               : LLVMRunPasses(ir->module, pipeline, ir->generator->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure) return;
    char *message = LLVMGetErrorMessage(failure);
    zli_text_add(&ir->generator->diagnostics, message);
    LLVMDisposeErrorMessage(message);
    zli_refuse(ir, ZL_ERROR_COMPILE, "LLVM: %s", zli_text_string(&ir->generator->diagnostics));
}

void zli_run_passes(builder *ir, const char *pipeline) { run(ir, NULL, pipeline); }
void zli_run_function_passes(builder *ir, value function, const char *pipeline) {
    run(ir, function, pipeline);
}

// LLVM 22's pass gives a phi the wrong value if one branch leads to two entries of a cycle, so no branch may.
void zli_make_reducible(builder *ir, value function) {
    if (!zli_is_reducible(ir, function))
        zli_run_function_passes(ir, function, "lower-switch,break-crit-edges,fix-irreducible");
}

#define COMBINE "instcombine<no-verify-fixpoint>"
// For the loops whose short trip count follows only from the block's size. The PTX has the others unrolled
// already.
#define UNROLL "loop-unroll<O2;no-partial;no-runtime;no-peeling;upperbound;full-unroll-max=4>"

void zli_optimize_for_gpu(builder *ir) {
    size_t helpers = 0;
    EACH_FUNCTION(each, ir->module)
        helpers += !LLVMIsDeclaration(each) && LLVMGetLinkage(each) == LLVMInternalLinkage;
    zli_hide_selectors(ir);
    if (helpers)
        zli_run_passes(ir, "ipsccp,deadargelim,cgscc(inline,function-attrs,function(sroa,early-cse," COMBINE
                           ",simplifycfg)),globaldce");
    zli_run_passes(ir,
                   "function(sroa,early-cse,infer-address-spaces," COMBINE ",simplifycfg,early-cse<memssa>,"
                   "correlated-propagation," UNROLL "," COMBINE ",adce,simplifycfg,infer-alignment)");
    zli_reveal_selectors(ir);
}
