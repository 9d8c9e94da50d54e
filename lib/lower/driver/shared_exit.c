/* Takes the place of exit.c when LLVM is a shared library, whose registrations the link cannot redirect.
 * Ordinary exit handlers close the gate instead, as early as one can run. */
#include "lower/driver/gate.h"

#include "os/hooks.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool was_used;

static void close_gate_if_used(void *unused) {
    (void)unused;
    if (was_used) zli_close_gate();
}

__attribute__((constructor)) static void watch_from_the_start(void) {
    (void)!atexit(zli_close_gate);                    // Before the objects that LLVM made when it was loaded.
    zli_before_main_thread_exits(close_gate_if_used); // Before those that it makes as it works.
}

void zli_watch_exit(void) {
    if (!atomic_exchange(&was_used, true)) (void)!atexit(zli_close_gate); // For an exit from another thread.
}
