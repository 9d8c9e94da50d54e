// A builder's variables, functions, parameters, registers and labels.
#include "parser/builder/builder.h"

#include "support/symbol.h"

#include <inttypes.h>

static void give(uint32_t *place, size_t index) {
    if (place) *place = (uint32_t)index;
}

// ---- Names

static const char *checked_name(zl_builder *builder, const char *name) {
    if (!zli_lex_is_name(name, false) || strcmp(name, "_") == 0 || strcmp(name, "WARP_SZ") == 0)
        FAIL_HINT(&builder->p, nowhere(builder),
                  "a name has letters, digits, _ and $, does not start with a digit, and may start with %",
                  "\"%.200s\" cannot be a name", name);
    return name;
}

// The elements of a vector register are walked as "%v.x".
static const char *local_name(zl_builder *builder, const char *name, const char *prefix, size_t index) {
    parser *p = &builder->p;
    if (!is_given(name)) return zli_scope_numbered_name(p, zli_span_of(prefix), (uint32_t)index).at;
    char *kept = keep_name(p, zli_span_of(name)), *dot = strchr(kept, '.');
    if (dot && dot > kept && dot[1] && strchr("xyzw", dot[1]) && !dot[2]) *dot = '_';
    return checked_name(builder, kept);
}

static const char *free_module_name(zl_builder *builder, const char *name) {
    if (!name) REFUSE_CALL(builder, "a function or a variable of the module needs a name");
    name = checked_name(builder, keep_name(&builder->p, zli_span_of(name)));
    uint32_t number;
    if (zli_special_spelled(zli_span_of(name), &number) != SPECIAL_COUNT)
        FAIL(&builder->p, nowhere(builder), "%s is a special register", name);
    const uintptr_t *is_taken = zli_map_find(&builder->names, name, strlen(name));
    if (is_taken && *is_taken)
        FAIL(&builder->p, nowhere(builder), "the module already has the name %.200s", name);
    return name;
}

// ---- Variables

static zli_type type_spelled(zl_builder *builder, const char *name) {
    zli_type type = name ? zli_type_spelled(zli_span_of(name)) : TYPE_NONE;
    if (!type)
        FAIL_HINT(&builder->p, nowhere(builder),
                  "spell it as PTX does, without the dot: \"u32\", \"f64\", \"pred\"",
                  "there is no type \"%.200s\"", name ? name : "");
    return type;
}

static zli_linkage checked_linkage(zl_builder *builder, zl_linkage linkage) {
    if ((unsigned)linkage > ZL_LINKAGE_EXTERN)
        REFUSE_CALL(builder, "there is no linkage %u", (unsigned)linkage);
    return (zli_linkage)linkage;
}

static const char *note_part(zl_builder *builder, const char *text, const char *separators) {
    if (text && text[strcspn(text, separators)])
        REFUSE_CALL(builder, "\"%.200s\" cannot be part of a `// zl.types` line", text);
    return zli_builder_keep(builder, text);
}

// The printer reads whole elements, and the parser keeps none after the last that is not zero.
static void read_initial(zl_builder *builder, const zl_declaration_info *info, zli_variable *variable) {
    uint64_t bytes = info->initial ? info->initial_bytes : 0, scalar_bytes = zli_scalar_bytes(variable);
    if (!bytes) return;
    if (bytes > variable->size)
        REFUSE_CALL(builder, "it has %" PRIu64 " bytes, and its initial value has %" PRIu64, variable->size,
                    bytes);
    if (variable->linkage == LINK_EXTERN ||
        (variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST))
        FAIL(&builder->p, nowhere(builder),
             "only .global and .const variables that are not .extern have initialisers");
    while (variable->type != TYPE_SAMPLERREF && bytes && !info->initial[bytes - 1]) bytes--;
    variable->initial_size = zli_align(bytes, scalar_bytes);
    variable->initial = memcpy(allocate(&builder->p, variable->initial_size, 1), info->initial, bytes);
    for (uint64_t i = 0; scalar_bytes > 8 && i < bytes; i++)
        if (i % scalar_bytes >= 8 && info->initial[i])
            FAIL_HINT(&builder->p, nowhere(builder), "declare it as an array of .b64",
                      "PTX has no constant of more than 64 bits");
}

