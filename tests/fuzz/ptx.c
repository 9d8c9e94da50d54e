// libFuzzer's entry for PTX: any bytes are refused with a place, or give a module that survives printing and
// linking.
#include "compare.h"

#include <stdio.h>
#include <stdlib.h>

static void require(const char *fault) {
    if (!fault) return;
    fprintf(stderr, "%s\n", fault);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    zl_module *module = NULL, *linked = NULL;
    zl_error *error = NULL;
    if (zl_parse((const char *)data, size, NULL, &module, &error)) {
        require(zl_error_line(error) || *zl_error_source_line(error) ? NULL : "the error has no place");
    } else {
        require(round_trip_fault(module));
        if (!zl_link((const zl_module *[]){module, module}, 2, &linked, &error))
            require(round_trip_fault(linked));
    }
    zl_error_free(error);
    zl_module_free(module);
    zl_module_free(linked);
    return 0;
}
