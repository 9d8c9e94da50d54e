// What elementwise work needs to know of each type of number.
#ifndef ZLI_OPS_TYPES_H
#define ZLI_OPS_TYPES_H

#include "zl/ops/common.h"

enum { KIND_BOOL = 1, KIND_INTEGER = 2, KIND_REAL = 4, KIND_COMPLEX = 8 };

typedef struct type_facts {
    const char *name; ///< As the names of bodies and kernels have it.
    const char *ptx;  ///< PTX's type for one part.
    unsigned kind;
    zl_number part;    ///< The type itself, unless it is complex.
    zl_number carrier; ///< The type that a body computes it in.
} type_facts;

/// Of a type that was checked.
const type_facts *zli_type(zl_number type);

static inline bool is_kind(zl_number type, unsigned kinds) { return zli_type(type)->kind & kinds; }
static inline unsigned part_count(zl_number type) { return is_kind(type, KIND_COMPLEX) ? 2 : 1; }
static inline unsigned bytes_of(zl_number type) { return (unsigned)zl_number_bytes(type); }
static inline zl_number carrier_of(zl_number type) { return zli_type(type)->carrier; }

#endif