static zli_variable read_declaration(zl_builder *builder, const zl_declaration_info *info, zli_space space) {
    if (is_given(info->space) && !(space = zli_space_spelled(zli_span_of(info->space))))
        FAIL(&builder->p, nowhere(builder), "there is no state space \"%.200s\"", info->space);
    if (info->lanes > 4 || info->lanes == 3)
        REFUSE_CALL(builder, "a vector has 2 or 4 lanes, not %u", info->lanes);
    zli_variable variable = {.space = space,
                             .type = type_spelled(builder, info->type),
                             .linkage = checked_linkage(builder, info->linkage),
                             .is_managed = info->is_managed,
                             .lanes = (uint8_t)zli_max(info->lanes, 1),
                             .attributes = zli_builder_keep(builder, info->attributes),
                             .source_name = note_part(builder, info->source_name, "=;\r\n"),
                             .source_type = note_part(builder, info->source_type, ";\r\n")};
    uint64_t element_bytes = zli_scalar_bytes(&variable) * variable.lanes;
    if (info->bytes % element_bytes)
        REFUSE_CALL(builder, "%" PRIu64 " bytes are no whole number of elements of %" PRIu64, info->bytes,
                    element_bytes);
    variable.size = info->bytes || info->is_array ? info->bytes : element_bytes;
    variable.is_array = info->is_array || variable.size > zli_scalar_bytes(&variable);
    variable.alignment = info->alignment ? info->alignment : (uint32_t)element_bytes;
    read_initial(builder, info, &variable);
    return variable;
}

// Takes over what the parser made of a declaration, if that is the same variable.
static void confirm(zl_builder *builder, zli_variable *variable, const zli_variable *parsed) {
    if (parsed->space != variable->space || parsed->type != variable->type ||
        parsed->size != variable->size || parsed->lanes != variable->lanes ||
        !parsed->attributes != !variable->attributes || strcmp(parsed->name, "$trial") != 0)
        FAIL(&builder->p, nowhere(builder), "a .%s variable cannot be declared in this way here",
             zli_space_spellings[variable->space]);
    variable->alignment = parsed->alignment;
    variable->attributes = zli_builder_keep(builder, parsed->attributes);
}

static void add_variable(zl_builder *builder, const zl_declaration_info *info) {
    parser *p = &builder->p;
    const char *name = builder->subject = free_module_name(builder, info->name);
    zli_variable variable = read_declaration(builder, info, SPACE_GLOBAL);
    variable.name = "$trial";
    confirm(builder, &variable, zli_builder_try(builder, NULL, &variable, NULL)->variables);
    variable.name = name;
    if (variable.source_type) {
        zli_text_format(clear_scratch(p), "%s=%s", variable.source_name ? variable.source_name : "",
                        variable.source_type);
        variable.note = keep_text(p, scratch_span(p));
    }
    need(p, ZLI_RESERVE(&p->variables, 1) && ZLI_RESERVE(&builder->references, 1));
    zli_builder_take_name(builder, name);
    p->variables.items[p->variables.count++] = variable;
    builder->references.items[builder->references.count++] = (reference_list){0};
}

zl_status zl_builder_variable(zl_builder *builder, const zl_declaration_info *info, uint32_t *variable,
                              zl_error **error) {
    BEGIN_CALL(builder, error);
    zl_declaration_info chosen;
    zli_builder_read(builder, ZLI_SIZED(zl_declaration_info, is_managed), info, &chosen);
    add_variable(builder, &chosen);
    give(variable, builder->p.variables.count - 1);
    return ZL_OK;
}

static void check_holder(zl_builder *builder, const zli_variable *holder, const zl_address_info *info) {
    uint64_t bytes = zli_scalar_bytes(holder);
    if (holder->linkage == LINK_EXTERN || (holder->space != SPACE_GLOBAL && holder->space != SPACE_CONST))
        REFUSE_CALL(builder, "only .global and .const variables that are not .extern have initialisers");
    if (zli_types[holder->type].kind > CLASS_SIGNED || (!info->is_byte && bytes != 4 && bytes != 8))
        REFUSE_CALL(builder, "an address does not fit in a .%s", zli_types[holder->type].name);
    if (info->offset % bytes || info->offset >= holder->size)
        REFUSE_CALL(builder, "no element starts at byte %" PRIu64, info->offset);
    if (info->offset > holder->initial_size + MAX_GAP_BYTES)
        FAIL_LIMIT(&builder->p, nowhere(builder), "more zeros come before the address than the limit of %d",
                   MAX_GAP_BYTES);
    if (holder->reference_count && info->offset <= holder->references[holder->reference_count - 1].offset)
        REFUSE_CALL(builder, "addresses must be added in the order of their offsets");
    if (info->shift % 8 || info->shift >= (info->is_byte ? 64 : 8))
        REFUSE_CALL(builder, "a shift must select one whole byte, and needs is_byte");
}

