// The call instruction, and the directives that say what a call through a pointer may reach.
#include "parser/parser.h"

// A vector register stands for its elements, as it does among a function's parameters.
static actuals parse_actuals(parser *p) {
    actuals list = {p->token.at, (uint32_t)p->elements.count, 0};
    if (!accept(p, '(')) return list;
    if (p->kind != ')') do {
            written actual;
            if (p->kind == '[') zli_parser_expected(p, "a register, a constant or a .param variable");
            zli_parse_operand(p, &actual);
            if (actual.operand.kind != OPERAND_LIST || actual.is_targets) PUSH(p, elements, actual);
        } while (accept(p, ','));
    expect(p, ')', "',' or ')' in the list");
    list.count = (uint32_t)p->elements.count - list.first;
    return list;
}

static signature signature_of(const zli_function *function) {
    return (signature){function->variables, function->result_count, function->parameter_count};
}

uint32_t zli_parse_function_name(parser *p) {
    zli_span name = expect(p, TOKEN_NAME, "the name of a function");
    const uintptr_t *found = zli_map_find(&p->module->function_index, name.at, name.length);
    if (!found) FAIL(p, name.at, "no function %.*s is declared", SPAN(name));
    return (uint32_t)*found;
}

void zli_parse_call_targets(parser *p, zli_span name) {
    p->elements.count = 0;
    do {
        written each = {
            .operand = {.kind = OPERAND_FUNCTION, .role = ROLE_A, .index = zli_parse_function_name(p)}};
        PUSH(p, elements, each);
    } while (accept(p, ','));
    expect(p, ';', "';' after the functions");
    zli_operand *functions = allocate(p, p->elements.count, sizeof *functions);
    for (size_t i = 0; i < p->elements.count; i++) functions[i] = p->elements.items[i].operand;
    signature *callees = allocate(p, 1, sizeof *callees);
    *callees = signature_of(&p->functions.items[functions->index]);
    callees->functions = (zli_operand){
        .kind = OPERAND_LIST, .role = ROLE_A, .index = (uint32_t)p->elements.count, .elements = functions};
    zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_PROTOTYPE, .callees = callees}, name.at);
}

// A prototype, a .calltargets list, or an array that holds the functions.
static signature parse_callees(parser *p) {
    zli_span name = expect(p, TOKEN_NAME, "a .callprototype or a .calltargets list after the arguments");
    uint32_t number;
    const symbol *found = zli_scope_find(p, name, &number);
    if (found && found->kind == SYMBOL_PROTOTYPE) return *found->callees;
    const uintptr_t *index = found ? NULL : zli_map_find(&p->variable_index, name.at, name.length);
    const zli_variable *table = index                                     ? &p->variables.items[*index]
                                : found && found->kind == SYMBOL_VARIABLE ? &p->variables.items[found->index]
                                                                          : NULL;
    if (!table || !table->reference_count || !table->references[0].is_function)
        FAIL(p, name.at, "%.*s is not a prototype or a list of functions", SPAN(name));
    return signature_of(&p->functions.items[table->references[0].index]);
}

static zli_operand check_actual(parser *p, const zli_mnemonic *mnemonic, uint32_t number,
                                const written *actual, const zli_variable *formal, zli_role role) {
    const zli_variable *variable = zli_operand_variable(p, &actual->operand);
    if (!variable && !formal->is_array)
        return zli_check_scalar(p, mnemonic, number, actual, (zli_rule){RULE_SINK, role, formal->type, NULL});
    const char *what = role == ROLE_D ? "result" : "argument";
    if (!variable || variable->space != SPACE_PARAM || actual->operand.value || actual->is_element ||
        variable->is_result || variable->is_parameter)
        FAIL(p, actual->at, "%s %u must be a .param variable that the body declares", what, number);
    if (variable->is_array != formal->is_array || (formal->size && variable->size != formal->size) ||
        formal->type == TYPE_PRED)
        FAIL(p, actual->at, "%s %u must be %s of %zu bytes", what, number,
             formal->is_array ? "an array" : "a scalar", (size_t)formal->size);
    return (zli_operand){.kind = OPERAND_LOCAL,
                         .role = role,
                         .type = formal->size ? formal->type : variable->type,
                         .index = actual->operand.index};
}

