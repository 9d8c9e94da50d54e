#include "lower/import/tokens.h"

static bool is_word_part(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-' || c == '$';
}

static const char *pass(const char *at, const char *limit, const char *closer, uint32_t *line) {
    for (; at < limit && !(*at == *closer && zli_starts_with(at, closer)); at++) *line += *at == '\n';
    return at < limit ? at + strlen(closer) : at;
}

ir_token zli_next_ir_token(ir_token before) {
    const char *at = before.end, *limit = before.limit;
    uint32_t line = before.line;
    while (at < limit) {
        if (*at == ';')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = pass(at + 2, limit, "*/", &line);
        else if ((unsigned char)*at <= ' ')
            line += *at++ == '\n';
        else
            break;
    }
    if (at == limit) return (ir_token){at, at, line, limit};
    const char *end = at + (*at == '%' || *at == '@' || *at == '!' || *at == '#');
    if (*end == '"')
        end = pass(end + 1, limit, "\"", &line);
    else
        while (is_word_part(*end)) end++;
    return (ir_token){at, end + (end == at || *end == ':'), line, limit};
}
