#include "support/fork.h"

#include <unistd.h>

static _Thread_local bool forking_helper;

pid_t zli_fork_helper(void) {
    forking_helper = true;
    pid_t child = fork();
    forking_helper = false;
    return child;
}

bool zli_is_forking_helper(void) { return forking_helper; }
