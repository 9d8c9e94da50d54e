// The one way in which zl starts a program.
#ifndef ZLI_OS_POSIX_START_H
#define ZLI_OS_POSIX_START_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct zli_spawn_options {
    const char *const *arguments, *const *environment;
    int input, output; ///< An input of -1 is empty. The output also takes the errors.
    bool is_apart;     ///< It leads a process group of its own, and has no other file of the host's.
} zli_spawn_options;

/// Gives 0 or an errno.
int zli_spawn(const zli_spawn_options *options, pid_t *id);

#endif