static void add_address(zl_builder *builder, uint32_t variable, const zl_address_info *info) {
    parser *p = &builder->p;
    zli_builder_check_index(builder, variable, p->variables.count, "variable");
    zli_variable *holder = &p->variables.items[variable];
    builder->subject = holder->name;
    check_holder(builder, holder, info);
    zli_builder_check_index(builder, info->index, info->is_function ? p->functions.count : p->variables.count,
                            info->is_function ? "function" : "variable");
    if (!info->is_function && p->variables.items[info->index].space == SPACE_SHARED)
        REFUSE_CALL(builder, "an initialiser can name only functions and .global and .const variables");
    if (!info->is_function && info->index > variable && holder->linkage == LINK_INTERNAL)
        REFUSE_CALL(builder, "an internal variable cannot hold the address of a later one");
    reference_list *list = &builder->references.items[variable];
    need(p, ZLI_RESERVE(list, holder->reference_count + 1 - list->count));
    for (; list->count < holder->reference_count; list->count++)
        list->items[list->count] = holder->references[list->count];
    list->items[list->count++] =
        (zli_reference){info->offset,         info->addend,
                        info->index,          info->is_byte ? 1 : (uint8_t)zli_scalar_bytes(holder),
                        (uint8_t)info->shift, info->is_function,
                        info->is_generic};
    holder->references = list->items;
    holder->reference_count++;
    if (info->is_function) p->functions.items[info->index].is_address_taken = true;
}

zl_status zl_builder_address(zl_builder *builder, uint32_t variable, const zl_address_info *info,
                             zl_error **error) {
    BEGIN_CALL(builder, error);
    zl_address_info chosen;
    zli_builder_read(builder, ZLI_SIZED(zl_address_info, is_byte), info, &chosen);
    add_address(builder, variable, &chosen);
    return ZL_OK;
}

// ---- Functions

static void copy_sizes(uint32_t to[3], const uint32_t from[3]) {
    for (int i = 0; i < 3; i++) to[i] = from[0] ? (uint32_t)zli_max(from[i], 1) : 0;
}

static void add_function(zl_builder *builder, const zl_function_info *info) {
    parser *p = &builder->p;
    const char *name = builder->subject = free_module_name(builder, info->name);
    zli_function asked = {.name = "$trial",
                          .linkage = checked_linkage(builder, info->linkage),
                          .is_kernel = info->is_kernel,
                          .attributes = zli_builder_keep(builder, info->attributes),
                          .tuning = zli_builder_keep(builder, info->tuning),
                          .max_cluster_blocks = info->max_cluster_blocks,
                          .needs_cluster = info->needs_cluster,
                          .grid_counts_clusters = info->grid_counts_clusters};
    copy_sizes(asked.required_block, info->required_block);
    copy_sizes(asked.max_block, info->max_block);
    copy_sizes(asked.required_cluster, info->required_cluster);
    if (info->is_alias &&
        (info->is_kernel || info->linkage == ZL_LINKAGE_EXTERN || info->alias_of == UINT32_MAX))
        REFUSE_CALL(builder, "an alias is a .func that is not .extern, and names another");
    zli_function parsed = *zli_builder_try(builder, &asked, NULL, NULL)->functions;
    if (parsed.is_defined || parsed.variable_count || strcmp(parsed.name, asked.name) != 0)
        REFUSE_CALL(builder, "its text declares something else");
    zli_function made = {.name = name,
                         .linkage = asked.linkage,
                         .is_kernel = asked.is_kernel,
                         .is_defined = !info->is_alias && asked.linkage != LINK_EXTERN,
                         .alias = info->is_alias ? info->alias_of + 1 : 0,
                         .attributes = zli_builder_keep(builder, parsed.attributes),
                         .tuning = zli_builder_keep(builder, parsed.tuning),
                         .max_cluster_blocks = parsed.max_cluster_blocks,
                         .needs_cluster = parsed.needs_cluster,
                         .grid_counts_clusters = parsed.grid_counts_clusters};
    copy_sizes(made.required_block, parsed.required_block);
    copy_sizes(made.max_block, parsed.max_block);
    copy_sizes(made.required_cluster, parsed.required_cluster);
    need(p, ZLI_RESERVE(&p->functions, 1) && ZLI_RESERVE(&builder->bodies, 1));
    zli_builder_take_name(builder, name);
    p->functions.items[p->functions.count++] = made;
    builder->bodies.items[builder->bodies.count++] = (body){0};
}

