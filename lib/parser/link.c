// Joining modules into one (PTX ISA 11.6). The result keeps its parts alive and shares their memory.
#include "zl/parse.h"

#include "parser/names.h"
#include "parser/renumber.h"
#include "support/memory.h"

#include <inttypes.h>

typedef struct origin { // The part whose declaration or definition has won so far.
    size_t part;
    uint32_t index;
} origin;

typedef struct part_numbering {
    uint32_t *functions, *variables;
} part_numbering;

typedef struct linker {
    const zl_module *const *parts;
    size_t part_count;
    zl_module *module;
    zli_function *functions;
    zli_variable *variables;
    origin *function_origins, *variable_origins;
    part_numbering *numberings;
    zli_map shared_names; // From a name that is not internal to twice its index, plus 1 for a function.
    zli_map taken_names;
    zli_arena scratch;
    zl_error **error;
} linker;

// The stronger of two symbols of one name stays, and the first of two that are as strong.
static int strength(zli_linkage linkage) {
    return linkage == LINK_VISIBLE ? 3 : linkage == LINK_COMMON ? 2 : linkage == LINK_WEAK;
}

static zl_status fail_clash(const linker *link, const char *name, const char *fault, size_t first,
                            size_t second) {
    return zli_fail(link->error, ZL_ERROR_PTX, "cannot link %s and %s: %.200s %s",
                    link->parts[first]->source->name, link->parts[second]->source->name, name, fault);
}

static zl_status fail_twice(const linker *link, const char *name, size_t first, size_t second) {
    return zli_hint(link->error, fail_clash(link, name, "is defined in both", first, second),
                    "make one of them .weak, .extern or internal");
}

static void add_formals(zli_text *text, const zli_variable *formals, uint32_t count) {
    zli_text_add(text, "(");
    for (const zli_variable *each = formals; count && each < formals + count; each++) {
        zli_text_format(text, "%s.%s", each == formals ? "" : ", ", zli_types[each->type].name);
        if (each->size * 8 > zli_types[each->type].bits)
            zli_text_format(text, " of %" PRIu64 " bytes", each->size);
    }
    zli_text_add(text, ")");
}

static void add_signature(zli_text *text, const char *start, const zli_function *function) {
    zli_text_format(text, "%s %s ", start, function->is_kernel ? "is a kernel that takes" : "takes");
    add_formals(text, function->variables + function->result_count, function->parameter_count);
    if (!function->result_count) return;
    zli_text_add(text, " and gives ");
    add_formals(text, function->variables, function->result_count);
}

static zl_status fail_signatures(const linker *link, const zli_function *declared, const zli_function *other,
                                 size_t first, size_t second) {
    zli_place place = zli_source_place(declared->source, declared->offset);
    zl_status status =
        zli_fail_at(link->error, ZL_ERROR_PTX, &place,
                    "cannot link %s and %s: %.200s has different parameters or results in the two",
                    link->parts[first]->source->name, link->parts[second]->source->name, declared->name);
    zli_text both = {0};
    add_signature(&both, "this one", declared);
    add_signature(&both, "; the other", other);
    status = zli_hint(link->error, status, "%.1000s", zli_text_string(&both));
    zli_text_free(&both);
    return status;
}

// Sets `*index` to the place of an earlier symbol of this name, or else to the next free place.
static zl_status find_place(linker *link, size_t part, const char *name, zli_linkage linkage,
                            bool is_function, uint32_t *index) {
    *index = is_function ? link->module->function_count : link->module->variable_count;
    if (linkage == LINK_INTERNAL) return ZL_OK;
    const uintptr_t *found = zli_map_find(&link->shared_names, name, strlen(name));
    if (!found) {
        bool is_stored =
            zli_map_put(&link->shared_names, name, strlen(name), (uintptr_t)*index * 2 + is_function) &&
            zli_map_put(&link->taken_names, name, strlen(name), 0);
        return is_stored ? ZL_OK : zli_out_of_memory(link->error);
    }
    *index = (uint32_t)(*found / 2);
    if (*found % 2 == is_function) return ZL_OK;
    const origin *other = is_function ? link->variable_origins : link->function_origins;
    return fail_clash(link, name, "is a function in one and a variable in the other", other[*index].part,
                      part);
}

