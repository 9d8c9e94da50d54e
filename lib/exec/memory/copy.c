// Copies and fills. All eight public calls come down to one rectangle of rows in a stream.
#include "exec/device/device.h"
#include "exec/device/observer.h"

static bool host_can_reach(const zl_device *owner, const zli_allocation *memory) {
    return owner->info.kind == ZL_DEVICE_CPU || !zli_is_device_memory(memory->kind);
}

static zl_status check_side(zl_device *device, bool is_written, const void *address, size_t pitch,
                            zli_rows *rows, zl_error **error) {
    const char *side = is_written ? "destination" : "source";
    if (!address) return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s is NULL", side);
    if (rows->row_count > 1 && pitch < rows->row_bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s's pitch of %zu bytes is less than a row of %zu",
                        side, pitch, rows->row_bytes);
    size_t bytes;
    if (__builtin_mul_overflow(rows->row_count - 1, pitch, &bytes) ||
        __builtin_add_overflow(bytes, rows->row_bytes, &bytes) || bytes > UINTPTR_MAX - (uintptr_t)address)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s runs past the end of all memory", side);
    zli_allocation found;
    const zl_device *owner =
        zli_memory_look_up(device, address, &found) ? device : zli_memory_owner(address, &found);
    rows->unknown_memory |= owner != device;
    if (!owner && zl_address_find(address, NULL, NULL))
        return zli_fail(error, ZL_ERROR_ARGUMENT, "nothing is mapped at the %s, %p", side, address);
    if (!owner) return ZL_OK;
    if (owner->backend != device->backend && !host_can_reach(owner, &found))
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_ARGUMENT, "the %s lies on %s, which %s cannot reach", side,
                                 owner->name, device->name),
                        "use the device that holds the memory, or one of its streams");
    size_t offset = (size_t)((const char *)address - found.start);
    if (found.kind == ZL_MEMORY_MAPPED) {
        rows->crosses_mappings |= bytes > found.bytes - offset;
        return zli_mappings_check(device, address, bytes, is_written, error);
    }
    if (bytes <= found.bytes - offset) return ZL_OK;
    rows->unknown_memory = true;
    if (found.kind == ZL_MEMORY_REGISTERED) return ZL_OK; // The host's array may be longer than that part.
    return zli_fail(error, ZL_ERROR_ARGUMENT,
                    "the %s is %zu bytes at offset %zu of an allocation of %zu bytes", side, bytes, offset,
                    found.bytes);
}

zl_status zli_range_check(zl_device *device, const void *address, size_t bytes, bool is_written,
                          zl_error **error) {
    return check_side(device, is_written, address, bytes, &(zli_rows){.row_bytes = bytes, .row_count = 1},
                      error);
}

// Rows that only interleave do not overlap. Each side's rows are in rising order, so this merges two lists.
static bool overlaps(const zli_rows *rows) {
    uintptr_t to = (uintptr_t)rows->to, from = (uintptr_t)rows->from;
    uintptr_t last_to = to + (rows->row_count - 1) * rows->to_pitch;
    uintptr_t last_from = from + (rows->row_count - 1) * rows->from_pitch;
    while (to < last_from + rows->row_bytes && from < last_to + rows->row_bytes) {
        if (to + rows->row_bytes <= from)
            to += rows->to_pitch;
        else if (from + rows->row_bytes <= to)
            from += rows->from_pitch;
        else
            return true;
    }
    return false;
}

// No device's own copy is defined where the two sides overlap.
static zl_status copy_through_buffer(zl_stream *stream, const zli_rows *rows, zl_error **error) {
    zl_device *device = stream->device;
    const zli_backend *backend = device->backend;
    if (rows->to == rows->from && (rows->row_count == 1 || rows->to_pitch == rows->from_pitch)) return ZL_OK;
    void *buffer = NULL;
    zl_status status = backend->stream_wait(stream, NULL, error);
    if (!status)
        status =
            backend->allocate(device, ZL_MEMORY_DEVICE, rows->row_bytes * rows->row_count, &buffer, error);
    if (status) return status;
    zli_rows in = *rows, out = *rows;
    in.to = buffer;
    out.from = buffer;
    in.to_pitch = out.from_pitch = rows->row_bytes;
    status = backend->write(stream, &in, error);
    if (!status) status = backend->write(stream, &out, error);
    zl_status waited = backend->stream_wait(stream, NULL, status ? NULL : error);
    backend->release(device, ZL_MEMORY_DEVICE, buffer);
    return status ? status : waited;
}

zl_status zli_rows_check(zl_device *device, zli_rows *rows, bool *sides_overlap, zl_error **error) {
    bool is_fill = rows->pattern_bytes;
    zl_status status = check_side(device, true, rows->to, rows->to_pitch, rows, error);
    if (!status && !is_fill) status = check_side(device, false, rows->from, rows->from_pitch, rows, error);
    if (status) return status;
    if (rows->to_pitch == rows->row_bytes && (is_fill || rows->from_pitch == rows->row_bytes)) {
        rows->row_bytes *= rows->row_count;
        rows->row_count = 1;
    }
    *sides_overlap = !is_fill && overlaps(rows);
    return ZL_OK;
}

