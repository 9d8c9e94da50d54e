#include "lower/driver/threads.h"

#include "os/memory.h"
#include "os/thread.h"
#include "support/memory.h"

enum { MAX_THREADS = 64, THREAD_STACK_BYTES = 64 << 20, THREAD_ROOM_BYTES = 1 << 30 };

typedef struct shared_work {
    void *(*work)(void *);
    void *user;
} shared_work;

static void run(void *user) {
    const shared_work *all = user;
    all->work(all->user);
}

size_t zli_run_threads(size_t wanted, void *(*work)(void *), void *user) {
    wanted = zli_min(zli_min(wanted, zli_core_count()), MAX_THREADS);
    // Under a limit on address space, many threads' stacks and heaps would leave none for the work.
    uint64_t room_bytes = zli_room_bytes();
    wanted = zli_min(wanted, zli_max(room_bytes / THREAD_ROOM_BYTES, 1));
    if (room_bytes / 4 < THREAD_STACK_BYTES) return 0;
    zli_os_thread threads[MAX_THREADS];
    shared_work all = {work, user};
    size_t started = 0;
    while (started < wanted &&
           !zli_thread_start(&threads[started], "zl-lower", THREAD_STACK_BYTES, run, &all))
        started++;
    for (size_t i = 0; i < started; i++) zli_thread_join(&threads[i], ZLI_NO_DEADLINE);
    return started;
}
