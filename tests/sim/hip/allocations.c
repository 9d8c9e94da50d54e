// HIP's calls that allocate, register, describe and free memory.
#include "runtime.h"
#include <unistd.h>

static void *as_pointer(uint64_t address) { return (void *)(uintptr_t)address; }

static hipError_t allocate(void **pointer, size_t size, memory_kind kind, unsigned flags) {
    ENTER;
    REQUIRE(pointer, hipErrorInvalidValue);
    *pointer = NULL;
    REQUIRE(!device_fault, device_fault);
    if (!size) return hipSuccess;
    allocation *block = memory_allocate(kind, size);
    REQUIRE(block, hipErrorOutOfMemory);
    block->flags = flags;
    block->device = current_device;
    *pointer = as_pointer(block->address);
    return hipSuccess;
}

HIP_API hipError_t hipMalloc(void **pointer, size_t size) {
    return allocate(pointer, size, MEMORY_DEVICE, 0);
}

HIP_API hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags) {
    return allocate(pointer, size, MEMORY_PINNED, flags);
}

HIP_API hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags) {
    REQUIRE(size && (flags == 1 || flags == 2), hipErrorInvalidValue); // Attached to the device or the host.
    return allocate(pointer, size, MEMORY_MANAGED, flags);
}

static hipError_t release(void *pointer, bool registered) {
    ENTER_TO_FREE;
    finish_all_devices();
    allocation *block = memory_find((uintptr_t)pointer);
    REQUIRE(block && block->address == (uintptr_t)pointer && block->kind != MEMORY_INTERNAL &&
                block->backing <= BACKING_SHARED && (block->kind == MEMORY_REGISTERED) == registered,
            registered && pointer ? hipErrorHostMemoryNotRegistered : hipErrorInvalidValue);
    memory_release(block);
    return hipSuccess;
}

HIP_API hipError_t hipFree(void *pointer) { return pointer ? release(pointer, false) : hipSuccess; }
HIP_API hipError_t hipHostFree(void *pointer) { return hipFree(pointer); }
HIP_API hipError_t hipHostUnregister(void *pointer) { return release(pointer, true); }

HIP_API hipError_t hipHostRegister(void *pointer, size_t size, unsigned flags) {
    ENTER;
    uint64_t address = (uintptr_t)pointer;
    REQUIRE(pointer && size && address + size > address && !is_device_address(address), hipErrorInvalidValue);
    const allocation *before = memory_before(address + size - 1);
    REQUIRE(!before || before->address + before->size <= address, hipErrorHostMemoryAlreadyRegistered);
    allocation *block = memory_register(pointer, size);
    REQUIRE(block, hipErrorOutOfMemory);
    block->flags = flags;
    return hipSuccess;
}

HIP_API hipError_t hipHostGetDevicePointer(void **device, void *host, unsigned flags) {
    ENTER;
    REQUIRE(device && !flags && memory_find((uintptr_t)host) && !is_device_address((uintptr_t)host),
            hipErrorInvalidValue);
    *device = host;
    return hipSuccess;
}

typedef struct pointer_attributes {
    enum { TYPE_UNREGISTERED, TYPE_HOST, TYPE_DEVICE, TYPE_MANAGED } type;
    int device;
    const void *device_pointer, *host_pointer;
    int is_managed;
    unsigned flags;
} pointer_attributes;

HIP_API hipError_t hipPointerGetAttributes(pointer_attributes *attributes, const void *pointer) {
    enum { INVALID_DEVICE_ID = -2 };
    ENTER;
    REQUIRE(attributes && pointer, hipErrorInvalidValue);
    const allocation *block = memory_find((uintptr_t)pointer);
    *attributes = (pointer_attributes){.type = TYPE_UNREGISTERED, .device = INVALID_DEVICE_ID};
    if (!block) return hipSuccess;
    bool on_device = is_device_address(block->address), managed = block->kind == MEMORY_MANAGED;
    *attributes = (pointer_attributes){.type = on_device ? TYPE_DEVICE
                                               : managed ? TYPE_MANAGED
                                                         : TYPE_HOST,
                                       .device = block->device,
                                       .device_pointer = pointer,
                                       .host_pointer = on_device ? NULL : pointer,
                                       .is_managed = managed,
                                       .flags = block->flags};
    return hipSuccess;
}

HIP_API hipError_t hipMemGetAddressRange(void **base, size_t *size, void *pointer) {
    ENTER;
    const allocation *block = memory_find((uintptr_t)pointer);
    REQUIRE(block, hipErrorNotFound);
    if (base) *base = as_pointer(block->address);
    if (size) *size = block->size;
    return hipSuccess;
}

HIP_API hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    ENTER;
    if (free_bytes) *free_bytes = DEVICE_MEMORY_BYTES - memory_used_bytes();
    if (total_bytes) *total_bytes = DEVICE_MEMORY_BYTES;
    return hipSuccess;
}

// ---- Sharing with other processes

enum { MEMORY_MAGIC = 0x6d656d };

HIP_API hipError_t hipIpcGetMemHandle(ipc_handle *handle, void *pointer) {
    ENTER;
    allocation *block = memory_find((uintptr_t)pointer);
    REQUIRE(handle && block && block->kind == MEMORY_DEVICE && block->backing <= BACKING_SHARED,
            hipErrorInvalidValue);
    if (block->backing == BACKING_HEAP) {
        int descriptor = file_create(block->size);
        REQUIRE(descriptor >= 0, hipErrorOutOfMemory);
        if (!memory_move_to_file(block, descriptor)) close(descriptor);
        REQUIRE(block->backing == BACKING_SHARED, hipErrorOutOfMemory);
    }
    file_name(block->descriptor, MEMORY_MAGIC, handle);
    return hipSuccess;
}

// The flag asks for access to a peer's memory, so it counts as the current GPU's.
HIP_API hipError_t hipIpcOpenMemHandle(void **pointer, ipc_handle handle, unsigned flags) {
    ENTER;
    REQUIRE(pointer && flags == 1, hipErrorInvalidValue);
    int descriptor = -1;
    hipError_t status = file_open(&handle, MEMORY_MAGIC, &descriptor);
    REQUIRE(!status, status);
    allocation *block =
        memory_map_file(memory_reserve(handle.size, 1), handle.size, descriptor, BACKING_OPENED);
    close(descriptor);
    REQUIRE(block, hipErrorOutOfMemory);
    block->device = current_device;
    *pointer = as_pointer(block->address);
    return hipSuccess;
}

HIP_API hipError_t hipIpcCloseMemHandle(void *pointer) {
    ENTER_TO_FREE;
    allocation *block = memory_find((uintptr_t)pointer);
    REQUIRE(block && block->address == (uintptr_t)pointer && block->backing == BACKING_OPENED,
            hipErrorInvalidValue);
    memory_release(block);
    return hipSuccess;
}
