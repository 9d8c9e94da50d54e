// Starting up, and which of zl's devices the program sees as GPUs.
#ifndef ZLI_DRIVER_DEVICE_H
#define ZLI_DRIVER_DEVICE_H

#include "api/driver.h"

#include <zl/zl.h>

enum {
    MAX_GPUS = 64,
    DEFAULT_SHARED_BYTES = 48 * 1024, // More than this for a block must be asked for.
    MOST_SHARED_BYTES = 227 * 1024,   // No GPU of NVIDIA's has more, and Triton aborts on one that does.
};

typedef struct gpu {
    CUdevice ordinal;
    zl_device *zl;
    const zl_device_info *info;
    CUcontext primary;
    CUmemoryPool default_pool, pool;
} gpu;

extern atomic_bool zli_initialized;
CUresult zli_gpu(CUdevice ordinal, gpu **found);
/// 0 for a device that the program does not see.
CUdevice zli_ordinal(const zl_device *device);

#endif
