#include "driver/refusal.h"

#include "driver/context.h"

static _Atomic CUresult last_refusal;

CUresult zli_lose_work(CUcontext context, CUresult result) {
    CUresult none = CUDA_SUCCESS;
    if (!result || !zli_is_usable(context)) return result;
    if (atomic_compare_exchange_strong(&context->failure, &none, result))
        zl_log_write(ZL_LOG_ERROR, "that work was not done, so every later call in its context fails too");
    return result;
}

CUresult zlCompatLoseWork(CUresult result) { return zli_lose_work(zli_current(), result); }

CUresult zlCompatMissing(const char *call, atomic_flag *is_reported) {
    zli_thread.call = call;
    CUresult result = FAIL(CUDA_ERROR_NOT_SUPPORTED, "zl does not have this call");
    if (!atomic_flag_test_and_set(is_reported)) zli_report_reason(ZL_LOG_ERROR);
    zli_note_result(result);
    return result;
}

void zli_note_result(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: last_refusal = result; break;
    default: break;
    }
}

void zli_forget_refusals(void) { last_refusal = CUDA_SUCCESS; }

void zli_launched_nothing(CUcontext context) { zli_lose_work(context, last_refusal); }
