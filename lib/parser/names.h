// The spellings of PTX's fixed names, and pieces of text that have no NUL after them.
#ifndef ZLI_NAMES_H
#define ZLI_NAMES_H

#include "parser/module.h"

#include <string.h>

typedef struct zli_span {
    const char *at;
    size_t length;
} zli_span;

static inline zli_span zli_span_of(const char *string) { return (zli_span){string, strlen(string)}; }
static inline zli_span zli_span_from(zli_span whole, size_t first) {
    return (zli_span){whole.at + first, whole.length - first};
}
static inline bool zli_span_is(zli_span span, const char *string) {
    for (size_t i = 0; i < span.length; i++)
        if (span.at[i] != string[i]) return false;
    return !string[span.length];
}
/// The number of a .file, as a key for a map.
static inline const void *file_key(uint32_t number) { return (const void *)((uintptr_t)number + 1); }
/// The arguments for "%.*s". A name can be megabytes long, and a message should not be.
#define SPAN(span) (int)((span).length < 200 ? (span).length : 200), (span).at

typedef struct zli_special_facts {
    const char *prefix, *suffix; // A family's members have their number between these.
    uint8_t type, count;
    bool is_vector;
} zli_special_facts;

extern const zli_special_facts zli_special_registers[SPECIAL_COUNT];
extern const char *const zli_space_spellings[SPACE_COUNT];
extern const char *const zli_linkage_spellings[LINK_EXTERN + 1]; // With the dot.
extern const char *const zli_target_option_spellings[3];         // For each bit of zli_target_option.

// These take a word without its dot, and give TYPE_NONE, SPACE_GENERIC or MOD_NONE if it is not one.
zli_type zli_type_spelled(zli_span word);
zli_space zli_space_spelled(zli_span word); // It ignores what follows ::.
zli_modifier zli_modifier_spelled(zli_span word);
/// False if the word is not mMnN or mMnNkK.
bool zli_shape_spelled(zli_span word, zli_matrix_shape *shape);
/// SPECIAL_COUNT if there is none. `number` gets the 3 of %envreg3.
zli_special zli_special_spelled(zli_span name, uint32_t *number);
/// "" if it has none.
const char *zli_operand_name(const zl_module *module, const zli_function *function,
                             const zli_operand *operand);
/// What follows an operand's name: ".x", the "3" of %envreg3, ".b10" or "".
void zli_spell_selector(const zli_operand *operand, char spelled[8]);
/// The type of a class and a width that has one lane, or TYPE_NONE.
zli_type zli_type_sized(zli_type_class kind, unsigned bits);

/// Appends a string in quotes, with what is not printable ASCII in octal.
void zli_add_quoted(zli_text *text, const char *string);
/// What follows the architecture in .target, such as "texmode_independent, debug".
void zli_spell_target_options(const struct zl_module *module, char spelled[80]);

/// Adds `name` to `taken` and returns it, or a copy with a suffix if it is there. NULL when memory is out.
const char *zli_claim_name(zli_map *taken, zli_arena *arena, const char *name);

#endif