zl_status zl_builder_function(zl_builder *builder, const zl_function_info *info, uint32_t *function,
                              zl_error **error) {
    BEGIN_CALL(builder, error);
    zl_function_info chosen;
    zli_builder_read(builder, ZLI_SIZED(zl_function_info, is_defined), info, &chosen);
    add_function(builder, &chosen);
    give(function, builder->p.functions.count - 1);
    return ZL_OK;
}

// A launch takes a kernel's C++ types from its symbol. They move into a note before the two stop agreeing.
static const char **types_in_symbol(zl_builder *builder, const zli_function *kernel, const body *changes) {
    parser *p = &builder->p;
    if (!kernel->is_kernel || kernel->note || !zli_starts_with(kernel->name, "_Z")) return NULL;
    for (size_t i = 0; i < changes->variables.count; i++)
        if (changes->variables.items[i].source_type) return NULL;
    zli_spelling spelling;
    need(p, zli_symbol_spell(&p->module->arena, kernel->name, &spelling));
    if (spelling.instance == spelling.whole) return NULL;
    const char **types = (const char **)allocate(p, (size_t)kernel->parameter_count + 1, sizeof *types);
    const char *list = spelling.text + spelling.instance + 1;
    for (uint32_t i = 0; i <= kernel->parameter_count; i++) {
        need(p, (types[i] = zli_symbol_next_item(&p->module->arena, &list)));
        if (!*types[i] != (i == kernel->parameter_count)) return NULL;
    }
    return types;
}

static void set_types(body *changes, const char *const *types) {
    for (size_t i = 0; types && i < changes->variables.count; i++)
        if (changes->variables.items[i].is_parameter) changes->variables.items[i].source_type = *types++;
}

static void rename_function(zl_builder *builder, uint32_t function, const char *name) {
    body *changes = zli_builder_open(builder, function);
    zli_function *renamed = &builder->p.functions.items[function];
    if (name && strcmp(name, renamed->name) == 0) return;
    name = free_module_name(builder, name);
    const char **types = types_in_symbol(builder, renamed, changes);
    zli_builder_take_name(builder, name);
    *zli_map_find(&builder->names, renamed->name, strlen(renamed->name)) = 0;
    set_types(changes, types);
    renamed->name = name;
}

zl_status zl_builder_rename(zl_builder *builder, uint32_t function, const char *name, zl_error **error) {
    BEGIN_CALL(builder, error);
    rename_function(builder, function, name);
    return ZL_OK;
}

// ---- The parts of a function

static void try_in_function(zl_builder *builder, zli_variable *variable, bool is_kernel) {
    bool is_formal = variable->is_parameter || variable->is_result;
    variable->name = "$trial";
    zli_function holder = {.name = "$holder",
                           .is_kernel = is_kernel,
                           .is_defined = !is_formal,
                           .variables = variable,
                           .variable_count = 1,
                           .result_count = variable->is_result,
                           .parameter_count = variable->is_parameter};
    const zli_function *parsed = zli_builder_try(builder, &holder, NULL, NULL)->functions;
    if (parsed->variable_count != 1 || parsed->parameter_count != holder.parameter_count)
        REFUSE_CALL(builder, "it must be one variable, and a vector in .reg is one for each element");
    confirm(builder, variable, parsed->variables);
}

zli_type zli_builder_register_type(zl_builder *builder, const char *type) {
    zli_variable variable = {
        .space = SPACE_REG, .type = type_spelled(builder, type), .lanes = 1, .is_parameter = true};
    if (builder->register_types >> variable.type & 1) return variable.type;
    variable.size = variable.alignment = (uint32_t)zli_scalar_bytes(&variable);
    try_in_function(builder, &variable, false);
    builder->register_types |= UINT64_C(1) << variable.type;
    return variable.type;
}

zli_register *zli_builder_next_register(zl_builder *builder, body *changes, zli_type type, const char *name) {
    const char *prefix = type == TYPE_PRED ? "%p" : zli_types[type].kind == CLASS_FLOAT ? "%f" : "%r";
    need(&builder->p, ZLI_RESERVE(&changes->registers, 1));
    zli_register *next = &changes->registers.items[changes->registers.count];
    *next = (zli_register){local_name(builder, name, prefix, changes->registers.count), type};
    return next;
}

zl_status zl_builder_register(zl_builder *builder, uint32_t function, const char *type, const char *name,
                              uint32_t *index, zl_error **error) {
    BEGIN_CALL(builder, error);
    body *changes = zli_builder_open_body(builder, function);
    zli_builder_next_register(builder, changes, zli_builder_register_type(builder, type), name);
    give(index, changes->registers.count++);
    return ZL_OK;
}

