/* For each comparison of a value, LLVM's optimiser looks at every branch on that value, and each case that it
 * proves dead costs a new dominator tree. So while it runs, the comparisons of a large switch get opaque
 * copies of the selector. */
#include "lower/ir/ir.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"

enum { MOST_COMPARISONS = 256 };
enum { SHARED_EQUALITIES = 64 }; // So many share a copy, so that a chain of them still becomes a switch.
#define COPY "zli_selector"

static bool tests_against_constant(value user) {
    return LLVMIsAICmpInst(user) && LLVMIsAConstantInt(LLVMGetOperand(user, 1));
}

// The number keeps copies from being merged.
static value copy_of(builder *ir, value selector, size_t number) {
    const char *name = zli_format(ir, COPY ".%u", zli_ir_width(LLVMTypeOf(selector)));
    value copy = zli_ir_call(ir, name, LLVMTypeOf(selector), VALUES(selector, ir_i32(ir, (int64_t)number)));
    const char *attributes[] = {"memory", "nounwind", "willreturn", "speculatable"}; // Of memory, 0 is none.
    for (size_t i = 0; i < ZLI_COUNT(attributes); i++)
        LLVMAddAttributeAtIndex(ir_callee(copy), LLVMAttributeFunctionIndex,
                                zli_ir_known_attribute(ir, attributes[i], 0));
    return copy;
}

static value profile(builder *ir, const char *kind) {
    return LLVMMetadataAsValue(ir->context, LLVMMDStringInContext2(ir->context, kind, strlen(kind)));
}

/* The back end hoists every constant out of a loop, unless a profile says that its block runs a hundred times
 * less often than the code before the loop. It takes each loop to have 32 iterations. */
void zli_mark_as_rare(builder *ir, value branch, bool side, size_t loop_depth) {
    value rare = ir_i32(ir, 1), usual = ir_i32(ir, 256LL << zli_min(5 * loop_depth, 22));
    zli_ir_annotate(ir, branch, "prof",
                    VALUES(profile(ir, "branch_weights"), side ? rare : usual, side ? usual : rare));
    value count =
        LLVMMDNodeInContext(ir->context, (value[]){profile(ir, "function_entry_count"), ir_i64(ir, 1)}, 2);
    LLVMGlobalSetMetadata(ir_function_of(branch), zli_ir_metadata_kind(ir, "prof"),
                          LLVMValueAsMetadata(count));
}

static void mark_case(builder *ir, value test) {
    if (!ir->target->hoists_constants) return;
    EACH_USE(use, test)
        if (LLVMIsABranchInst(LLVMGetUser(use)))
            zli_mark_as_rare(ir, LLVMGetUser(use), LLVMGetICmpPredicate(test) == LLVMIntEQ, 2);
}

static void hide(builder *ir, value function, value selector) {
    size_t count = 0;
    EACH_USE(use, selector) count += tests_against_constant(LLVMGetUser(use));
    if (count <= MOST_COMPARISONS) return;
    value shared = NULL;
    size_t equalities = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(selector), next; use; use = next) {
        next = LLVMGetNextUse(use);
        value test = LLVMGetUser(use);
        if (!tests_against_constant(test)) continue;
        if (LLVMGetICmpPredicate(test) != LLVMIntEQ && LLVMGetICmpPredicate(test) != LLVMIntNE) {
            ir_move_before(ir, test);
            LLVMSetOperand(test, 0, copy_of(ir, selector, count--));
            continue;
        }
        if (LLVMIsAInstruction(selector))
            ir_move_after(ir, selector);
        else
            ir_move_to_start(ir, function);
        if (equalities++ % SHARED_EQUALITIES == 0) shared = copy_of(ir, selector, count--);
        LLVMSetOperand(test, 0, shared);
        mark_case(ir, test);
    }
}

void zli_hide_selectors(builder *ir) {
    EACH_FUNCTION(function, ir->module) {
        if (LLVMCountBasicBlocks(function) <= MOST_COMPARISONS) continue;
        for (value each = LLVMGetFirstParam(function); each; each = LLVMGetNextParam(each))
            hide(ir, function, each);
        EACH_IN_FUNCTION(each, function) hide(ir, function, each);
    }
}

void zli_reveal_selectors(builder *ir) {
    for (value each = LLVMGetFirstFunction(ir->module), next; each; each = next) {
        next = LLVMGetNextFunction(each);
        if (!LLVMIsDeclaration(each) || !zli_starts_with(ir_name(each), COPY ".")) continue;
        for (LLVMUseRef use; (use = LLVMGetFirstUse(each));)
            ir_replace(LLVMGetUser(use), LLVMGetOperand(LLVMGetUser(use), 0));
        LLVMDeleteFunction(each);
    }
}
