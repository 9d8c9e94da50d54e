// Lowering in a child process, under limits on time and memory.
#ifndef ZLI_ISOLATE_H
#define ZLI_ISOLATE_H

#include "zl/lower.h"

typedef zl_status zli_bytes_maker(void *user, zl_bytes **bytes, zl_error **error);
typedef zl_status zli_code_maker(void *user, zl_code **code, zl_error **error);

/// Both call `make`: in a child process if the options ask for one or the process has a low limit on memory,
/// and otherwise directly. Only its output and its error come back from a child.
zl_status zli_make_bytes(const zl_lower_options *options, zli_bytes_maker *make, void *user, zl_bytes **bytes,
                         zl_error **error);
zl_status zli_make_code(const zl_lower_options *options, zli_code_maker *make, void *user, zl_code **code,
                        zl_error **error);

/// Whether this process is such a child. It has one thread, with a worker's stack.
bool zli_is_isolated(void);

#endif
