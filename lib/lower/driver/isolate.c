/* The child is a fork, so it needs no program on the disk and has the module already. It leaves its answer in
 * a file in memory, and whatever LLVM prints goes to a pipe. The host may ignore SIGCHLD or reap every child,
 * so the exit status only adds detail: a whole answer is the one sign of success. */
#include "lower/driver/isolate.h"

#include "lower/driver/gate.h"
#include "lower/driver/workers.h"
#include "os/memory.h"
#include "support/error.h"
#include "support/log.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_MILLISECONDS = 60000, ANSWER_DESCRIPTOR = 3, LONGEST_PAUSE_MILLISECONDS = 20 };
static const uint64_t DEFAULT_MEMORY_BYTES = (uint64_t)2 << 30;
static const uint64_t AMPLE_ROOM_BYTES = (uint64_t)4 << 30;

typedef struct trailer { // Ends the answer, which is the output or a packed error.
    uint64_t size, status;
} trailer;

typedef struct child {
    zli_bytes_maker *make;
    void *user;
    uint64_t milliseconds, memory_bytes; // Both are 0 if the host did not ask for a child.
    int answer, printed[2];
    int start_error; // An errno.
    bool timed_out;
    int signal; // That ended it, if the host let us see.
    char last_words[256];
} child;

static bool is_child;

bool zli_is_isolated(void) { return is_child; }

// ---- The child

static bool write_all(int to, const void *data, size_t size) {
    for (ssize_t step; size; size -= (size_t)step, data = (const char *)data + step)
        if ((step = write(to, data, size)) <= 0) return false;
    return true;
}

static _Noreturn void give_up(const char *reason) {
    _exit(1 + write_all(STDERR_FILENO, reason, strlen(reason)));
}
static void skip_exit_handlers(int status, void *user) { (void)status, (void)user, _exit(1); }

// The host's files and sockets stay out of reach, and close when the host closes them.
static bool keep_only_own_descriptors(const child *own) {
    int answer = fcntl(own->answer, F_DUPFD, ANSWER_DESCRIPTOR + 1);
    if (answer < 0 || dup2(own->printed[1], STDOUT_FILENO) < 0 || dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ||
        dup2(answer, ANSWER_DESCRIPTOR) < 0)
        return false;
    close(STDIN_FILENO);
    if (syscall(SYS_close_range, ANSWER_DESCRIPTOR + 1, ~0U, 0) != 0) // Linux has it from 5.9.
        for (int each = (int)zli_min((uint64_t)sysconf(_SC_OPEN_MAX), 1 << 16); each > ANSWER_DESCRIPTOR;
             each--)
            close(each);
    return true;
}

static bool limit_memory(uint64_t added_bytes) {
    struct rlimit limit;
    uint64_t mapped_bytes = zli_mapped_bytes();
    if (!mapped_bytes || getrlimit(RLIMIT_AS, &limit) != 0) return false;
    limit.rlim_cur = zli_min(limit.rlim_cur, mapped_bytes + zli_min(added_bytes, INT64_MAX));
    return setrlimit(RLIMIT_AS, &limit) == 0;
}

// Signals stay blocked, as in the thread that forked. A fault or an abort gets through all the same.
static _Noreturn void be_child(const child *own, pid_t host) {
    is_child = true;
    zli_log_silence();
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != host || !keep_only_own_descriptors(own)) _exit(1);
    if (on_exit(skip_exit_handlers, NULL) != 0) give_up("out of memory"); // LLVM calls exit on a fatal error.
    if (own->memory_bytes && !limit_memory(own->memory_bytes))
        give_up("its memory cannot be limited without /proc");
    prctl(PR_SET_DUMPABLE, 0); // A core file would hold all of the host's memory.

    zl_bytes *bytes = NULL;
    zl_error *error = NULL;
    zli_text packed = {0};
    zl_status status = own->make(own->user, &bytes, &error);
    if (status) zli_error_pack(error, &packed);
    if (status == ZL_ERROR_MEMORY || packed.failed) give_up("out of memory");
    trailer end = {status ? packed.size : zl_bytes_size(bytes), status};
    _exit(!write_all(ANSWER_DESCRIPTOR, status ? packed.data : zl_bytes_data(bytes), end.size) ||
          !write_all(ANSWER_DESCRIPTOR, &end, sizeof end));
}

