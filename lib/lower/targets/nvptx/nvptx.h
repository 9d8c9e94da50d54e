// The parts of the NVIDIA target.
#ifndef ZLI_NVPTX_H
#define ZLI_NVPTX_H

#include "lower/ir/builder.h"
#include "lower/translate/operands.h"

extern const struct target_math zli_nvptx_math;

/// The two halves of the target's `override`.
bool zli_nvptx_keep_native(builder *ir, operands *op);
bool zli_nvptx_override_math(builder *ir, operands *op);

#endif
