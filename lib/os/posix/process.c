// Starts programs with posix_spawn, which copies none of the host's memory and runs no fork handler.
#include "os/process.h"

#include "os/environment.h"
#include "os/file.h"
#include "os/posix/start.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list[count]) count++;
    return count;
}

static bool is_replaced(const char *variable, const char *const *settings) {
    for (; *settings; settings++)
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
static void set_attributes(const zli_spawn_options *options, posix_spawnattr_t *attributes) {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    if (options->is_apart) flags |= POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(attributes, flags);
}

// The output comes first: if the host has closed its own input, the output may have that number.
static int give_files(const zli_spawn_options *options, posix_spawn_file_actions_t *actions) {
    int number = posix_spawn_file_actions_adddup2(actions, options->output, STDOUT_FILENO);
    if (!number) number = posix_spawn_file_actions_adddup2(actions, options->output, STDERR_FILENO);
    if (!number)
        number = options->input < 0
                     ? posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
                     : posix_spawn_file_actions_adddup2(actions, options->input, STDIN_FILENO);
    if (!number && options->is_apart)
        number = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
    return number;
}

int zli_spawn(const zli_spawn_options *options, pid_t *id) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    set_attributes(options, &attributes);
    int number = give_files(options, &actions);
    if (!number)
        number = posix_spawn(id, options->arguments[0], &actions, &attributes,
                             (char *const *)options->arguments, (char *const *)options->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

static void collect(zli_process *process, pid_t id, int from) {
    char piece[4096];
    for (size_t size; zli_file_read_some(from, piece, sizeof piece, &size) == 0 && size;)
        process->on_output(process->user, piece, size);
    int state = 0;
    TEMP_FAILURE_RETRY(waitpid(id, &state, 0));
    process->exit_status = WIFEXITED(state) ? WEXITSTATUS(state) : 0;
    process->signal = WIFSIGNALED(state) ? WTERMSIG(state) : 0;
}

int zli_process_run(zli_process *process) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    const char **environment = make_environment(process->settings);
    zli_spawn_options options = {process->arguments, environment, .input = -1, .output = ends[1]};
    pid_t id = 0;
    int number = environment ? zli_spawn(&options, &id) : ENOMEM;
    free((void *)environment);
    close(ends[1]);
    if (!number) collect(process, id, ends[0]);
    close(ends[0]);
    return number;
}

unsigned zli_process_number(void) { return (unsigned)getpid(); }
