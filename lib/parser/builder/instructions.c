// A builder's instructions: its operands are put as the parser would have read them, and go to the same
// checker.
#include "parser/builder/builder.h"

#include <fenv.h>
#include <math.h>

typedef struct reader { // Of one instruction.
    zl_builder *builder;
    parser *p;
    const body *changes;
    const zli_form *form;
    size_t number; // Of the operand, from 1, or 0 for the guard.
} reader;

ZLI_PRINTF(2, 3) static _Noreturn void refuse(const reader *in, const char *format, ...) {
    zli_text *why = clear_scratch(in->p);
    if (in->number) zli_text_format(why, "operand %zu", in->number);
    zli_text_format(why, "%s of %.200s ", in->number ? "" : "the guard", in->form->mnemonic.text);
    va_list arguments;
    va_start(arguments, format);
    zli_text_format_list(why, format, arguments);
    va_end(arguments);
    REFUSE_CALL(in->builder, "%s", scratch_span(in->p).at);
}

static uint32_t checked_index(const reader *in, const zl_operand_spec *given, size_t count,
                              const char *what) {
    if (given->index >= count) refuse(in, "names %s %u, and the count is %zu", what, given->index, count);
    return given->index;
}

// Makes the two strings the parser's text, with a semicolon after them.
static bool lex_fragment(const reader *in, const char *first, const char *second) {
    char *room = (char *)nowhere(in->builder);
    size_t length = strlen(first), total = length + strlen(second);
    if (total >= FRAGMENT_BYTES) return false;
    memset(room, ' ', FRAGMENT_BYTES);
    memcpy(room, first, length);
    memcpy(room + length, second, total - length);
    room[total] = 0;
    bool is_name = zli_lex_is_name(room, true);
    room[total] = ';';
    in->p->token = (zli_span){room, 0};
    if (is_name) zli_lex_next(in->p);
    return is_name;
}

static zli_operand read_special(const reader *in, const zl_operand_spec *given) {
    const char *name = given->name ? given->name : "", *selector = given->selector ? given->selector : "";
    uint32_t number;
    written read = {0};
    if (lex_fragment(in, name, selector) && zli_special_spelled(in->p->token, &number) != SPECIAL_COUNT)
        zli_parse_operand(in->p, &read);
    if (!read.at || in->p->kind != ';' || read.operand.kind == OPERAND_LIST)
        refuse(in, "is \"%.200s%.200s\", which is no special register such as %%tid.x", name, selector);
    return read.operand;
}

static zli_operand read_register(const reader *in, const zl_operand_spec *given, uint32_t index) {
    const zli_register *named = &in->changes->registers.items[index];
    zli_operand operand = {
        .kind = OPERAND_REGISTER, .type = named->type, .index = index, .value = given->value};
    if (given->is_negated) operand.flags = OPERAND_IS_NEGATED;
    if (!is_given(given->selector) || given->is_address) return operand;
    if (lex_fragment(in, "r", given->selector)) zli_lex_next(in->p);
    if (in->p->kind == TOKEN_DOTTED && in->p->token.length)
        operand.selector = zli_parse_selector(in->p, zli_span_of(named->name));
    if (!operand.selector || in->p->kind != ';')
        refuse(in, "cannot have the selector \"%.200s\"", given->selector);
    return operand;
}

// An f32 is read as a double, so that it keeps its value as an f64 too. A NaN keeps its bits instead.
static constant read_constant(const reader *in, const zl_operand_spec *given) {
    zli_type type = is_given(given->type) ? zli_type_spelled(zli_span_of(given->type)) : TYPE_S64;
    if (!type) refuse(in, "has the type \"%.200s\", which PTX lacks", given->type);
    constant value = {type == TYPE_F64 ? CONSTANT_DOUBLE : CONSTANT_SIGNED, (uint64_t)given->value};
    unsigned unused = zli_types[type].kind == CLASS_SIGNED ? 64 - zli_types[type].bits : 0;
    value.bits = (uint64_t)((int64_t)(value.bits << unused) >> unused); // Walking gives them zero-extended.
    double real = given->real;
    if (!given->is_real && type != TYPE_F32) return value;
    if (!given->is_real) {
        uint32_t bits = (uint32_t)given->value;
        float single;
        memcpy(&single, &bits, sizeof single);
        if (isnan(single) || in->form->is_unchecked) return (constant){CONSTANT_SINGLE, bits};
        real = single;
    }
    memcpy(&value.bits, &real, sizeof real);
    return (constant){CONSTANT_DOUBLE, value.bits};
}

