// Reading operands as they are written (PTX ISA 6.4), with their names resolved. check.c gives them types.
#include "parser/parser.h"

const zli_variable *zli_operand_variable(const parser *p, const zli_operand *operand) {
    if (operand->kind == OPERAND_VARIABLE) return &p->variables.items[operand->index];
    return operand->kind == OPERAND_LOCAL ? &p->locals.items[operand->index] : NULL;
}

static void start_list(parser *p, written *list, unsigned count) {
    list->operand.kind = OPERAND_LIST;
    list->operand.index = count;
    list->first = (uint32_t)p->elements.count;
}

// Takes .x, .y, .z or .w, or their colours. -1 if the vector is meant whole.
static int accept_lane(parser *p, zli_span name, unsigned lanes) {
    if (p->kind != TOKEN_DOTTED) return -1;
    static const char letters[] = "xyzwrgba";
    const char *letter = p->token.length == 2 ? strchr(letters, p->token.at[1]) : NULL;
    if (!letter || (unsigned)(letter - letters) % 4 >= lanes)
        FAIL(p, p->token.at, "%.*s has no element %.*s", SPAN(name), SPAN(p->token));
    zli_lex_next(p);
    return (int)(letter - letters) % 4;
}

uint16_t zli_parse_selector(parser *p, zli_span name) {
    zli_span word = p->token;
    bool is_halves = word.at[1] == 'h';
    size_t count = word.length - 2;
    if ((!is_halves && word.at[1] != 'b') || count < 1 || count > (is_halves ? 2 : 4) ||
        strspn(word.at + 2, is_halves ? "0123" : "01234567") < count)
        FAIL(p, word.at, "%.*s has no element %.*s", SPAN(name), SPAN(word));
    unsigned digits = 0;
    for (size_t i = 0; i < count; i++)
        digits = digits << (is_halves ? 2 : 3) | (unsigned)(word.at[2 + i] - '0');
    zli_lex_next(p);
    return (uint16_t)(digits | count << SELECTOR_COUNT_SHIFT | (is_halves ? SELECTOR_HALVES : 0));
}

static zli_operand register_operand(parser *p, const symbol *found, zli_span name, uint32_t number,
                                    unsigned lane) {
    uint32_t index = zli_scope_register(p, found, name, number, lane);
    return (zli_operand){.kind = OPERAND_REGISTER, .type = found->type, .index = index};
}

static void parse_register(parser *p, const symbol *found, zli_span name, uint32_t number, written *read) {
    int lane = found->lanes > 1 ? accept_lane(p, name, found->lanes) : 0;
    if (lane < 0) {
        start_list(p, read, found->lanes);
        for (unsigned i = 0; i < found->lanes; i++) {
            written element = {.operand = register_operand(p, found, name, number, i), .at = name.at};
            PUSH(p, elements, element);
        }
        return;
    }
    read->operand = register_operand(p, found, name, number, (unsigned)lane);
    read->is_plain = p->kind == ',' || p->kind == ';';
    if (p->kind == TOKEN_DOTTED) read->operand.selector = zli_parse_selector(p, name);
    if (p->kind == '+' || p->kind == '-') read->operand.value = zli_parse_offset(p);
}

static zli_operand special_operand(zli_special special, uint32_t number, unsigned lane) {
    if (lane == 3) return (zli_operand){.kind = OPERAND_IMMEDIATE}; // The fourth element is always zero.
    return (zli_operand){.kind = OPERAND_SPECIAL,
                         .type = zli_special_registers[special].type,
                         .selector = (uint16_t)lane,
                         .index = special,
                         .value = number};
}

static bool parse_special(parser *p, zli_span name, written *read) {
    uint32_t number;
    zli_special special = name.at[0] == '%' ? zli_special_spelled(name, &number) : SPECIAL_COUNT;
    if (special == SPECIAL_COUNT) return false;
    int lane = zli_special_registers[special].is_vector ? accept_lane(p, name, 4) : 0;
    if (lane >= 0) {
        read->operand = special_operand(special, number, (unsigned)lane);
        return true;
    }
    start_list(p, read, 4);
    for (unsigned i = 0; i < 4; i++)
        PUSH(p, elements, (written){special_operand(special, 0, i), .at = name.at});
    return true;
}

