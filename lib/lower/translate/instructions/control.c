// Branches, and the ends of functions and threads.
#include "lower/translate/function.h"
#include "lower/translate/instructions/lowerings.h"

void zli_lower_bra(builder *ir, operands *op) {
    (void)op;
    ir_jump(ir, ir->translation->labels[ir->instruction->operands[0].index]);
}

// An index past the table is undefined in PTX. Here it takes the last label.
void zli_lower_brx(builder *ir, operands *op) {
    (void)op;
    const zli_operand *table = &ir->instruction->operands[1];
    const block *labels = ir->translation->labels;
    value index = zli_read_operand(ir, &ir->instruction->operands[0]);
    uint32_t last = table->index - 1;
    value choice = LLVMBuildSwitch(ir->at, index, labels[table->elements[last].index], last);
    for (uint32_t i = 0; i < last; i++)
        LLVMAddCase(choice, ir_int_as(index, i), labels[table->elements[i].index]);
}

void zli_lower_ret(builder *ir, operands *op) {
    (void)op;
    ir_jump(ir, ir->translation->returned);
}

void zli_lower_exit(builder *ir, operands *op) {
    (void)op;
    zli_ir_exit(ir);
}

void zli_lower_trap(builder *ir, operands *op) {
    (void)op;
    if (ir->entry.needs & ZLI_NEEDS_GRID_SYNC) {
        value runtime = zli_ir_pointer(ir, POINTER_RUNTIME);
        block after = zli_ir_if(
            ir, ir_is_zero(ir, ir_load_constant(ir, ir->i64, runtime, offsetof(zli_runtime, grid_sync))));
        zli_ir_fail(ir, ZLI_FAILURE_NO_GRID);
        zli_ir_end_if(ir, after);
    }
    zli_ir_fail(ir, ZLI_FAILURE_TRAP);
}

void zli_lower_nanosleep(builder *ir, operands *op) { zli_ir_sleep(ir, op->a); }
