#include "rebuild.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPERANDS = 32 };

typedef struct copier {
    const zl_module *from;
    zl_builder *to;
    uint32_t function, instruction;
    zl_error **error;
} copier;

typedef struct held { // What a zl_operand_spec points to.
    zl_operand_info info;
    zl_operand_spec *elements;
    struct held *parts;
} held;

static void release(held *operand) {
    for (uint32_t i = 0; operand->parts && i < operand->info.element_count; i++) release(&operand->parts[i]);
    free(operand->elements);
    free(operand->parts);
}

// `path` has the operand's index, then its element's, then its coordinate's.
static bool read_operand(const copier *c, uint32_t path[3], int depth, held *kept, zl_operand_spec *made) {
    zl_operand_info *info = &kept->info;
    info->size = sizeof *info;
    if (depth == 0 ? zl_instruction_operand(c->from, c->function, c->instruction, path[0], info, c->error)
        : depth == 1
            ? zl_operand_element(c->from, c->function, c->instruction, path[0], path[1], info, c->error)
            : zl_element_coordinate(c->from, c->function, c->instruction, path[0], path[1], path[2], info,
                                    c->error))
        return false;
    if (info->element_count) {
        kept->elements = calloc(info->element_count, sizeof *kept->elements);
        kept->parts = calloc(info->element_count, sizeof *kept->parts);
        if (!kept->elements || !kept->parts || depth == 2) abort();
    }
    *made = (zl_operand_spec){info->kind,
                              info->index,
                              info->value,
                              .name = info->name,
                              .type = info->type,
                              .selector = *info->suffix ? info->suffix : info->selector,
                              .elements = kept->elements,
                              .element_count = info->element_count,
                              .is_address = info->is_address,
                              .is_negated = info->is_negated};
    for (uint32_t i = 0; i < info->element_count; i++) {
        path[depth + 1] = i;
        if (!read_operand(c, path, depth + 1, &kept->parts[i], &kept->elements[i])) return false;
    }
    return true;
}

static bool copy_instruction(const copier *c) {
    zl_instruction_info info = {.size = sizeof info};
    if (zl_function_instruction(c->from, c->function, c->instruction, &info, c->error)) return false;
    held kept[MOST_OPERANDS];
    zl_operand_spec operands[MOST_OPERANDS], guard = ZL_REGISTER(info.guard_register);
    memset(kept, 0, info.operand_count * sizeof *kept);
    guard.is_negated = info.guard_is_negated;
    bool ok = true;
    for (uint32_t i = 0; ok && i < info.operand_count; i++)
        ok = read_operand(c, (uint32_t[3]){i}, 0, &kept[i], &operands[i]);
    ok = ok && !zl_builder_instruction(c->to, c->function, *info.guard ? &guard : NULL, info.mnemonic,
                                       operands, info.operand_count, c->error);
    for (uint32_t i = 0; i < info.operand_count; i++) release(&kept[i]);
    return ok;
}

static bool copy_statements(copier *c, const zl_function_info *function) {
    zl_label_info label = {.size = sizeof label};
    zl_directive_info directive = {.size = sizeof directive};
    uint32_t next_label = 0, next_directive = 0;
    for (c->instruction = 0;; c->instruction++) {
        while (!zl_function_label(c->from, c->function, next_label, &label, NULL) &&
               label.instruction == c->instruction)
            if (zl_builder_place(c->to, c->function, next_label++, c->error)) return false;
        for (; !zl_function_directive(c->from, c->function, next_directive, &directive, NULL) &&
               directive.instruction == c->instruction;
             next_directive++)
            if (zl_builder_directive(c->to, c->function, &directive, c->error)) return false;
        if (c->instruction == function->instruction_count) return true;
        if (!copy_instruction(c)) return false;
    }
}

// The registers of .reg parameters come first, and declaring those parameters adds them.
static bool declare_parts(const copier *c, const zl_function_info *function) {
    zl_declaration_info variable = {.size = sizeof variable};
    uint32_t formal_registers = 0;
    for (uint32_t i = 0; !zl_function_variable(c->from, c->function, i, &variable, NULL); i++) {
        formal_registers += strcmp(variable.space, "reg") == 0;
        if ((i < function->result_count ? zl_builder_result
             : i < function->result_count + function->parameter_count
                 ? zl_builder_parameter
                 : zl_builder_local)(c->to, c->function, &variable, NULL, c->error))
            return false;
    }
    zl_register_info each = {.size = sizeof each};
    for (uint32_t i = formal_registers; !zl_function_register(c->from, c->function, i, &each, NULL); i++)
        if (zl_builder_register(c->to, c->function, each.type, each.name, NULL, c->error)) return false;
    zl_label_info label = {.size = sizeof label};
    for (uint32_t i = 0; !zl_function_label(c->from, c->function, i, &label, NULL); i++)
        if (zl_builder_label(c->to, c->function, label.name, NULL, c->error)) return false;
    return true;
}

static bool copy_module(copier *c) {
    zl_directive_info directive = {.size = sizeof directive};
    zl_declaration_info variable = {.size = sizeof variable};
    zl_address_info address = {.size = sizeof address};
    zl_function_info function = {.size = sizeof function};
    for (uint32_t i = 0; !zl_module_directive(c->from, i, &directive, NULL); i++)
        if (zl_builder_module_directive(c->to, &directive, c->error)) return false;
    for (uint32_t i = 0; !zl_module_variable(c->from, i, &variable, NULL); i++)
        if (zl_builder_variable(c->to, &variable, NULL, c->error)) return false;
    for (c->function = 0; !zl_module_function(c->from, c->function, &function, NULL); c->function++)
        if (zl_builder_function(c->to, &function, NULL, c->error) || !declare_parts(c, &function))
            return false;
    for (uint32_t i = 0; i < zl_module_describe(c->from)->variable_count; i++)
        for (uint32_t j = 0; !zl_variable_address(c->from, i, j, &address, NULL); j++)
            if (zl_builder_address(c->to, i, &address, c->error)) return false;
    for (c->function = 0; !zl_module_function(c->from, c->function, &function, NULL); c->function++)
        if (function.is_defined && !copy_statements(c, &function)) return false;
    return true;
}

bool rebuild(const zl_module *module, zl_module **rebuilt, zl_error **error) {
    const zl_module_info *info = zl_module_describe(module);
    char target[128];
    snprintf(target, sizeof target, "%s%s%s", info->target, *info->target_options ? ", " : "",
             info->target_options);
    zl_builder_options options = {sizeof options, info->name, target, info->ptx_version, info->address_bits};
    copier c = {module, .error = error};
    bool ok = !zl_builder_create(&options, &c.to, error) && copy_module(&c) &&
              !zl_builder_finish(c.to, rebuilt, error);
    zl_builder_free(c.to);
    return ok;
}