static size_t add_formal(zl_builder *builder, uint32_t function, const zl_declaration_info *given,
                         bool is_result) {
    parser *p = &builder->p;
    zl_declaration_info info;
    zli_builder_read(builder, ZLI_SIZED(zl_declaration_info, is_managed), given, &info);
    body *changes = zli_builder_open(builder, function);
    zli_function *owner = &p->functions.items[function];
    if (is_result && owner->is_kernel) REFUSE_CALL(builder, "a kernel has no results");
    if (changes->formals.count >= MAX_PARAMETERS)
        FAIL_LIMIT(p, nowhere(builder), "the function has more parameters than the limit of %d",
                   MAX_PARAMETERS);
    zli_variable variable = read_declaration(builder, &info, SPACE_PARAM);
    variable.is_result = is_result;
    variable.is_parameter = !is_result;
    if (variable.linkage) REFUSE_CALL(builder, "only what the module declares has a linkage");
    try_in_function(builder, &variable, owner->is_kernel);
    bool is_unnamed = info.name && strcmp(info.name, "_") == 0;
    variable.name = is_unnamed && !owner->is_defined ? "_"
                                                     : local_name(builder, is_unnamed ? NULL : info.name,
                                                                  "param", changes->variables.count);
    const zl_module *original = builder->original;
    bool is_first_added = original && function < original->function_count &&
                          owner->parameter_count == original->functions[function].parameter_count;
    const char **types = is_first_added ? types_in_symbol(builder, owner, changes) : NULL;
    if (variable.space == SPACE_REG)
        zli_builder_next_register(builder, changes, variable.type, is_unnamed ? NULL : variable.name);
    need(p, ZLI_RESERVE(&changes->variables, 1) && ZLI_RESERVE(&changes->formals, 1));

    set_types(changes, types);
    if (variable.space == SPACE_REG) variable.reg = (uint32_t)changes->registers.count++;
    size_t place = is_result ? owner->result_count : changes->formals.count;
    zli_variable *formals = changes->formals.items;
    memmove(formals + place + 1, formals + place, (changes->formals.count++ - place) * sizeof *formals);
    formals[place] = changes->variables.items[changes->variables.count] = variable;
    owner->variables = formals;
    ++*(is_result ? &owner->result_count : &owner->parameter_count);
    return changes->variables.count++;
}

zl_status zl_builder_parameter(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                               uint32_t *variable, zl_error **error) {
    BEGIN_CALL(builder, error);
    give(variable, add_formal(builder, function, info, false));
    return ZL_OK;
}

zl_status zl_builder_result(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                            uint32_t *variable, zl_error **error) {
    BEGIN_CALL(builder, error);
    give(variable, add_formal(builder, function, info, true));
    return ZL_OK;
}

static size_t add_local(zl_builder *builder, uint32_t function, const zl_declaration_info *given) {
    zl_declaration_info info;
    zli_builder_read(builder, ZLI_SIZED(zl_declaration_info, is_managed), given, &info);
    body *changes = zli_builder_open_body(builder, function);
    zli_variable variable = read_declaration(builder, &info, SPACE_LOCAL);
    if (variable.linkage ||
        (variable.space != SPACE_LOCAL && variable.space != SPACE_SHARED && variable.space != SPACE_PARAM))
        FAIL_HINT(&builder->p, nowhere(builder), "add the others to the module, or as registers",
                  "a body declares .local, .shared and .param variables, with no linkage");
    try_in_function(builder, &variable, builder->p.functions.items[function].is_kernel);
    variable.name =
        local_name(builder, info.name, zli_space_spellings[variable.space], changes->variables.count);
    need(&builder->p, ZLI_PUSH(&changes->variables, variable));
    return changes->variables.count - 1;
}

zl_status zl_builder_local(zl_builder *builder, uint32_t function, const zl_declaration_info *info,
                           uint32_t *variable, zl_error **error) {
    BEGIN_CALL(builder, error);
    give(variable, add_local(builder, function, info));
    return ZL_OK;
}

zl_status zl_builder_label(zl_builder *builder, uint32_t function, const char *name, uint32_t *label,
                           zl_error **error) {
    BEGIN_CALL(builder, error);
    body *changes = zli_builder_open_body(builder, function);
    zli_label made = {local_name(builder, name, "$L", changes->labels.count), LABEL_UNPLACED};
    need(&builder->p, ZLI_PUSH(&changes->labels, made));
    give(label, changes->labels.count - 1);
    return ZL_OK;
}
