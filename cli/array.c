// Reads, generates and prints typed numbers.
#include "array.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_WHOLE = 32, SHOWN_AT_EACH_END = 4, LARGEST_DIGITS = 17, NUMBER_BYTES = 32 };

static const element_type types[] = {
    {"u8", 'u', 1},  {"s8", 'i', 1},  {"u16", 'u', 2}, {"s16", 'i', 2},  {"u32", 'u', 4}, {"s32", 'i', 4},
    {"u64", 'u', 8}, {"s64", 'i', 8}, {"f16", 'f', 2}, {"bf16", 'b', 2}, {"f32", 'f', 4}, {"f64", 'f', 8},
};

const element_type *find_type(const char *name, size_t length) {
    for (const element_type *type = types; type < types + COUNT(types); type++)
        if (strlen(type->name) == length && !memcmp(type->name + 1, name + 1, length - 1) &&
            (name[0] == type->name[0] || (name[0] == 'i' && type->kind == 'i')))
            return type;
    return NULL;
}

const element_type *find_type_of_kind(char kind, uint32_t bytes) {
    for (const element_type *type = types; type < types + COUNT(types); type++)
        if (type->kind == kind && type->bytes == bytes) return type;
    return NULL;
}

static bool is_real(const element_type *type) { return type->kind == 'f' || type->kind == 'b'; }

// The 16-bit formats differ only in where the exponent ends.
static int fraction_bits(const element_type *type) { return type->kind == 'b' ? 7 : 10; }
static int least_exponent(const element_type *type) { return type->kind == 'b' ? -126 : -14; }
static unsigned infinity_bits(const element_type *type) { return 0x8000 - (1U << fraction_bits(type)); }

static uint16_t narrow(double value, const element_type *type) {
    if (isnan(value)) return 0x7fff;
    int exponent = (int)fmin(fmax(logb(value), least_exponent(type)), 1024);
    double bits = nearbyint(ldexp(fabs(value), fraction_bits(type) - exponent)) +
                  ldexp(exponent - least_exponent(type), fraction_bits(type));
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (unsigned)fmin(bits, infinity_bits(type)));
}

static double widen(uint16_t bits, const element_type *type) {
    unsigned magnitude = bits & 0x7fffU;
    if (magnitude > infinity_bits(type)) return NAN;
    int step = (int)(magnitude >> fraction_bits(type));
    step -= step > 0; // Denormals share the exponent of the smallest normal numbers.
    double value = ldexp(magnitude - ((unsigned)step << fraction_bits(type)),
                         step + least_exponent(type) - fraction_bits(type));
    return (bits >> 15 ? -1 : 1) * (magnitude == infinity_bits(type) ? INFINITY : value);
}

static void store_real(double value, const element_type *type, void *to) {
    if (type->bytes == 8) memcpy(to, &value, 8);
    if (type->bytes == 4) memcpy(to, &(float){(float)value}, 4);
    if (type->bytes == 2) memcpy(to, &(uint16_t){narrow(value, type)}, 2);
}

static double load_real(const void *from, const element_type *type) {
    union {
        double wide;
        float single;
        uint16_t half;
    } value = {0};
    memcpy(&value, from, type->bytes);
    return type->bytes == 8 ? value.wide : type->bytes == 4 ? value.single : widen(value.half, type);
}

static bool read_real(const char *where, const char *text, const element_type *type, void *to) {
    char *end;
    errno = 0;
    double value = type->bytes == 4 ? strtof(text, &end) : strtod(text, &end); // strtof rounds only once.
    bool overflowed = errno == ERANGE && isinf(value);
    if (end == text || (*end && strcmp(end, "f"))) return fail("%s: \"%s\" is not a number", where, text);
    store_real(value, type, to);
    if (!overflowed && (isinf(value) || !isinf(load_real(to, type)))) return true;
    return fail("%s: %s is too large for %s", where, text, type->name);
}

bool read_element(const char *where, const char *text, const element_type *type, bool any_sign, void *to) {
    if (is_real(type)) return read_real(where, text, type, to);
    bool negative = text[0] == '-';
    const char *digits = text + (negative || text[0] == '+');
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);
    if (!isdigit((unsigned char)*digits) || *end)
        return fail("%s: %s takes a whole number, not \"%s\"", where, type->name, text);
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * type->bytes);
    uint64_t highest = type->kind == 'u' || any_sign ? all_ones : all_ones / 2;
    uint64_t lowest = type->kind == 'i' || any_sign ? all_ones / 2 + 1 : 0;
    if (errno || magnitude > (negative ? lowest : highest))
        return fail("%s: %s does not fit %s, which holds %s%" PRIu64 " to %" PRIu64, where, text, type->name,
                    lowest ? "-" : "", lowest, highest);
    memcpy(to, &(uint64_t){negative ? 0 - magnitude : magnitude}, type->bytes);
    return true;
}

bool array_allocate(const char *where, array *values) {
    size_t bytes = values->type->bytes;
    for (size_t i = 0; i < values->rank; i++)
        if (__builtin_mul_overflow(bytes, values->shape[i], &bytes) || bytes > LARGEST_ARRAY_BYTES)
            return fail("%s: the array is larger than the limit of %" PRIu64 " GiB", where,
                        LARGEST_ARRAY_BYTES >> 30);
    values->count = bytes / values->type->bytes;
    values->data = calloc(bytes ? bytes : 1, 1);
    return values->data || fail("%s: there is no memory for the array's %zu bytes", where, bytes);
}

// SplitMix64, so that a seed gives the same values on every machine.
static uint64_t next_random(uint64_t *state) {
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ (mixed >> 31);
}

