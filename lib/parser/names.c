// Finding PTX's fixed names by their spellings, and making the program's own names unique.
#include "parser/names.h"

#include "support/memory.h"

#include <stdio.h>

const zli_special_facts zli_special_registers[SPECIAL_COUNT] = {
#define IS_VECTOR true
#define IS_SCALAR false
#define SPECIAL(name, prefix, type, shape, count, suffix) {prefix, suffix, TYPE_##type, count, IS_##shape},
#include "parser/specials.def"
#undef SPECIAL
};

const char *const zli_space_spellings[SPACE_COUNT] = {
    [SPACE_GENERIC] = "generic", [SPACE_GLOBAL] = "global", [SPACE_SHARED] = "shared",
    [SPACE_CONST] = "const",     [SPACE_LOCAL] = "local",   [SPACE_PARAM] = "param",
    [SPACE_REG] = "reg",
};

const char *const zli_linkage_spellings[LINK_EXTERN + 1] = {"", ".visible", ".weak", ".common", ".extern"};

const char *const zli_target_option_spellings[3] = {"texmode_unified", "debug", "map_f64_to_f32"};

zli_type zli_type_spelled(zli_span word) {
    for (zli_type type = TYPE_NONE + 1; type < TYPE_COUNT; type++)
        if (zli_span_is(word, zli_types[type].name)) return type;
    return TYPE_NONE;
}

zli_space zli_space_spelled(zli_span word) {
    const char *colon = memchr(word.at, ':', word.length);
    if (colon) word.length = (size_t)(colon - word.at);
    for (zli_space space = SPACE_GENERIC + 1; space < SPACE_COUNT; space++)
        if (zli_span_is(word, zli_space_spellings[space])) return space;
    return SPACE_GENERIC;
}

zli_modifier zli_modifier_spelled(zli_span word) {
    static const char *const spellings[MOD_COUNT][2] = {
#define MODIFIER(name, ...) [MOD_##name] = {__VA_ARGS__},
#include "parser/modifiers.def"
#undef MODIFIER
    };
    // The names are the spellings in capitals, and are sorted, so the search can start at the right letter.
    zli_modifier low = MOD_NONE + 1, high = MOD_COUNT;
    while (low < high) {
        zli_modifier middle = (low + high) / 2;
        if ((*spellings[middle][0] | 0x20) < (*word.at | 0x20))
            low = middle + 1;
        else
            high = middle;
    }
    for (zli_modifier modifier = low; modifier < MOD_COUNT; modifier++) {
        const char *const *both = spellings[modifier];
        if (zli_span_is(word, both[0]) || (both[1] && zli_span_is(word, both[1]))) return modifier;
    }
    return MOD_NONE;
}

// Takes the letter and a number of up to four digits, with no leading zero. Gives 0 if they are not there.
static unsigned take_extent(zli_span *word, char letter) {
    if (word->length < 2 || word->at[0] != letter || word->at[1] == '0') return 0;
    unsigned number = 0;
    size_t end = 1;
    for (; end < zli_min(word->length, 5) && word->at[end] >= '0' && word->at[end] <= '9'; end++)
        number = number * 10 + (unsigned)(word->at[end] - '0');
    if (number) *word = zli_span_from(*word, end);
    return number;
}

bool zli_shape_spelled(zli_span word, zli_matrix_shape *shape) {
    unsigned m = take_extent(&word, 'm');
    unsigned n = take_extent(&word, 'n');
    unsigned k = take_extent(&word, 'k');
    if (!m || !n || word.length) return false;
    *shape = (zli_matrix_shape){m, n, k};
    return true;
}

static bool is_member(zli_span name, const zli_special_facts *family, uint32_t *number) {
    size_t first = strlen(family->prefix), end = first;
    if (name.length <= first || memcmp(name.at, family->prefix, first) != 0) return false;
    for (*number = 0; end < name.length && end < first + 2 && name.at[end] >= '0' && name.at[end] <= '9';
         end++)
        *number = *number * 10 + (uint32_t)(name.at[end] - '0');
    return end > first && *number < family->count && zli_span_is(zli_span_from(name, end), family->suffix);
}

