/* Finds the shared array from which an address counts, for checked mode. In the IR an array is only a number,
 * so this follows the registers of the PTX, with no regard to the order of the instructions. */
#include "lower/translate/function.h"
#include "lower/translate/watch.h"

#include <string.h>

// The origin of a value. The others are FIRST_ARRAY plus an array's index.
enum { UNSEEN, NUMBER, MIXED, FIRST_ARRAY };

static uint32_t origin_of_variable(const watches *all, const zli_variable *variable) {
    for (size_t i = 0; variable->space == SPACE_SHARED && i < all->array_count; i++)
        if (all->arrays[i] == variable ||
            (zli_is_dynamic_shared(variable) && zli_is_dynamic_shared(all->arrays[i])))
            return FIRST_ARRAY + (uint32_t)i;
    return MIXED;
}

static void add_arrays(builder *ir, watches *all, const zli_variable *variables, uint32_t count) {
    for (const zli_variable *each = variables; each < variables + count; each++) {
        if (each->space != SPACE_SHARED || !zli_recall(ir->plan->offsets, each)) continue;
        bool has_bytes = each->size || zli_is_dynamic_shared(each);
        if (has_bytes && origin_of_variable(all, each) == MIXED)
            APPEND(ir, all->arrays, all->array_count, each);
    }
}

void zli_list_arrays(builder *ir, watches *all) {
    add_arrays(ir, all, ir->ptx->variables, ir->ptx->variable_count);
    for (size_t i = 0; i < ir->plan->function_count; i++)
        add_arrays(ir, all, ir->plan->functions[i].ptx->variables,
                   ir->plan->functions[i].ptx->variable_count);
}

static uint32_t meet(uint32_t one, uint32_t other) {
    return !one || one == other ? other : !other ? one : MIXED;
}

static uint32_t sum(uint32_t one, uint32_t other) {
    return !one || !other ? UNSEEN : one == NUMBER ? other : other == NUMBER ? one : MIXED;
}

static uint32_t origin_of(builder *ir, const watches *all, const zli_operand *operand) {
    if (operand->kind == OPERAND_REGISTER) return all->origins[operand->index];
    if (operand->kind == OPERAND_VARIABLE)
        return origin_of_variable(all, &ir->ptx->variables[operand->index]);
    if (operand->kind == OPERAND_LOCAL)
        return origin_of_variable(all, &ir->function->variables[operand->index]);
    uint32_t found = NUMBER;
    for (uint32_t i = 0; i < zli_list_length(operand); i++)
        if (origin_of(ir, all, &operand->elements[i]) > NUMBER) found = MIXED;
    return found;
}

static bool is(const zli_instruction *instruction, const char *opcode) {
    return strcmp(instruction->mnemonic->opcode, opcode) == 0;
}

static uint32_t origin_of_result(builder *ir, const watches *all, const zli_instruction *of) {
    uint32_t from[ROLE_COUNT] = {0}, any = NUMBER;
    bool masks_low_bits = false;
    for (const zli_operand *each = of->operands; each < of->operands + of->operand_count; each++) {
        if (each->role < ROLE_A || each->flags & OPERAND_IS_ADDRESS) continue;
        from[each->role] = origin_of(ir, all, each);
        if (from[each->role] > NUMBER) any = MIXED;
        masks_low_bits |= each->kind == OPERAND_IMMEDIATE && each->value >> 20 & 1;
    }
    uint32_t a = from[ROLE_A], b = from[ROLE_B];
    if (is(of, "setp")) return NUMBER;
    if (of->operand_count && of->operands[0].kind != OPERAND_REGISTER) return any;
    if (is(of, "mov") || is(of, "cvt") || is(of, "cvta") || is(of, "mapa")) return a;
    if (is(of, "selp")) return meet(a, b);
    if (is(of, "add") || is(of, "or") || is(of, "xor") || (is(of, "and") && masks_low_bits)) return sum(a, b);
    if (is(of, "sub")) return !a || !b ? UNSEEN : b == NUMBER ? a : a == b && a != MIXED ? NUMBER : MIXED;
    return is(of, "mad") && a <= NUMBER && b <= NUMBER ? from[ROLE_C] : any;
}

static bool define(watches *all, const zli_operand *result, uint32_t origin) {
    bool changed = false;
    for (uint32_t i = 0; i < zli_list_length(result); i++)
        changed |= define(all, &result->elements[i], origin);
    if (result->kind != OPERAND_REGISTER) return changed;
    uint32_t before = all->origins[result->index];
    return (all->origins[result->index] = meet(before, origin)) != before;
}

static void survey(builder *ir, watches *all) {
    const zli_function *function = all->surveyed = ir->function;
    all->origins = zli_allocate(ir, function->register_count + 1, sizeof *all->origins);
    for (uint32_t i = 0; i < function->result_count + function->parameter_count; i++)
        if (function->variables[i].space == SPACE_REG) all->origins[function->variables[i].reg] = MIXED;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            const zli_instruction *each = &function->instructions[i];
            if (!each->operand_count) continue;
            const zli_operand *result = &each->operands[0];
            if (is(each, "call"))
                changed |= define(all, result, MIXED);
            else if (result->role == ROLE_D && !(result->flags & OPERAND_IS_ADDRESS))
                changed |= define(all, result, origin_of_result(ir, all, each));
        }
    }
}

uint32_t zli_array_of_instruction(builder *ir, watches *all) {
    const zli_instruction *instruction = ir->instruction;
    const zli_operand *address = NULL;
    for (const zli_operand *each = instruction->operands;
         each < instruction->operands + instruction->operand_count; each++) {
        if (!(each->flags & OPERAND_IS_ADDRESS) || each->type == SPACE_GLOBAL) continue;
        if (address) return 0; // It does not tell which of them is being accessed.
        address = each;
    }
    if (!address || !all->array_count) return 0;
    if (all->surveyed != ir->function) survey(ir, all);
    uint32_t origin = origin_of(ir, all, address);
    return origin >= FIRST_ARRAY ? 1 + origin - FIRST_ARRAY : 0;
}
