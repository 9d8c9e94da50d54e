// Printing a module as PTX: all but the bodies of its functions.
#include "parser/print.h"

#include "parser/outline.h"
#include "parser/renumber.h"
#include "parser/sampler.h"
#include "parser/visit.h"
#include "support/memory.h"
#include "support/note.h"
#include "zl/parse.h"

#include <inttypes.h>

enum { VALUES_IN_A_LINE = 16 };

void zli_print_offset(printer *out, int64_t offset) {
    if (offset) zli_text_format(&out->text, "+%" PRId64, offset);
}

void zli_print_constant(printer *out, zli_type type, uint64_t bits) {
    const zli_type_facts *facts = &zli_types[type];
    unsigned unused = facts->kind == CLASS_SIGNED ? 64 - facts->bits : 0;
    if (!bits && type != TYPE_F32 && type != TYPE_F64) // An array may have millions.
        zli_text_add(&out->text, "0");
    else if (type == TYPE_F32)
        zli_text_format(&out->text, "0f%08" PRIX64, bits);
    else if (type == TYPE_F64)
        zli_text_format(&out->text, "0d%016" PRIX64, bits);
    else if (facts->kind == CLASS_UNSIGNED)
        zli_text_format(&out->text, "%" PRIu64, bits);
    else
        zli_text_format(&out->text, "%" PRId64, (int64_t)(bits << unused) >> unused);
}

static bool has_length(const zli_variable *variable) {
    return variable->is_array &&
           (variable->lanes == 1 || variable->size != zli_scalar_bytes(variable) * variable->lanes);
}

// How its attributes start tells where they belong. NULL if they do not start so.
static const char *attributes_of(const printer *out, const zli_variable *variable, const char *start) {
    const char *text = out->is_bare ? NULL : variable->attributes;
    return text && zli_starts_with(text, start) ? text : NULL;
}

void zli_print_variable(printer *out, const zli_variable *variable, const char *name) {
    uint64_t element_bytes = zli_scalar_bytes(variable) * variable->lanes;
    zli_text_format(&out->text, ".%s ", zli_space_spellings[variable->space]);
    static const char opening[] = ".attribute(";
    const char *others = attributes_of(out, variable, opening);
    if (variable->is_managed)
        zli_text_format(&out->text, "%s.managed%s%s ", opening, others ? ", " : ")",
                        others ? others + strlen(opening) : "");
    else if (others)
        zli_text_format(&out->text, "%s ", others);
    if (variable->alignment != element_bytes) zli_text_format(&out->text, ".align %u ", variable->alignment);
    if (variable->lanes > 1) zli_text_format(&out->text, ".v%u ", variable->lanes);
    zli_text_format(&out->text, ".%s ", zli_types[variable->type].name);
    if (attributes_of(out, variable, ".ptr")) zli_text_format(&out->text, "%s ", variable->attributes);
    zli_text_add(&out->text, name);
    if (!variable->size)
        zli_text_add(&out->text, "[]");
    else if (has_length(variable))
        zli_text_format(&out->text, "[%" PRIu64 "]", variable->size / element_bytes);
}

static void print_reference(printer *out, const zli_reference *reference) {
    const zl_module *module = out->module;
    const char *name = reference->is_function ? module->functions[reference->index].name
                                              : module->variables[reference->index].name;
    if (reference->size == 1)
        zli_text_format(&out->text, "0x%" PRIX64 "(", UINT64_C(0xff) << reference->shift);
    zli_text_format(&out->text, reference->is_generic ? "generic(%s)" : "%s", name);
    zli_print_offset(out, reference->addend);
    if (reference->size == 1) zli_text_add(&out->text, ")");
}

static void print_value(printer *out, const zli_variable *variable, uint64_t offset,
                        uint32_t *next_reference) {
    if (*next_reference < variable->reference_count &&
        variable->references[*next_reference].offset == offset) {
        print_reference(out, &variable->references[(*next_reference)++]);
        return;
    }
    uint64_t bits[2] = {0};
    if (offset < variable->initial_size) memcpy(bits, variable->initial + offset, zli_scalar_bytes(variable));
    zli_print_constant(out, variable->type, bits[0]);
}

