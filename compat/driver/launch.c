// Every form of launch. The checks that come before zl's own are there to give NVIDIA's error codes.
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

static CUresult check_shape(CUfunction function, const zl_launch_options *launch) {
    const zl_device_info *device = function->head.context->gpu->info;
    const uint32_t *grid = launch->grid, *block = launch->block;
    bool fits = (uint64_t)block[0] * block[1] * block[2] <= zl_kernel_describe(function->kernel)->max_threads;
    for (int i = 0; i < 3; i++)
        fits =
            fits && grid[i] && block[i] && grid[i] <= device->max_grid[i] && block[i] <= device->max_block[i];
    if (!fits)
        return REFUSE(CUDA_ERROR_INVALID_VALUE,
                      "%s cannot run as %u x %u x %u blocks of %u x %u x %u threads", function->name, grid[0],
                      grid[1], grid[2], block[0], block[1], block[2]);
    int allowed =
        function->max_dynamic_shared_bytes < 0 ? DEFAULT_SHARED_BYTES : function->max_dynamic_shared_bytes;
    if (launch->shared_bytes > (size_t)allowed)
        return REFUSE(CUDA_ERROR_INVALID_VALUE,
                      "%s asks for %zu bytes of dynamic shared memory, but its attribute allows %d",
                      function->name, launch->shared_bytes, allowed);
    return CUDA_SUCCESS;
}

static CUresult check_cooperative(CUfunction function, const zl_launch_options *launch) {
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2], blocks = 0;
    TRY(zli_check(NULL,
                  zl_kernel_occupancy(function->kernel, threads, launch->shared_bytes, &blocks, &zli_error)));
    blocks *= function->head.context->gpu->info->multiprocessors;
    if ((uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2] <= blocks) return CUDA_SUCCESS;
    return REFUSE(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "the device runs only %u blocks of %s at once",
                  blocks, function->name);
}

static CUresult read_extra(void **extra, work *item) {
    const size_t *size = NULL;
    for (; (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
        REQUIRE((uintptr_t)extra[0] <= CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) item->kernel.packed = extra[1];
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) size = extra[1];
    }
    if (size && item->kernel.packed) item->kernel.packed_bytes = *size;
    return CUDA_SUCCESS;
}

static CUresult launch(CUfunction function, const zl_launch_options *options, CUstream stream,
                       void **pointers, void **extra) {
    TRY(zli_stream(stream, &stream));
    TRY(zli_function(function, stream->head.context, &function));
    if (function->head.context != stream->head.context)
        return REFUSE(CUDA_ERROR_INVALID_HANDLE, "%s and the stream belong to different contexts",
                      function->name);
    TRY(check_shape(function, options));
    if (options->cooperative) TRY(check_cooperative(function, options));
    work item = {CU_GRAPH_NODE_TYPE_KERNEL, function->head.id, .kernel = {function, *options, pointers}};
    REQUIRE(!(pointers && extra));
    if (extra) TRY(read_extra(extra, &item));
    uint32_t needed = zl_kernel_describe(function->kernel)->parameter_bytes;
    size_t given = pointers ? needed : item.kernel.packed_bytes;
    if (given != needed)
        return REFUSE(given < needed ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                      "%s takes %u bytes of arguments, and got %zu", function->name, needed, given);
    return zli_submit(stream, &item);
}

CUresult zli_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            CUstream stream, void **pointers, void **extra) {
    zl_launch_options options = {
        sizeof options, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, .shared_bytes = shared_bytes};
    return launch(function, &options, stream, pointers, extra);
}

CUresult zli_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                       unsigned block_x, unsigned block_y, unsigned block_z,
                                       unsigned shared_bytes, CUstream stream, void **pointers) {
    zl_launch_options options = {sizeof options,
                                 {grid_x, grid_y, grid_z},
                                 {block_x, block_y, block_z},
                                 shared_bytes,
                                 .cooperative = true};
    return launch(function, &options, stream, pointers, NULL);
}

static CUresult apply_attribute(const CUlaunchAttribute *attribute, zl_launch_options *options) {
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        options->cooperative = attribute->value.cooperative;
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if ((attribute->value.clusterDim.x | attribute->value.clusterDim.y | attribute->value.clusterDim.z) <=
            1)
            return CUDA_SUCCESS;
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl has no clusters of blocks");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        return REFUSE(CUDA_ERROR_NOT_SUPPORTED, "zl does not have launch attribute %d", attribute->id);
    default: return CUDA_SUCCESS; // The rest are hints, or allow an overlap that need not happen.
    }
}

CUresult zli_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **pointers,
                              void **extra) {
    REQUIRE(config && (config->attrs || !config->numAttrs));
    zl_launch_options options = {sizeof options,
                                 {config->gridDimX, config->gridDimY, config->gridDimZ},
                                 {config->blockDimX, config->blockDimY, config->blockDimZ},
                                 .shared_bytes = config->sharedMemBytes};
    for (unsigned i = 0; i < config->numAttrs; i++) TRY(apply_attribute(&config->attrs[i], &options));
    return launch(function, &options, config->hStream, pointers, extra);
}

// ---- The calls from before CUDA 4, which set a launch up piece by piece in the function

enum { MAX_ARGUMENT_BYTES = 4096 };

CUresult zli_cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
    REQUIRE_A(function, KIND_FUNCTION);
    REQUIRE(x > 0 && y > 0 && z > 0);
    memcpy(function->block, (int[]){x, y, z}, sizeof function->block);
    return CUDA_SUCCESS;
}

CUresult zli_cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
    REQUIRE_A(function, KIND_FUNCTION);
    function->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult zli_cuParamSetSize(CUfunction function, unsigned bytes) {
    REQUIRE_A(function, KIND_FUNCTION);
    REQUIRE(bytes <= MAX_ARGUMENT_BYTES);
    function->argument_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult zli_cuParamSetv(CUfunction function, int offset, void *data, unsigned bytes) {
    REQUIRE_A(function, KIND_FUNCTION);
    REQUIRE(data && offset >= 0 && (uint64_t)offset + bytes <= MAX_ARGUMENT_BYTES);
    if (!function->arguments) function->arguments = calloc(1, MAX_ARGUMENT_BYTES);
    if (!function->arguments) return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(function->arguments + offset, data, bytes);
    return CUDA_SUCCESS;
}

CUresult zli_cuParamSeti(CUfunction function, int offset, unsigned value) {
    return zli_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult zli_cuParamSetf(CUfunction function, int offset, float value) {
    return zli_cuParamSetv(function, offset, &value, sizeof value);
}

CUresult zli_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
    REQUIRE_A(function, KIND_FUNCTION);
    size_t bytes = function->argument_bytes;
    void *extra[] = {as_pointer(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT), function->arguments,
                     as_pointer(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT), &bytes, NULL};
    return zli_cuLaunchKernel(function, (unsigned)width, (unsigned)height, 1, function->block[0],
                              function->block[1], function->block[2], function->shared_bytes, stream, NULL,
                              extra);
}

CUresult zli_cuLaunchGrid(CUfunction function, int width, int height) {
    return zli_cuLaunchGridAsync(function, width, height, NULL);
}

CUresult zli_cuLaunch(CUfunction function) { return zli_cuLaunchGridAsync(function, 1, 1, NULL); }
