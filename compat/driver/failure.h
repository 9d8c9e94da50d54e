// CUDA's codes for zl's errors, and their names.
#ifndef ZLI_DRIVER_FAILURE_H
#define ZLI_DRIVER_FAILURE_H

#include "driver/log.h"

/// Pass this for a zl call's `error`, and the call's status to zli_check.
extern _Thread_local zl_error *zli_error;
/// Logs and frees zli_error, and gives CUDA's code. A kernel's failure sticks to `context`, which may be
/// NULL.
CUresult zli_explain(CUcontext context, zl_status status);
static inline CUresult zli_check(CUcontext context, zl_status status) {
    return status ? zli_explain(context, status) : CUDA_SUCCESS;
}

#endif