static zl_status capture_rows(zl_stream *stream, const zli_rows *rows, zl_error **error) {
    zl_command command = {sizeof command,
                          rows->pattern_bytes ? ZL_COMMAND_FILL : ZL_COMMAND_COPY,
                          .to = rows->to,
                          .from = rows->from,
                          .bytes = rows->row_bytes,
                          .row_count = rows->row_count,
                          .to_pitch = rows->to_pitch,
                          .from_pitch = rows->from_pitch,
                          .pattern = rows->pattern,
                          .pattern_bytes = rows->pattern_bytes};
    return stream->recorder->add(stream, &command, error);
}

static zl_status write_rows(zl_stream *stream, zli_rows *rows, zl_error **error) {
    if (!stream) return zli_null("the device or the stream", error);
    if (!rows->row_bytes || !rows->row_count) return ZL_OK;
    if (stream->recorder) return capture_rows(stream, rows, error);
    zl_device *device = stream->device;
    bool is_buffered = false;
    zl_status status = zli_rows_check(device, rows, &is_buffered, error);
    if (status) return status;
    status = zli_await(&(zli_goal){device, stream, .room = !is_buffered && !rows->unknown_memory}, error);
    if (status) return status;
    return zli_observe_write(is_buffered ? copy_through_buffer : device->backend->write, stream, rows, error);
}

zl_status zl_stream_copy_2d(zl_stream *stream, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                            size_t row_bytes, size_t row_count, zl_error **error) {
    return write_rows(stream, &(zli_rows){to, from, to_pitch, from_pitch, row_bytes, .row_count = row_count},
                      error);
}

zl_status zli_fill_check(const void *to, size_t pitch, size_t pattern_bytes, size_t row_bytes,
                         size_t row_count, zl_error **error) {
    if (pattern_bytes != 1 && pattern_bytes != 2 && pattern_bytes != 4)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a pattern has 1, 2 or 4 bytes, not %zu", pattern_bytes);
    if (((uintptr_t)to | row_bytes | (row_count > 1 ? pitch : 0)) % pattern_bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT,
                        "a fill's address, size and pitch must be multiples of its "
                        "pattern's %zu bytes",
                        pattern_bytes);
    return ZL_OK;
}

zl_status zl_stream_fill_2d(zl_stream *stream, void *to, size_t pitch, uint32_t pattern, size_t pattern_bytes,
                            size_t row_bytes, size_t row_count, zl_error **error) {
    zl_status status = zli_fill_check(to, pitch, pattern_bytes, row_bytes, row_count, error);
    if (status) return status;
    zli_rows rows = {to,
                     .to_pitch = pitch,
                     .row_bytes = row_bytes,
                     .row_count = row_count,
                     .pattern = pattern,
                     .pattern_bytes = (uint32_t)pattern_bytes};
    return write_rows(stream, &rows, error);
}

zl_status zl_stream_copy(zl_stream *stream, void *to, const void *from, size_t bytes, zl_error **error) {
    return zl_stream_copy_2d(stream, to, bytes, from, bytes, bytes, 1, error);
}

zl_status zl_stream_fill(zl_stream *stream, void *to, uint32_t pattern, size_t pattern_bytes, size_t bytes,
                         zl_error **error) {
    return zl_stream_fill_2d(stream, to, bytes, pattern, pattern_bytes, bytes, 1, error);
}

zl_status zl_memory_copy_2d(zl_device *device, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                            size_t row_bytes, size_t row_count, zl_error **error) {
    zl_stream *stream = zl_device_stream(device);
    zl_status status = zl_stream_copy_2d(stream, to, to_pitch, from, from_pitch, row_bytes, row_count, error);
    return status ? status : zl_stream_wait(stream, error);
}

zl_status zl_memory_fill_2d(zl_device *device, void *to, size_t pitch, uint32_t pattern, size_t pattern_bytes,
                            size_t row_bytes, size_t row_count, zl_error **error) {
    zl_stream *stream = zl_device_stream(device);
    zl_status status =
        zl_stream_fill_2d(stream, to, pitch, pattern, pattern_bytes, row_bytes, row_count, error);
    return status ? status : zl_stream_wait(stream, error);
}

zl_status zl_memory_copy(zl_device *device, void *to, const void *from, size_t bytes, zl_error **error) {
    return zl_memory_copy_2d(device, to, bytes, from, bytes, bytes, 1, error);
}

zl_status zl_memory_fill(zl_device *device, void *to, uint32_t pattern, size_t pattern_bytes, size_t bytes,
                         zl_error **error) {
    return zl_memory_fill_2d(device, to, bytes, pattern, pattern_bytes, bytes, 1, error);
}
