/* Stage one from LLVM IR: text or bitcode for nvptx64 becomes a module, as PTX does. It needs no GPU. LLVM
 * runs in a worker process, so no IR, however damaged, can harm the caller. See docs/ir.md, and common.h for
 * the rules. */
#ifndef ZL_IR_H
#define ZL_IR_H

#include "zl/parse.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Whether the data starts as LLVM's bitcode or text does.
ZL_API bool zl_is_ir(const void *data, size_t size);

typedef struct zl_ir_options {
    size_t size;      ///< Set to sizeof(zl_ir_options).
    const char *name; ///< What messages call the IR. Default: "<ir>", or the path of a file.
    /// "sm_80" and its kin: the module's target, and what `__nvvm_reflect` says. Default: the IR's
    /// "target-cpu", or else sm_80; and a later one if an intrinsic needs it.
    const char *architecture;
    bool unoptimized; ///< Skip the optimiser, which IR that has not been through one otherwise gets.
    bool uncached;    ///< Neither read nor write the disk cache (see jit.h).
    /// The IR is not trusted: the defaults of the limits do not grow with its size.
    bool isolated;
    uint32_t time_limit_milliseconds; ///< By the clock. Default: a minute, and one more for each MiB of IR.
    uint64_t memory_limit_bytes;      ///< Default: 2 GiB, or 256 times the IR's size if that is more.
} zl_ir_options;

/// Takes up to 256 MiB of text or bitcode, from this LLVM or an older one. IR that is not valid gives
/// ZL_ERROR_COMPILE, what a GPU cannot do gives ZL_ERROR_UNSUPPORTED, and bad inline assembly gives
/// ZL_ERROR_PTX. IR that zl_emit made gives ZL_ERROR_TARGET: that is for zl_lower_llvm. These errors, and all
/// later ones about the module, name the IR's line; for bitcode the function, and the source's line if known.
ZL_API zl_status zl_parse_ir(const void *ir, size_t size, const zl_ir_options *options, zl_module **module,
                             zl_error **error);
ZL_API zl_status zl_parse_ir_file(const char *path, const zl_ir_options *options, zl_module **module,
                                  zl_error **error);

#ifdef __cplusplus
}
#endif
#endif
