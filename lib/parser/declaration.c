// Declarations of registers, variables and parameters (PTX ISA 5.4).
#include "parser/parser.h"

#include <inttypes.h>

static zli_span dotted_word(const parser *p) {
    return p->kind == TOKEN_DOTTED ? zli_span_from(p->token, 1) : zli_span_of("");
}

bool zli_parse_is_declaration(const parser *p) {
    return zli_space_spelled(dotted_word(p)) || is_word(p, ".align") || is_word(p, ".tex");
}

bool zli_parse_attributes(parser *p, const char **others) {
    bool is_managed = false;
    expect(p, '(', "'(' after .attribute");
    do {
        if (accept_word(p, ".managed")) {
            is_managed = true;
            continue;
        }
        if (!accept_word(p, ".unified")) zli_parser_expected(p, ".managed or .unified");
        expect(p, '(', "'(' after .unified");
        uint64_t upper = zli_parse_constant(p).bits;
        expect(p, ',', "',' between the halves of the identifier");
        uint64_t lower = zli_parse_constant(p).bits;
        expect(p, ')', "')' after the identifier");
        zli_text_format(clear_scratch(p), ".attribute(.unified(%" PRIu64 ", %" PRIu64 "))", upper, lower);
        *others = keep_text(p, scratch_span(p));
    } while (accept(p, ','));
    expect(p, ')', "')' after the attributes");
    return is_managed;
}

static uint32_t parse_alignment(parser *p) {
    const char *at = p->token.at;
    uint64_t alignment = zli_parse_count(p, MAX_ALIGNMENT, "the alignment");
    if (!alignment || (alignment & (alignment - 1))) FAIL(p, at, "the alignment must be a power of two");
    return (uint32_t)alignment;
}

static void parse_type(parser *p, zli_variable *variable) {
    const char *at = p->token.at;
    variable->type = zli_type_spelled(dotted_word(p));
    if (!variable->type) zli_parser_expected(p, "a type");
    const zli_type_facts *facts = &zli_types[variable->type];
    bool is_fundamental = facts->kind != CLASS_ALTERNATE && facts->bits >= 8 && facts->lanes == 1;
    if (!is_fundamental && variable->type != TYPE_F16X2 && variable->type != TYPE_PRED)
        FAIL_HINT(p, at, "use the bit type of its size, such as .b16", "only instructions have the type .%s",
                  facts->name);
    if (variable->type == TYPE_PRED && (variable->space != SPACE_REG || variable->lanes > 1))
        FAIL(p, at, "a predicate must be a scalar in .reg");
    if (facts->kind == CLASS_OPAQUE && variable->space != SPACE_GLOBAL && variable->space != SPACE_PARAM)
        FAIL(p, at, "a .%s must be in .global or .param", facts->name);
    if (facts->bits * variable->lanes > 128) FAIL(p, at, "a vector has at most 128 bits");
    variable->alignment =
        (uint32_t)zli_max(variable->alignment, zli_scalar_bytes(variable) * variable->lanes);
    zli_lex_next(p);
}

// What stands before the names.
static void parse_specifiers(parser *p, zli_variable *variable) {
    *variable = (zli_variable){.lanes = 1};
    if (accept_word(p, ".tex")) { // Old PTX's spelling of .global .texref.
        if (!accept_word(p, ".u32") && !accept_word(p, ".u64")) zli_parser_expected(p, ".u32 or .u64");
        *variable = (zli_variable){.space = SPACE_GLOBAL, .type = TYPE_TEXREF, .lanes = 1, .alignment = 8};
        return;
    }
    for (;;) {
        if (!variable->space && (variable->space = zli_space_spelled(dotted_word(p)))) {
            zli_lex_next(p);
            if (variable->space == SPACE_CONST) zli_legacy_skip_bank(p);
        } else if (accept_word(p, ".align")) {
            variable->alignment = parse_alignment(p);
        } else if (accept_word(p, ".attribute")) {
            variable->is_managed |= zli_parse_attributes(p, &variable->attributes);
        } else if (accept_word(p, ".v2")) {
            variable->lanes = 2;
        } else if (accept_word(p, ".v4")) {
            variable->lanes = 4;
        } else {
            break;
        }
    }
    if (!variable->space) zli_parser_expected(p, "a state space");
    if (variable->is_managed && variable->space != SPACE_GLOBAL)
        FAIL(p, p->token.at, "only a .global variable can be .managed");
    parse_type(p, variable);
}

