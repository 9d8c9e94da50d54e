// Runs a compiler as a child process.
#include "source/source.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_OUTPUT_BYTES = 1 << 20 };

bool zli_process_is_binary(const char *path) {
    char start[SELFMAG] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_binary =
        file >= 0 && read(file, start, sizeof start) == sizeof start && !memcmp(start, ELFMAG, SELFMAG);
    if (file >= 0) close(file);
    return is_binary;
}

// The messages are parsed, so they must be in English.
static bool make_environment(const char *temporary_setting, zli_words *environment) {
    bool ok =
        ZLI_PUSH(environment, "LC_ALL=C") && (!temporary_setting || ZLI_PUSH(environment, temporary_setting));
    for (char **each = environ; ok && each && *each; each++)
        if (!zli_starts_with(*each, "LC_ALL=") && !(temporary_setting && zli_starts_with(*each, "TMPDIR=")))
            ok = ZLI_PUSH(environment, *each);
    return ok && ZLI_PUSH(environment, NULL);
}

// Gives 0 or an errno. The child starts with default signals: one that ignores SIGCHLD cannot run its tools.
static int spawn(const char *const *arguments, const zli_words *environment, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int number = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!number) number = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!number) number = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!number)
        number = posix_spawn(child, arguments[0], &actions, &attributes, (char *const *)arguments,
                             (char *const *)environment->items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

static bool collect(pid_t child, int from, zli_text *output) {
    char piece[4096];
    for (ssize_t size; (size = read(from, piece, sizeof piece)) > 0 || (size < 0 && errno == EINTR);)
        if (size > 0 && output->size < LARGEST_OUTPUT_BYTES) zli_text_append(output, piece, (size_t)size);
    int state = 0;
    while (waitpid(child, &state, 0) < 0)
        if (errno != EINTR) return true; // The host reaps its children itself, so the output has to tell.
    if (WIFSIGNALED(state))
        zli_text_format(output, "\nerror: the compiler was ended by signal %d\n", WTERMSIG(state));
    return WIFEXITED(state) && WEXITSTATUS(state) == 0;
}

zl_status zli_process_run(const char *const *arguments, const char *temporary_folder, zli_text *output,
                          bool *succeeded, zl_error **error) {
    zli_text setting = {0};
    zli_words environment = {0};
    if (temporary_folder) zli_text_format(&setting, "TMPDIR=%s", temporary_folder);
    int ends[2], number = setting.failed || !make_environment(setting.data, &environment) ? ENOMEM : 0;
    if (!number && pipe2(ends, O_CLOEXEC) != 0) {
        number = errno;
    } else if (!number) {
        pid_t child = 0;
        number = spawn(arguments, &environment, ends[1], &child);
        close(ends[1]);
        *succeeded = !number && collect(child, ends[0], output);
        close(ends[0]);
    }
    ZLI_VECTOR_FREE(&environment);
    zli_text_free(&setting);
    if (number == ENOMEM || output->failed) return zli_out_of_memory(error);
    char buffer[128];
    return number ? zli_fail(error, ZL_ERROR_IO, "cannot run %s: %s", arguments[0],
                             strerror_r(number, buffer, sizeof buffer))
                  : ZL_OK;
}
