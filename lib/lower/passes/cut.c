#include "lower/passes/cut.h"

#include "lower/ir/ir.h"
#include "lower/ir/primitives.h"

enum { MAX_RECOMPUTED = 16 };

block zli_isolate_entry(builder *ir, value function) {
    block start = LLVMGetEntryBasicBlock(function);
    ir_move_to(ir, LLVMInsertBasicBlockInContext(ir->context, start, ""));
    EACH_REMOVABLE(each, start)
        if (LLVMIsAAllocaInst(each) && LLVMIsAConstantInt(LLVMGetOperand(each, 0))) ir_bring(ir, each);
    ir_jump(ir, start);
    return start;
}

// The C API cannot change which block a phi names, so it is the head that moves to a new block.
cut zli_cut_after(builder *ir, value instruction) {
    cut made = {.after = LLVMGetInstructionParent(instruction)};
    made.before = LLVMInsertBasicBlockInContext(ir->context, made.after, "");
    for (LLVMUseRef use; (use = LLVMGetFirstUse(LLVMBasicBlockAsValue(made.after)));) {
        value branch = LLVMGetUser(use);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            if (LLVMGetSuccessor(branch, i) == made.after) LLVMSetSuccessor(branch, i, made.before);
    }
    ir_move_to(ir, made.before);
    for (value each = NULL; each != instruction;) {
        each = LLVMGetFirstInstruction(made.after);
        ir_bring(ir, each);
    }
    ir_jump(ir, made.after);
    return made;
}

void zli_move_blocks(value from, value to) {
    for (block each; (each = LLVMGetFirstBasicBlock(from));) {
        LLVMRemoveBasicBlockFromParent(each);
        LLVMAppendExistingBasicBlock(to, each);
    }
}

static bool lasts_throughout(value x) {
    if (!LLVMIsAInstruction(x)) return true;
    return LLVMGetInstructionParent(x) == LLVMGetEntryBasicBlock(ir_function_of(x));
}

// Ids and arguments, and short sums of them.  These cost less to compute again than to keep.
static bool can_recompute(builder *ir, value x, int *budget) {
    if (lasts_throughout(x)) return true;
    primitive called = zli_primitive_of(x);
    if (called) return called <= PRIMITIVE_POINTER;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    bool is_cheap = LLVMIsACastInst(x) || opcode == LLVMGetElementPtr || opcode == LLVMICmp ||
                    opcode == LLVMSelect || opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul ||
                    (opcode >= LLVMShl && opcode <= LLVMXor);
    if (opcode == LLVMLoad)
        is_cheap = zli_primitive_of(ir_base_of(LLVMGetOperand(x, 0))) == PRIMITIVE_POINTER &&
                   zli_ir_has_mark(ir, x, "invariant.load");
    if (!is_cheap || (!LLVMIsACastInst(x) && --*budget < 0)) return false;
    for (int i = 0; i < LLVMGetNumOperands(x); i++)
        if (!can_recompute(ir, LLVMGetOperand(x, (unsigned)i), budget)) return false;
    return true;
}

static value recompute(builder *ir, value x) {
    if (lasts_throughout(x)) return x;
    value copy = LLVMInstructionClone(x);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(x); i++)
        LLVMSetOperand(copy, i, recompute(ir, LLVMGetOperand(x, i)));
    LLVMInsertIntoBuilder(ir->at, copy);
    return copy;
}

// A variable may be wider than the bit that it holds.
static value load_variable(builder *ir, type wanted, value variable) {
    return LLVMBuildTruncOrBitCast(ir->at, ir_load(ir, LLVMGetAllocatedType(variable), variable), wanted, "");
}

static void store_variable(builder *ir, value x, value variable) {
    ir_store(ir, LLVMBuildZExtOrBitCast(ir->at, x, LLVMGetAllocatedType(variable), ""), variable);
}

