// Virtual memory. It belongs to no context, and a handle of physical memory is the address of its
// zl_physical.
#include "driver/calls.h"
#include "driver/context.h"
#include "driver/failure.h"
#include "driver/memory.h"

#include <search.h>
#include <stdlib.h>

typedef struct held { // The program's references to one zl_physical, so that a stale handle gets an error.
    zl_physical *physical;
    size_t count;
} held;

static void *handles; // A tsearch tree.

static int compare_handles(const void *a, const void *b) {
    CUdeviceptr left = as_address(((const held *)a)->physical),
                right = as_address(((const held *)b)->physical);
    return (left > right) - (left < right);
}

// It wants the lock held.
static held *find_held(CUmemGenericAllocationHandle handle) {
    held **node = tfind(&(held){.physical = as_pointer(handle)}, &handles, compare_handles);
    return node ? *node : NULL;
}

static held *add_held(zl_physical *physical) {
    held *added = malloc(sizeof *added);
    if (!added) return NULL;
    *added = (held){physical, 0};
    if (tsearch(added, &handles, compare_handles)) return added;
    free(added);
    return NULL;
}

// Hands one reference to the program.
static CUresult hand_over(zl_physical *physical, CUmemGenericAllocationHandle *handle) {
    zli_driver_lock();
    held *entry = find_held(as_address(physical));
    if (!entry) entry = add_held(physical);
    if (entry) entry->count++;
    zli_driver_unlock();
    if (!entry) zl_physical_free(physical);
    *handle = entry ? as_address(physical) : 0;
    return entry ? CUDA_SUCCESS : NO_HOST_MEMORY();
}

static CUresult find_physical(CUmemGenericAllocationHandle handle, zl_physical **physical) {
    zli_driver_lock();
    bool is_held = find_held(handle);
    zli_driver_unlock();
    REQUIRE_THAT(is_held, "0x%llx is not a handle of memory, or it was released", handle);
    *physical = as_pointer(handle);
    return CUDA_SUCCESS;
}

// These calls need no context, and all of the GPUs are of one kind.
static zl_device *any_device(void) {
    gpu *first = NULL;
    if (zli_is_usable(zli_current())) return zli_current()->gpu->zl;
    return zli_gpu(0, &first) ? NULL : first->zl;
}

CUresult zli_cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr wanted,
                                 unsigned long long flags) {
    REQUIRE(address);
    REQUIRE_THAT(!flags, "the flags must be 0");
    void *start = NULL;
    TRY(zli_check(
        NULL, zl_address_reserve(any_device(), bytes, alignment, as_pointer(wanted), &start, &zli_error)));
    *address = as_address(start);
    return CUDA_SUCCESS;
}

CUresult zli_cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    return zli_check(NULL, zl_address_free(as_pointer(address), bytes, &zli_error));
}

static CUresult read_properties(const CUmemAllocationProp *properties, gpu **on) {
    REQUIRE(properties);
    REQUIRE_THAT(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED,
                 "the type must be CU_MEM_ALLOCATION_TYPE_PINNED");
    REQUIRE_THAT(properties->location.type, "the properties name no location");
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl can map only a device's memory");
    // Programs try this type to learn whether the machine has a fabric.
    if (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC)
        return FAIL(CUDA_ERROR_NOT_SUPPORTED, "there is no fabric between machines");
    REQUIRE_THAT((unsigned)properties->requestedHandleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                 "memory can be exported only as a file descriptor");
    return zli_gpu(properties->location.id, on);
}

CUresult zli_cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                           CUmemAllocationGranularity_flags which) {
    gpu *on = NULL;
    REQUIRE(bytes);
    REQUIRE_THAT((unsigned)which <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, "the option %d is unknown", which);
    TRY(read_properties(properties, &on));
    *bytes = on->info->mapping_granularity;
    return *bytes ? CUDA_SUCCESS
                  : REFUSE(CUDA_ERROR_NOT_SUPPORTED, "%s has no virtual memory", on->info->name);
}

CUresult zli_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                         const CUmemAllocationProp *properties, unsigned long long flags) {
    gpu *on = NULL;
    REQUIRE(handle);
    REQUIRE_THAT(!flags, "the flags must be 0");
    TRY(read_properties(properties, &on));
    zl_physical_options options = {sizeof options, .exportable = properties->requestedHandleTypes};
    zl_physical *made = NULL;
    TRY(zli_check(NULL, zl_physical_create(on->zl, bytes, &options, &made, &zli_error)));
    return hand_over(made, handle);
}

