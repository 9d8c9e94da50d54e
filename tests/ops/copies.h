// The device that ZL_DEVICE names, and copies to and from it that last until the group of tests ends.
#ifndef TESTS_OPS_COPIES_H
#define TESTS_OPS_COPIES_H

#include "ops/fixture.h"

#include <stdlib.h>

static void *device_copies[2048], *host_copies[256];
static size_t device_copy_count, host_copy_count;

static inline int open_chosen_device(void **state) {
    (void)state;
    return zl_device_open(getenv("ZL_DEVICE") ? NULL : "cpu", &device, NULL) ||
           zl_ops_open(device, &ops, NULL);
}

static inline int free_copies(void **state) {
    while (device_copy_count) zl_memory_free(device_copies[--device_copy_count], NULL);
    while (host_copy_count) free(host_copies[--host_copy_count]);
    return free_ops(state);
}

/// NULL gives zeros.
static inline void *on_device(const void *data, size_t bytes) {
    assert_true(device_copy_count < sizeof device_copies / sizeof *device_copies);
    void **copy = &device_copies[device_copy_count++];
    finish(zl_memory_allocate(device, ZL_MEMORY_DEVICE, bytes, copy, &error));
    finish(data ? zl_memory_copy(device, *copy, data, bytes, &error)
                : zl_memory_fill(device, *copy, 0, 1, bytes, &error));
    return *copy;
}

static inline void *fetched(const void *data, size_t bytes) {
    assert_true(host_copy_count < sizeof host_copies / sizeof *host_copies);
    void *copy = host_copies[host_copy_count++] = malloc(bytes);
    finish(zl_memory_copy(device, copy, data, bytes, &error));
    return copy;
}

#endif
