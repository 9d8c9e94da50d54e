// Numbers and arrays of them, as the command line, the terminal and .npy files have them.
#ifndef ZL_CLI_ARRAY_H
#define ZL_CLI_ARRAY_H

#include "cli.h"

#define LARGEST_ARRAY_BYTES (UINT64_C(1) << 36)
enum { MAX_RANK = 32 };

typedef struct element_type {
    const char *name; // PTX's.
    char kind;        // As in NumPy: 'u', 'i' or 'f'. And 'b' for bfloat16, which NumPy lacks.
    uint32_t bytes;
} element_type;

typedef struct array {
    const element_type *type;
    size_t shape[MAX_RANK], rank, count;
    unsigned char *data;
} array;

static inline size_t array_bytes(const array *values) { return values->count * values->type->bytes; }

// ---- array.c. `where` starts each message, as in "argument 2".

/// NULL for any other name. "i32" is taken for "s32".
const element_type *find_type(const char *name, size_t length);
const element_type *find_type_of_kind(char kind, uint32_t bytes);
/// Stores the number that `text` spells. With `any_sign`, an integer may be in the signed or unsigned range.
bool read_element(const char *where, const char *text, const element_type *type, bool any_sign, void *to);
/// Sets the count from the shape and allocates zeros.
bool array_allocate(const char *where, array *values);
/// Makes the array that TYPE:SHAPE[:FILL] describes. Each seed gives other random values.
bool array_generate(const char *where, const char *description, uint64_t seed, array *values);
/// Unless `whole`, the middle of a long array is left out.
void array_print(const char *name, const array *values, bool whole);

// ---- npy.c

bool npy_read(const char *path, const char *data, size_t size, array *values);
bool npy_save(const char *path, const array *values);

#endif
