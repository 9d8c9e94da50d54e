// link_tool IN.o OUT [KERNEL...] links as zl does, and prints each kernel's figures on a line.
#include "lower/targets/amdgpu/link.h"
#include "support/file.h"

#include <stdio.h>

static zl_status print_figures(const zli_text *linked, const char *kernel, zl_error **error) {
    zli_amdgpu_resources found;
    if (!zli_amdgpu_read_resources((const uint8_t *)linked->data, linked->size, kernel, &found))
        return zli_fail(error, ZL_ERROR_NOT_FOUND, "there is no kernel %s", kernel);
    printf("%u %u %u %u %d\n", found.shared_bytes, found.local_bytes, found.vector_registers,
           found.scalar_registers, found.has_dynamic_stack);
    return ZL_OK;
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    zli_text object = {0}, linked = {0};
    zl_error *error = NULL;
    zl_status status = zli_file_read(arguments[1], 1 << 30, &object, &error);
    if (!status) status = zli_amdgpu_link((const uint8_t *)object.data, object.size, &linked, &error);
    if (!status) status = zli_file_write(arguments[2], linked.data, linked.size, &error);
    for (int i = 3; i < count && !status; i++) status = print_figures(&linked, arguments[i], &error);
    if (status) fprintf(stderr, "%s\n", zl_error_text(error));
    zl_error_free(error);
    zli_text_free(&object);
    zli_text_free(&linked);
    return status != ZL_OK;
}
