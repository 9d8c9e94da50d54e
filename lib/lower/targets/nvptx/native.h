// Instructions that go back to NVIDIA's GPUs as they came.
#ifndef ZLI_NVPTX_NATIVE_H
#define ZLI_NVPTX_NATIVE_H

#include "lower/builder.h"

/// The target's `override`.
bool zli_nvptx_keep_native(builder *ir, operands *op);

#endif
