/* PTX computes addresses as integers, which hides from LLVM what they point into: a local array cannot move
 * to registers, and a loop's accesses do not look consecutive. This pass finds the integers that are a
 * pointer plus an offset, and rebuilds them so. */
#include "lower/ir/ir.h"
#include "lower/passes/passes.h"

enum { MAX_DEPTH = 400 };

typedef enum origin {
    PLAIN,
    ARGUMENT, // From a 64-bit argument. It may be no pointer, but to LLVM it could point anywhere, so no
              // harm.
    POINTER,  // One pointer plus an offset.
    MIXED,    // Made from pointers in some other way.
} origin;

typedef struct recovery {
    builder *ir;
    zli_map *origins, *pointers;
} recovery;

static LLVMOpcode opcode_of(value x) {
    if (LLVMIsAInstruction(x)) return LLVMGetInstructionOpcode(x);
    return LLVMIsAConstantExpr(x) ? LLVMGetConstOpcode(x) : LLVMRet;
}

static origin derive(const recovery *r, value x);

static origin origin_of(const recovery *r, value x) {
    return LLVMIsAConstantExpr(x) ? derive(r, x) : (origin)zli_recall(r->origins, x);
}

static uint64_t alignment_of(value x, int depth) {
    uint64_t number;
    if (LLVMIsAAllocaInst(x)) return LLVMGetAlignment(x);
    if (ir_is_constant(x, &number)) return number ? number & -number : 1ULL << 32;
    LLVMOpcode opcode = opcode_of(x);
    if (depth > 8) return 1;
    if (opcode == LLVMAdd)
        return zli_min(alignment_of(LLVMGetOperand(x, 0), depth + 1),
                       alignment_of(LLVMGetOperand(x, 1), depth + 1));
    bool keeps = opcode == LLVMPtrToInt || opcode == LLVMIntToPtr || opcode == LLVMAddrSpaceCast ||
                 opcode == LLVMZExt || opcode == LLVMTrunc;
    return keeps ? alignment_of(LLVMGetOperand(x, 0), depth + 1) : 1;
}

// Compilers write a small offset from an aligned address as `or`.
static bool is_sum(value x) {
    uint64_t number;
    if (opcode_of(x) == LLVMOr)
        return ir_is_constant(LLVMGetOperand(x, 1), &number) &&
               number < alignment_of(LLVMGetOperand(x, 0), 0);
    return opcode_of(x) == LLVMAdd;
}

static origin of_choice(const recovery *r, value x, unsigned first) {
    origin found = PLAIN;
    bool has_number = false;
    for (unsigned i = first; i < (unsigned)LLVMGetNumOperands(x); i++) {
        value choice = LLVMGetOperand(x, i);
        found = (origin)zli_max(found, origin_of(r, choice));
        has_number |= LLVMIsAConstantInt(choice) != NULL;
    }
    return !has_number ? found : found >= POINTER ? MIXED : PLAIN;
}

static origin derive(const recovery *r, value x) {
    LLVMOpcode opcode = opcode_of(x);
    if (opcode == LLVMPtrToInt) return POINTER;
    if (opcode == LLVMLoad)
        return LLVMTypeOf(x) == r->ir->i64 && zli_ir_has_mark(r->ir, x, "invariant.load") ? ARGUMENT : PLAIN;
    if (opcode == LLVMPHI || opcode == LLVMSelect) return of_choice(r, x, opcode == LLVMSelect);
    if (opcode == LLVMICmp) return PLAIN;
    origin left = PLAIN, right = PLAIN;
    for (int i = 0; i < LLVMGetNumOperands(x); i++) {
        origin *side = i ? &right : &left;
        *side = (origin)zli_max(*side, origin_of(r, LLVMGetOperand(x, (unsigned)i)));
    }
    origin most = (origin)zli_max(left, right);
    if (most == PLAIN) return PLAIN;
    if (is_sum(x)) return left >= POINTER && right >= POINTER ? MIXED : most;
    if (opcode == LLVMSub && right < POINTER) return left;
    if ((opcode == LLVMZExt || opcode == LLVMTrunc) && left == POINTER) return POINTER;
    return most >= POINTER ? MIXED : PLAIN;
}

static void find_origins(recovery *r, value function) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH_IN_FUNCTION(each, function) {
            if (LLVMGetTypeKind(LLVMTypeOf(each)) != LLVMIntegerTypeKind) continue;
            origin now = derive(r, each);
            if (now <= origin_of(r, each)) continue;
            zli_remember(r->ir, r->origins, each, now);
            changed = true;
        }
    }
}

static unsigned pointer_bits(builder *ir, type pointer) {
    return 8 * LLVMPointerSizeForAS(LLVMGetModuleDataLayout(ir->module), LLVMGetPointerAddressSpace(pointer));
}

static value pointer_for(recovery *r, value x, type to, int depth);

static void move_after(builder *ir, value x) {
    if (LLVMIsAInstruction(x)) ir_move_after(ir, x); // What is made of constants alone goes nowhere.
}

