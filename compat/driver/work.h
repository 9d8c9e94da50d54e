// CUDA's work as zl's commands, for streams and for graphs alike.
#ifndef ZLI_DRIVER_WORK_H
#define ZLI_DRIVER_WORK_H

#include "driver/object.h"

#include <zl/zl.h>

/* A command's note holds what a node must give back and zl does not know: the CUfunction of a kernel, the
 * CUevent of an event, the CUDA_MEMCPY3D of a copy that had one, and the CUmemPoolProps of an allocation. */

// work.c
/// Queues the command, or adds it to the graph that the stream is capturing.
CUresult zli_submit(CUstream stream, const zl_command *command);
/// zli_check for a call that took a command. A refusal that NVIDIA would not make is sticky.
CUresult zli_check_command(CUcontext context, const zl_command *command, zl_status status);

// launch.c
/// Checks the sizes and the `arg_pointers` that the command has, and adds the rest. `*handle` may be a
/// CUkernel, and is then replaced. The command's note is `handle`.
CUresult zli_kernel_command(CUcontext context, CUfunction *handle, void **extra, zl_command *command);
/// Sets what the attribute changes in a kernel's command, if anything.
CUresult zli_apply_attribute(const CUlaunchAttribute *attribute, zl_command *command);

// copy.c. Neither takes work that is empty.
CUresult zli_copy_command(const CUDA_MEMCPY3D *box, zl_command *command);
CUresult zli_fill_command(const CUDA_MEMSET_NODE_PARAMS *fill, zl_command *command);

// event.c
CUresult zli_event_command(zl_command_kind kind, const CUevent *event, zl_command *command);

#endif
