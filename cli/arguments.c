// Gives each word of zl run its meaning, from the kernel's signature.
#include "arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char struct_prefix[] = "struct:", raw_prefix[] = "raw:";

typedef struct slot { // Where one word goes.
    const char *where;
    size_t position;
    unsigned char *to;
    const zl_parameter_info *typed; // What an array must suit, or NULL.
} slot;

static bool is_npy(const char *word) {
    const char *dot = strrchr(word, '.');
    return dot && (!strcasecmp(dot, ".npy") || !strcasecmp(dot, ".npz"));
}

static bool is_array(const char *word) { return strchr(word, ':') || is_npy(word); }

static bool load_array(const char *where, const char *description, uint64_t seed, buffer *into) {
    array *values = &into->values;
    if (!is_npy(description)) return array_generate(where, description, seed, values);
    into->path = format_text("%s", description);
    char *data;
    size_t size;
    bool ok = read_file(description, LARGEST_ARRAY_BYTES, &data, &size) &&
              npy_read(description, data, size, values);
    free(data);
    return ok;
}

// The length of the NAME in NAME=..., or 0. A path such as ./a=b.npy has none.
static size_t name_length(const char *word) {
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_' || word[length] == '$') length++;
    return word[length] == '=' ? length : 0;
}

static bool upload(const arguments *made, const buffer *from) {
    size_t bytes = array_bytes(&from->values);
    return !bytes || succeeds(zl_memory_copy(made->device, from->address, from->values.data, bytes, ERROR));
}

// The type of the numbers in a parameter or in what it points to, or NULL if C++ does not tell.
static const element_type *source_type(const zl_parameter_info *parameter) {
    static const char letters[] = {[ZL_ELEMENT_BOOL] = 'u',     [ZL_ELEMENT_SIGNED] = 'i',
                                   [ZL_ELEMENT_UNSIGNED] = 'u', [ZL_ELEMENT_FLOAT] = 'f',
                                   [ZL_ELEMENT_BFLOAT] = 'b',   [ZL_ELEMENT_COMPLEX] = 'f'};
    if ((size_t)parameter->element_kind >= COUNT(letters)) return NULL;
    return find_type_of_kind(letters[parameter->element_kind], parameter->scalar_bytes);
}

static bool check_type(slot place, const element_type *given) {
    zl_element_kind kind = given->kind == 'f'   ? ZL_ELEMENT_FLOAT
                           : given->kind == 'b' ? ZL_ELEMENT_BFLOAT
                           : given->kind == 'i' ? ZL_ELEMENT_SIGNED
                                                : ZL_ELEMENT_UNSIGNED;
    if (!place.typed || zl_parameter_takes(place.typed, kind, given->bytes, given->bytes)) return true;
    const element_type *wanted = source_type(place.typed);
    if (wanted)
        fail("%s takes %s, not %s", place.where, wanted->name, given->name);
    else
        fail("%s takes structs of %u bytes, which hold no %s", place.where, place.typed->element_bytes,
             given->name);
    return hint("give %s, converting a .npy file with NumPy's astype, or put raw: before the argument to "
                "reinterpret its bytes",
                wanted ? wanted->name : "the type of the fields");
}

static bool put_array(arguments *made, slot place, const char *word) {
    size_t length = name_length(word);
    buffer *added = &made->buffers[made->buffer_count++];
    added->position = place.position;
    added->name = length ? format_text("%.*s", (int)length, word) : format_text("arg%zu", place.position);
    bool ok = load_array(place.where, length ? word + length + 1 : word, made->buffer_count, added) &&
              check_type(place, added->values.type) &&
              succeeds(zl_memory_allocate(made->device, ZL_MEMORY_DEVICE, array_bytes(&added->values),
                                          &added->address, ERROR));
    if (ok && added->address)
        ok = succeeds(zl_memory_set_name(made->device, added->address, added->name, ERROR));
    memcpy(place.to, &added->address, sizeof added->address);
    return ok && upload(made, added);
}