static void load_for(builder *ir, value user, value x, value variable) {
    block home = LLVMGetInstructionParent(x);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user); i++) {
        if (LLVMGetOperand(user, i) != x) continue;
        bool is_phi = LLVMIsAPHINode(user);
        block where = is_phi ? LLVMGetIncomingBlock(user, i) : LLVMGetInstructionParent(user);
        if (where == home) continue;
        ir_move_before(ir, is_phi ? LLVMGetBasicBlockTerminator(where) : user);
        value loaded = load_variable(ir, LLVMTypeOf(x), variable);
        for (unsigned k = i; k < (unsigned)LLVMGetNumOperands(user); k++) // The edges of a switch must agree.
            if (LLVMGetOperand(user, k) == x && (!is_phi || LLVMGetIncomingBlock(user, k) == where))
                LLVMSetOperand(user, k, loaded);
    }
}

// The value goes through a variable, which SROA turns back into phis once the edges have changed.
static void demote(builder *ir, value x, value variable) {
    value *users = NULL;
    size_t count = 0;
    EACH_USE(use, x) APPEND(ir, users, count, LLVMGetUser(use));
    for (size_t i = 0; i < count; i++) load_for(ir, users[i], x, variable);
    ir_move_after(ir, x);
    store_variable(ir, x, variable);
}

typedef struct carrier {
    keeper *keep;
    void *user;
    zli_map *variables;
    value *values;
    size_t count;
} carrier;

static void carry(builder *ir, carrier *c, const cut *at, struct crossing crossing) {
    value x = crossing.x, variable = zli_recall_pointer(c->variables, x);
    ir_move_before(ir, LLVMGetFirstInstruction(at->after));
    if (!variable) {
        // On AMD a bit lives in a mask of lanes, and LLVM loses lanes when many cross a scheduler's loop.
        variable = zli_ir_alloca(ir, LLVMTypeOf(x) == ir->i1 && !c->keep ? ir->i32 : LLVMTypeOf(x));
        zli_remember(ir, c->variables, x, (uintptr_t)variable);
        APPEND(ir, c->values, c->count, x);
    }
    int budget = MAX_RECOMPUTED;
    if (c->keep && can_recompute(ir, x, &budget)) {
        store_variable(ir, recompute(ir, x), variable);
        return;
    }
    if (!c->keep) return;
    type kept = LLVMTypeOf(x) == ir->i1 ? ir->i8 : LLVMTypeOf(x); // Memory has no single bits.
    ir_store(ir,
             LLVMBuildTruncOrBitCast(ir->at, ir_load(ir, kept, c->keep(ir, x, c->user)), LLVMTypeOf(x), ""),
             variable);
    if (!crossing.is_fresh) return;
    ir_move_before(ir, LLVMGetBasicBlockTerminator(at->before));
    value place = c->keep(ir, x, c->user);
    ir_store(ir, LLVMBuildZExtOrBitCast(ir->at, x, kept, ""), place);
}

// Without a keeper, what can be computed again is computed once, at the start. Copies of it at each cut would
// meet in phis, and LLVM 22's structurizer has lost the value of a phi of such free casts.
static bool compute_at_start(builder *ir, value x) {
    int budget = MAX_RECOMPUTED;
    if (!LLVMGetFirstUse(x)) return true;
    if (!can_recompute(ir, x, &budget)) return false;
    ir_move_before(ir, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(ir_function_of(x))));
    LLVMReplaceAllUsesWith(x, recompute(ir, x));
    return true;
}

void zli_carry_across(builder *ir, value function, cut *cuts, size_t count, keeper *keep, void *user) {
    // A later cut in the same block has taken the head of an earlier one's `after`.
    for (size_t i = 0; i < count; i++)
        cuts[i].after = LLVMGetSuccessor(LLVMGetBasicBlockTerminator(cuts[i].before), 0);
    graph g = zli_build_graph(ir, function);
    zli_find_crossings(ir, &g, cuts, count);
    carrier c = {.keep = keep, .user = user, .variables = zli_new_map(ir)};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < cuts[i].crossing_count; k++)
            if (keep || !compute_at_start(ir, cuts[i].crossings[k].x))
                carry(ir, &c, &cuts[i], cuts[i].crossings[k]);
    for (size_t i = 0; i < c.count; i++)
        demote(ir, c.values[i], zli_recall_pointer(c.variables, c.values[i]));
}
