/* zl's lowering expects optimised PTX, and LLVM's whole pipeline takes longer than that lowering. So IR gets
 * only the passes that it has a use for. None changes a floating-point result that the IR's flags fix. */
#include "lower/import/importer.h"
#include "lower/passes/passes.h"

#define COMBINE "instcombine<no-verify-fixpoint>"
#define SIMPLIFY "sroa,early-cse," COMBINE ",simplifycfg"
#define INLINE "globaldce,cgscc(inline,function(sroa,simplifycfg)),globaldce,"
// The back end reads through the read-only cache only where it finds the attributes that this infers.
#define PLAIN "cgscc(function(" SIMPLIFY "),function-attrs)"
// An inner loop's count may be constant only once the loop around it is unrolled.
#define UNROLL "loop-unroll<O3;no-peeling;no-partial;no-runtime>,simplifycfg,loop-unroll<O3;no-peeling>"
#define LOOPS                                                                                                \
    ",function(loop-mssa(licm<no-allowspeculation>,loop-rotate,licm),loop(indvars,loop-deletion)," UNROLL    \
    ",sroa,early-cse<memssa>," COMBINE ",simplifycfg)"

// LLVM's optimiser marks each function whose address nothing compares, and front ends do not.
static bool was_optimized(builder *ir) {
    bool has_mark = false;
    EACH_FUNCTION(each, ir->module) {
        if (LLVMIsDeclaration(each)) continue;
        bool is_marked = LLVMGetUnnamedAddress(each) == LLVMLocalUnnamedAddr;
        if (import_is_kernel(each) && !is_marked) return false;
        has_mark |= is_marked;
    }
    return has_mark;
}

static bool has_inner_calls(builder *ir) {
    EACH_FUNCTION(each, ir->module)
        if (!LLVMIsDeclaration(each) && LLVMGetFirstUse(each)) return true;
    return false;
}

// Every cycle has an edge that goes back in the order of the blocks.
static bool may_have_loops(builder *ir) {
    zli_map *passed = zli_new_map(ir);
    EACH_FUNCTION(function, ir->module) {
        EACH_BLOCK(each, function) {
            value end = LLVMGetBasicBlockTerminator(each);
            zli_remember(ir, passed, each, 1);
            for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
                if (zli_recall(passed, LLVMGetSuccessor(end, i))) return true;
        }
    }
    return false;
}

static bool has_unused_functions(builder *ir) {
    EACH_FUNCTION(each, ir->module)
        if (!LLVMIsDeclaration(each) && LLVMGetLinkage(each) != LLVMExternalLinkage && !LLVMGetFirstUse(each))
            return true;
    return false;
}

void zli_import_optimize(importer *from, unsigned architecture) {
    builder *ir = from->ir;
    bool has_answered = zli_import_reflect(from, architecture);
    if (!from->head.unoptimized && (has_answered || !was_optimized(ir))) {
        zli_run_passes(ir, zli_format(ir, "%s" PLAIN "%s", has_inner_calls(ir) ? INLINE : "",
                                      may_have_loops(ir) ? LOOPS : ""));
        has_answered = zli_import_reflect(from, architecture);
    }
    // The branch that was not taken may hold what this architecture lacks.
    if (has_answered) zli_run_passes(ir, "function(sroa,instsimplify,simplifycfg)");
    if (has_unused_functions(ir)) zli_run_passes(ir, "globaldce");
}
