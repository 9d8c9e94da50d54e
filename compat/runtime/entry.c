// The exported functions, made from the rows of runtime.def and missing.def.
#include "runtime/runtime.h"

typedef enum need { NOTHING, DRIVER, CONTEXT } need;

static cudaError_t enter(need needs) {
    if (needs == CONTEXT) return zli_ensure_context();
    return needs == DRIVER ? cuInit(0) : CUDA_SUCCESS;
}

#define TWIN_ONLY(...)
#define TWIN_PTSZ(name, ...) PER_THREAD_TWIN(name##_ptsz, name, __VA_ARGS__)
#define TWIN_PTDS(name, ...) PER_THREAD_TWIN(name##_ptds, name, __VA_ARGS__)
#define SAME(name, target, twin, needs, parameters, arguments)                                               \
    EXPORT cudaError_t name parameters {                                                                     \
        cudaError_t result = enter(needs);                                                                   \
        return zli_leave(#name, result ? result : target arguments);                                         \
    }                                                                                                        \
    TWIN_##twin(name, parameters, arguments)
#define CALL(name, ...) SAME(name, zli_##name, __VA_ARGS__)
#include "api/runtime.inc"

static cudaError_t lose_work(const char *call, cudaError_t result) {
    zli_ensure_context(); // If there can be none, every later call fails anyway.
    return zli_leave(call, zlCompatLoseWork(FAIL(result, "zl does not have this call")));
}

#define NO(name) MISSING(name, zli_leave)
#define LOST(name) MISSING(name, lose_work)
#include "runtime/missing.def"

// It cannot fail, and returns no error, so it cannot be among the missing.
EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return (cudaChannelFormatDesc){x, y, z, w, kind};
}
