/* Why a call failed. NVIDIA's error codes carry no reason, so each thread keeps the reason for its last
 * error, and the exported function logs it on return. libcuda holds it for all the libraries, so an error
 * that one of them passes on from another keeps its reason. */
#ifndef ZLI_COMMON_REASON_H
#define ZLI_COMMON_REASON_H

#include "common/export.h"

/// Is `code`, with a reason in printf's form. Use it for every error that NVIDIA's library returns too:
///     return FAIL(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", ordinal);
/// Programs provoke such errors on purpose, so they are logged only with ZL_LOG=info.
#define FAIL(code, ...) (zlCompatSetReason(__VA_ARGS__), (code))

EXPORT __attribute__((format(printf, 1, 2))) void zlCompatSetReason(const char *format, ...);
/// Gives as the reason that one of the arguments in `names`, which has the form "a && b", is NULL or 0.
EXPORT void zlCompatSetAbsent(const char *names);
/// Logs that `call` returns an error, with the thread's reason.
EXPORT void zlCompatLogFailure(const char *call, const char *error_name);

#endif