// An array of any rank is printed flat, without the zeros at its end.
static void print_initialiser(printer *out, const zli_variable *variable) {
    if (variable->type == TYPE_SAMPLERREF) {
        zli_print_fields(&out->text, variable);
        return;
    }
    uint64_t step = zli_scalar_bytes(variable);
    uint32_t next_reference = 0;
    zli_text_add(&out->text, has_length(variable) ? " = {" : " = ");
    for (uint64_t offset = 0, count = 0;
         offset < variable->initial_size || next_reference < variable->reference_count; count++) {
        if (out->text.failed) return;
        if (count) zli_text_add(&out->text, count % VALUES_IN_A_LINE ? ", " : ",\n\t");
        for (unsigned lane = 0; lane < variable->lanes; lane++, offset += step) {
            if (variable->lanes > 1) zli_text_add(&out->text, lane ? ", " : "{");
            print_value(out, variable, offset, &next_reference);
        }
        if (variable->lanes > 1) zli_text_add(&out->text, "}");
    }
    if (has_length(variable)) zli_text_add(&out->text, "}");
}

static void print_linkage(printer *out, zli_linkage linkage) {
    if (linkage) zli_text_format(&out->text, "%s ", zli_linkage_spellings[linkage]);
}

static void print_module_variable(printer *out, const zli_variable *variable, zli_linkage linkage) {
    print_linkage(out, linkage);
    zli_print_variable(out, variable, variable->name);
    if (linkage != LINK_EXTERN && (variable->initial_size || variable->reference_count))
        print_initialiser(out, variable);
    if (attributes_of(out, variable, "{")) zli_text_format(&out->text, " = %s", variable->attributes);
    zli_text_add(&out->text, ";\n");
}

// A name must be declared before its use, so a variable that looks ahead is first declared .extern.
static bool looks_ahead(const zli_variable *variable, uint32_t index) {
    for (uint32_t i = 0; i < variable->reference_count && variable->linkage != LINK_INTERNAL; i++)
        if (!variable->references[i].is_function && variable->references[i].index >= index) return true;
    return false;
}

static void print_variables(printer *out) {
    const zli_variable *variables = out->module->variables;
    for (uint32_t i = 0; i < out->module->variable_count; i++)
        print_module_variable(out, &variables[i],
                              looks_ahead(&variables[i], i) ? LINK_EXTERN : variables[i].linkage);
    for (uint32_t i = 0; i < out->module->variable_count; i++)
        if (looks_ahead(&variables[i], i)) print_module_variable(out, &variables[i], variables[i].linkage);
}

static void print_formals(printer *out, const zli_function *function, bool are_results,
                          const char *const *names) {
    bool is_column = function->is_kernel && names;
    uint32_t count = are_results ? function->result_count : function->parameter_count;
    zli_text_add(&out->text, is_column && count ? "(\n\t" : "(");
    for (uint32_t i = 0, done = 0; done < count; i++) {
        const zli_variable *each = &function->variables[i];
        if (!(are_results ? each->is_result : each->is_parameter)) continue;
        if (done++) zli_text_add(&out->text, is_column ? ",\n\t" : ", ");
        zli_print_variable(out, each, names ? names[i] : each->name);
    }
    zli_text_add(&out->text, ")");
}

static void print_block(printer *out, const char *directive, const uint32_t block[3]) {
    if (block[0]) zli_text_format(&out->text, "\n%s %u, %u, %u", directive, block[0], block[1], block[2]);
}

