// Time, from the steady counter. The shader's own cycle counter has too few bits on some chips.
#include "lower/ir/ir.h"
#include "lower/passes/cut.h"
#include "lower/targets/amdgpu/amdgpu.h"

// For code that stands alone: most chips count at 100 MHz.
enum { USUAL_TICK_NANOSECONDS = 10, USUAL_TICK_CYCLES = 16 };
enum { LONGEST_SLEEP_NANOSECONDS = 1000000 }; // PTX's limit.

value zli_amdgpu_clock(builder *ir, bool nanoseconds) {
    value ticks = ir_call_plain(ir, "llvm.readsteadycounter", NO_VALUES);
    if (!(ir->entry.needs & ZLI_NEEDS_FACTS))
        return ir_mul(ir, ticks, ir_i64(ir, nanoseconds ? USUAL_TICK_NANOSECONDS : USUAL_TICK_CYCLES));
    size_t offset = nanoseconds ? offsetof(zli_runtime, facts.tick_nanoseconds)
                                : offsetof(zli_runtime, facts.tick_cycles);
    type wide = ir_int_type(ir, 128);
    value rate = ir_load_constant(ir, ir->i64, zli_ir_pointer(ir, POINTER_RUNTIME), offset);
    rate = ir_zext(ir, rate, wide);
    value product = ir_mul(ir, ir_zext(ir, ticks, wide), rate);
    return ir_trunc(ir, ir_lshr(ir, product, LLVMConstInt(wide, ZLI_RATE_FRACTION_BITS, false)), ir->i64);
}

static void sleep_briefly(builder *ir) { ir_call_plain(ir, "llvm.amdgcn.s.sleep", VALUES(ir_i32(ir, 1))); }

// The wave sleeps as one, for as long as its first lane asks, so the loop does not diverge.
void zli_amdgpu_sleep(builder *ir, value call) {
    value asked = ir_argument(call, 0);
    if (!(ir->entry.needs & ZLI_NEEDS_FACTS) || zli_is_brief_sleep(asked)) {
        sleep_briefly(ir);
        return;
    }
    asked = ir_call(ir, "llvm.amdgcn.readfirstlane", VALUES(asked));
    asked = ir_call(ir, "llvm.umin", VALUES(asked, ir_i32(ir, LONGEST_SLEEP_NANOSECONDS)));
    value start = ir_trunc(ir, zli_amdgpu_clock(ir, true), ir->i32);
    cut split = zli_cut_after(ir, LLVMGetPreviousInstruction(call));
    ir_reopen(ir, split.before);
    block again = zli_ir_block(ir);
    ir_jump(ir, again);
    ir_move_to(ir, again);
    sleep_briefly(ir);
    value now = ir_trunc(ir, zli_amdgpu_clock(ir, true), ir->i32);
    ir_branch(ir, ir_ult(ir, ir_sub(ir, now, start), asked), again, split.after);
    ir_move_before(ir, call);
}
