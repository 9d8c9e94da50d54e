// Printing a function with its body. The module has no scopes, so the body is flat, and names that scopes
// kept apart get a suffix.
#include "parser/print.h"

#include "parser/visit.h"
#include "support/memory.h"

typedef struct body_printer {
    printer *out;
    zli_text *text;
    const zli_function *function;
    zli_arena arena;
    zli_map taken;
    zli_map tables; // From the labels of a brx.idx to the name of their list.
    const char **variables, **registers,
        **labels;          // The names that they are printed with, or NULL for their own.
    bool *is_declared;     // For each register: it is used, and is no parameter or result.
    const char *prototype; // What ends that of the next instruction, or NULL.
    bool is_one_line;
} body_printer;

static bool is_reserved(const body_printer *body, const char *name) {
    uint32_t number;
    return zli_map_find(&body->out->module_names, name, strlen(name)) ||
           (*name == '%' && zli_special_spelled(zli_span_of(name), &number) != SPECIAL_COUNT);
}

// Gives "" when memory is out, and marks the text as failed.
static const char *claim(body_printer *body, const char *name) {
    const char *dot = strchr(name, '.'), *claimed = NULL;
    if (dot) { // An element of a vector register.
        char *copy = zli_arena_copy(&body->arena, name, strlen(name));
        if (copy) copy[dot - name] = '_';
        name = copy;
    }
    if (name) do
            claimed = zli_claim_name(&body->taken, &body->arena, name);
        while (claimed && is_reserved(body, claimed));
    body->text->failed |= !claimed;
    return claimed ? claimed : "";
}

static void note_register(void *is_used, zli_operand_kind kind, uint32_t index) {
    if (kind == OPERAND_REGISTER) ((bool *)is_used)[index] = true;
}

static bool choose_names(body_printer *body) {
    const zli_function *function = body->function;
    size_t count = (size_t)function->variable_count + function->register_count + function->label_count;
    body->variables = (const char **)zli_arena_allocate(&body->arena, count, sizeof *body->variables);
    body->is_declared = zli_arena_allocate(&body->arena, function->register_count, sizeof(bool));
    if (!body->variables || !body->is_declared) return false;
    zli_visit_function(function, (zli_visitor){note_register, body->is_declared});
    body->registers = body->variables + function->variable_count;
    body->labels = body->registers + function->register_count;
    for (uint32_t i = 0; i < function->variable_count; i++) {
        body->variables[i] = claim(body, function->variables[i].name);
        if (function->variables[i].space != SPACE_REG) continue;
        body->registers[function->variables[i].reg] = body->variables[i];
        body->is_declared[function->variables[i].reg] = false;
    }
    for (uint32_t i = 0; i < function->register_count; i++)
        if (body->is_declared[i]) body->registers[i] = claim(body, function->registers[i].name);
    for (uint32_t i = 0; i < function->label_count; i++)
        body->labels[i] = claim(body, function->labels[i].name);
    return true;
}

static void print_declarations(body_printer *body) {
    enum { NAMES_IN_A_LINE = 10 };
    const zli_function *function = body->function;
    uint64_t types = 0;
    for (uint32_t i = 0; i < function->register_count; i++)
        if (body->is_declared[i]) types |= UINT64_C(1) << function->registers[i].type;
    for (zli_type type = 0; type < TYPE_COUNT; type++) {
        if (!(types >> type & 1)) continue;
        zli_text_format(body->text, "\t.reg .%s ", zli_types[type].name);
        for (uint32_t i = 0, count = 0; i < function->register_count; i++) {
            if (!body->is_declared[i] || function->registers[i].type != type) continue;
            if (count++) zli_text_add(body->text, (count - 1) % NAMES_IN_A_LINE ? ", " : ",\n\t\t");
            zli_text_add(body->text, body->registers[i]);
        }
        zli_text_add(body->text, ";\n");
    }
    for (uint32_t i = 0; i < function->variable_count; i++) {
        if (function->variables[i].is_result || function->variables[i].is_parameter) continue;
        zli_text_add(body->text, "\t");
        zli_print_variable(body->out, &function->variables[i], body->variables[i]);
        zli_text_add(body->text, ";\n");
    }
}

static void print_operand(body_printer *body, const zli_operand *operand);

static void print_elements(body_printer *body, const char *open, const zli_operand *list, const char *close) {
    zli_text_add(body->text, open);
    for (uint32_t i = 0; i < list->index; i++) {
        if (i) zli_text_add(body->text, ", ");
        zli_operand element = list->elements[i];
        if (element.flags & OPERAND_IS_ADDRESS) element.flags = 0, element.type = TYPE_S64; // A tensor map's.
        print_operand(body, &element);
    }
    zli_text_add(body->text, close);
}

