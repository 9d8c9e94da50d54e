// Every form of launch. The checks here find the mistakes that NVIDIA refuses too, and give its error codes.
// Any other refusal is zl's own, and is sticky.
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

static CUresult check_shape(CUfunction function, const zl_launch_options *launch) {
    const zl_device_info *device = function->head.context->gpu->info;
    const uint32_t *grid = launch->grid, *block = launch->block;
    const uint32_t *required = zl_kernel_describe(function->kernel)->required_block;
    bool fits = (uint64_t)block[0] * block[1] * block[2] <= function->max_threads;
    if (required[0] && memcmp(required, block, sizeof launch->block) != 0) fits = false;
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

static CUresult check_shared(CUfunction function, const zl_launch_options *launch) {
    CUcontext context = function->head.context;
    size_t dynamic = launch->shared_bytes, most = context->gpu->info->max_shared_bytes;
    zl_resources used = {.size = sizeof used};
    if (dynamic + DEFAULT_SHARED_BYTES <= most) return CUDA_SUCCESS;
    bool was_asked_for = dynamic <= (size_t)function->asked_shared_bytes;
    // If this fails, so does the launch, with the reason.
    zl_kernel_prepare(function->kernel, launch->cooperative ? NULL : launch->block, &used, NULL);
    if (dynamic + used.shared_bytes <= most) return CUDA_SUCCESS;
    zli_report(ZL_LOG_ERROR,
               "%s wants %zu bytes of dynamic shared memory beside %u static, and the device has %zu",
               function->name, dynamic, used.shared_bytes, most);
    return was_asked_for ? zli_lose_work(context, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
                         : CUDA_ERROR_INVALID_VALUE;
}

// A program that never asked what fits may have sized its grid for an A100, which zl's capability stands for.
static bool would_fit_nvidia(uint64_t blocks, uint32_t threads) {
    enum { MULTIPROCESSORS = 108, THREADS_EACH = 2048, BLOCKS_EACH = 32 };
    uint64_t each = THREADS_EACH / threads < BLOCKS_EACH ? THREADS_EACH / threads : BLOCKS_EACH;
    return blocks <= MULTIPROCESSORS * each;
}

static CUresult check_cooperative(CUfunction function, const zl_launch_options *launch) {
    CUcontext context = function->head.context;
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2], most = 0;
    zl_status status =
        zl_kernel_occupancy(function->kernel, threads, launch->shared_bytes, &most, &zli_error);
    TRY(zli_lose_work(context, zli_check(NULL, status)));
    most *= context->gpu->info->multiprocessors;
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (blocks <= most) return CUDA_SUCCESS;
    zli_report(ZL_LOG_ERROR, "the device runs only %u blocks of %s at once", most, function->name);
    bool is_mistake = function->has_occupancy || !would_fit_nvidia(blocks, threads);
    return zli_lose_work(is_mistake ? NULL : context, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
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

static CUresult check_arguments(CUfunction function, const work *item) {
    const zl_kernel_info *info = zl_kernel_describe(function->kernel);
    for (uint32_t i = 0; item->kernel.pointers && i < info->parameter_count; i++)
        if (!item->kernel.pointers[i])
            return REFUSE(CUDA_ERROR_INVALID_VALUE, "argument %u of %s is NULL", i, function->name);
    size_t needed = info->parameter_bytes, given = item->kernel.pointers ? needed : item->kernel.packed_bytes;
    if (given == needed) return CUDA_SUCCESS;
    zli_report(ZL_LOG_ERROR, "%s takes %zu bytes of arguments, and got %zu", function->name, needed, given);
    if (given > needed) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    return zli_lose_work(given ? function->head.context : NULL,
                         CUDA_ERROR_INVALID_VALUE); // NVIDIA pads a buffer.
}

static CUresult find_launchable(CUfunction handle, CUcontext context, CUfunction *found) {
    if (!is_a(handle, KIND_FUNCTION) && !is_a(handle, KIND_KERNEL)) zli_launched_nothing(context);
    TRY(zli_function(handle, context, found));
    CUfunction function = *found;
    if (function->head.context != context)
        return REFUSE(CUDA_ERROR_INVALID_HANDLE, "%s and the stream belong to different contexts",
                      function->name);
    if (function->kernel) return CUDA_SUCCESS;
    zl_status status =
        zl_program_kernel(function->module->program, function->name, &function->kernel, &zli_error);
    return zli_lose_work(context, zli_jit_check(NULL, status));
}

// A block of one thread stands for the block that the kernel requires, as with __block_size__.
static zl_launch_options with_required_block(CUfunction function, zl_launch_options options) {
    const uint32_t *required = zl_kernel_describe(function->kernel)->required_block;
    if (required[0] && options.block[0] == 1 && options.block[1] == 1 && options.block[2] == 1)
        memcpy(options.block, required, sizeof options.block);
    return options;
}

static CUresult launch(CUfunction function, const zl_launch_options *given, CUstream stream, void **pointers,
                       void **extra) {
    TRY(zli_stream(stream, &stream));
    TRY(find_launchable(function, stream->head.context, &function));
    zl_launch_options options = with_required_block(function, *given);
    TRY(check_shared(function, &options)); // First, since an occupancy of 0 leads to an empty grid.
    TRY(check_shape(function, &options));
    if (options.cooperative) TRY(check_cooperative(function, &options));
    work item = {CU_GRAPH_NODE_TYPE_KERNEL, function->head.id, .kernel = {function, options, pointers}};
    REQUIRE(!(pointers && extra));
    if (extra) TRY(read_extra(extra, &item));
    TRY(check_arguments(function, &item));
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
    CUstream stream;
    TRY(zli_stream(config->hStream, &stream));
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(zli_lose_work(stream->head.context, apply_attribute(&config->attrs[i], &options)));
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
    if (!is_a(function, KIND_FUNCTION)) zli_launched_nothing(zli_current());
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
