// Why a GPU is missing, and what to do about it: what `zl doctor` prints. See common.h for the rules.
#ifndef ZL_DIAGNOSE_H
#define ZL_DIAGNOSE_H

#include "zl/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zl_diagnosis zl_diagnosis; ///< A list of findings. Threads may share it.

typedef enum zl_verdict ZL_OPEN_ENUM {
    ZL_VERDICT_GOOD = 0,
    ZL_VERDICT_NOTE = 1,    ///< Worth knowing. Nothing is broken.
    ZL_VERDICT_PROBLEM = 2, ///< It keeps a GPU from working.
} zl_verdict;

typedef struct zl_finding_info {
    size_t size;
    const char *topic; ///< "system", "gpu", "driver", "access", "hip", "cuda" or "cpu". More may come.
    zl_verdict verdict;
    const char *text;   ///< What was found.
    const char *advice; ///< The next step, or "".
} zl_finding_info;

typedef struct zl_diagnose_options {
    size_t size; ///< Set to sizeof(zl_diagnose_options).
    /// Reads /sys, /proc and /dev under this folder, and then loads no runtime. Default: this machine.
    const char *root;
} zl_diagnose_options;

/// Finds what this machine has for GPUs, and what it lacks. A problem that it finds is no failure of the
/// call.
ZL_API zl_status zl_diagnose(const zl_diagnose_options *options, zl_diagnosis **diagnosis, zl_error **error);
/// NULL past the end.
ZL_API const zl_finding_info *zl_diagnosis_finding(const zl_diagnosis *diagnosis, size_t index);
ZL_API void zl_diagnosis_free(zl_diagnosis *diagnosis);

#ifdef __cplusplus
}
#endif
#endif
