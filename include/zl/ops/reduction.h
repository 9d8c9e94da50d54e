// Reductions and scans along axes. See common.h in this folder for the rules.
#ifndef ZL_OPS_REDUCTION_H
#define ZL_OPS_REDUCTION_H

#include "zl/ops/functions.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `join` is ADD, MULTIPLY, MINIMUM, MAXIMUM, FMIN, FMAX, LOGADDEXP, LOGADDEXP2, HYPOT, GCD, or a LOGICAL or
 * BITWISE AND, OR or XOR. Elements are converted to the type of `out` and joined in that, or in f32 for f16
 * and bf16. The order depends on the device and on the views, but is the same in every run. */

/// Joins function(inputs) over the axes that `out` would be broadcast along: those where it has the size 1,
/// and the first ones if it has fewer. So a rank of 0 joins everything.
///
/// With the default function, COPY, it reduces one view. MULTIPLY gives dot products, and exact products of
/// integer matrices. SQUARED_DISTANCE from the mean gives a variance, and WHERE applies a mask. A sum is made
/// in a tree, so its error grows with the logarithm of the count. No elements give the identity, and are
/// refused if `join` is a minimum or a maximum.
typedef struct zl_reduction {
    size_t size; ///< Set to sizeof(zl_reduction).
    zl_function join;
    zl_operand inputs[3];
    zl_view out;
    zl_function function; ///< Any but RANGE, GATHER and SCATTER.
    bool convert;         ///< These two are as in zl_elementwise.
    zl_number type;
    bool skip_nans; ///< Where the function gives a NaN, the identity stands in for it.
    /// For MINIMUM and MAXIMUM: `out`, which has integers, gets the place of the first element that wins, in
    /// C's order of the joined axes. Elements are compared in their own type.
    bool position;
    double divisor; ///< Unless it is 0, a real or complex result is divided by it, as for a mean.
} zl_reduction;

ZL_API zl_status zl_ops_reduce(zl_ops *ops, zl_stream *stream, const zl_reduction *reduction,
                               zl_error **error);

/// Each element of `out` joins those of `x` up to and including its own, along one axis.
typedef struct zl_scan {
    size_t size; ///< Set to sizeof(zl_scan).
    zl_function join;
    zl_view x, out; ///< Of one shape. `out` may be `x`.
    uint32_t axis;
    bool skip_nans; ///< The identity stands in for a NaN.
} zl_scan;

ZL_API zl_status zl_ops_scan(zl_ops *ops, zl_stream *stream, const zl_scan *scan, zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