void zli_print_signature(printer *out, const zli_function *function, const char *const *names) {
    if (names || !function->is_defined) zli_print_trace(out, function, function->offset);
    print_linkage(out, function->linkage);
    zli_text_add(&out->text, function->is_kernel ? ".entry " : ".func ");
    if (function->attributes && !out->is_bare) zli_text_format(&out->text, "%s ", function->attributes);
    if (function->result_count) {
        print_formals(out, function, true, names);
        zli_text_add(&out->text, " ");
    }
    zli_text_add(&out->text, function->name);
    print_formals(out, function, false, names);
    if (function->is_kernel && function->is_defined && !names) return;
    print_block(out, ".reqntid", function->required_block);
    print_block(out, ".maxntid", function->max_block);
    print_block(out, ".reqnctapercluster", function->required_cluster);
    if (function->max_cluster_blocks)
        zli_text_format(&out->text, "\n.maxclusterrank %u", function->max_cluster_blocks);
    if (function->needs_cluster) zli_text_add(&out->text, "\n.explicitcluster");
    if (function->grid_counts_clusters) zli_text_add(&out->text, "\n.blocksareclusters");
    if (function->tuning && !out->is_bare) zli_text_format(&out->text, "\n%s", function->tuning);
}

static void note_function(void *is_named, zli_operand_kind kind, uint32_t index) {
    (void)index;
    *(bool *)is_named |= kind == OPERAND_FUNCTION;
}

static bool is_plain_kernel(const zli_function *function) {
    return function->is_kernel && function->is_defined && !function->is_address_taken;
}

// Declaring them all, in order, lets any function use any other and keeps their indices.
static void print_declarations(printer *out) {
    const zl_module *module = out->module;
    bool is_needed = false;
    for (uint32_t i = 0; i < module->function_count; i++) {
        const zli_function *function = &module->functions[i];
        is_needed |= !function->is_kernel || !function->is_defined;
    }
    zli_visitor visitor = {note_function, &is_needed};
    for (uint32_t i = 0; !is_needed && i < module->function_count; i++)
        zli_visit_function(&module->functions[i], visitor);
    for (uint32_t i = 0; !is_needed && i < module->variable_count; i++)
        zli_visit_variable(&module->variables[i], visitor);
    uint32_t count = module->function_count;
    while (!out->is_bare && module->version < 30 && count && is_plain_kernel(&module->functions[count - 1]))
        count--; // Before ISA 3.0 ptxas refuses to declare a kernel, and the last ones keep their order
                 // anyway.
    for (uint32_t i = 0; is_needed && i < count; i++) {
        zli_print_signature(out, &module->functions[i], NULL);
        zli_text_add(&out->text, ";\n");
    }
}

uint32_t zli_print_file_number(const printer *out, const char *name) {
    const uintptr_t *number = name ? zli_map_find(&out->files, name, strlen(name)) : NULL;
    return (uint32_t)(number ? *number : out->free_file);
}

static void number_file(printer *out, const char *name, uint32_t number) {
    out->text.failed |= !zli_map_put_pointer(&out->file_numbers, file_key(number), 0);
    if (!zli_map_find(&out->files, name, strlen(name)))
        out->text.failed |= !zli_map_put(&out->files, name, strlen(name), number);
    while (zli_map_find_pointer(&out->file_numbers, file_key(out->free_file))) out->free_file++;
}

static void print_file(printer *out, const char *name) {
    if (!name || zli_map_find(&out->files, name, strlen(name))) return;
    zli_text_format(&out->text, ".file %u ", out->free_file);
    zli_add_quoted(&out->text, name);
    zli_text_add(&out->text, "\n");
    number_file(out, name, out->free_file);
}

// The files that no .file of the module names, because they came from another part or from a builder.
static void print_files(printer *out, const zli_function *function) {
    for (uint32_t i = 0; out->is_bare && i < function->location_count; i++)
        print_file(out, function->locations[i].file);
    for (uint32_t i = 0; !out->is_bare && i < function->directive_count; i++) {
        print_file(out, function->directives[i].location.file);
        print_file(out, function->directives[i].inlined_at.file);
    }
}

// A .file keeps its number, which the debug sections refer to.
static void print_directives(printer *out, bool are_sections) {
    for (uint32_t i = 0; !out->is_bare && i < out->module->directive_count; i++) {
        const zli_directive *each = &out->module->directives[i];
        if (zli_is_section(each) != are_sections) continue;
        if (each->kind == DIRECTIVE_FILE) number_file(out, each->location.file, each->location.line);
        zli_text_add(&out->text, each->text);
        zli_text_add(&out->text, "\n");
    }
}

