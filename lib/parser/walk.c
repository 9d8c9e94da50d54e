// The public descriptions of a module's parts.
#include "zl/parse.h"

#include "parser/print.h"
#include "support/memory.h"
#include "support/sized.h"
#include "support/symbol.h"

_Static_assert((int)ZL_LINKAGE_EXTERN == LINK_EXTERN && (int)ZL_OPERAND_LIST == OPERAND_LIST,
               "the public enumerations follow the parser's");

static const char *or_empty(const char *text) { return text ? text : ""; }

static zl_status check_module(const zl_module *module, zl_error **error) {
    if (module) return ZL_OK;
    zli_fail(error, ZL_ERROR_ARGUMENT, "the module is NULL");
    return ZL_ERROR_ARGUMENT;
}

static zl_status check_index(uint32_t index, uint32_t count, const char *what, zl_error **error) {
    if (index < count) return ZL_OK;
    zli_fail(error, ZL_ERROR_ARGUMENT, "there is no %s %u: the count is %u", what, index, count);
    return ZL_ERROR_ARGUMENT;
}

static const zli_function *find_function(const zl_module *module, uint32_t function, zl_error **error) {
    if (check_module(module, error) || check_index(function, module->function_count, "function", error))
        return NULL;
    return &module->functions[function];
}

zl_status zl_module_function(const zl_module *module, uint32_t function, zl_function_info *info,
                             zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found) return ZL_ERROR_ARGUMENT;
    zli_place place = zli_source_place(found->source, found->offset);
    zl_function_info made = {.name = found->name,
                             .file = place.file,
                             .line = place.line,
                             .column = place.column,
                             .linkage = found->linkage,
                             .result_count = found->result_count,
                             .parameter_count = found->parameter_count,
                             .variable_count = found->variable_count,
                             .parameter_bytes = found->parameter_bytes,
                             .register_count = found->register_count,
                             .label_count = found->label_count,
                             .instruction_count = found->instruction_count,
                             .is_kernel = found->is_kernel,
                             .is_defined = found->is_defined,
                             .attributes = or_empty(found->attributes),
                             .tuning = or_empty(found->tuning),
                             .max_cluster_blocks = found->max_cluster_blocks,
                             .directive_count = found->directive_count,
                             .alias_of = found->alias ? found->alias - 1 : 0,
                             .is_alias = found->alias,
                             .needs_cluster = found->needs_cluster,
                             .grid_counts_clusters = found->grid_counts_clusters};
    memcpy(made.required_cluster, found->required_cluster, sizeof made.required_cluster);
    memcpy(made.required_block, found->required_block, sizeof made.required_block);
    memcpy(made.max_block, found->max_block, sizeof made.max_block);
    return zli_write_facts(ZLI_SIZED(zl_function_info, is_defined), info, &made, error);
}

static const char *function_at(const void *list, size_t index) {
    return ((const zli_function *)list)[index].name;
}

zl_status zl_module_find_function(const zl_module *module, const char *name, uint32_t *function,
                                  zl_error **error) {
    if (!module || !name || !function)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "zl_module_find_function needs a module, a name and a place for the index");
    const uintptr_t *found = zli_map_find(&module->function_index, name, strlen(name));
    zli_symbols symbols = {module->source->name, "function", module->functions, module->function_count,
                           function_at};
    size_t index = found ? *found : 0;
    zl_status status = found ? ZL_OK : zli_symbol_find(&symbols, name, &index, error);
    if (!status) *function = (uint32_t)index;
    return status;
}

static zl_status describe_variable(const zli_variable *variable, zl_declaration_info *info,
                                   zl_error **error) {
    zl_declaration_info made = {.name = variable->name,
                                .space = zli_space_spellings[variable->space],
                                .type = zli_types[variable->type].name,
                                .initial = variable->initial,
                                .initial_bytes = variable->initial_size,
                                .bytes = variable->size,
                                .alignment = variable->alignment,
                                .offset = variable->offset,
                                .linkage = variable->linkage,
                                .is_array = variable->is_array,
                                .is_managed = variable->is_managed,
                                .attributes = or_empty(variable->attributes),
                                .source_name = or_empty(variable->source_name),
                                .source_type = or_empty(variable->source_type),
                                .lanes = variable->lanes,
                                .address_count = variable->reference_count};
    return zli_write_facts(ZLI_SIZED(zl_declaration_info, is_managed), info, &made, error);
}