static zl_status add_function(linker *link, origin from) {
    const zli_function *added = &link->parts[from.part]->functions[from.index];
    uint32_t *index = &link->numberings[from.part].functions[from.index];
    zl_status status = find_place(link, from.part, added->name, added->linkage, true, index);
    if (status) return status;
    zli_function *kept = &link->functions[*index];
    origin *winner = &link->function_origins[*index];
    bool is_new = *index == link->module->function_count,
         is_address_taken = kept->is_address_taken || added->is_address_taken;
    if (!is_new && kept->linkage == LINK_VISIBLE && added->linkage == LINK_VISIBLE)
        return fail_twice(link, added->name, winner->part, from.part);
    if (!is_new && !zli_signatures_agree(kept, added, false))
        return fail_signatures(link, kept->is_defined ? added : kept, kept->is_defined ? kept : added,
                               winner->part, from.part);
    if (is_new || strength(added->linkage) > strength(kept->linkage)) *kept = *added, *winner = from;
    kept->is_address_taken = is_address_taken;
    link->module->function_count += is_new;
    return ZL_OK;
}

// Common variables take the largest size, and an .extern array may leave its size out.
static bool sizes_agree(const zli_variable *a, const zli_variable *b) {
    return a->size == b->size || !a->size || !b->size ||
           (a->linkage == LINK_COMMON && strength(b->linkage) <= 2) ||
           (a->linkage == LINK_COMMON && a->size < b->size);
}

static zl_status add_variable(linker *link, origin from) {
    const zli_variable *added = &link->parts[from.part]->variables[from.index];
    uint32_t *index = &link->numberings[from.part].variables[from.index];
    zl_status status = find_place(link, from.part, added->name, added->linkage, false, index);
    if (status) return status;
    zli_variable *kept = &link->variables[*index];
    origin *winner = &link->variable_origins[*index];
    bool is_new = *index == link->module->variable_count;
    if (!is_new && kept->linkage == LINK_VISIBLE && added->linkage == LINK_VISIBLE)
        return fail_twice(link, added->name, winner->part, from.part);
    if (!is_new && (kept->space != added->space || (!sizes_agree(kept, added) && !sizes_agree(added, kept))))
        return fail_clash(link, added->name, "has a different state space or size in the two", winner->part,
                          from.part);
    uint32_t alignment = (uint32_t)zli_max(kept->alignment, added->alignment);
    int lead = strength(added->linkage) - strength(kept->linkage);
    if (is_new || lead > 0 || (lead == 0 && added->size > kept->size)) *kept = *added, *winner = from;
    kept->alignment = alignment;
    link->module->variable_count += is_new;
    return ZL_OK;
}

static zl_status add_header(linker *link, size_t index) {
    zl_module *module = link->module;
    const zl_module *part = link->parts[index];
    if (part->address_bits != module->address_bits)
        return fail_clash(link, ".address_size", "differs", 0, index);
    module->version = (uint32_t)zli_max(module->version, part->version);
    module->is_outline |= part->is_outline;
    module->has_independent_textures |= part->has_independent_textures;
    module->target_options = index ? module->target_options & part->target_options : part->target_options;
    bool is_more_specific =
        part->architecture == module->architecture && strchr("af", part->target[strlen(part->target) - 1]);
    if (!module->target || part->architecture > module->architecture || is_more_specific) {
        module->architecture = part->architecture;
        module->target = part->target;
    }
    module->parts[module->part_count++] = zli_module_retain(part);
    return ZL_OK;
}

