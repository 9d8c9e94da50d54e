// Lowered code, and its saved form (.zlc). It needs no LLVM, no parser and no GPU. See common.h for the
// rules.
#ifndef ZL_CODE_H
#define ZL_CODE_H

#include "zl/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/// One module's kernels and variables, with objects for one target or several. Threads may share it.
typedef struct zl_code zl_code;

/// Whether the data starts as saved code does. Only zl_code_open tells whether it is whole.
ZL_API bool zl_is_code(const void *data, size_t size);

/// Damaged data gives ZL_ERROR_CODE. The checksum finds accidents, not forgeries: code is a native program.
ZL_API zl_status zl_code_open(const void *data, size_t size, zl_code **code, zl_error **error);
ZL_API zl_status zl_code_open_file(const char *path, zl_code **code, zl_error **error);

/// The same code always gives the same bytes.
ZL_API zl_status zl_code_save(const zl_code *code, zl_bytes **saved, zl_error **error);
/// Replaces the file in one step, as zl_file_write does.
ZL_API zl_status zl_code_save_file(const zl_code *code, const char *path, zl_error **error);

/// Joins code that was lowered from one module: for other targets, other blocks or other kernels. Code from
/// any other module is ZL_ERROR_ARGUMENT, and so are two codes that differ for one target, kernel and block.
/// A device takes the objects that suit it, and a launch the variant that was made for its block.
ZL_API zl_status zl_code_merge(const zl_code *const *codes, size_t code_count, zl_code **merged,
                               zl_error **error);

/// JSON that gives the kernels, their parameters, the variables, and each object's target and resources.
ZL_API zl_status zl_code_metadata(const zl_code *code, zl_bytes **json, zl_error **error);

ZL_API size_t zl_code_object_count(const zl_code *code);
/// Such as "gfx1100", "cpu:x86-64-v3", "sm_80" or "ptx". NULL past the end.
ZL_API const char *zl_code_object_target(const zl_code *code, size_t index);
/// A borrowed AMD code object, x86-64 ELF object or PTX, and its size. NULL and 0 past the end.
ZL_API const void *zl_code_object_data(const zl_code *code, size_t index, size_t *size);

ZL_API void zl_code_free(zl_code *code);

#ifdef __cplusplus
}
#endif
#endif