// ---- The host

static uint64_t now_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

// False at the pipe's end.
static bool take_words(child *own) {
    char piece[4096];
    ssize_t size = read(own->printed[0], piece, sizeof piece);
    size_t room = sizeof own->last_words - 1 - strlen(own->last_words);
    if (size > 0) strncat(own->last_words, piece, zli_min((size_t)size, room));
    return size != 0;
}

// The pipe's end only wakes us early: a process that the host forked meanwhile may hold it open.
static void wait_for(child *own, pid_t id, uint64_t deadline) {
    struct pollfd words = {own->printed[0], POLLIN};
    int state = 0;
    while (waitpid(id, &state, words.fd < 0 ? 0 : WNOHANG) == 0) {
        uint64_t now = now_milliseconds();
        own->timed_out = now >= deadline;
        if (!own->timed_out && poll(&words, 1, (int)zli_min(deadline - now, LONGEST_PAUSE_MILLISECONDS)) <= 0)
            continue;
        if (!own->timed_out && take_words(own)) continue;
        if (own->timed_out) kill(id, SIGKILL); // It was not reaped just now, so the id is still its own.
        words.fd = -1;
    }
    take_words(own);
    if (WIFSIGNALED(state)) own->signal = WTERMSIG(state);
}

// It runs on a worker, whose large stack the child inherits, and which no signal interrupts.
static void *supervise(void *user) {
    child *own = user;
    pid_t host = getpid();
    uint64_t deadline = own->milliseconds ? now_milliseconds() + own->milliseconds : UINT64_MAX;
    pid_t id = zli_fork_outside_llvm(own->milliseconds);
    if (id == 0) be_child(own, host);
    if (id < 0) own->start_error = errno;
    close(own->printed[1]);
    own->printed[1] = -1;
    if (id > 0) wait_for(own, id, deadline);
    return NULL;
}

// With no room for a worker's stack the caller's must do. If it is too small, only the child dies.
static void supervise_here(child *own) {
    sigset_t signals, before;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, &before);
    supervise(own);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static zl_status explain_no_start(const child *own, zl_error **error) {
    char buffer[128];
    if (own->start_error != ETIMEDOUT)
        return zli_fail(error, ZL_ERROR_IO, "cannot start the lowering process: %s",
                        strerror_r(own->start_error, buffer, sizeof buffer));
    return zli_hint(
        error,
        zli_fail(error, ZL_ERROR_LIMIT,
                 "lowering passed its time limit of %llu ms, waiting for one that is not isolated",
                 (unsigned long long)own->milliseconds),
        "isolate the other threads' lowerings too, or raise the time limit");
}

static zl_status explain(child *own, zl_error **error) {
    if (own->timed_out)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_LIMIT, "lowering passed its time limit of %llu ms",
                                 (unsigned long long)own->milliseconds),
                        "raise the time limit, or split the kernel");
    char *words = own->last_words;
    bool lacked_memory =
        strstr(words, "out of memory") || strstr(words, "bad_alloc") || strstr(words, "failed to allocate");
    if (lacked_memory && (!own->memory_bytes || zli_room_bytes() < own->memory_bytes))
        return zli_hint(
            error, zli_fail(error, ZL_ERROR_MEMORY, "lowering ran out of memory under the process's limit"),
            "raise `ulimit -v` or `ulimit -d`, or split the kernel");
    if (lacked_memory)
        return zli_hint(error,
                        zli_fail(error, ZL_ERROR_LIMIT, "lowering passed its memory limit of %llu bytes",
                                 (unsigned long long)own->memory_bytes),
                        "raise the memory limit, or split the kernel");
    words[strcspn(words, "\n")] = '\0';
    if (*words) return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died: %s", words);
    if (own->signal)
        return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died of signal %d", own->signal);
    return zli_fail(error, ZL_ERROR_COMPILE, "the lowering process died");
}

