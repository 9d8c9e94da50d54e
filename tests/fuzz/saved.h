// What the entries for saved code and for the cache share.
#ifndef FUZZ_SAVED_H
#define FUZZ_SAVED_H

#include "support/hash.h"
#include "zl/launch.h"

#include <stdlib.h>
#include <string.h>

// Puts the sizes and the checksum of a .zlc right, so that a change reaches the readers behind them.
static inline void seal_code(uint8_t *file, size_t size) {
    enum { SIZES_OFFSET = 16, HEADER_BYTES = 32 };
    zli_hash checksum = {0};
    if (size < HEADER_BYTES + sizeof checksum) return;
    uint64_t sizes[2], body_bytes = size - HEADER_BYTES - sizeof checksum;
    memcpy(sizes, file + SIZES_OFFSET, sizeof sizes);
    if (sizes[1] <= body_bytes) sizes[0] = body_bytes - sizes[1];
    memcpy(file + SIZES_OFFSET, sizes, sizeof sizes);
    zli_hash_add(&checksum, file, size - sizeof checksum);
    memcpy(file + size - sizeof checksum, &checksum, sizeof checksum);
}

static inline zl_device *cpu(void) {
    static zl_device *device;
    if (!device && zl_device_open("cpu", &device, NULL)) abort();
    return device;
}

// Loads each kernel, but never runs it.
static inline void prepare_kernels(zl_program *program) {
    const char *name;
    for (size_t i = 0; (name = zl_program_kernel_name(program, i)); i++) {
        const zl_kernel *kernel = NULL;
        if (zl_program_kernel(program, name, &kernel, NULL)) continue;
        const uint32_t *block = zl_kernel_describe(kernel)->default_block;
        zl_kernel_prepare(kernel, block[0] ? block : NULL, &(zl_resources){sizeof(zl_resources)}, NULL);
    }
}

#endif
