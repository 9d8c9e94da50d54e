// What is known about an address, and hints about managed memory.
#include "driver/driver.h"

#include <string.h>

typedef struct pointer {
    CUdeviceptr address;
    bool is_known;
    zl_memory_info info;
    const allocation *own; // NULL for a module's variables, and for what the program got from zl itself.
} pointer;

static pointer look_up(CUdeviceptr address) {
    pointer found = {address, .info.size = sizeof found.info};
    found.is_known = zl_memory_find(as_pointer(address), &found.info);
    if (found.is_known) found.own = zli_allocation(found.info.start);
    return found;
}

static bool is_on_host(const pointer *at) {
    return at->info.kind == ZL_MEMORY_PINNED || at->info.kind == ZL_MEMORY_REGISTERED;
}

static CUdevice ordinal(const pointer *at) {
    gpu *each;
    for (CUdevice i = 0; !zli_gpu(i, &each); i++)
        if (each->zl == at->info.device) return i;
    return 0;
}

static CUcontext owner(const pointer *at) {
    CUcontext context = NULL;
    if (at->own) return at->own->head.context;
    return at->is_known && !zli_context_on(ordinal(at), &context) ? context : NULL;
}

// Gives the value, which means nothing for an unknown pointer, and its size, which is 0 for a wrong
// attribute.
static size_t evaluate(const pointer *at, CUpointer_attribute attribute, uint64_t *value) {
    const zl_memory_info *info = &at->info;
    CUdeviceptr offset = at->address - as_address(info->start);
    bool is_managed = info->kind == ZL_MEMORY_MANAGED;
#define GIVE(name, type, expression)                                                                         \
    case CU_POINTER_ATTRIBUTE_##name: *value = (expression); return sizeof(type)
    switch (attribute) {
        GIVE(CONTEXT, void *, as_address(owner(at)));
        GIVE(MEMORY_TYPE, unsigned, is_on_host(at) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        GIVE(DEVICE_POINTER, CUdeviceptr, as_address(info->device_start) + offset);
        GIVE(HOST_POINTER, void *, is_on_host(at) || is_managed ? at->address : 0);
        GIVE(SYNC_MEMOPS, bool, at->own && at->own->sync_memops);
        GIVE(BUFFER_ID, uint64_t, info->id);
        GIVE(IS_MANAGED, unsigned, is_managed);
        GIVE(DEVICE_ORDINAL, int, (uint64_t)ordinal(at));
        GIVE(IS_LEGACY_CUDA_IPC_CAPABLE, bool, false);
        GIVE(RANGE_START_ADDR, CUdeviceptr, as_address(info->start));
        GIVE(RANGE_SIZE, size_t, info->bytes);
        GIVE(MAPPED, bool, true);
        GIVE(IS_GPU_DIRECT_RDMA_CAPABLE, unsigned, 0);
        GIVE(ACCESS_FLAGS, unsigned, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
        GIVE(MEMPOOL_HANDLE, void *, at->own ? as_address(at->own->pool) : 0);
    default: return 0;
    }
}

CUresult zli_cuPointerGetAttribute(void *result, CUpointer_attribute attribute, CUdeviceptr address) {
    pointer at = look_up(address);
    uint64_t value = 0;
    size_t bytes = evaluate(&at, attribute, &value);
    REQUIRE(result && at.is_known && bytes && (value || attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER));
    memcpy(result, &value, bytes);
    return CUDA_SUCCESS;
}

// Unlike the single form, this answers for any address.
CUresult zli_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **results,
                                    CUdeviceptr address) {
    enum { NO_DEVICE = -2 };
    REQUIRE(attributes && results);
    pointer at = look_up(address);
    for (unsigned i = 0; i < count; i++) {
        uint64_t value = 0;
        size_t bytes = evaluate(&at, attributes[i], &value);
        REQUIRE(bytes && results[i]);
        if (!at.is_known)
            value = attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ? (uint64_t)NO_DEVICE : 0;
        if (!at.is_known && attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER) value = address;
        memcpy(results[i], &value, bytes);
    }
    return CUDA_SUCCESS;
}

CUresult zli_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    allocation *memory = (allocation *)look_up(address).own;
    REQUIRE(value && memory && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    memory->sync_memops = *(const char *)value;
    return CUDA_SUCCESS;
}

CUresult zli_cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
    pointer at = look_up(address);
    if (!at.is_known) return CUDA_ERROR_NOT_FOUND;
    if (start) *start = as_address(at.info.start);
    if (bytes) *bytes = at.info.bytes;
    return CUDA_SUCCESS;
}

// ---- These only say where managed memory had best be. The host and every stream can always reach it.

static CUresult check_managed(CUdeviceptr address, size_t bytes) {
    pointer at = look_up(address);
    REQUIRE(at.is_known && at.info.kind == ZL_MEMORY_MANAGED);
    REQUIRE(bytes <= at.info.bytes - (address - as_address(at.info.start)));
    return CUDA_SUCCESS;
}

static CUresult check_place(CUdevice device) {
    enum { HOST = -1 };
    gpu *found;
    return device == HOST ? CUDA_SUCCESS : zli_gpu(device, &found);
}

static CUdevice place_of(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
}

CUresult zli_cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device) {
    enum { FIRST_ADVICE = 1, FIRST_WITH_PLACE = 3, LAST_ADVICE = 6 };
    REQUIRE(advice >= FIRST_ADVICE && advice <= LAST_ADVICE);
    if (advice >= FIRST_WITH_PLACE) TRY(check_place(device));
    return check_managed(address, bytes);
}

CUresult zli_cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location) {
    return zli_cuMemAdvise(address, bytes, advice, place_of(location));
}

CUresult zli_cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
    TRY(zli_stream(stream, &stream));
    TRY(check_place(device));
    return check_managed(address, bytes);
}

CUresult zli_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
                                   CUstream stream) {
    REQUIRE(!flags);
    return zli_cuMemPrefetchAsync(address, bytes, place_of(location), stream);
}

CUresult zli_cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags) {
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE);
    TRY(zli_stream(stream, &stream));
    return check_managed(address, bytes);
}