static zli_operand check_actuals(parser *p, const zli_mnemonic *mnemonic, actuals list, signature callee,
                                 zli_role role) {
    uint32_t first = role == ROLE_D ? 0 : callee.result_count;
    uint32_t count = role == ROLE_D ? callee.result_count : callee.parameter_count;
    if (list.count != count)
        FAIL(p, list.at, "the function has %u %s%s, and the call gives %u", count,
             role == ROLE_D ? "result" : "parameter", count == 1 ? "" : "s", list.count);
    if (!count) return (zli_operand){.kind = OPERAND_NONE, .role = role};
    zli_operand *elements = allocate(p, count, sizeof *elements);
    for (uint32_t i = 0; i < count; i++)
        elements[i] = check_actual(p, mnemonic, i + 1, &p->elements.items[list.first + i],
                                   &callee.formals[first + i], role);
    return (zli_operand){.kind = OPERAND_LIST, .role = role, .index = count, .elements = elements};
}

zli_operand *zli_check_call(parser *p, const zli_mnemonic *mnemonic, actuals results, const written *callee,
                            actuals arguments, const signature *called) {
    bool is_direct = callee->operand.kind == OPERAND_FUNCTION && !callee->operand.flags;
    bool has_list = !is_direct && called && called->functions.kind;
    zli_operand *operands = allocate(p, 3 + has_list, sizeof *operands);
    zli_type address = zli_types[callee->operand.type].bits == 32 ? TYPE_U32 : TYPE_U64;
    signature wanted;
    if (is_direct) {
        const zli_function *function = &p->functions.items[callee->operand.index];
        if (function->is_kernel)
            FAIL(p, callee->at, "%.200s is a kernel, and only a .func can be called", function->name);
        wanted = signature_of(function);
        operands[1] = (zli_operand){
            .kind = OPERAND_FUNCTION, .role = ROLE_A, .type = address, .index = callee->operand.index};
    } else {
        if (callee->operand.kind != OPERAND_REGISTER)
            FAIL(p, callee->at, "only a function or a register can be called");
        operands[1] = zli_check_scalar(p, mnemonic, 1 + (results.count > 0), callee,
                                       (zli_rule){0, ROLE_A, address, NULL});
        if (!called) zli_parser_expected(p, "',' and a .callprototype, since the call is through a register");
        wanted = *called;
    }
    operands[0] = check_actuals(p, mnemonic, results, wanted, ROLE_D);
    operands[2] = check_actuals(p, mnemonic, arguments, wanted, ROLE_B);
    if (has_list) {
        operands[1].selector = SELECTOR_CALLEES;
        operands[3] = wanted.functions;
    }
    return operands;
}

zli_operand *zli_parse_call(parser *p, const zli_mnemonic *mnemonic) {
    bool has_results = p->kind == '(';
    actuals results = parse_actuals(p);
    if (has_results) expect(p, ',', "',' after the results");
    written callee;
    zli_parse_operand(p, &callee);
    bool has_more = accept(p, ','), has_arguments = has_more && p->kind == '(';
    actuals arguments = has_more ? parse_actuals(p) : (actuals){.at = p->token.at};
    if (has_arguments) has_more = accept(p, ',');
    signature called = has_more ? parse_callees(p) : (signature){0};
    if (p->repeated_count > MAX_REPEATED)
        called = (signature){called.formals, called.result_count, called.parameter_count};
    p->repeated_count += called.functions.index + (called.tuning ? strlen(called.tuning) : 0);
    if (called.tuning && callee.operand.kind == OPERAND_REGISTER)
        zli_keep_directive(p, (zli_directive){.kind = DIRECTIVE_PROTOTYPE, .text = called.tuning});
    return zli_check_call(p, mnemonic, results, &callee, arguments, has_more ? &called : NULL);
}
