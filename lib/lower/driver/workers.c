#include "lower/driver/workers.h"

#include "os/memory.h"
#include "support/memory.h"

#include <sched.h>
#include <signal.h>

enum { MAX_WORKERS = 64, WORKER_STACK_BYTES = 64 << 20, WORKER_ROOM_BYTES = 1 << 30 };

size_t zli_run_workers(size_t wanted, void *(*work)(void *), void *user) {
    cpu_set_t cores;
    size_t core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1,
           started = 0;
    wanted = zli_min(zli_min(wanted, core_count), MAX_WORKERS);
    // Under a limit on address space, many threads' stacks and heaps would leave none for the work.
    uint64_t room_bytes = zli_room_bytes();
    wanted = zli_min(wanted, zli_max(room_bytes / WORKER_ROOM_BYTES, 1));
    if (room_bytes / 4 < WORKER_STACK_BYTES) return 0;
    pthread_t workers[MAX_WORKERS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigset_t signals, before;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, &before); // The host's signals go to the host's threads.
    while (started < wanted && pthread_create(&workers[started], &attributes, work, user) == 0) started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    for (size_t i = 0; i < started; i++) pthread_join(workers[i], NULL);
    return started;
}
