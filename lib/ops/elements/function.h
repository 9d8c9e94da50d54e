// The functions of elements: which types they take and give, and their code.
#ifndef ZLI_OPS_FUNCTION_H
#define ZLI_OPS_FUNCTION_H

#include "ops/elements/writer.h"
#include "zl/ops/functions.h"

/// The function of zl_ops_add. Its inputs are a, alpha, b, beta and the constant.
enum { WEIGHTED_SUM = 255, MOST_INPUTS = 5 };
enum { CONJUGATE_A = 1, CONJUGATE_B = 2, ALWAYS_READ_A = 4 };

/// A function and its types.
typedef struct signature {
    uint8_t function, input_count;
    uint8_t inputs[MOST_INPUTS]; ///< The types that the inputs are converted to.
    uint8_t result;
    uint8_t options; ///< Of a weighted sum.
} signature;

/// Refuses an unknown function, a bad input and a type that the function does not take. `type` is NULL, or
/// what the inputs are converted to.
zl_status zli_function_resolve(zl_function function, const zl_operand *inputs, const zl_number *type,
                               signature *found, zl_error **error);
/// Refuses a function that cannot join elements of the type. Gives the function and the type that do the
/// work.
zl_status zli_join_resolve(zl_function *join, zl_number *type, zl_error **error);
/// Whether it is a minimum or a maximum.
bool zli_join_selects(zl_function join);
const char *zli_function_name(unsigned function);

/// The result has the signature's type. RANGE takes the element's place as a third input, and GATHER and
/// SCATTER only give their first.
number zli_write_function(writer *w, const signature *call, const number *inputs);
/// In the carrier of the type.
number zli_write_identity(writer *w, zl_function join, zl_number type);
/// Of two numbers of one carrier.
number zli_write_join(writer *w, zl_function join, number a, number b);
/// Makes a number what `join` takes: it is converted to `type` and widened, and a NaN may become the
/// identity.
number zli_write_element(writer *w, zl_function join, zl_number type, bool skip_nans, number value);

#endif
