// Launching by a count of threads: zl chooses the block and the grid. See common.h for the rules.
#ifndef ZL_COVER_H
#define ZL_COVER_H

#include "zl/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Sets `options->grid` so that there are at least `count` threads along each axis, in whole blocks and whole
/// clusters. The kernel must ignore the threads past the count. A zero y or z means 1, and x is required.
/// If `options->block` is zero it is set too: to the kernel's default block if it has one, and otherwise to
/// one of up to 256 threads, or exactly the count if that is fewer. A grid that the device cannot run is
/// ZL_ERROR_LIMIT.
ZL_API zl_status zl_kernel_cover(const zl_kernel *kernel, const uint64_t count[3], zl_launch_options *options,
                                 zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
