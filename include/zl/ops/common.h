/* What the operations of libzl-ops share. The rules of zl/common.h and zl/launch.h hold, and these:
 * Queuing: an operation checks its arguments, queues its work in `stream` and returns. NULL is the device's
 *          own stream. A stream that is capturing records the work.
 * Memory:  every view lies in memory that the device's kernels can use. An output overlaps no input, unless
 *          its operation says that it may. */
#ifndef ZL_OPS_COMMON_H
#define ZL_OPS_COMMON_H

#include "zl/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The kernels and the working memory that operations have needed on one device. Threads may share it.
typedef struct zl_ops zl_ops;

/// It is cheap: each kernel is compiled, or read from the disk cache, when an operation first needs it.
ZL_API zl_status zl_ops_open(zl_device *device, zl_ops **ops, zl_error **error);
/// Lets the device's queued work finish first.
ZL_API void zl_ops_free(zl_ops *ops);

/// The type of a view's elements. Those from BOOL on are for sums of views, elementwise functions, reductions
/// and scans. Other operations refuse them, also where they say "any type".
typedef enum zl_number ZL_OPEN_ENUM {
    ZL_NUMBER_F32 = 0,
    ZL_NUMBER_F64 = 1,
    ZL_NUMBER_F16 = 2,
    ZL_NUMBER_BF16 = 3,
    ZL_NUMBER_I8 = 4,
    ZL_NUMBER_I32 = 5,
    ZL_NUMBER_COMPLEX_F32 = 6, ///< The real part, then the imaginary.
    ZL_NUMBER_COMPLEX_F64 = 7,
    ZL_NUMBER_COMPLEX_F16 = 8,
    ZL_NUMBER_BOOL = 9, ///< A byte. Any but 0 is true, and true is written as 1.
    ZL_NUMBER_I16 = 10,
    ZL_NUMBER_I64 = 11,
    ZL_NUMBER_U8 = 12,
    ZL_NUMBER_U16 = 13,
    ZL_NUMBER_U32 = 14,
    ZL_NUMBER_U64 = 15,
} zl_number;

/// 0 for an unknown type.
ZL_API size_t zl_number_bytes(zl_number type);

#define ZL_VIEW_MAX_RANK 8

/// An array in the device's memory. Element (i, j, ...) is `i * strides[0] + j * strides[1] + ...` elements
/// past `data`. A stride may be negative, or in an input 0.
typedef struct zl_view {
    void *data;
    zl_number type;
    uint32_t rank;
    int64_t shape[ZL_VIEW_MAX_RANK], strides[ZL_VIEW_MAX_RANK];
} zl_view;

/// A view of elements that lie side by side in C's order. Past ZL_VIEW_MAX_RANK every operation refuses it.
ZL_API zl_view zl_view_dense(void *data, zl_number type, uint32_t rank, const int64_t *shape);

/// A number that an operation multiplies by.
typedef struct zl_factor {
    double real, imaginary;
    /// If it is not NULL, the factor is the number of `type` at this address of the device's, when the work
    /// runs.
    const void *address;
    zl_number type;
} zl_factor;

/// Which of a layer's views an operation computes. In a gradient's pass, the view of the layer's output has
/// the gradient that is given.
typedef enum zl_layer_pass ZL_OPEN_ENUM {
    ZL_LAYER_FORWARD = 0,
    ZL_LAYER_INPUT_GRADIENT = 1,
    ZL_LAYER_WEIGHT_GRADIENT = 2,
} zl_layer_pass;

#ifdef __cplusplus
}
#endif
#endif
