/* The stack pointer, s32, counts one lane's bytes on chips with flat scratch, and the whole wave's on the
 * rest. LLVM 22 takes it for a lane's in a dynamic alloca and for the wave's in stacksave and stackrestore,
 * on every chip. So on each chip one of the two is wrong. */
#include "lower/ir/ir.h"
#include "lower/targets/amdgpu/amdgpu.h"

static value saved_address(builder *ir, type pointer) {
    return ir_from_pointer(ir, zli_ir_intrinsic(ir, "llvm.stacksave", TYPES(pointer), NO_VALUES), ir->i32);
}

static void mend_alloca(builder *ir, value variable) {
    int64_t last = LLVMGetAlignment(variable) - 1;
    value address =
        ir_and(ir, ir_add(ir, saved_address(ir, LLVMTypeOf(variable)), ir_i32(ir, last)), ir_i32(ir, ~last));
    LLVMReplaceAllUsesWith(variable, ir_to_pointer(ir, address, LLVMTypeOf(variable)));
    ir_move_after(ir, variable);
    zli_ir_assembly(ir, "", "v", false, ir->none, VALUES(variable)); // So that it is still made.
}

// Where nothing moves the pointer, a kernel may not even have set it, and its low bits do not matter.
static void mend_save(builder *ir, value call, bool moves) {
    value address =
        moves ? zli_ir_assembly(ir, "s_mov_b32 $0, s32", "=s,~{s32},~{memory}", false, ir->i32, NO_VALUES)
              : ir_mul(ir, saved_address(ir, LLVMTypeOf(call)), ir_i32(ir, ir->processor.wave_size));
    ir_replace(call, ir_to_pointer(ir, address, LLVMTypeOf(call)));
}

static void mend_restore(builder *ir, value call, bool moves) {
    if (moves) {
        value address = ir_call(ir, "llvm.amdgcn.readfirstlane",
                                VALUES(ir_from_pointer(ir, LLVMGetOperand(call, 0), ir->i32)));
        zli_ir_assembly(ir, "s_mov_b32 s32, $0", "s,~{s32},~{memory}", false, ir->none, VALUES(address));
    }
    ir_replace(call, NULL);
}

void zli_amdgpu_mend_stack(builder *ir, value function) {
    if (zli_amdgpu_is_kernel(function) && ir_has_any(function, ir_is_alloca))
        zli_amdgpu_keep_on_stack(ir, function);
    bool has_flat_scratch = chip_has(ir, CHIP_FLAT_SCRATCH), moves = false;
    value *found = NULL;
    size_t count = 0;
    EACH_IN_FUNCTION(each, function) {
        moves |= ir_grows_stack(each);
        if (has_flat_scratch ? ir_calls(each, "llvm.stack") : ir_grows_stack(each))
            APPEND(ir, found, count, each);
    }
    for (size_t i = 0; i < count; i++) {
        ir_move_before(ir, found[i]);
        if (!has_flat_scratch)
            mend_alloca(ir, found[i]);
        else if (ir_calls(found[i], "llvm.stacksave"))
            mend_save(ir, found[i], moves);
        else
            mend_restore(ir, found[i], moves);
    }
}

static const char FIXED_BYTES[] = "zl.fixed_stack_bytes";

// The stack grows up from 0.
value zli_amdgpu_stack_used(builder *ir) {
    value top = saved_address(ir, zli_ir_pointer_type(ir, SPACE_LOCAL));
    value fixed = zli_ir_call(ir, FIXED_BYTES, ir->i32, NO_VALUES);
    return ir_call(ir, "llvm.usub.sat", VALUES(top, fixed));
}

// Variables whose life starts later may share their place, so only the others are sure to take room.
static uint64_t sure_bytes(builder *ir, value variable) {
    if (!LLVMIsAAllocaInst(variable) || ir_grows_stack(variable)) return 0;
    EACH_USE(use, variable)
        if (ir_calls(LLVMGetUser(use), "llvm.lifetime.start") &&
            LLVMGetInstructionParent(LLVMGetUser(use)) != LLVMGetInstructionParent(variable))
            return 0;
    return ir_bytes_of(ir, LLVMGetAllocatedType(variable));
}

void zli_amdgpu_settle_stack(builder *ir) {
    value asked = LLVMGetNamedFunction(ir->module, FIXED_BYTES);
    if (!asked || !ir->kernel) return;
    uint64_t bytes = 0;
    EACH_INSTRUCTION(each, LLVMGetEntryBasicBlock(LLVMGetNamedFunction(ir->module, ir->kernel->name)))
        bytes += sure_bytes(ir, each);
    for (LLVMUseRef use; (use = LLVMGetFirstUse(asked));)
        ir_replace(LLVMGetUser(use), ir_i32(ir, (int64_t)bytes));
    LLVMDeleteFunction(asked);
}
