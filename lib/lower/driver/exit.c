/* Where LLVM's archives are linked into the host, its static objects are destroyed with the host's own, by
 * whichever thread calls exit. LLVM makes some as it works, so no exit handler of ours is sure to come first.
 * The link therefore leads every registration here, and each destructor closes the gate before it runs. */
#include "lower/driver/gate.h"

#include <stdlib.h>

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

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
typedef int registration(void (*destroy)(void *), void *object, void *library);
registration __real___cxa_atexit, __wrap___cxa_atexit;

int __wrap___cxa_atexit(void (*destroy)(void *), void *object, void *library) {
    destructor *record = zli_llvm_outlives_exit ? NULL : malloc(sizeof *record);
    if (!record) return __real___cxa_atexit(destroy, object, library);
    *record = (destructor){destroy, object};
    int failed = __real___cxa_atexit(close_gate_and_destroy, record, library);
    if (failed) free(record);
    return failed;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