static zli_operand read_local(const reader *in, const zl_operand_spec *given) {
    uint32_t index = checked_index(in, given, in->changes->variables.count, "the function's variable");
    const zli_variable *variable = &in->changes->variables.items[index];
    if (variable->space == SPACE_REG) return read_register(in, given, variable->reg);
    return (zli_operand){.kind = OPERAND_LOCAL, .index = index, .value = given->value};
}

static written read_scalar(const reader *in, const zl_operand_spec *given) {
    written read = {.operand = {.kind = given->kind & 15}, .at = nowhere(in->builder)};
    zli_operand *operand = &read.operand;
    switch (given->kind) {
    case ZL_OPERAND_SINK: break;
    case ZL_OPERAND_REGISTER:
        *operand =
            read_register(in, given, checked_index(in, given, in->changes->registers.count, "register"));
        break;
    case ZL_OPERAND_SPECIAL: *operand = read_special(in, given); break;
    case ZL_OPERAND_IMMEDIATE: {
        constant value = read_constant(in, given);
        operand->value = (int64_t)value.bits;
        read.constant = value.kind;
        break;
    }
    case ZL_OPERAND_VARIABLE:
        operand->index = checked_index(in, given, in->p->variables.count, "variable");
        operand->value = given->value;
        break;
    case ZL_OPERAND_LOCAL: *operand = read_local(in, given); break;
    case ZL_OPERAND_FUNCTION:
        operand->index = checked_index(in, given, in->p->functions.count, "function");
        break;
    case ZL_OPERAND_LABEL: refuse(in, "cannot be a label");
    case ZL_OPERAND_LIST: refuse(in, "cannot have a list in a list");
    default: refuse(in, "is absent, or of no known kind");
    }
    bool is_register = operand->kind == OPERAND_REGISTER;
    if (given->is_negated && !is_register) refuse(in, "is negated, and only a register can be");
    if (given->is_negated) read.at = negation(in->builder, operand->type == TYPE_PRED);
    if (given->value && given->kind != ZL_OPERAND_IMMEDIATE && given->value != operand->value)
        refuse(in, "cannot have an offset");
    if (is_given(given->selector) && !is_register && given->kind != ZL_OPERAND_SPECIAL && !given->is_address)
        refuse(in, "cannot have a selector");
    return read;
}

static uint32_t checked_length(const reader *in, const zl_operand_spec *list, uint32_t most) {
    if (!list->element_count || !list->elements) refuse(in, "is a list with no elements");
    if (list->element_count > most)
        refuse(in, "has %u elements, and the limit is %u", list->element_count, most);
    return list->element_count;
}

static written start_list(const reader *in, uint32_t count) {
    return (written){.operand = {.kind = OPERAND_LIST, .index = count},
                     .at = nowhere(in->builder),
                     .first = (uint32_t)in->p->elements.count};
}

static written read_list(const reader *in, const zl_operand_spec *given, uint32_t most) {
    written list = start_list(in, checked_length(in, given, most));
    for (uint32_t i = 0; i < given->element_count; i++) {
        if (given->elements[i].is_address) refuse(in, "cannot have an address in a list");
        written element = read_scalar(in, &given->elements[i]);
        PUSH(in->p, elements, element);
    }
    return list;
}

// [texture, sampler, {x, y}]. Walking gives the address of a tensor map as one in its own right.
static written read_coordinates(const reader *in, const zl_operand_spec *given) {
    written parts[3];
    uint32_t count = checked_length(in, given, ZLI_COUNT(parts));
    for (uint32_t i = 0; i < count; i++) {
        const zl_operand_spec *part = &given->elements[i];
        parts[i] =
            i && part->kind == ZL_OPERAND_LIST ? read_list(in, part, MAX_LIST_LENGTH) : read_scalar(in, part);
    }
    if (count == 1) return parts[0];
    written list = start_list(in, count);
    for (uint32_t i = 0; i < count; i++) PUSH(in->p, elements, parts[i]);
    return list;
}

