/* The public structs that start with their size. The caller's may be older and shorter than this release's,
 * or newer and longer. `last` is the field with which the struct ended when it was first released: no
 * caller's is shorter than that, so a smaller size is a mistake, such as the size of a pointer. */
#ifndef ZLI_SIZED_H
#define ZLI_SIZED_H

#include "support/error.h"

typedef struct zli_sized {
    const char *name;
    size_t least_bytes, bytes;
} zli_sized;

#define ZLI_SIZED(type, last)                                                                                \
    ((zli_sized){#type, offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)), sizeof(type)})

/// Copies the caller's options into `to`, which gets this release's size and so can be read again. NULL gives
/// zeros. It refuses nonzero fields that this release does not know.
zl_status zli_read_options(zli_sized type, const void *options, void *to, zl_error **error);

/// Fills the caller's `info` from `facts`, but for its size and for fields that this release does not know.
zl_status zli_write_facts(zli_sized type, void *info, const void *facts, zl_error **error);

#endif
