// Cutting text into tokens, and ending the parse at a fault. The text has a NUL after it, so no loop here
// needs to count.
#include "parser/parser.h"

enum { SPACE = 1, DIGIT = 2, LETTER = 4, JOINER = 8, SEPARATOR = 16 };

static const uint8_t classes[256] = {
#define FROM_1(c, class) [c] = (class)
#define FROM_2(c, class) FROM_1(c, class), FROM_1((c) + 1, class)
#define FROM_8(c, class)                                                                                     \
    FROM_2(c, class), FROM_2((c) + 2, class), FROM_2((c) + 4, class), FROM_2((c) + 6, class)
#define ALPHABET(c)                                                                                          \
    FROM_8(c, LETTER), FROM_8((c) + 8, LETTER), FROM_8((c) + 16, LETTER), FROM_2((c) + 24, LETTER)
    [' '] = SPACE,     ['\t'] = SPACE,    ['\n'] = SPACE,    ['\r'] = SPACE,     ['\v'] = SPACE,
    ['\f'] = SPACE,    ['_'] = LETTER,    ['$'] = LETTER,    FROM_8('0', DIGIT), FROM_2('8', DIGIT),
    ALPHABET('a'),     ALPHABET('A'),     ['.'] = JOINER,    [':'] = JOINER,     [','] = SEPARATOR,
    [';'] = SEPARATOR, ['['] = SEPARATOR, [']'] = SEPARATOR, ['{'] = SEPARATOR,  ['}'] = SEPARATOR,
    ['+'] = SEPARATOR,
};

static bool is(char c, unsigned class) { return classes[(unsigned char)c] & class; }

static const char *skip(const char *at, unsigned class) {
    while (is(*at, class)) at++;
    return at;
}

void zli_parser_stop(parser *p, zl_status status, const char *at, const char *hint, const char *format, ...) {
    zli_place place = zli_source_place(p->module->source, offset_of(p, at));
    va_list arguments;
    va_start(arguments, format);
    p->status = zli_fail_at_list(p->error, status, &place, format, arguments);
    va_end(arguments);
    if (hint && *hint) p->status = zli_hint(p->error, p->status, "%s", hint);
    longjmp(p->escape, 1);
}

void zli_parser_out_of_memory(parser *p) {
    p->status = zli_out_of_memory(p->error);
    longjmp(p->escape, 1);
}

void zli_parser_expected(parser *p, const char *what) {
    if (p->kind == TOKEN_END)
        FAIL_HINT(p, p->token.at, "the text may have been cut short",
                  "expected %s, found the end of the text", what);
    FAIL(p, p->token.at, "expected %s, found '%.*s'", what, SPAN(p->token));
}

// Text that is kept whole may hold any bytes, and NVIDIA's tools take only ASCII.
const char *zli_lex_keep_ascii(parser *p, const char *first, const char *end) {
    char *kept = keep_text(p, (zli_span){first, (size_t)(end - first)});
    for (char *at = kept; *at; at++)
        if (*at & 0x80) *at = '?';
    return kept;
}

// Line markers, which the C preprocessor leaves, and the old form of debug data count as comments.
static const char *skip_comment(parser *p, const char *at) {
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        if (!end) FAIL(p, at, "the comment has no end");
        return end + 2;
    }
    if (*at == '#') {
        const char *word = at + 1 + strspn(at + 1, " \t");
        if (!is(*word, DIGIT) && strncmp(word, "line", 4) != 0)
            FAIL_HINT(p, at, "pass PTX that has macros through `cpp`; " CUDA_SOURCE_ADVICE,
                      "a preprocessor directive is not PTX");
    }
    const char *end = at + strcspn(at, "\n");
    if (zli_starts_with(at, "@@DWARF") && (!p->last_dwarf || at > p->last_dwarf)) {
        zli_directive line = {.kind = DIRECTIVE_DWARF, .text = zli_lex_keep_ascii(p, at, end)};
        PUSH(p, module_directives, line);
        p->last_dwarf = at;
    }
    return end;
}

