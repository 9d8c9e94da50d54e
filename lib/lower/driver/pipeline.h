// One kernel's way from PTX to machine code.
#ifndef ZLI_PIPELINE_H
#define ZLI_PIPELINE_H

#include "lower/ir/builder.h"

/// The named metadata in which emitted IR carries its description, as saved code with an empty object.
#define ZLI_DESCRIPTION_NODE "zl.code"

/// Checks the caller's options, and completes them.
zl_status zli_make_request(const zl_module *module, const zl_lower_options *options, request *made,
                           zl_error **error);

/// What is done with each kernel's module, on any thread. `position` counts the chosen kernels.
typedef void kernel_job(builder *ir, size_t position, void *user);
/// How many kernels the request chooses.
size_t zli_count_kernels(const request *asked);
/// Builds the modules of the chosen kernels in parallel. The error is that of the first kernel that fails.
zl_status zli_for_each_kernel(const request *asked, kernel_job *run, void *user, zl_error **error);

/// Gives the builder a machine and an empty module for its processor.
void zli_create_module(builder *ir);
/// Starts LLVM, and makes the optimised IR of a kernel, which is number `index` in the description.
void zli_build_module(builder *ir, const zli_function *kernel, uint32_t index);
/// Reads text or bitcode into the builder's context.
LLVMModuleRef zli_read_module(builder *ir, const void *data, size_t size);
/// Refuses invalid IR, with LLVM's words after the complaint.
void zli_verify_module(builder *ir, const char *complaint);
/// Compiles the module into ir->generator->output: what a device loads, or assembly text if `entries` is
/// NULL.
void zli_compile_module(builder *ir, zli_entry *entries, size_t count);
/// Gives the finished module in a format for other tools.
void zli_emit_module(builder *ir, zl_format format, zli_entry *entries, size_t count, zl_bytes **output);
/// Refuses a processor whose objects only zl can load.
zl_status zli_check_stands_alone(const processor *chosen, zl_error **error);
/// The object for ir->generator->output, copied into `arena`.
zli_object zli_copy_object(builder *ir, const zli_entry *entries, size_t count, zli_arena *arena);

#endif
