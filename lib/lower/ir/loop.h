// A loop that runs at least once, and its loop-carried values.
#ifndef ZLI_LOOP_H
#define ZLI_LOOP_H

#include "lower/ir/ir.h"

typedef struct ir_loop {
    block head;
    value carried[2];
    unsigned count;
} ir_loop;

static inline ir_loop ir_begin_loop(builder *ir, value *first, unsigned count) {
    block before = ir_here(ir);
    ir_loop loop = {.head = zli_ir_block(ir), .count = count};
    ir_jump(ir, loop.head);
    ir_move_to(ir, loop.head);
    for (unsigned i = 0; i < count; i++) {
        loop.carried[i] = LLVMBuildPhi(ir->at, LLVMTypeOf(first[i]), "");
        LLVMAddIncoming(loop.carried[i], &first[i], &before, 1);
    }
    return loop;
}

/// Ends the body, and continues after the loop.
static inline void ir_repeat_while(builder *ir, const ir_loop *loop, value condition, value *next) {
    block last = ir_here(ir);
    block after = zli_ir_block(ir);
    for (unsigned i = 0; i < loop->count; i++) LLVMAddIncoming(loop->carried[i], &next[i], &last, 1);
    ir_branch(ir, condition, loop->head, after);
    ir_move_to(ir, after);
}

#endif
