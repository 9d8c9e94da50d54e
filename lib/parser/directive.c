// The directives that declare nothing: .file, .loc, .pragma and the debug sections (PTX ISA 11.4 and 11.5).
#include "parser/parser.h"

#include <inttypes.h>

void zli_keep_directive(parser *p, zli_directive directive) {
    directive.instruction = (uint32_t)p->instructions.count;
    if (p->scopes.count)
        PUSH(p, directives, directive);
    else if (directive.kind >= DIRECTIVE_PRAGMA) // A place outside every function is that of nothing.
        PUSH(p, module_directives, directive);
}

static uint32_t parse_number(parser *p, const char *what) {
    return (uint32_t)zli_parse_count(p, UINT32_MAX, what);
}

// .file 1 "name", timestamp, size. LLVM may write a folder before the name. The last of one number counts.
static void parse_file(parser *p) {
    p->function.changes_module = true;
    uint32_t number = parse_number(p, "the file's number");
    clear_scratch(p);
    zli_lex_string(p);
    if (p->kind == TOKEN_STRING) {
        if (p->token.at[1] == '/') clear_scratch(p);
        if (p->scratch.size) zli_text_add(&p->scratch, "/");
        zli_lex_string(p);
    }
    zli_directive file = {.kind = DIRECTIVE_FILE,
                          .location = {.file = keep_name(p, scratch_span(p)), number}};
    zli_text_format(clear_scratch(p), ".file %u ", number);
    zli_add_quoted(&p->scratch, file.location.file);
    while (accept(p, ','))
        zli_text_format(&p->scratch, ", %" PRIu64, zli_parse_count(p, UINT64_MAX, "the file's time or size"));
    file.text = keep_text(p, scratch_span(p));
    const uintptr_t *earlier = zli_map_find_pointer(&p->files, file_key(number));
    if (earlier) {
        p->module_directives.items[*earlier] = file;
        return;
    }
    need(p, zli_map_put_pointer(&p->files, file_key(number), p->module_directives.count));
    PUSH(p, module_directives, file);
}

static zli_location parse_position(parser *p) {
    zli_location location = {0};
    location.file_number = parse_number(p, "the file's number");
    location.line = parse_number(p, "the line");
    location.column = parse_number(p, "the column");
    return location;
}

static void parse_location(parser *p) {
    zli_directive directive = {.kind = DIRECTIVE_LOC, .location = parse_position(p)};
    p->location = directive.location;
    p->has_new_location = true;
    while (accept(p, ',')) {
        if (accept_word(p, "inlined_at")) {
            directive.inlined_at = parse_position(p);
            directive.is_inlined = true;
            continue;
        }
        if (!accept_word(p, "function_name")) zli_parser_expected(p, "function_name or inlined_at");
        const char *label = p->token.at;
        if (!accept(p, TOKEN_DOTTED)) expect(p, TOKEN_NAME, "a label after function_name");
        zli_parse_offset(p);
        directive.text = zli_lex_keep(p, label);
    }
    zli_keep_directive(p, directive);
}

static void name_file(const parser *p, zli_location *location) {
    const uintptr_t *index = zli_map_find_pointer(&p->files, file_key(location->file_number));
    const char *name = index ? p->module_directives.items[*index].location.file : NULL;
    location->file = name && *name ? name : NULL;
}

void zli_name_files(parser *p, zli_function *function) {
    for (uint32_t i = 0; i < function->location_count; i++)
        name_file(p, (zli_location *)&function->locations[i]);
    for (uint32_t i = 0; i < function->directive_count; i++) {
        zli_directive *each = (zli_directive *)&function->directives[i];
        if (each->kind == DIRECTIVE_LOC) name_file(p, &each->location);
        if (each->is_inlined) name_file(p, &each->inlined_at);
    }
}

void zli_parse_pragma(parser *p) {
    do expect(p, TOKEN_STRING, "a string after .pragma");
    while (accept(p, ','));
    expect(p, ';', "';' after the pragma");
}

static zli_directive_kind parse_section(parser *p) {
    zli_directive_kind kind = is_word(p, ".debug_str") ? DIRECTIVE_STRINGS : DIRECTIVE_DWARF;
    if (!accept(p, TOKEN_DOTTED)) expect(p, TOKEN_NAME, "the section's name");
    expect(p, '{', "'{' after the section's name");
    while (p->kind != '}' && p->kind != TOKEN_END) zli_lex_next(p);
    expect(p, '}', "'}' at the end of the section");
    return kind;
}

// It holds the text that the module was made from, which is not PTX.
static void parse_intermediate_source(parser *p, const char *start) {
    static const char end[] = ".source_end";
    const char *last = expect(p, '{', "'{' after .nv_intermediate_source_section").at;
    for (size_t depth = 1; depth; zli_lex_next(p)) {
        if (p->kind == TOKEN_END) zli_parser_expected(p, "'}' at the end of the section");
        depth += p->kind == '{';
        depth -= p->kind == '}';
        last = p->token.at;
        if (!is_word(p, ".source_begin")) continue;
        const char *found = strstr(p->token.at, end);
        if (!found) FAIL(p, p->token.at, ".source_begin has no .source_end");
        p->token = (zli_span){found, strlen(end)};
    }
    zli_keep_directive(p, (zli_directive){.kind = DIRECTIVE_INTERMEDIATE_SOURCE,
                                          .text = zli_lex_keep_ascii(p, start, last + 1)});
}

bool zli_parse_kept_directive(parser *p) {
    const char *start = p->token.at;
    zli_directive_kind kind = DIRECTIVE_LOC; // Until it is one that is kept as it is written.
    if (accept_word(p, ".loc")) {
        parse_location(p);
    } else if (accept_word(p, ".file")) {
        parse_file(p);
    } else if (accept_word(p, ".loc_intermediate")) {
        parse_position(p);
        kind = DIRECTIVE_INTERMEDIATE_LOC;
    } else if (accept_word(p, ".pragma")) {
        zli_parse_pragma(p);
        kind = DIRECTIVE_PRAGMA;
    } else if (!p->scopes.count && accept_word(p, ".section")) {
        kind = parse_section(p);
    } else if (!p->scopes.count && accept_word(p, ".nv_intermediate_source_section")) {
        parse_intermediate_source(p, start);
    } else {
        return false;
    }
    if (kind != DIRECTIVE_LOC) zli_keep_directive(p, (zli_directive){zli_lex_keep(p, start), .kind = kind});
    return true;
}
