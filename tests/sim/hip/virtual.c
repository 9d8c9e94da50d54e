/* HIP's virtual memory. Each mapping is an allocation of its own: a copy cannot run on into the next, and the
 * calls that unmap it or set its access take exactly one. None of them waits for queued work. */
#include "runtime.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRANULARITY = 4096,
    TYPE_PINNED = 1,
    PLACE_DEVICE = 1,
    HANDLE_DESCRIPTOR = 1,
    READ = 1,
    READ_WRITE = 3
};

typedef struct properties {
    int type, handle_types, place_type, place;
} properties;

typedef struct access_grant {
    int place_type, place, flags;
} access_grant;

typedef struct record { // A reservation, or physical memory.
    struct record *next;
    uint64_t address, size;
    int descriptor, device;
    bool is_exportable;
} record;

static record *reservations, *physicals;

size_t virtual_count(void) {
    size_t count = 0;
    for (const record *each = reservations; each; each = each->next) count++;
    for (const record *each = physicals; each; each = each->next) count++;
    return count;
}

static record *add(record **list, record contents) {
    record *added = malloc(sizeof *added);
    if (!added) return NULL;
    *added = contents;
    added->next = *list;
    return *list = added;
}

static void drop(record **link) {
    record *dropped = *link;
    *link = dropped->next;
    free(dropped);
}

static record **link_to_reservation(uint64_t address) {
    record **link = &reservations;
    while (*link && address - (*link)->address >= (*link)->size) link = &(*link)->next;
    return link;
}

static record **link_to_physical(const record *handle) {
    record **link = &physicals;
    while (*link && *link != handle) link = &(*link)->next;
    return link;
}

static bool is_unmapped(uint64_t address, uint64_t size) {
    const allocation *before = memory_before(address + size - 1);
    return !before || before->address + before->size <= address;
}

static bool is_valid(const properties *wanted) {
    return wanted && wanted->type == TYPE_PINNED && wanted->place_type == PLACE_DEVICE &&
           is_gpu(wanted->place) && (unsigned)wanted->handle_types <= HANDLE_DESCRIPTOR;
}

HIP_API hipError_t hipMemGetAllocationGranularity(size_t *bytes, const properties *wanted, int which) {
    ENTER;
    REQUIRE(bytes && is_valid(wanted) && (unsigned)which <= 1, hipErrorInvalidValue);
    *bytes = GRANULARITY;
    return hipSuccess;
}

// The address that is asked for is only a hint, and is never followed.
HIP_API hipError_t hipMemAddressReserve(uint64_t *address, size_t size, size_t alignment, void *wanted,
                                        uint64_t flags) {
    (void)wanted;
    ENTER;
    REQUIRE(address && size && size % GRANULARITY == 0 && !(alignment & (alignment - 1)) && !flags,
            hipErrorInvalidValue);
    *address = memory_reserve(size, alignment > GRANULARITY ? alignment : GRANULARITY);
    REQUIRE(*address && add(&reservations, (record){.address = *address, .size = size}), hipErrorOutOfMemory);
    return hipSuccess;
}

HIP_API hipError_t hipMemAddressFree(uint64_t address, size_t size) {
    ENTER_TO_FREE;
    record **link = link_to_reservation(address);
    REQUIRE(*link && (*link)->address == address && (*link)->size == size && is_unmapped(address, size),
            hipErrorInvalidValue);
    drop(link);
    return hipSuccess;
}

// It takes the descriptor.
static hipError_t add_physical(record **handle, int descriptor, int device, bool is_exportable) {
    REQUIRE(descriptor >= 0, hipErrorOutOfMemory);
    *handle = add(&physicals, (record){NULL, 0, file_size(descriptor), descriptor, device, is_exportable});
    if (!*handle) close(descriptor);
    return noted(*handle ? hipSuccess : hipErrorOutOfMemory);
}

