// Lowering in a worker process, under limits on time and memory.
#ifndef ZLI_ISOLATE_H
#define ZLI_ISOLATE_H

#include "zl/lower.h"

/// The function that the worker calls: zl_lower, zl_emit, zl_lower_llvm, zl_emit_llvm, zli_lower_kernel or
/// zli_import_here.
typedef enum zli_order_kind {
    ORDER_LOWER,
    ORDER_EMIT,
    ORDER_LOWER_LLVM,
    ORDER_EMIT_LLVM,
    ORDER_KERNEL,
    ORDER_IMPORT
} zli_order_kind;

enum { ZLI_DEATH_BYTES = 256 };

typedef struct zli_order { // That function's arguments.
    zli_order_kind kind;
    const zl_lower_options *options;
    const zl_module *module;
    const zl_code *description;
    zl_format format;
    const void *ir;
    size_t ir_size;
    unsigned variant_kind;
    char *death; // NULL, or ZLI_DEATH_BYTES that get the reason if LLVM ends the worker.
} zli_order;

/// Whether the options ask for a worker, or the process has a low limit on memory.
bool zli_needs_isolation(const zl_lower_options *options);

zl_status zli_order_bytes(const zli_order *order, zl_bytes **bytes, zl_error **error);
zl_status zli_order_code(const zli_order *order, zl_code **code, zl_error **error);

/// A worker that has lowered a kernel stays for the module's next one. Call this before freeing the
/// description that the orders named.
void zli_dismiss_workers(const zl_code *description);

/// Whether this process is a worker. It lowers on one thread, which has a large stack.
bool zli_is_isolated(void);
void zli_become_isolated(void);

#endif
