// Runs another program to its end. For one that stays and answers requests, see child.h.
#ifndef ZLI_OS_PROCESS_H
#define ZLI_OS_PROCESS_H

#include <stddef.h>

typedef struct zli_process {
    const char *const *arguments; ///< The program's path comes first, and NULL last. No shell reads them.
    const char *const *settings;  ///< "NAME=value", to replace or add to the host's. It ends with NULL.
    void (*on_output)(void *user, const char *text, size_t size); ///< Receives both of its outputs.
    void *user;
    // How it ended. Both stay 0 if the host reaps its children itself.
    int exit_status, signal;
} zli_process;

/// The program gets no input. Gives 0, or an errno if it could not start.
int zli_process_run(zli_process *process);

/// The number by which the system knows this process.
unsigned zli_process_number(void);

#endif
