/* An atomic is one instruction in the usual case, and a compare-and-swap loop in two rare ones: a tiny f32
 * addend (see atomic_flush.c), and memory that may be the host's. Over PCIe most atomics silently do nothing.
 *
 * An address usually counts from one of the kernel's arguments. Each launch tells how far the GPU's own
 * memory goes on from that argument's value, and the code compares the address with that extent. So a wrong
 * guess at the argument costs only time. */
#include "lower/ir/placement.h"
#include "lower/passes/cut.h"
#include "lower/targets/amdgpu/amdgpu.h"
#include "lower/translate/instructions/floats.h"
#include "lower/translate/instructions/memory.h"

enum { MOST_STEPS = 64 };

static bool may_be_global(builder *ir, value pointer) {
    return LLVMTypeOf(pointer) == ir->pointer || LLVMTypeOf(pointer) == zli_ir_pointer_type(ir, SPACE_GLOBAL);
}

// Whether the chip has an instruction for it that LLVM takes only for the GPU's own memory.
static bool needs_own_memory(builder *ir, value update) {
    type of = LLVMTypeOf(update);
    if (!may_be_global(ir, LLVMGetOperand(update, 0))) return false;
    if (chip_has(ir, CHIP_HOST_ATOMICS) && LLVMGetAtomicSyncScopeID(update) != zli_ir_scope(ir, SCOPE_SYSTEM))
        return false;
    switch (LLVMGetAtomicRMWBinOp(update)) {
    case LLVMAtomicRMWBinOpAdd:
    case LLVMAtomicRMWBinOpXchg: return false;
    case LLVMAtomicRMWBinOpFAdd:
        if (of == ir->f32) return chip_has(ir, CHIP_F32_ATOMICS) && !zli_ir_has_mark(ir, update, ZLI_FLUSHES);
        return (of == ir->f64 || of == LLVMVectorType(ir->f16, 2)) && chip_has(ir, CHIP_F64_ATOMICS);
    default: return true;
    }
}

// 1 + the offset among the kernel's arguments from which `x` was read, or 0.
static uint32_t argument_of(builder *ir, value x) {
    if (zli_is_pointer_to(x, POINTER_STATE)) return 1 + (uint32_t)zli_state_argument_offset(ir);
    if (!LLVMIsALoadInst(x) || LLVMTypeOf(x) != ir->i64) return 0;
    uint64_t offset = 0, step;
    value at = LLVMGetOperand(x, 0);
    for (; ir_is_byte_offset(at) || LLVMIsAAddrSpaceCastInst(at); at = LLVMGetOperand(at, 0)) {
        if (LLVMIsAAddrSpaceCastInst(at)) continue;
        if (!ir_is_constant(LLVMGetOperand(at, 1), &step)) return 0;
        offset += step;
    }
    uint64_t bytes = ir->kernel->parameter_bytes;
    return zli_is_pointer_to(at, POINTER_ARGUMENTS) && offset < bytes && offset + 8 <= bytes
               ? 1 + (uint32_t)offset
               : 0;
}

// The argument that an address most likely counts from.
static uint32_t find_origin(builder *ir, value x, zli_map *seen, int *budget) {
    if (!LLVMIsAInstruction(x) || zli_recall(seen, x) || --*budget < 0) return 0;
    zli_remember(ir, seen, x, 1);
    uint32_t found = argument_of(ir, x);
    bool has_choice = LLVMIsAPHINode(x) || LLVMIsASelectInst(x) || LLVMGetInstructionOpcode(x) == LLVMAdd;
    bool passes_on = LLVMIsAGetElementPtrInst(x) || LLVMIsAIntToPtrInst(x) || LLVMIsAPtrToIntInst(x) ||
                     LLVMIsAAddrSpaceCastInst(x);
    int count = has_choice ? LLVMGetNumOperands(x) : passes_on;
    for (int i = 0; i < count && !found; i++)
        found = find_origin(ir, LLVMGetOperand(x, (unsigned)i), seen, budget);
    return found;
}

// The extent's place in the entry, or -1 if there is no room for it.
static int reserve_extent(builder *ir, uint32_t origin) {
    for (int i = 0; i < ZLI_EXTENTS; i++) {
        if (ir->entry.extents[i] && ir->entry.extents[i] != origin) continue;
        ir->entry.extents[i] = origin;
        ir->entry.needs |= ZLI_NEEDS_EXTENTS | ZLI_NEEDS_STATE;
        return i;
    }
    return -1;
}