static const char *end_of_number(const char *at) {
    bool is_decimal = !(at[0] == '0' && is(at[1], LETTER) && (at[1] | 0x20) != 'e');
    at = skip(at, DIGIT | LETTER);
    if (!is_decimal) return at;
    if (*at == '.') at = skip(at + 1, DIGIT | LETTER);
    if ((*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e') at = skip(at + 1, DIGIT | LETTER);
    return at;
}

static const char *end_of_string(parser *p, const char *start) {
    for (const char *at = start + 1; *at && *at != '\n'; at++) {
        if (*at == '"') return at + 1;
        if (*at == '\\' && (at[1] == '"' || at[1] == '\\')) at++;
    }
    FAIL(p, start, "the string has no end");
}

static int operator_kind(const char *at) {
    static const char pairs[][3] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (size_t i = 0; i < ZLI_COUNT(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1]) return TOKEN_SHIFT_LEFT + (int)i;
    return *at;
}

static void set_token(parser *p, int kind, const char *at, const char *end) {
    p->kind = kind;
    p->token = (zli_span){at, (size_t)(end - at)};
}

static bool starts_comment(const char *at) {
    return (*at == '/' && (at[1] == '/' || at[1] == '*')) || *at == '#' || (*at == '@' && at[1] == '@');
}

// Names and separators, which are nearly all the tokens.
static inline bool lex_common(parser *p, const char *at) {
    if (is(*at, SEPARATOR))
        set_token(p, *at, at, at + 1);
    else if (is(*at, LETTER) || (*at == '%' && is(at[1], LETTER | DIGIT)))
        set_token(p, TOKEN_NAME, at, skip(at + 1, LETTER | DIGIT));
    else
        return false;
    return true;
}

// An editor does not show these, so the message must.
static _Noreturn void refuse_byte(parser *p, const char *at) {
    static const char *const unseen[][2] = {
        {"\xc2\xa0", "a no-break space"},      {"\xa0", "a no-break space"},
        {"\xe2\x80\xaf", "a no-break space"},  {"\xe2\x80\x8b", "a zero-width space"},
        {"\xef\xbb\xbf", "a byte-order mark"}, {"\x1a", "DOS's end-of-file mark"}};
    for (size_t i = 0; i < ZLI_COUNT(unseen); i++)
        if (strncmp(at, unseen[i][0], strlen(unseen[i][0])) == 0)
            FAIL_HINT(p, at, "outside comments and strings PTX is ASCII", "unexpected character: %s",
                      unseen[i][1]);
    FAIL_HINT(p, at,
              *at ? "outside comments and strings PTX is ASCII: look for a typographic quote, dash or space"
                  : "give the size of the text, not of its buffer",
              "unexpected byte 0x%02x", (unsigned char)*at);
}

static __attribute__((noinline)) void lex_rest(parser *p, const char *at) {
    while (starts_comment(at)) at = skip(skip_comment(p, at), SPACE);
    unsigned char c = (unsigned char)*at;
    if (lex_common(p, at)) return;
    if (is(*at, DIGIT) || (c == '.' && is(at[1], DIGIT))) {
        set_token(p, TOKEN_NUMBER, at, end_of_number(at));
    } else if (c == '.' && is(at[1], LETTER)) {
        const char *end = skip(at + 1, LETTER | DIGIT);
        while (end[0] == ':' && end[1] == ':') end = skip(end + 2, LETTER | DIGIT);
        set_token(p, TOKEN_DOTTED, at, end);
    } else if (c == '"') {
        set_token(p, TOKEN_STRING, at, end_of_string(p, at));
    } else if (c > ' ' && c < 0x7f) {
        int kind = operator_kind(at);
        set_token(p, kind, at, at + (kind == c ? 1 : 2));
    } else if (offset_of(p, at) == p->module->source->size) {
        set_token(p, TOKEN_END, at, at);
    } else {
        refuse_byte(p, at);
    }
}

void zli_lex_next(parser *p) {
    const char *at = skip(p->token.at + p->token.length, SPACE);
    if (!lex_common(p, at)) lex_rest(p, at);
}

void zli_lex_modifiers(parser *p) {
    const char *end = p->token.at + p->token.length;
    if (*end == '.') set_token(p, TOKEN_NAME, p->token.at, skip(end, LETTER | DIGIT | JOINER));
}

bool zli_lex_is_name(const char *text, bool is_mnemonic) {
    if (!is(*text, LETTER) && !(*text == '%' && is(text[1], LETTER | DIGIT))) return false;
    const char *end = skip(text + 1, LETTER | DIGIT);
    return !*(is_mnemonic && *end == '.' ? skip(end, LETTER | DIGIT | JOINER) : end);
}

static void copy_token(const parser *p, zli_text *text) {
    if (p->kind != TOKEN_STRING) zli_text_append(text, p->token.at, p->token.length);
    for (size_t i = 0; p->kind == TOKEN_STRING && i < p->token.length; i++) {
        unsigned char c = (unsigned char)p->token.at[i];
        if (c & 0x80)
            zli_text_format(text, "\\%03o", c);
        else
            zli_text_append(text, &c, 1);
    }
}

void zli_lex_copy(parser *p, const char *first, zli_text *text) {
    zli_span current = p->token;
    int kind = p->kind;
    p->token = (zli_span){first, 0};
    zli_lex_next(p);
    for (const char *end = p->token.at; p->token.at < current.at; zli_lex_next(p)) {
        size_t gap = (size_t)(p->token.at - end);
        if (gap) zli_text_add(text, memchr(end, '\n', gap) ? "\n" : " ");
        copy_token(p, text);
        end = p->token.at + p->token.length;
    }
    p->token = current;
    p->kind = kind;
}

const char *zli_lex_keep(parser *p, const char *first) {
    zli_lex_copy(p, first, clear_scratch(p));
    return keep_text(p, scratch_span(p));
}

static bool is_octal(char c) { return c >= '0' && c <= '7'; }

// A backslash before anything else stands for itself, because compilers write Windows paths both ways.
void zli_lex_string(parser *p) {
    zli_span string = expect(p, TOKEN_STRING, "a string");
    for (const char *at = string.at + 1; at < string.at + string.length - 1; at++) {
        char c = *at;
        if (c == '\\' && (at[1] == '\\' || at[1] == '"')) {
            c = *++at;
        } else if (c == '\\' && is_octal(at[1]) && is_octal(at[2]) && is_octal(at[3])) {
            c = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
            at += 3;
        }
        zli_text_append(&p->scratch, &c, 1);
    }
}
