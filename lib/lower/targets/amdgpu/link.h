// The linker for AMD code objects. It needs no LLVM.
#ifndef ZLI_AMDGPU_LINK_H
#define ZLI_AMDGPU_LINK_H

#include "support/error.h"

/// Appends to `linked` the loadable code object for one relocatable object of LLVM's.
zl_status zli_amdgpu_link(const uint8_t *object, size_t size, zli_text *linked, zl_error **error);

typedef struct zli_amdgpu_resources {
    uint32_t shared_bytes, local_bytes, vector_registers, scalar_registers, vector_spills, scalar_spills;
    bool has_dynamic_stack;
} zli_amdgpu_resources;

/// Reads a kernel's figures from the metadata of a relocatable or linked object. False if it is not there.
bool zli_amdgpu_read_resources(const uint8_t *object, size_t size, const char *kernel,
                               zli_amdgpu_resources *found);

#endif