// The size is that of one outermost element if their number is not given.
static uint64_t checked_size(parser *p, const char *at, const zli_variable *variable,
                             const array_shape *shape) {
    uint64_t size = zli_scalar_bytes(variable), limit = UINT64_C(1) << MAX_VARIABLE_BITS;
    for (unsigned i = 0; i < shape->count; i++)
        if (__builtin_mul_overflow(size, zli_max(shape->lengths[i], 1), &size) || size > limit)
            FAIL_LIMIT(p, at, "the array is larger than the limit of %" PRIu64 " bytes", limit);
    return size;
}

static void set_size(parser *p, const char *at, zli_variable *variable, const array_shape *shape) {
    uint64_t size = checked_size(p, at, variable, shape);
    variable->is_array = shape->count > 0;
    variable->size = shape->count && !shape->lengths[0] ? 0 : size;
}

static void parse_dimensions(parser *p, zli_span name, zli_variable *variable, array_shape *shape) {
    for (shape->count = 0; accept(p, '['); expect(p, ']', "']' after the array's length")) {
        const char *at = p->token.at;
        if (shape->count == MAX_DIMENSIONS)
            FAIL_LIMIT(p, at, "the array has more dimensions than the limit of %d", MAX_DIMENSIONS);
        if (variable->space == SPACE_REG) FAIL(p, name.at, "a register cannot be an array");
        uint64_t length = p->kind == ']' ? 0 : zli_parse_count(p, UINT64_MAX, "the array's length");
        if (!length && shape->count) FAIL(p, at, "only the first length of an array may be left out");
        shape->lengths[shape->count++] = length;
    }
    if (variable->lanes > 1) shape->lengths[shape->count++] = variable->lanes;
    set_size(p, name.at, variable, shape);
}

// An .extern declaration and the definition may come in either order.
static void redeclare(parser *p, const char *at, zli_variable *earlier, const zli_variable *later) {
    if (earlier->linkage != LINK_EXTERN && later->linkage != LINK_EXTERN)
        FAIL(p, at, "%.200s is already defined", later->name);
    if (earlier->space != later->space || (earlier->size && later->size && earlier->size != later->size))
        FAIL(p, at, "%.200s was declared with another state space or size", later->name);
    if (later->linkage == LINK_INTERNAL)
        FAIL_HINT(p, at, "make it .visible", "%.200s was declared .extern, so it cannot be internal",
                  later->name);
    uint32_t alignment = (uint32_t)zli_max(earlier->alignment, later->alignment);
    if (later->linkage != LINK_EXTERN) *earlier = *later;
    earlier->alignment = alignment;
}

static void check_variable(parser *p, const char *at, const zli_variable *variable) {
    if (!variable->size && variable->linkage != LINK_EXTERN)
        FAIL(p, at, "the array %.200s needs a length, unless it is .extern", variable->name);
    if (variable->linkage == LINK_COMMON && variable->space != SPACE_GLOBAL)
        FAIL(p, at, "only a .global variable can be .common");
}

// The .global and .const variables of a function belong to the module, and only their names to the function.
static void declare_in_module(parser *p, zli_span name, const char *at, zli_variable *variable,
                              array_shape *shape) {
    uint32_t number;
    if (*name.at == '%' && zli_special_spelled(name, &number) != SPECIAL_COUNT)
        FAIL(p, at, "%.*s is a special register", SPAN(name));
    p->function.changes_module = true;
    bool is_hoisted = p->scopes.count && variable->linkage == LINK_INTERNAL;
    const uintptr_t *earlier = is_hoisted ? NULL : zli_map_find(&p->variable_index, name.at, name.length);
    uint32_t index = (uint32_t)(earlier ? *earlier : p->variables.count);
    if (accept(p, '=')) {
        zli_parse_initialiser(p, variable, index, shape);
        set_size(p, at, variable, shape);
    }
    check_variable(p, at, variable);
    if (earlier) {
        redeclare(p, at, &p->variables.items[index], variable);
        return;
    }
    PUSH(p, variables, *variable);
    if (is_hoisted) {
        PUSH(p, hoisted, index);
        zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_VARIABLE, .index = index}, at);
        return;
    }
    if (zli_map_find(&p->module->function_index, name.at, name.length))
        FAIL(p, at, "%.*s is already the name of a function", SPAN(name));
    need(p, zli_map_put(&p->variable_index, variable->name, name.length, index));
}

