// Writing values in a stream, and waiting for them.
#include "exec/device/device.h"

static zl_status check_step(const zl_value_step *step, zl_error **error) {
    if (!step->address) return zli_null("a value's address", error);
    if (step->bytes != 4 && step->bytes != 8)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a value has 4 or 8 bytes, not %zu", step->bytes);
    if ((uintptr_t)step->address % step->bytes)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "%p is not aligned to the value's %zu bytes", step->address,
                        step->bytes);
    if (step->bytes == 4 && step->value > UINT32_MAX)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the value does not fit in 4 bytes");
    if (step->waits && (unsigned)step->comparison > ZL_COMPARISON_NOR)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "there is no comparison %u", (unsigned)step->comparison);
    return ZL_OK;
}

// A runtime that has no values can still write 4 bytes, as a fill.
static zl_status check_on(zl_device *device, const zl_value_step *step, zl_error **error) {
    if (!device->info.stream_values && (step->waits || step->bytes != 4))
        return zli_fail(error, ZL_ERROR_UNSUPPORTED,
                        "the runtime of %s can only write values of 4 bytes in a stream", device->name);
    return zli_range_check(device, step->address, step->bytes, !step->waits, error);
}

static zl_status queue_step(zl_stream *stream, const zl_value_step *step, zl_error **error) {
    if (!stream->device->info.stream_values)
        return zl_stream_fill(stream, step->address, (uint32_t)step->value, 4, 4, error);
    zl_status status = zli_await_room(stream, error);
    return status ? status : stream->device->backend->stream_value(stream, step, error);
}

zl_status zli_values_check(zl_device *device, const zl_value_step *steps, size_t count, zl_error **error) {
    if (count && !steps) return zli_null("the list of steps", error);
    zl_status status = ZL_OK;
    for (const zl_value_step *each = steps; count && each < steps + count && !status; each++) {
        status = check_step(each, error);
        if (!status && device) status = check_on(device, each, error);
    }
    return status;
}

zl_status zl_stream_values(zl_stream *stream, const zl_value_step *steps, size_t count, zl_error **error) {
    if (!stream) return zli_null("the stream", error);
    zl_device *device = stream->device;
    zl_status status = zli_values_check(device, steps, count, error);
    if (!status && stream->recorder) {
        zl_command command = {sizeof command, ZL_COMMAND_VALUES, .steps = steps, .step_count = count};
        return stream->recorder->add(stream, &command, error);
    }
    for (size_t i = 0; i < count && !status; i++) status = queue_step(stream, &steps[i], error);
    return status;
}
