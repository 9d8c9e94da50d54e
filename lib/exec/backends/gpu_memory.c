// Which features of memory.h a hip or cuda device has.
#include "exec/backends/gpu.h"

void zli_gpu_describe_memory(zl_device *device, bool maps, bool shares, bool has_values) {
    const zli_gpu_calls *call = zli_gpu_calls_of(device);
    zl_device_info *info = &device->info;
    info->shares_memory = shares && call->memory_share && call->memory_open && call->memory_close &&
                          call->event_share && call->event_open;
    info->stream_values = has_values && call->wait_32 && call->wait_64 && call->write_32 && call->write_64;
    info->mapping_granularity = maps ? zli_gpu_granularity(device) : 0;
}