static value rebuild_phi(recovery *r, value x, type to, int depth) {
    builder *ir = r->ir;
    ir_move_before(ir, x);
    value phi = LLVMBuildPhi(ir->at, to, "");
    zli_remember(ir, r->pointers, x, (uintptr_t)phi);
    for (unsigned i = 0; i < LLVMCountIncoming(x); i++) {
        block from = LLVMGetIncomingBlock(x, i);
        value incoming = pointer_for(r, LLVMGetIncomingValue(x, i), to, depth + 1);
        for (unsigned k = 0; k < i; k++) // The edges of a switch must agree.
            if (LLVMGetIncomingBlock(x, k) == from) incoming = LLVMGetIncomingValue(phi, k);
        LLVMAddIncoming(phi, &incoming, &from, 1);
    }
    return phi;
}

static value rebuild(recovery *r, value x, type to, int depth) {
    builder *ir = r->ir;
    LLVMOpcode opcode = opcode_of(x);
    if (opcode == LLVMPHI) return rebuild_phi(r, x, to, depth);
    value left = LLVMGetOperand(x, 0);
    if (opcode == LLVMPtrToInt) {
        bool is_same =
            LLVMGetPointerAddressSpace(LLVMTypeOf(left)) == 1 && LLVMGetPointerAddressSpace(to) == 0;
        move_after(ir, x);
        return LLVMTypeOf(left) == to || is_same ? ir_cast_pointer(ir, left, to) : NULL;
    }
    if (opcode == LLVMZExt || opcode == LLVMTrunc) return pointer_for(r, left, to, depth + 1);
    if (opcode == LLVMSelect) {
        value yes = pointer_for(r, LLVMGetOperand(x, 1), to, depth + 1),
              no = pointer_for(r, LLVMGetOperand(x, 2), to, depth + 1);
        move_after(ir, x);
        return ir_select(ir, left, yes, no);
    }
    if (opcode == LLVMLoad) return NULL;
    unsigned side = opcode != LLVMSub && origin_of(r, LLVMGetOperand(x, 1)) > origin_of(r, left);
    value base = pointer_for(r, LLVMGetOperand(x, side), to, depth + 1), offset = LLVMGetOperand(x, 1 - side);
    move_after(ir, x);
    return ir_offset(ir, base, opcode == LLVMSub ? LLVMBuildNeg(ir->at, offset, "") : offset);
}

static value pointer_for(recovery *r, value x, type to, int depth) {
    builder *ir = r->ir;
    value pointer = zli_recall_pointer(r->pointers, x);
    if (pointer && LLVMTypeOf(pointer) == to) return pointer;
    origin from = origin_of(r, x);
    bool is_wide_enough = LLVMGetIntTypeWidth(LLVMTypeOf(x)) >= pointer_bits(ir, to);
    bool can_rebuild = from == POINTER || (from == ARGUMENT && LLVMGetPointerAddressSpace(to) <= 1);
    bool is_first = !pointer;
    pointer =
        is_first && can_rebuild && is_wide_enough && depth < MAX_DEPTH ? rebuild(r, x, to, depth) : NULL;
    if (!pointer) {
        if (LLVMIsAArgument(x))
            ir_move_before(ir, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(LLVMGetParamParent(x))));
        move_after(ir, x);
        pointer = ir_to_pointer(ir, x, to);
    }
    if (is_first) zli_remember(ir, r->pointers, x, (uintptr_t)pointer);
    return pointer;
}

// Tells whether the function has variables on the stack.
static bool recover_in(builder *ir, value function) {
    recovery r = {ir, zli_new_map(ir), zli_new_map(ir)};
    find_origins(&r, function);
    value *casts = NULL;
    size_t count = 0;
    bool has_variables = false;
    EACH_IN_FUNCTION(each, function) {
        has_variables |= LLVMIsAAllocaInst(each) != NULL;
        origin from = LLVMIsAIntToPtrInst(each) ? origin_of(&r, LLVMGetOperand(each, 0)) : PLAIN;
        if (from == POINTER || from == ARGUMENT) APPEND(ir, casts, count, each);
    }
    value *pointers = zli_allocate(ir, count, sizeof(value));
    for (size_t i = 0; i < count; i++)
        pointers[i] = pointer_for(&r, LLVMGetOperand(casts[i], 0), LLVMTypeOf(casts[i]), 0);
    // One cast's replacement may be another cast, which has then been replaced or is about to be.
    zli_map *replaced = zli_new_map(ir);
    for (size_t i = 0; i < count; i++) {
        for (value next; (next = zli_recall_pointer(replaced, pointers[i]));) pointers[i] = next;
        if (pointers[i] == casts[i]) continue;
        LLVMReplaceAllUsesWith(casts[i], pointers[i]);
        zli_remember(ir, replaced, casts[i], (uintptr_t)pointers[i]);
    }
    return has_variables;
}

// Unoptimised PTX keeps pointers in its local frame, so a second round finds what the first set free.
void zli_recover_pointers(builder *ir) {
    EACH_FUNCTION(each, ir->module) zli_shorten_blocks(ir, each);
    zli_run_passes(ir, "function(unreachableblockelim,sroa)");
    for (int round = 0; round < 2; round++) {
        bool has_variables = false;
        EACH_FUNCTION(each, ir->module) has_variables |= !LLVMIsDeclaration(each) && recover_in(ir, each);
        if (!has_variables) return;
        zli_run_passes(ir, "function(adce,sroa)");
    }
}
