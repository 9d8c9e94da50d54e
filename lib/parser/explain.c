// Saying why a mnemonic fits no row of the instruction table, by the row that it comes nearest to.
#include "parser/table.h"

#include "support/suggest.h"
#include "zl/parse.h"

#include <limits.h>

static void add_choices(zli_text *text, zli_span choices) {
    zli_choices walk = {.rest = choices};
    zli_span word;
    for (bool first = true; zli_choices_next(&walk, &word); first = false) {
        bool last = !walk.rest.length && !walk.set.length;
        zli_text_format(text, "%s.%.*s", first ? "" : last ? " or " : ", ", SPAN(word));
    }
}

// The choices that a row has anywhere, in the order written. Its letters come too, and match nothing.
static bool row_mentions(const zli_row *row, zli_span word, bool is_type) {
    const char *at = is_type ? row->types : row->pattern + strcspn(row->pattern, ".{");
    while (*(at += strspn(at, ".{}; "))) {
        zli_span choices = {at, strcspn(at, ".{};")};
        if (zli_choices_hold(choices, word)) return true;
        at += choices.length;
    }
    return false;
}

static bool opcode_mentions(zli_span opcode, zli_span word, bool is_type) {
    for (size_t i = zli_row_next(opcode, 0); i < zli_row_count; i = zli_row_next(opcode, i + 1))
        if (row_mentions(&zli_rows[i], word, is_type) || row_mentions(&zli_rows[i], word, false)) return true;
    return false;
}

static void suggest_types(zli_span opcode, zli_text *hint) {
    zli_text types = {0};
    for (zli_type type = TYPE_NONE + 1; type < TYPE_COUNT; type++)
        if (opcode_mentions(opcode, zli_span_of(zli_types[type].name), true))
            zli_text_format(&types, "%s%s", types.size ? " " : "", zli_types[type].name);
    if (types.size) zli_text_add(hint, "use ");
    add_choices(hint, (zli_span){zli_text_string(&types), types.size});
    hint->failed |= types.failed;
    zli_text_free(&types);
}

static zli_fit nearest_fit(const zli_words *words) {
    zli_fit best = {0}, fit;
    unsigned least = UINT_MAX;
    for (size_t i = zli_row_next(words->opcode, 0); i < zli_row_count;
         i = zli_row_next(words->opcode, i + 1)) {
        if (strchr(zli_rows[i].pattern, '*')) continue;
        zli_row_fits(&zli_rows[i], words, true, &fit);
        unsigned cost = fit.misses + words->count - (unsigned)__builtin_popcount(fit.taken);
        if (cost < least) least = cost, best = fit;
    }
    return best;
}

static void add_taken(zli_text *text, const zli_words *words, uint32_t taken) {
    zli_text_format(text, "%.*s", SPAN(words->opcode));
    for (unsigned i = 0; i < words->count; i++)
        if (taken >> i & 1) zli_text_format(text, ".%.*s", SPAN(words->words[i]));
}

static const char *explain_nearest(const zli_words *words, zli_text *message, zli_text *hint) {
    zli_fit fit = nearest_fit(words);
    unsigned extra = (unsigned)__builtin_ctz(~fit.taken);
    add_taken(message, words, fit.taken);
    if (extra < words->count) {
        zli_text_format(message, " does not take .%.*s", SPAN(words->words[extra]));
        zli_text_add(hint, fit.misses ? "use " : "leave it out");
        if (fit.misses) add_choices(hint, fit.missing);
        return words->words[extra].at - 1;
    }
    zli_text_add(message, " needs ");
    if (fit.misses)
        add_choices(message, fit.missing);
    else
        zli_text_add(message, "more modifiers");
    return words->opcode.at;
}

const char *zli_words_explain(const zli_words *words, zli_text *message, zli_text *hint) {
    if (zli_row_next(words->opcode, 0) == zli_row_count) {
        zli_text_format(message, "unknown instruction %.*s", SPAN(words->opcode));
        zli_suggestion nearest = {.wanted = words->opcode.at, .wanted_length = words->opcode.length};
        for (size_t i = 0; zl_opcode_enumerate(i); i++) zli_suggest(&nearest, zl_opcode_enumerate(i));
        if (nearest.names[0] && nearest.distances[0] <= 2)
            zli_text_format(hint, "did you mean %s?", nearest.names[0]);
        return words->opcode.at;
    }
    for (unsigned i = 0; i < words->count; i++) {
        zli_span word = words->words[i];
        if (opcode_mentions(words->opcode, word, words->types[i])) continue;
        zli_text_format(message, "%.*s does not take the %s .%.*s", SPAN(words->opcode),
                        words->types[i] ? "type" : "modifier", SPAN(word));
        if (words->types[i]) suggest_types(words->opcode, hint);
        return word.at - 1;
    }
    return explain_nearest(words, message, hint);
}
