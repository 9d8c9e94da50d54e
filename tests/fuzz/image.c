// libFuzzer's entry for fat binaries, and for the objects, archives and executables that hold them.
#include "zl/image.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    zl_image *image = NULL;
    zl_module *module = NULL;
    zl_error *error = NULL;
    if (!zl_image_open(data, size, NULL, &image, &error)) {
        for (size_t i = 0; zl_image_library(image, i); i++)
            if (strlen(zl_image_library(image, i)) > size) abort();
        zl_image_link(image, &module, &error);
    }
    zl_error_free(error);
    zl_module_free(module);
    zl_image_free(image);
    return 0;
}
