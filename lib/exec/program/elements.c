// Reads C++ types as the demangler spells them. What is not understood stays unknown, and is never refused.
#include "exec/program/elements.h"

#include "support/memory.h"
#include "support/symbol.h"

#include <stdlib.h>

typedef struct element {
    zl_element_kind kind;
    uint32_t scalar_bytes, bytes;
} element;

// `vector` is how CUDA's vector types of it start, as in float4. Plain char is signed, as on the host.
static const struct {
    const char *name, *vector;
    element is;
} known_types[] = {
    {"bool", NULL, {ZL_ELEMENT_BOOL, 1, 1}},
    {"char", NULL, {ZL_ELEMENT_SIGNED, 1, 1}},
    {"signed char", "char", {ZL_ELEMENT_SIGNED, 1, 1}},
    {"unsigned char", "uchar", {ZL_ELEMENT_UNSIGNED, 1, 1}},
    {"short", "short", {ZL_ELEMENT_SIGNED, 2, 2}},
    {"unsigned short", "ushort", {ZL_ELEMENT_UNSIGNED, 2, 2}},
    {"int", "int", {ZL_ELEMENT_SIGNED, 4, 4}},
    {"unsigned int", "uint", {ZL_ELEMENT_UNSIGNED, 4, 4}},
    {"long", "long", {ZL_ELEMENT_SIGNED, 8, 8}},
    {"unsigned long", "ulong", {ZL_ELEMENT_UNSIGNED, 8, 8}},
    {"long long", "longlong", {ZL_ELEMENT_SIGNED, 8, 8}},
    {"unsigned long long", "ulonglong", {ZL_ELEMENT_UNSIGNED, 8, 8}},
    {"char8_t", NULL, {ZL_ELEMENT_UNSIGNED, 1, 1}},
    {"char16_t", NULL, {ZL_ELEMENT_UNSIGNED, 2, 2}},
    {"char32_t", NULL, {ZL_ELEMENT_UNSIGNED, 4, 4}},
    {"wchar_t", NULL, {ZL_ELEMENT_SIGNED, 4, 4}},
    {"dim3", NULL, {ZL_ELEMENT_UNSIGNED, 4, 12}},
    {"float", "float", {ZL_ELEMENT_FLOAT, 4, 4}},
    {"double", "double", {ZL_ELEMENT_FLOAT, 8, 8}},
    {"__half", "__half", {ZL_ELEMENT_FLOAT, 2, 2}},
    {"_Float16", NULL, {ZL_ELEMENT_FLOAT, 2, 2}},
    {"__nv_bfloat16", "__nv_bfloat16", {ZL_ELEMENT_BFLOAT, 2, 2}},
};

static element find_builtin(const char *name) {
    for (size_t i = 0; i < ZLI_COUNT(known_types); i++) {
        element found = known_types[i].is;
        const char *vector = known_types[i].vector;
        if (!strcmp(name, known_types[i].name)) return found;
        const char *lanes = vector && zli_starts_with(name, vector) ? name + strlen(vector) : "";
        if (*lanes < '1' || *lanes > '4') continue;
        found.bytes *= (uint32_t)(*lanes - '0');
        if (!lanes[1] || !strcmp(lanes + 1, "_16a") || !strcmp(lanes + 1, "_32a")) return found;
    }
    return (element){0};
}

// std::complex, and its copies in the namespaces of libcu++, Thrust, CuPy and PyCUDA.
static element find_complex(const char *name) {
    const char *start = name + strcspn(name, "<");
    while (start > name && start[-1] != ':') start--;
    if (!strcmp(start, "complex<float>")) return (element){ZL_ELEMENT_COMPLEX, 4, 8};
    if (!strcmp(start, "complex<double>")) return (element){ZL_ELEMENT_COMPLEX, 8, 16};
    return (element){0};
}

// A user's own struct may have the name of one of CUDA's, so the compiler's size comes first.
static element find_element(const char *name, const char *layout) {
    char *rest;
    uint32_t bytes = (uint32_t)strtoul(layout, &rest, 10);
    uint32_t alignment = *rest == '/' ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
    if (*layout && !bytes) return find_builtin(layout);
    element found = find_builtin(name);
    if (!found.kind) found = find_complex(name);
    return bytes && alignment && bytes != found.bytes ? (element){ZL_ELEMENT_STRUCT, alignment, bytes}
                                                      : found;
}

static bool cut_ending(const char *text, size_t *length, const char *ending) {
    size_t size = strlen(ending);
    if (*length < size || memcmp(text + *length - size, ending, size)) return false;
    *length -= size;
    return true;
}

