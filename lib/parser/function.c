// Kernels and functions: their signatures, the directives after those, and their bodies (PTX ISA 11.2).
#include "parser/parser.h"

#include "parser/renumber.h"

// Returns how many variables it added to the parser's locals.
static uint32_t parse_parameters(parser *p, bool are_results) {
    size_t first = p->locals.count;
    if (!accept(p, '(')) return 0;
    if (p->kind != ')') do {
            if (p->locals.count - first >= MAX_PARAMETERS)
                FAIL_LIMIT(p, p->token.at, "the function has more parameters than the limit of %d",
                           MAX_PARAMETERS);
            zli_parse_parameter(p);
        } while (accept(p, ','));
    expect(p, ')', "',' or ')' after a parameter");
    for (size_t i = first; i < p->locals.count; i++) {
        p->locals.items[i].is_result = are_results;
        p->locals.items[i].is_parameter = !are_results;
    }
    return (uint32_t)(p->locals.count - first);
}

static void parse_dimensions(parser *p, uint32_t dimensions[3]) {
    dimensions[1] = dimensions[2] = 1;
    int i = 0;
    do {
        const char *at = p->token.at;
        dimensions[i] = (uint32_t)zli_parse_count(p, UINT32_MAX, "a dimension");
        if (!dimensions[i]) FAIL(p, at, "a dimension must be at least 1");
    } while (++i < 3 && accept(p, ','));
}

// Takes a directive that only NVIDIA's compiler reads.
static bool accept_tuning(parser *p) {
    static const char numbered[] =
        ".maxnreg .minnctapersm .maxnctapersm .abi_preserve .abi_preserve_control .minperctamemory";
    if (zli_choices_hold(zli_span_of(numbered), p->token)) {
        zli_lex_next(p);
        zli_parse_count(p, UINT32_MAX, "a number");
    } else if (accept_word(p, ".language")) {
        do
            if (!accept(p, TOKEN_STRING)) zli_parse_count(p, UINT32_MAX, "a language's name or number");
        while (accept(p, ','));
    } else if (accept_word(p, ".pragma")) {
        zli_parse_pragma(p);
    } else {
        return accept_word(p, ".noreturn");
    }
    return true;
}

static void parse_function_directives(parser *p, zli_function *function) {
    zli_text *tuning = clear_scratch(p);
    while (p->kind == TOKEN_DOTTED) {
        const char *at = p->token.at;
        if (function->is_kernel && accept_word(p, ".reqntid")) {
            parse_dimensions(p, function->required_block);
        } else if (function->is_kernel && accept_word(p, ".maxntid")) {
            parse_dimensions(p, function->max_block);
        } else if (function->is_kernel && accept_word(p, ".reqnctapercluster")) {
            parse_dimensions(p, function->required_cluster);
        } else if (function->is_kernel && accept_word(p, ".maxclusterrank")) {
            function->max_cluster_blocks = (uint32_t)zli_parse_count(p, UINT32_MAX, "a number");
        } else if (function->is_kernel && accept_word(p, ".explicitcluster")) {
            function->needs_cluster = true;
        } else if (function->is_kernel && accept_word(p, ".blocksareclusters")) {
            function->grid_counts_clusters = true;
        } else if (accept_tuning(p)) {
            if (tuning->size) zli_text_add(tuning, "\n");
            zli_lex_copy(p, at, tuning);
        } else {
            break;
        }
    }
    if (scratch_span(p).length) function->tuning = keep_text(p, scratch_span(p));
}

// Moves the locals from `first` on into the module.
static const zli_variable *keep_formals(parser *p, size_t first) {
    size_t count = p->locals.count - first;
    p->locals.count = first;
    return count ? keep_items(p, &p->locals.items[first], count, sizeof *p->locals.items) : NULL;
}

void zli_parse_prototype(parser *p, zli_span name) {
    size_t first = p->locals.count;
    signature *callees = allocate(p, 1, sizeof *callees);
    zli_function unnamed = {0};
    callees->result_count = parse_parameters(p, true);
    if (!accept_word(p, "_")) zli_parser_expected(p, "'_' in place of the function's name");
    callees->parameter_count = parse_parameters(p, false);
    parse_function_directives(p, &unnamed);
    expect(p, ';', "';' after the prototype");
    callees->formals = keep_formals(p, first);
    callees->tuning = unnamed.tuning;
    zli_scope_declare(p, (symbol){.name = name, .kind = SYMBOL_PROTOTYPE, .callees = callees}, name.at);
}

