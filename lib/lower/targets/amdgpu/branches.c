/* PTX branches around the conditional part of an `if`. The GPU needs the mask of the lanes that enter it, and
 * LLVM gets that by negating the whole condition, where it could have reversed the comparisons in it. */
#include "lower/ir/ir.h"
#include "lower/targets/amdgpu/tuning.h"

enum { MAX_DEPTH = 4 };

// NULL if it would take one more instruction. What is then left unused is dropped later.
static value negate(builder *ir, value x, int depth) {
    if (LLVMIsAConstantInt(x)) return LLVMConstNot(x);
    if (!LLVMIsAInstruction(x) || depth == MAX_DEPTH || LLVMGetNumOperands(x) != 2) return NULL;
    value left = LLVMGetOperand(x, 0), right = LLVMGetOperand(x, 1);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    if (opcode == LLVMXor && right == ir_bool(ir, true)) return left;
    if (opcode == LLVMXor || opcode == LLVMAnd || opcode == LLVMOr) {
        right = negate(ir, right, depth + 1);
        if (right && opcode != LLVMXor) left = negate(ir, left, depth + 1);
        if (!left || !right) return NULL;
        ir_move_before(ir, x);
        return LLVMBuildBinOp(ir->at,
                              opcode == LLVMXor  ? opcode
                              : opcode == LLVMOr ? LLVMAnd
                                                 : LLVMOr,
                              left, right, "");
    }
    ir_move_before(ir, x);
    if (opcode == LLVMICmp)
        return LLVMBuildICmp(ir->at, zli_ir_opposite(ir, LLVMGetICmpPredicate(x)), left, right, "");
    // A real predicate has a bit for each of the four outcomes.
    return opcode == LLVMFCmp ? LLVMBuildFCmp(ir->at, LLVMGetFCmpPredicate(x) ^ 15, left, right, "") : NULL;
}

void zli_amdgpu_orient_branches(builder *ir, value function) {
    graph flow = zli_build_graph(ir, function);
    const graph *g = &flow;
    for (const node *each = g->nodes; each < g->nodes + g->count; each++) {
        value branch = LLVMGetBasicBlockTerminator(each->block);
        if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch)) continue;
        const node *yes = zli_node_of(g, LLVMGetSuccessor(branch, 0)),
                   *no = zli_node_of(g, LLVMGetSuccessor(branch, 1));
        bool skips = yes->predecessor_count > 1 && no->predecessor_count == 1 && yes->index > no->index;
        value condition = LLVMGetCondition(branch);
        value negated = skips && LLVMIsABinaryOperator(condition) ? negate(ir, condition, 0) : NULL;
        if (!negated) continue;
        LLVMSetCondition(branch, negated);
        LLVMSetSuccessor(branch, 0, no->block);
        LLVMSetSuccessor(branch, 1, yes->block);
    }
}