zl_status zl_module_variable(const zl_module *module, uint32_t variable, zl_declaration_info *info,
                             zl_error **error) {
    if (check_module(module, error) || check_index(variable, module->variable_count, "variable", error))
        return ZL_ERROR_ARGUMENT;
    return describe_variable(&module->variables[variable], info, error);
}

zl_status zl_function_variable(const zl_module *module, uint32_t function, uint32_t variable,
                               zl_declaration_info *info, zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found || check_index(variable, found->variable_count, "variable", error)) return ZL_ERROR_ARGUMENT;
    return describe_variable(&found->variables[variable], info, error);
}

zl_status zl_variable_address(const zl_module *module, uint32_t variable, uint32_t address,
                              zl_address_info *info, zl_error **error) {
    if (check_module(module, error) || check_index(variable, module->variable_count, "variable", error) ||
        check_index(address, module->variables[variable].reference_count, "address", error))
        return ZL_ERROR_ARGUMENT;
    const zli_reference *found = &module->variables[variable].references[address];
    zl_address_info made = {.offset = found->offset,
                            .addend = found->addend,
                            .index = found->index,
                            .shift = found->shift,
                            .is_function = found->is_function,
                            .is_generic = found->is_generic,
                            .is_byte = found->size == 1};
    return zli_write_facts(ZLI_SIZED(zl_address_info, is_byte), info, &made, error);
}

static zl_status describe_directive(const zli_directive *directive, zl_directive_info *info,
                                    zl_error **error) {
    zli_directive place = directive->kind == DIRECTIVE_LOC ? *directive : (zli_directive){0};
    zl_directive_info made = {.text = directive->kind == DIRECTIVE_LOC ? "" : directive->text,
                              .file = or_empty(place.location.file),
                              .inlined_file = or_empty(place.inlined_at.file),
                              .function_name = or_empty(place.text),
                              .line = place.location.line,
                              .column = place.location.column,
                              .inlined_line = place.inlined_at.line,
                              .inlined_column = place.inlined_at.column,
                              .instruction = directive->instruction,
                              .is_inlined = place.is_inlined};
    return zli_write_facts(ZLI_SIZED(zl_directive_info, is_inlined), info, &made, error);
}

zl_status zl_module_directive(const zl_module *module, uint32_t directive, zl_directive_info *info,
                              zl_error **error) {
    if (check_module(module, error) || check_index(directive, module->directive_count, "directive", error))
        return ZL_ERROR_ARGUMENT;
    return describe_directive(&module->directives[directive], info, error);
}

zl_status zl_function_directive(const zl_module *module, uint32_t function, uint32_t directive,
                                zl_directive_info *info, zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found || check_index(directive, found->directive_count, "directive", error))
        return ZL_ERROR_ARGUMENT;
    return describe_directive(&found->directives[directive], info, error);
}

zl_status zl_function_register(const zl_module *module, uint32_t function, uint32_t index,
                               zl_register_info *info, zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found || check_index(index, found->register_count, "register", error)) return ZL_ERROR_ARGUMENT;
    zl_register_info made = {.name = found->registers[index].name,
                             .type = zli_types[found->registers[index].type].name};
    return zli_write_facts(ZLI_SIZED(zl_register_info, type), info, &made, error);
}

zl_status zl_function_label(const zl_module *module, uint32_t function, uint32_t label, zl_label_info *info,
                            zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found || check_index(label, found->label_count, "label", error)) return ZL_ERROR_ARGUMENT;
    zl_label_info made = {.name = found->labels[label].name, .instruction = found->labels[label].instruction};
    return zli_write_facts(ZLI_SIZED(zl_label_info, instruction), info, &made, error);
}

static const zli_instruction *find_instruction(const zl_module *module, uint32_t function,
                                               uint32_t instruction, zl_error **error) {
    const zli_function *found = find_function(module, function, error);
    if (!found || check_index(instruction, found->instruction_count, "instruction", error)) return NULL;
    return &found->instructions[instruction];
}

zl_status zl_function_instruction(const zl_module *module, uint32_t function, uint32_t instruction,
                                  zl_instruction_info *info, zl_error **error) {
    const zli_instruction *found = find_instruction(module, function, instruction, error);
    if (!found) return ZL_ERROR_ARGUMENT;
    const zli_function *owner = &module->functions[function];
    zli_place place = zli_source_place(owner->source, found->offset);
    zli_location location = found->location ? owner->locations[found->location - 1] : (zli_location){0};
    zl_instruction_info made = {.opcode = found->mnemonic->opcode,
                                .mnemonic = found->mnemonic->text,
                                .guard = found->guard ? owner->registers[found->guard - 1].name : "",
                                .source_file = location.file ? location.file : "",
                                .source_line = location.line,
                                .source_column = location.column,
                                .line = place.line,
                                .column = place.column,
                                .guard_register = found->guard ? found->guard - 1 : 0,
                                .operand_count = found->operand_count,
                                .guard_is_negated = found->guard_is_negated};
    return zli_write_facts(ZLI_SIZED(zl_instruction_info, guard_is_negated), info, &made, error);
}

