// Other programs, run as child processes.
#ifndef ZLI_OS_PROCESS_H
#define ZLI_OS_PROCESS_H

#include "os/file.h"

typedef struct zli_process {
    intptr_t handle;
} zli_process;

typedef struct zli_process_options {
    const char *const *arguments; ///< The program's path comes first, and NULL last. No shell reads them.
    const char *const *settings;  ///< "NAME=value", to replace or add to the host's. NULL, or ends with NULL.
    zli_file input, output, errors; ///< ZLI_NO_FILE is an empty input, or an output that is thrown away.
} zli_process_options;

typedef struct zli_process_end {
    bool is_known; ///< False if the host reaps its children itself. The rest is then 0.
    int status;    ///< What it gave to exit.
    int signal;    ///< What ended it instead, or 0.
} zli_process_end;

/// Gives 0 or an errno. The child starts with default signals. The caller still owns the files.
int zli_process_start(const zli_process_options *options, zli_process *process);
/// False if the deadline passes first. After true, the process must not be used again.
bool zli_process_wait(zli_process *process, uint64_t deadline, zli_process_end *end);
/// Ends it at once, and waits for that.
void zli_process_kill(zli_process *process);

#endif
