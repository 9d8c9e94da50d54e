// Allocating, registering and freeing memory.
#include "driver/driver.h"

#include <search.h>

static void *allocations; // A tsearch tree, by start.

static int compare_starts(const void *a, const void *b) {
    CUdeviceptr left = as_address(((const allocation *)a)->start),
                right = as_address(((const allocation *)b)->start);
    return (left > right) - (left < right);
}

allocation *zli_allocation(const void *start) {
    zli_lock();
    allocation **node = tfind(&(allocation){.start = (void *)start}, &allocations, compare_starts);
    allocation *found = node ? *node : NULL;
    zli_unlock();
    return found;
}

static void destroy_allocation(void *self) {
    allocation *memory = self;
    if (!memory->start) return;
    zli_pool_forget(memory);
    zli_lock();
    tdelete(memory, &allocations, compare_starts);
    zli_unlock();
    zli_check(memory->head.context, memory->kind == ZL_MEMORY_REGISTERED
                                        ? zl_memory_unregister(memory->gpu->zl, memory->start, &zli_error)
                                        : zl_memory_free(memory->start, &zli_error));
}

// `host` is the memory to register, for that kind.
static CUresult acquire(gpu *on, CUcontext owner, zl_memory_kind kind, void *host, size_t bytes,
                        allocation **made) {
    allocation *memory = zli_object_new(KIND_ALLOCATION, sizeof *memory, owner, destroy_allocation);
    if (!memory) return CUDA_ERROR_OUT_OF_MEMORY;
    void *address = NULL;
    CUresult result = zli_check(owner, host ? zl_memory_register(on->zl, host, bytes, &address, &zli_error)
                                            : zl_memory_allocate(on->zl, kind, bytes, &address, &zli_error));
    if (!result) {
        memory->start = host ? host : address;
        memory->bytes = bytes;
        memory->kind = kind;
        memory->gpu = on;
        zli_lock();
        if (!tsearch(memory, &allocations, compare_starts)) result = CUDA_ERROR_OUT_OF_MEMORY;
        zli_unlock();
    }
    if (result) zli_object_free(memory);
    if (!result) *made = memory;
    return result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

CUresult zli_allocate(gpu *on, CUcontext owner, zl_memory_kind kind, size_t bytes, allocation **made) {
    return acquire(on, owner, kind, NULL, bytes, made);
}

static CUresult acquire_here(zl_memory_kind kind, void *host, size_t bytes, unsigned flags,
                             CUdeviceptr *address) {
    allocation *made = NULL;
    REQUIRE(address && bytes);
    TRY(acquire(zli_current()->gpu, zli_current(), kind, host, bytes, &made));
    made->flags = flags;
    *address = as_address(made->start);
    return CUDA_SUCCESS;
}

CUresult zli_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    return zli_check(zli_current(),
                     zl_device_memory(zli_current()->gpu->zl, free_bytes, total_bytes, &zli_error));
}

CUresult zli_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    return acquire_here(ZL_MEMORY_DEVICE, NULL, bytes, 0, address);
}

CUresult zli_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t row_count,
                                unsigned element_bytes) {
    enum { ALIGNMENT = 512 };
    size_t bytes = 0;
    REQUIRE(pitch && row_bytes <= INT32_MAX &&
            (element_bytes == 4 || element_bytes == 8 || element_bytes == 16));
    *pitch = (row_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (__builtin_mul_overflow(*pitch, row_count, &bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
    return zli_cuMemAlloc_v2(address, bytes);
}

CUresult zli_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return acquire_here(ZL_MEMORY_MANAGED, NULL, bytes, 0, address);
}

CUresult zli_cuMemHostAlloc(void **host, size_t bytes, unsigned flags) {
    CUdeviceptr address = 0;
    REQUIRE(host && flags <= 7);
    if (bytes) TRY(acquire_here(ZL_MEMORY_PINNED, NULL, bytes, flags, &address));
    *host = as_pointer(address);
    return CUDA_SUCCESS;
}

CUresult zli_cuMemAllocHost_v2(void **host, size_t bytes) { return zli_cuMemHostAlloc(host, bytes, 0); }

CUresult zli_cuMemHostRegister_v2(void *host, size_t bytes, unsigned flags) {
    CUdeviceptr address = 0;
    zl_memory_info known = {.size = sizeof known};
    REQUIRE(host && bytes && flags <= 15);
    if (zl_memory_find(host, &known) || zl_memory_find((char *)host + bytes - 1, &known))
        return known.kind == ZL_MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                  : CUDA_ERROR_INVALID_VALUE;
    return acquire_here(ZL_MEMORY_REGISTERED, host, bytes, flags, &address);
}

// Freeing waits for the device, so it is where a kernel's failure comes to light.
static CUresult release(allocation *memory) {
    CUcontext context = memory->head.context;
    if (context) TRY(zli_context_wait(context));
    zli_object_free(memory);
    return CUDA_SUCCESS;
}

CUresult zli_cuMemFree_v2(CUdeviceptr address) {
    if (!address) return CUDA_SUCCESS;
    allocation *memory = zli_allocation(as_pointer(address));
    REQUIRE(memory && !memory->is_spare &&
            (memory->kind == ZL_MEMORY_DEVICE || memory->kind == ZL_MEMORY_MANAGED));
    return release(memory);
}

CUresult zli_cuMemFreeHost(void *host) {
    if (!host) return CUDA_SUCCESS;
    allocation *memory = zli_allocation(host);
    REQUIRE(memory && memory->kind == ZL_MEMORY_PINNED);
    return release(memory);
}

CUresult zli_cuMemHostUnregister(void *host) {
    REQUIRE(host);
    allocation *memory = zli_allocation(host);
    if (!memory) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    REQUIRE(memory->kind == ZL_MEMORY_REGISTERED);
    return release(memory);
}

static bool find_host_memory(const void *host, zl_memory_info *info) {
    *info = (zl_memory_info){.size = sizeof *info};
    return zl_memory_find(host, info) && info->kind != ZL_MEMORY_DEVICE && info->kind != ZL_MEMORY_VARIABLES;
}

CUresult zli_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *host, unsigned flags) {
    zl_memory_info info;
    REQUIRE(address && !flags && find_host_memory(host, &info));
    *address = as_address(info.device_start) + (as_address(host) - as_address(info.start));
    return CUDA_SUCCESS;
}

CUresult zli_cuMemHostGetFlags(unsigned *flags, void *host) {
    zl_memory_info info;
    REQUIRE(flags && find_host_memory(host, &info));
    const allocation *memory = zli_allocation(info.start);
    *flags = (memory ? memory->flags : 0) | CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}
