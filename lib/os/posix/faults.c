/* Catches the faults of kernels, and passes every other signal on to the handler that was there before.
 *
 * A handler that the host installs later, such as a crash reporter, would take a kernel's fault for the
 * host's. So zl goes in front again before the next kernel. That handler may pass signals on to zl's earlier
 * one, so each time is a layer with a function of its own, and the chain never becomes a loop. */
#include "os/posix/current.h"

#include <signal.h>
#include <ucontext.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
enum { FAULT_COUNT = sizeof faults / sizeof *faults, LAYER_COUNT = 8 };
static struct sigaction behind[LAYER_COUNT][FAULT_COUNT];
static size_t layers_used[FAULT_COUNT];

static void pass_on(struct sigaction *next, int number, siginfo_t *info, void *interrupted) {
    struct sigaction action = *next;
    bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent) return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        if (was_sent || number == SIGTRAP) raise(number); // Any other instruction faults again.
        return;
    }
    if (action.sa_flags & (int)SA_RESETHAND) next->sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, interrupted);
    else
        action.sa_handler(number);
}

static zli_fault_cause cause_of(int number, const siginfo_t *info, const ucontext_t *interrupted) {
    enum { PAGE_FAULT_WRITE = 2, PAGE_FAULT_FETCH = 16 };
    if (number != SIGSEGV && number != SIGBUS) return CAUSE_INSTRUCTION;
    if (info->si_code == SI_KERNEL) return CAUSE_UNKNOWN_ADDRESS;
    greg_t code = interrupted->uc_mcontext.gregs[REG_ERR];
    if (code & PAGE_FAULT_FETCH) return CAUSE_INSTRUCTION;
    return code & PAGE_FAULT_WRITE ? CAUSE_WRITE : CAUSE_READ;
}

static void handle(size_t layer, int number, siginfo_t *info, void *interrupted) {
    zli_context *context = zli_context_current();
    bool in_kernel = context && context->home;
    // A handler that came during this kernel has stepped aside and raised the signal. The fault will recur.
    if (in_kernel && info->si_code == SI_TKILL) return;
    if (in_kernel && info->si_code > 0) {
        context->cause = cause_of(number, info, interrupted);
        context->address = (uintptr_t)info->si_addr;
        zli_context_abandon(context, interrupted);
        return;
    }
    for (size_t i = 0; i < FAULT_COUNT; i++)
        if (faults[i] == number) pass_on(&behind[layer][i], number, info, interrupted);
}

#define LAYERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE(layer)                                                                                        \
    static void handle_##layer(int number, siginfo_t *info, void *interrupted) {                             \
        handle(layer, number, info, interrupted);                                                            \
    }
#define NAME(layer) handle_##layer,
LAYERS(DEFINE)
static void (*const handlers[LAYER_COUNT])(int, siginfo_t *, void *) = {LAYERS(NAME)};

static size_t layer_of(const struct sigaction *action) {
    size_t layer = 0;
    while (layer < LAYER_COUNT && action->sa_sigaction != handlers[layer]) layer++;
    return layer;
}

// A host that saves and restores a handler with signal() drops its flags.
static bool is_whole(const struct sigaction *action) {
    return layer_of(action) < LAYER_COUNT && action->sa_flags & SA_SIGINFO && action->sa_flags & SA_ONSTACK;
}

bool zli_faults_are_caught(void) {
    struct sigaction present;
    return sigaction(SIGSEGV, NULL, &present) == 0 && is_whole(&present);
}

// The layer that stood before this handler the last time, or a new one. LAYER_COUNT if none is left.
static size_t layer_before(size_t fault, const struct sigaction *action) {
    size_t layer = 0;
    while (layer < layers_used[fault] && behind[layer][fault].sa_handler != action->sa_handler) layer++;
    if (layer == LAYER_COUNT) return layer;
    behind[layer][fault] = *action;
    if (layer == layers_used[fault]) layers_used[fault]++;
    return layer;
}

void zli_faults_catch(void) {
    for (size_t i = 0; i < FAULT_COUNT; i++) {
        struct sigaction present;
        if (sigaction(faults[i], NULL, &present) || is_whole(&present)) continue;
        size_t layer = layer_of(&present);
        if (layer == LAYER_COUNT) layer = layer_before(i, &present);
        if (layer == LAYER_COUNT) continue;
        struct sigaction own = behind[layer][i]; // The host's handler runs with the mask that it asked for.
        own.sa_sigaction = handlers[layer];
        own.sa_flags = (own.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
        sigaction(faults[i], &own, NULL);
    }
}