static zli_operand read_label(const reader *in, const zl_operand_spec *given, zli_role role) {
    if (given->kind != ZL_OPERAND_LABEL || given->is_address || given->is_negated || given->value)
        refuse(in, "must be %s", role == ROLE_B ? "a list of labels" : "a label");
    return (zli_operand){.kind = OPERAND_LABEL,
                         .role = role,
                         .index = checked_index(in, given, in->changes->labels.count, "label")};
}

static written read_targets(const reader *in, const zl_operand_spec *given) {
    if (given->kind != ZL_OPERAND_LIST || given->is_address) refuse(in, "must be a list of labels");
    written list = start_list(in, checked_length(in, given, UINT32_MAX));
    zli_operand *labels = allocate(in->p, given->element_count, sizeof *labels);
    for (uint32_t i = 0; i < given->element_count; i++)
        labels[i] = read_label(in, &given->elements[i], ROLE_B);
    list.operand.elements = labels;
    list.is_targets = true;
    return list;
}

static written read_operand(const reader *in, const zl_operand_spec *given) {
    if (given->kind == ZL_OPERAND_LIST && given->is_negated)
        refuse(in, "is negated, and only a register can be");
    written read = given->kind != ZL_OPERAND_LIST ? read_scalar(in, given)
                   : given->is_address            ? read_coordinates(in, given)
                                                  : read_list(in, given, MAX_LIST_LENGTH);
    if (!given->is_address) return read;
    read.operand.flags |= OPERAND_IS_ADDRESS;
    read.is_unified = is_given(given->selector) && given->kind != ZL_OPERAND_SPECIAL;
    if (read.is_unified && strcmp(given->selector, ".unified") != 0)
        refuse(in, "is an address, which only .unified can follow");
    return read;
}

// Where an instruction has two destinations, the second is a predicate or _, and no first source is either.
static bool has_pair(const parser *p, const zli_form *form) {
    if (p->operand_count < 2) return false;
    const zli_operand *second = &p->operands[1].operand;
    if (second->kind != OPERAND_SINK && second->type != TYPE_PRED) return false;
    if (!form->is_unchecked) return form->rule_count > 1 && (form->rules[1].flags & RULE_SECOND);
    return p->operands[0].operand.kind == OPERAND_LIST && strcmp(form->mnemonic.opcode, "tex") == 0;
}

// ---- Calls

static actuals read_actuals(reader *in, const zl_operand_spec *operands, size_t index) {
    const zl_operand_spec *given = &operands[index];
    in->number = index + 1;
    if (given->kind == ZL_OPERAND_NONE || (given->kind == ZL_OPERAND_LIST && !given->element_count))
        return (actuals){.at = nowhere(in->builder)};
    if (given->kind != ZL_OPERAND_LIST || given->is_address) refuse(in, "must be a list, or ZL_OPERAND_NONE");
    written list = read_list(in, given, MAX_PARAMETERS);
    return (actuals){list.at, list.first, list.operand.index};
}

static void imply_formals(const reader *in, const zl_operand_spec *given, actuals list,
                          zli_variable *formals) {
    for (uint32_t i = 0; i < list.count; i++) {
        const written *actual = &in->p->elements.items[list.first + i];
        const zli_variable *variable = zli_operand_variable(in->p, &actual->operand);
        if (variable) {
            formals[i] = *variable;
            continue;
        }
        const char *type = given->elements[i].type;
        if (!is_given(type) && actual->operand.kind != OPERAND_REGISTER)
            refuse(in, "is a register, so each constant and _ in the call needs a type");
        formals[i].type =
            is_given(type) ? zli_builder_register_type(in->builder, type) : actual->operand.type;
    }
}