static bool holds_indices(const array *values) {
    const element_type *type = values->type;
    uint64_t last = values->count ? values->count - 1 : 0;
    if (!is_real(type)) return last <= UINT64_MAX >> (64 - 8 * type->bytes + (type->kind == 'i'));
    unsigned char stored[sizeof(double)];
    store_real((double)last, type, stored);
    return !isinf(load_real(stored, type));
}

static void fill_by_rule(array *values, bool random, uint64_t seed) {
    const element_type *type = values->type;
    int precision = type->bytes == 8 ? 53 : type->bytes == 4 ? 24 : fraction_bits(type) + 1;
    for (size_t i = 0; i < values->count; i++) {
        uint64_t bits = random ? next_random(&seed) : i;
        unsigned char *to = values->data + i * type->bytes;
        if (is_real(type))
            store_real(random ? ldexp((double)(bits >> (64 - precision)), -precision) : (double)i, type, to);
        else
            memcpy(to, &bits, type->bytes);
    }
}

static bool fill_by_list(const char *where, const char *list, array *values) {
    char *copy = format_text("%s", list), *rest = copy;
    size_t given = 0, bytes = values->type->bytes;
    bool ok = true;
    for (const char *text; ok && (text = strsep(&rest, ",")); given++)
        ok = given < values->count
                 ? read_element(where, text, values->type, false, values->data + given * bytes)
                 : fail("%s: there are more values than the array's %zu", where, values->count);
    for (size_t i = given * bytes; ok && i < array_bytes(values); i++)
        values->data[i] = values->data[i - given * bytes];
    free(copy);
    return ok;
}

// Gives what follows the shape, or NULL.
static const char *read_shape(const char *text, array *values) {
    for (; values->rank < MAX_RANK && isdigit((unsigned char)*text); text++) {
        char *end;
        values->shape[values->rank++] = strtoull(text, &end, 10);
        text = end;
        if (*text != 'x') return *text && *text != ':' ? NULL : text;
    }
    return NULL;
}

bool array_generate(const char *where, const char *description, uint64_t seed, array *values) {
    size_t type_length = strcspn(description, ":");
    *values = (array){.type = find_type(description, type_length)};
    if (!values->type) {
        fail("%s: \"%.*s\" is not a type", where, (int)type_length, description);
        return hint("the types are u8 s8 u16 s16 u32 s32 u64 s64 f16 bf16 f32 f64");
    }
    const char *fill = description[type_length] ? read_shape(description + type_length + 1, values) : NULL;
    if (!fill) {
        fail("%s: \"%s\" has no valid shape", where, description);
        return hint("write TYPE:SHAPE[:FILL], as in f32:1000 or u8:480x640:random");
    }
    if (!array_allocate(where, values)) return false;
    if (!*fill++ || !strcmp(fill, "zeros")) return true;
    if (!strcmp(fill, "iota") && !holds_indices(values))
        return fail("%s: iota reaches %zu, which does not fit %s", where, values->count - 1,
                    values->type->name);
    if (strcmp(fill, "iota") && strcmp(fill, "random"))
        return fill_by_list(where, strcmp(fill, "ones") ? fill : "1", values) ||
               hint("a fill is zeros, ones, iota, random, or values such as 1,2,3");
    fill_by_rule(values, !strcmp(fill, "random"), seed);
    return true;
}

// The fewest digits that read back as the same value.
static void print_real(const void *from, const element_type *type) {
    double value = load_real(from, type);
    char text[NUMBER_BYTES];
    snprintf(text, sizeof text, "%.0f", fabs(value) < 1e15 ? value : 0);
    bool exact = fabs(value) < 1e15 && value == trunc(value);
    for (int digits = 1; !exact && digits <= LARGEST_DIGITS; digits++) {
        unsigned char again[sizeof value];
        snprintf(text, sizeof text, "%.*g", digits, value);
        store_real(strtod(text, NULL), type, again);
        exact = !memcmp(again, from, type->bytes);
    }
    fputs(isnan(value) ? "nan" : text, stdout);
}

static void print_element(const array *values, size_t index) {
    const element_type *type = values->type;
    const unsigned char *from = values->data + index * type->bytes;
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * type->bytes - 1);
    memcpy(&bits, from, type->bytes);
    if (is_real(type)) print_real(from, type);
    if (type->kind == 'u') printf("%" PRIu64, bits);
    if (type->kind == 'i') printf("%" PRId64, (int64_t)((bits ^ sign) - sign));
}

// Steps through `count` items. In a long run it jumps over the middle, and prints `gap` in its place.
static size_t next_shown(size_t index, size_t count, bool whole, const char *gap) {
    if (whole || count <= SHOWN_WHOLE || index + 1 != SHOWN_AT_EACH_END) return index + 1;
    fputs(gap, stdout);
    return count - SHOWN_AT_EACH_END;
}

void array_print(const char *name, const array *values, bool whole) {
    printf("%s (%s", name, values->type->name);
    for (size_t i = 0; i < values->rank; i++) printf("%c%zu", i ? 'x' : ':', values->shape[i]);
    fputs(") =", stdout);
    size_t columns = values->rank ? values->shape[values->rank - 1] : 1;
    size_t rows = columns ? values->count / columns : 0;
    for (size_t row = 0; row < rows; row = next_shown(row, rows, whole, "\n  ...")) {
        if (values->rank > 1) fputs("\n ", stdout);
        for (size_t column = 0; column < columns; column = next_shown(column, columns, whole, " ...")) {
            putchar(' ');
            print_element(values, row * columns + column);
        }
    }
    putchar('\n');
}
