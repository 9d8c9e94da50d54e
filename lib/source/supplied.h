// The headers that zl gives a compiler in place of a toolkit's. The build embeds them from supplied/.
#ifndef ZLI_SUPPLIED_H
#define ZLI_SUPPLIED_H

#include "source/source.h"

enum {
    ZLI_FOR_NVRTC = 1 << ZLI_NVRTC,
    ZLI_FOR_CLANG = 1 << ZLI_CLANG,
    ZLI_FOR_ALL = (1 << ZLI_COMPILER_KINDS) - 1
};

/// Has what nvcc gives a file that includes nothing.
#define ZLI_IMPLICIT_HEADER "zl-implicit.cuh"
#define ZLI_REFERENCES_HEADER "zl-references.cuh"

typedef struct zli_supplied {
    const char *name, *text;
    unsigned compilers;
} zli_supplied;

extern const zli_supplied zli_supplied_files[]; // The last has no name.
extern const char zli_supplied_hash[];

/// Steps through the headers for a compiler. `*cursor` starts at 0. NULL at the end.
const zli_supplied *zli_supplied_next(zli_compiler_kind kind, size_t *cursor);
/// What clang reads before the source.
const char *zli_supplied_prelude(zli_request *request);
/// Gives the request the headers with which source that was rejected with this log may compile. False if it
/// has them.
bool zli_supplied_add(zli_request *request, zli_compiler_kind kind, const char *log);

#endif