static zl_status read_answer(child *own, zl_bytes **bytes, zl_error **error) {
    struct stat facts;
    trailer end;
    off_t size = fstat(own->answer, &facts) == 0 ? facts.st_size - (off_t)sizeof end : -1;
    if (size < 0 || pread(own->answer, &end, sizeof end, size) != sizeof end || end.size != (uint64_t)size)
        return explain(own, error);
    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, own->answer, 0);
    if (data == MAP_FAILED) return zli_out_of_memory(error);
    zli_text output = {0};
    if (!end.status) zli_text_append(&output, data, end.size);
    zl_status status =
        end.status ? zli_error_unpack(data, end.size, error) : zli_text_finish(&output, bytes, error);
    munmap(data, (size_t)facts.st_size);
    return status;
}

static bool asks_for_child(const zl_lower_options *options) {
    return options->isolated || options->time_limit_milliseconds || options->memory_limit_bytes;
}

// Under a low limit LLVM may well find no memory, and it would then end the host's process.
static bool needs_child(const zl_lower_options *options) {
    return asks_for_child(options) || (zli_room_bytes() < AMPLE_ROOM_BYTES && !zli_is_in_llvm());
}

static zl_status make_in_child(const zl_lower_options *options, zli_bytes_maker *make, void *user,
                               zl_bytes **bytes, zl_error **error) {
    if (zli_is_in_llvm())
        return zli_fail(error, ZL_ERROR_ARGUMENT, "a log function cannot lower in a child process");
    child own = {make,
                 user,
                 options->time_limit_milliseconds,
                 options->memory_limit_bytes,
                 .answer = memfd_create("zl-lowering", MFD_CLOEXEC),
                 .printed = {-1, -1}};
    if (asks_for_child(options) && !own.milliseconds) own.milliseconds = DEFAULT_MILLISECONDS;
    if (asks_for_child(options) && !own.memory_bytes) own.memory_bytes = DEFAULT_MEMORY_BYTES;
    if (own.answer < 0 || pipe2(own.printed, O_CLOEXEC | O_NONBLOCK) != 0)
        own.start_error = errno;
    else if (!zli_run_workers(1, supervise, &own))
        supervise_here(&own);
    zl_status status = own.start_error ? explain_no_start(&own, error) : read_answer(&own, bytes, error);
    const int descriptors[] = {own.answer, own.printed[0], own.printed[1]};
    for (size_t i = 0; i < ZLI_COUNT(descriptors); i++)
        if (descriptors[i] >= 0) close(descriptors[i]);
    return status;
}

zl_status zli_make_bytes(const zl_lower_options *options, zli_bytes_maker *make, void *user, zl_bytes **bytes,
                         zl_error **error) {
    return needs_child(options) ? make_in_child(options, make, user, bytes, error) : make(user, bytes, error);
}

typedef struct code_order {
    zli_code_maker *make;
    void *user;
} code_order;

static zl_status make_and_save(void *user, zl_bytes **saved, zl_error **error) {
    const code_order *order = user;
    zl_code *code = NULL;
    zl_status status = order->make(order->user, &code, error);
    if (!status) status = zl_code_save(code, saved, error);
    zl_code_free(code);
    return status;
}

zl_status zli_make_code(const zl_lower_options *options, zli_code_maker *make, void *user, zl_code **code,
                        zl_error **error) {
    if (!needs_child(options)) return make(user, code, error);
    zl_bytes *saved = NULL;
    zl_status status = make_in_child(options, make_and_save, &(code_order){make, user}, &saved, error);
    if (!status) status = zl_code_open(zl_bytes_data(saved), zl_bytes_size(saved), code, error);
    zl_bytes_free(saved);
    return status;
}