static zl_status add_part(linker *link, size_t index) {
    const zl_module *part = link->parts[index];
    part_numbering *numbering = &link->numberings[index];
    numbering->functions = zli_arena_allocate(&link->scratch, part->function_count, sizeof(uint32_t));
    numbering->variables = zli_arena_allocate(&link->scratch, part->variable_count, sizeof(uint32_t));
    if (!numbering->functions || !numbering->variables) return zli_out_of_memory(link->error);
    zl_status status = add_header(link, index);
    for (uint32_t i = 0; i < part->function_count && !status; i++)
        status = add_function(link, (origin){index, i});
    for (uint32_t i = 0; i < part->variable_count && !status; i++)
        status = add_variable(link, (origin){index, i});
    return status;
}

// One part's .extern function may be another's alias, and an alias's function may have lost to an alias.
static zl_status resolve_aliases(linker *link) {
    zli_function *functions = link->functions;
    uint32_t count = link->module->function_count;
    for (uint32_t i = 0; i < count; i++)
        if (functions[i].alias)
            functions[i].alias =
                link->numberings[link->function_origins[i].part].functions[functions[i].alias - 1] + 1;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t steps = 0; functions[i].alias && functions[functions[i].alias - 1].alias; steps++) {
            if (steps == count)
                return zli_fail(link->error, ZL_ERROR_PTX,
                                "cannot link: the aliases from %.200s go round in a circle",
                                functions[i].name);
            functions[i].alias = functions[functions[i].alias - 1].alias;
        }
        if (!functions[i].alias) continue;
        functions[functions[i].alias - 1].is_address_taken |= functions[i].is_address_taken;
        functions[i].is_address_taken = false;
    }
    for (size_t part = 0; part < link->part_count; part++) {
        uint32_t *indices = link->numberings[part].functions;
        for (uint32_t i = 0; i < link->parts[part]->function_count; i++)
            if (functions[indices[i]].alias) indices[i] = functions[indices[i]].alias - 1;
    }
    return ZL_OK;
}

static zli_numbering numbering_of(const linker *link, origin from) {
    return (zli_numbering){link->numberings[from.part].functions, link->numberings[from.part].variables};
}

// Only internal names give way, since the host asks for the others by name.
static bool rename_if_internal(linker *link, const char **name, zli_linkage linkage) {
    if (linkage == LINK_INTERNAL) *name = zli_claim_name(&link->taken_names, &link->module->arena, *name);
    return *name;
}

static bool has_sections(const zl_module *part) {
    for (uint32_t i = 0; i < part->directive_count; i++)
        if (zli_is_section(&part->directives[i])) return true;
    return false;
}

// Whether all that a part defines is in the result, under its own name.
static bool is_kept_whole(const linker *link, size_t index) {
    const zl_module *part = link->parts[index];
    for (uint32_t i = 0; i < part->function_count; i++) {
        uint32_t place = link->numberings[index].functions[i];
        if (part->functions[i].is_defined && (link->function_origins[place].part != index ||
                                              link->functions[place].name != part->functions[i].name))
            return false;
    }
    for (uint32_t i = 0; i < part->variable_count; i++)
        if (strcmp(link->variables[link->numberings[index].variables[i]].name, part->variables[i].name) != 0)
            return false;
    return true;
}

/* Debug sections name a module's labels, files and one another, so those of two parts cannot be put side by
 * side. The first part that has any keeps them, and the others keep their plain line numbers. */
static bool join_directives(linker *link) {
    zl_module *module = link->module;
    size_t keeper = 0, count = 0, described_count = 0;
    for (size_t i = link->part_count; i-- > 0;) {
        count += link->parts[i]->directive_count;
        if (has_sections(link->parts[i])) keeper = i, described_count++;
    }
    zli_directive *directives = zli_arena_allocate(&module->arena, count, sizeof *directives);
    if (!directives) return false;
    module->directives = directives;
    for (size_t i = 0; i < link->part_count; i++) {
        const zl_module *part = link->parts[i];
        for (uint32_t j = 0; j < part->directive_count; j++)
            if (i == keeper || part->directives[j].kind == DIRECTIVE_PRAGMA)
                directives[module->directive_count++] = part->directives[j];
    }
    if ((described_count > 1 || !is_kept_whole(link, keeper)) && !zli_drop_dwarf(&module->arena, module))
        return false;
    for (uint32_t i = 0; i < module->function_count; i++)
        if (link->function_origins[i].part != keeper &&
            !zli_drop_inlining(&module->arena, &link->functions[i]))
            return false;
    return true;
}

