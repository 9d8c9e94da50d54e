/* Reads one conversion of a printf format. Saved kernels hold a copy of this, by which they lay out their
 * records, so it must never come to see other arguments in a format. */
#ifndef ZLI_CONVERSION_H
#define ZLI_CONVERSION_H

#include <stdbool.h>
#include <stdint.h>

enum { ZLI_ABSENT = -1, ZLI_STAR = -2, ZLI_WIDEST_FIELD = 1 << 20 };

typedef enum zli_argument_kind {
    ZLI_ARGUMENT_NONE, // %%, or a conversion that CUDA does not know, which is printed as it stands.
    ZLI_ARGUMENT_INT,
    ZLI_ARGUMENT_LONG,
    ZLI_ARGUMENT_DOUBLE,
    ZLI_ARGUMENT_POINTER,
    ZLI_ARGUMENT_STRING,
} zli_argument_kind;

typedef struct zli_conversion {
    const char *flags_end, *end;
    int32_t width, precision; // Or ZLI_ABSENT, or ZLI_STAR.
    uint32_t halvings;        // 1 for h, 2 for hh.
    zli_argument_kind argument;
    char letter;
} zli_conversion;

static inline bool zli_is_one_of(char letter, const char *set) {
    for (; *set; set++)
        if (*set == letter) return true;
    return false;
}

static inline const char *zli_read_field(const char *at, int32_t *value) {
    if (*at == '*') {
        *value = ZLI_STAR;
        return at + 1;
    }
    for (; *at >= '0' && *at <= '9'; at++) {
        *value = (*value < 0 ? 0 : *value) * 10 + (*at - '0');
        if (*value > ZLI_WIDEST_FIELD) *value = ZLI_WIDEST_FIELD;
    }
    return at;
}

static inline zli_argument_kind zli_argument_of(char letter, bool wide) {
    if (zli_is_one_of(letter, "diouxX")) return wide ? ZLI_ARGUMENT_LONG : ZLI_ARGUMENT_INT;
    if (zli_is_one_of(letter, "feEgGaAF")) return ZLI_ARGUMENT_DOUBLE;
    if (letter == 'c') return ZLI_ARGUMENT_INT;
    if (letter == 'p' || letter == 'n') return ZLI_ARGUMENT_POINTER;
    return letter == 's' ? ZLI_ARGUMENT_STRING : ZLI_ARGUMENT_NONE;
}

/// `at` follows the %.
static inline zli_conversion zli_read_conversion(const char *at) {
    zli_conversion read = {.width = ZLI_ABSENT, .precision = ZLI_ABSENT};
    while (zli_is_one_of(*at, "#0- +")) at++;
    read.flags_end = at;
    at = zli_read_field(at, &read.width);
    if (*at == '.') {
        read.precision = 0;
        at = zli_read_field(at + 1, &read.precision);
    }
    bool wide = false;
    for (; zli_is_one_of(*at, "hlLzjt"); at++) {
        wide |= *at != 'h';
        read.halvings += *at == 'h';
    }
    read.letter = *at;
    read.argument = zli_argument_of(*at, wide);
    read.end = at + (*at != 0);
    return read;
}

#endif
