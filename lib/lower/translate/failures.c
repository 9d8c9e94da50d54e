#include "lower/translate/failures.h"

#include "lower/ir/ir.h"
#include "lower/targets/target.h"
#include "lower/translate/function.h"

void zli_need(builder *ir, uint32_t needs, const char *what) {
    ir->entry.needs |= needs | ZLI_NEEDS_STATE;
    if (!ir->standalone) return;
    ir->hint = "save it as zl's own code (--emit code), which zl launches";
    zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "%s needs zl at run time, so this code cannot stand alone", what);
}

// The source file and line to report for the current instruction.
static zli_location current_location(builder *ir) {
    const zli_function *function = ir->function ? ir->function : ir->kernel;
    const zli_instruction *instruction = ir->instruction;
    if (instruction && instruction->location && function->locations[instruction->location - 1].file)
        return function->locations[instruction->location - 1];
    zli_place place =
        zli_source_place(function->source, instruction ? instruction->offset : function->offset);
    return (zli_location){.file = place.file, .line = place.line};
}

void zli_ir_exit(builder *ir) {
    if (ir->translation)
        ir_jump(ir, ir->translation->exited);
    else
        LLVMBuildRetVoid(ir->at); // The kernel's body, with its callees inlined.
}

void zli_ir_report(builder *ir, zli_failure_kind kind) {
    if (ir->standalone) {
        ir_call_plain(ir, "llvm.trap", NO_VALUES);
    } else {
        zli_need(ir, ZLI_NEEDS_FAILURE, "a failure");
        zli_location at = current_location(ir);
        zli_ir_call(ir, "zli_failure_report", ir->none,
                    VALUES(ir->thread, ir_i32(ir, kind), zli_ir_string(ir, at.file), ir_i32(ir, at.line)));
    }
}

void zli_ir_fail(builder *ir, zli_failure_kind kind) {
    zli_ir_report(ir, kind);
    zli_ir_exit(ir);
}

void zli_ir_check_stack(builder *ir, value bytes) {
    if (ir->standalone) return;
    block after = zli_ir_if(ir, zli_ir_is_stack_full(ir, bytes));
    zli_ir_fail(ir, ZLI_FAILURE_STACK);
    zli_ir_end_if(ir, after);
}