static const char *name_of(const body_printer *body, const zli_operand *operand) {
    const char *const *names = operand->kind == OPERAND_REGISTER ? body->registers
                               : operand->kind == OPERAND_LOCAL  ? body->variables
                               : operand->kind == OPERAND_LABEL  ? body->labels
                                                                 : NULL;
    if (names) return names[operand->index];
    return operand->kind == OPERAND_SINK ? "_" : zli_operand_name(body->out->module, body->function, operand);
}

static void print_operand(body_printer *body, const zli_operand *operand) {
    bool is_address = operand->flags & OPERAND_IS_ADDRESS;
    if (operand->kind == OPERAND_LIST) {
        print_elements(body, is_address ? "[" : "{", operand, is_address ? "]" : "}");
        return;
    }
    if (is_address) zli_text_add(body->text, "[");
    if (operand->flags & OPERAND_IS_NEGATED) zli_text_add(body->text, operand->type == TYPE_PRED ? "!" : "-");
    if (operand->kind == OPERAND_IMMEDIATE) {
        zli_print_constant(body->out, is_address ? TYPE_S64 : operand->type, (uint64_t)operand->value);
    } else {
        char selector[8];
        zli_spell_selector(operand, selector);
        zli_text_add(body->text, name_of(body, operand));
        zli_text_add(body->text, selector);
        if (operand->kind != OPERAND_SPECIAL) zli_print_offset(body->out, operand->value);
    }
    if (is_address) zli_text_add(body->text, "]");
    if (is_address && operand->selector == SELECTOR_UNIFIED && !body->out->is_bare)
        zli_text_add(body->text, ".unified");
}

// The call itself says all that its prototype did.
static void print_prototype_list(body_printer *body, const zli_operand *list) {
    zli_text_add(body->text, "(");
    for (uint32_t i = 0; list->kind == OPERAND_LIST && i < list->index; i++) {
        const zli_operand *actual = &list->elements[i];
        if (i) zli_text_add(body->text, ", ");
        zli_variable formal = {.size = 1, .alignment = (zli_types[actual->type].bits + 7) / 8};
        if (actual->kind == OPERAND_LOCAL) formal = body->function->variables[actual->index];
        formal.space = actual->type == TYPE_PRED ? SPACE_REG : SPACE_PARAM;
        formal.type = actual->type;
        formal.lanes = 1;
        zli_print_variable(body->out, &formal, "_");
    }
    zli_text_add(body->text, ")");
}

static const char *start_directive(body_printer *body, const char *label) {
    if (!body->is_one_line) label = claim(body, label);
    zli_text_format(body->text, "%s: ", label);
    return label;
}

// Many instructions may share one long list, which is then printed once.
static const char *print_list(body_printer *body, const char *label, const char *directive,
                              const zli_operand *list) {
    const uintptr_t *printed = zli_map_find_pointer(&body->tables, list->elements);
    if (printed) return (const char *)*printed;
    label = start_directive(body, label);
    if (!body->is_one_line)
        body->text->failed |= !zli_map_put_pointer(&body->tables, list->elements, (uintptr_t)label);
    print_elements(body, directive, list, body->is_one_line ? "; " : ";\n\t");
    return label;
}

// Prints the directive that an indirect call or branch names, and returns its label. NULL if it needs none.
static const char *print_targets(body_printer *body, const zli_instruction *instruction) {
    const zli_operand *operands = instruction->operands;
    if (strcmp(instruction->mnemonic->opcode, "brx") == 0)
        return print_list(body, "$targets", ".branchtargets ", &operands[1]);
    if (strcmp(instruction->mnemonic->opcode, "call") != 0 || operands[1].kind != OPERAND_REGISTER)
        return NULL;
    if (zli_callees(instruction) && !body->out->is_bare)
        return print_list(body, "$callees", ".calltargets ", zli_callees(instruction));
    const char *label = start_directive(body, "$prototype");
    zli_text_add(body->text, ".callprototype ");
    print_prototype_list(body, &operands[0]);
    zli_text_add(body->text, " _ ");
    print_prototype_list(body, &operands[2]);
    if (body->prototype) zli_text_format(body->text, " %s", body->prototype);
    zli_text_add(body->text, body->is_one_line ? "; " : ";\n\t");
    return label;
}