zl_status zl_instruction_print(const zl_module *module, uint32_t function, uint32_t instruction,
                               zl_bytes **text, zl_error **error) {
    if (!text) return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_instruction_print needs a place for the text");
    *text = NULL;
    const zli_instruction *found = find_instruction(module, function, instruction, error);
    if (!found) return ZL_ERROR_ARGUMENT;
    printer out = {.module = module};
    zli_print_one_instruction(&out, &module->functions[function], found);
    return zli_text_finish(&out.text, text, error);
}

// The operand itself, the .calltargets of a call's register, or NULL.
static const zli_operand *list_of(const zli_operand *operand) {
    if (operand->kind == OPERAND_REGISTER && operand->selector == SELECTOR_CALLEES) return operand + 2;
    return operand->kind == OPERAND_LIST ? operand : NULL;
}

static zl_status describe_operand(const zl_module *module, uint32_t function, const zli_operand *operand,
                                  zl_operand_info *info, zl_error **error) {
    bool is_address = operand->flags & OPERAND_IS_ADDRESS, is_list = operand->kind == OPERAND_LIST;
    bool is_special = operand->kind == OPERAND_SPECIAL;
    zl_operand_info made = {.name = zli_operand_name(module, &module->functions[function], operand),
                            .type = is_address ? "" : zli_types[operand->type].name,
                            .space = is_address ? zli_space_spellings[operand->type] : "",
                            .value = is_list || is_special ? 0 : operand->value,
                            .kind = operand->kind,
                            .index = is_list || is_special ? 0 : operand->index,
                            .element_count = list_of(operand) ? list_of(operand)->index : 0,
                            .is_address = is_address,
                            .is_negated = operand->flags & OPERAND_IS_NEGATED,
                            .is_written = operand->role <= ROLE_Q && operand->kind != OPERAND_NONE,
                            .suffix = is_address && operand->selector == SELECTOR_UNIFIED ? ".unified" : ""};
    zli_spell_selector(operand, made.selector);
    return zli_write_facts(ZLI_SIZED(zl_operand_info, is_written), info, &made, error);
}

static const zli_operand *find_operand(const zl_module *module, uint32_t function, uint32_t instruction,
                                       uint32_t operand, zl_error **error) {
    const zli_instruction *found = find_instruction(module, function, instruction, error);
    if (!found || check_index(operand, found->operand_count, "operand", error)) return NULL;
    return &found->operands[operand];
}

zl_status zl_instruction_operand(const zl_module *module, uint32_t function, uint32_t instruction,
                                 uint32_t operand, zl_operand_info *info, zl_error **error) {
    const zli_operand *found = find_operand(module, function, instruction, operand, error);
    return found ? describe_operand(module, function, found, info, error) : ZL_ERROR_ARGUMENT;
}

static const zli_operand *find_element(const zli_operand *operand, uint32_t element, zl_error **error) {
    const zli_operand *list = operand ? list_of(operand) : NULL;
    if (!operand || check_index(element, list ? list->index : 0, "element", error)) return NULL;
    return &list->elements[element];
}

zl_status zl_operand_element(const zl_module *module, uint32_t function, uint32_t instruction,
                             uint32_t operand, uint32_t element, zl_operand_info *info, zl_error **error) {
    const zli_operand *found =
        find_element(find_operand(module, function, instruction, operand, error), element, error);
    return found ? describe_operand(module, function, found, info, error) : ZL_ERROR_ARGUMENT;
}

zl_status zl_element_coordinate(const zl_module *module, uint32_t function, uint32_t instruction,
                                uint32_t operand, uint32_t element, uint32_t coordinate,
                                zl_operand_info *info, zl_error **error) {
    const zli_operand *list =
        find_element(find_operand(module, function, instruction, operand, error), element, error);
    const zli_operand *found = find_element(list, coordinate, error);
    return found ? describe_operand(module, function, found, info, error) : ZL_ERROR_ARGUMENT;
}
