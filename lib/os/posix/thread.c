// POSIX threads.
#include "os/thread.h"

#include "os/posix/timespec.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

// Nothing is allocated for the start, because a thread that calls free gets a heap of 64 MB for itself.
static void *begin(void *argument) {
    zli_os_thread *thread = argument;
    void (*run)(void *) = thread->run;
    void *user = thread->user;
    thread->has_started = true;
    run(user);
    return NULL;
}

// A new thread inherits the mask of its maker.
static void block_hosts_signals(sigset_t *earlier) {
    static const int own[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) sigdelset(&blocked, own[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, earlier);
}

int zli_thread_start(zli_os_thread *thread, const char *name, size_t stack_bytes, void (*run)(void *user),
                     void *user) {
    pthread_attr_t attributes;
    int number = pthread_attr_init(&attributes);
    if (number) return number;
    *thread = (zli_os_thread){.run = run, .user = user};
    pthread_t handle;
    sigset_t earlier;
    block_hosts_signals(&earlier);
    if (stack_bytes) number = pthread_attr_setstacksize(&attributes, stack_bytes);
    if (!number) number = pthread_create(&handle, &attributes, begin, thread);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    pthread_attr_destroy(&attributes);
    if (number) return number;
    thread->handle = handle;
    pthread_setname_np(handle, name);
    return 0;
}

bool zli_thread_join(zli_os_thread *thread, uint64_t deadline) {
    if (deadline == ZLI_NO_DEADLINE) return pthread_join(thread->handle, NULL) == 0;
    struct timespec end = zli_to_calendar_time(deadline);
    return pthread_timedjoin_np(thread->handle, NULL, &end) == 0;
}

void zli_thread_detach(zli_os_thread *thread) {
    while (!thread->has_started) zli_clock_sleep(ZLI_MILLISECOND / 100);
    pthread_detach(thread->handle);
}

void zli_thread_yield(void) { sched_yield(); }

uint32_t zli_core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return (uint32_t)CPU_COUNT(&cores);
    long online = sysconf(_SC_NPROCESSORS_ONLN); // There are more than a cpu_set_t holds.
    return online > 0 ? (uint32_t)online : 1;
}
