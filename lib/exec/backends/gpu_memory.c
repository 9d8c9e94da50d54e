// Virtual memory, sharing, peers and values on the hip and cuda devices, whose calls for them agree.
#include "exec/backends/gpu.h"

#include "support/memory.h"

enum { // Both runtimes use these numbers.
    RESULT_INVALID_VALUE = 1,
    RESULT_INVALID_CONTEXT = 201,
    RESULT_MAP_FAILED = 205,
    RESULT_INVALID_HANDLE = 400,
    RESULT_PEER_ENABLED = 704,
    TYPE_PINNED = 1,
    HANDLE_DESCRIPTOR = 1,
    PLACE_DEVICE = 1,
    GRANULARITY_RECOMMENDED = 1,
    OPEN_WITH_PEER_ACCESS = 1,
    EVENT_UNTIMED_AND_SHARED = 6,
};

typedef struct properties {
    int type, handle_types, place_type, place;
    uint64_t unused[2];
} properties;

static const zli_vendor *vendor_of(const zl_device *device) {
    return ((const zli_gpu *)device->native)->vendor;
}
static const zli_gpu_calls *calls(const zl_device *device) { return &vendor_of(device)->calls; }

// For a result that is not passed to zli_gpu_leave.
static void forget(const zl_device *device, int result) {
    if (result > 0 && vendor_of(device)->forget) vendor_of(device)->forget(result);
}

static properties properties_of(const zl_device *device, bool is_exportable) {
    return (properties){TYPE_PINNED, is_exportable ? HANDLE_DESCRIPTOR : 0, PLACE_DEVICE,
                        .place = (int)device->info.index};
}

void zli_gpu_describe_memory(zl_device *device, bool maps, bool shares, bool has_values) {
    const zli_gpu_calls *call = calls(device);
    zl_device_info *info = &device->info;
    info->shares_memory = shares && call->memory_share && call->memory_open && call->memory_close &&
                          call->event_share && call->event_open;
    info->stream_values = has_values && call->wait_32 && call->wait_64 && call->write_32 && call->write_64;
    if (!maps || !call->granularity || !call->address_reserve || !call->address_free ||
        !call->physical_create || !call->physical_free || !call->physical_export || !call->physical_import ||
        !call->map || !call->unmap || !call->set_access)
        return;
    size_t granularity = 0;
    properties wanted = properties_of(device, false);
    int result = call->granularity(&granularity, &wanted, GRANULARITY_RECOMMENDED);
    forget(device, result);
    info->mapping_granularity = result ? 0 : granularity;
}

// ---- Virtual memory

static zl_status reserve(zl_device *device, size_t bytes, size_t alignment, void *wanted, void **address,
                         zl_error **error) {
    ZLI_GPU_RETURN(device, "reserve addresses", error,
                   calls(device)->address_reserve(address, bytes, alignment, wanted, 0));
}

// What cannot be freed is lost with the runtime that refuses, and the next wait reports that runtime's state.
static zl_status dispose(const zl_device *device, int (*call)(void *), void *handle) {
    ZLI_GPU_RETURN(device, "free", NULL, call(handle));
}

static zl_status dispose_range(const zl_device *device, int (*call)(void *, size_t), void *start,
                               size_t bytes) {
    ZLI_GPU_RETURN(device, "free", NULL, call(start, bytes));
}

static void unreserve(zl_device *device, void *address, size_t bytes) {
    dispose_range(device, calls(device)->address_free, address, bytes);
}

static zl_status create(zl_physical *physical, zl_error **error) {
    const zl_physical_info *info = &physical->info;
    properties wanted = properties_of(info->device, info->exportable);
    ZLI_GPU_RETURN(info->device, "allocate memory", error,
                   calls(info->device)->physical_create(&physical->native, info->bytes, &wanted, 0));
}

static zl_status import(zl_physical *physical, int descriptor, zl_error **error) {
    const zl_device *device = physical->info.device;
    intptr_t passed = vendor_of(device)->imports_by_pointer ? (intptr_t)&descriptor : descriptor;
    ZLI_GPU_RETURN(device, "import memory", error,
                   calls(device)->physical_import(&physical->native, passed, HANDLE_DESCRIPTOR));
}

static zl_status export(zl_physical *physical, int *descriptor, zl_error **error) {
    const zl_device *device = physical->info.device;
    ZLI_GPU_RETURN(device, "export memory", error,
                   calls(device)->physical_export(descriptor, physical->native, HANDLE_DESCRIPTOR, 0));
}

static void destroy(zl_physical *physical) {
    dispose(physical->info.device, calls(physical->info.device)->physical_free, physical->native);
}

static zl_status map(zl_physical *physical, void *address, size_t bytes, zl_error **error) {
    const zl_device *device = physical->info.device;
    ZLI_GPU_RETURN(device, "map memory", error, calls(device)->map(address, bytes, 0, physical->native, 0));
}

static void unmap(zl_device *owner, void *address, size_t bytes) {
    dispose_range(owner, calls(owner)->unmap, address, bytes);
}

