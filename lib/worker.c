// The program zl-worker, in which LLVM is isolated. It only loads libzl: see lower/driver/serve.c.
#include "os/library.h"

#include <stdio.h>

#ifdef ZLI_SANITIZED // A lack of memory must reach zl's handler.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
#endif

static int fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    return 2;
}

int main(int argc, char **argv) {
    if (argc != 3) return fail("zl-worker is started by libzl, and is of no use alone");
    zli_library_failure failure;
    void *library = zli_library_open(argv[1], ZLI_LIBRARY_KEEP, &failure);
    if (!library) return fail(failure.reason);
    void (*serve)(const char *build) = (void (*)(const char *))zli_library_symbol(library, "zli_serve");
    if (serve) serve(argv[2]);
    return fail("the libzl beside zl-worker is another build than the host's");
}