// Splits a type off the end of a number, as in "2.5f32". In "0x1f32" those letters are digits.
static const element_type *split_suffix(char *word) {
    for (char *suffix = word + (*word != '\0'); *suffix; suffix++) {
        const element_type *type = find_type(suffix, strlen(suffix));
        if (!type || (isxdigit((unsigned char)*suffix) && strcasestr(word, "0x"))) continue;
        *suffix = '\0';
        return type;
    }
    return NULL;
}

static char *without_name(const char *word) {
    return format_text("%s", name_length(word) ? word + name_length(word) + 1 : word);
}

// Compilers declare both int and unsigned as .u32, and some declare floats as .b32, where the spelling
// decides.
static const element_type *type_for(const zl_parameter_info *parameter, const char *number) {
    const element_type *declared = find_type(parameter->type, strlen(parameter->type));
    if (declared && !parameter->is_array) return declared;
    bool real = !strcasestr(number, "0x") && strpbrk(number, ".eEnN");
    return parameter->is_array ? NULL : find_type_of_kind(real ? 'f' : 'u', parameter->bytes);
}

static bool put_number(slot place, const zl_parameter_info *parameter, const char *word) {
    char *number = without_name(word);
    const element_type *spelled = split_suffix(number),
                       *type = spelled ? spelled : type_for(parameter, number);
    bool ok = false;
    if (!type || type->bytes != parameter->bytes) {
        fail("%s has %u bytes, which \"%s\" does not fill", place.where, parameter->bytes, word);
        if (parameter->is_array) hint("write a struct as its fields, as in struct:7u32,2.5f32,f32:100");
    } else {
        ok = read_element(place.where, number, type, !spelled && type->kind == 'u', place.to);
        if (!ok && parameter->bytes == sizeof(void *))
            hint("an array is FILE.npy or TYPE:SHAPE[:FILL], as in f32:100");
    }
    free(number);
    return ok;
}

// A number for a parameter whose type in C++ is known. A suffix may repeat that type, but cannot change it.
static bool put_typed_number(slot place, const element_type *type, const char *word) {
    const zl_parameter_info *parameter = place.typed;
    char *number = without_name(word);
    const element_type *spelled = split_suffix(number);
    bool ok = parameter->is_pointer || !spelled || check_type(place, spelled);
    if (ok && spelled && parameter->is_pointer && spelled != type)
        ok = fail("%s is a pointer, and \"%s\" is no address", place.where, word);
    if (spelled && type->kind == 'b') type = spelled; // As an integer, it gives the bits of a bfloat16.
    ok = ok && read_element(place.where, number, type, false, place.to);
    if (!ok && parameter->is_pointer) hint("an array is FILE.npy or TYPE:SHAPE[:FILL], as in f32:100");
    if (ok && !parameter->is_pointer && parameter->element_kind == ZL_ELEMENT_BOOL && *place.to > 1)
        ok = fail("%s takes 0 or 1, not %s", place.where, number);
    free(number);
    return ok;
}

// Fields lie at their natural alignment, as in C.
static bool put_field(arguments *made, slot place, size_t room, size_t *offset, const char *word) {
    char *number = without_name(word);
    const element_type *type = is_array(word) ? find_type_of_kind('u', sizeof(void *)) : split_suffix(number);
    bool ok = type || fail("%s: the field \"%s\" needs its type, as in 7u32 or 2.5f32", place.where, word);
    ok = ok && check_type(place, type);
    place.typed = NULL;
    if (ok) {
        size_t start = (*offset + type->bytes - 1) / type->bytes * type->bytes;
        *offset = start + type->bytes;
        ok = *offset <= room ||
             fail("%s has %zu bytes, and the field \"%s\" ends at %zu", place.where, room, word, *offset);
        if (ok) place.to += start;
    }
    ok = ok && (is_array(word) ? put_array(made, place, word)
                               : read_element(place.where, number, type, false, place.to));
    free(number);
    return ok;
}

