// libFuzzer's entry for saved code. What opens is saved again, merged, and loaded on the CPU.
#include "saved.h"

#include "code/code.h"

enum { LARGEST_STATE_BYTES = 16 << 20 }; // Loading rightly allocates whatever the variables ask for.

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *file = malloc(size + !size);
    if (!file) return 0;
    memcpy(file, data, size);
    seal_code(file, size);
    zl_code *code = NULL, *again = NULL, *merged = NULL;
    zl_bytes *saved = NULL;
    zl_program *program = NULL;
    if (!zl_code_open(file, size, &code, NULL)) {
        if (zl_code_save(code, &saved, NULL) ||
            zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), &again, NULL))
            abort();
        zl_code_merge((const zl_code *[]){code, again}, 2, &merged, NULL);
        if (code->state_bytes + code->state_alignment <= LARGEST_STATE_BYTES &&
            !zl_program_load(cpu(), code, &program, NULL))
            prepare_kernels(program);
    }
    zl_program_free(program);
    zl_code_free(merged), zl_code_free(again), zl_code_free(code), zl_bytes_free(saved);
    free(file);
    return 0;
}