zli_special zli_special_spelled(zli_span name, uint32_t *number) {
    for (zli_special special = 0; special < SPECIAL_COUNT; special++) {
        const zli_special_facts *facts = &zli_special_registers[special];
        *number = 0;
        if (facts->count ? is_member(name, facts, number) : zli_span_is(name, facts->prefix)) return special;
    }
    return SPECIAL_COUNT;
}

void zli_spell_selector(const zli_operand *operand, char spelled[8]) {
    unsigned selector = operand->selector;
    *spelled = 0;
    if (operand->kind == OPERAND_SPECIAL) {
        const zli_special_facts *facts = &zli_special_registers[operand->index];
        if (facts->is_vector) snprintf(spelled, 8, ".%c", "xyz"[selector]);
        if (facts->count) snprintf(spelled, 8, "%u%s", (unsigned)operand->value % 100, facts->suffix);
    } else if (selector >> SELECTOR_COUNT_SHIFT) {
        unsigned width = selector & SELECTOR_HALVES ? 2 : 3;
        *spelled++ = '.';
        *spelled++ = selector & SELECTOR_HALVES ? 'h' : 'b';
        for (unsigned i = zli_min(selector >> SELECTOR_COUNT_SHIFT & 7, 4); i-- > 0;)
            *spelled++ = (char)('0' + (selector >> i * width & ((1U << width) - 1)));
        *spelled = 0;
    }
}

const char *zli_operand_name(const zl_module *module, const zli_function *function,
                             const zli_operand *operand) {
    switch (operand->kind) {
    case OPERAND_REGISTER: return function->registers[operand->index].name;
    case OPERAND_SPECIAL: return zli_special_registers[operand->index].prefix;
    case OPERAND_VARIABLE: return module->variables[operand->index].name;
    case OPERAND_LOCAL: return function->variables[operand->index].name;
    case OPERAND_FUNCTION: return module->functions[operand->index].name;
    case OPERAND_LABEL: return function->labels[operand->index].name;
    default: return "";
    }
}

zli_type zli_type_sized(zli_type_class kind, unsigned bits) {
    for (zli_type type = TYPE_NONE + 1; type < TYPE_COUNT; type++)
        if (zli_types[type].kind == kind && zli_types[type].bits == bits && zli_types[type].lanes == 1)
            return type;
    return TYPE_NONE;
}

void zli_add_quoted(zli_text *text, const char *string) {
    zli_text_add(text, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at >= 0x7f || *at == '"')
            zli_text_format(text, "\\%03o", *at);
        else if (*at == '\\')
            zli_text_add(text, "\\\\");
        else
            zli_text_append(text, at, 1);
    }
    zli_text_add(text, "\"");
}

void zli_spell_target_options(const struct zl_module *module, char spelled[80]) {
    int length = snprintf(spelled, 80, "%s", module->has_independent_textures ? "texmode_independent" : "");
    for (size_t i = 0; i < ZLI_COUNT(zli_target_option_spellings); i++)
        if (module->target_options >> i & 1)
            length += snprintf(spelled + length, (size_t)(80 - length), "%s%s", length ? ", " : "",
                               zli_target_option_spellings[i]);
}

// The value under a name is the last suffix that was tried for it, so that many clashes take linear time.
const char *zli_claim_name(zli_map *taken, zli_arena *arena, const char *name) {
    size_t length = strlen(name);
    uintptr_t *suffix = zli_map_find(taken, name, length);
    if (suffix) {
        size_t room = length + sizeof "_18446744073709551615";
        char *renamed = zli_arena_allocate(arena, room, 1);
        if (!renamed) return NULL;
        do {
            length = (size_t)snprintf(renamed, room, "%s_%zu", name, (size_t)++*suffix);
        } while (zli_map_find(taken, renamed, length));
        name = renamed;
    }
    return zli_map_put(taken, name, length, 0) ? name : NULL;
}
