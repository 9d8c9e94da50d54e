#include "support/symbol.h"

#include "support/suggest.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_MATCHES = 8, LONGEST_SPELLING_BYTES = 1 << 16 };

// The C++ ABI's demangler, which is plain C and needs nothing else of the C++ library.
// Its object has two names, which a plug-in that holds zl must not export.
__asm__(".hidden __gcclibcxx_demangle_callback, __cxa_demangle");
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
int __gcclibcxx_demangle_callback(const char *symbol, void (*take)(const char *, size_t, void *), void *user);

typedef struct demangling {
    zli_text text;
    jmp_buf too_long;
} demangling;

// A symbol can refer to its own parts, and so double in length every few bytes. This form of the demangler
// holds no memory, so it may be left by a jump.
static void take_piece(const char *piece, size_t length, void *user) {
    demangling *state = user;
    zli_text_append(&state->text, piece, length);
    if (state->text.failed || state->text.size > LONGEST_SPELLING_BYTES) longjmp(state->too_long, 1);
}

static __attribute__((noinline)) bool demangle(const char *symbol, demangling *state) {
    if (setjmp(state->too_long)) return false;
    return __gcclibcxx_demangle_callback(symbol, take_piece, state) == 0 && state->text.size;
}

// The length of the text without the brackets at its end, if it has any.
static size_t before_brackets(const char *text, size_t length, char open, char close) {
    if (!length || text[length - 1] != close) return length;
    for (size_t at = length, depth = 0; at-- > 0;) {
        depth += text[at] == close;
        if (text[at] == open && --depth == 0) return at;
    }
    return length;
}

static void erase(char *text, const char *part) {
    for (char *at = text; (at = strstr(at, part));)
        memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

// It is followed by the name, with $ and two hexadecimal digits for each byte that no identifier has.
static const char ESCAPED[] = "_$$";

void zli_symbol_escape(const char *name, size_t length, zli_text *symbol) {
    zli_text_add(symbol, ESCAPED);
    for (const unsigned char *at = (const unsigned char *)name; length--; at++) {
        bool is_plain = *at == '_' || (*at >= '0' && *at <= '9') || ((*at | 32) >= 'a' && (*at | 32) <= 'z');
        zli_text_format(symbol, is_plain ? "%c" : "$%02x", *at);
    }
}

static bool unescape(zli_arena *arena, const char *escaped, zli_spelling *made) {
    char *name = zli_arena_copy(arena, escaped, strlen(escaped)), *end = name;
    if (!name) return false;
    for (const char *at = escaped; *at; end++) {
        bool is_number = at[0] == '$' && at[1] && at[2];
        *end = is_number ? (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
        at += is_number ? 3 : 1;
    }
    *end = '\0';
    *made = (zli_spelling){name, strlen(name), strlen(name), strlen(name)};
    return true;
}

bool zli_symbol_spell(zli_arena *arena, const char *symbol, zli_spelling *made) {
    if (zli_starts_with(symbol, ESCAPED)) return unescape(arena, symbol + strlen(ESCAPED), made);
    size_t length = strlen(symbol);
    *made = (zli_spelling){symbol, length, length, length};
    demangling state = {0};
    if (strncmp(symbol, "_Z", 2) != 0 || !demangle(symbol, &state)) {
        free(state.text.data);
        return !state.text.failed;
    }
    char *text = state.text.data;
    erase(text, "(anonymous namespace)::");
    const char *start = strncmp(text, "void ", 5) == 0 ? text + 5 : text; // A template's result.
    made->whole = strlen(start);
    made->instance = before_brackets(start, made->whole, '(', ')');
    made->bare = before_brackets(start, made->instance, '<', '>');
    made->text = zli_arena_copy(arena, start, made->whole);
    free(text);
    return made->text;
}

const char *zli_symbol_source_name(zli_arena *arena, const char *symbol) {
    zli_spelling made;
    if (!zli_symbol_spell(arena, symbol, &made)) return NULL;
    return made.instance == made.whole ? made.text : zli_arena_copy(arena, made.text, made.instance);
}

const char *zli_symbol_next_item(zli_arena *arena, const char **list) {
    const char *start = *list + strspn(*list, " "), *end = start;
    for (size_t depth = 0; *end && (depth || !strchr(",)>", *end)); end++) {
        if (strchr("(<[{", *end)) depth++;
        if (strchr(")>]}", *end) && depth) depth--;
    }
    *list = end + (*end == ',');
    while (end > start && end[-1] == ' ') end--;
    return zli_arena_copy(arena, start, (size_t)(end - start));
}

static bool same_but_for_spaces(const char *name, const char *text, size_t length) {
    for (const char *end = text + length;; name++, text++) {
        name += strspn(name, " ");
        while (text < end && *text == ' ') text++;
        if (text == end || *name != *text) return text == end && !*name;
    }
}

static bool stands_for(const char *name, const zli_spelling *symbol) {
    if (strcmp(name, symbol->text) == 0) return true;
    if (strncmp(name, "::", 2) == 0) name += 2;
    return same_but_for_spaces(name, symbol->text, symbol->bare) ||
           same_but_for_spaces(name, symbol->text, symbol->instance) ||
           same_but_for_spaces(name, symbol->text, symbol->whole);
}

typedef struct search {
    zli_arena arena;
    zli_suggestion nearest;
    zli_text names; // Of the matches, or else of the nearest.
    size_t match_count, index;
} search;

static bool consider(search *found, const char *symbol, size_t index) {
    zli_spelling made;
    if (!zli_symbol_spell(&found->arena, symbol, &made)) return false;
    if (stands_for(found->nearest.wanted, &made)) {
        if (found->match_count < LISTED_MATCHES)
            zli_text_format(&found->names, "%s\"%.200s\"", found->match_count ? ", " : "", made.text);
        found->match_count++;
        found->index = index;
    }
    const char *name = zli_arena_copy(&found->arena, made.text, made.instance);
    if (name) zli_suggest(&found->nearest, name);
    return name;
}

static zl_status explain(const zli_symbols *symbols, search *found, zl_error **error) {
    const char *name = found->nearest.wanted;
    if (found->match_count)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_NOT_FOUND, "%.200s names %zu %ss", name, found->match_count,
                                 symbols->kind),
                        "choose one of %s%s", zli_text_string(&found->names),
                        found->match_count > LISTED_MATCHES ? ", ..." : "");
    zl_status status = zli_fail(error, ZL_ERROR_NOT_FOUND, "%s has no %s called \"%.200s\"", symbols->owner,
                                symbols->kind, name);
    zli_suggestion_add(&found->nearest, &found->names);
    const char *marking =
        strcmp(symbols->kind, "kernel") == 0 ? "; one is an .entry, or in LLVM IR a ptx_kernel" : "";
    if (!found->nearest.names[0])
        return zli_hint(error, status, "it has no %s at all%s", symbols->kind, marking);
    return zli_hint(error, status, "did you mean %s?", zli_text_string(&found->names));
}

zl_status zli_symbol_find(const zli_symbols *symbols, const char *name, size_t *index, zl_error **error) {
    search found = {.nearest = {.wanted = name, .wanted_length = strlen(name)}};
    zl_status status = ZL_OK;
    for (size_t i = 0; !status && i < symbols->count; i++) {
        const char *symbol = symbols->at(symbols->list, i);
        if (symbol && !consider(&found, symbol, i)) status = zli_out_of_memory(error);
    }
    if (!status && found.match_count != 1) status = explain(symbols, &found, error);
    *index = found.index;
    zli_text_free(&found.names);
    zli_arena_free(&found.arena);
    return status;
}
