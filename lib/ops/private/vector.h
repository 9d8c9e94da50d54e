// Reductions and plane rotations of vectors, and masks of bits. The rules of zl/ops/common.h hold.
#ifndef ZLI_OPS_PRIVATE_VECTOR_H
#define ZLI_OPS_PRIVATE_VECTOR_H

#include "zl/ops/common.h"

/// Those of BLAS, which zl_ops_reduce lacks. An element's magnitude is the sum of the absolute values of its
/// parts.
typedef enum zli_reduction_kind ZL_OPEN_ENUM {
    ZLI_REDUCTION_DOT = 0,        ///< The sum of x * y.
    ZLI_REDUCTION_MAGNITUDES = 1, ///< Their sum.
    ZLI_REDUCTION_NORM = 2,       ///< The Euclidean one. It overflows or underflows only if the result does.
    ZLI_REDUCTION_LARGEST = 3,    ///< Where the largest magnitude first is, counted from 1. 0 if x is empty.
    ZLI_REDUCTION_SMALLEST = 4,
} zli_reduction_kind;

/// Reduces a vector, or each row of a matrix, to a number.
typedef struct zli_reduction {
    size_t size; ///< Set to sizeof(zli_reduction).
    zli_reduction_kind kind;
    zl_view x, y; ///< Of any types. Only a dot product has `y`.
    zl_view out;  ///< As x, without its last axis.
    /// Where a position goes in place of `out`: a signed integer of `index_bytes`, 4 or 8, for each row.
    void *index;
    size_t index_bytes;
    bool conjugate_x;
} zli_reduction;

/// It computes in f64, in an order that is the same in every run.
ZL_API zl_status zli_ops_reduce(zl_ops *ops, zl_stream *stream, const zli_reduction *reduction,
                                zl_error **error);

typedef enum zli_rotation_kind ZL_OPEN_ENUM {
    /// The parameters are c, which is real, and s. (x, y) becomes (c * x + s * y, c * y - conjugate(s) * x).
    ZLI_ROTATION_GIVENS = 0,
    ZLI_ROTATION_MODIFIED = 1, ///< The parameters are the five of BLAS's rotm.
    ZLI_ROTATION_SWAP = 2,
} zli_rotation_kind;

/// Rotates each pair of elements of two vectors, in place.
typedef struct zli_rotation {
    size_t size; ///< Set to sizeof(zli_rotation).
    zli_rotation_kind kind;
    zl_view x, y; ///< Of one type.
    zl_factor parameters[5];
} zli_rotation;

ZL_API zl_status zli_ops_rotate(zl_ops *ops, zl_stream *stream, const zli_rotation *rotation,
                                zl_error **error);

/// Finds the rotation that makes the second number of a pair 0.
typedef struct zli_rotation_search {
    size_t size; ///< Set to sizeof(zli_rotation_search).
    zli_rotation_kind kind;
    /// The arguments of BLAS's rotg (a, b, c, s) or rotmg (d1, d2, x1, y1, parameters), which change as they
    /// do there. Each has a rank of 0, but for the vector of five parameters.
    zl_view numbers[5];
} zli_rotation_search;

ZL_API zl_status zli_ops_find_rotation(zl_ops *ops, zl_stream *stream, const zli_rotation_search *search,
                                       zl_error **error);

/// A bit for each element, which is set if that is positive.
typedef struct zli_mask {
    size_t size;    ///< Set to sizeof(zli_mask).
    zl_view values; ///< Of rank 3.
    zl_view bits;   ///< Bytes of i8. Along the last axis each holds 8 elements, the first in its lowest bit.
    bool unpack;    ///< It reads the bits, and makes the values 1 or 0.
} zli_mask;

ZL_API zl_status zli_ops_mask(zl_ops *ops, zl_stream *stream, const zli_mask *mask, zl_error **error);

#endif