static bool finish(linker *link) {
    zl_module *module = link->module;
    for (uint32_t i = 0; i < module->function_count; i++) {
        zli_function *function = &link->functions[i];
        if (!rename_if_internal(link, &function->name, function->linkage) ||
            !zli_map_put(&module->function_index, function->name, strlen(function->name), i) ||
            !zli_renumber_function(&module->arena, function, numbering_of(link, link->function_origins[i])))
            return false;
    }
    for (uint32_t i = 0; i < module->variable_count; i++) {
        zli_variable *variable = &link->variables[i];
        if (!rename_if_internal(link, &variable->name, variable->linkage) ||
            !zli_renumber_variable(&module->arena, variable, numbering_of(link, link->variable_origins[i])))
            return false;
    }
    if (module->has_independent_textures && link->part_count > 1)
        module->target_options &= ~TARGET_TEXMODE_UNIFIED;
    return join_directives(link);
}

static zl_status join(linker *link) {
    zl_module *module = link->module;
    uint64_t function_count = 0, variable_count = 0;
    for (size_t i = 0; i < link->part_count; i++) {
        function_count += link->parts[i]->function_count;
        variable_count += link->parts[i]->variable_count;
    }
    if (function_count + variable_count > INT32_MAX)
        return zli_fail(link->error, ZL_ERROR_LIMIT,
                        "the modules have %" PRIu64 " names, and the limit is %d",
                        function_count + variable_count, INT32_MAX);
    module->source = link->parts[0]->source;
    module->address_bits = link->parts[0]->address_bits;
    module->parts = (zl_module **)zli_arena_allocate(&module->arena, link->part_count, sizeof(zl_module *));
    module->functions = link->functions =
        zli_arena_allocate(&module->arena, function_count, sizeof(zli_function));
    module->variables = link->variables =
        zli_arena_allocate(&module->arena, variable_count, sizeof(zli_variable));
    link->function_origins = zli_arena_allocate(&link->scratch, function_count, sizeof(origin));
    link->variable_origins = zli_arena_allocate(&link->scratch, variable_count, sizeof(origin));
    link->numberings = zli_arena_allocate(&link->scratch, link->part_count, sizeof(part_numbering));
    if (!module->parts || !link->functions || !link->variables || !link->function_origins ||
        !link->variable_origins || !link->numberings)
        return zli_out_of_memory(link->error);
    zl_status status = ZL_OK;
    for (size_t i = 0; i < link->part_count && !status; i++) status = add_part(link, i);
    if (!status) status = resolve_aliases(link);
    return status || finish(link) ? status : zli_out_of_memory(link->error);
}

zl_status zl_link(const zl_module *const *modules, size_t count, zl_module **module, zl_error **error) {
    if (!module || !modules || !count) {
        if (module) *module = NULL;
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "zl_link needs at least one module, and a place for the result");
    }
    zl_status status = ZL_OK;
    for (size_t i = 0; i < count && !status; i++)
        if (!modules[i]) status = zli_fail(error, ZL_ERROR_ARGUMENT, "module %zu of the link is NULL", i);
    linker link = {
        .parts = modules, .part_count = count, .module = status ? NULL : zli_module_create(), .error = error};
    if (!status) status = link.module ? join(&link) : zli_out_of_memory(error);
    zli_map_free(&link.shared_names);
    zli_map_free(&link.taken_names);
    zli_arena_free(&link.scratch);
    if (status) zl_module_free(link.module);
    *module = status ? NULL : zli_module_finish(link.module);
    return status;
}
