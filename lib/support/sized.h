// The public structs that start with their size. The caller's may be older and shorter than this release's,
// or newer and longer.
#ifndef ZLI_SIZED_H
#define ZLI_SIZED_H

#include "support/error.h"

/// Copies the caller's options into `to`. NULL gives zeros. It refuses a `size` that was left at 0, and
/// nonzero fields that this release does not know.
zl_status zli_read_options(const void *options, void *to, size_t to_size, zl_error **error);

/// Fills the caller's `info` from `facts`, and keeps its size. Fields that this release does not know are
/// zero.
zl_status zli_write_facts(void *info, const void *facts, size_t facts_size, zl_error **error);

#endif
