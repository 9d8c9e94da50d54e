/* libFuzzer's entry for saved code, which is also what a cache entry holds. The sizes and the checksum are
 * put right first, so that a change reaches the readers behind them. What opens is saved again, merged, and
 * loaded on the CPU, but never run. tests/embed/kept/ has seeds. */
#include "support/hash.h"
#include "zl/launch.h"

#include <stdlib.h>
#include <string.h>

enum { SIZES_OFFSET = 16, HEADER_BYTES = 32 };

static void seal(uint8_t *file, size_t size) {
    zli_hash checksum = {0};
    uint64_t sizes[2], body_bytes = size - HEADER_BYTES - sizeof checksum;
    memcpy(sizes, file + SIZES_OFFSET, sizeof sizes);
    if (sizes[1] <= body_bytes) sizes[0] = body_bytes - sizes[1];
    memcpy(file + SIZES_OFFSET, sizes, sizeof sizes);
    zli_hash_add(&checksum, file, size - sizeof checksum);
    memcpy(file + size - sizeof checksum, &checksum, sizeof checksum);
}

static void load(const zl_code *code) {
    static zl_device *device;
    if (!device && zl_device_open("cpu", &device, NULL)) abort();
    zl_program *program = NULL;
    if (zl_program_load(device, code, &program, NULL)) return;
    const char *name;
    for (size_t i = 0; (name = zl_program_kernel_name(program, i)); i++) {
        const zl_kernel *kernel = NULL;
        if (!zl_program_kernel(program, name, &kernel, NULL))
            zl_kernel_prepare(kernel, NULL, &(zl_resources){sizeof(zl_resources)}, NULL);
    }
    zl_program_free(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *file = malloc(size + !size);
    if (!file) return 0;
    memcpy(file, data, size);
    if (size >= HEADER_BYTES + sizeof(zli_hash)) seal(file, size);
    zl_code *code = NULL, *again = NULL, *merged = NULL;
    zl_bytes *saved = NULL;
    if (!zl_code_open(file, size, &code, NULL)) {
        if (zl_code_save(code, &saved, NULL) ||
            zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), &again, NULL))
            abort();
        zl_code_merge((const zl_code *[]){code, again}, 2, &merged, NULL);
        load(code);
    }
    zl_code_free(merged), zl_code_free(again), zl_code_free(code), zl_bytes_free(saved);
    free(file);
    return 0;
}
