/* PTX's fragments are not AMD's, and converting them around each mma costs ten times what the product does.
 * This pass removes most conversions from a kernel that runs without a scheduler. */
#ifndef ZLI_MATRIX_FUSE_H
#define ZLI_MATRIX_FUSE_H

#include "lower/analysis/graph.h"
#include "lower/ir/ir.h"
#include "lower/translate/matrix/helpers.h"

/// `body` must be in loop-simplify and LCSSA form, and is not in LCSSA form afterwards.
void zli_fuse_matrices(builder *ir, value body);

/// By a node's index: some lanes of the wave may be masked off there, and still have work to do.
const bool *zli_find_partial_waves(builder *ir, const graph *g);

/// If all of an operand of mma comes from ldmatrix, reads it from there again in the layout `to`. `loaded`
/// remembers what was read before. `header` is that of a loop in which the whole warp stays converged, or
/// NULL.
void zli_reload_operand(builder *ir, zli_map *loaded, fragment *operand, const layout *to, block header);

/// The vector that `x` is a whole element of, or NULL.
static inline value ir_vector_of(value x, unsigned *index) {
    uint64_t number;
    x = ir_without_bitcasts(x);
    if (!LLVMIsAExtractElementInst(x) || !ir_is_constant(LLVMGetOperand(x, 1), &number)) return NULL;
    *index = (unsigned)number;
    value vector = ir_without_bitcasts(LLVMGetOperand(x, 0));
    return ir_lanes(LLVMTypeOf(vector)) == ir_lanes(LLVMTypeOf(LLVMGetOperand(x, 0))) ? vector : NULL;
}

#endif
