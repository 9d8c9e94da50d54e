/* Keeps exit from destroying LLVM under a thread that is still lowering.
 *
 * C++ registers the destructor of each static object with __cxa_atexit, and exit runs them newest first. LLVM
 * makes such objects as it works, so no exit handler of zl's is sure to come before them all. Therefore
 * whatever links LLVM's archives does so with --wrap=__cxa_atexit, which leads each registration here. */
#include "lower/driver/gate.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
typedef int registration(void (*destroy)(void *), void *object, void *library);
registration __real___cxa_atexit, __wrap___cxa_atexit;

#ifdef ZLI_IN_LIBZL

// Every static object of libzl.so is LLVM's, and none needs destroying. So LLVM works to the very end.
int __wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library) {
    (void)destroy, (void)object, (void)library;
    return 0;
}

// The C library's atexit would come through the function above, and zl's own handlers must still run.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int atexit(void (*handler)(void)) { return __real___cxa_atexit((void (*)(void *))handler, NULL, NULL); }

#else

typedef struct destructor {
    void (*destroy)(void *object);
    void *object;
} destructor;

#ifdef __clang__ // atexit registers a function with no parameter, which the C library too calls with one.
__attribute__((no_sanitize("function")))
#endif
static void close_gate_and_destroy(void *record) {
    destructor own = *(destructor *)record;
    free(record);
    zli_close_gate();
    own.destroy(own.object);
}

// In a static link the host's own destructors come here too, so all must run. Each waits for the lowerings.
int __wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library) {
    destructor *record = malloc(sizeof *record);
    if (!record) return __real___cxa_atexit(destroy, object, library);
    *record = (destructor){destroy, object};
    int failed = __real___cxa_atexit(close_gate_and_destroy, record, library);
    if (failed) free(record);
    return failed;
}

#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
