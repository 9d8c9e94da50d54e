// The files on a command line, read and joined into one module or one piece of code.
#ifndef ZL_CLI_INPUT_H
#define ZL_CLI_INPUT_H

#include "cli.h"

#define SOURCE_OPTIONS OPTION_INCLUDE, OPTION_DEFINE, OPTION_FLAG, OPTION_ARCH, OPTION_COMPILER
#define CODE_OPTIONS OPTION_WAVE_SIZE, OPTION_UNOPTIMIZED, OPTION_CHECKED, OPTION_LINES
#define PASS_OPTIONS OPTION_DUMP_AFTER, OPTION_SKIP_PASS, OPTION_VERIFY_EACH
#define LOWER_OPTIONS CODE_OPTIONS, OPTION_ISOLATED, OPTION_TIME_LIMIT, OPTION_MEMORY_LIMIT

typedef struct input {
    zl_module *module;  // From PTX, NVVM IR and CUDA C++, linked. Exactly one of these two is set.
    zl_code *code;      // From saved code and a target's LLVM IR, merged.
    char *compiled_ptx; // What the compiler wrote, if the input is one .cu file.
    char **kernels;     // For each --kernel, the name that the PTX has for it.
    size_t kernel_count;
    char **headers; // What the CUDA C++ compiler read besides.
    size_t header_count;
    zl_bytes *emitted; // In place of the code, from input_emit.
} input;

/// Free `loaded` after a failure too.
bool input_load(const command_line *line, const char *const *paths, size_t path_count, input *loaded);
/// The same for the line's own files. If they are one file of a target's LLVM IR, it becomes that format.
bool input_emit(const command_line *line, const zl_format *format, input *loaded);
void input_free(input *loaded);
/// Refuses an output that is one of the files, or one of their headers once `loaded` is not NULL.
bool input_is_spared(const char *output, const char *const *paths, size_t path_count, const input *loaded);
/// Whether a word ends as the files that input_load reads do.
bool input_is_file_name(const char *word);

// ---- lowering.c

typedef struct lowering_plan { // A row for each --target, --kernel and --block in combination.
    zl_lower_options *rows;
    size_t count;
    zl_device *device; // The default device, which gives the target where the line has none.
} lowering_plan;

/// Sets the options that ask for a worker process.
bool read_isolation(const command_line *line, zl_lower_options *options);
bool read_pass_options(const command_line *line, zl_lower_options *options);
/// Free `plan` after a failure too.
bool plan_lowering(const command_line *line, const input *loaded, lowering_plan *plan);
void plan_free(lowering_plan *plan);
/// Lowers every row, and merges the results.
bool plan_lower(const lowering_plan *plan, const zl_module *module, zl_code **code);

#endif
