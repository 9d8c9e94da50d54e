// The exported functions, made from the rows of runtime.def and missing.def, and the thread's last error.
#include "runtime/runtime.h"

static _Thread_local cudaError_t last_error;

cudaError_t zli_remember(cudaError_t result) {
    if (result && result != CUDA_ERROR_NOT_READY) last_error = result;
    return result;
}

EXPORT cudaError_t cudaPeekAtLastError(void) { return last_error; }

EXPORT cudaError_t cudaGetLastError(void) {
    cudaError_t result = last_error;
    last_error = CUDA_SUCCESS;
    return result;
}

typedef enum need { NOTHING, DRIVER, CONTEXT } need;

static cudaError_t enter(need needs) {
    if (needs == CONTEXT) return zli_ensure_context();
    return needs == DRIVER ? cuInit(0) : CUDA_SUCCESS;
}

#define TWIN_ONLY(...)
#define TWIN_PTSZ(name, ...) PER_THREAD_TWIN(name##_ptsz, name, __VA_ARGS__)
#define TWIN_PTDS(name, ...) PER_THREAD_TWIN(name##_ptds, name, __VA_ARGS__)
#define SAME(name, target, twin, ...)                                                                        \
    EXPORT cudaError_t name(PARAMETERS(__VA_ARGS__)) {                                                       \
        cudaError_t result = enter(FIRST(__VA_ARGS__));                                                      \
        return zli_remember(result ? result : target(ARGUMENTS(__VA_ARGS__)));                               \
    }                                                                                                        \
    TWIN_##twin(name, __VA_ARGS__)
#define CALL(name, ...) SAME(name, zli_##name, __VA_ARGS__)
#include "api/runtime.def"

static cudaError_t lose_work(cudaError_t result) {
    zli_ensure_context(); // If there can be none, every later call fails anyway.
    return zli_remember(zlCompatLoseWork(result));
}

#define NO(name) MISSING(name, zli_remember)
#define LOST(name) MISSING(name, lose_work)
#include "runtime/missing.def"

// It cannot fail, and returns no error, so it cannot be among the missing.
EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return (cudaChannelFormatDesc){x, y, z, w, kind};
}

static const struct error {
    int code;
    const char *name, *text;
} errors[] = {
    {0, "cudaSuccess", "no error"},
#define OWN(name, text) {name, #name, text}
    OWN(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    OWN(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    OWN(cudaErrorInvalidSymbol, "invalid device symbol"),
    OWN(cudaErrorInvalidMemcpyDirection, "invalid direction for this copy"),
    OWN(cudaErrorMissingConfiguration, "the kernel was called without <<<>>>"),
    OWN(cudaErrorInvalidDeviceFunction, "invalid device function"),
#define ERROR(number, driver, runtime, text) {number, "cudaError" #runtime, text},
#include "api/errors.def"
};

static const struct error *find(cudaError_t code) {
    static const struct error unknown = {-1, "unrecognized error code", "unrecognized error code"};
    for (size_t i = 0; i < COUNT(errors); i++)
        if (errors[i].code == (int)code) return &errors[i];
    return &unknown;
}

EXPORT const char *cudaGetErrorName(cudaError_t code) { return find(code)->name; }
EXPORT const char *cudaGetErrorString(cudaError_t code) { return find(code)->text; }
