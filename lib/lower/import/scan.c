#include "lower/import/scan.h"

#include "lower/import/tokens.h"

typedef struct scanner {
    builder *ir;
    ir_token now, next;
    ir_text found;
    size_t depth; // Of brackets.
} scanner;

static bool advance(scanner *s) {
    s->now = s->next;
    s->next = zli_next_ir_token(s->now);
    s->depth += token_nesting(s->now) > 0;
    s->depth -= token_nesting(s->now) < 0 && s->depth;
    return s->now.at < s->now.limit;
}

static void take_name(statement *of, const char *at, const char *end) {
    bool is_quoted = *at == '"' && end - at >= 2;
    of->name = at + is_quoted;
    of->name_length = (uint32_t)(end - at) - 2 * is_quoted;
}

static statement *add(scanner *s, statement_kind kind) {
    APPEND(s->ir, s->found.statements, s->found.count,
           (statement){s->now.at, .line = s->now.line, .kind = kind});
    return &s->found.statements[s->found.count - 1];
}

static statement_kind kind_of(ir_token opcode) {
    if (TOKEN_IS_ONE_OF(opcode, "call", "tail", "musttail", "notail")) return STATEMENT_CALL;
    if (token_is(opcode, "load")) return STATEMENT_LOAD;
    if (token_is(opcode, "store")) return STATEMENT_STORE;
    return TOKEN_IS_ONE_OF(opcode, "br", "ret", "switch", "unreachable", "invoke", "resume", "indirectbr",
                           "callbr")
               ? STATEMENT_TERMINATOR
               : STATEMENT_OTHER;
}

// An instruction starts with its result, or with an opcode that no constant has.
static void scan_body(scanner *s) {
    statement *current = NULL;
    while (advance(s) && s->depth) {
        if (s->depth > 1) continue;
        if (*s->now.at == '@' && current && !current->name) take_name(current, s->now.at + 1, s->now.end);
        if (*s->now.at == '%' && *s->next.at == '=') {
            current = add(s, STATEMENT_OTHER);
            advance(s);
            advance(s);
            current->kind = kind_of(s->now);
        } else if (*s->now.at >= 'a' && (kind_of(s->now) != STATEMENT_OTHER ||
                                         TOKEN_IS_ONE_OF(s->now, "fence", "atomicrmw", "cmpxchg"))) {
            current = add(s, kind_of(s->now));
        }
        if (token_is(s->next, "call") && TOKEN_IS_ONE_OF(s->now, "tail", "musttail", "notail")) advance(s);
    }
}

static void scan_function(scanner *s, bool has_body) {
    statement *head = add(s, has_body ? STATEMENT_DEFINITION : STATEMENT_SYMBOL);
    while (advance(s) && *s->now.at != '@') continue;
    if (*s->now.at == '@') take_name(head, s->now.at + 1, s->now.end);
    if (!has_body) return;
    for (bool is_metadata = false; advance(s) && (s->depth != 1 || *s->now.at != '{' || is_metadata);)
        is_metadata = token_is(s->now, "!");
    scan_body(s);
}

static void scan_target(scanner *s) {
    statement *which = token_is(s->next, "triple") ? &s->found.triple : &s->found.layout;
    *which = (statement){s->now.at, .line = s->now.line};
    for (int i = 0; i < 3; i++) advance(s);
    take_name(which, s->now.at, s->now.end);
}

ir_text zli_scan_ir(builder *ir, const char *text, size_t size) {
    scanner s = {ir, .next = token_first(text, size)};
    while (advance(&s)) {
        if (s.depth) continue;
        if (TOKEN_IS_ONE_OF(s.now, "define", "declare"))
            scan_function(&s, token_is(s.now, "define"));
        else if (*s.now.at == '@' && *s.next.at == '=')
            take_name(add(&s, STATEMENT_SYMBOL), s.now.at + 1, s.now.end);
        else if (token_is(s.now, "target") && TOKEN_IS_ONE_OF(s.next, "triple", "datalayout"))
            scan_target(&s);
        else if (token_is(s.now, "module") && !s.found.assembly.at)
            s.found.assembly = (statement){s.now.at, .line = s.now.line};
    }
    return s.found;
}
