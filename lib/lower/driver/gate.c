// Threads that use LLVM hold a lock for reading. A fork, and the end of the process, take it for writing.
#include "lower/driver/gate.h"

#include "support/error.h"
#include "support/fork.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { FORK_PATIENCE_MILLISECONDS = 2000 };

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *address_in_library);

bool zli_llvm_outlives_exit;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_once_t watched = PTHREAD_ONCE_INIT;
static atomic_bool is_constructed, was_entered, was_torn, is_destroyed;
static _Thread_local unsigned depth;
static _Thread_local bool holds_gate;

static bool take_gate(uint64_t milliseconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    uint64_t nanoseconds = (uint64_t)deadline.tv_nsec + milliseconds % 1000 * 1000000;
    deadline.tv_sec += (time_t)(milliseconds / 1000 + nanoseconds / 1000000000);
    deadline.tv_nsec = (long)(nanoseconds % 1000000000);
    return pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

// The host's fork cannot wait without end: a lowering may take minutes, or need a lock that the host holds.
static void before_fork(void) {
    if (!holds_gate && !depth) holds_gate = take_gate(FORK_PATIENCE_MILLISECONDS);
}

static void after_fork_in_parent(void) {
    if (holds_gate) pthread_rwlock_unlock(&gate);
    holds_gate = false;
}

static void after_fork_in_child(void) {
    if (!holds_gate) was_torn = true;
    holds_gate = false;
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (depth) pthread_rwlock_rdlock(&gate);
}

void zli_close_gate(void) {
    if (zli_llvm_outlives_exit) return;
    is_destroyed = true;
    if (!depth && pthread_rwlock_wrlock(&gate) == 0) pthread_rwlock_unlock(&gate);
}

static void close_gate_if_used(void *unused) {
    (void)unused;
    if (was_entered) zli_close_gate();
}

/* A shared LLVM is out of exit.c's reach. The destructors of the main thread's own variables come before
 * those of all the static objects that it makes as it works, and run only at exit. */
__attribute__((constructor)) static void watch_exit(void) {
    is_constructed = true;
    (void)!atexit(zli_close_gate); // Before those that it made when it was loaded.
    if (gettid() == getpid()) __cxa_thread_atexit_impl(close_gate_if_used, NULL, &gate);
}

static void watch(void) {
    was_entered = true;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    (void)!atexit(zli_close_gate); // For an exit from another thread.
}

zl_status zli_enter_llvm(zl_error **error) {
    if (!is_constructed) // In a static link, the host's constructors come before ours and LLVM's.
        return zli_hint(
            error, zli_fail(error, ZL_ERROR_COMPILE, "cannot lower: LLVM's constructors have not run yet"),
            "lower once main has begun, or link the shared libzl");
    pthread_once(&watched, watch);
    if (!depth++) pthread_rwlock_rdlock(&gate);
    if (!was_torn && !is_destroyed) return ZL_OK;
    zli_leave_llvm();
    if (is_destroyed)
        return zli_hint(error, zli_fail(error, ZL_ERROR_COMPILE, "cannot lower: the process is exiting"),
                        "launch or prepare each kernel once before exit");
    return zli_hint(error,
                    zli_fail(error, ZL_ERROR_COMPILE,
                             "cannot lower: this process was forked while another thread was inside LLVM"),
                    "fork before lowering or after it, or start the process with spawn");
}

void zli_leave_llvm(void) {
    if (!--depth) pthread_rwlock_unlock(&gate);
}

bool zli_is_in_llvm(void) { return depth; }

pid_t zli_fork_outside_llvm(uint64_t milliseconds) {
    pthread_once(&watched, watch);
    holds_gate = milliseconds ? take_gate(milliseconds) : pthread_rwlock_wrlock(&gate) == 0;
    if (holds_gate) return zli_fork_helper();
    errno = ETIMEDOUT;
    return -1;
}
