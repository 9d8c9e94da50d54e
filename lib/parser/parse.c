// A module as a whole: its header, what stands between its functions, and the calls that parse one.
#include "zl/parse.h"

#include "os/text.h"
#include "parser/parser.h"
#include "parser/renumber.h"
#include "parser/source.h"
#include "support/file.h"
#include "support/note.h"
#include "support/sized.h"

#include <fenv.h>

static void parse_version(parser *p) {
    if (!accept_word(p, ".version"))
        FAIL_HINT(p, p->token.at, "PTX starts as in `.version 8.0`; " CUDA_SOURCE_ADVICE,
                  p->kind == TOKEN_END ? "the text is empty"
                                       : "this is not PTX: it does not start with .version");
    zli_span number = expect(p, TOKEN_NUMBER, "a version, such as 8.0");
    size_t digits = strspn(number.at, "0123456789");
    if (digits < 1 || digits > 2 || number.length != digits + 2 || number.at[digits] != '.' ||
        number.at[digits + 1] > '9' || number.at[digits + 1] < '0')
        FAIL(p, number.at, "%.*s is not a version, such as 8.0", SPAN(number));
    p->module->version =
        (uint32_t)(strtoul(number.at, NULL, 10) * 10) + (uint32_t)(number.at[digits + 1] - '0');
}

// sm_90, sm_90a, sm_100f, compute_90
static bool read_architecture(parser *p, zli_span name) {
    size_t first = strncmp(name.at, "sm_", 3) == 0 ? 3 : strncmp(name.at, "compute_", 8) == 0 ? 8 : 0;
    size_t digits = strspn(name.at + first, "0123456789");
    zli_span suffix = zli_span_from(name, first + digits);
    if (!first || digits < 2 || digits > 3 ||
        (suffix.length && !zli_span_is(suffix, "a") && !zli_span_is(suffix, "f")))
        return false;
    p->module->architecture = (uint32_t)strtoul(name.at + first, NULL, 10);
    p->module->target = keep_name(p, name);
    return true;
}

static bool read_target_option(parser *p, zli_span name) {
    for (size_t i = 0; i < ZLI_COUNT(zli_target_option_spellings); i++) {
        if (!zli_span_is(name, zli_target_option_spellings[i])) continue;
        p->module->target_options |= 1 << i;
        return true;
    }
    return false;
}

// NVIDIA's driver ignores map_f64_to_f32, now that every GPU has f64.
static void parse_target(parser *p) {
    do {
        zli_span name = expect(p, TOKEN_NAME, "a target, such as sm_80");
        if (zli_span_is(name, "texmode_independent"))
            p->module->has_independent_textures = true;
        else if (!read_target_option(p, name) && !read_architecture(p, name))
            FAIL(p, name.at, "%.*s is not a target, such as sm_80", SPAN(name));
    } while (accept(p, ','));
    if (!p->module->target) zli_parser_expected(p, "an architecture in .target, such as sm_80");
}

static void parse_header(parser *p) {
    parse_version(p);
    if (!is_word(p, ".target")) zli_parser_expected(p, ".target after .version");
    while (accept_word(p, ".target")) parse_target(p);
    p->module->address_bits = 64;
    p->guesses_address_size = !accept_word(p, ".address_size");
    if (p->guesses_address_size) return;
    if (is_word(p, "32"))
        p->module->address_bits = 32;
    else if (!is_word(p, "64"))
        zli_parser_expected(p, "32 or 64");
    zli_lex_next(p);
}

static zli_linkage parse_linkage(parser *p) {
    for (zli_linkage linkage = LINK_VISIBLE; linkage <= LINK_EXTERN; linkage++)
        if (accept_word(p, zli_linkage_spellings[linkage])) return linkage;
    return LINK_INTERNAL;
}

bool zli_parse_common_directive(parser *p) {
    if (zli_parse_kept_directive(p)) return true;
    zli_linkage linkage = parse_linkage(p);
    if (is_word(p, ".entry") || is_word(p, ".func"))
        zli_parse_function(p, linkage);
    else if (zli_parse_is_declaration(p))
        zli_parse_declaration(p, linkage);
    else if (linkage)
        zli_parser_expected(p, ".entry, .func or a state space");
    else
        return false;
    return true;
}

