// LLVM IR, for the calls that also take PTX.
#ifndef ZLI_JIT_IR_H
#define ZLI_JIT_IR_H

#include "zl/ir.h"

/// As zl_parse_ir, with options that have been read, but a large module is an outline.
zl_status zli_outline_ir(const void *ir, size_t size, zl_ir_options options, zl_module **module,
                         zl_error **error);

#endif
