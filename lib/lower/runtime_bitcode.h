// The files of runtime/, compiled for each target. The build writes the table.
#ifndef ZLI_RUNTIME_BITCODE_H
#define ZLI_RUNTIME_BITCODE_H

typedef struct zli_bitcode {
    const char *prefix;              // Of the names that it defines: "zli_heap_". NULL ends the table.
    const char *starts[3], *ends[3]; // By target_family.
} zli_bitcode;

extern const zli_bitcode zli_runtime_bitcode[];

#endif