static void resolve_aliases(parser *p) {
    zli_function *functions = p->functions.items;
    uint32_t *indices = NULL;
    for (uint32_t i = 0; i < p->functions.count; i++) {
        if (!functions[i].alias) continue;
        zli_function *target = &functions[functions[i].alias - 1];
        if (!target->is_defined)
            FAIL(p, p->module->source->text + functions[i].offset,
                 "%.200s is an alias of %.200s, which has no body", functions[i].name, target->name);
        target->is_address_taken |= functions[i].is_address_taken;
        functions[i].is_address_taken = false;
        if (!indices) indices = allocate(p, p->functions.count, sizeof *indices);
    }
    if (!indices) return;
    for (uint32_t i = 0; i < p->functions.count; i++)
        indices[i] = functions[i].alias ? functions[i].alias - 1 : i;
    zli_numbering numbering = {.functions = indices};
    for (size_t i = 0; i < p->functions.count; i++)
        need(p, zli_renumber_function(&p->module->arena, &functions[i], numbering));
    for (size_t i = 0; i < p->variables.count; i++)
        need(p, zli_renumber_variable(&p->module->arena, &p->variables.items[i], numbering));
}

// Variables that functions declared get names that nothing else in the module has.
static void name_hoisted_variables(parser *p) {
    if (!p->hoisted.count) return;
    for (size_t i = 0; i < p->functions.count; i++) {
        const char *name = p->functions.items[i].name;
        need(p, zli_map_put(&p->variable_index, name, strlen(name), 0));
    }
    for (size_t i = 0; i < p->hoisted.count; i++) {
        zli_variable *variable = &p->variables.items[p->hoisted.items[i]];
        variable->name = zli_claim_name(&p->variable_index, &p->module->arena, variable->name);
        need(p, variable->name);
    }
}

static void finish_function(parser *p, zli_function *function) {
    if (!function->is_defined && !function->alias) function->linkage = LINK_EXTERN;
    zli_name_files(p, function);
}

// Where the note on a function or a variable is kept, or NULL.
static const char **note_of(parser *p, const char *name, size_t length) {
    const uintptr_t *function = zli_map_find(&p->module->function_index, name, length);
    if (function) return &p->functions.items[*function].note;
    const uintptr_t *variable = zli_map_find(&p->variable_index, name, length);
    return variable ? &p->variables.items[*variable].note : NULL;
}

static void read_notes(parser *p) {
    const char *at = p->module->source->text, *end = at + p->module->source->size;
    while ((at = zli_find_bytes(at, (size_t)(end - at), ZLI_NOTE_START, strlen(ZLI_NOTE_START)))) {
        const char *name = at + strlen(ZLI_NOTE_START), *colon = name + strcspn(name, ":\r\n");
        const char **note = note_of(p, name, (size_t)(colon - name));
        at = colon + strcspn(colon, "\r\n");
        if (!note || *colon != ':') continue;
        const char *start = colon + 1 + strspn(colon + 1, " ");
        *note = zli_arena_copy(&p->module->arena, start, (size_t)(at - start));
        need(p, *note);
    }
}

// Gives each of `count` variables its entry, unless the note has another number of them.
static void split_note(parser *p, const char *note, zli_variable *variables, uint32_t count) {
    uint32_t entry_count = 1;
    for (const char *at = note; at && *at; at++) entry_count += *at == ';';
    if (!note || entry_count != count) return;
    char *rest = keep_text(p, zli_span_of(note));
    for (uint32_t i = 0; i < count; i++) {
        char *entry = rest + strspn(rest, " "), *end = entry + strcspn(entry, ";");
        char *sign = entry + strcspn(entry, "=;");
        variables[i].source_name = entry;
        variables[i].source_type = sign == end ? end : sign + 1;
        *sign = *end = 0;
        rest = end + 1;
    }
}

static void split_notes(parser *p) {
    for (size_t i = 0; i < p->functions.count; i++) {
        const zli_function *each = &p->functions.items[i];
        if (each->parameter_count)
            split_note(p, each->note, (zli_variable *)each->variables + each->result_count,
                       each->parameter_count);
    }
    for (size_t i = 0; i < p->variables.count; i++)
        split_note(p, p->variables.items[i].note, &p->variables.items[i], 1);
}

