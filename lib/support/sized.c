#include "support/sized.h"

#include "support/memory.h"

#include <string.h>

enum { LARGEST_STRUCT_BYTES = 4096 }; // Anything larger is a field that was never set.

static zl_status read_size(const void *sized, const char *what, size_t *size, zl_error **error) {
    *size = 0;
    if (sized) memcpy(size, sized, sizeof *size);
    if (*size >= sizeof *size && *size <= LARGEST_STRUCT_BYTES) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_ARGUMENT, "the struct of %s gives its size as %zu", what, *size),
                    "set the first field: .size = sizeof %s", what);
}

zl_status zli_read_options(const void *options, void *to, size_t to_size, zl_error **error) {
    memset(to, 0, to_size);
    if (!options) return ZL_OK;
    size_t size;
    zl_status status = read_size(options, "options", &size, error);
    if (status) return status;
    for (size_t i = to_size; i < size; i++)
        if (((const char *)options)[i])
            return zli_fail(error, ZL_ERROR_UNSUPPORTED, "an option is set that zl %s does not know",
                            zl_version());
    memcpy(to, options, zli_min(size, to_size));
    return ZL_OK;
}

zl_status zli_write_facts(void *info, const void *facts, size_t facts_size, zl_error **error) {
    size_t size;
    zl_status status = read_size(info, "info", &size, error);
    if (status) return status;
    memset(info, 0, size);
    memcpy(info, facts, zli_min(size, facts_size));
    memcpy(info, &size, sizeof size);
    return ZL_OK;
}
