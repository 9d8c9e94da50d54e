/* The channel is a socket, since a write to a closed one need raise no signal, and is the child's standard
 * input. The child leads a process group of its own. Signals and waits name the group, so they cannot hit
 * another of the host's children that got the same id after the host reaped ours. */
#include "os/child.h"

#include "os/environment.h"
#include "os/posix/start.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 50, WATCHER_STACK_BYTES = 256 << 10 };

// ---- In the parent

// The host may have closed its standard streams, and the ends must not take their numbers.
static int make_socket_pair(int ends[2]) {
    int made[2], number = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, made) != 0) return errno;
    for (int i = 0; i < 2; i++) {
        ends[i] = fcntl(made[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (ends[i] < 0) number = errno;
        close(made[i]);
    }
    return number;
}

int zli_child_start(zli_child *child, const char *const *arguments) {
    int channel[2] = {-1, -1}, output[2] = {-1, -1};
    pid_t id = 0;
    int number = make_socket_pair(channel);
    if (!number) number = make_socket_pair(output);
    zli_spawn_options options = {arguments, zli_environment(), channel[1], output[1], .is_apart = true};
    if (!number) number = zli_spawn(&options, &id);
    zli_file_close(channel[1]);
    zli_file_close(output[1]);
    child->id = id;
    child->channel = channel[0];
    child->output = output[0];
    if (number) zli_child_forget(child);
    return number;
}

void zli_child_forget(zli_child *child) {
    zli_file_close(child->channel);
    zli_file_close(child->output);
    child->channel = child->output = -1;
}

// False if there was none.
static bool pass_on_output(zli_child *child) {
    char piece[4096];
    ssize_t size = child->output < 0 ? -1 : recv((int)child->output, piece, sizeof piece, MSG_DONTWAIT);
    if (size > 0) child->on_output(child->user, piece, (size_t)size);
    if (size != 0) return size > 0;
    close((int)child->output);
    child->output = -1;
    return false;
}

static bool is_running(const zli_child *child) {
    siginfo_t facts = {0};
    return waitid(P_PGID, (id_t)child->id, &facts, WEXITED | WNOHANG | WNOWAIT) == 0 && !facts.si_pid;
}

// The channel may stay open after the child's death, in a process that the host forked meanwhile.
static bool await_channel(zli_child *child, short event) {
    for (;;) {
        uint64_t now = zli_clock_nanoseconds();
        child->timed_out = now >= child->deadline;
        if (child->timed_out) return false;
        uint64_t left = (child->deadline - now) / ZLI_MILLISECOND + 1;
        bool was_running = is_running(child);
        struct pollfd ends[] = {{(int)child->channel, event}, {(int)child->output, POLLIN}};
        int ready = poll(ends, 2, left < PAUSE_MILLISECONDS ? (int)left : PAUSE_MILLISECONDS);
        if (ends[1].revents && pass_on_output(child)) continue;
        if (ends[0].revents) return true;
        if (ready >= 0 && !was_running) return false;
    }
}

static bool may_try_again(ssize_t step) { return step < 0 && (errno == EAGAIN || errno == EINTR); }

bool zli_child_send(zli_child *child, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t step =
            send((int)child->channel, (const char *)data + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (step > 0)
            done += (size_t)step;
        else if (!may_try_again(step) || !await_channel(child, POLLOUT))
            return false;
    }
    return true;
}

bool zli_child_receive(zli_child *child, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        if (!await_channel(child, POLLIN)) return false;
        ssize_t step = recv((int)child->channel, (char *)data + done, size - done, MSG_DONTWAIT);
        if (step > 0)
            done += (size_t)step;
        else if (!may_try_again(step))
            return false;
    }
    return true;
}

int zli_child_stop(zli_child *child) {
    pid_t group = -(pid_t)child->id;
    int state = 0;
    if (waitpid(group, &state, WNOHANG) == 0) {
        kill(group, SIGKILL);
        while (waitpid(group, &state, 0) < 0 && errno == EINTR) continue;
    }
    while (pass_on_output(child)) continue;
    zli_child_forget(child);
    return WIFSIGNALED(state) ? WTERMSIG(state) : 0;
}

// ---- In the child

// A fork of the parent may hold the channel open, so the parent's id is watched too.
static void watch_parent(void *parent) {
    struct pollfd channel = {STDIN_FILENO};
    while (getppid() == *(pid_t *)parent && poll(&channel, 1, 2 * PAUSE_MILLISECONDS) <= 0) continue;
    _exit(1);
}

bool zli_parent_follow(void) {
    static zli_os_thread watcher;
    static pid_t parent;
    parent = getppid();
    prctl(PR_SET_DUMPABLE, 0);
    mallopt(M_ARENA_MAX, 1); // A thread's own heap grows by 64 MB at a time, which a limit would count.
    return zli_thread_start(&watcher, "zl-watcher", WATCHER_STACK_BYTES, watch_parent, &parent) == 0;
}

bool zli_parent_send(const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t step = send(STDIN_FILENO, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (step <= 0 && !may_try_again(step)) return false;
        if (step > 0) done += (size_t)step;
    }
    return true;
}

bool zli_parent_receive(void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t step = recv(STDIN_FILENO, (char *)data + done, size - done, 0);
        if (step <= 0 && !may_try_again(step)) return false;
        if (step > 0) done += (size_t)step;
    }
    return true;
}

bool zli_parent_await(uint64_t nanoseconds) {
    uint64_t milliseconds = nanoseconds / ZLI_MILLISECOND;
    struct pollfd channel = {STDIN_FILENO, POLLIN};
    return poll(&channel, 1, milliseconds < INT32_MAX ? (int)milliseconds : INT32_MAX) > 0;
}

bool zli_limit_address_space(uint64_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0) return false;
    if (bytes < limit.rlim_cur) limit.rlim_cur = bytes;
    return setrlimit(RLIMIT_AS, &limit) == 0;
}
