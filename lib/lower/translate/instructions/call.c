// Calls: to the module's functions, to those that zl supplies, and through pointers.
#include "lower/translate/device_runtime.h"
#include "lower/translate/instructions/lowerings.h"
#include "lower/translate/watch.h"

#include <string.h>

static const builtin builtins[] = {
    {"vprintf", "4pp", "zli_print_format", 2, ZLI_NEEDS_PRINT, false},
    {"malloc", "p8", "zli_heap_allocate", 1, ZLI_NEEDS_HEAP, false},
    {"__cuda_syscall_aligned_malloc", "p88", "zli_heap_allocate_aligned", 2, ZLI_NEEDS_HEAP, false},
    {"free", "-p", "zli_heap_free", 1, ZLI_NEEDS_HEAP, false},
    // new and delete, which clang leaves undefined when it has no CUDA headers.
    {"_Znwm", "p8", "zli_heap_allocate", 1, ZLI_NEEDS_HEAP, false},
    {"_Znam", "p8", "zli_heap_allocate", 1, ZLI_NEEDS_HEAP, false},
    {"_ZdlPv", "-p", "zli_heap_free", 1, ZLI_NEEDS_HEAP, false},
    {"_ZdaPv", "-p", "zli_heap_free", 1, ZLI_NEEDS_HEAP, false},
    {"_ZdlPvm", "-p8", "zli_heap_free", 1, ZLI_NEEDS_HEAP, false},
    {"_ZdaPvm", "-p8", "zli_heap_free", 1, ZLI_NEEDS_HEAP, false},
    {"cudaGraphSetConditional", "-p4", "zli_condition_set", 2, 0, false},
    {"__assertfail", "-pp4p8", "zli_failure_assert", 4, ZLI_NEEDS_FAILURE, true},
    {"__assert_fail", "-pp4p", "zli_failure_assert", 4, ZLI_NEEDS_FAILURE, true},
};

static unsigned struct_bytes(char kind) { return kind == 's' ? 12 : kind == 'E' ? 24 : kind == 'P' ? 32 : 0; }

static unsigned shape_bytes(char kind) {
    return struct_bytes(kind) ? struct_bytes(kind) : kind == '4' ? 4 : 8;
}

static bool has_shape(const zli_function *declared, const char *shape) {
    if (declared->result_count > (shape[0] != '-')) return false;
    shape += declared->result_count == 0; // The result may be left out.
    if (strlen(shape) != declared->result_count + declared->parameter_count) return false;
    for (size_t i = 0; shape[i]; i++)
        if (declared->variables[i].size != shape_bytes(shape[i])) return false;
    return true;
}

const builtin *zli_find_builtin(const zli_function *declared) {
    for (size_t i = 0; i < ZLI_COUNT(builtins); i++)
        if (strcmp(declared->name, builtins[i].name) == 0 && has_shape(declared, builtins[i].shape))
            return &builtins[i];
    const builtin *call = zli_find_device_call(declared->name);
    return call && has_shape(declared, call->shape) ? call : NULL;
}

static value variable_pointer(builder *ir, const zli_operand *passed) {
    if (passed->kind != OPERAND_LOCAL)
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "a parameter of this size must be passed in a .param variable");
    zli_space space;
    return ir_cast_pointer(ir, zli_ir_variable_pointer(ir, passed, &space),
                           zli_ir_pointer_type(ir, SPACE_LOCAL));
}

static bool is_parameter(builder *ir, const zli_operand *passed) {
    return passed->kind == OPERAND_LOCAL && ir->function->variables[passed->index].space == SPACE_PARAM;
}

static value read_argument(builder *ir, const zli_operand *argument, type passed) {
    if (!passed) return variable_pointer(ir, argument);
    if (!is_parameter(ir, argument) && LLVMGetTypeKind(passed) == LLVMIntegerTypeKind)
        return ir_resize(ir, ir_as_int(ir, zli_read_operand(ir, argument)), passed, false);
    zli_space space;
    value pointer = is_parameter(ir, argument) ? zli_ir_variable_pointer(ir, argument, &space)
                                               : variable_pointer(ir, argument);
    value loaded = ir_load(ir, passed, pointer);
    LLVMSetAlignment(loaded, ir->function->variables[argument->index].alignment);
    return loaded;
}

static void write_result(builder *ir, const zli_operand *result, value x) {
    if (result->kind == OPERAND_SINK) return;
    if (result->kind == OPERAND_REGISTER && LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMIntegerTypeKind) {
        zli_write_operand(ir, result, x);
        return;
    }
    value stored = ir_store(ir, x, variable_pointer(ir, result));
    LLVMSetAlignment(stored, ir->function->variables[result->index].alignment);
}

static value builtin_argument(builder *ir, const zli_operand *given, char kind) {
    if (struct_bytes(kind)) return ir_cast_pointer(ir, variable_pointer(ir, given), ir->pointer);
    value x = read_argument(ir, given, kind == '4' ? ir->i32 : ir->i64);
    return kind == 'p' ? ir_to_pointer(ir, x, ir->pointer) : x;
}

