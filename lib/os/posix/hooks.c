// Handlers for forks.
#include "os/hooks.h"

#include <pthread.h>

void zli_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}
