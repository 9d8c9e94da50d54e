// Cuts IR text into tokens, whether it is valid or not. The text has a NUL after it.
#ifndef ZLI_IMPORT_TOKENS_H
#define ZLI_IMPORT_TOKENS_H

#include "support/text.h"

typedef struct ir_token {
    const char *at, *end; // Empty at the end of the text. A label has its colon, and a name its sigil.
    uint32_t line;
    const char *limit; // Of the text.
} ir_token;

ir_token zli_next_ir_token(ir_token before);
static inline ir_token token_first(const char *text, size_t size) {
    return zli_next_ir_token((ir_token){text, text, 1, text + size});
}

static inline bool token_is(ir_token each, const char *word) {
    return *each.at == *word && (size_t)(each.end - each.at) == strlen(word) &&
           zli_starts_with(each.at, word);
}
static inline bool token_is_listed(ir_token each, const char *const *words) {
    for (; *words; words++)
        if (token_is(each, *words)) return true;
    return false;
}
#define TOKEN_IS_ONE_OF(each, ...) token_is_listed(each, (const char *const[]){__VA_ARGS__, NULL})

/// 1 for a bracket that opens, and -1 for one that closes.
static inline int token_nesting(ir_token each) {
    char c = *each.at;
    return (c == '(' || c == '[' || c == '{' || c == '<') - (c == ')' || c == ']' || c == '}' || c == '>');
}

#endif
