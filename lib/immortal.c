/* Keeps the LLVM inside libzl.so whole until the process is gone. C++ registers the destructor of each static
 * object through this function, and exit would run them under a thread that is still lowering, or before an
 * exit handler that wants to. The definition is hidden, so only libzl.so's own objects get it. */
#include "lower/driver/gate.h"

int on_exit(void (*handler)(int status, void *user),
            void *user); // Without <stdlib.h>, which declares atexit.

__attribute__((constructor)) static void tell_gate(void) { zli_llvm_outlives_exit = true; }

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
int __cxa_atexit(void (*destroy)(void *), void *object, void *library) {
    (void)destroy, (void)object, (void)library;
    return 0;
}

static void call_handler(int status, void *handler) { (void)status, ((void (*)(void))handler)(); }

// The C library's atexit goes through the function above, and zl's own handlers must still run.
int atexit(void (*handler)(void)) { return on_exit(call_handler, (void *)handler); }
