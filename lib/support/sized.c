#include "support/sized.h"

#include "support/memory.h"

#include <string.h>

enum { LARGEST_STRUCT_BYTES = 4096 }; // Anything larger is a field that was never set.

static zl_status read_size(zli_sized type, const void *given, size_t *size, zl_error **error) {
    if (!given) return zli_fail(error, ZL_ERROR_ARGUMENT, "the %s is NULL", type.name);
    memcpy(size, given, sizeof *size);
    if (*size >= type.least_bytes && *size <= LARGEST_STRUCT_BYTES && *size % sizeof *size == 0) return ZL_OK;
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_ARGUMENT, "the %s gives its size as %zu", type.name, *size),
                    "set the first field: .size = sizeof(%s)", type.name);
}

zl_status zli_read_options(zli_sized type, const void *options, void *to, zl_error **error) {
    memset(to, 0, type.bytes);
    memcpy(to, &type.bytes, sizeof type.bytes);
    if (!options) return ZL_OK;
    size_t size = 0;
    zl_status status = read_size(type, options, &size, error);
    if (status) return status;
    for (size_t i = type.bytes; i < size; i++)
        if (((const char *)options)[i])
            return zli_fail(error, ZL_ERROR_UNSUPPORTED, "an option is set that zl %s does not know",
                            zl_version());
    memcpy((char *)to + sizeof size, (const char *)options + sizeof size,
           zli_min(size, type.bytes) - sizeof size);
    return ZL_OK;
}

zl_status zli_write_facts(zli_sized type, void *info, const void *facts, zl_error **error) {
    size_t size = 0;
    zl_status status = read_size(type, info, &size, error);
    if (status) return status;
    memcpy(info, facts, zli_min(size, type.bytes));
    memcpy(info, &size, sizeof size);
    return ZL_OK;
}
