// Code as JSON, with its binary parts (objects and initial values) in a blob that the JSON points into.
#ifndef ZLI_METADATA_H
#define ZLI_METADATA_H

#include "code/code.h"

#define ZLI_UPDATE_ADVICE "update zl, or make the code anew with this release"

/// Appends to `json` and to `blob`. With no blob, the JSON is laid out for people to read.
zl_status zli_metadata_write(const zl_code *code, zli_text *json, zli_text *blob, zl_error **error);
/// Fills empty code with copies. Only the types and the bounds in the blob are checked.
zl_status zli_metadata_read(zl_code *code, const char *json, size_t json_bytes, const uint8_t *blob,
                            size_t blob_bytes, zl_error **error);

/// Checks all that the devices rely on: indexes, offsets and sizes.
zl_status zli_code_validate(const zl_code *code, zl_error **error);
/// A ZL_ERROR_CODE that says what is damaged.
ZLI_PRINTF(2, 3) zl_status zli_code_damaged(zl_error **error, const char *format, ...);

#endif
