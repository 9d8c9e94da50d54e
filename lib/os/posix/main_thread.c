// The destructors of the main thread's own variables run only at exit, and before its handlers.
#include "os/hooks.h"

#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *address_in_library);

void zli_before_main_thread_exits(void (*function)(void *unused)) {
    static char anchor;
    if (gettid() == getpid()) __cxa_thread_atexit_impl(function, NULL, &anchor);
}
