/* Programs index wmma's fragments, so in PTX's registers they have NVIDIA's layout. Each instruction converts
 * between that and the layout that suits the matrix unit, and a pass removes the conversions that cancel.
 *
 * A conversion moves whole words. In both layouts an accumulator's elements lie in the same pairs, so one of
 * 32-bit elements is converted as two of f16 would be: first the even registers, then the odd. */
#ifndef ZLI_MATRIX_FRAGMENTS_H
#define ZLI_MATRIX_FRAGMENTS_H

#include "lower/translate/matrix/product.h"

enum { MAX_CONVERTED_WORDS = 8 };

typedef struct fragment_form {
    matrix_role role;
    zli_matrix_shape size;
    zli_type element;
} fragment_form;

/// Both take and give a vector of the whole list of registers. The warp must have reconverged at an exchange.
value zli_ir_fragment_to_native(builder *ir, fragment_form form, value list);
value zli_ir_fragment_to_ptx(builder *ir, fragment_form form, value list);

/// If `x` calls a conversion, a name for its pair of layouts; otherwise NULL. The arguments of such a call
/// are the thread and the i32 words, and it gives a vector.
const char *zli_conversion_to_native(value x);
const char *zli_conversion_to_ptx(value x);

/// Keeps fragments in the matrix unit's layout wherever the kernel cannot tell. `body` must be in
/// loop-simplify and LCSSA form, and stays so.
void zli_cancel_conversions(builder *ir, value body);

#endif
