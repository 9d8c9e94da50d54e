// Virtual memory on the hip and cuda devices.
#include "exec/backends/gpu.h"

#include "support/memory.h"

enum { // Both runtimes use these numbers.
    TYPE_PINNED = 1,
    HANDLE_DESCRIPTOR = 1,
    PLACE_DEVICE = 1,
    GRANULARITY_RECOMMENDED = 1,
};

typedef struct properties {
    int type, handle_types, place_type, place;
    uint64_t unused[2];
} properties;

static properties properties_of(const zl_device *device, bool is_exportable) {
    return (properties){TYPE_PINNED, is_exportable ? HANDLE_DESCRIPTOR : 0, PLACE_DEVICE,
                        .place = (int)device->info.index};
}

size_t zli_gpu_granularity(const zl_device *device) {
    const zli_gpu_calls *call = zli_gpu_calls_of(device);
    if (!call->granularity || !call->address_reserve || !call->address_free || !call->physical_create ||
        !call->physical_free || !call->physical_export || !call->physical_import || !call->map ||
        !call->unmap || !call->set_access)
        return 0;
    size_t granularity = 0;
    properties wanted = properties_of(device, false);
    int result = call->granularity(&granularity, &wanted, GRANULARITY_RECOMMENDED);
    zli_gpu_forget(device, result);
    return result ? 0 : granularity;
}

static zl_status reserve(zl_device *device, size_t bytes, size_t alignment, void *wanted, void **address,
                         zl_error **error) {
    ZLI_GPU_RETURN(device, "reserve addresses", error,
                   zli_gpu_calls_of(device)->address_reserve(address, bytes, alignment, wanted, 0));
}

static zl_status dispose_range(const zl_device *device, int (*call)(void *, size_t), void *start,
                               size_t bytes) {
    ZLI_GPU_RETURN(device, "free", NULL, call(start, bytes));
}

static void unreserve(zl_device *device, void *address, size_t bytes) {
    dispose_range(device, zli_gpu_calls_of(device)->address_free, address, bytes);
}

static zl_status create(zl_physical *physical, zl_error **error) {
    const zl_physical_info *info = &physical->info;
    properties wanted = properties_of(info->device, info->exportable);
    ZLI_GPU_RETURN(
        info->device, "allocate memory", error,
        zli_gpu_calls_of(info->device)->physical_create(&physical->native, info->bytes, &wanted, 0));
}

static zl_status import(zl_physical *physical, int descriptor, zl_error **error) {
    const zl_device *device = physical->info.device;
    intptr_t passed = zli_gpu_vendor_of(device)->imports_by_pointer ? (intptr_t)&descriptor : descriptor;
    ZLI_GPU_RETURN(device, "import memory", error,
                   zli_gpu_calls_of(device)->physical_import(&physical->native, passed, HANDLE_DESCRIPTOR));
}

static zl_status export(zl_physical *physical, int *descriptor, zl_error **error) {
    const zl_device *device = physical->info.device;
    ZLI_GPU_RETURN(
        device, "export memory", error,
        zli_gpu_calls_of(device)->physical_export(descriptor, physical->native, HANDLE_DESCRIPTOR, 0));
}

static void destroy(zl_physical *physical) {
    zli_gpu_dispose(physical->info.device, zli_gpu_calls_of(physical->info.device)->physical_free,
                    physical->native);
}

static zl_status map(zl_physical *physical, void *address, size_t bytes, zl_error **error) {
    const zl_device *device = physical->info.device;
    ZLI_GPU_RETURN(device, "map memory", error,
                   zli_gpu_calls_of(device)->map(address, bytes, 0, physical->native, 0));
}

static void unmap(zl_device *owner, void *address, size_t bytes) {
    dispose_range(owner, zli_gpu_calls_of(owner)->unmap, address, bytes);
}

static zl_status set_access(zl_device *user, void *address, size_t bytes, zl_access access,
                            zl_error **error) {
    static const int flags[] = {[ZL_ACCESS_NONE] = 0, [ZL_ACCESS_READ] = 1, [ZL_ACCESS_WRITE] = 3};
    int grant[] = {PLACE_DEVICE, (int)user->info.index, flags[access]};
    ZLI_GPU_RETURN(user, "give access to memory", error,
                   zli_gpu_calls_of(user)->set_access(address, bytes, grant, 1));
}

const zli_mapping_backend zli_gpu_mapping = {reserve, unreserve, create, import,    export,
                                             destroy, map,       unmap,  set_access};

static size_t bytes_in_mapping(const void *address) {
    zli_allocation found;
    if (!zli_memory_owner(address, &found) || found.kind != ZL_MEMORY_MAPPED) return SIZE_MAX;
    return found.bytes - (size_t)((const char *)address - found.start);
}

static zl_status write_row(zl_stream *stream, zli_rows row, zl_error **error) {
    zl_status status = ZL_OK;
    for (size_t left = row.row_bytes; left && !status; left -= row.row_bytes) {
        row.row_bytes = zli_min(left, zli_min(bytes_in_mapping(row.to), bytes_in_mapping(row.from)));
        status = zli_gpu_write(stream, &row, error);
        row.to = (char *)row.to + row.row_bytes;
        if (row.from) row.from = (const char *)row.from + row.row_bytes;
    }
    return status;
}

zl_status zli_gpu_write_by_mapping(zl_stream *stream, const zli_rows *rows, zl_error **error) {
    if (!rows->crosses_mappings) return zli_gpu_write(stream, rows, error);
    zl_status status = ZL_OK;
    zli_rows row = *rows;
    row.row_count = 1;
    for (size_t i = 0; i < rows->row_count && !status; i++) {
        row.to = (char *)rows->to + i * rows->to_pitch;
        if (rows->from) row.from = (const char *)rows->from + i * rows->from_pitch;
        status = write_row(stream, row, error);
    }
    return status;
}