CUresult zli_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    REQUIRE(handle);
    zl_physical *found = NULL;
    TRY(zli_check(NULL, zl_physical_retain(address, &found, &zli_error)));
    return hand_over(found, handle);
}

CUresult zli_cuMemRelease(CUmemGenericAllocationHandle handle) {
    zli_driver_lock();
    held *entry = find_held(handle);
    bool is_held = entry;
    if (is_held && --entry->count == 0) {
        tdelete(entry, &handles, compare_handles);
        free(entry);
    }
    zli_driver_unlock();
    REQUIRE_THAT(is_held, "0x%llx is not a handle of memory, or it was released", handle);
    zl_physical_free(as_pointer(handle));
    return CUDA_SUCCESS;
}

CUresult zli_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                    CUmemGenericAllocationHandle handle) {
    zl_physical *physical = NULL;
    REQUIRE(properties);
    TRY(find_physical(handle, &physical));
    const zl_physical_info *info = zl_physical_describe(physical);
    *properties = (CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED,
                                        info->exportable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0,
                                        .location = {CU_MEM_LOCATION_TYPE_DEVICE, zli_ordinal(info->device)}};
    return CUDA_SUCCESS;
}

CUresult zli_cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle handle,
                                          CUmemAllocationHandleType type, unsigned long long flags) {
    zl_physical *physical = NULL;
    REQUIRE(descriptor);
    REQUIRE_THAT(!flags, "the flags must be 0");
    REQUIRE_THAT(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                 "memory can be exported only as a file descriptor");
    TRY(find_physical(handle, &physical));
    int made = -1;
    TRY(zli_check(NULL, zl_physical_export(physical, &made, &zli_error)));
    *(int *)descriptor = made;
    return CUDA_SUCCESS;
}

CUresult zli_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor,
                                            CUmemAllocationHandleType type) {
    REQUIRE(handle);
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "memory can be imported only from a file descriptor");
    zl_physical *made = NULL;
    TRY(zli_check(NULL, zl_physical_import(any_device(), (int)as_address(descriptor), &made, &zli_error)));
    return hand_over(made, handle);
}

CUresult zli_cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                      unsigned long long flags) {
    zl_physical *physical = NULL;
    REQUIRE_THAT(!flags, "the flags must be 0");
    TRY(find_physical(handle, &physical));
    if (offset) return FAIL(CUDA_ERROR_NOT_SUPPORTED, "the offset must be 0");
    return zli_check(NULL, zl_memory_map(as_pointer(address), bytes, physical, &zli_error));
}

CUresult zli_cuMemUnmap(CUdeviceptr address, size_t bytes) {
    return zli_check(NULL, zl_memory_unmap(as_pointer(address), bytes, &zli_error));
}

// Unlike other calls, these take a wrong device for a wrong value.
static CUresult read_location(const CUmemLocation *location, gpu **on) {
    REQUIRE(location);
    REQUIRE_THAT(location->type == CU_MEM_LOCATION_TYPE_DEVICE && !zli_gpu(location->id, on),
                 "the location is not a device");
    return CUDA_SUCCESS;
}

static CUresult read_access(const CUmemAccessDesc *grant, gpu **on, zl_access *access) {
    TRY(read_location(&grant->location, on));
    for (*access = ZL_ACCESS_NONE; *access <= ZL_ACCESS_WRITE; ++*access)
        if (zli_access_flags(*access) == grant->flags) return CUDA_SUCCESS;
    return FAIL(CUDA_ERROR_INVALID_VALUE, "the access 0x%x is unknown", grant->flags);
}

CUresult zli_cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *grants, size_t count) {
    gpu *on = NULL;
    zl_access access = ZL_ACCESS_NONE;
    REQUIRE(grants && count);
    for (size_t i = 0; i < count; i++) TRY(read_access(&grants[i], &on, &access));
    for (size_t i = 0; i < count; i++) {
        TRY(read_access(&grants[i], &on, &access));
        TRY(zli_check(NULL, zl_memory_set_access(as_pointer(address), bytes, on->zl, access, &zli_error)));
    }
    return CUDA_SUCCESS;
}

CUresult zli_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address) {
    gpu *on = NULL;
    zl_memory_info memory;
    REQUIRE(flags);
    TRY(read_location(location, &on));
    REQUIRE_THAT(zli_find_memory(address, &memory) && memory.kind == ZL_MEMORY_MAPPED,
                 "nothing is mapped at 0x%llx", address);
    *flags = (unsigned)zli_access_flags(zl_memory_access(as_pointer(address), on->zl));
    return CUDA_SUCCESS;
}