static uint32_t lay_out_arguments(parser *p, const char *at, size_t first, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = first; i < first + count; i++) {
        zli_variable *parameter = &p->locals.items[i];
        if (parameter->space != SPACE_PARAM || !parameter->size)
            FAIL(p, at, "the kernel's parameter %.200s must be in .param and have a size", parameter->name);
        bytes = zli_align(bytes, parameter->alignment);
        parameter->offset = (uint32_t)bytes;
        bytes += parameter->size;
        if (bytes > MAX_PARAMETER_BYTES)
            FAIL_LIMIT(p, at, "the kernel's parameters take at least %zu bytes, and the limit is %d",
                       (size_t)bytes, MAX_PARAMETER_BYTES);
    }
    return (uint32_t)bytes;
}

// Enters a declaration or a definition in the module, and returns the function's index.
static uint32_t declare_function(parser *p, zli_span name, zli_function *function) {
    const uintptr_t *found = zli_map_find(&p->module->function_index, name.at, name.length);
    if (!found) {
        if (zli_map_find(&p->variable_index, name.at, name.length))
            FAIL(p, name.at, "%.*s is already the name of a variable", SPAN(name));
        need(p, zli_map_put(&p->module->function_index, function->name, name.length, p->functions.count));
        PUSH(p, functions, *function);
        return (uint32_t)p->functions.count - 1;
    }
    zli_function *earlier = &p->functions.items[*found];
    if (function->is_defined && (earlier->is_defined || earlier->alias))
        FAIL(p, name.at, "%.*s is already defined", SPAN(name));
    if (!zli_signatures_agree(earlier, function, true))
        FAIL(p, name.at, "%.*s was declared with other parameters or results on line %u", SPAN(name),
             zli_source_place(earlier->source, earlier->offset).line);
    if (function->linkage == LINK_INTERNAL)
        function->linkage = earlier->linkage == LINK_EXTERN ? LINK_VISIBLE : earlier->linkage;
    function->is_address_taken = earlier->is_address_taken;
    if (!function->tuning) function->tuning = earlier->tuning;
    if (!function->attributes) function->attributes = earlier->attributes;
    if (function->is_defined) *earlier = *function;
    return (uint32_t)*found;
}

static void declare_parameters(parser *p) {
    uint32_t index = 0;
    for (size_t i = 0; i < p->declarators.count; index += p->declarators.items[i++].lanes) {
        declarator each = p->declarators.items[i];
        zli_variable *variable = &p->locals.items[index];
        if (zli_span_is(each.name, "_"))
            FAIL(p, each.name.at, "a function with a body must name its parameters");
        if (variable->space != SPACE_REG) {
            zli_scope_declare(p, (symbol){.name = each.name, .kind = SYMBOL_LOCAL, .index = index},
                              each.name.at);
            continue;
        }
        zli_scope_declare_registers(p, each.name, variable->type, each.lanes, 0);
        for (unsigned lane = 0; lane < each.lanes; lane++)
            variable[lane].reg = zli_scope_register(p, &LAST(p->symbols), each.name, 0, lane);
    }
}

static void parse_body(parser *p) {
    zli_scope_open(p);
    declare_parameters(p);
    for (zli_lex_next(p); p->scopes.count;) {
        if (p->kind == TOKEN_NAME || p->kind == '@') {
            zli_parse_statement(p);
        } else if (p->kind == '{' || p->kind == '}') {
            (p->kind == '{' ? zli_scope_open : zli_scope_close)(p);
            p->last_brace = p->token.at;
            zli_lex_next(p);
        } else if (!zli_parse_common_directive(p)) {
            zli_parser_expected(p, "an instruction, a declaration or '}'");
        }
    }
}

