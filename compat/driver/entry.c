// The exported functions, made from the rows of driver.def and missing.def, and finding them by name.
#include "driver/driver.h"

#include <string.h>

_Thread_local thread_state zli_thread;

int zlCompatDriver(void) { return ZLI_DRIVER_VERSION; }

bool zlCompatUsePerThreadStream(bool per_thread) {
    bool before = zli_thread.per_thread_stream;
    zli_thread.per_thread_stream = per_thread;
    return before;
}

typedef enum need { NOTHING, DRIVER, CONTEXT } need;

static CUresult enter(const char *call, need needs) {
    zli_thread.call = call;
    if (needs >= DRIVER && zli_thread.in_host_function)
        return REFUSE(CUDA_ERROR_NOT_PERMITTED, "a stream's callback or host function cannot call CUDA");
    if (needs >= DRIVER && !zli_initialized) return CUDA_ERROR_NOT_INITIALIZED;
    return needs == CONTEXT ? zli_usable(zli_current()) : CUDA_SUCCESS;
}

// Clients provoke many errors on purpose, so those that have no more to say than their code are only "info".
static CUresult leave(CUresult result) {
    const char *name = NULL;
    if (result) zli_note_result(result);
    if (result && result != CUDA_ERROR_NOT_READY && !zli_cuGetErrorName(result, &name))
        zli_report(ZL_LOG_INFO, "returns %s", name);
    return result;
}

#define CALL(name, suffix, since, ...)                                                                       \
    CUresult name##suffix(PARAMETERS(__VA_ARGS__)) {                                                         \
        CUresult result = enter(#name, FIRST(__VA_ARGS__));                                                  \
        return leave(result ? result : zli_##name##suffix(ARGUMENTS(__VA_ARGS__)));                          \
    }
#define PTSZ(name, suffix, since, ...)                                                                       \
    CALL(name, suffix, since, __VA_ARGS__) PER_THREAD_TWIN(name##suffix##_ptsz, name##suffix, __VA_ARGS__)
#define PTDS(name, suffix, since, ...)                                                                       \
    CALL(name, suffix, since, __VA_ARGS__) PER_THREAD_TWIN(name##suffix##_ptds, name##suffix, __VA_ARGS__)
#define OLDER(name, suffix, since, newer)                                                                    \
    EXPORT __typeof__(newer) name##suffix __attribute__((alias(#newer)));
#include "api/driver.def"
#undef CALL
#undef PTSZ
#undef PTDS
#undef OLDER

#define NO(name) MISSING(name, )
#define LOST(name) MISSING(name, zlCompatLoseWork)
#include "driver/missing.def"
#undef NO
#undef LOST

typedef void (*procedure)(void);

static const struct entry {
    const char *name;
    int since;
    procedure legacy, per_thread;
} entries[] = {
#define ENTRY(name, since, legacy, per_thread) {#name, since, (procedure)(legacy), (procedure)(per_thread)},
#define CALL(name, suffix, since, ...) ENTRY(name, since, name##suffix, name##suffix)
#define PTSZ(name, suffix, since, ...) ENTRY(name, since, name##suffix, name##suffix##_ptsz)
#define PTDS(name, suffix, since, ...) ENTRY(name, since, name##suffix, name##suffix##_ptds)
#define OLDER CALL
#define NO(name) ENTRY(name, 0, name, name)
#define LOST NO
#include "api/driver.def"
#include "driver/missing.def"
};

CUresult zli_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                 CUdriverProcAddressQueryResult *status) {
    REQUIRE(name && function && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    const struct entry *best = NULL;
    bool is_known = false;
    for (const struct entry *entry = entries; entry < entries + COUNT(entries); entry++) {
        if (strcmp(entry->name, name) != 0) continue;
        is_known = true;
        if (entry->since <= version && (!best || entry->since > best->since)) best = entry;
    }
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *function = best ? (void *)(per_thread ? best->per_thread : best->legacy) : NULL;
    if (status && best) *status = CU_GET_PROC_ADDRESS_SUCCESS;
    if (status && !best)
        *status =
            is_known ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult zli_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    TRY(zli_cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult zli_cuGetExportTable(const void **table, const CUuuid *id) {
    REQUIRE(table && id);
    *table = NULL;
    // NVRTC asks for another table, and does well without it.
    if (memcmp(id->bytes, "\x6b\xd5\xfb\x6c", 4) != 0) {
        zli_report(ZL_LOG_INFO, "zl does not have this call");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return REFUSE(CUDA_ERROR_NOT_SUPPORTED,
                  "NVIDIA's own CUDA runtime is in this program, or in a library such as CuPy, PyTorch or "
                  "cuBLAS. It needs undocumented parts of NVIDIA's driver, which zl lacks.\n"
                  "hint: if you build it, build it under `zl exec`, or give nvcc -cudart shared");
}
