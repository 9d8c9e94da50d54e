#include "ops/elements/types.h"

#define TYPE(type, name, ptx, kind, part, carrier)                                                           \
    [ZL_NUMBER_##type] = {name, ptx, KIND_##kind, ZL_NUMBER_##part, ZL_NUMBER_##carrier}

// clang-format off
static const type_facts types[] = {
    TYPE(BOOL,        "bool", "u8",   BOOL,    BOOL, U32),
    TYPE(I8,          "i8",   "s8",   INTEGER, I8,   I32),
    TYPE(I16,         "i16",  "s16",  INTEGER, I16,  I32),
    TYPE(I32,         "i32",  "s32",  INTEGER, I32,  I32),
    TYPE(I64,         "i64",  "s64",  INTEGER, I64,  I64),
    TYPE(U8,          "u8",   "u8",   INTEGER, U8,   U32),
    TYPE(U16,         "u16",  "u16",  INTEGER, U16,  U32),
    TYPE(U32,         "u32",  "u32",  INTEGER, U32,  U32),
    TYPE(U64,         "u64",  "u64",  INTEGER, U64,  U64),
    TYPE(F16,         "f16",  "f16",  REAL,    F16,  F32),
    TYPE(BF16,        "bf16", "bf16", REAL,    BF16, F32),
    TYPE(F32,         "f32",  "f32",  REAL,    F32,  F32),
    TYPE(F64,         "f64",  "f64",  REAL,    F64,  F64),
    TYPE(COMPLEX_F16, "c16",  "f16",  COMPLEX, F16,  COMPLEX_F32),
    TYPE(COMPLEX_F32, "c32",  "f32",  COMPLEX, F32,  COMPLEX_F32),
    TYPE(COMPLEX_F64, "c64",  "f64",  COMPLEX, F64,  COMPLEX_F64),
};
// clang-format on

const type_facts *zli_type(zl_number type) { return &types[type]; }
