// Finds what a link still lacks. As in NVIDIA's linker, only what a kernel can reach counts.
#ifndef ZLI_DRIVER_UNDEFINED_H
#define ZLI_DRIVER_UNDEFINED_H

#include "api/driver.h"

#include <zl/zl.h>

/// Gives a name that a kernel can reach and that nothing defines, or NULL.
CUresult zli_find_undefined(const zl_module *module, const char **name);

#endif
