// What a builder owns, and how a refusal leaves. Only this folder uses it.
#ifndef ZLI_RESOURCES_H
#define ZLI_RESOURCES_H

#include "lower/ir/builder.h"

#include <setjmp.h>

typedef struct owned_map {
    zli_map map;
    struct owned_map *previous;
} owned_map;

typedef struct resources {
    zli_arena arena;
    owned_map *maps;
    zli_map *strings;        // From a text to its constant in the module.
    LLVMBuilderRef at_entry; // For variables, which go at the start of a function.
    LLVMDIBuilderRef debug;  // Made on first need.
    jmp_buf refused;
    zl_status status;
} resources;

#endif
