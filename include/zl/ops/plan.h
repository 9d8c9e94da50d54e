// Operations that are prepared once and run often. See common.h in this folder for the rules.
#ifndef ZL_OPS_PLAN_H
#define ZL_OPS_PLAN_H

#include "zl/ops/reduction.h"

#ifdef __cplusplus
extern "C" {
#endif

/// An operation that is checked and compiled for its types, shapes and strides. Threads may share it.
typedef struct zl_plan zl_plan;

/* These queue nothing, and read no view's data. A plan is fastest for addresses that are aligned as the
 * description's are, up to 16 bytes. Free it before `ops`. */
ZL_API zl_status zl_ops_plan_apply(zl_ops *ops, const zl_elementwise *elementwise, zl_plan **plan,
                                   zl_error **error);
ZL_API zl_status zl_ops_plan_reduce(zl_ops *ops, const zl_reduction *reduction, zl_plan **plan,
                                    zl_error **error);
ZL_API zl_status zl_ops_plan_scan(zl_ops *ops, const zl_scan *scan, zl_plan **plan, zl_error **error);
/// Its queued work still runs.
ZL_API void zl_ops_plan_free(zl_plan *plan);

/// 16 bytes that start with a view's `data`, or with the number itself if it is passed by value.
typedef struct zl_slot {
    uint64_t words[2];
} zl_slot;

/// Queues the operation, for little more than the cost of its launches. The first slot is for `out`, and one
/// follows for each input that the function takes.
ZL_API zl_status zl_ops_plan_run(const zl_plan *plan, zl_stream *stream, const zl_slot *slots,
                                 zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
