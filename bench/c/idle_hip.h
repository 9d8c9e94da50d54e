// The simulator with a launch that only counts, so that what is left to time is the caller.
#ifndef BENCH_IDLE_HIP_H
#define BENCH_IDLE_HIP_H

#define EXPORTED __attribute__((visibility("default")))

EXPORTED unsigned long idle_launch_count(void);
EXPORTED int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, void *stream, void **parameters, void **extra);

#endif
