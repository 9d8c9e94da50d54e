// Making the errors that the public API hands back. `error` may be NULL in every call.
#ifndef ZLI_ERROR_H
#define ZLI_ERROR_H

#include "support/text.h"

typedef struct zli_place { // Any part may be absent: NULL or 0.
    const char *file;
    uint32_t line, column;
    const char *source_line; // Not NUL-terminated.
    size_t source_length;
} zli_place;

/// Sets `*error` to a new error, and returns `status`.
ZLI_PRINTF(3, 4) zl_status zli_fail(zl_error **error, zl_status status, const char *format, ...);
ZLI_PRINTF(4, 5)
zl_status zli_fail_at(zl_error **error, zl_status status, const zli_place *place, const char *format, ...);
ZLI_PRINTF(4, 0)
zl_status zli_fail_at_list(zl_error **error, zl_status status, const zli_place *place, const char *format,
                           va_list arguments);
/// Gives the error that was just made its hint, and returns `status`: zli_hint(e, zli_fail(e, ...), ...).
ZLI_PRINTF(3, 4) zl_status zli_hint(zl_error **error, zl_status status, const char *format, ...);
/// A number that says more than the status: a zl_capture_fault.
void zli_error_set_detail(zl_error *error, unsigned detail);
unsigned zli_error_detail(const zl_error *error);

/// Allocates nothing.
zl_status zli_out_of_memory(zl_error **error);

/// Carries an error between processes of one build. Unpacking returns the error's status.
void zli_error_pack(const zl_error *error, zli_text *packed);
zl_status zli_error_unpack(const void *packed, size_t size, zl_error **error);

#endif
