#include "support/compiling.h"

#include "os/clock.h"

#include <stdatomic.h>
#include <stddef.h>

static _Atomic(zli_compile_listener *) listeners;
static _Thread_local unsigned depth;

void zli_listen_to_compiling(zli_compile_listener *listener) {
    listener->next = listeners;
    while (!atomic_compare_exchange_weak(&listeners, &listener->next, listener)) continue;
}

zli_compiling zli_compiling_begin(void) {
    zli_compiling stretch = {depth++ ? NULL : listeners, zli_clock_nanoseconds()};
    for (const zli_compile_listener *each = stretch.listeners; each; each = each->next)
        if (each->begin) each->begin();
    return stretch;
}

void zli_compiling_end(zli_compiling stretch, const char *verb, const char *kernel) {
    for (const zli_compile_listener *each = stretch.listeners; each; each = each->next)
        each->end(stretch.start, verb, kernel);
    depth--;
}
