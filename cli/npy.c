// NumPy's .npy files, versions 1 to 3: a magic string, a Python dictionary as text, and the elements.
#include "array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64, LARGEST_HEADER_BYTES = 1024 };
static const char magic[] = "\x93NUMPY";

static const char *skip_space(const char *text) { return text + strspn(text, " \t\r\n"); }
static bool is_quote(char letter) { return letter == '\'' || letter == '"'; }

// Gives the text after "'key':", or NULL.
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at || at == header || !is_quote(at[-1]) || at[strlen(key)] != at[-1]) return NULL;
    at = skip_space(at + strlen(key) + 1);
    return *at == ':' ? skip_space(at + 1) : NULL;
}

static bool read_shape(const char *text, array *values) {
    if (*text != '(') return false;
    for (text = skip_space(text + 1); *text != ')'; text = skip_space(text + (*text == ','))) {
        if (!isdigit((unsigned char)*text) || values->rank + 1 == MAX_RANK) return false;
        char *end;
        values->shape[values->rank++] = strtoull(text, &end, 10);
        text = skip_space(end + (*end == 'L')); // Python 2 wrote long integers so.
    }
    return true;
}

// Booleans are bytes, and a complex number is a last axis of two reals.
static bool read_type(const char *text, array *values, bool *big_endian) {
    if (!is_quote(text[0]) || !text[1] || !strchr("<>|=", text[1]) || !text[2] || !strchr("uifbc", text[2]))
        return false;
    char *end, kind = text[2];
    unsigned long bytes = strtoul(text + 3, &end, 10);
    if (*end != text[0] || bytes > 16 || (kind == 'b' && bytes != 1)) return false;
    *big_endian = text[1] == '>';
    if (kind == 'c') values->shape[values->rank++] = 2;
    values->type = kind == 'c'   ? find_type_of_kind('f', (uint32_t)bytes / 2)
                   : kind == 'b' ? find_type_of_kind('u', 1)
                                 : find_type_of_kind(kind, (uint32_t)bytes);
    return values->type != NULL;
}

static bool read_header(const char *path, const char *header, array *values, bool *big_endian) {
    const char *type = find_value(header, "descr"), *order = find_value(header, "fortran_order"),
               *shape = find_value(header, "shape");
    if (!type || !order || !shape || !read_shape(shape, values))
        return fail("%s is damaged: its header does not give a type, an order and a shape", path);
    if (strncmp(order, "False", strlen("False")) && values->rank > 1) {
        fail("%s is in Fortran order, and a kernel would read it transposed", path);
        return hint("save numpy.ascontiguousarray(a), or a.T if the kernel wants columns");
    }
    if (read_type(type, values, big_endian)) return true;
    fail("%s does not hold plain numbers of at most 64 bits", path);
    return hint("convert it with a.astype(...), or save records as a.view(numpy.uint8)");
}

static void swap_bytes(array *values) {
    size_t bytes = values->type->bytes;
    for (unsigned char *element = values->data; element < values->data + array_bytes(values);
         element += bytes)
        for (size_t low = 0, high = bytes - 1; low < high; low++, high--) {
            unsigned char kept = element[low];
            element[low] = element[high];
            element[high] = kept;
        }
}

static bool holds_shape(const array *values, size_t size) {
    size_t bytes = values->type->bytes;
    for (size_t i = 0; i < values->rank; i++)
        if (__builtin_mul_overflow(bytes, values->shape[i], &bytes)) return false;
    return bytes <= size;
}

bool npy_read(const char *path, const char *data, size_t size, array *values) {
    *values = (array){0};
    if (size >= 2 && !memcmp(data, "PK", 2)) {
        fail("%s is a zip archive, as .npz files are", path);
        return hint("save one array with numpy.save");
    }
    if (size < LENGTH_AT + sizeof(uint32_t) || memcmp(data, magic, MAGIC_BYTES))
        return fail("%s is not a .npy file", path);
    unsigned version = (unsigned char)data[MAGIC_BYTES];
    if (version < 1 || version > 3) return fail("%s has .npy version %u, and zl reads 1 to 3", path, version);
    size_t length = 0, length_bytes = version == 1 ? 2 : 4, start = LENGTH_AT + length_bytes;
    memcpy(&length, data + LENGTH_AT, length_bytes);
    if (length > size - start) return fail("%s is cut short in its header", path);

    char *header = memcpy(allocate(length + 1, 1), data + start, length);
    bool big_endian = false, ok = read_header(path, header, values, &big_endian);
    free(header);
    if (!ok) return false;
    start += length;
    if (!holds_shape(values, size - start))
        return fail("%s is cut short: its shape needs more than the %zu bytes of data in it", path,
                    size - start);
    if (!array_allocate(path, values)) return false;
    memcpy(values->data, data + start, array_bytes(values));
    if (big_endian) swap_bytes(values);
    return true;
}

bool npy_save(const char *path, const array *values) {
    const element_type *type = values->type;
    char header[LARGEST_HEADER_BYTES], *end = stpcpy(header, magic);
    end = mempcpy(end, "\1\0\0", 4); // Version 1.0, and room for the length.
    end += sprintf(end, "{'descr': '<%c%u', 'fortran_order': False, 'shape': (",
                   type->kind == 'b' ? 'u' : type->kind, type->bytes);
    for (size_t i = 0; i < values->rank; i++) end += sprintf(end, "%zu,", values->shape[i]);
    end = stpcpy(end, ")}");
    while ((end - header + 1) % HEADER_ALIGNMENT) *end++ = ' ';
    *end++ = '\n';
    size_t size = (size_t)(end - header);
    memcpy(header + LENGTH_AT, &(uint16_t){(uint16_t)(size - LENGTH_AT - 2)}, 2);
    return write_file(path, header, size, values->data, array_bytes(values));
}
