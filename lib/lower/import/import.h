/* LLVM IR for nvptx64 becomes PTX, through LLVM's own back end. LLVM crashes on some damaged IR and ends the
 * process on some valid IR, so it always runs in a worker, and the host makes sense of a worker's death. */
#ifndef ZLI_IMPORT_H
#define ZLI_IMPORT_H

#include "zl/ir.h"

/// In the host. The options have a name. The PTX says which line of the IR each part came from.
zl_status zli_import(const void *ir, size_t size, const zl_ir_options *options, zl_bytes **ptx,
                     zl_error **error);

/// What the host sends: this, the name, the architecture and the reason, each with a NUL, and then the IR.
typedef struct zli_import_head {
    uint64_t unoptimized;
    uint64_t fallback; // 0, or 1 + which of the fallback architectures to take.
    /* If not 0, this only searches for what LLVM fails on. That many places of the IR are left out, and past
     * the last one, whole functions by their places. If LLVM survives, the result is an error that gives the
     * reason at the last thing that was left out. */
    uint64_t left_out;
} zli_import_head;

enum { ZLI_FALLBACK_ARCHITECTURES = 7 };

/// In the worker. `give_up` gets the reason if the back end fails, and does not return.
zl_status zli_import_here(const char *message, size_t size, void (*give_up)(const char *reason),
                          zl_bytes **ptx, zl_error **error);

#endif
