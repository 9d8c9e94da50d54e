// Walks a function's instructions: labels, guards, and each row's operands and lowering.
#include "lower/translate/function.h"

#include "lower/ir/lines.h"
#include "lower/translate/instructions/cluster.h"
#include "lower/translate/instructions/lowerings.h"

enum { LARGEST_VALUE_BYTES = 64 };

lowering *zli_lowering_of(const zli_instruction *instruction) {
    static lowering *const table[] = {
#define OP(pattern, types, shape, function) function,
#include "parser/instructions.def"
#undef OP
    };
    return table[instruction->mnemonic->form];
}

type zli_passed_type(builder *ir, const zli_variable *variable) {
    uint64_t size = variable->size;
    if (variable->type == TYPE_PRED) return ir->i1;
    if (size && (size <= 8 || variable->space == SPACE_REG || variable->type == TYPE_B128))
        return ir_int_type(ir, 8 * (unsigned)size);
    if (!size || size > LARGEST_VALUE_BYTES || size % 4) return NULL;
    return size % 8 ? LLVMArrayType2(ir->i32, size / 4) : LLVMArrayType2(ir->i64, size / 8);
}

// It returns a struct of the results that are passed by value, and then whether the thread has ended.
static void declare_function(builder *ir, planned_function *planned) {
    const zli_function *ptx = planned->ptx;
    uint32_t count = ptx->is_kernel ? 0 : ptx->result_count + ptx->parameter_count;
    type *parameters = zli_allocate(ir, count + 2, sizeof(type)),
         *results = zli_allocate(ir, count + 1, sizeof(type));
    unsigned parameter_count = 0, result_count = 0;
    parameters[parameter_count++] = ir->pointer;
    for (uint32_t i = 0; i < count; i++) {
        type passed = zli_passed_type(ir, &ptx->variables[i]);
        if (passed && i < ptx->result_count)
            results[result_count++] = passed;
        else
            parameters[parameter_count++] = passed ? passed : zli_ir_pointer_type(ir, SPACE_LOCAL);
    }
    if (ir->plan->thread_bytes && !ptx->is_kernel)
        parameters[parameter_count++] = zli_ir_pointer_type(ir, SPACE_LOCAL);
    if (planned->may_exit && !ptx->is_kernel) results[result_count++] = ir->i1;
    type result =
        result_count ? LLVMStructTypeInContext(ir->context, results, result_count, false) : ir->none;
    const char *name = zli_format(ir, ptx->is_kernel ? "%s.thread" : "%s.func", ptx->name);
    planned->function = zli_ir_function(ir, name, result, parameters, parameter_count);
}

bool zli_is_ptx_function(value function) {
    const char *ending = strrchr(ir_name(function), '.');
    return ending && strcmp(ending, ".func") == 0;
}

static zli_operand register_of(const zli_function *ptx, const zli_variable *variable) {
    return (zli_operand){
        .kind = OPERAND_REGISTER, .type = ptx->registers[variable->reg].type, .index = variable->reg};
}

static void receive_parameters(builder *ir) {
    const zli_function *ptx = ir->function;
    value parameter = ir->thread;
    for (uint32_t i = 0; i < ptx->result_count + ptx->parameter_count; i++) {
        const zli_variable *variable = &ptx->variables[i];
        type passed = zli_passed_type(ir, variable);
        if (passed && i < ptx->result_count) continue;
        parameter = LLVMGetNextParam(parameter);
        if (!passed) {
            ir->translation->variables[i] = parameter;
        } else if (variable->space == SPACE_REG) {
            zli_operand reg = register_of(ptx, variable);
            zli_write_operand(ir, &reg, parameter);
        } else {
            LLVMSetAlignment(ir_store(ir, parameter, zli_local_variable(ir, i)), variable->alignment);
        }
    }
}

