#include "os/process.h"

#include "os/environment.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list && list[count]) count++;
    return count;
}

static bool is_replaced(const char *variable, const char *const *settings) {
    for (; settings && *settings; settings++)
        if (strncmp(variable, *settings, strcspn(*settings, "=") + 1) == 0) return true;
    return false;
}

static const char **make_environment(const char *const *settings) {
    const char *const *hosts = zli_environment();
    size_t count = count_of(settings), host_count = count_of(hosts);
    const char **all = (const char **)calloc(count + host_count + 1, sizeof *all);
    if (!all) return NULL;
    for (size_t i = 0; i < count; i++) all[i] = settings[i];
    for (size_t i = 0; i < host_count; i++)
        if (!is_replaced(hosts[i], settings)) all[count++] = hosts[i];
    return all;
}

// A child that ignores SIGCHLD because the host does could not run its own tools.
static void reset_signals(posix_spawnattr_t *attributes) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

static int give_files(const zli_process_options *options, posix_spawn_file_actions_t *actions) {
    const zli_file files[] = {options->input, options->output, options->errors};
    int number = 0;
    for (int i = 0; i < 3 && !number; i++)
        number = files[i] == ZLI_NO_FILE
                     ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                     : posix_spawn_file_actions_adddup2(actions, (int)files[i], i);
    return number;
}

int zli_process_start(const zli_process_options *options, zli_process *process) {
    const char **environment = make_environment(options->settings);
    if (!environment) return ENOMEM;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    reset_signals(&attributes);
    pid_t child = 0;
    int number = give_files(options, &actions);
    if (!number)
        number = posix_spawn(&child, options->arguments[0], &actions, &attributes,
                             (char *const *)options->arguments, (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)environment);
    process->handle = child;
    return number;
}

// The system has no wait with a deadline, so that kind looks again after longer and longer pauses.
bool zli_process_wait(zli_process *process, uint64_t deadline, zli_process_end *end) {
    *end = (zli_process_end){0};
    int state = 0, flags = deadline == ZLI_NO_DEADLINE ? 0 : WNOHANG;
    for (uint64_t pause = ZLI_MILLISECOND / 10;;) {
        pid_t ended = waitpid((pid_t)process->handle, &state, flags);
        if (ended > 0) break;
        if (ended < 0 && errno != EINTR) return true;
        uint64_t left = zli_time_until(deadline);
        if (!left) return false;
        zli_clock_sleep(pause < left ? pause : left);
        if (pause < 10 * ZLI_MILLISECOND) pause *= 2;
    }
    end->is_known = true;
    if (WIFEXITED(state)) end->status = WEXITSTATUS(state);
    if (WIFSIGNALED(state)) end->signal = WTERMSIG(state);
    return true;
}

// If the host has reaped the child, its id may be another process's by now.
void zli_process_kill(zli_process *process) {
    zli_process_end end;
    if (zli_process_wait(process, 0, &end)) return;
    kill((pid_t)process->handle, SIGKILL);
    zli_process_wait(process, ZLI_NO_DEADLINE, &end);
}
