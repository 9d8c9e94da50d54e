#include "parser/renumber.h"

#include <string.h>

bool zli_signatures_agree(const zli_function *a, const zli_function *b, bool exactly) {
    if (a->is_kernel != b->is_kernel || a->result_count != b->result_count ||
        a->parameter_count != b->parameter_count)
        return false;
    for (uint32_t i = 0; i < a->result_count + a->parameter_count; i++) {
        const zli_variable *x = &a->variables[i], *y = &b->variables[i];
        if (exactly && (x->type != y->type || x->lanes != y->lanes)) return false;
        if (x->size != y->size || x->is_array != y->is_array ||
            (x->type == TYPE_PRED) != (y->type == TYPE_PRED))
            return false;
    }
    return true;
}

static uint32_t renumbered(zli_numbering numbering, bool is_function, uint32_t index) {
    const uint32_t *indices = is_function ? numbering.functions : numbering.variables;
    return indices ? indices[index] : index;
}

static void *copy_of(zli_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = zli_arena_allocate(arena, count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

static bool renumber_operands(zli_arena *arena, const zli_operand **operands, uint32_t count,
                              zli_numbering numbering) {
    zli_operand *copy = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const zli_operand *old = &(*operands)[i];
        zli_operand changed = *old;
        if (old->kind == OPERAND_LABEL) break; // A jump table can be long, and many branches can share it.
        if (old->kind == OPERAND_VARIABLE || old->kind == OPERAND_FUNCTION)
            changed.index = renumbered(numbering, old->kind == OPERAND_FUNCTION, old->index);
        if (old->kind == OPERAND_LIST && !renumber_operands(arena, &changed.elements, old->index, numbering))
            return false;
        if (changed.index == old->index && changed.value == old->value) continue;
        if (!copy) copy = copy_of(arena, *operands, count, sizeof *copy);
        if (!copy) return false;
        copy[i] = changed;
    }
    if (copy) *operands = copy;
    return true;
}

bool zli_renumber_function(zli_arena *arena, zli_function *function, zli_numbering numbering) {
    zli_instruction *copy = NULL;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const zli_instruction *old = &function->instructions[i];
        const zli_operand *operands = old->operands;
        if (!renumber_operands(arena, &operands, old->operand_count + !!zli_callees(old), numbering))
            return false;
        if (operands == old->operands) continue;
        if (!copy) copy = copy_of(arena, function->instructions, function->instruction_count, sizeof *copy);
        if (!copy) return false;
        copy[i].operands = operands;
    }
    if (copy) function->instructions = copy;
    return true;
}

bool zli_renumber_variable(zli_arena *arena, zli_variable *variable, zli_numbering numbering) {
    if (!variable->reference_count) return true;
    zli_reference *copy = copy_of(arena, variable->references, variable->reference_count, sizeof *copy);
    if (!copy) return false;
    for (uint32_t i = 0; i < variable->reference_count; i++)
        copy[i].index = renumbered(numbering, copy[i].is_function, copy[i].index);
    variable->references = copy;
    return true;
}

bool zli_drop_dwarf(zli_arena *arena, struct zl_module *module) {
    zli_directive *kept = zli_arena_allocate(arena, module->directive_count, sizeof *kept);
    uint32_t count = 0;
    if (!kept) return false;
    for (uint32_t i = 0; i < module->directive_count; i++)
        if (module->directives[i].kind != DIRECTIVE_DWARF) kept[count++] = module->directives[i];
    module->directives = kept;
    module->directive_count = count;
    module->target_options &= ~TARGET_DEBUG;
    return true;
}

bool zli_drop_inlining(zli_arena *arena, zli_function *function) {
    if (!function->directive_count) return true;
    zli_directive *kept = zli_arena_allocate(arena, function->directive_count, sizeof *kept);
    uint32_t count = 0;
    if (!kept) return false;
    for (uint32_t i = 0; i < function->directive_count; i++) {
        zli_directive each = function->directives[i];
        if (each.kind == DIRECTIVE_LOC)
            each = (zli_directive){.location = each.location, .instruction = each.instruction};
        if (each.kind != DIRECTIVE_INTERMEDIATE_LOC) kept[count++] = each;
    }
    function->directives = kept;
    function->directive_count = count;
    return true;
}
