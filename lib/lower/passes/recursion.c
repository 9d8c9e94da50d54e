/* Functions that call each other and can wait become one function with a loop and an array of frames. That
 * can be inlined, and cut like any other code. Each function turns into a wrapper that fills a record with
 * its number and arguments, runs the merged function on it, and reads its result from it. */
#include "lower/ir/ir.h"
#include "lower/passes/cut.h"
#include "lower/passes/passes.h"
#include "lower/targets/target.h"
#include "lower/translate/failures.h"
#include "lower/translate/plan.h"

enum { MIN_DEPTH = 8, FRAME_ALIGNMENT = 16 };

typedef struct merger {
    builder *ir;
    value merged, record; // `record` is the merged function's parameter.
    type record_type;
    value stack, top; // The frames, and the variable that points to the current one.
    zli_map *offsets;
    uint64_t frame_bytes, alignment;
} merger;

// Field 0 of the record is the function's number. Then come each function's result and parameters.
static void describe_record(merger *m, const value *functions, size_t count, unsigned *firsts) {
    builder *ir = m->ir;
    type *fields = NULL;
    unsigned field_count = 0;
    APPEND(ir, fields, field_count, ir->i32);
    for (size_t i = 0; i < count; i++) {
        type result = LLVMGetReturnType(LLVMGlobalGetValueType(functions[i]));
        firsts[i] = field_count;
        APPEND(ir, fields, field_count, result);
        for (unsigned k = 1; k < LLVMCountParams(functions[i]); k++)
            APPEND(ir, fields, field_count, LLVMTypeOf(LLVMGetParam(functions[i], k)));
    }
    m->record_type = LLVMStructTypeInContext(ir->context, fields, field_count, false);
}

static value field(const merger *m, value record, unsigned index) {
    return LLVMBuildStructGEP2(m->ir->at, m->record_type, record, index, "");
}

// `call` is the call that this replaces, or the wrapper whose parameters are passed on.
static value call_merged(const merger *m, value record, size_t number, unsigned first, value call) {
    builder *ir = m->ir;
    bool is_wrapper = LLVMIsAFunction(call);
    ir_store(ir, ir_i32(ir, (int64_t)number), field(m, record, 0));
    for (unsigned k = 1; k < (is_wrapper ? LLVMCountParams(call) : LLVMGetNumArgOperands(call)); k++)
        ir_store(ir, is_wrapper ? LLVMGetParam(call, k) : LLVMGetOperand(call, k),
                 field(m, record, first + k));
    ir_call_function(ir, m->merged, VALUES(ir->thread, record));
    return ir_load(ir, LLVMStructGetTypeAtIndex(m->record_type, first), field(m, record, first));
}

static void take_body(merger *m, value function, unsigned first, value choice, size_t number) {
    builder *ir = m->ir;
    zli_isolate_entry(ir, function);
    block entry = LLVMGetEntryBasicBlock(function);
    EACH_BLOCK(each, function) {
        value end = LLVMGetBasicBlockTerminator(each);
        if (!LLVMIsAReturnInst(end)) continue;
        ir_move_before(ir, end);
        ir_store(ir, LLVMGetOperand(end, 0), field(m, m->record, first));
        LLVMBuildRetVoid(ir->at);
        ir_replace(end, NULL);
    }
    zli_move_blocks(function, m->merged);
    LLVMAddCase(choice, ir_i32(ir, (int64_t)number), entry);
    ir_move_before(ir, choice);
    EACH_REMOVABLE(each, entry)
        if (LLVMIsAAllocaInst(each)) ir_bring(ir, each);
    ir_move_before(ir, LLVMGetBasicBlockTerminator(entry));
    LLVMReplaceAllUsesWith(LLVMGetFirstParam(function), ir->thread);
    for (unsigned k = 1; k < LLVMCountParams(function); k++) {
        value parameter = LLVMGetParam(function, k);
        LLVMReplaceAllUsesWith(parameter, ir_load(ir, LLVMTypeOf(parameter), field(m, m->record, first + k)));
    }
}

static uint64_t add_to_frame(merger *m, type of, uint64_t alignment) {
    uint64_t offset = zli_align(m->frame_bytes, alignment);
    m->frame_bytes = offset + ir_bytes_of(m->ir, of);
    m->alignment = zli_max(m->alignment, alignment);
    return offset;
}

static value in_frame(const merger *m, uint64_t offset) {
    return ir_offset(m->ir, ir_load(m->ir, LLVMTypeOf(m->record), m->top), ir_i32(m->ir, (int64_t)offset));
}

static value keep_in_frame(builder *ir, value x, void *user) {
    merger *m = user;
    unsigned alignment = LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(ir->module), LLVMTypeOf(x));
    if (!zli_recall(m->offsets, x))
        zli_remember(ir, m->offsets, x, 1 + add_to_frame(m, LLVMTypeOf(x), alignment));
    return in_frame(m, zli_recall(m->offsets, x) - 1);
}

static void move_variables_to_frame(merger *m, block start) {
    builder *ir = m->ir;
    EACH_REMOVABLE(each, LLVMGetEntryBasicBlock(m->merged)) {
        if (!LLVMIsAAllocaInst(each) || each == m->top) continue;
        ir_move_before(ir, LLVMGetFirstInstruction(start));
        ir_replace(each, in_frame(m, add_to_frame(m, LLVMGetAllocatedType(each), LLVMGetAlignment(each))));
    }
}

static value move_top(const merger *m, int64_t frames) {
    value moved = in_frame(m, (uint64_t)frames * m->frame_bytes);
    ir_store(m->ir, moved, m->top);
    return moved;
}

