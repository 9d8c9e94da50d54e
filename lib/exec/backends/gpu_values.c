// Values that the streams of hip and cuda devices write and wait for. zl_comparison has the runtimes'
// numbers.
#include "exec/backends/gpu.h"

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
                   queue_value(zli_gpu_calls_of(stream->device), stream->native, value));
}