/* array[%i + 1] is the one operand that hides arithmetic. It becomes instructions that work out the address,
 * so that no later stage knows of it. They are the same for every state space. */
static void index_by_register(parser *p, written *read, const zli_variable *array, int64_t element_bytes) {
    written index = {0};
    zli_parse_operand(p, &index);
    const zli_type_facts *facts = &zli_types[index.operand.type];
    bool is_wide = p->module->address_bits == 64;
    if (index.operand.kind != OPERAND_REGISTER || index.operand.flags || index.operand.selector ||
        facts->kind > CLASS_SIGNED || (facts->bits != 32 && facts->bits != p->module->address_bits))
        FAIL(p, index.at,
             "an index must be a constant, or an integer register of 32 bits or as wide as an address");
    zli_type type = is_wide ? TYPE_S64 : TYPE_S32, index_type = facts->bits == 64 ? TYPE_S64 : TYPE_S32;
    uint32_t sum = add_register(p, "%element", type);
    zli_operand operands[4] = {
        {.kind = OPERAND_REGISTER, .role = ROLE_D, .type = type, .index = sum},
        {.kind = read->operand.kind, .role = ROLE_A, .type = type, .index = read->operand.index}};
    zli_parse_imply(p, is_wide ? "mov.s64" : "mov.s32", read->at, operands, 2);
    operands[1] = (zli_operand){
        .kind = OPERAND_REGISTER, .role = ROLE_A, .type = index_type, .index = index.operand.index};
    operands[2] =
        (zli_operand){.kind = OPERAND_IMMEDIATE, .role = ROLE_B, .type = index_type, .value = element_bytes};
    operands[3] = (zli_operand){.kind = OPERAND_REGISTER, .role = ROLE_C, .type = type, .index = sum};
    zli_parse_imply(p,
                    type != index_type ? "mad.wide.s32"
                    : is_wide          ? "mad.lo.s64"
                                       : "mad.lo.s32",
                    read->at, operands, 4);
    read->operand = operands[3];
    read->operand.value = index.operand.value;
    read->array_space = array->space;
}

static void parse_index(parser *p, written *read) {
    const zli_variable *array = zli_operand_variable(p, &read->operand);
    uint64_t element_bytes = (uint64_t)zli_types[array->type].bits / 8 * array->lanes;
    if (is_at_name(p)) {
        if (++p->depth > 1) FAIL(p, p->token.at, "an index cannot be an element of an array");
        index_by_register(p, read, array, (int64_t)element_bytes);
        p->depth--;
    } else {
        const char *at = p->token.at;
        constant index = zli_parse_constant(p);
        if (index.kind > CONSTANT_UNSIGNED) FAIL(p, at, "an index must be an integer");
        read->operand.value = (int64_t)index.bits;
    }
    read->operand.value = (int64_t)((uint64_t)read->operand.value * element_bytes);
    read->is_element = true;
    expect(p, ']', "']' after the index");
}

static void resolve_in_module(parser *p, zli_span name, zli_operand *operand) {
    const uintptr_t *variable = zli_map_find(&p->variable_index, name.at, name.length);
    const uintptr_t *function =
        variable ? NULL : zli_map_find(&p->module->function_index, name.at, name.length);
    if (!variable && !function)
        FAIL_HINT(p, name.at, name.at[0] == '%' ? "declare it with .reg, in a range that reaches it" : NULL,
                  "%.*s is not declared", SPAN(name));
    operand->kind = variable ? OPERAND_VARIABLE : OPERAND_FUNCTION;
    operand->index = (uint32_t)(variable ? *variable : *function);
}

