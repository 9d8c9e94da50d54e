// Each object is the C library's own, in place. On Linux their static initialisers are all zeros.
#include "os/lock.h"

#include "os/posix/timespec.h"

#include <pthread.h>
#include <semaphore.h>

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(zli_lock), "a lock fits");
_Static_assert(sizeof(pthread_cond_t) <= sizeof(zli_condition), "a condition fits");
_Static_assert(sizeof(sem_t) <= sizeof(zli_semaphore), "a semaphore fits");
_Static_assert(sizeof(pthread_once_t) <= sizeof(zli_once) && PTHREAD_ONCE_INIT == 0, "a once fits");

void zli_lock_init(zli_lock *lock, zli_lock_kind kind) {
    static const int types[] = {[ZLI_LOCK_PLAIN] = PTHREAD_MUTEX_DEFAULT,
                                [ZLI_LOCK_RECURSIVE] = PTHREAD_MUTEX_RECURSIVE,
                                [ZLI_LOCK_BRIEF] = PTHREAD_MUTEX_ADAPTIVE_NP};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, types[kind]);
    pthread_mutex_init((pthread_mutex_t *)lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void zli_lock_destroy(zli_lock *lock) { pthread_mutex_destroy((pthread_mutex_t *)lock); }
void zli_lock_acquire(zli_lock *lock) { pthread_mutex_lock((pthread_mutex_t *)lock); }
void zli_lock_release(zli_lock *lock) { pthread_mutex_unlock((pthread_mutex_t *)lock); }

void zli_condition_destroy(zli_condition *condition) { pthread_cond_destroy((pthread_cond_t *)condition); }
void zli_condition_wake_one(zli_condition *condition) { pthread_cond_signal((pthread_cond_t *)condition); }
void zli_condition_wake_all(zli_condition *condition) { pthread_cond_broadcast((pthread_cond_t *)condition); }

bool zli_condition_wait(zli_condition *condition, zli_lock *lock, uint64_t deadline) {
    pthread_cond_t *native = (pthread_cond_t *)condition;
    if (deadline == ZLI_NO_DEADLINE) return pthread_cond_wait(native, (pthread_mutex_t *)lock) == 0;
    struct timespec end = zli_to_timespec(deadline);
    return pthread_cond_clockwait(native, (pthread_mutex_t *)lock, CLOCK_MONOTONIC, &end) == 0;
}

void zli_semaphore_init(zli_semaphore *semaphore) { sem_init((sem_t *)semaphore, 0, 0); }
void zli_semaphore_post(zli_semaphore *semaphore) { sem_post((sem_t *)semaphore); }

bool zli_semaphore_take(zli_semaphore *semaphore, uint64_t deadline) {
    sem_t *native = (sem_t *)semaphore;
    if (!deadline) return sem_trywait(native) == 0;
    if (deadline != ZLI_NO_DEADLINE) {
        struct timespec end = zli_to_calendar_time(deadline);
        return sem_timedwait(native, &end) == 0;
    }
    while (sem_wait(native) != 0) continue;
    return true;
}

void zli_run_once(zli_once *once, void (*function)(void)) { pthread_once((pthread_once_t *)once, function); }
