/* NVIDIA's assembler makes one instruction of any function of three words, so PTX leaves them spelled out.
 * LLVM finds most of the short forms by itself, but not that of the majority, on which hashes and bit-sliced
 * adders rest. It is a merge: where two words differ, the third decides. */
#include "lower/ir/ir.h"
#include "lower/targets/amdgpu/tuning.h"

enum { INPUT_COUNT = 3, MAX_DEPTH = 3, MAJORITY = 0xe8, TOO_MANY_INPUTS = -1 };

static bool is_logic(value x) {
    LLVMOpcode opcode = LLVMIsAInstruction(x) ? LLVMGetInstructionOpcode(x) : LLVMRet;
    return opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor;
}

// The truth table of `x`. What lies `depth` steps down, or is used elsewhere too, is an input.
static int table_of(value x, int depth, bool is_root, value inputs[INPUT_COUNT]) {
    if (depth && is_logic(x) && (is_root || !LLVMGetNextUse(LLVMGetFirstUse(x)))) {
        int left = table_of(LLVMGetOperand(x, 0), depth - 1, false, inputs);
        int right = table_of(LLVMGetOperand(x, 1), depth - 1, false, inputs);
        if (left == TOO_MANY_INPUTS || right == TOO_MANY_INPUTS) return TOO_MANY_INPUTS;
        LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
        return opcode == LLVMAnd ? left & right : opcode == LLVMOr ? left | right : left ^ right;
    }
    static const int tables[INPUT_COUNT] = {0xf0, 0xcc, 0xaa};
    for (int i = 0; i < INPUT_COUNT; i++) {
        if (!inputs[i]) inputs[i] = x;
        if (inputs[i] == x) return tables[i];
    }
    return TOO_MANY_INPUTS;
}

void zli_amdgpu_shorten_logic(builder *ir, value function) {
    EACH_IN_FUNCTION(each, function) {
        value inputs[INPUT_COUNT] = {0};
        if (LLVMTypeOf(each) != ir->i32 || table_of(each, MAX_DEPTH, true, inputs) != MAJORITY) continue;
        ir_move_before(ir, each);
        value differ = ir_xor(ir, inputs[0], inputs[1]);
        LLVMReplaceAllUsesWith(each, ir_merge_bits(ir, differ, inputs[2], inputs[1]));
    }
}
