// The libFuzzer entry for the command's .npy reader, and for printing and saving what it accepts.
#include "../../cli/array.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    array values;
    if (npy_read("input.npy", (const char *)data, size, &values)) {
        if (array_bytes(&values) > size) abort();
        array_print("x", &values, false);
        npy_save("/dev/null", &values);
    }
    free(values.data);
    return 0;
}
