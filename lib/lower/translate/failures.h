// Code that ends a thread and tells the host why.
#ifndef ZLI_FAILURES_H
#define ZLI_FAILURES_H

#include "lower/ir/builder.h"

/// Ends the current block with the end of the thread.
void zli_ir_exit(builder *ir);
/// Reports a failure at the current instruction. Threads that spin then end, and the others go on.
void zli_ir_report(builder *ir, zli_failure_kind kind);
/// The same, and ends the thread.
void zli_ir_fail(builder *ir, zli_failure_kind kind);
/// Fails if the stack cannot take `bytes` more, an i32.
void zli_ir_check_stack(builder *ir, value bytes);
/// Notes what the kernel needs at run time, or refuses `what` in code that must stand alone.
void zli_need(builder *ir, uint32_t needs, const char *what);

#endif
