/* Runs a block on a stack of its own, and gets back from it when it ends, yields or faults. While it runs,
 * all that the worker needs stays on the worker's own stack, so a kernel that smashes its stack harms nothing
 * else. */
#ifndef ZLI_OS_CONTEXT_H
#define ZLI_OS_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/// Before any other call. Gives 0 or an errno.
int zli_context_prepare(void);
/// Runs `function`, which may start and resume blocks with this context. Faults are handled on the spare
/// stack, since a kernel's may have overflowed.
void zli_context_serve(zli_context *context, void *spare_stack, size_t spare_bytes, void (*function)(void *),
                       void *argument);
zli_outcome zli_context_start(zli_context *context, void *stack_top, void *kernel, const void *argument);
/// Goes on with a block that yielded, on this worker or another.
zli_outcome zli_context_resume(zli_context *context, void *yielded);
/// Ends the block on whose stack it is called, as if its kernel had returned.
void zli_context_end(void);
/// The address of what kernels call as clock_gettime, nanosleep or sched_yield. 0 for any other name.
uintptr_t zli_context_import(const char *name);

/// Whether zl's handler is the first to get a fault. The host may install its own at any time.
bool zli_faults_are_caught(void);
/// One thread at a time.
void zli_faults_catch(void);

#endif
