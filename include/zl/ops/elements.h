// Work on each element of a view. See common.h in this folder for the rules.
#ifndef ZL_OPS_ELEMENTS_H
#define ZL_OPS_ELEMENTS_H

#include "zl/ops/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/// out = alpha * a + beta * b, for views of one shape and of any types and strides. So it also copies,
/// transposes, broadcasts, scales and converts. `out` may be `a` or `b`.
typedef struct zl_sum {
    size_t size; ///< Set to sizeof(zl_sum).
    zl_view a, b, out;
    /// A view whose factor is 0 is not read. If that factor has no `address`, the view may be all zeros.
    zl_factor alpha, beta;
    bool conjugate_a, conjugate_b;
    bool always_read_a; ///< Even if `alpha` is 0, so that a NaN stays one.
    double constant;    ///< It is added too. With both factors 0, it fills `out`.
} zl_sum;

/// It computes in f64 if a view has f64 or integers of 32 or 64 bits, and otherwise in f32.
ZL_API zl_status zl_ops_add(zl_ops *ops, zl_stream *stream, const zl_sum *sum, zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
