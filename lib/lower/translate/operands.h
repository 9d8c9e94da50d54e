// What an instruction's lowering is given.
#ifndef ZLI_OPERANDS_H
#define ZLI_OPERANDS_H

#include "lower/ir/builder.h"

/* The caller deals with the guard, loads the sources and stores the results, by the names in the row.
 *   A source has the type that zli_ir_type gives. `!p` is already negated; a video `-a` is not.
 *   A list is an LLVM vector. Elements that are packed themselves (f16x2) are integers in it.
 *   An address is a pointer in the target's address space.
 *   A result may have any type of the right width. A wider register is extended by the operand's sign.
 *   An absent operand is NULL, and an absent result or a sink is dropped. */
typedef struct operands {
    const zli_mnemonic *mnemonic;
    zli_type type;   // The first that is written.
    zli_space space; // Of the address `a`. A function's own .param variables are SPACE_LOCAL.
    union {
        struct {
            value d, p, q, a, b, c, e, f, scale_a, scale_b, scale_d, trans_a, trans_b, members, ignored;
        };
        value values[ROLE_COUNT];
    };
    const zli_operand *written[ROLE_COUNT]; // As parsed, or NULL.
} operands;

typedef void lowering(builder *ir, operands *op);

static inline bool op_has(const operands *op, zli_modifier modifier) {
    return zli_has(op->mnemonic, modifier);
}
/// Refuses, where a row has let through a choice of modifier that its lowering does not know.
_Noreturn static inline void zli_missing_modifier(builder *ir, const operands *op) {
    zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "zl does not support this form of %s", op->mnemonic->text);
}
static inline bool type_is_signed(zli_type of) { return zli_types[of].kind == CLASS_SIGNED; }
static inline bool op_is_signed(const operands *op) { return type_is_signed(op->type); }

#endif