HIP_API hipError_t hipMemCreate(record **handle, size_t size, const properties *wanted, uint64_t flags) {
    ENTER;
    REQUIRE(handle && size && size % GRANULARITY == 0 && is_valid(wanted) && !flags, hipErrorInvalidValue);
    REQUIRE(size <= DEVICE_MEMORY_BYTES - memory_used_bytes(), hipErrorOutOfMemory);
    int descriptor = file_create(size);
    void *view = mmap(NULL, size, PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (view != MAP_FAILED) {
        fill_with_garbage(view, size);
        munmap(view, size);
    }
    return add_physical(handle, descriptor, wanted->place, wanted->handle_types);
}

HIP_API hipError_t hipMemRelease(record *handle) {
    ENTER_TO_FREE;
    record **link = link_to_physical(handle);
    REQUIRE(*link, hipErrorInvalidValue);
    close(handle->descriptor);
    drop(link);
    return hipSuccess;
}

HIP_API hipError_t hipMemExportToShareableHandle(int *descriptor, record *handle, int type, uint64_t flags) {
    ENTER;
    REQUIRE(descriptor && *link_to_physical(handle) && handle->is_exportable && type == HANDLE_DESCRIPTOR &&
                !flags,
            hipErrorInvalidValue);
    *descriptor = fcntl(handle->descriptor, F_DUPFD_CLOEXEC, 0);
    return noted(*descriptor < 0 ? hipErrorOutOfMemory : hipSuccess);
}

// Before 7.1, HIP takes the address of the descriptor.
HIP_API hipError_t hipMemImportFromShareableHandle(record **handle, const int *passed, int type) {
    ENTER;
    REQUIRE(handle && passed && type == HANDLE_DESCRIPTOR, hipErrorInvalidValue);
    int descriptor = gpu.hip_version < HIP_7_1 ? *passed : (int)(intptr_t)passed;
    REQUIRE(file_size(descriptor), hipErrorInvalidValue);
    return add_physical(handle, fcntl(descriptor, F_DUPFD_CLOEXEC, 0), current_device, false);
}

HIP_API hipError_t hipMemMap(uint64_t address, size_t size, size_t offset, record *handle, uint64_t flags) {
    ENTER;
    const record *range = *link_to_reservation(address);
    REQUIRE(range && size && (address | size) % GRANULARITY == 0 &&
                size <= range->address + range->size - address && is_unmapped(address, size),
            hipErrorInvalidValue);
    REQUIRE(*link_to_physical(handle) && size <= handle->size && !offset && !flags, hipErrorInvalidValue);
    allocation *block = memory_map_file(address, size, handle->descriptor, BACKING_MAPPED);
    REQUIRE(block, hipErrorOutOfMemory);
    block->device = handle->device;
    return hipSuccess;
}

static allocation *find_mapping(uint64_t address, uint64_t size) {
    allocation *block = memory_find(address);
    bool is_whole =
        block && block->backing == BACKING_MAPPED && block->address == address && block->size == size;
    return is_whole ? block : NULL;
}

HIP_API hipError_t hipMemUnmap(uint64_t address, size_t size) {
    ENTER_TO_FREE;
    allocation *block = find_mapping(address, size);
    REQUIRE(block, hipErrorInvalidValue);
    memory_release(block);
    return hipSuccess;
}

HIP_API hipError_t hipMemSetAccess(uint64_t address, size_t size, const access_grant *grants, size_t count) {
    ENTER;
    allocation *block = find_mapping(address, size);
    REQUIRE(block && grants && count, hipErrorInvalidValue);
    for (const access_grant *each = grants; each < grants + count; each++) {
        REQUIRE(each->place_type == PLACE_DEVICE && is_gpu(each->place) &&
                    (!each->flags || each->flags == READ || each->flags == READ_WRITE),
                hipErrorInvalidValue);
        unsigned bit = 1U << each->place;
        block->readers = (block->readers & ~bit) | (each->flags ? bit : 0);
        block->writers = (block->writers & ~bit) | (each->flags == READ_WRITE ? bit : 0);
    }
    return hipSuccess;
}
