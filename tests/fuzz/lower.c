// libFuzzer's entry for PTX that goes on through lowering: it gives code, or a refusal that is not LLVM's.
// tests/embed/odd_ptx.py --dump writes seeds for it.
#include "zl/lower.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const targets[] = {"cpu", "gfx803", "gfx942", "gfx1100", "gfx1201", "sm_80"};
    zl_module *module = NULL;
    if (zl_parse((const char *)data, size, NULL, &module, NULL)) return -1; // Keeps it out of the corpus.
    zl_lower_options options = {sizeof options, targets[size % 6], .block = {size / 6 % 2 * 64},
                                .checked = size % 24 == 0};
    zl_code *code = NULL;
    zl_error *error = NULL;
    if (zl_lower(module, &options, &code, &error) == ZL_ERROR_COMPILE &&
        !strstr(zl_error_message(error), "unsupported atomic")) { // One that is misaligned.
        fprintf(stderr, "%s: %s\n", options.target, zl_error_text(error));
        abort();
    }
    zl_error_free(error);
    zl_code_free(code);
    zl_module_free(module);
    return 0;
}