static void parse_module(parser *p) {
    p->token.at = p->module->source->text;
    p->spare_slots = p->module->source->size / 4 + 4096; // Far more than real code has registers.
    zli_lex_next(p);
    parse_header(p);
    while (p->kind != TOKEN_END) {
        if (accept_word(p, ".alias"))
            zli_parse_alias(p);
        else if (accept_word(p, ".target"))
            parse_target(p);
        else if (is_word(p, ".version"))
            FAIL_HINT(p, p->token.at, "parse the modules one by one, and link them",
                      "a second module starts here");
        else if (!zli_parse_common_directive(p))
            zli_parser_expected(p, "a function, a variable or a directive");
    }
    read_notes(p);
    split_notes(p);
    resolve_aliases(p);
    name_hoisted_variables(p);
    for (size_t i = 0; i < p->functions.count; i++) finish_function(p, &p->functions.items[i]);
    p->module->functions = KEEP(p, functions);
    p->module->variables = KEEP(p, variables);
    p->module->directives = KEEP(p, module_directives);
    p->module->directive_count = (uint32_t)p->module_directives.count;
    p->module->function_count = (uint32_t)p->functions.count;
    p->module->variable_count = (uint32_t)p->variables.count;
}

void zli_parser_free(parser *p) {
    void *arrays[] = {p->functions.items, p->variables.items,    p->hoisted.items,
                      p->locals.items,    p->declarators.items,  p->registers.items,
                      p->labels.items,    p->instructions.items, p->locations.items,
                      p->symbols.items,   p->scopes.items,       p->jumps.items,
                      p->slots.items,     p->elements.items,     p->references.items,
                      p->loans.items,     p->directives.items,   p->module_directives.items};
    zli_map *maps[] = {&p->variable_index, &p->forms,        &p->files,           &p->names,
                       &p->ranges,         &p->sparse_slots, &p->module_registers};
    for (size_t i = 0; i < ZLI_COUNT(arrays); i++) free(arrays[i]);
    for (size_t i = 0; i < ZLI_COUNT(maps); i++) zli_map_free(maps[i]);
    zli_text_free(&p->scratch);
    zli_text_free(&p->hint);
}

// The parser lives in the caller's frame, so its fields keep their values across the longjmp.
static __attribute__((noinline)) void parse_or_escape(parser *p) {
    if (!setjmp(p->escape)) parse_module(p);
}

static zl_status parse_named(const char *text, size_t size, const char *name, zl_module **module,
                             zl_error **error) {
    parser p = {.module = zli_module_create(), .error = error};
    if (!p.module) return zli_out_of_memory(error);
    p.status = zli_source_keep(p.module, name, text, size, error);
    if (!p.status) {
        fenv_t host; // Constants must not depend on the host's rounding, nor trap if it asked for that.
        fegetenv(&host);
        fesetenv(FE_DFL_ENV);
        parse_or_escape(&p);
        fesetenv(&host);
    }
    zli_parser_free(&p);
    if (p.status)
        zl_module_free(p.module);
    else
        *module = zli_module_finish(p.module);
    return p.status;
}

zl_status zl_parse(const char *text, size_t size, const zl_parse_options *options, zl_module **module,
                   zl_error **error) {
    if (module) *module = NULL;
    if (!module || (!text && size))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_parse needs text and a place for the module");
    zl_parse_options chosen;
    zl_status status = zli_read_options(ZLI_SIZED(zl_parse_options, name), options, &chosen, error);
    return status ? status
                  : parse_named(text ? text : "", size, chosen.name ? chosen.name : "<ptx>", module, error);
}

zl_status zl_parse_file(const char *path, const zl_parse_options *options, zl_module **module,
                        zl_error **error) {
    if (module) *module = NULL;
    if (!module || !path)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "zl_parse_file needs a path and a place for the module");
    zl_parse_options chosen;
    zli_text text = {0};
    zl_status status = zli_read_options(ZLI_SIZED(zl_parse_options, name), options, &chosen, error);
    if (!status) status = zli_file_read(path, MAX_TEXT_BYTES, &text, error);
    if (!status)
        status =
            parse_named(zli_text_string(&text), text.size, chosen.name ? chosen.name : path, module, error);
    zli_text_free(&text);
    return status;
}