// Cuts the type down to its element's name, and counts the pointers on the way. "float (*) [4]" has one.
static unsigned cut_to_element(char *type) {
    size_t length = strlen(type);
    const char *rows = strstr(type, " (*) [");
    unsigned depth = rows && type[length - 1] == ']';
    if (depth) length = (size_t)(rows - type);
    for (;;) {
        if (cut_ending(type, &length, "*") || cut_ending(type, &length, "&"))
            depth++;
        else if (!cut_ending(type, &length, " const") && !cut_ending(type, &length, " volatile") &&
                 !cut_ending(type, &length, " restrict"))
            break;
    }
    type[length] = '\0';
    return depth;
}

// Such a pointer is C's way to say "any bytes". The other two kinds of char are int8_t and uint8_t.
static bool is_raw_memory(const char *name) {
    const char *last = strrchr(name, ':');
    return !strcmp(name, "char") || (last && !strcmp(last, ":byte"));
}

static bool set_type(zli_arena *arena, const char *type, const char *layout, zl_parameter_info *parameter) {
    char *name = zli_arena_copy(arena, type, strlen(type));
    if (!name) return false;
    unsigned depth = cut_to_element(name);
    element found = depth > 1                      ? (element){ZL_ELEMENT_UNSIGNED, 8, 8}
                    : depth && is_raw_memory(name) ? (element){0}
                                                   : find_element(name, layout);
    uint32_t bytes = depth ? sizeof(void *) : found.bytes;
    if (bytes && bytes != parameter->bytes) return true; // The symbol was not made by a C++ compiler.
    parameter->source_type = type;
    parameter->is_pointer = depth > 0;
    parameter->element_kind = found.kind;
    parameter->scalar_bytes = found.scalar_bytes;
    parameter->element_bytes = found.bytes;
    return true;
}

// Cuts off the text before the separator. `*rest` becomes NULL after the last piece.
static char *split(char **rest, char separator) {
    char *piece = *rest, *end = piece ? strchr(piece, separator) : NULL;
    if (end) *end = '\0';
    *rest = end ? end + 1 : NULL;
    return piece;
}

static bool read_note(zli_arena *arena, const zli_signature *signature, zl_parameter_info *parameters) {
    char *rest = zli_arena_copy(arena, signature->note, strlen(signature->note));
    if (!rest) return false;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        char *item = split(&rest, ';');
        const char *name = split(&item, '='), *type = split(&item, '@');
        parameters[i].source_name = name + strspn(name, " ");
        if (type && !set_type(arena, type, item ? item : "", &parameters[i])) return false;
    }
    return true;
}

static bool note_fits(const zli_signature *signature) {
    if (!signature->note) return false;
    size_t count = 1;
    for (const char *at = signature->note; *at; at++) count += *at == ';';
    return count == signature->parameter_count;
}

// Numba's symbols, for one, list other parameters than the kernel has.
static bool read_symbol(zli_arena *arena, const zli_signature *signature, zl_parameter_info *parameters) {
    zli_spelling spelling;
    if (!zli_symbol_spell(arena, signature->name, &spelling)) return false;
    if (spelling.instance == spelling.whole) return true;
    const char *list = spelling.text + spelling.instance + 1, *type;
    uint32_t count = 0;
    for (const char *rest = list; (type = zli_symbol_next_item(arena, &rest)) && *type;) count++;
    if (!type) return false;
    for (uint32_t i = 0; count == signature->parameter_count && i < count; i++) {
        type = zli_symbol_next_item(arena, &list);
        if (!type || !set_type(arena, type, "", &parameters[i])) return false;
    }
    return true;
}

bool zli_describe_parameters(zli_arena *arena, const zli_signature *signature,
                             zl_parameter_info *parameters) {
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const zli_parameter *each = &signature->parameters[i];
        parameters[i] = (zl_parameter_info){.size = sizeof(zl_parameter_info),
                                            .name = each->name,
                                            .type = each->type,
                                            .offset = each->offset,
                                            .bytes = each->size,
                                            .alignment = each->alignment,
                                            .is_array = each->is_array,
                                            .source_name = "",
                                            .source_type = ""};
    }
    return (note_fits(signature) ? read_note : read_symbol)(arena, signature, parameters);
}

const zl_parameter_info *zli_describe_variable(zli_arena *arena, const zli_global *variable) {
    zli_parameter pointer = {variable->name, "u64", .size = sizeof(void *), .alignment = sizeof(void *)};
    zli_signature signature = {"", &pointer, .parameter_count = 1, .note = variable->note};
    zl_parameter_info *info = zli_arena_allocate(arena, 1, sizeof *info);
    return info && zli_describe_parameters(arena, &signature, info) ? info : NULL;
}
