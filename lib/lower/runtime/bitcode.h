// The files of runtime/, compiled for each target. The build writes the table.
#ifndef ZLI_RUNTIME_BITCODE_H
#define ZLI_RUNTIME_BITCODE_H

#include "lower/targets/target.h"

typedef struct zli_bitcode {
    const char *prefix; // Of the names that it defines: "zli_heap_". NULL ends the table.
    const char *starts[FAMILY_COUNT], *ends[FAMILY_COUNT];
} zli_bitcode;

extern const zli_bitcode zli_runtime_bitcode[];

#endif
