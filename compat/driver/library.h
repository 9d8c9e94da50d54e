// Libraries and their kernels: a parsed module that belongs to no context, and is loaded in each that uses
// it.
#ifndef ZLI_DRIVER_LIBRARY_H
#define ZLI_DRIVER_LIBRARY_H

#include "driver/module.h"

struct CUlib_st {
    object head;
    zl_module *parsed;
    void *kernels; // A tsearch tree, by index.
};

struct CUkern_st {
    object head;
    CUlibrary library;
    uint32_t index; // Among the module's functions.
    const char *name;
    _Atomic CUfunction last_used; // It may be dead, or in another context.
};

/// Takes a CUfunction, or a CUkernel, which stands for its function in `context`.
CUresult zli_function(CUfunction handle, CUcontext context, CUfunction *function);

#endif
