// Switching stacks on x86-64, by the System V convention. Of zl's C, only the checker runs on a
// block's stack.
#include "os/posix/current.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

// A key, because the first use of a library's thread-local variable may allocate, which a handler must not.
__attribute__((used, visibility("hidden"))) pthread_key_t zli_context_key;
static int key_error;

static void create_key(void) { key_error = pthread_key_create(&zli_context_key, NULL); }

int zli_context_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    return key_error;
}

// A sanitizer gives each thread a stack for signals, and unmaps whichever one it finds when the thread ends.
void zli_context_serve(zli_context *context, void *spare_stack, size_t spare_bytes, void (*function)(void *),
                       void *argument) {
    pthread_setspecific(zli_context_key, context);
    stack_t earlier = {.ss_flags = SS_DISABLE};
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = spare_bytes}, &earlier);
    function(argument);
    sigaltstack(&earlier, NULL);
}

zli_context *zli_context_current(void) { return pthread_getspecific(zli_context_key); }

_Static_assert(offsetof(zli_context, home) == 0 && offsetof(zli_context, yielded) == 8, "used below");

/// Returns from zli_context_start or zli_context_resume. The context is in rax, and the outcome in edx.
void zli_context_leave(void);
void zli_context_yield(void);

uintptr_t zli_context_import(const char *name) {
    if (strcmp(name, "clock_gettime") == 0) return (uintptr_t)clock_gettime;
    if (strcmp(name, "nanosleep") == 0) return (uintptr_t)nanosleep;
    return strcmp(name, "sched_yield") == 0 ? (uintptr_t)zli_context_yield : 0;
}

#define FUNCTION(name) ".globl " #name "\n.hidden " #name "\n.type " #name ", @function\n" #name ":\n"
#define SAVE "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
#define RESTORE "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
// A kernel may have overwritten the registers that it saved, so none is trusted to hold the context.
#define FIND_CONTEXT "mov zli_context_key(%rip), %edi; call *pthread_getspecific@GOTPCREL(%rip)\n"

// clang-format off
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n" // A backtrace ends here.
        FUNCTION(zli_context_start)
        SAVE
        "mov %rsp, (%rdi)\n"
        "mov %rsi, %rsp\n"
        "mov %rcx, %rdi\n"
        "call *%rdx\n"
        FIND_CONTEXT
        "xor %edx, %edx\n"
        FUNCTION(zli_context_leave)
        "mov (%rax), %rsp\n"
        "movq $0, (%rax)\n"
        "mov %edx, %eax\n"
        RESTORE
        "ret\n"

        FUNCTION(zli_context_end)
        "push %rax\n" // For alignment.
        FIND_CONTEXT
        "xor %edx, %edx\n"
        "jmp zli_context_leave\n"

        FUNCTION(zli_context_yield)
        SAVE
        "push %rax\n" // For alignment.
        FIND_CONTEXT
        "mov %rsp, 8(%rax)\n"
        "mov $1, %edx\n"
        "jmp zli_context_leave\n"

        FUNCTION(zli_context_resume)
        SAVE
        "mov %rsp, (%rdi)\n"
        "lea 8(%rsi), %rsp\n"
        RESTORE
        "xor %eax, %eax\n"
        "ret\n"
        ".cfi_endproc\n"
        ".popsection\n");
// clang-format on

void zli_context_abandon(zli_context *context, void *interrupted) {
    enum { TRAP_FLAG = 1 << 8, DIRECTION_FLAG = 1 << 10, ALIGNMENT_FLAG = 1 << 18 };
    greg_t *registers = ((ucontext_t *)interrupted)->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)zli_context_leave;
    registers[REG_RSP] = (greg_t)context->home;
    registers[REG_RAX] = (greg_t)context;
    registers[REG_RDX] = BLOCK_FAULTED;
    registers[REG_EFL] &= ~(greg_t)(TRAP_FLAG | DIRECTION_FLAG | ALIGNMENT_FLAG);
}