void zli_print_trace(printer *out, const zli_function *function, uint32_t offset) {
    trace added = {out->text.size, offset ? function->source : NULL, offset};
    if (out->keeps_traces) out->text.failed |= !ZLI_PUSH(&out->traces, added);
}

static void reserve_name(printer *out, const char *name) {
    out->text.failed |= !zli_map_put(&out->module_names, name, strlen(name), 0);
}

static void print_note(printer *out, const char *name, const char *note) {
    if (note) zli_text_format(&out->text, ZLI_NOTE_START "%s: %s\n", name, note);
}

static bool has_narrow_address(const zli_function *function) {
    for (uint32_t i = 0; i < function->instruction_count; i++)
        for (unsigned j = 0; j < function->instructions[i].operand_count; j++) {
            const zli_operand *each = &function->instructions[i].operands[j];
            if (each->kind == OPERAND_LIST && each->index) each = each->elements; // That of a tensor map.
            if ((each->flags & OPERAND_IS_ADDRESS) && each->type <= SPACE_GLOBAL &&
                each->kind == OPERAND_REGISTER && zli_types[function->registers[each->index].type].bits == 32)
                return true;
        }
    return false;
}

// ptxas refuses .address_size before ISA 2.3, so there it is left out if the parser would guess the same.
static bool states_address_size(const zl_module *module) {
    bool states = module->version >= 23 || module->address_bits == 32;
    for (uint32_t i = 0; !states && i < module->function_count; i++)
        states = has_narrow_address(&module->functions[i]);
    return states;
}

void zli_print_module(printer *out) {
    const zl_module *module = out->module;
    const zli_function *functions = module->functions;
    char options[80] = "";
    if (!out->is_bare) zli_spell_target_options(module, options);
    if (out->is_bare && module->has_independent_textures) strcpy(options, "texmode_independent");
    zli_text_format(&out->text, ".version %u.%u\n.target %s%s%s\n", module->version / 10,
                    module->version % 10, module->target, *options ? ", " : "", options);
    if (out->is_bare || states_address_size(module))
        zli_text_format(&out->text, ".address_size %u\n", module->address_bits);
    zli_text_add(&out->text, "\n");
    out->free_file = 1;
    print_directives(out, false);
    for (uint32_t i = 0; i < module->variable_count; i++) reserve_name(out, module->variables[i].name);
    for (uint32_t i = 0; i < module->function_count; i++) {
        reserve_name(out, functions[i].name);
        print_files(out, &functions[i]);
    }
    print_declarations(out);
    print_variables(out);
    for (uint32_t i = 0; i < module->function_count; i++)
        if (functions[i].is_defined) zli_print_definition(out, &functions[i]);
    for (uint32_t i = 0; i < module->function_count; i++)
        print_note(out, functions[i].name, functions[i].note);
    for (uint32_t i = 0; i < module->variable_count; i++)
        print_note(out, module->variables[i].name, module->variables[i].note);
    for (uint32_t i = 0; i < module->function_count; i++)
        if (functions[i].alias)
            zli_text_format(&out->text, ".alias %s, %s;\n", functions[i].name,
                            functions[functions[i].alias - 1].name);
    print_directives(out, true);
    zli_map_free(&out->module_names);
    zli_map_free(&out->files);
    zli_map_free(&out->file_numbers);
}

static zl_status print(const zl_module *module, bool is_bare, zl_bytes **text, zl_error **error) {
    if (text) *text = NULL;
    if (!module || !text)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_module_print needs a module and a place for the text");
    if (module->is_outline) return zli_refuse_outline(module, error);
    printer out = {.module = module, .is_bare = is_bare};
    zli_print_module(&out);
    return zli_text_finish(&out.text, text, error);
}

zl_status zl_module_print(const zl_module *module, zl_bytes **text, zl_error **error) {
    return print(module, false, text, error);
}

zl_status zli_module_print_bare(const zl_module *module, zl_bytes **text, zl_error **error) {
    return print(module, true, text, error);
}