static signature listed_callees(const reader *in, const zl_operand_spec *callee) {
    uint32_t count = checked_length(in, callee, UINT32_MAX);
    zli_operand *functions = allocate(in->p, count, sizeof *functions);
    for (uint32_t i = 0; i < count; i++) {
        if (callee->elements[i].kind != ZL_OPERAND_FUNCTION)
            refuse(in, "can only have functions for its elements");
        functions[i] = read_scalar(in, &callee->elements[i]).operand;
        functions[i].role = ROLE_A;
    }
    const zli_function *first = &in->p->functions.items[functions->index];
    return (signature){first->variables,
                       first->result_count,
                       first->parameter_count,
                       {.kind = OPERAND_LIST, .role = ROLE_A, .index = count, .elements = functions}};
}

static const zli_operand *read_call(reader *in, const zl_operand_spec *operands, size_t count) {
    if (count != 3)
        FAIL_HINT(in->p, nowhere(in->builder), "give the results, the callee and the arguments",
                  "call takes 3 operands, found %zu", count);
    actuals results = read_actuals(in, operands, 0), arguments = read_actuals(in, operands, 2);
    in->number = 2;
    written callee = read_operand(in, &operands[1]);
    signature called = {.result_count = results.count, .parameter_count = arguments.count};
    if (callee.operand.kind == OPERAND_REGISTER && operands[1].element_count) {
        called = listed_callees(in, &operands[1]);
    } else if (callee.operand.kind == OPERAND_REGISTER) {
        zli_variable *formals = allocate(in->p, results.count + arguments.count, sizeof *formals);
        imply_formals(in, &operands[0], results, formals);
        imply_formals(in, &operands[2], arguments, formals + results.count);
        called.formals = formals;
    }
    return zli_check_call(in->p, &in->form->mnemonic, results, &callee, arguments, &called);
}

// ---- Instructions

static void read_operands(reader *in, const zl_operand_spec *operands, size_t count,
                          zli_instruction *instruction) {
    parser *p = in->p;
    const zli_form *form = in->form;
    instruction->mnemonic = &form->mnemonic;
    p->elements.count = 0;
    if (form->rules[0].flags & RULE_CALL) {
        instruction->operands = read_call(in, operands, count);
        instruction->operand_count = 3;
        return;
    }
    if ((form->rules[0].flags & RULE_LABEL) && count == 1) {
        in->number = 1;
        zli_operand label = read_label(in, operands, form->rules[0].role);
        instruction->operands = keep_items(p, &label, 1, sizeof label);
        instruction->operand_count = 1;
        return;
    }
    if (form->rules[0].flags & RULE_LABEL)
        FAIL(p, nowhere(in->builder), "%s takes 1 operand, found %zu", form->mnemonic.opcode, count);
    for (size_t i = 0; i < count; i++) {
        in->number = i + 1;
        bool is_targets = i < form->rule_count && (form->rules[i].flags & RULE_TARGETS);
        p->operands[i] = (is_targets ? read_targets : read_operand)(in, &operands[i]);
    }
    p->operand_count = (unsigned)count;
    p->has_pair = has_pair(p, form);
    zli_check_instruction(p, form, nowhere(in->builder), (int)count - p->has_pair, instruction);
}

static void read_guard(reader *in, const zl_operand_spec *guard, zli_instruction *instruction) {
    in->number = 0;
    zli_operand read = read_operand(in, guard).operand;
    if (read.kind != OPERAND_REGISTER || read.type != TYPE_PRED || guard->is_address || read.value ||
        read.selector)
        refuse(in, "must be a predicate register");
    instruction->guard = read.index + 1;
    instruction->guard_is_negated = guard->is_negated;
}

static reader start_instruction(zl_builder *builder, const body *changes, const char *mnemonic,
                                const zl_operand_spec *operands, size_t count, size_t most) {
    parser *p = &builder->p;
    if (!mnemonic || !zli_lex_is_name(mnemonic, true))
        FAIL_HINT(p, nowhere(builder), "give the opcode and its modifiers alone, as in \"add.s32\"",
                  "\"%.200s\" is no mnemonic", mnemonic ? mnemonic : "");
    if (count && !operands) REFUSE_CALL(builder, "the operands are NULL");
    if (count > most) FAIL_LIMIT(p, nowhere(builder), "more operands than the limit of %d", MAX_OPERANDS - 1);
    return (reader){builder, p, changes, zli_find_form(p, zli_span_of(mnemonic), nowhere(builder))};
}