static bool put_struct(arguments *made, slot place, const zl_parameter_info *parameter, const char *fields) {
    char *copy = format_text("%s", fields), *rest = copy;
    size_t offset = 0;
    bool ok = true;
    if (parameter->is_pointer || !source_type(parameter)) place.typed = NULL; // Only a vector's are known.
    for (const char *field; ok && (field = strsep(&rest, ","));)
        ok = put_field(made, place, parameter->bytes, &offset, field);
    free(copy);
    if (!ok || parameter->bytes - offset < parameter->alignment || parameter->bytes == offset) return ok;
    return fail("%s has %u bytes, and its fields fill only %zu", place.where, parameter->bytes, offset);
}

static const char *name_of(const zl_parameter_info *parameter) {
    return *parameter->source_name ? parameter->source_name : parameter->name;
}

static bool put_word(arguments *made, slot place, const zl_parameter_info *parameter, const char *word) {
    if (!strncmp(word, struct_prefix, strlen(struct_prefix)))
        return put_struct(made, place, parameter, word + strlen(struct_prefix));
    const element_type *type = !place.typed            ? NULL
                               : parameter->is_pointer ? find_type_of_kind('u', sizeof(void *))
                                                       : source_type(parameter);
    if (!is_array(word))
        return type && type->bytes == parameter->bytes ? put_typed_number(place, type, word)
                                                       : put_number(place, parameter, word);
    if (parameter->bytes == sizeof(void *) && strcmp(parameter->type, "f64") &&
        (parameter->is_pointer || !type)) {
        if (!parameter->is_pointer) place.typed = NULL; // A struct that holds only a pointer.
        return put_array(made, place, word);
    }
    return fail("%s is %s, not a pointer, so it cannot take the array %s", place.where,
                parameter->is_array ? "a struct"
                : type              ? type->name
                                    : parameter->type,
                word);
}

// raw: may stand before or after NAME=.
static bool put_argument(arguments *made, const zl_parameter_info *parameter, size_t position,
                         const char *given) {
    char *where = format_text("argument %zu (%s%s%s)", position, parameter->source_type,
                              *parameter->source_type ? " " : "", name_of(parameter));
    int name_bytes = name_length(given) ? (int)name_length(given) + 1 : 0;
    bool is_raw = !strncmp(given + name_bytes, raw_prefix, strlen(raw_prefix));
    char *word =
        format_text("%.*s%s", name_bytes, given, given + name_bytes + (is_raw ? strlen(raw_prefix) : 0));
    slot place = {where, position, made->packed + parameter->offset, is_raw ? NULL : parameter};
    bool ok = put_word(made, place, parameter, word);
    free(word);
    free(where);
    return ok;
}

// u8 stands for the variable's bytes.
static bool check_variable(zl_program *program, const char *name, const element_type *type) {
    slot place = {.where = name};
    return !strcmp(type->name, "u8") ||
           (succeeds(zl_program_variable_type(program, name, &place.typed, ERROR)) &&
            check_type(place, type));
}

static bool put_variable(arguments *made, zl_program *program, const char *word) {
    size_t length = name_length(word), bytes = 0;
    if (!length) return fail_usage("--variable takes NAME=ARRAY or NAME=TYPE, not \"%s\"", word);
    const char *description = word + length + 1;
    bool is_raw = !strncmp(description, raw_prefix, strlen(raw_prefix));
    if (is_raw) description += strlen(raw_prefix);
    buffer *added = &made->buffers[made->buffer_count++];
    *added = (buffer){format_text("%.*s", (int)length, word), .position = SIZE_MAX};
    if (!succeeds(zl_program_variable(program, added->name, &added->address, &bytes, ERROR))) return false;
    const element_type *type = find_type(description, strlen(description));
    if (type) {
        added->values = (array){type, {bytes / type->bytes}, .rank = 1};
        added->changed = true; // It was named only to be shown.
        return (is_raw || check_variable(program, added->name, type)) &&
               array_allocate(added->name, &added->values);
    }
    if (!load_array(added->name, description, made->buffer_count, added)) return false;
    if (!is_raw && !check_variable(program, added->name, added->values.type)) return false;
    if (array_bytes(&added->values) <= bytes) return upload(made, added);
    return fail("%s has %zu bytes, and the array has %zu", added->name, bytes, array_bytes(&added->values));
}