// Whether a pointer is that argument plus offsets.
static bool counts_from(builder *ir, value pointer, uint32_t origin) {
    while (ir_is_byte_offset(pointer)) pointer = LLVMGetOperand(pointer, 0);
    while (LLVMIsAIntToPtrInst(pointer) || LLVMIsAPtrToIntInst(pointer) ||
           LLVMIsAAddrSpaceCastInst(pointer)) {
        pointer = LLVMGetOperand(pointer, 0);
        if (LLVMTypeOf(pointer) != ir->i64 && !may_be_global(ir, pointer)) return false;
    }
    return argument_of(ir, pointer) == origin;
}

// Gives the i32 that `bytes` is a multiple of, if each of its steps is 2^`shift` whole words.
static value index_of(builder *ir, value bytes, unsigned *shift) {
    uint64_t number;
    if (!LLVMIsABinaryOperator(bytes) || !ir_is_constant(LLVMGetOperand(bytes, 1), &number)) return NULL;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(bytes);
    uint64_t size = opcode == LLVMMul ? number : opcode == LLVMShl && number < 32 ? 1ULL << number : 0;
    value wide = LLVMGetOperand(bytes, 0);
    if (size < 4 || size > INT32_MAX || size & (size - 1)) return NULL;
    if (!LLVMIsASExtInst(wide) && !LLVMIsAZExtInst(wide)) return NULL;
    *shift = (unsigned)__builtin_ctzll(size / 4);
    return LLVMTypeOf(LLVMGetOperand(wide, 0)) == ir->i32 ? LLVMGetOperand(wide, 0) : NULL;
}

static value is_beyond(builder *ir, value distance, value words) {
    return ir_uge(ir, distance, ir_shl_by(ir, ir_zext(ir, words, ir->i64), 2));
}

// An array's element takes one comparison of 32 bits. A negative index is beyond any extent.
static value are_offsets_beyond(builder *ir, value pointer, value words) {
    value sum = NULL;
    uint64_t fixed = 0;
    for (; ir_is_byte_offset(pointer); pointer = LLVMGetOperand(pointer, 0)) {
        value step = ir_resize(ir, LLVMGetOperand(pointer, 1), ir->i64, true);
        if (LLVMIsAConstantInt(step))
            fixed += LLVMConstIntGetZExtValue(step);
        else
            sum = sum ? ir_add(ir, sum, step) : step;
    }
    unsigned shift = 0;
    value index = sum && fixed < INT32_MAX ? index_of(ir, sum, &shift) : NULL;
    if (!index)
        return is_beyond(ir, ir_add(ir, sum ? sum : ir_i64(ir, 0), ir_i64(ir, (int64_t)fixed)), words);
    value skipped = ir_i32(ir, (int64_t)(fixed + 3) / 4);
    words = ir_sub(ir, ir_max(ir, words, skipped, false), skipped);
    return ir_uge(ir, index, ir_lshr_by(ir, words, shift));
}

// Whether the address may lie outside the GPU's own memory. NULL if the code cannot tell.
static value is_outside(builder *ir, value pointer) {
    int budget = MOST_STEPS;
    uint32_t origin = find_origin(ir, pointer, zli_new_map(ir), &budget);
    int slot = origin ? reserve_extent(ir, origin) : -1;
    if (slot < 0) return NULL;
    value arguments =
        ir_cast_pointer(ir, zli_ir_pointer(ir, POINTER_ARGUMENTS), zli_ir_pointer_type(ir, SPACE_PARAM));
    value words =
        ir_load_constant(ir, ir->i32, arguments, zli_state_argument_offset(ir) + 8 + 4 * (size_t)slot);
    if (counts_from(ir, pointer, origin)) return are_offsets_beyond(ir, pointer, words);
    value start = ir_load_constant(ir, ir->i64, arguments, origin - 1);
    return is_beyond(ir, ir_sub(ir, ir_from_pointer(ir, pointer, ir->i64), start), words);
}

static value copy_update(builder *ir, value update) {
    value copy = LLVMInstructionClone(update);
    LLVMInsertIntoBuilder(ir->at, copy);
    return copy;
}

