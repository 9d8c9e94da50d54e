// When LLVM may be used: it has locks that a fork can leave held, and objects that exit destroys.
#ifndef ZLI_GATE_H
#define ZLI_GATE_H

#include "zl/common.h"

#include <sys/types.h>

/// Set where LLVM's static objects are never destroyed: see lib/immortal.c.
extern bool zli_llvm_outlives_exit;

/// These enclose all use of LLVM, and may nest. After a failure, do not leave.
zl_status zli_enter_llvm(zl_error **error);
void zli_leave_llvm(void);
/// Whether this thread has entered, as it has when the host's log function is called from a lowering.
bool zli_is_in_llvm(void);
/// At exit: waits for the threads that are inside LLVM, and refuses all later ones.
void zli_close_gate(void);

/// Forks when no thread is inside LLVM, or fails with ETIMEDOUT after that long. 0 waits without end.
pid_t zli_fork_outside_llvm(uint64_t milliseconds);

#endif