static value read_result(builder *ir, uint32_t index, type passed) {
    const zli_variable *variable = &ir->function->variables[index];
    if (variable->space == SPACE_REG) {
        zli_operand reg = register_of(ir->function, variable);
        return ir_as_int(ir, zli_read_operand(ir, &reg));
    }
    value result = ir_load(ir, passed, zli_local_variable(ir, index));
    LLVMSetAlignment(result, variable->alignment);
    return result;
}

static void leave(builder *ir, block from, bool exited) {
    ir_move_to(ir, from);
    ir->translation->segment++;
    type result = LLVMGetReturnType(LLVMGlobalGetValueType(ir->translation->planned->function));
    if (result == ir->none) {
        LLVMBuildRetVoid(ir->at);
        return;
    }
    value results = LLVMConstNull(result);
    unsigned count = 0;
    for (uint32_t i = 0; i < ir->function->result_count; i++) {
        type passed = zli_passed_type(ir, &ir->function->variables[i]);
        if (passed && !exited)
            results = LLVMBuildInsertValue(ir->at, results, read_result(ir, i, passed), count, "");
        count += passed != NULL;
    }
    if (exited) results = LLVMBuildInsertValue(ir->at, results, ir_bool(ir, true), count, "");
    LLVMBuildRet(ir->at, results);
}

static void load_sources(builder *ir, const zli_instruction *instruction, operands *op) {
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const zli_operand *operand = &instruction->operands[i];
        if (operand->kind == OPERAND_NONE || operand->role == ROLE_IGNORED) continue;
        op->written[operand->role] = operand;
        if (operand->flags & OPERAND_IS_ADDRESS) {
            if (operand->kind == OPERAND_LIST)
                continue; // A texture's or a tensor's, whose lowering reads the parts.
            zli_space space;
            op->values[operand->role] = zli_read_address(ir, operand, &space);
            if (operand->role == ROLE_A) op->space = space;
        } else if (operand->role >= ROLE_A) {
            op->values[operand->role] = zli_read_operand(ir, operand);
        }
    }
}

static void translate_instruction(builder *ir, const zli_instruction *instruction, void *unused) {
    (void)unused;
    const zli_mnemonic *mnemonic = instruction->mnemonic;
    operands op = {.mnemonic = mnemonic, .type = mnemonic->types[0], .space = mnemonic->space};
    lowering *lower = zli_lowering_of(instruction);
    bool reads_its_own = lower == zli_lower_call || lower == zli_lower_bra || lower == zli_lower_brx;
    if (!reads_its_own) load_sources(ir, instruction, &op);
    bool is_done = (ir->target->override && ir->target->override(ir, &op)) || zli_lower_unflushed(ir, &op);
    if (!is_done) lower(ir, &op);
    for (zli_role role = ROLE_D; role < ROLE_A; role++) {
        const zli_operand *result = op.written[role];
        if (!result || result->kind == OPERAND_SINK || (result->flags & OPERAND_IS_ADDRESS)) continue;
        if (!op.values[role])
            zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "zl does not support this form of %s", mnemonic->text);
        zli_write_operand(ir, result, op.values[role]);
    }
}

static void lower_guarded(builder *ir, const zli_instruction *instruction, instruction_visitor *visit,
                          void *user) {
    ir->instruction = instruction;
    zli_tag_lines(ir);
    if (LLVMGetBasicBlockTerminator(ir_here(ir))) ir_move_to(ir, zli_ir_block(ir)); // Nothing reaches it.
    if (!instruction->guard) {
        visit(ir, instruction, user);
        return;
    }
    zli_operand guard = {.kind = OPERAND_REGISTER, .type = TYPE_PRED, .index = instruction->guard - 1};
    value holds = zli_read_operand(ir, &guard);
    bool only_branches = zli_lowering_of(instruction) == zli_lower_bra;
    block then = only_branches ? ir->translation->labels[instruction->operands[0].index] : zli_ir_block(ir);
    block after = zli_ir_block(ir);
    if (instruction->guard_is_negated)
        ir_branch(ir, holds, after, then);
    else
        ir_branch(ir, holds, then, after);
    if (!only_branches) {
        ir_move_to(ir, then);
        ir->translation->is_guarded = true;
        visit(ir, instruction, user);
        ir->translation->is_guarded = false;
    }
    zli_ir_end_if(ir, after);
}