static void add_checked(reader *in, body *changes, const zl_operand_spec *guard,
                        const zl_operand_spec *operands, size_t count) {
    statement added = {STATEMENT_INSTRUCTION, changes->slot};
    in->p->locals.items = changes->variables.items;
    in->p->registers.items = changes->registers.items;
    if (guard) read_guard(in, guard, &added.instruction);
    read_operands(in, operands, count, &added.instruction);
    need(in->p, ZLI_PUSH(&changes->statements, added));
}

static zl_status add_instruction(zl_builder *builder, uint32_t function, const zl_operand_spec *guard,
                                 const char *mnemonic, const zl_operand_spec *operands, size_t count) {
    if (setjmp(builder->p.escape)) return zli_builder_failure(builder);
    body *changes = zli_builder_open_body(builder, function);
    reader in = start_instruction(builder, changes, mnemonic, operands, count, MAX_OPERANDS - 1);
    add_checked(&in, changes, guard, operands, count);
    return ZL_OK;
}

// The type of register that suits an instruction's first operand.
static zli_type destination_type(const reader *in) {
    zli_rule rule = in->form->rules[0];
    bool is_list = (rule.flags & RULE_LIST) || ((rule.flags & RULE_VECTOR) && in->form->mnemonic.vector > 1);
    if (!in->form->rule_count || rule.role > ROLE_Q || is_list || (rule.flags & (RULE_ADDRESS | RULE_CALL)))
        FAIL_HINT(in->p, nowhere(in->builder), "add it as an instruction, with all its operands",
                  "the first operand of %.200s is not one register that it writes", in->form->mnemonic.text);
    if (rule.flags & RULE_POINTER) return zli_type_sized(CLASS_UNSIGNED, in->p->module->address_bits);
    const zli_type_facts *facts = &zli_types[rule.type];
    if (facts->kind == CLASS_ALTERNATE || facts->lanes > 1) return zli_type_sized(CLASS_BITS, facts->bits);
    return facts->bits == 8 && (rule.flags & RULE_WIDER) ? zli_type_sized(facts->kind, 32) : rule.type;
}

static zl_status compute(zl_builder *builder, uint32_t function, const char *mnemonic,
                         const zl_operand_spec *sources, size_t count, uint32_t *result) {
    if (setjmp(builder->p.escape)) return zli_builder_failure(builder);
    body *changes = zli_builder_open_body(builder, function);
    reader in = start_instruction(builder, changes, mnemonic, sources, count, MAX_OPERANDS - 2);
    zli_type type = zli_builder_register_type(builder, zli_types[destination_type(&in)].name);
    zli_builder_next_register(builder, changes, type, NULL);
    body with_result = *changes; // The register counts only once the instruction is taken.
    zl_operand_spec operands[MAX_OPERANDS] = {{ZL_OPERAND_REGISTER, (uint32_t)with_result.registers.count++}};
    if (count) memcpy(operands + 1, sources, count * sizeof *sources);
    in.changes = &with_result;
    add_checked(&in, changes, NULL, operands, count + 1);
    changes->registers.count++;
    if (result) *result = operands[0].index;
    return ZL_OK;
}

// Constants must not depend on the host's rounding, nor trap if it asked for that.
static fenv_t use_default_arithmetic(void) {
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    return host;
}

zl_status zl_builder_instruction(zl_builder *builder, uint32_t function, const zl_operand_spec *guard,
                                 const char *mnemonic, const zl_operand_spec *operands, size_t operand_count,
                                 zl_error **error) {
    if (!zli_builder_begin(builder, __func__, error)) return ZL_ERROR_ARGUMENT;
    fenv_t host = use_default_arithmetic();
    zl_status status = add_instruction(builder, function, guard, mnemonic, operands, operand_count);
    fesetenv(&host);
    return status;
}

zl_status zl_builder_compute(zl_builder *builder, uint32_t function, const char *mnemonic,
                             const zl_operand_spec *sources, size_t source_count, uint32_t *result,
                             zl_error **error) {
    if (!zli_builder_begin(builder, __func__, error)) return ZL_ERROR_ARGUMENT;
    fenv_t host = use_default_arithmetic();
    zl_status status = compute(builder, function, mnemonic, sources, source_count, result);
    fesetenv(&host);
    return status;
}
