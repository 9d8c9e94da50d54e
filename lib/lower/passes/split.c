/* Several of LLVM's passes take time that grows with the square of a block's length, or faster: promoting
 * variables, scheduling, and allocating registers once they run out. So long blocks are split into pieces. */
#include "lower/ir/ir.h"
#include "lower/passes/cut.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"

enum { PIECE = 200 }; // Instructions.

size_t zli_count_instructions(value function) {
    size_t count = 0;
    EACH_IN_FUNCTION(each, function) count++;
    return count;
}

size_t zli_register_words(builder *ir, value instruction) {
    type element = ir_element_type(LLVMTypeOf(instruction));
    LLVMTypeKind kind = LLVMGetTypeKind(element);
    bool is_plain = kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind || element == ir->f16 ||
                    element == ir->f32 || element == ir->f64;
    if (!is_plain || element == ir->i1 || LLVMIsAAllocaInst(instruction)) return 0;
    return (ir_bytes_of(ir, LLVMTypeOf(instruction)) + 3) / 4;
}

// The back end folds a constant offset into each access.
static size_t words_kept(builder *ir, value x) {
    return ir_is_byte_offset(x) && LLVMIsAConstantInt(LLVMGetOperand(x, 1)) ? 0 : zli_register_words(ir, x);
}

// Of the values that the block itself uses.
static size_t most_live_words(builder *ir, block of) {
    size_t live = 0, most = 0;
    zli_map *used_later = zli_new_map(ir);
    for (value each = LLVMGetLastInstruction(of); each && !LLVMIsAPHINode(each);
         each = LLVMGetPreviousInstruction(each)) {
        if (zli_recall(used_later, each)) live -= words_kept(ir, each);
        for (int i = 0; i < LLVMGetNumOperands(each); i++) {
            value used = LLVMIsAInstruction(LLVMGetOperand(each, (unsigned)i));
            if (!used || zli_recall(used_later, used)) continue;
            zli_remember(ir, used_later, used, 1);
            live += words_kept(ir, used);
        }
        most = zli_max(most, live);
    }
    return most;
}

static size_t length_of(block of) {
    size_t length = 0;
    EACH_INSTRUCTION(each, of) length += !LLVMIsAPHINode(each);
    return length;
}

// The block keeps its last piece. Returns the first, and the others follow it.
static block split(builder *ir, block whole) {
    block first = NULL;
    size_t run = 0;
    value start = LLVMGetFirstInstruction(whole);
    EACH_INSTRUCTION(each, whole)
        if (LLVMIsAPHINode(each) || LLVMIsAAllocaInst(each))
            start = each; // These must stay in the first piece.
    for (value each = start, next; (next = LLVMGetNextInstruction(each)); each = next) {
        if (++run % PIECE) continue;
        block piece = zli_cut_after(ir, each).before;
        if (!first) first = piece;
    }
    return first ? first : whole;
}

void zli_shorten_blocks(builder *ir, value function) {
    EACH_BLOCK(each, function)
        if (length_of(each) > 20 * (size_t)PIECE) split(ir, each);
}

static bool is_only_used_elsewhere(value x) {
    EACH_USE(use, x) {
        value user = LLVMGetUser(use);
        if (LLVMGetInstructionParent(user) == LLVMGetInstructionParent(x) && !LLVMIsAPHINode(user))
            return false;
    }
    return LLVMGetFirstUse(x);
}

// The back end merges no block whose address is taken, and sinks no instruction that its own block uses.
static void keep_apart(builder *ir, block piece) {
    LLVMBlockAddress(LLVMGetBasicBlockParent(piece), LLVMGetNextBasicBlock(piece));
    EACH_REMOVABLE(each, piece) {
        if (LLVMIsAPHINode(each) || !words_kept(ir, each) || !is_only_used_elsewhere(each)) continue;
        ir_move_after(ir, each);
        ir_call_plain(ir, "llvm.fake.use", VALUES(each));
    }
    if (!ir->target->scheduling_barrier) return;
    // The pieces are joined after all once they have their registers, and there they are scheduled again.
    ir_move_before(ir, LLVMGetBasicBlockTerminator(piece));
    ir->target->scheduling_barrier(ir);
}

void zli_split_crowded_blocks(builder *ir, value function, size_t words) {
    EACH_BLOCK(each, function) {
        if (length_of(each) <= 2 * (size_t)PIECE || most_live_words(ir, each) < words) continue;
        for (block piece = split(ir, each); piece != each; piece = LLVMGetNextBasicBlock(piece))
            keep_apart(ir, piece);
    }
}