static zl_status set_access(zl_device *user, void *address, size_t bytes, zl_access access,
                            zl_error **error) {
    static const int flags[] = {[ZL_ACCESS_NONE] = 0, [ZL_ACCESS_READ] = 1, [ZL_ACCESS_WRITE] = 3};
    int grant[] = {PLACE_DEVICE, (int)user->info.index, flags[access]};
    ZLI_GPU_RETURN(user, "give access to memory", error, calls(user)->set_access(address, bytes, grant, 1));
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

// ---- Sharing

static zl_status share_memory(zl_device *device, void *start, size_t bytes, zl_ticket *ticket,
                              zl_error **error) {
    (void)bytes;
    ZLI_GPU_RETURN(device, "share memory", error, calls(device)->memory_share(ticket, start));
}

// Gives the status that memory.h promises for a ticket that cannot be opened.
static zl_status leave_opening(const zl_device *device, intptr_t previous, int result, zl_error **error) {
    bool is_own = result == RESULT_INVALID_CONTEXT;
    if (is_own) forget(device, result);
    if (result == RESULT_MAP_FAILED || result == RESULT_INVALID_HANDLE) result = RESULT_INVALID_VALUE;
    zl_status status = zli_gpu_leave(device, previous, is_own ? 0 : result, "open the ticket", error);
    return is_own ? zli_fail(error, ZL_ERROR_UNSUPPORTED, "a process cannot open its own ticket") : status;
}

static int open_and_measure(const zli_gpu_calls *call, const zl_ticket *ticket, void **start, size_t *bytes) {
    int result = call->memory_open(start, *ticket, OPEN_WITH_PEER_ACCESS);
    if (result) return result;
    void *base = NULL;
    result = call->allocation_of(&base, bytes, *start);
    if (result)
        call->memory_close(*start);
    else
        *bytes -= (size_t)((char *)*start - (char *)base);
    return result;
}

static zl_status open_memory(zl_device *device, const zl_ticket *ticket, void **start, size_t *bytes,
                             zl_error **error) {
    intptr_t previous;
    int result;
    if (zli_gpu_enter(device, &previous, &result))
        result = open_and_measure(calls(device), ticket, start, bytes);
    return leave_opening(device, previous, result, error);
}

static void close_memory(zl_device *device, void *start, size_t bytes) {
    (void)bytes;
    dispose(device, calls(device)->memory_close, start);
}

static zl_status create_event(zl_event *event, const zl_ticket *ticket, zl_error **error) {
    const zl_device *device = event->device;
    if (!ticket)
        ZLI_GPU_RETURN(device, "create an event", error,
                       calls(device)->event_create(&event->native, EVENT_UNTIMED_AND_SHARED));
    intptr_t previous;
    int result;
    if (zli_gpu_enter(device, &previous, &result))
        result = calls(device)->event_open(&event->native, *ticket);
    return leave_opening(device, previous, result, error);
}

static zl_status share_event(zl_event *event, zl_ticket *ticket, zl_error **error) {
    ZLI_GPU_RETURN(event->device, "share the event", error,
                   calls(event->device)->event_share(ticket, event->native));
}

const zli_sharing_backend zli_gpu_sharing = {share_memory, open_memory, close_memory, create_event,
                                             share_event};

// ---- Peers

static int read_peer(const zl_device *device, const zl_device *peer, zl_peer_info *info) {
    const zli_gpu_calls *call = calls(device);
    if (!call->can_access || !call->peer_attribute || !call->peer_enable || !call->peer_disable) return 0;
    int from = (int)device->info.index, to = (int)peer->info.index, can = 0, atomics = 0;
    int result = call->can_access(&can, from, to);
    info->can_access = can;
    if (result || !can) return result;
    // NVIDIA counts the attributes from 1, and HIP from 0. The rank is the first, and atomics the third.
    int first = device->info.kind == ZL_DEVICE_CUDA;
    forget(device, call->peer_attribute(&info->rank, first, from, to));
    forget(device, call->peer_attribute(&atomics, first + 2, from, to));
    info->native_atomics = atomics;
    return 0;
}

static zl_status query(zl_device *device, zl_device *peer, zl_peer_info *info, zl_error **error) {
    ZLI_GPU_RETURN(device, "ask about a peer", error, read_peer(device, peer, info));
}

// NVIDIA's driver names a peer by its context, and HIP by its number.
static intptr_t name_of(const zl_device *peer) {
    void *context = ((const zli_gpu *)peer->native)->context;
    return context ? (intptr_t)context : (intptr_t)peer->info.index;
}

static int enable_once(const zl_device *device, const zl_device *peer, bool *is_new) {
    int result = calls(device)->peer_enable(name_of(peer), 0);
    *is_new = !result;
    if (result != RESULT_PEER_ENABLED) return result;
    forget(device, result);
    return 0;
}

static zl_status enable(zl_device *device, zl_device *peer, bool *is_new, zl_error **error) {
    ZLI_GPU_RETURN(device, "enable access to a peer", error, enable_once(device, peer, is_new));
}

static zl_status try_to_disable(const zl_device *device, const zl_device *peer) {
    ZLI_GPU_RETURN(device, "disable access to a peer", NULL, calls(device)->peer_disable(name_of(peer)));
}

static void disable(zl_device *device, zl_device *peer) { try_to_disable(device, peer); }

const zli_peer_backend zli_gpu_peers = {query, enable, disable};

// ---- Values. zl_comparison has the runtimes' numbers.

static int queue_value(const zli_gpu_calls *call, void *stream, const zl_value_step *value) {
    void *address = value->address;
    if (value->bytes == 8)
        return value->waits ? call->wait_64(stream, address, value->value, value->comparison, UINT64_MAX)
                            : call->write_64(stream, address, value->value, 0);
    uint32_t narrow = (uint32_t)value->value;
    return value->waits ? call->wait_32(stream, address, narrow, value->comparison, UINT32_MAX)
                        : call->write_32(stream, address, narrow, 0);
}

zl_status zli_gpu_stream_value(zl_stream *stream, const zl_value_step *value, zl_error **error) {
    ZLI_GPU_RETURN(stream->device, value->waits ? "queue a wait" : "queue a write", error,
                   queue_value(calls(stream->device), stream->native, value));
}