static bool refuse_count(const zl_kernel *kernel, size_t given) {
    const zl_kernel_info *info = zl_kernel_describe(kernel);
    fail("%s takes %u argument%s, but %zu %s given", info->source_name, info->parameter_count,
         plural(info->parameter_count), given, given == 1 ? "is" : "are");
    const zl_parameter_info *parameter;
    for (size_t i = 0; (parameter = zl_kernel_parameter(kernel, i)); i++) {
        if (*parameter->source_type)
            fprintf(stderr, "  %zu: %s, %s\n", i, name_of(parameter), parameter->source_type);
        else if (parameter->is_array)
            fprintf(stderr, "  %zu: %s, a struct of %u bytes\n", i, parameter->name, parameter->bytes);
        else
            fprintf(stderr, "  %zu: %s, %s%s\n", i, parameter->name, parameter->type,
                    parameter->bytes == sizeof(void *) && *parameter->type != 'f' ? " or a pointer" : "");
    }
    return hint(
        "a number is 8 or 2.5, and a pointer takes FILE.npy or TYPE:SHAPE[:FILL], as in f32:100:iota");
}

bool arguments_make(const zl_kernel *kernel, string_list words, string_list variables, arguments *made) {
    const zl_kernel_info *info = zl_kernel_describe(kernel);
    *made = (arguments){
        .device = zl_program_describe(info->program)->device,
        .packed = allocate(info->parameter_bytes, 1),
        .buffers = allocate(info->parameter_bytes / sizeof(void *) + variables.count, sizeof(buffer)),
    };
    bool ok = words.count == info->parameter_count || refuse_count(kernel, words.count);
    for (size_t i = 0; ok && i < words.count; i++)
        ok = put_argument(made, zl_kernel_parameter(kernel, i), i, words.items[i]);
    for (size_t i = 0; ok && i < variables.count; i++)
        ok = put_variable(made, info->program, variables.items[i]);
    return ok;
}

const buffer *arguments_find(const arguments *made, const char *name, size_t length) {
    char *end;
    size_t position = strtoull(name, &end, 10);
    bool by_position = isdigit((unsigned char)*name) && end == name + length && position != SIZE_MAX;
    for (const buffer *each = made->buffers; each < made->buffers + made->buffer_count; each++)
        if (by_position ? each->position == position
                        : !strncmp(each->name, name, length) && !each->name[length])
            return each;
    fail("there is no array \"%.*s\"", (int)length, name);
    hint("name an argument, as in y=f32:100, or give its position from 0");
    return NULL;
}

bool arguments_fetch(arguments *made) {
    for (buffer *each = made->buffers; each < made->buffers + made->buffer_count; each++) {
        size_t bytes = array_bytes(&each->values);
        unsigned char *before = each->values.data;
        each->values.data = allocate(bytes, 1);
        bool ok =
            !bytes || succeeds(zl_memory_copy(made->device, each->values.data, each->address, bytes, ERROR));
        each->changed = each->changed || memcmp(before, each->values.data, bytes);
        free(before);
        if (!ok) return false;
    }
    return true;
}

void arguments_free(arguments *made) {
    for (buffer *each = made->buffers; each && each < made->buffers + made->buffer_count; each++) {
        if (each->position != SIZE_MAX && each->address) zl_memory_free(each->address, NULL);
        free(each->values.data);
        free(each->name);
        free(each->path);
    }
    free(made->buffers);
    free(made->packed);
}
