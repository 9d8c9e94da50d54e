// Chooses a block and a grid for a count of threads.
#include "zl/cover.h"

#include "support/memory.h"
#include "support/sized.h"

#include <inttypes.h>
#include <string.h>

enum { BLOCK_THREADS = 256, BLOCK_SIDE = 16 };

// A small launch gets exactly its threads, because many a first kernel has no check of its bounds.
static void choose_block(const zl_kernel_info *info, const uint64_t count[3], uint32_t block[3]) {
    uint32_t room = (uint32_t)zli_min(info->max_threads, BLOCK_THREADS);
    for (int axis = 0; axis < 3; axis++) {
        bool is_narrow = axis == 2 || (axis == 0 && count[1] > 1);
        block[axis] =
            (uint32_t)zli_min(zli_max(count[axis], 1), is_narrow ? zli_min(room, BLOCK_SIDE) : room);
        room /= block[axis];
    }
    if (info->default_block[0]) memcpy(block, info->default_block, sizeof info->default_block);
}

zl_status zl_kernel_cover(const zl_kernel *kernel, const uint64_t count[3], zl_launch_options *options,
                          zl_error **error) {
    if (!kernel || !count || !options)
        return zli_fail(error, ZL_ERROR_ARGUMENT, "the kernel, the count or the options are NULL");
    if (!count[0]) return zli_fail(error, ZL_ERROR_ARGUMENT, "the count's x is 0, and must be at least 1");
    zl_launch_options given;
    zl_status status = zli_read_options(ZLI_SIZED(zl_launch_options, cooperative), options, &given, error);
    if (status) return status;
    const zl_kernel_info *info = zl_kernel_describe(kernel);
    const uint32_t *most = zl_device_describe(zl_program_describe(info->program)->device)->max_grid;
    if (!given.block[0]) choose_block(info, count, given.block);
    for (int axis = 0; axis < 3; axis++) {
        uint64_t threads = zli_max(count[axis], 1),
                 blocks = (threads - 1) / zli_max(given.block[axis], 1) + 1;
        uint64_t each = zli_max(given.cluster[0] ? given.cluster[axis] : info->required_cluster[axis], 1);
        uint64_t clusters = (blocks - 1) / each + 1;
        if (clusters > most[axis] / each)
            return zli_fail(error, ZL_ERROR_LIMIT,
                            "%" PRIu64 " threads along %c take %" PRIu64 " blocks, and the device allows %u",
                            threads, "xyz"[axis], blocks, most[axis]);
        given.grid[axis] = (uint32_t)(clusters * (info->grid_counts_clusters ? 1 : each));
    }
    memcpy(options->block, given.block, sizeof given.block);
    memcpy(options->grid, given.grid, sizeof given.grid);
    return ZL_OK;
}
