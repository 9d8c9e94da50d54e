// Comparing modules field by field, as the lowering sees them and without help from the printer.
#include "compare.h"

#include "parser/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAME(field) (a->field == b->field)
#define SAME_TEXT(field) (strcmp(a->field ? a->field : "", b->field ? b->field : "") == 0)
#define SAME_ARRAY(field) (memcmp(a->field, b->field, sizeof a->field) == 0)

typedef struct pairing { // Registers are numbered by first use, which need not be the same in both.
    const zli_function *a, *b;
    uint32_t *partners; // For each of a's registers, then each of b's: 0, or 1 + the other's index.
} pairing;

static bool same_name(const char *a, const char *b) {
    for (; *a; a++, b++)
        if (*b != *a && (*a != '.' || *b != '_')) return false;
    return !*b || *b == '_';
}

static bool same_register(const pairing *pairs, uint32_t a, uint32_t b) {
    uint32_t *of_a = &pairs->partners[a], *of_b = &pairs->partners[pairs->a->register_count + b];
    if (!*of_a && !*of_b) *of_a = b + 1, *of_b = a + 1;
    return *of_a == b + 1 && pairs->a->registers[a].type == pairs->b->registers[b].type &&
           same_name(pairs->a->registers[a].name, pairs->b->registers[b].name);
}

static bool same_operands(const pairing *pairs, const zli_operand *a, const zli_operand *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++, a++, b++) {
        if (!SAME(kind) || !SAME(role) || !SAME(flags) || !SAME(type) || !SAME(selector)) return false;
        if (a->kind == OPERAND_REGISTER ? !same_register(pairs, a->index, b->index) : !SAME(index))
            return false;
        if (a->kind == OPERAND_LIST ? !same_operands(pairs, a->elements, b->elements, a->index)
                                    : !SAME(value))
            return false;
    }
    return true;
}

static bool same_location(const zli_location *a, const zli_location *b) {
    return SAME(line) && SAME(column) && SAME_TEXT(file);
}

static bool same_directive(const zli_directive *a, const zli_directive *b) {
    return SAME(kind) && SAME_TEXT(text) && SAME(instruction) && SAME(is_inlined) &&
           same_location(&a->location, &b->location) && same_location(&a->inlined_at, &b->inlined_at);
}

// Printing moves the sections to the end, and may add a .file.
static bool has_directives_of(const zl_module *a, const zl_module *b) {
    for (uint32_t i = 0; i < a->directive_count; i++) {
        uint32_t j = 0;
        while (j < b->directive_count && !same_directive(&a->directives[i], &b->directives[j])) j++;
        if (j == b->directive_count) return false;
    }
    return true;
}

static bool same_instruction(const pairing *pairs, const zli_instruction *a, const zli_instruction *b) {
    return strcmp(a->mnemonic->text, b->mnemonic->text) == 0 && SAME(mnemonic->form) &&
           SAME(guard_is_negated) &&
           (a->guard && b->guard ? same_register(pairs, a->guard - 1, b->guard - 1) : SAME(guard)) &&
           SAME(location) && SAME(operand_count) &&
           same_operands(pairs, a->operands, b->operands, a->operand_count + !!zli_callees(a));
}

static bool same_reference(const zli_reference *a, const zli_reference *b) {
    return SAME(offset) && SAME(addend) && SAME(index) && SAME(size) && SAME(shift) && SAME(is_function) &&
           SAME(is_generic);
}

static bool same_variable(const zli_variable *a, const zli_variable *b) {
    bool same = same_name(a->name, b->name) && SAME(space) && SAME(type) && SAME(linkage) && SAME(is_array) &&
                SAME(is_managed) && SAME(lanes) && SAME(alignment) && SAME(size) && SAME(offset) &&
                SAME(reg) && SAME_TEXT(attributes) && SAME_TEXT(source_name) && SAME_TEXT(source_type) &&
                SAME(is_result) && SAME(is_parameter) && SAME(initial_size) && SAME(reference_count) &&
                (!a->initial_size || memcmp(a->initial, b->initial, a->initial_size) == 0);
    for (uint32_t i = 0; same && i < a->reference_count; i++)
        same = same_reference(&a->references[i], &b->references[i]);
    return same;
}

static const char *function_difference(const zli_function *a, const zli_function *b) {
    if (strcmp(a->name, b->name) != 0 || !SAME(linkage) || !SAME(is_kernel) || !SAME(is_defined) ||
        !SAME(alias) || !SAME(result_count) || !SAME(parameter_count) || !SAME(parameter_bytes) ||
        !SAME_ARRAY(required_block) || !SAME_ARRAY(max_block) || !SAME(needs_cluster) ||
        !SAME_ARRAY(required_cluster) || !SAME(max_cluster_blocks) || !SAME(grid_counts_clusters) ||
        !SAME_TEXT(attributes) || !SAME_TEXT(tuning))
        return "a function's signature";
    if (b->is_address_taken && !a->is_address_taken) return "whether a function's address is taken";
    if (!SAME(variable_count) || !SAME(register_count) || !SAME(label_count) || !SAME(instruction_count) ||
        !SAME(location_count) || !SAME(directive_count))
        return "a function's counts";
    for (uint32_t i = 0; i < a->variable_count; i++)
        if (!same_variable(&a->variables[i], &b->variables[i])) return "a function's variable";
    for (uint32_t i = 0; i < a->label_count; i++)
        if (!same_name(a->labels[i].name, b->labels[i].name) || !SAME(labels[i].instruction))
            return "a label";
    for (uint32_t i = 0; i < a->location_count; i++)
        if (!same_location(&a->locations[i], &b->locations[i])) return "a source location";
    for (uint32_t i = 0; i < a->directive_count; i++)
        if (!same_directive(&a->directives[i], &b->directives[i])) return "a directive in a body";
    pairing pairs = {a, b, calloc((size_t)a->register_count * 2 + 1, sizeof(uint32_t))};
    bool same = pairs.partners;
    for (uint32_t i = 0; same && i < a->instruction_count; i++)
        same = same_instruction(&pairs, &a->instructions[i], &b->instructions[i]);
    free(pairs.partners);
    return same ? NULL : "an instruction";
}

const char *module_difference(const zl_module *a, const zl_module *b) {
    if (!SAME(version) || !SAME(architecture) || strcmp(a->target, b->target) != 0 || !SAME(address_bits) ||
        !SAME(has_independent_textures) || !SAME(function_count) || !SAME(variable_count) ||
        !SAME(target_options))
        return "the header or the counts";
    if (!has_directives_of(a, b)) return "a directive";
    for (uint32_t i = 0; i < a->variable_count; i++)
        if (strcmp(a->variables[i].name, b->variables[i].name) != 0 ||
            !same_variable(&a->variables[i], &b->variables[i]))
            return "a variable";
    const char *difference = NULL;
    for (uint32_t i = 0; i < a->function_count && !difference; i++)
        difference = function_difference(&a->functions[i], &b->functions[i]);
    return difference;
}

const char *round_trip_fault(const zl_module *module) {
    zl_bytes *text = NULL;
    zl_module *again = NULL;
    zl_error *error = NULL;
    const char *fault = zl_module_print(module, &text, &error) ? "printing failed"
                        : zl_parse(zl_bytes_data(text), zl_bytes_size(text), NULL, &again, &error)
                            ? "the printed text does not parse"
                            : module_difference(module, again);
    if (fault) fprintf(stderr, "%.20000s\n%s\n", text ? zl_bytes_data(text) : "", zl_error_text(error));
    zl_error_free(error);
    zl_module_free(again);
    zl_bytes_free(text);
    return fault;
}
