#include "lower/targets/amdgpu/tuning.h"

#include "lower/ir.h"
#include "lower/passes/passes.h"

enum { WORTH_PACKING = 24 }; // Operations in one block. Pairing fewer costs more moves than it saves.

static bool has_packed_f32(const builder *ir) {
    unsigned model = ir->processor.model;
    return model == 0x90a || model == 0x942 || model == 0x950;
}

static bool is_packable(builder *ir, value instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (LLVMTypeOf(instruction) != ir->f32) return false;
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul ||
           ir_calls(instruction, "llvm.fma.f32");
}

static bool is_worth_packing(builder *ir, value function) {
    EACH_BLOCK(b, function) {
        size_t count = 0;
        EACH_INSTRUCTION(each, b) count += is_packable(ir, each);
        if (count >= WORTH_PACKING) return true;
    }
    return false;
}

// A word that is aligned for more than itself may be the first of several.
static bool loads_shared_words(builder *ir, value function) {
    EACH_BLOCK(b, function) {
        EACH_INSTRUCTION(each, b) {
            if (!LLVMIsALoadInst(each) ||
                LLVMTypeOf(LLVMGetOperand(each, 0)) != zli_ir_pointer_type(ir, SPACE_SHARED))
                continue;
            if (LLVMGetAlignment(each) >
                LLVMStoreSizeOfType(LLVMGetModuleDataLayout(ir->module), LLVMTypeOf(each)))
                return true;
        }
    }
    return false;
}

void zli_amdgpu_tune(builder *ir, value function) {
    if (has_packed_f32(ir) && is_worth_packing(ir, function))
        zli_run_function_passes(ir, function, "slp-vectorizer");
    graph g = zli_build_graph(ir, function);
    if (LLVMGetFunctionCallConv(function) == LLVMAMDGPUKERNELCallConv) {
        zli_amdgpu_narrow_barriers(ir, &g);
        zli_amdgpu_gather_arguments(ir, function);
    }
    // The back end has this pass too, but by then it has given each shared access an address of its own.
    if (loads_shared_words(ir, function)) zli_run_function_passes(ir, function, "dce,load-store-vectorizer");
    zli_amdgpu_shape_addresses(ir, function);
    zli_amdgpu_orient_branches(ir, &g);
    zli_amdgpu_shorten_logic(ir, function);
    zli_run_function_passes(ir, function, "dce");
}
