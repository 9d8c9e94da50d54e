#include "lower/import/scan.h"

#include <string.h>

enum { DEEPEST_LIST = 8 };

typedef struct token {
    const char *at, *end; // Empty at the end of the text.
    uint32_t line;
} token;

typedef struct scanner {
    builder *ir;
    const char *end;
    token now, next;
    ir_text found;
    size_t depth; // Of brackets.
    struct item {
        const char *start, *star;
    } items[DEEPEST_LIST]; // The current one of each list that is open.
} scanner;

static bool is_word_part(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-' || c == '$';
}

static const char *pass(const scanner *s, const char *at, const char *closer, uint32_t *line) {
    for (; at < s->end && !(*at == *closer && zli_starts_with(at, closer)); at++) *line += *at == '\n';
    return at < s->end ? at + strlen(closer) : at;
}

// A label takes its colon, and a name its sigil.
static token token_after(const scanner *s, token before) {
    const char *at = before.end;
    uint32_t line = before.line;
    while (at < s->end) {
        if (*at == ';')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = pass(s, at + 2, "*/", &line);
        else if ((unsigned char)*at <= ' ')
            line += *at++ == '\n';
        else
            break;
    }
    if (at == s->end) return (token){at, at, line};
    const char *end = at + (*at == '%' || *at == '@' || *at == '!' || *at == '#');
    if (*end == '"')
        end = pass(s, end + 1, "\"", &line);
    else
        while (is_word_part(*end)) end++;
    return (token){at, end + (end == at || *end == ':'), line};
}

static bool is(token each, const char *word) {
    return *each.at == *word && (size_t)(each.end - each.at) == strlen(word) &&
           zli_starts_with(each.at, word);
}

static bool is_one_of(token each, const char *const *words) {
    for (; *words; words++)
        if (is(each, *words)) return true;
    return false;
}
#define IS_ONE_OF(each, ...) is_one_of(each, (const char *const[]){__VA_ARGS__, NULL})

static void follow_lists(scanner *s) {
    struct item *item = &s->items[zli_min(s->depth, DEEPEST_LIST - 1)];
    switch (*s->now.at) {
    case '(':
    case '[':
    case '{': s->items[zli_min(++s->depth, DEEPEST_LIST - 1)] = (struct item){s->next.at}; return;
    case ')':
    case ']':
    case '}': s->depth -= s->depth > 0; return;
    case ',': *item = (struct item){s->next.at}; return;
    case '*': item->star = s->now.at; return;
    default: break;
    }
    if (item->star && item->start && (is(s->now, "byval") || is(s->now, "sret")) && *s->next.at != '(')
        APPEND(s->ir, s->found.untyped, s->found.untyped_count,
               (struct untyped){s->now.end, item->start, item->star});
}

static bool advance(scanner *s) {
    s->now = s->next;
    s->next = token_after(s, s->now);
    follow_lists(s);
    return s->now.at < s->end;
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

static statement_kind kind_of(token opcode) {
    if (IS_ONE_OF(opcode, "call", "tail", "musttail", "notail")) return STATEMENT_CALL;
    if (is(opcode, "load")) return STATEMENT_LOAD;
    if (is(opcode, "store")) return STATEMENT_STORE;
    return IS_ONE_OF(opcode, "br", "ret", "switch", "unreachable", "invoke", "resume", "indirectbr", "callbr")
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
                                         IS_ONE_OF(s->now, "fence", "atomicrmw", "cmpxchg"))) {
            current = add(s, kind_of(s->now));
        }
        if (is(s->next, "call") && IS_ONE_OF(s->now, "tail", "musttail", "notail")) advance(s);
    }
}

static void scan_function(scanner *s, bool has_body) {
    statement *head = add(s, has_body ? STATEMENT_DEFINITION : STATEMENT_SYMBOL);
    while (advance(s) && *s->now.at != '@') continue;
    if (*s->now.at == '@') take_name(head, s->now.at + 1, s->now.end);
    if (!has_body) return;
    for (bool is_metadata = false; advance(s) && (s->depth != 1 || *s->now.at != '{' || is_metadata);)
        is_metadata = is(s->now, "!");
    scan_body(s);
}

static void scan_target(scanner *s) {
    statement *which = is(s->next, "triple") ? &s->found.triple : &s->found.layout;
    *which = (statement){s->now.at, .line = s->now.line};
    for (int i = 0; i < 3; i++) advance(s);
    take_name(which, s->now.at, s->now.end);
}

ir_text zli_scan_ir(builder *ir, const char *text, size_t size) {
    scanner s = {ir, text + size};
    s.next = token_after(&s, (token){text, text, 1});
    while (advance(&s)) {
        if (s.depth) continue;
        if (IS_ONE_OF(s.now, "define", "declare"))
            scan_function(&s, is(s.now, "define"));
        else if (*s.now.at == '@' && *s.next.at == '=')
            take_name(add(&s, STATEMENT_SYMBOL), s.now.at + 1, s.now.end);
        else if (is(s.now, "target") && IS_ONE_OF(s.next, "triple", "datalayout"))
            scan_target(&s);
    }
    return s.found;
}