static value usual_update(builder *ir, value update, bool is_own_memory) {
    value pointer = LLVMGetOperand(update, 0);
    if (is_own_memory) pointer = ir_cast_pointer(ir, pointer, zli_ir_pointer_type(ir, SPACE_GLOBAL));
    value copy = copy_update(ir, update);
    LLVMSetOperand(copy, 0, pointer);
    if (is_own_memory) zli_amdgpu_promise_own_memory(ir, copy);
    return copy;
}

static value rare_update(builder *ir, value update) {
    bool flushes = zli_ir_has_mark(ir, update, ZLI_MAY_FLUSH);
    value operand = LLVMGetOperand(update, 1);
    if (flushes) operand = zli_ir_flush(ir, operand, TYPE_F32);
    value copy = copy_update(ir, update);
    LLVMSetOperand(copy, 1, operand);
    LLVMSetVolatile(copy, true); // Or the optimiser would merge it with the usual one.
    if (flushes) ir_mark(ir, copy, ZLI_FLUSHES);
    return copy;
}

// A branch that the whole wave takes is one instruction, so lanes part only if one of them is rare.
static void branch_on(builder *ir, value update, value is_rare, bool is_own_memory) {
    type mask = ir_int_type(ir, ir->processor.wave_size);
    value lanes = zli_ir_intrinsic(ir, "llvm.amdgcn.ballot", TYPES(mask), VALUES(is_rare));
    value any = ir_is_nonzero(ir, lanes);
    cut split = zli_cut_after(ir, any);
    enum { ALL_USUAL, USUAL, RARE, ARMS };
    block arms[ARMS], mixed = LLVMInsertBasicBlockInContext(ir->context, split.after, "");
    value olds[ARMS];
    for (unsigned i = 0; i < ARMS; i++) {
        arms[i] = LLVMInsertBasicBlockInContext(ir->context, split.after, "");
        ir_move_to(ir, arms[i]);
        olds[i] = i == RARE ? rare_update(ir, update) : usual_update(ir, update, is_own_memory);
        ir_jump(ir, split.after);
    }
    ir_reopen(ir, split.before);
    value weights = LLVMMDStringInContext(ir->context, "branch_weights", strlen("branch_weights"));
    zli_ir_annotate(ir, LLVMBuildCondBr(ir->at, any, mixed, arms[ALL_USUAL]), "prof",
                    VALUES(weights, ir_i32(ir, 1), ir_i32(ir, 2000)));
    ir_move_to(ir, mixed);
    ir_branch(ir, ir_call(ir, "llvm.amdgcn.inverse.ballot", VALUES(lanes)), arms[RARE], arms[USUAL]);
    ir_move_before(ir, update);
    value old = LLVMBuildPhi(ir->at, LLVMTypeOf(update), "");
    LLVMAddIncoming(old, olds, arms, ARMS);
    ir_replace(update, old);
}

static void guard(builder *ir, value update, bool has_extents) {
    ir_move_before(ir, update);
    value outside =
        has_extents && needs_own_memory(ir, update) ? is_outside(ir, LLVMGetOperand(update, 0)) : NULL;
    value is_rare = outside;
    if (zli_ir_has_mark(ir, update, ZLI_MAY_FLUSH)) {
        value is_tiny = zli_ir_can_show_flushing(ir, LLVMGetOperand(update, 1));
        is_rare = outside ? ir_or(ir, outside, is_tiny) : is_tiny;
    }
    if (is_rare) branch_on(ir, update, is_rare, outside != NULL);
}

void zli_amdgpu_guard_atomics(builder *ir, value function) {
    bool has_extents = function == ir->pipeline->body && !ir->standalone && !zli_is_backed(ir);
    value *updates = NULL;
    size_t count = 0;
    EACH_IN_FUNCTION(each, function)
        if (LLVMIsAAtomicRMWInst(each)) APPEND(ir, updates, count, each);
    ir->thread = LLVMGetFirstParam(function);
    for (size_t i = 0; i < count; i++) guard(ir, updates[i], has_extents);
}

void zli_amdgpu_promise_own_memory(builder *ir, value update) {
    ir_mark(ir, update, "amdgpu.no.fine.grained.memory");
    ir_mark(ir, update, "amdgpu.no.remote.memory");
}
