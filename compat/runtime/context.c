// The primary contexts, which the runtime makes current as they are needed.
#include "runtime/runtime.h"

#include <stdatomic.h>

enum { MAX_DEVICES = 64 };

// The runtime holds one reference to each primary context that it has used, for good.
cudaError_t zli_primary_context(int device, CUcontext *context) {
    static atomic_bool is_held[MAX_DEVICES];
    TRY(cuDevicePrimaryCtxRetain(context, device));
    bool was_held = atomic_exchange(&is_held[device], true);
    return was_held ? cuDevicePrimaryCtxRelease_v2(device) : CUDA_SUCCESS;
}

cudaError_t zli_cudaSetDevice(int device) {
    CUcontext context;
    TRY(zli_primary_context(device, &context));
    return cuCtxSetCurrent(context);
}

cudaError_t zli_ensure_context(void) {
    CUcontext context = NULL;
    TRY(cuInit(0));
    TRY(cuCtxGetCurrent(&context));
    return context ? CUDA_SUCCESS : zli_cudaSetDevice(0);
}