static void parse_named(parser *p, written *read) {
    zli_span name = expect(p, TOKEN_NAME, "a name");
    uint32_t number;
    const symbol *found = zli_scope_find(p, name, &number);
    zli_operand *operand = &read->operand;
    if (found && found->kind == SYMBOL_REGISTERS) {
        parse_register(p, found, name, number, read);
    } else if (found && found->kind == SYMBOL_TARGETS) {
        *operand = (zli_operand){.kind = OPERAND_LIST, .index = found->count, .elements = found->targets};
        read->is_targets = true;
    } else if (found && found->kind >= SYMBOL_LABEL) {
        FAIL(p, name.at, "the label %.*s cannot be used here", SPAN(name));
    } else if (zli_span_is(name, "_")) {
        operand->kind = OPERAND_SINK;
    } else if (!found && zli_legacy_borrow_register(p, name, operand)) {
        operand->value = zli_parse_offset(p);
    } else if (found || !parse_special(p, name, read)) {
        if (!found)
            resolve_in_module(p, name, operand);
        else
            *operand = (zli_operand){.kind = found->kind == SYMBOL_LOCAL ? OPERAND_LOCAL : OPERAND_VARIABLE,
                                     .index = found->index};
        if (operand->kind == OPERAND_FUNCTION) return;
        if (accept(p, '['))
            parse_index(p, read);
        else
            operand->value = zli_parse_offset(p);
    }
}

// A ! or a - starts a constant unless a name follows it.
static bool accept_negation(parser *p) {
    zli_span sign = p->token;
    int kind = p->kind;
    zli_lex_next(p);
    if (is_at_name(p)) return true;
    p->token = sign;
    p->kind = kind;
    return false;
}

static void parse_simple(parser *p, written *read) {
    *read = (written){.at = p->token.at};
    bool is_negated = (p->kind == '!' || p->kind == '-') && accept_negation(p);
    if (is_at_name(p)) {
        parse_named(p, read);
        if (!is_negated) return;
        if (read->operand.kind != OPERAND_REGISTER) FAIL(p, read->at, "only a register can be negated");
        read->operand.flags = OPERAND_IS_NEGATED;
        read->is_plain = false;
        return;
    }
    if (p->kind != TOKEN_NUMBER && p->kind != TOKEN_NAME &&
        (p->kind > 0xff || !p->kind || !strchr("(+-!~", p->kind)))
        zli_parser_expected(p, "an operand");
    constant value = zli_parse_constant(p);
    read->operand = (zli_operand){.kind = OPERAND_IMMEDIATE, .value = (int64_t)value.bits};
    read->constant = value.kind;
}

static void parse_list(parser *p, written *list) {
    *list = (written){.at = expect(p, '{', "'{'").at};
    start_list(p, list, 0);
    do {
        written element;
        parse_simple(p, &element);
        if (element.operand.kind == OPERAND_LIST)
            FAIL(p, element.at, "an element of a list must be a scalar");
        if (++list->operand.index > MAX_LIST_LENGTH)
            FAIL_LIMIT(p, element.at, "the list is longer than the limit of %d", MAX_LIST_LENGTH);
        PUSH(p, elements, element);
    } while (accept(p, ','));
    expect(p, '}', "',' or '}' in the list");
}

// [texture, sampler, {x, y}]
static void parse_coordinates(parser *p, written *read) {
    written parts[3] = {*read};
    unsigned count = 1;
    for (; count < ZLI_COUNT(parts) && accept(p, ','); count++)
        (p->kind == '{' ? parse_list : parse_simple)(p, &parts[count]);
    *read = (written){0};
    start_list(p, read, count);
    for (unsigned i = 0; i < count; i++) PUSH(p, elements, parts[i]);
}

static void parse_address(parser *p, written *read) {
    const char *at = expect(p, '[', "'['").at;
    parse_simple(p, read);
    if (read->operand.kind == OPERAND_LIST) FAIL(p, read->at, "an address must be a scalar");
    if (p->kind == ',') parse_coordinates(p, read);
    expect(p, ']', "']' after the address");
    read->is_unified = p->kind == TOKEN_DOTTED && accept_word(p, ".unified");
    read->operand.flags |= OPERAND_IS_ADDRESS;
    read->at = at;
}

void zli_parse_operand(parser *p, written *operand) {
    if (p->kind == '[')
        parse_address(p, operand);
    else if (p->kind == '{')
        parse_list(p, operand);
    else
        parse_simple(p, operand);
}
