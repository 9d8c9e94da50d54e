// The files of runtime/, compiled for each target. The build writes the tables.
#ifndef ZLI_RUNTIME_BITCODE_H
#define ZLI_RUNTIME_BITCODE_H

typedef struct zli_bitcode {
    const char *prefix; // Of the names that it defines: "zli_heap_". NULL ends the table.
    const char *start, *end;
} zli_bitcode;

extern const zli_bitcode zli_amdgpu_bitcode[], zli_cpu_bitcode[], zli_nvptx_bitcode[];
/// PTX, which serves every target: see math/library.h.
extern const zli_bitcode zli_math_library;

#endif