// A long array is handed over as it is, so that one huge function does not need its memory twice.
static const void *hand_over(parser *p, void *items_address, size_t *capacity, size_t count, size_t size) {
    enum { LONG_ARRAY_BYTES = 1 << 17 };
    void *items;
    memcpy((void *)&items, items_address, sizeof items);
    if (count * size < LONG_ARRAY_BYTES) return keep_items(p, items, count, size);
    need(p, ZLI_PUSH(&p->module->long_arrays, items));
    memset(items_address, 0, sizeof items);
    *capacity = 0;
    return items;
}
#define HAND_OVER(p, vector)                                                                                 \
    hand_over(p, (void *)&(p)->vector.items, &(p)->vector.capacity, (p)->vector.count,                       \
              sizeof *(p)->vector.items)

static void define_function(parser *p, uint32_t index) {
    p->function = p->functions.items[index];
    p->has_new_location = false;
    uint32_t body_start = offset_of(p, p->token.at) + 1;
    parse_body(p);
    zli_function *function = &p->functions.items[index];
    function->body_start = body_start;
    function->body_end = offset_of(p, p->last_brace);
    function->changes_module = p->function.changes_module;
    if (function->parameter_count != p->function.parameter_count) { // Its body has declared them.
        function->parameter_count = p->function.parameter_count;
        const char *at = function->source->text + function->offset;
        function->parameter_bytes = lay_out_arguments(p, at, 0, function->parameter_count);
    }
    function->variables = HAND_OVER(p, locals);
    function->registers = HAND_OVER(p, registers);
    function->labels = HAND_OVER(p, labels);
    function->instructions = HAND_OVER(p, instructions);
    function->locations = HAND_OVER(p, locations);
    function->directives = HAND_OVER(p, directives);
    function->directive_count = (uint32_t)p->directives.count;
    p->directives.count = 0;
    function->variable_count = (uint32_t)p->locals.count;
    function->register_count = (uint32_t)p->registers.count;
    function->label_count = (uint32_t)p->labels.count;
    function->instruction_count = (uint32_t)p->instructions.count;
    function->location_count = (uint32_t)p->locations.count;
    p->locals.count = p->registers.count = p->labels.count = p->instructions.count = p->locations.count = 0;
}

// A body may declare a function, so the parameters go after whatever locals there are.
void zli_parse_function(parser *p, zli_linkage linkage) {
    zli_function function = {
        .source = p->module->source, .linkage = linkage, .is_kernel = is_word(p, ".entry")};
    size_t first = p->locals.count;
    if (linkage == LINK_COMMON) FAIL(p, p->token.at, "only a .global variable can be .common");
    zli_lex_next(p);
    p->declarators.count = 0;
    p->function.changes_module = true;
    if (accept_word(p, ".attribute")) zli_parse_attributes(p, &function.attributes);
    if (!function.is_kernel) function.result_count = parse_parameters(p, true);
    zli_span name = expect(p, TOKEN_NAME, "the function's name");
    function.name = keep_name(p, name);
    function.offset = offset_of(p, name.at);
    function.parameter_count = parse_parameters(p, false);
    function.variable_count = function.result_count + function.parameter_count;
    if (function.is_kernel)
        function.parameter_bytes = lay_out_arguments(p, name.at, first, function.parameter_count);
    parse_function_directives(p, &function);
    function.is_defined = p->kind == '{' && !p->scopes.count;
    if (function.is_defined && linkage == LINK_EXTERN)
        FAIL(p, name.at, "an .extern function cannot have a body");
    if (!function.is_defined)
        expect(p, ';', p->scopes.count ? "';' after the declaration" : "'{' or ';' after the parameters");
    function.variables = keep_formals(p, first);
    uint32_t index = declare_function(p, name, &function);
    if (!function.is_defined) return;
    p->locals.count = function.variable_count; // They are still there, and the body goes on from them.
    define_function(p, index);
}

void zli_parse_alias(parser *p) {
    const char *at = p->token.at;
    zli_function *alias = &p->functions.items[zli_parse_function_name(p)];
    expect(p, ',', "',' after the alias");
    uint32_t target = zli_parse_function_name(p);
    expect(p, ';', "';' after the alias's function");
    if (alias->is_defined || alias->alias) FAIL(p, at, "%.200s is already defined", alias->name);
    if (alias->is_kernel || !zli_signatures_agree(alias, &p->functions.items[target], true))
        FAIL(p, at, "an alias and its function must be .func, with the same parameters and results");
    alias->alias = target + 1;
    if (alias->linkage == LINK_EXTERN) alias->linkage = LINK_VISIBLE;
}
