// Lowering one kernel at a time, for the JIT.
#ifndef ZLI_LOWER_H
#define ZLI_LOWER_H

#include "code/code.h"
#include "lower/split/store.h"
#include "parser/module.h"
#include "zl/lower.h"

/// Code with the module's kernels, in their order, and its variables, but no object yet. It runs no LLVM.
zl_status zli_describe(const zl_module *module, zl_code **code, zl_error **error);

/// Checks the options as zl_lower does, and gives them with the kernel's symbol and all sizes of the block.
zl_status zli_complete_options(const zl_module *module, const zl_lower_options *options,
                               zl_lower_options *complete, zl_error **error);

/// The same, for code that may be saved: it also says which module this is, which takes a pass over all of
/// it.
zl_status zli_describe_to_save(const zl_module *module, zl_code **code, zl_error **error);

/// zl_lower, for a target that is one processor.
zl_status zli_lower_for_processor(const zl_module *module, const zl_lower_options *options, zl_code **code,
                                  zl_error **error);

/// Replaces the option `lines`, which may be NULL, by the static text that it stands for.
zl_status zli_choose_lines(const char **lines, zl_error **error);

/// Says that the target has no checked mode.
zl_status zli_refuse_checks(const char *target, zl_error **error);

/// Says quickly whether the kernel reaches anything that zl refuses on every target. It runs no LLVM.
/// If not, it says what can be known of options->kernel before it is compiled.
zl_status zli_check_kernel(const zl_module *module, const zl_lower_options *options, zli_forecast *forecast,
                           zl_error **error);

/// Lowers options->kernel into code with one object of one entry. `description` is the module's, from
/// zli_describe, and must outlive the code: see zli_dismiss_workers too. Threads may call it at once.
zl_status zli_lower_kernel(const zl_module *module, const zl_code *description, zli_part_store *store,
                           const zl_lower_options *options, zli_variant_kind kind, zl_code **code,
                           zl_error **error);

/// zl_emit for one kind of variant.
zl_status zli_emit(const zl_module *module, const zl_lower_options *options, zli_variant_kind kind,
                   zl_format format, zl_bytes **output, zl_error **error);
/// See zl_code_disassemble.
zl_status zli_disassemble(const zli_object *object, zl_bytes **text, zl_error **error);

/// Whether a function of that name is one of CUDA's device runtime that zl supplies.
bool zli_is_device_call(const char *name);

#endif
