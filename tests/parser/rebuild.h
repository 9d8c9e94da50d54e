// Copying a module into a builder with nothing but the public API.
#ifndef REBUILD_H
#define REBUILD_H

#include "zl/build.h"

/// False, with `*error` set, if a call fails.
bool rebuild(const zl_module *module, zl_module **rebuilt, zl_error **error);

#endif