static void call_builtin(builder *ir, const zli_function *callee) {
    const builtin *known = zli_find_builtin(callee);
    const zli_operand *results = &ir->instruction->operands[0], *given = &ir->instruction->operands[2];
    zli_need(ir, known->needs, callee->name);
    value arguments[10] = {ir->thread};
    size_t count = 1;
    if (known->has_last_error)
        arguments[count++] = ir_cast_pointer(ir, ir->translation->thread_storage, ir->pointer);
    for (unsigned i = 0; i < known->runtime_count; i++)
        arguments[count++] = builtin_argument(ir, &given->elements[i], known->shape[1 + i]);
    type returned = known->shape[0] == '-' ? ir->none : known->shape[0] == 'p' ? ir->pointer : ir->i32;
    value result = zli_ir_call(ir, known->runtime_name, returned, arguments, count);
    if (returned == ir->pointer && known->needs & ZLI_NEEDS_HEAP)
        zli_ir_watch_allocation(ir, result, arguments[1]);
    if (returned == ir->pointer) result = ir_from_pointer(ir, result, ir->i64);
    if (zli_list_length(results)) write_result(ir, &results->elements[0], result);
    if (known->ends_thread) zli_ir_exit(ir);
}

static void call_defined(builder *ir, const zli_function *callee) {
    const zli_operand *results = &ir->instruction->operands[0], *given = &ir->instruction->operands[2];
    const planned_function *planned = zli_planned(ir, callee);
    value *arguments = zli_allocate(ir, 2 + callee->result_count + callee->parameter_count, sizeof(value));
    size_t count = 0;
    arguments[count++] = ir->thread;
    for (uint32_t i = 0; i < callee->result_count; i++)
        if (!zli_passed_type(ir, &callee->variables[i]))
            arguments[count++] = variable_pointer(ir, &results->elements[i]);
    for (uint32_t i = 0; i < callee->parameter_count; i++) {
        type passed = zli_passed_type(ir, &callee->variables[callee->result_count + i]);
        arguments[count++] = i < zli_list_length(given)
                                 ? read_argument(ir, &given->elements[i], passed)
                                 : LLVMConstNull(passed ? passed : zli_ir_pointer_type(ir, SPACE_LOCAL));
    }
    if (ir->plan->thread_bytes) arguments[count++] = ir->translation->thread_storage;
    value returned = ir_call_function(ir, planned->function, arguments, count);
    unsigned field = 0;
    for (uint32_t i = 0; i < callee->result_count; i++)
        if (zli_passed_type(ir, &callee->variables[i]))
            write_result(ir, &results->elements[i], LLVMBuildExtractValue(ir->at, returned, field++, ""));
    if (!planned->may_exit) return;
    block goes_on = zli_ir_block(ir);
    ir_branch(ir, LLVMBuildExtractValue(ir->at, returned, field, ""), ir->translation->exited, goes_on);
    ir_move_to(ir, goes_on);
}

static void call_directly(builder *ir, const zli_function *callee) {
    if (zli_list_length(&ir->instruction->operands[0]) != callee->result_count)
        zli_refuse(ir, ZL_ERROR_PTX, "%s has %u results", callee->name, callee->result_count);
    if (callee->is_defined)
        call_defined(ir, callee);
    else
        call_builtin(ir, callee);
}

void zli_lower_call(builder *ir, operands *op) {
    (void)op;
    const zli_operand *callee = &ir->instruction->operands[1];
    if (callee->kind == OPERAND_FUNCTION) {
        call_directly(ir, &ir->ptx->functions[callee->index]);
        return;
    }
    zli_operand address = {.kind = OPERAND_REGISTER, .type = TYPE_B64, .index = callee->index};
    value pointer = zli_read_operand(ir, &address);
    block unknown = zli_ir_block(ir), after = zli_ir_block(ir);
    value choice = LLVMBuildSwitch(ir->at, pointer, unknown, 0);
    bool was_guarded = ir->translation->is_guarded;
    ir->translation->is_guarded = true; // What one case reads or writes is not known in the next.
    for (uint32_t i = 0; i < ir->ptx->function_count; i++) {
        if (!zli_may_call(ir->function, ir->instruction, &ir->ptx->functions[i])) continue;
        ir_move_to(ir, zli_ir_block(ir));
        LLVMAddCase(choice, ir_i64(ir, (int64_t)zli_function_address(i)), ir_here(ir));
        call_directly(ir, &ir->ptx->functions[i]);
        zli_ir_end_if(ir, after);
    }
    ir->translation->is_guarded = was_guarded;
    ir_move_to(ir, unknown);
    zli_ir_fail(ir, ZLI_FAILURE_CALL);
    ir_move_to(ir, after);
}
