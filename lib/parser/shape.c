// Decoding the operands column of a row of the instruction table.
#include "parser/table.h"

#include "support/memory.h"

static zli_span cut_word(const char **at) {
    zli_span word = {*at, strcspn(*at, ":,|{}] ")};
    *at += word.length;
    return word;
}

static bool read_role(zli_span word, zli_shape *shape) {
    static const char *const roles[ROLE_COUNT] = {"d", "p", "q", "a",       "b",
                                                  "c", "e", "f", "members", "ignored"};
    while (shape->role < ROLE_COUNT && !zli_span_is(word, roles[shape->role])) shape->role++;
    if (shape->role == ROLE_MEMBERS) shape->type = TYPE_U32;
    return shape->role < ROLE_COUNT;
}

static uint32_t flag_spelled(zli_span word) {
    static const struct {
        const char *name;
        uint32_t flag;
    } flags[] = {
        {"wider", SHAPE_WIDER},     {"vector", SHAPE_VECTOR},   {"parts", SHAPE_PARTS},
        {"list", SHAPE_LIST},       {"sink", SHAPE_SINK},       {"special", SHAPE_SPECIAL},
        {"symbol", SHAPE_SYMBOL},   {"or_pred", SHAPE_OR_PRED}, {"constant", SHAPE_CONSTANT},
        {"part", SHAPE_PART},       {"halves", SHAPE_HALVES},   {"bytes", SHAPE_BYTES},
        {"label", SHAPE_LABEL},     {"targets", SHAPE_TARGETS}, {"call", SHAPE_CALL},
        {"pointer", SHAPE_POINTER},
    };
    for (size_t i = 0; i < ZLI_COUNT(flags); i++)
        if (zli_span_is(word, flags[i].name)) return flags[i].flag;
    return 0;
}

static bool read_property(const char **at, const zli_fit *fit, zli_shape *shape) {
    if (**at == '=' || **at == '<') {
        shape->bound = *at;
        if (**at == '=') shape->flags |= SHAPE_CONSTANT;
        *at += 1 + strspn(*at + 1, "0123456789|");
        return true;
    }
    zli_span word = cut_word(at);
    uint32_t flag = flag_spelled(word);
    shape->flags |= flag;
    if (flag) return true;
    const zli_type_facts *narrow = &zli_types[fit->letters[0]];
    if (shape->flags & SHAPE_ADDRESS)
        shape->type = zli_space_spelled(word);
    else if (zli_span_is(word, "2T"))
        shape->type = zli_type_sized(narrow->kind, narrow->bits * 2);
    else if (word.length == 1 && *word.at >= 'T' && *word.at <= 'W')
        shape->type = fit->letters[*word.at - 'T'];
    else
        shape->type = zli_type_spelled(word);
    return shape->type != TYPE_NONE;
}

static bool has_any(const zli_words *words, zli_span choices) {
    for (unsigned i = 0; i < words->count; i++)
        if (zli_choices_hold(choices, words->words[i])) return true;
    return false;
}

static bool skip(const char **at, const char *text) {
    size_t length = strlen(text);
    if (strncmp(*at, text, length) != 0) return false;
    *at += length;
    return true;
}

static bool read_operand(const char **at, zli_form *form, const zli_words *words, const zli_fit *fit) {
    zli_shape shape = {.type = fit->letters[0] ? fit->letters[0] : form->mnemonic.types[0]};
    if (skip(at, "{")) shape.flags |= SHAPE_OPTIONAL;
    if (skip(at, "|")) shape.flags |= SHAPE_SECOND | SHAPE_SINK;
    skip(at, ", ");
    if (skip(at, "-")) shape.flags |= SHAPE_MINUS;
    if (skip(at, "[")) shape.flags |= SHAPE_ADDRESS, shape.type = form->mnemonic.space;
    if (!read_role(cut_word(at), &shape)) return false;
    while (skip(at, ":"))
        if (!read_property(at, fit, &shape)) return false;
    skip(at, "]");
    bool is_present = true;
    if (skip(at, " if ")) {
        is_present = has_any(words, cut_word(at));
        shape.flags &= ~(uint32_t)SHAPE_OPTIONAL;
    }
    skip(at, "}");
    if (!is_present) return true;
    if (form->shape_count == MAX_SHAPES) return false;
    form->shapes[form->shape_count++] = shape;
    form->most += !(shape.flags & SHAPE_SECOND);
    form->fewest += !(shape.flags & (SHAPE_SECOND | SHAPE_OPTIONAL));
    return true;
}

bool zli_form_shape(zli_form *form, const zli_words *words, const zli_fit *fit) {
    const char *at = zli_rows[form->mnemonic.form].operands;
    form->shape_count = form->fewest = form->most = 0;
    form->is_unchecked = skip(&at, "*");
    if (form->is_unchecked) form->most = MAX_OPERANDS;
    while (*at)
        if (!read_operand(&at, form, words, fit)) return false;
    return true;
}
