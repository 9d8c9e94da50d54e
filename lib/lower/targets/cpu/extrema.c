/* With AVX-512, LLVM 22 has a short form of a scalar minimumnum or maximumnum for when one operand cannot be
 * a NaN, and in it a NaN of the other wins. A fence, which is no instruction, hides what an operand can be.
 */
#include "lower/targets/cpu/cpu.h"

// Beside a constant the back end takes another form. It may take a vector of two apart.
static bool is_at_risk(value instruction) {
    if (!ir_calls(instruction, "llvm.minimumnum.") && !ir_calls(instruction, "llvm.maximumnum."))
        return false;
    type of = LLVMTypeOf(instruction);
    return (!ir_is_vector(of) || ir_lanes(of) <= 2) && !LLVMIsConstant(LLVMGetOperand(instruction, 0)) &&
           !LLVMIsConstant(LLVMGetOperand(instruction, 1));
}

void zli_cpu_fence_extrema(builder *ir, value function) {
    if (!has_avx512(ir)) return;
    EACH_IN_FUNCTION(each, function) {
        if (!is_at_risk(each)) continue;
        ir_move_before(ir, each);
        for (unsigned i = 0; i < 2; i++)
            LLVMSetOperand(each, i, ir_call(ir, "llvm.arithmetic.fence", VALUES(LLVMGetOperand(each, i))));
    }
}
