/* Runs a block on a stack of its own, and gets back from it when it ends, yields or faults. While it runs,
 * all that the worker needs stays on the worker's own stack, so a kernel that smashes its stack harms nothing
 * else. */
#ifndef ZLI_CPU_CONTEXT_H
#define ZLI_CPU_CONTEXT_H

#include "abi/abi.h"

#include <signal.h>
#include <stdbool.h>

typedef enum zli_outcome { BLOCK_ENDED = 0, BLOCK_YIELDED = 1, BLOCK_FAULTED = 2 } zli_outcome;

typedef enum zli_fault_cause {
    CAUSE_READ,
    CAUSE_WRITE,
    CAUSE_UNKNOWN_ADDRESS, // The processor names none if it is misaligned or not canonical.
    CAUSE_INSTRUCTION,
} zli_fault_cause;

typedef struct zli_context { // One for each worker.
    void *home;              // The worker's stack pointer while a block runs, and otherwise NULL.
    void *yielded;           // The stack pointer of the block that last yielded.
    zli_fault_cause cause;   // Of the last fault.
    uint64_t address;
} zli_context;

// cpu_context.c
/// Once, before any other call. Gives 0 or an errno.
int zli_context_prepare(void);
/// Makes it the calling thread's.
void zli_context_adopt(zli_context *context);
/// NULL on a thread that is no worker. A signal handler may call it.
zli_context *zli_context_current(void);
zli_outcome zli_context_start(zli_context *context, void *stack_top, void *kernel,
                              const zli_cpu_block *block);
/// Goes on with a block that yielded, on this worker or another.
zli_outcome zli_context_resume(zli_context *context, void *yielded);
/// What kernels call as sched_yield.
void zli_context_yield(void);
/// Changes a signal handler's ucontext_t, so that the block ends as BLOCK_FAULTED when the handler returns.
void zli_context_abandon(zli_context *context, void *interrupted);

// cpu_signals.c
/// Whether zl's handler is the first to get a fault. The host may install its own at any time.
bool zli_signals_are_caught(void);
/// One thread at a time.
void zli_signals_catch(void);
/// Blocks the signals that are for the host's threads, before zl starts one. Faults stay with their cause.
void zli_signals_block_hosts(sigset_t *earlier);
/// Runs `function` with a stack for signal handlers, since a kernel's may have overflowed.
void zli_signals_run_with_stack(void *stack, uint64_t bytes, void (*function)(void *), void *argument);

#endif