// After an overflow the outermost call returns as one whose thread has ended.
static block build_push(const merger *m, block start, uint64_t depth, const unsigned *firsts, size_t count) {
    builder *ir = m->ir;
    block push = zli_ir_block(ir), overflow = zli_ir_block(ir);
    ir_move_to(ir, push);
    value end = ir_offset(ir, m->stack, ir_i32(ir, (int64_t)(depth * m->frame_bytes)));
    ir_branch(ir, ir_eq(ir, move_top(m, 1), end), overflow, start);
    ir_move_to(ir, overflow);
    for (size_t i = 0; i < count; i++) {
        type result = LLVMStructGetTypeAtIndex(m->record_type, firsts[i]);
        value ended = LLVMBuildInsertValue(ir->at, LLVMConstNull(result), ir_bool(ir, true),
                                           LLVMCountStructElementTypes(result) - 1, "");
        ir_store(ir, ended, field(m, m->record, firsts[i]));
    }
    zli_ir_fail(ir, ZLI_FAILURE_STACK);
    return push;
}

// The first word of a frame tells which call its function is in.
static void build_loop(merger *m, block start, cut *cuts, size_t cut_count, const unsigned *firsts,
                       size_t count) {
    builder *ir = m->ir;
    m->frame_bytes = zli_align(m->frame_bytes, m->alignment);
    uint64_t depth = zli_max(ir->target->recursion_bytes / m->frame_bytes, MIN_DEPTH);
    ir_move_before(ir, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(m->merged)));
    m->stack = zli_ir_alloca(ir, LLVMArrayType2(ir->i8, depth * m->frame_bytes));
    ir->plan->local_bytes += depth * m->frame_bytes;
    LLVMSetAlignment(m->stack, (unsigned)m->alignment);
    ir_store(ir, m->stack, m->top);
    block returned = zli_ir_block(ir);
    EACH_BLOCK(each, m->merged) {
        if (each == returned || !LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(each))) continue;
        ir_reopen(ir, each);
        ir_jump(ir, returned);
    }
    ir_move_to(ir, returned);
    block pop = zli_ir_block(ir), done = zli_ir_block(ir);
    ir_branch(ir, ir_eq(ir, in_frame(m, 0), m->stack), done, pop);
    ir_move_to(ir, done);
    LLVMBuildRetVoid(ir->at);
    ir_move_to(ir, pop);
    value choice = LLVMBuildSwitch(ir->at, ir_load(ir, ir->i32, move_top(m, -1)), done, (unsigned)cut_count);
    block push = build_push(m, start, depth, firsts, count);
    for (size_t i = 0; i < cut_count; i++) {
        ir_move_before(ir, LLVMGetBasicBlockTerminator(cuts[i].before));
        ir_store(ir, ir_i32(ir, (int64_t)i), in_frame(m, 0));
        zli_redirect(cuts[i].before, push);
        LLVMAddCase(choice, ir_i32(ir, (int64_t)i), cuts[i].after);
    }
}

static void turn_calls_into_jumps(merger *m, const value *functions, const unsigned *firsts, size_t count) {
    builder *ir = m->ir;
    block start = zli_isolate_entry(ir, m->merged);
    m->top = zli_ir_alloca(ir, LLVMTypeOf(m->record));
    move_variables_to_frame(m, start);
    cut *cuts = NULL;
    size_t cut_count = 0;
    for (size_t i = 0; i < count; i++) {
        for (LLVMUseRef use = LLVMGetFirstUse(functions[i]), next; use; use = next) {
            next = LLVMGetNextUse(use);
            value call = LLVMGetUser(use);
            if (ir_function_of(call) != m->merged) continue;
            ir_move_before(ir, call);
            ir_replace(call, call_merged(m, m->record, i, firsts[i], call));
        }
    }
    EACH_BLOCK(b, m->merged) { // In the order of the code, so that no cut splits an earlier one's `before`.
        EACH_REMOVABLE(each, b) {
            if (ir_callee(each) != m->merged) continue;
            APPEND(ir, cuts, cut_count, zli_cut_after(ir, each));
            ir_replace(each, NULL);
        }
    }
    zli_carry_across(ir, m->merged, cuts, cut_count, keep_in_frame, m);
    build_loop(m, LLVMGetSuccessor(LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(m->merged)), 0), cuts,
               cut_count, firsts, count);
}

void zli_remove_recursion(builder *ir, const value *functions, size_t count) {
    merger m = {
        .ir = ir, .offsets = zli_new_map(ir), .frame_bytes = sizeof(uint32_t), .alignment = FRAME_ALIGNMENT};
    unsigned *firsts = zli_allocate(ir, count, sizeof(unsigned));
    describe_record(&m, functions, count, firsts);
    type on_stack = LLVMPointerTypeInContext(ir->context, ir->target->alloca_address_space);
    m.merged = zli_ir_function(ir, "zl.recursion", ir->none, TYPES(ir->pointer, on_stack));
    zli_ir_attribute(ir, m.merged, "alwaysinline", NULL);
    m.record = LLVMGetParam(m.merged, 1);
    ir_begin(ir, m.merged);
    block unknown = zli_ir_block(ir);
    value choice = LLVMBuildSwitch(ir->at, ir_load(ir, ir->i32, m.record), unknown, (unsigned)count);
    ir_move_to(ir, unknown);
    LLVMBuildRetVoid(ir->at);
    for (size_t i = 0; i < count; i++) take_body(&m, functions[i], firsts[i], choice, i);
    if (!ir_has_any(m.merged, ir_grows_stack)) zli_drop_stack_checks(ir, m.merged);
    turn_calls_into_jumps(&m, functions, firsts, count);
    for (size_t i = 0; i < count; i++) {
        ir_begin(ir, functions[i]);
        LLVMBuildRet(ir->at, call_merged(&m, zli_ir_alloca(ir, m.record_type), i, firsts[i], functions[i]));
    }
}