static void print_call(body_printer *body, const zli_operand operands[3]) {
    if (operands[0].kind) print_elements(body, " (", &operands[0], "),");
    zli_text_add(body->text, " ");
    print_operand(body, &operands[1]);
    print_elements(body, ", (", &operands[2], ")");
}

static void print_instruction(body_printer *body, const zli_instruction *instruction) {
    const char *targets = print_targets(body, instruction);
    zli_print_trace(body->out, body->function, instruction->offset);
    if (instruction->guard)
        zli_text_format(
            body->text, "@%s%s ", instruction->guard_is_negated ? "!" : "",
            name_of(body, &(zli_operand){.kind = OPERAND_REGISTER, .index = instruction->guard - 1}));
    zli_text_add(body->text, instruction->mnemonic->text);
    if (strcmp(instruction->mnemonic->opcode, "call") == 0) {
        print_call(body, instruction->operands);
    } else {
        for (unsigned i = 0; i < (targets ? 1 : instruction->operand_count); i++) {
            zli_role role = instruction->operands[i].role;
            zli_text_add(body->text, i == 0 ? " " : role == ROLE_P || role == ROLE_Q ? "|" : ", ");
            print_operand(body, &instruction->operands[i]);
        }
    }
    if (targets) zli_text_format(body->text, ", %s", targets);
    zli_text_add(body->text, ";");
}

void zli_print_one_instruction(printer *out, const zli_function *function,
                               const zli_instruction *instruction) {
    print_instruction(
        &(body_printer){.out = out, .text = &out->text, .function = function, .is_one_line = true},
        instruction);
}

static void print_position(body_printer *body, const char *before, zli_location where) {
    zli_text_format(body->text, "%s %u %u %u", before, zli_print_file_number(body->out, where.file),
                    where.line, where.column);
}

static void print_directive(body_printer *body, const zli_directive *directive) {
    if (directive->kind == DIRECTIVE_PROTOTYPE) {
        body->prototype = directive->text;
    } else if (directive->kind == DIRECTIVE_LOC) {
        print_position(body, "\t.loc", directive->location);
        if (directive->text) zli_text_format(body->text, ", function_name %s", directive->text);
        if (directive->is_inlined) print_position(body, ", inlined_at", directive->inlined_at);
        zli_text_add(body->text, "\n");
    } else {
        zli_text_format(body->text, "\t%s\n", directive->text);
    }
}

// For each place, 1 + the first label there; then for each label, 1 + the next at its place. 0 is none.
static const uint32_t *chain_labels(body_printer *body) {
    const zli_function *function = body->function;
    size_t place_count = (size_t)function->instruction_count + 1;
    uint32_t *chains = zli_arena_allocate(&body->arena, place_count + function->label_count, sizeof *chains);
    for (uint32_t i = function->label_count; chains && i-- > 0;) {
        if (function->labels[i].instruction >= place_count) continue; // A draft's, which nothing uses.
        chains[place_count + i] = chains[function->labels[i].instruction];
        chains[function->labels[i].instruction] = i + 1;
    }
    return chains;
}

static void print_statements(body_printer *body) {
    const zli_function *function = body->function;
    const uint32_t *chains = chain_labels(body);
    uint32_t directive_count = body->out->is_bare ? 0 : function->directive_count;
    body->text->failed |= !chains;
    for (uint32_t i = 0, directive = 0, location = 0; !body->text->failed; i++) {
        for (uint32_t label = chains[i]; label; label = chains[(size_t)function->instruction_count + label])
            zli_text_format(body->text, "%s:\n", body->labels[label - 1]);
        body->prototype = NULL;
        for (; directive < directive_count && function->directives[directive].instruction == i; directive++)
            print_directive(body, &function->directives[directive]);
        if (i == function->instruction_count) return;
        if (body->out->is_bare && function->instructions[i].location != location) {
            location = function->instructions[i].location;
            print_directive(body, &(zli_directive){.location = function->locations[location - 1]});
        }
        zli_text_add(body->text, "\t");
        print_instruction(body, &function->instructions[i]);
        zli_text_add(body->text, "\n");
    }
}

void zli_print_definition(printer *out, const zli_function *function) {
    body_printer body = {.out = out, .text = &out->text, .function = function};
    if (choose_names(&body)) {
        zli_text_add(body.text, "\n");
        zli_print_signature(out, function, body.variables);
        zli_text_add(body.text, "\n{\n");
        print_declarations(&body);
        print_statements(&body);
        zli_text_add(body.text, "}\n");
    } else {
        out->text.failed = true;
    }
    zli_map_free(&body.taken);
    zli_map_free(&body.tables);
    zli_arena_free(&body.arena);
}