static void declare_variable(parser *p, zli_span name, const char *at, zli_variable variable,
                             array_shape *shape) {
    variable.name = keep_name(p, name);
    if (variable.space == SPACE_REG) zli_legacy_declare_register(p, at, &variable);
    bool is_static = variable.space == SPACE_GLOBAL || variable.space == SPACE_CONST;
    if (p->kind == '=' && (!is_static || variable.linkage == LINK_EXTERN))
        FAIL(p, p->token.at, "only .global and .const variables that are not .extern have initialisers");
    if (is_static || !p->scopes.count || variable.linkage != LINK_INTERNAL) {
        declare_in_module(p, name, at, &variable, shape);
        return;
    }
    check_variable(p, at, &variable);
    zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_LOCAL, .index = (uint32_t)p->locals.count},
                      at);
    PUSH(p, locals, variable);
    if (variable.space == SPACE_PARAM && p->function.is_kernel && p->module->version < 14)
        zli_legacy_adopt_parameter(p, at);
}

static void parse_declarator(parser *p, zli_variable variable) {
    zli_span name = expect(p, TOKEN_NAME, "a name");
    if (zli_span_is(name, "_") || zli_span_is(name, "WARP_SZ"))
        FAIL(p, name.at, "%.*s is reserved", SPAN(name));
    bool is_range = accept(p, '<');
    uint32_t count = is_range ? (uint32_t)zli_parse_count(p, UINT32_MAX, "the number of names") : 0;
    if (is_range) expect(p, '>', "'>' after the number of names");
    if (is_range && (p->kind == '[' || p->kind == '='))
        FAIL(p, p->token.at, "a range of names cannot have a length or an initialiser");
    array_shape shape;
    parse_dimensions(p, name, &variable, &shape);
    if (variable.space == SPACE_REG && p->scopes.count) {
        if (count || !is_range) zli_scope_declare_registers(p, name, variable.type, variable.lanes, count);
        return;
    }
    if (!is_range) declare_variable(p, name, name.at, variable, &shape);
    zli_scope_allow_names(p, name, count);
    for (uint32_t i = 0; i < count; i++)
        declare_variable(p, zli_scope_numbered_name(p, name, i), name.at, variable, &shape);
}

void zli_parse_declaration(parser *p, zli_linkage linkage) {
    const char *at = p->token.at;
    zli_variable variable;
    parse_specifiers(p, &variable);
    zli_space space = variable.space;
    variable.linkage = linkage;
    bool is_in_place = p->scopes.count || (space != SPACE_PARAM && p->module->version < 30);
    if ((space == SPACE_REG || space == SPACE_PARAM || space == SPACE_LOCAL) && (!is_in_place || linkage))
        FAIL(p, at, "a .%s variable belongs inside a function, and has no linkage",
             zli_space_spellings[space]);
    do parse_declarator(p, variable);
    while (accept(p, ','));
    expect(p, ';', "';' after the declaration");
}

// .ptr says where a pointer points and how that is aligned. It changes nothing about the parameter.
static void parse_pointer_attribute(parser *p, zli_variable *variable) {
    const char *at = p->token.at;
    if (!accept_word(p, ".ptr")) return;
    if (zli_space_spelled(dotted_word(p))) zli_lex_next(p);
    if (accept_word(p, ".align")) parse_alignment(p);
    variable->attributes = zli_lex_keep(p, at);
}

void zli_parse_parameter(parser *p) {
    const char *at = p->token.at;
    zli_variable variable;
    parse_specifiers(p, &variable);
    if (variable.space != SPACE_PARAM && variable.space != SPACE_REG)
        FAIL(p, at, "a parameter must be in .param or .reg");
    parse_pointer_attribute(p, &variable);
    zli_span name = expect(p, TOKEN_NAME, "the parameter's name");
    unsigned count = variable.space == SPACE_REG ? variable.lanes : 1;
    if (count > 1) variable.lanes = 1, variable.alignment = (uint32_t)zli_scalar_bytes(&variable);
    array_shape shape;
    parse_dimensions(p, name, &variable, &shape);
    PUSH(p, declarators, (declarator){name, (uint8_t)count});
    for (unsigned lane = 0; lane < count; lane++) {
        zli_text_append(clear_scratch(p), name.at, name.length);
        if (count > 1) zli_text_format(&p->scratch, "_%c", "xyzw"[lane]);
        variable.name = keep_name(p, scratch_span(p));
        PUSH(p, locals, variable);
    }
}