void zli_walk_body(builder *ir, instruction_visitor *visit, void *user) {
    const zli_function *ptx = ir->function;
    translation *t = ir->translation;
    block *starts = zli_allocate(ir, ptx->instruction_count + 1, sizeof(block));
    for (uint32_t i = 0; i < ptx->label_count; i++) {
        block *start = &starts[ptx->labels[i].instruction];
        if (!*start) *start = zli_ir_block(ir);
        t->labels[i] = *start;
    }
    for (uint32_t i = 0; i <= ptx->instruction_count; i++) {
        if (starts[i]) {
            LLVMMoveBasicBlockAfter(starts[i], LLVMGetLastBasicBlock(t->planned->function));
            zli_ir_end_if(ir, starts[i]);
            t->segment++;
        }
        if (i < ptx->instruction_count) lower_guarded(ir, &ptx->instructions[i], visit, user);
    }
    ir->instruction = NULL;
    LLVMMoveBasicBlockAfter(t->returned, LLVMGetLastBasicBlock(t->planned->function));
    zli_ir_end_if(ir, t->returned);
}

static value thread_storage(builder *ir, const planned_function *planned) {
    if (!planned->ptx->is_kernel) return LLVMGetLastParam(planned->function);
    value storage = zli_ir_alloca(ir, LLVMArrayType2(ir->i8, ir->plan->thread_bytes));
    LLVMSetAlignment(storage, ir->plan->thread_alignment);
    ir_store(ir, ir_i32(ir, 0), storage);
    return ir_cast_pointer(ir, storage, zli_ir_pointer_type(ir, SPACE_LOCAL));
}

void zli_begin_function(builder *ir, planned_function *planned) {
    const zli_function *ptx = ir->function = planned->ptx;
    ir_begin(ir, planned->function);
    translation *t = ir->translation = zli_allocate(ir, 1, sizeof *t);
    *t = (translation){.planned = planned,
                       .registers = zli_allocate(ir, ptx->register_count, sizeof *t->registers),
                       .variables = zli_allocate(ir, ptx->variable_count, sizeof(value)),
                       .labels = zli_allocate(ir, ptx->label_count, sizeof(block)),
                       .returned = zli_ir_block(ir),
                       .segment = 1};
    t->exited = planned->may_exit && !ptx->is_kernel ? zli_ir_block(ir) : t->returned;
    zli_survey_registers(ir);
    zli_tag_lines(ir);
    zli_plan_contractions(ir);
}

static void translate_function(builder *ir, planned_function *planned) {
    zli_begin_function(ir, planned);
    const zli_function *ptx = planned->ptx;
    translation *t = ir->translation;
    zli_state_float_mode(ir, planned->function);
    ir->translation->carry = zli_ir_alloca(ir, ir->i1);
    ir_store(ir, ir_bool(ir, false), ir->translation->carry);
    if (ir->plan->thread_bytes) t->thread_storage = thread_storage(ir, planned);
    if (!ptx->is_kernel) receive_parameters(ir);
    if (planned->cycle) zli_ir_check_stack(ir, ir_i32(ir, 0));
    if (ptx->is_kernel) zli_ir_start_cluster_barrier(ir);
    zli_walk_body(ir, translate_instruction, NULL);
    if (ptx->is_kernel) zli_ir_end_cluster_barrier(ir);
    leave(ir, ir_here(ir), false);
    if (t->exited != t->returned) leave(ir, t->exited, true);
    ir->function = NULL;
    ir->translation = NULL;
    zli_tag_lines(ir);
}

void zli_translate(builder *ir) {
    zli_choose_float_mode(ir);
    for (size_t i = 0; i < ir->plan->function_count; i++) declare_function(ir, &ir->plan->functions[i]);
    for (size_t i = 0; i < ir->plan->function_count; i++) translate_function(ir, &ir->plan->functions[i]);
}
